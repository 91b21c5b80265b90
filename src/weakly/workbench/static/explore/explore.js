// The rows that the search and the filters find.

import { draft, draftKind, mayAsk, setDraftAside, showPreview } from "./composer.js";
import { $, el, empty, fill, setOptions, toast } from "../dom.js";
import { labelFirst } from "../label/label.js";
import { SKIPPED, labelChips, rowList } from "../rows.js";
import { ask, change, state, watch } from "../server.js";
import { showList } from "./suggestions.js";
import { count, number } from "../wording.js";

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
// and a slow search by meaning holds up no other. A slow one that is no longer wanted is stopped.
const running = new Map();

function stopUnwanted() {
  const wanted = JSON.stringify(draft());
  for (const [kind, run] of running) {
    // The embeddings of a search by meaning serve the next one too.
    const isOfUse = run.rule === wanted || !run.isSlow || (kind === "similar_to" && kind === draftKind() && draft());
    if ($("#explore").hidden || !isOfUse) run.stop.abort();
  }
}
addEventListener("hashchange", () => setTimeout(stopUnwanted));

async function search() {
  if ($("#explore").hidden) return;
  const kind = draftKind(), turn = ++latest;
  $("#finder").ariaBusy = true;
  stopUnwanted();
  if (running.has(kind)) return (running.get(kind).isWantedAgain = true);
  const run = { rule: JSON.stringify(draft()), stop: new AbortController() };
  running.set(kind, run);
  const timer = setTimeout(() => {
    run.isSlow = true;
    if (kind === draftKind()) showPreview({ busy: kind === "similar_to" ? "Embedding the rows, which is slow only the first time…" : "Searching…" });
    if (kind === "pattern" || kind === "toml") stopUnwanted();
  }, SLOW_MS);
  const filters = { only: $("#only").value, of_class: $("#by-class").value, of_rule: $("#by-rule").value };
  const sorting = { sort_by: order.by, descending: order.way === "descending" };
  const found = await ask("search", { ...draft(), ...filters, ...sorting, offset }, run.stop.signal).catch((error) => ({ error: error.message }));
  clearTimeout(timer);
  running.delete(kind);
  if (run.isWantedAgain) return search();
  if (turn !== latest || run.stop.signal.aborted) return;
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
  fill($("#rows"), rows.length ? rowList(rows, columns, (row) => labelField(row, columns), order) : empty("No row matches", "Try other words, or loosen the filters."));
  $("#rows .scroll")?.scrollTo(sameColumn ? scrollLeft : 0, sameRow ? scrollTop : 0);
  const turnTo = (id, text, start) => el("button.repeats", {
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

function labelField(row, columns) {
  if (row.table_label !== null) return el("span.label", { title: "From the table's column of labels" }, "in the table: ", labelChips(row.table_label));
  if (row.is_reserved) return el("small.label", { title: "Rows set aside for the random sample never teach the model." }, "for scoring");
  if (state.settings.multilabel) {
    return el("span.label", row.label && labelChips(row.label),
      el("button.quiet", { id: `label-${row.row}`, onclick: () => labelFirst({ ...row, columns }) }, row.label ? "Change" : "Label"));
  }
  const select = el("select.label", { id: `label-${row.row}`, ariaLabel: `Label of row ${row.number}` });
  select.classList.toggle("given", Boolean(row.label));
  let held = row.label; // the next choice may come before this one's reply
  select.onchange = async () => {
    const [was, label] = [held, select.value || null];
    held = label;
    if (await change("label", { queue: "teach", row: row.row, label, was }, `Saved in ${state.files.labels}`)) return;
    shown = null; // so that the refused choice does not stay in the field
    search();
  };
  const skip = row.label === SKIPPED ? [[SKIPPED, "skipped"]] : [];
  return setOptions(select, [["", "no label"], ...skip, ...state.classes.map((name) => [name, name])], row.label);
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
// A link promises certain rows, so no earlier search or filter stays to narrow them.
$("#explore").addEventListener("open", ({ detail }) => {
  if (detail) {
    const [task, rule = ""] = detail.split("/");
    for (const select of $("#filters").querySelectorAll("select")) select.value = "";
    order.by = order.way = null;
    if ([...$("#only").options].some(({ value }) => value === task)) $("#only").value = task;
    if (rule) $("#by-rule").value = decodeURIComponent(rule);
    setDraftAside();
    showList(task === "suggestions" ? task : "rules");
    if (task === "write") $("#query").focus();
  }
  searchAnew();
});
$("#try").onclick = async () => {
  const rule = draft();
  if (!rule || !(await mayAsk(rule, true).catch((error) => toast(error.message, true)))) return;
  showPreview({ busy: "Asking the language model…" });
  await ask("try_prompt", rule).catch((error) => toast(error.message, true));
  search();
};
