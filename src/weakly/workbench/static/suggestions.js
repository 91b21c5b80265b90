// Rules that the library suggests: each can be accepted, trimmed or rejected.

import { compose } from "./composer.js";
import { $, el, fill } from "./dom.js";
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

watch((state) => state.fit && [state.suggestions, Boolean(state.model)], ({ suggestions, model }) => {
  const { is_wanted, is_stale, rules, error } = suggestions;
  const toggle = () => change("want_suggestions", { is_wanted: !is_wanted });
  fill($("#suggestions"), model && [
    el("h2", "Suggestions ", el("button.quiet", { id: is_wanted ? "hide-suggestions" : "suggest", onclick: toggle }, is_wanted ? "Hide" : "Suggest rules")),
    is_wanted && [
      is_stale ? el("p.note.working", rules.length ? "Out of date. Looking again…" : "Looking for rules…")
        : el(error ? "p.note.problem" : "p.note", error ?? (rules.length ? "The classes are the model's opinion: read the examples." : "No simple test picks out a class among the rows with no vote.")),
      el("ul.cards", rules.map(item)),
    ],
  ]);
});
