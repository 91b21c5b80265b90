// Rules that the library suggests: each can be accepted, trimmed or rejected.

import { compose } from "./composer.js";
import { $, el, empty, fill, segments } from "./dom.js";
import { classChip, marked } from "./rows.js";
import { change, state, watch } from "./server.js";
import { count, percent, rightOf } from "./wording.js";

function item({ rule, parts, examples, ...figures }, at) {
  const reject = (some) => change("reject", { names: some.map((part) => part.name) }, `Noted in ${state.files.rejected}`);
  const action = (verb, onclick) => el("button.quiet", { id: `${verb}-suggestion-${at}`, ariaLabel: `${verb} the suggestion ${rule.name}`, onclick }, verb);
  const part = (each) => el("span.part", { title: `${count(each.newly_covered, "row")} with no vote` },
    rule.when ?? rule.pattern ?? each.name,
    parts.length > 1 && el("button.quiet", { ariaLabel: `Drop ${each.name}`, onclick: () => reject([each]) }, "×"),
  );
  return el("li",
    el("div.title", classChip(String(rule.label)), el("span.actions",
      action("Accept", () => change("write_rule", { keys: rule }, `Saved in ${state.files.rules}`)),
      action("Edit", () => compose(rule)),
      action("Reject", () => reject(parts)),
    )),
    el("p", parts.map(part)),
    el("p.figures",
      el("span", `${percent(figures.coverage)} coverage`),
      el("span", `${count(figures.newly_covered, "new row")}`),
      figures.labelled > 0 && el("span", `${rightOf(figures)} right`),
    ),
    examples.slice(0, 2).map((pieces) => el("p.example", marked(pieces))),
  );
}

// They are looked for only while their list is open.
export function showList(list) {
  $("#rules").hidden = list !== "rules";
  $("#suggestions").hidden = list === "rules";
  drawLists(state);
  change("want_suggestions", { is_wanted: list !== "rules" });
}

function drawLists({ rules }) {
  const lists = [["rules", "Your rules", el("small", ` ${rules.length}`)], ["suggestions", "Suggestions"]];
  segments($("#lists"), lists, $("#rules").hidden ? "suggestions" : "rules", showList);
}

function remark({ is_stale, rules, error }) {
  if (is_stale) return el("p.note.working", rules.length ? "Out of date. Looking again…" : "Looking for rules…");
  if (error) return el("p.note.problem", error);
  return rules.length
    ? el("p.note", "Their classes are only the model's opinion.")
    : empty("Nothing to suggest", "No simple test picks out a class among the rows with no vote.");
}

watch((state) => state.rules?.length, drawLists);
watch((state) => state.fit && [state.suggestions, state.fit.phase === "empty"], ({ suggestions, fit }) => {
  fill($("#suggestions"), fit.phase === "empty"
    ? empty("No model yet", "Suggestions come from the model. Write a rule for two or more classes first.")
    : [remark(suggestions), el("ul.cards", suggestions.rules.map(item))]);
});
// Another tab may have closed its list.
watch((state) => state.suggestions?.is_wanted, ({ suggestions }) => !suggestions.is_wanted && $("#rules").hidden && showList("suggestions"));
