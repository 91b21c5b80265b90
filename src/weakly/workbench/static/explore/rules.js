// The rules of the file, each with its figures.

import { compose, mayAsk } from "./composer.js";
import { $, confirmed, el, empty, fill, toast } from "../dom.js";
import { filterByRule } from "./explore.js";
import { classChip } from "../rows.js";
import { change, state, watch } from "../server.js";
import { explained } from "../terms.js";
import { percent, rightOf } from "../wording.js";

async function toggle(rule, event) {
  event.preventDefault(); // the box changes once the file has
  await change("switch_rule", { was: rule.keys, enabled: !rule.enabled }, `Saved in ${state.files.rules}`);
}

async function remove(rule) {
  if (await confirmed(`Delete the rule “${rule.name}” from ${state.files.rules}?`, "Delete")) {
    await change("delete_rule", { was: rule.keys }, `Deleted from ${state.files.rules}`);
  }
}

async function allow(rule) {
  const isAllowed = await mayAsk({ keys: rule.keys, replaces: rule.name }).catch((error) => toast(error.message, true));
  if (isAllowed) await change("allow_calls", { was: rule.keys });
}

function figures(rule) {
  if (!rule.enabled) return el("p.note", "Switched off");
  if (rule.error) return el("p.note.problem", rule.error);
  if (rule.needs_consent) return el("p.note", "Left out until you ", el("button.quiet", { onclick: () => allow(rule) }, "allow its calls…"));
  if (rule.coverage === undefined) return el("p.note", "Its votes come with the next fit.");
  return el("p.figures",
    el("span", explained(`${percent(rule.coverage)} coverage`)),
    rule.conflict > 0 && el("span", explained(`${percent(rule.conflict)} conflict`)),
    rule.labelled > 0 && el("span", { title: "Of its votes on rows that you labelled" }, `${rightOf(rule)} right`),
  );
}

function item(rule) {
  const action = (verb, onclick) => el("button.quiet", { id: `${verb}-${rule.name}`, ariaLabel: `${verb} ${rule.name}`, onclick }, verb);
  return el(rule.enabled ? "li" : "li.off",
    el("div.title",
      el("input", { type: "checkbox", id: `use-${rule.name}`, ariaLabel: `Use ${rule.name}`, checked: rule.enabled, onclick: (event) => toggle(rule, event) }),
      el("button.name", { id: `show-${rule.name}`, title: "Show its rows", disabled: !rule.enabled, onclick: () => filterByRule(rule.name) }, rule.name),
      rule.says && classChip(rule.class, rule.says),
      el("span.actions", action("Edit", () => compose(rule, true)), action("Delete", () => remove(rule))),
    ),
    el("details.test", el("summary", { title: "Show all of it" }, el("code", rule.test))),
    rule.columns.length > 0 && el("p.note", `in ${rule.columns.join(", ")}`),
    figures(rule),
  );
}

watch((state) => state.rules && [state.rules, state.coverage, state.classes], ({ rules, coverage, table }) => {
  fill($("#rules"),
    rules.length > 0 && el("p.note", `They vote on ${percent(coverage)} of the ${table.sample ? "sampled " : ""}rows.`, rules.some((rule) => rule.labelled) && " “Right” counts the labels that teach, which are no random sample."),
    rules.length ? el("ul.cards", rules.map(item)) : empty("No rules yet", "Search for rows of one class, choose that class, and add the search as a rule."),
  );
});
