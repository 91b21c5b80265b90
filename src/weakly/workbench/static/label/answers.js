// The classes to choose from for the row on the screen: by key, by typing, or by a click.

import { $, el, fill, isTyping, toast } from "../dom.js";
import { SKIPPED, classChip, labelChips } from "../rows.js";
import { state } from "../server.js";
import { answer, desk, keep, lastStep, undo } from "./queue.js";

const MOST_KEYS = 9;

// While the screen is open, a key keeps its class, whatever is done to the classes elsewhere.
let slots = [], hasBox = false;
export function assignKeys() {
  slots = [...state.classes];
  hasBox = slots.length > MOST_KEYS;
}

let card, picked = [], highlight = null; // `picked` is for several classes a row
const isSeveral = () => state.settings.multilabel;
const typed = () => $("#class-filter").value.toLowerCase().trim();

// Each is { name, key, verb }.
function choices() {
  slots = [...new Set([...slots, ...state.classes])];
  const all = slots.map((name, at) => ({ name, key: !hasBox && at < MOST_KEYS ? String(at + 1) : null })).filter(({ name }) => state.classes.includes(name));
  if (desk.queue === "ranking") {
    for (const choice of all) {
      if (choice.name === state.positive) Object.assign(choice, { key: "Y", verb: "Confirm: " });
      else if (all.length === 2) Object.assign(choice, { key: "N", verb: "Reject: " }); // of more, the user says which
    }
    all.sort((a, b) => (b.key === "Y") - (a.key === "Y"));
  }
  const text = hasBox ? typed() : "", place = ({ name }) => (name.toLowerCase() === text ? 0 : name.toLowerCase().startsWith(text) ? 1 : 2);
  return all.filter(({ name }) => text.split(/\s+/).every((word) => name.toLowerCase().includes(word))).sort((a, b) => place(a) - place(b));
}

function clearBox() {
  $("#class-filter").value = "";
  highlight = null;
}

function give(label) {
  if (!card) return toast("Wait for the next row.", true);
  clearBox();
  answer(label);
}

function choose(name) {
  if (!isSeveral() || !card) return give(name);
  picked = state.classes.filter((each) => picked.includes(each) !== (each === name));
  clearBox();
  drawAnswers();
}

const keyCap = (letter) => el("kbd", hasBox ? `Alt ${letter}` : letter);

export function drawAnswers() {
  if (card !== desk.waiting[0]) {
    card = desk.waiting[0];
    picked = Array.isArray(card?.label) ? card.label : [];
  }
  const isOver = !card && desk.isDry, given = isSeveral() ? picked : [card?.label], hasLabel = Boolean(card?.label);
  fill($("#answers"), !isOver && choices().map(({ name, key, verb }, at) =>
    el(at === highlight ? "button.highlight" : "button", { id: `answer-${name}`, ariaPressed: given.includes(name), onclick: () => choose(name) },
      at === highlight ? el("kbd", "Enter") : key && keyCap(key), verb, classChip(name))));
  const highlighted = $("#answers .highlight");
  highlighted?.scrollIntoView({ block: "nearest" });
  $("#class-filter").setAttribute("aria-activedescendant", highlighted?.id ?? "");
  $("#class-filter").hidden = !hasBox || isOver;
  $("#done").hidden = $("#none").hidden = !isSeveral();
  fill($("#picked"), hasBox && picked.length > 0 && labelChips(picked));
  fill($("#done"), el("kbd", "Enter"), "Done");
  fill($("#none"), keyCap("N"), "None of these");
  fill($("#skip"), hasLabel ? [el("kbd", "Esc"), "Keep it"] : [keyCap("S"), "Skip"]);
  fill($("#undo"), keyCap("U"), "Undo");
  $("#done").disabled = !picked.length;
  $("#skip").disabled = $("#none").disabled = !card;
  $("#undo").disabled = !lastStep();
}

$("#done").onclick = () => give(picked);
$("#none").onclick = () => give([]);
$("#skip").onclick = () => (card.label ? keep() : give(SKIPPED));
$("#undo").onclick = () => {
  clearBox();
  undo();
};
$("#class-filter").oninput = () => {
  highlight = typed() ? 0 : null;
  drawAnswers();
};
// The keyboard stays where the next class is typed, and Enter never presses a class again.
$("#answers").onmousedown = (event) => {
  event.preventDefault();
  (hasBox ? $("#class-filter") : $("#card")).focus();
};

// True if the key was for the class box.
function inBox({ key }) {
  const all = choices(), step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step && all.length) highlight = highlight === null ? (step > 0 ? 0 : all.length - 1) : (highlight + step + all.length) % all.length;
  else if (key === "Escape" && (typed() || highlight !== null)) clearBox();
  else if (key === "Enter" && highlight !== null) all[highlight] && choose(all[highlight].name);
  else return false;
  drawAnswers();
  return true;
}

addEventListener("keydown", (event) => {
  if ($("#label").hidden || $("dialog[open]") || event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (event.repeat && !event.key.startsWith("Arrow")) return event.key === "Enter" && event.preventDefault();
  if (hasBox && !isTyping(event) && /^\S$/.test(event.key) && $("#phrase").hidden) return $("#class-filter").focus();
  const isPlain = !isTyping(event), isInBox = event.target.id === "class-filter";
  const pressed = (key) => (event.altKey ? event.code === `Key${key}` : isPlain && event.key.toUpperCase() === key);
  const choice = choices().find(({ key }) => key && pressed(key));
  if (isInBox && inBox(event));
  else if (event.key === "Enter" && isSeveral() && (isInBox || (isPlain && !event.target.matches("button, a")))) $("#done").click();
  else if (event.key === "Escape" && card?.label) keep();
  else if (choice) choose(choice.name);
  else if (pressed("N") && isSeveral()) $("#none").click();
  else if (pressed("S")) $("#skip").click();
  else if (pressed("U")) $("#undo").click();
  else return;
  event.preventDefault();
});
