// A phrase that is selected in a row becomes a keyword rule.

import { compose } from "./composer.js";
import { $, el, fill, isTyping } from "../dom.js";

const LONGEST = 80;
let keys = null;

// The selection, grown to whole words, as keywords match nothing less.
function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0), text = range.startContainer.parentElement.closest(".text");
  if (!text?.contains(range.endContainer) || text.closest(".blind, dialog")) return null;
  const before = new Range();
  before.setStart(text, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const start = before.toString().length, end = start + range.toString().length;
  const words = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text.textContent)]
    .filter(({ index, segment }) => index < end && index + segment.length > start);
  const phrase = words.map(({ segment }) => segment).join("").trim().replace(/\s+/g, " ");
  return phrase && phrase.length <= LONGEST ? { keywords: [phrase], column: text.dataset.column } : null;
}

document.addEventListener("selectionchange", () => {
  keys = selected();
  $("#phrase").hidden = !keys;
  if (keys) fill($("#phrase"), `Make a rule of “${keys.keywords[0]}” `, el("kbd", "R"));
});

function use(event) {
  event.preventDefault();
  const chosen = keys;
  getSelection().removeAllRanges();
  compose({ keys: chosen, column: chosen.column });
}
$("#phrase").onmousedown = (event) => event.preventDefault(); // which would clear the selection
$("#phrase").onclick = use;
addEventListener("keydown", (event) => keys && event.key === "r" && !isTyping(event) && use(event));
