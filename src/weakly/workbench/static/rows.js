// Rows for reading: prose as paragraphs, and anything else as a table.

import { $, el, fill, toast } from "./dom.js";
import { ask, state } from "./server.js";
import { number, percent } from "./wording.js";

// A cell comes in pieces, of which every second one matched.
export const marked = (pieces) => pieces.map((piece, at) => (at % 2 ? el("mark", piece) : piece));

export function classChip(name, text = name) {
  const chip = el("span.chip", { title: text }, text);
  chip.style.setProperty("--hue", 250 + 137.5 * state.classes.indexOf(name));
  return chip;
}

export const SKIPPED = "?";

// A label is a class, or a list of them, or a skip.
export function labelChips(label) {
  if (label === SKIPPED) return el("small", "skipped");
  return label.length ? el("span.chips", [label].flat().map((name) => classChip(name))) : el("small", "no class");
}

const votes = (row) =>
  row.votes.map((vote) => el("span.vote", { title: "A rule's vote" }, vote.rule, " → ", classChip(vote.class, vote.says)));

function guess(row) {
  if (row.guess === undefined) return null;
  const chances = [row.probability].flat(), given = [row.guess].flat();
  return el("span.guess", { title: "The model's opinion, and how sure it is" },
    row.was !== null && [el("s", [row.was].flat().join(", ") || "no class"), " → "],
    given.length ? given.map((name, at) => [classChip(name), ` ${percent(chances[at])} `]) : "no class");
}

async function showWhole(row, columns) {
  const whole = await ask("whole_row", { row: row.row, columns: columns.map(({ name }) => name) }).catch((error) => toast(error.message, true));
  if (!whole) return;
  fill($("#whole-row div"), el("h2", placeOf(row)), cells(whole, columns));
  $("#whole-row").showModal();
}
const readAll = (row, columns) => el("button.quiet", { onclick: () => showWhole(row, columns) }, "Read it whole");

export const placeOf = (row) => `row ${number(row.number)}${row.id ? ` · ${row.id}` : ""}`;

// The line under a row's cells.
export const about = (row, columns, ...more) => el("div.about",
  el("small", placeOf(row)),
  row.is_cut && readAll(row, columns),
  row.reason && el("small", row.reason),
  row.guess !== undefined && el("span", "model: ", guess(row)),
  votes(row),
  more,
);

const hasProse = (columns) => columns.some((column) => column.kind === "prose");
const value = (pieces) => (pieces ? marked(pieces) : el("small", "–"));

export function cells(row, columns) {
  const all = columns.map((column, at) => ({ ...column, pieces: row.cells[at] }));
  const prose = all.filter(({ kind }) => kind === "prose"), rest = all.filter(({ kind }) => kind !== "prose");
  const paragraph = ({ name, pieces }) => {
    const text = el("p.text", { dir: "auto" }, value(pieces));
    text.dataset.column = name;
    return [prose.length > 1 && el("small", name), text];
  };
  return [
    prose.map(paragraph),
    rest.length > 0 && el("dl.fields", rest.map(({ name, pieces, range }) => el("div", el("dt", name), el("dd", value(pieces), range && el("small", range))))),
  ];
}

// `control` gives the field that labels a row, and `order` is how a table is sorted.
export function rowList(rows, columns, control, order) {
  if (hasProse(columns)) {
    return el("ol.rows", rows.map((row) => el("li",
      cells(row, columns),
      about(row, columns, control(row)),
    )));
  }
  const cell = (tag, column, ...content) => el(column.kind === "number" ? `${tag}.figure` : tag, ...content);
  const heading = (column) => cell("th", column, { ariaSort: order.by === column.name ? order.way : null },
    el("button", { id: `sort-${column.name}`, title: "Sort", onclick: () => order.turn(column.name) }, column.name),
    el("small", column.range));
  return el("div.scroll", { tabIndex: 0, role: "region", ariaLabel: "Rows" }, el("table.grid",
    el("thead", el("tr", el("th.figure", "row"), el("th", "model"), el("th", "label"), columns.map(heading), el("th", "votes"))),
    el("tbody", rows.map((row) => el("tr",
      el("td.figure", el("small", placeOf(row).replace("row ", "")), row.is_cut && readAll(row, columns)),
      el("td", guess(row)),
      el("td", control(row)),
      columns.map((column, at) => cell("td", column, value(row.cells[at]))),
      el("td", votes(row)),
    ))),
  ));
}
