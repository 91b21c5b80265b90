// The rows that the search and the filters find.

import { draft, draftKind, mayAsk, showPreview } from "./composer.js";
import { $, el, empty, fill, setOptions } from "./dom.js";
import { rowList } from "./rows.js";
import { ask, change, state, watch } from "./server.js";
import { showList } from "./suggestions.js";
import { count, number } from "./wording.js";

const SLOW_MS = 400;
let offset = 0, latest = 0;

const order = {
  by: null,
  way: null,
  turn(column) { // down, up, and back to the table's order
    order.way = order.by !== column ? "descending" : order.way === "descending" ? "ascending" : null;
    order.by = order.way && column;
    searchAnew();
  },
};

// One search of a kind at a time, and only the last that waits: typing never builds a queue,
// and a slow search by meaning holds up no other.
const running = new Map();

async function search() {
  if ($("#explore").hidden) return;
  const kind = draftKind(), turn = ++latest;
  if (running.has(kind)) return running.set(kind, "again");
  running.set(kind, "once");
  $("#finder").ariaBusy = true;
  const busy = kind === "similar_to" ? "Embedding the rows, which is slow only the first time…" : "Searching…";
  const timer = setTimeout(() => kind === draftKind() && showPreview({ busy }), SLOW_MS);
  const filters = { only: $("#only").value, of_class: $("#by-class").value, of_rule: $("#by-rule").value };
  const sorting = { sort_by: order.by, descending: order.way === "descending" };
  const found = await ask("search", { ...draft(), ...filters, ...sorting, offset }).catch((error) => ({ error: error.message }));
  clearTimeout(timer);
  const again = running.get(kind) === "again";
  running.delete(kind);
  if (again) return search();
  if (turn !== latest) return;
  showPreview(found);
  $("#rows").classList.toggle("stale", Boolean(found.error));
  if (!found.error) showRows(found);
  $("#finder").ariaBusy = false;
}

function searchAnew() {
  offset = 0;
  search();
}

let shown, corner = [];
function showRows({ rows, columns, total, page }) {
  if (offset && !rows.length) return searchAnew();
  const seen = JSON.stringify([rows, columns, total, order, state.classes]);
  if (seen === shown) return; // drawing again would drop the user's selection
  shown = seen;
  // A table stays scrolled as it was, unless it now starts with another column or row.
  const [sameColumn, sameRow] = [columns[0]?.name === corner[0], rows[0]?.row === corner[1]];
  corner = [columns[0]?.name, rows[0]?.row];
  $("#total").textContent = count(total, "row");
  const { scrollLeft, scrollTop } = $("#rows .scroll") ?? {};
  fill($("#rows"), rows.length ? rowList(rows, columns, labelField, order) : empty("No row matches", "Try other words, or loosen the filters."));
  $("#rows .scroll")?.scrollTo(sameColumn ? scrollLeft : 0, sameRow ? scrollTop : 0);
  const turnTo = (id, text, start) => el("button", {
    id,
    disabled: start < 0 || start >= total,
    onclick: () => {
      offset = start;
      scrollTo(0, 0);
      search();
    },
  }, text);
  fill($("#pager"), total > page && [
    turnTo("earlier", "Previous", offset - page),
    el("small", `${number(offset + 1)} to ${number(offset + rows.length)} of ${number(total)}`),
    turnTo("later", "Next", offset + page),
  ]);
}

function labelField(row) {
  if (row.is_reserved) return el("small.label", { title: "Rows set aside for the random sample never teach the model." }, "for scoring");
  const select = el("select.label", { id: `label-${row.row}`, ariaLabel: `Label of row ${row.number}` });
  select.classList.toggle("given", Boolean(row.label));
  select.onchange = () => change("label", { queue: "teach", row: row.row, label: select.value || null, was: row.label }, `Saved in ${state.files.labels}`);
  return setOptions(select, [["", "no label"], ...state.classes.map((name) => [name, name])], row.label);
}

export function filterByRule(name) {
  $("#by-rule").value = $("#by-rule").value === name ? "" : name;
  searchAnew();
}

setOptions($("#only"), [
  ["", "All rows"],
  ["uncovered", "With no vote"],
  ["conflict", "Where rules conflict"],
  ["doubt", "Most doubtful first"],
  ["changed", "Changed by the last fit"],
  ["labelled", "With a label"],
  ["mistakes", "Where a rule and a label differ"],
]);
watch((state) => state.classes, ({ classes }) => {
  setOptions($("#by-class"), [["", "Any class"], ...classes.map((name) => [name, `Class ${name}`])]);
});
watch((state) => state.rules?.map((rule) => [rule.name, rule.enabled]), ({ rules }) => {
  setOptions($("#by-rule"), [["", "Any rule"], ...rules.filter((rule) => rule.enabled).map(({ name }) => [name, `Rule ${name}`])]);
});
watch((state) => state.revision, search);

$("#skip-rows").onclick = () => $("#lists :checked").focus();
$("#filters").onchange = searchAnew;
$("#composer").addEventListener("draft", searchAnew);
$("#explore").addEventListener("open", ({ detail }) => {
  if (detail === "suggestions") showList("suggestions");
  else if (detail === "write") $("#query").focus();
  else if (detail) $("#only").value = detail;
  searchAnew();
});
$("#try").onclick = async () => {
  const rule = draft();
  if (!rule || !(await mayAsk(rule, true))) return;
  showPreview({ busy: "Asking the language model…" });
  await change("try_prompt", rule);
  search();
};
