// The library's sentences on the page: each term explained where it stands, and a link for each remedy.

import { el } from "./dom.js";
import { state } from "./server.js";

const TERMS = {
  "accuracy": "The share of rows that get their true class.",
  "exact match": "The share of rows that get exactly their classes.",
  "recall": "Of the rows that truly have a class, the share that the model finds.",
  "precision": "Of the rows that the model gives a class, the share that truly have it.",
  "macro F1": "Each class's F1, averaged, so that a rare class counts as much as a common one. F1 is high only if both recall and precision are.",
  "micro F1": "F1 over all classes together, so that common classes count most. F1 is high only if both recall and precision are.",
  "F1": "The harmonic mean of recall and precision. It is high only if both are.",
  "AUC": "The chance that a row of the class is ranked above a row that is not. 0.5 is chance, and 1 is perfect.",
  "95% interval": "The range in which the true figure very likely lies. More labels narrow it.",
  "class shares": "How common each class truly is in the table.",
  "out of fold": "Each row was scored by a model that was fitted without it.",
  "random folds": "The rows were split at random into parts, and each part was scored by a model fitted on the others.",
  "known positives": "Rows that you know to be of one class. The other rows may be of it too.",
  "the label model": "The rules' votes, each weighed by how reliable its rule seems, with no classifier after them.",
  "majority vote": "The class that most rules vote for, with no classifier after them.",
  "coverage": "The share of rows on which it votes.",
  "conflict": "The share of rows on which another rule contradicts it.",
  "cut": "The probability above which a row gets a class.",
  "teacher": "The slower model, with embeddings, from which this fast one learnt.",
};
const TERM = new RegExp(`(?<![\\w'])(${Object.keys(TERMS).join("|")})(?![\\w'])`, "i");
const meaningOf = (word) => TERMS[Object.keys(TERMS).find((term) => term.toLowerCase() === word.toLowerCase())];

export const explained = (text) =>
  text.split(TERM).map((part, at) => (at % 2 ? el("abbr", { title: meaningOf(part) }, part) : part));

export const sentence = (text) =>
  [explained(text), state.links?.[text]?.map(({ what, where }) => [" ", el("a.remedy", { href: `#${where}` }, what)])];

// A title shows only under a mouse, so the terms within `node` are also spelt out below it.
export function withTerms(node) {
  const used = new Map([...node.querySelectorAll("abbr")].map((term) => [term.title, term.textContent]));
  if (used.size) node.append(el("dl.terms", [...used].map(([meaning, term]) => el("div", el("dt", term), " ", el("dd", meaning)))));
  return node;
}
