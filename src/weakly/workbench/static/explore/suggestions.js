// Rules that the library suggests. The list stays as it is until the user asks for another.

import { $, el, empty, fill, segments } from "../dom.js";
import { classChip, marked } from "../rows.js";
import { change, state, watch } from "../server.js";
import { explained } from "../terms.js";
import { count, percent, rightOf } from "../wording.js";
import { compose } from "./composer.js";

const lookAgain = () => change("want_suggestions", { is_wanted: true });

// Parts leave the list at the click, so that the next click is on what the user then sees.
let leaving = [];
async function takeOut(parts, ...request) {
  const names = parts.map(({ name }) => name);
  leaving.push(...names);
  draw(state);
  await change(...request);
  leaving = leaving.filter((name) => !names.includes(name));
  draw(state);
}

function item({ rule: whole, parts: all, examples, columns, ...figures }) {
  const parts = all.filter(({ name }) => !leaving.includes(name));
  if (!parts.length) return null;
  const rule = whole.keywords ? { ...whole, keywords: whole.keywords.filter((word) => !leaving.includes(word)) } : whole;
  const reject = (some) => takeOut(some, "reject", { names: some.map((part) => part.name) }, `Noted in ${state.files.rejected}`);
  const action = (verb, onclick) => el("button.quiet", { id: `${verb}-suggestion-${rule.name}`, ariaLabel: `${verb} the suggestion ${rule.name}`, onclick }, verb);
  const part = (each) => el("span.part", { title: `${count(each.newly_covered, "row")} with no vote` },
    rule.when ?? rule.pattern ?? each.name,
    parts.length > 1 && el("button.quiet", { ariaLabel: `Drop ${each.name}`, onclick: () => reject([each]) }, "×"),
  );
  return el("li",
    el("div.title", classChip(String(rule.label)), el("span.actions",
      action("Accept", () => takeOut(parts, "write_rule", { keys: rule }, `Saved in ${state.files.rules}`)),
      action("Edit", () => compose({ keys: rule, class: String(rule.label), column: rule.column })),
      action("Reject", () => reject(parts)),
    )),
    el("p", parts.map(part), el("small", `in ${columns.join(", ")}`)),
    el("p.figures",
      el("span", explained(`${percent(figures.coverage)} coverage`)),
      el("span", `${count(figures.newly_covered, "new row")}`),
      figures.labelled > 0 && el("span", `${rightOf(figures)} right`),
    ),
    examples.slice(0, 2).map((pieces) => el("p.example", { title: pieces.join("") }, marked(pieces))),
  );
}

export function showList(list) {
  const { rules, is_old } = state.suggestions, isOpened = list === "suggestions" && $("#suggestions").hidden;
  $("#rules").hidden = list !== "rules";
  $("#suggestions").hidden = list === "rules";
  drawLists(state);
  if (isOpened && (is_old || !rules.length)) lookAgain();
}

function drawLists({ rules }) {
  const lists = [["rules", "Your rules", el("small", ` ${rules.length}`)], ["suggestions", "Suggestions"]];
  segments($("#lists"), lists, $("#rules").hidden ? "suggestions" : "rules", showList);
}

function remark({ is_wanted, is_old, rules, error }) {
  if (is_wanted && !error) return el("p.note.working", "Looking for rules…");
  return el(error ? "p.note.problem" : "p.note",
    error ?? (rules.length ? `Their classes are only the opinion of ${is_old ? "an earlier fit" : "the model"}.` : "There is nothing more to suggest for the rows with no vote."),
    el("button.quiet", { id: "look-again", onclick: lookAgain }, "Look again"));
}

// The latest first.
const rejected = (names) => names.length > 0 && el("div", { id: "rejected" },
  el("h3", "Rejected"),
  el("p", names.toReversed().map((name) => el("span.part", name,
    el("button.quiet", { ariaLabel: `Restore ${name}`, title: "Restore", onclick: () => change("restore", { names: [name] }) }, "↩")))),
);

function draw({ suggestions, fit }) {
  fill($("#suggestions"), fit.phase === "empty"
    ? empty("No model yet", "Suggestions come from the model. Write a rule for two or more classes first.")
    : [remark(suggestions), el("ul.cards", suggestions.rules.map(item)), rejected(suggestions.rejected)]);
}

watch((state) => state.rules?.length, drawLists);
watch((state) => state.fit && [state.suggestions, state.fit.phase === "empty"], draw);
