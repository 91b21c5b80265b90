// The frame around the screens: which one shows, the fit's status, problems and the next step.

import { $, el, fill, setOptions } from "./dom.js";
import { change, poll, state, watch } from "./server.js";
import { explained, sentence } from "./terms.js";
import { count, interval, nameOf, number, percent } from "./wording.js";
import "./explore/explore.js";
import "./explore/rules.js";
import "./explore/suggestions.js";
import "./explore/phrase.js";
import "./label/label.js";
import "./model/model.js";
import "./save.js";
import "./setup.js";

// The address ends in #screen or #screen/detail. A screen hears "open", with the detail.
function route() {
  if (!state?.table) return;
  const [, wanted, detail] = location.hash.match(/^#?([^/]*)\/?(.*)/);
  const screens = [...document.querySelectorAll("main")];
  const screen = state.is_set_up ? (screens.find(({ id }) => id === wanted) ?? $("#explore")) : $("#setup");
  for (const each of screens) each.hidden = each !== screen;
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${screen.id}` ? "page" : null;
  $("nav").hidden = !state.is_set_up;
  screen.dispatchEvent(new CustomEvent("open", { detail }));
  if (detail) history.replaceState(null, "", `#${screen.id}`);
}
addEventListener("hashchange", route);
watch((state) => state.is_set_up, route);

watch((state) => state.table?.name, ({ table }) => {
  const sample = table.sample ? `a random ${number(table.sample)} of ` : "";
  $("#table-name").textContent = `${table.name} · ${sample}${count(table.rows, "row")}`;
  $("header h1").title = $("#table-name").textContent;
  document.title = `${table.name} · weakly workbench`;
});

function mover(stray) {
  const choice = el("select", { ariaLabel: `Class for the labels ${stray}`, required: true });
  setOptions(choice, [["", "choose a class…"], ...state.classes.map((name) => [name, name])]);
  const move = () => choice.reportValidity() && change("move_labels", { stray, name: choice.value }, "Moved");
  return el("span.bar", choice, el("button", { onclick: move }, "Move them"));
}
watch((state) => [state.problems, state.classes], ({ problems, strays = {} }) => {
  fill($("#problems"), problems.map((problem) => el("p.warning", sentence(problem), Object.hasOwn(strays, problem) && mover(strays[problem]))));
});

watch((state) => state.fit, ({ fit }) => {
  const [text, className] = {
    empty: ["No model yet", ""],
    working: [`${fit.step}…`, "working"],
    failed: ["The fit failed", "problem"],
    current: ["Model up to date", ""],
  }[fit.phase];
  Object.assign($("#fit-status"), { textContent: text, className });
});

watch((state) => state.fit && [state.model?.figures, state.model?.scores?.rows, state.fit.phase], ({ model, fit }) => {
  const lead = model?.figures.find(({ value }) => value !== null), isStale = fit.phase !== "current";
  $("#headline").className = isStale ? "stale" : "";
  fill($("#headline"), lead && [
    el("small", explained(nameOf(lead)), " "),
    el("b", percent(lead.value)),
    el("small", ` (${interval(lead.interval)}) on ${count(model.scores.rows, "random row")}`, isStale && ", out of date"),
  ]);
});

watch((state) => state.next, ({ next }) => {
  $("#next-step").hidden = !next;
  if (next) fill($("#next-step"), el("b", "Next "), explained(next.why), " ", el("a", { href: `#${next.where}`, id: "next-link" }, next.what));
});

poll();
