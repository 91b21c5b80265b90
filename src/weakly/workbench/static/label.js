// Labelling one row after another, from the keyboard.

import { $, el, empty, fill, isTyping, segments, toast } from "./dom.js";
import { cells, classChip, guess, votes } from "./rows.js";
import { ask, refresh, state, watch } from "./server.js";
import { number } from "./wording.js";

const SKIPPED = "?", MOST_KEYS = 9;
const QUEUES = {
  teach: ["Teach the model", "The rows that would teach the model most. They are no random sample, so they never score it."],
  score: ["Score the model", "A random sample, only ever used to score the model. Guesses and votes are hidden. Skip as few as you can: a skipped row makes the sample less random."],
  ranking: ["Check the ranking", "The likeliest positives that are not yet known. Each answer teaches the model."],
};
let queue = sessionStorage.queue ?? "teach", shown = null, isBusy = false;

const hasFilter = () => queue !== "ranking" && state.classes.length > MOST_KEYS;

async function show(action, body) {
  const asked = queue;
  isBusy = $("#label").ariaBusy = true;
  const answer = await ask(action, { queue, ...body }).catch((error) => toast(error.message, true));
  if (asked !== queue) return;
  if (!answer && action === "label") return show("next_row"); // another tab may have moved on
  isBusy = $("#label").ariaBusy = false;
  if (!answer) return;
  shown = answer;
  $("#class-filter").value = "";
  draw();
  if (action === "label") refresh();
}

// A key pressed before the next row shows is meant for no row, so it is dropped.
const answer = (label) => !isBusy && shown?.row && show("label", { row: shown.row.row, label, was: null });
const takeBack = (given) => !isBusy && given && show("label", { row: given.row, label: null, was: given.label });

function choices() {
  if (queue === "ranking") {
    const other = state.classes.find((name) => name !== state.positive);
    return [["Y", state.positive, "Confirm: "], ["N", other, "Reject: "]];
  }
  if (!hasFilter()) return state.classes.map((name, at) => [String(at + 1), name]);
  const typed = $("#class-filter").value.toLowerCase().trim(), words = typed.split(/\s+/);
  const place = (name) => (name.toLowerCase() === typed ? 0 : name.toLowerCase().startsWith(typed) ? 1 : 2);
  return state.classes
    .filter((name) => words.every((word) => name.toLowerCase().includes(word)))
    .sort((a, b) => place(a) - place(b))
    .map((name, at) => [typed && !at ? "Enter" : "", name]);
}

function drawAnswers() {
  fill($("#answers"), shown?.row && choices().map(([key, name, verb]) =>
    el("button", { id: `answer-${name}`, onclick: () => answer(name) }, key && el("kbd", key), verb, classChip(name))));
}

function draw() {
  const { row, columns, reason, recent } = shown;
  $("#card").className = queue === "score" ? "blind" : "";
  fill($("#card"), row ? [
    cells(row, columns),
    el("div.about", el("small", `row ${number(row.number)}`), reason && el("small", reason), row.guess && el("span", "model: ", guess(row)), votes(row)),
  ] : empty("No rows are left in this queue", "Choose another, or look at the model."));
  $("#class-filter").hidden = !hasFilter() || !row;
  drawAnswers();
  fill($("#skip"), el("kbd", hasFilter() ? "Alt S" : "S"), "Skip");
  fill($("#undo"), el("kbd", hasFilter() ? "Alt U" : "U"), "Undo");
  $("#skip").disabled = !row;
  $("#undo").disabled = !recent.length;
  fill($("#recent"),
    el("h2", "Latest ", el("small", `saved in ${queue === "score" ? state.files.sample : state.files.labels}`)),
    recent.length ? el("ul.cards", recent.map((given) => el("li",
      el("div.title", given.label === SKIPPED ? el("small", "skipped") : classChip(given.label), el("small", `row ${number(given.number)}`),
        el("span.actions", el("button.quiet", { ariaLabel: `Change the label of row ${given.number}`, onclick: () => takeBack(given) }, "Change"))),
      el("p.example", given.text),
    ))) : empty("No labels yet", "Each one is on disk before the next row shows."),
  );
  if (hasFilter() && !$("#queues").contains(document.activeElement)) $("#class-filter").focus();
}

function drawQueues() {
  const counts = { teach: state.labels.teach, score: state.labels.score };
  const offered = Object.keys(QUEUES).filter((name) => name !== "ranking" || state.positive);
  if (!offered.includes(queue)) queue = "teach";
  segments($("#queues"), offered.map((name) => [name, QUEUES[name][0], name in counts && el("small", ` ${number(counts[name])}`)]), queue, open);
  $("#queue-note").textContent = QUEUES[queue][1];
}

function open(chosen) {
  if (chosen in QUEUES) queue = sessionStorage.queue = chosen;
  drawQueues();
  show("next_row");
}

$("#label").addEventListener("open", ({ detail }) => {
  open(detail);
  $("#card").focus();
});
watch((state) => state.labels && [state.labels, state.positive], drawQueues);
$("#skip").onclick = () => answer(SKIPPED);
$("#undo").onclick = () => takeBack(shown.recent[0]);
$("#class-filter").oninput = drawAnswers;

addEventListener("keydown", (event) => {
  if ($("#label").hidden || event.defaultPrevented || event.repeat || event.ctrlKey || event.metaKey) return;
  if (hasFilter() && !isTyping(event) && /^\S$/.test(event.key) && $("#phrase").hidden) return $("#class-filter").focus();
  const isPlain = !isTyping(event), key = event.key.toLowerCase();
  const pressed = (letter) => (event.altKey ? event.code === `Key${letter.toUpperCase()}` : isPlain && key === letter);
  const choice = choices().find(([own]) => own.toLowerCase() === key && (hasFilter() ? event.target.id === "class-filter" : isPlain));
  if (pressed("s")) $("#skip").click();
  else if (pressed("u")) $("#undo").click();
  else if (choice) answer(choice[1]);
  else return;
  event.preventDefault();
});
