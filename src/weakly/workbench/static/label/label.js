// Labelling one row after another, from the keyboard.

import { $, el, empty, fill, recall, remember, segments } from "../dom.js";
import { about, cells, labelChips, placeOf } from "../rows.js";
import { state, watch } from "../server.js";
import { number } from "../wording.js";
import { assignKeys, drawAnswers } from "./answers.js";
import { openLabelled } from "./labelled.js";
import { callBack, desk, load, open } from "./queue.js";

const QUEUES = {
  teach: ["Teach the model", "The rows that would teach the model most. They are no random sample, so they never score it."],
  score: ["Score the model", "A random sample, only ever used to score the model. Guesses and votes are hidden. Skip as few as you can: a skipped row makes the sample less random."],
  ranking: ["Check the ranking", "The likeliest positives that are not yet known. Each answer teaches the model."],
};
const offered = () => Object.keys(QUEUES).filter((name) => name !== "ranking" || state.positive || desk.queue === name);

let drawn, first;
function drawCard() {
  const card = desk.waiting[0] ?? desk.isDry;
  if (card === drawn) return; // drawing again would drop the user's selection
  drawn = card;
  $("#card").className = desk.queue === "score" ? "blind" : "";
  if (card === true) return fill($("#card"), empty("No rows are left in this queue", "Choose another, or look at the model."));
  fill($("#card"), card ? [
    card.label && el("p.note", "Its label is ", labelChips(card.label), ", until you choose another."),
    cells(card, card.columns),
    about(card, card.columns),
  ] : el("p.note.working", "Fetching the next row…"));
}

function drawRefused() {
  const dismiss = (step) => () => {
    desk.refused = desk.refused.filter((each) => each !== step);
    drawRefused();
  };
  fill($("#refused"), desk.refused.map((step) => el("p.warning",
    el("b", "Not saved: "), `${placeOf(step.card)}, `, step.label === null ? "undone" : labelChips(step.label), `. ${step.error}`,
    el("button.quiet", { ariaLabel: "Dismiss", onclick: dismiss(step) }, "×"))));
}

function drawQueues() {
  const counts = { teach: state.labels.teach, score: state.labels.score };
  segments($("#queues"), offered().map((name) => [name, QUEUES[name][0], name in counts && el("small", ` ${number(counts[name])}`)]), desk.queue, choose);
  const isSettling = desk.queue === "teach" && state.model?.balance.guess;
  fill($("#queue-note"),
    QUEUES[desk.queue][1],
    isSettling && " The class shares are still a guess, so the rows that settle them come first.",
    state.settings.multilabel && " Choose all of a row's classes, and press Enter.");
}

function choose(queue) {
  remember("queue", queue);
  assignKeys();
  open(queue);
  drawQueues();
  openLabelled();
}

// Open the queue that teaches, at this row.
export function labelFirst(card) {
  first = card;
  location.hash = "label/teach";
}

desk.addEventListener("change", () => {
  $("#label").ariaBusy = desk.unsaved.length > 0 || !(desk.waiting.length || desk.isDry);
  drawCard();
  drawAnswers();
  drawRefused();
});
$("#label").addEventListener("open", ({ detail }) => {
  choose([detail, recall("queue"), "teach"].find((name) => offered().includes(name)));
  if (first) callBack(first);
  first = null;
  ($("#class-filter").hidden ? $("#card") : $("#class-filter")).focus();
});
watch((state) => state.labels && [state.labels, state.positive, state.model?.balance.guess, state.settings.multilabel], drawQueues);
watch((state) => state.classes && [state.classes, state.positive, state.settings.multilabel], drawAnswers);
watch((state) => state.revision, () => !$("#label").hidden && !desk.unsaved.length && load());
