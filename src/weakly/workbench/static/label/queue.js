// The rows that wait for a label. The page holds several, so the next shows before any reply, and
// every key is for the row that is then on the screen.

import { inTurn, refresh, watch } from "../server.js";

// A step is a label given or taken back: { queue, card, label, was }, and later `isSaved` or `error`.
export const desk = Object.assign(new EventTarget(), {
  queue: "teach",
  waiting: [], // the first is on the screen
  isDry: false, // the server has no more
  undoable: [],
  unsaved: [],
  refused: [],
});
const changed = (step) => desk.dispatchEvent(new CustomEvent("change", { detail: step }));

// The server's order replaces ours, but for the row on the screen and those that were called back.
function take(queue, { row, upcoming, columns }) {
  if (queue !== desk.queue) return;
  const kept = desk.waiting.filter((card, at) => !at || card.isBack);
  const taken = new Set([...kept, ...desk.unsaved.map((step) => step.card)].map((card) => card.row));
  const fresh = [row, ...upcoming].filter((card) => card && !taken.has(card.row));
  desk.waiting = [...kept, ...fresh.map((card) => ({ ...card, columns }))];
  desk.isDry = !row;
}

export async function load() {
  const { queue } = desk, reply = await inTurn("next_row", { queue }).catch(() => null); // the frame says why
  if (reply) take(queue, reply);
  changed();
}

export function open(queue) {
  Object.assign(desk, { queue, waiting: [], isDry: false });
  changed();
  load();
}

async function send(step) {
  const { queue, card, label, was } = step;
  desk.unsaved.push(step);
  changed(step);
  const reply = await inTurn("label", { queue, row: card.row, label, was }).catch((error) => void (step.error = error.message));
  desk.unsaved.shift();
  if (reply) {
    step.isSaved = true;
    desk.refused = desk.refused.filter((each) => each.card.row !== card.row);
    take(queue, reply);
  } else {
    desk.undoable = desk.undoable.filter((each) => each !== step);
    desk.refused.push(step);
    load();
  }
  changed(step);
  if (!desk.unsaved.length) refresh();
}

export function answer(label) {
  const card = desk.waiting.shift(), step = { queue: desk.queue, card, label, was: card.label };
  desk.undoable.push(step);
  send(step);
}

// Show this row next. If it has a label, that stays until another replaces it.
export function callBack(card) {
  const others = desk.waiting.filter((each) => each.row !== card.row && each.label === null);
  desk.waiting = [{ ...card, isBack: true }, ...others];
  changed();
}

export function keep() {
  desk.waiting.shift();
  changed();
}

// A step names classes, which may now mean others.
watch((state) => state.classes, () => (desk.undoable = []));

export const lastStep = () => desk.undoable.findLast((step) => step.queue === desk.queue);

export function undo() {
  const step = lastStep();
  desk.undoable = desk.undoable.filter((each) => each !== step);
  callBack(step.card);
  send({ queue: step.queue, card: step.card, label: step.was, was: step.label });
}
