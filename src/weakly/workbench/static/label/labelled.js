// All the labels of a queue, the latest first. Any of them can be changed.

import { $, el, empty, fill, setOptions } from "../dom.js";
import { SKIPPED, labelChips, placeOf } from "../rows.js";
import { ask, state, watch } from "../server.js";
import { number } from "../wording.js";
import { callBack, desk } from "./queue.js";

let found = null, offset = 0, asked = 0;
let steps = []; // those that `found` may not show yet

async function loadLabelled(from = offset) {
  if ($("#label").hidden) return;
  const turn = ++asked, settled = steps.filter((step) => step.isSaved);
  const reply = await ask("labelled", { queue: desk.queue, of_class: $("#recent-class").value, offset: (offset = from) }).catch(() => null);
  if (!reply || turn !== asked) return;
  if (offset && !reply.rows.length) return loadLabelled(0);
  [found, steps] = [reply, steps.filter((step) => !settled.includes(step))];
  draw();
}

export function openLabelled() {
  found = null;
  draw();
  loadLabelled(0);
}

function item(card, isSaving = false) {
  const text = card.text ?? card.cells.map((pieces) => pieces?.join("")).join(" · ").slice(0, 140);
  const change = () => {
    callBack(card);
    ($("#class-filter").hidden ? $("#card") : $("#class-filter")).focus();
  };
  return el("li",
    el("div.title", labelChips(card.label), el(isSaving ? "small.working" : "small", placeOf(card)),
      el("span.actions", el("button.quiet", { ariaLabel: `Change the label of row ${card.number}`, onclick: change }, "Change"))),
    el("p.example", { title: text }, text),
  );
}

function draw() {
  $("#sheet").textContent = `in ${desk.queue === "score" ? state.files.sample : state.files.labels}`;
  const newest = new Map(steps.filter((step) => step.queue === desk.queue).map((step) => [step.card.row, step]));
  const items = [
    ...[...newest.values()].reverse().filter(({ label }) => label !== null).map(({ card, label, isSaved }) => item({ ...card, label }, !isSaved)),
    ...(found?.rows ?? []).filter(({ row }) => !newest.has(row)).map((card) => item({ ...card, columns: found.columns })),
  ];
  const turnTo = (id, text, start) => el("button.repeats", { id, disabled: start < 0 || start >= found.total, onclick: () => loadLabelled(start) }, text);
  fill($("#recent"),
    items.length ? el("ul.cards", items) : found && empty("No labels yet", "Each is written to disk as you give it."),
    found?.total > found?.page && el("div.bar",
      turnTo("newer", "Newer", offset - found.page),
      el("small", `${number(offset + 1)} to ${number(offset + found.rows.length)} of ${number(found.total)}`),
      turnTo("older", "Older", offset + found.page)),
  );
}

desk.addEventListener("change", ({ detail: step }) => {
  if (!step) return;
  steps = [...new Set([...steps, step])].filter(({ error }) => !error);
  draw();
  if (!desk.unsaved.length) loadLabelled();
});
$("#recent-class").onchange = () => loadLabelled(0);
watch((state) => state.classes, ({ classes }) => {
  setOptions($("#recent-class"), [["", "All classes"], ...classes.map((name) => [name, name]), [SKIPPED, "Skipped"]]);
});
watch((state) => state.revision, () => !desk.unsaved.length && loadLabelled());
