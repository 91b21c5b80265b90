// The search field, which is also the rule being written.

import { $, confirmed, el, fill, isTyping, segments, setOptions } from "./dom.js";
import { change, state, watch } from "./server.js";
import { count, percent, rightOf } from "./wording.js";

const KINDS = {
  keywords: ["Keywords", "Words or phrases, with commas between"],
  pattern: ["Pattern", "A regular expression, such as (?i)order \\d+"],
  when: ["Condition", "A SQL condition on the columns"],
  similar_to: ["Meaning", "A sentence like the rows that you want"],
  prompt: ["Prompt", "A question for a language model. A column's name in {braces} stands for its cell"],
  toml: ["TOML", "The keys of any [[rule]] table, one a line"],
};
const SEARCHES_A_COLUMN = ["keywords", "pattern", "similar_to"];

// `editing` is the rule of the file that the draft will replace, and `extra` its keys that no field shows.
let kind = "keywords", editing = null, extra = {};

const joined = (words) => words.map((word) => (word.includes(",") ? `"${word}"` : word)).join(", ");
const split = (text) =>
  (text.match(/\s*"[^"]*,[^"]*"|[^,]+/g) ?? []).map((word) => word.trim().replace(/^"(.*,.*)"$/, "$1")).filter(Boolean);
const lines = (text) => text.split("\n").filter((line) => line.trim());

// What the server is to try: the keys of a rule, or TOML text. Null if nothing is typed.
export function draft() {
  const text = $("#query").value, replaces = editing?.name;
  if (!text.trim()) return null;
  if (kind === "toml") return { toml: text, replaces };
  const keys = { name: $("#name").value.trim() || undefined, ...JSON.parse($("#vote").value || "{}") };
  if (SEARCHES_A_COLUMN.includes(kind)) keys.column = $("#column").value;
  keys[kind] = kind === "keywords" ? split(text) : kind === "similar_to" ? lines(text) : text;
  if (kind === "similar_to" && $("#least").value) keys.min_similarity = $("#least").valueAsNumber;
  return { keys: { ...keys, ...extra }, replaces };
}

export const draftKind = () => kind;

// Start from these keys. With `rule`, saving replaces that rule.
export function compose(keys, rule = null) {
  const { name = "", label, not_label, column = state.column, min_similarity, ...rest } = keys;
  const own = Object.keys(KINDS).find((each) => each in rest);
  const { [own]: value = "", ...others } = rest;
  const list = [value].flat(), text = own === "keywords" ? joined(list) : list.join("\n");
  const reread = own === "keywords" ? split(text) : own === "similar_to" ? lines(text) : [text];
  const fitsFields = !rule || (own && JSON.stringify(reread) === JSON.stringify(list));
  [kind, editing, extra] = [fitsFields ? (own ?? kind) : "toml", rule, others];
  $("#query").value = fitsFields ? text : rule.toml;
  if (rule) $("#by-rule").value = "";
  $("#name").value = name;
  $("#least").value = min_similarity ?? "";
  $("#vote").value = (label ?? not_label) === undefined ? "" : JSON.stringify({ label, not_label });
  if ([...$("#column").options].some((option) => option.value === column)) $("#column").value = column;
  location.hash = "explore";
  edited();
  scrollTo(0, 0);
  $("#query").focus();
}

function clear() {
  if ($("#preview [aria-pressed=true]")) $("#only").value = "";
  compose({});
}

function edited() {
  const hasText = Boolean($("#query").value.trim());
  const offered = Object.keys(KINDS).filter((each) => state.text_columns.length || !SEARCHES_A_COLUMN.includes(each));
  segments($("#kinds"), offered.map((each) => [each, KINDS[each][0]]), kind, choose);
  Object.assign($("#query"), {
    placeholder: KINDS[kind][1] + (kind === "when" && state.condition ? `, such as ${state.condition}` : ""),
    className: ["pattern", "when", "toml"].includes(kind) ? "code" : "",
  });
  $("#column-field").hidden = !SEARCHES_A_COLUMN.includes(kind) || $("#column").options.length < 2;
  $("#least-field").hidden = kind !== "similar_to";
  $("#vote-field").hidden = $("#name-field").hidden = kind === "toml";
  $("#make-rule").hidden = !hasText && !editing;
  $("#vote").options[0].text = kind === "prompt" ? "what it answers" : "choose a class…";
  $("#try").hidden = kind !== "prompt";
  $("#editing").textContent = editing ? `Editing ${editing.name}` : "";
  $("#add").textContent = editing ? "Save rule" : "Add rule";
  $("#cancel").textContent = editing ? "Cancel" : "Clear";
  const fields = Object.fromEntries(["query", "vote", "name", "column", "least"].map((id) => [id, $(`#${id}`).value]));
  sessionStorage.draft = JSON.stringify({ kind, editing, extra, fields }); // for a reload
  $("#composer").dispatchEvent(new Event("draft"));
}

function choose(chosen) {
  if (editing && chosen === "toml") $("#query").value = editing.toml;
  kind = chosen;
  edited();
}

export function showPreview({ preview, error, busy }) {
  $("#query").ariaInvalid = Boolean(error);
  $("#name").placeholder = preview?.name ?? "";
  if (error) return fill($("#preview"), el("p.problem", error.replace(/^Rule '.*?': /, "").replace(/^(the|it)\b/, (word) => word[0].toUpperCase() + word.slice(1))));
  if (busy) return fill($("#preview"), el("p.note.working", busy));
  if (!preview) return fill($("#preview"), el("p.note", `Any search can become a rule${state.column ? ", and so can a phrase that you select below" : ""}.`));
  // Each figure leads to its rows.
  const figure = (only, value, text) => el("button", {
    type: "button",
    id: `figure-${only}`,
    title: "Show these rows",
    ariaPressed: only !== "" && $("#only").value === only,
    onclick: () => {
      $("#only").value = $("#only").value === only ? "" : only;
      edited();
    },
  }, el("b", value), text);
  const hasClass = preview.conflicts !== null;
  const figures = preview.coverage !== undefined && el("div.tiles",
    figure("", percent(preview.coverage), `coverage: ${count(preview.hits, "row")}`),
    figure("uncovered", count(preview.newly_covered, "row"), "newly covered"),
    figure("conflict", hasClass ? count(preview.conflicts, "row") : "–", hasClass ? "in conflict" : "conflicts: choose a class"),
    preview.labelled
      ? figure("labelled", rightOf(preview), `labels agree: ${percent(preview.precision)}`)
      : figure("labelled", "–", hasClass ? "no labels on these rows" : "precision"),
  );
  fill($("#preview"), figures, preview.notes.map((note) => el("p.note", note)));
}

// What a prompt will cost, as the server words it. True if the user accepts that, or it is free.
export async function mayAsk(rule, isTrial = false) {
  const cost = await change("cost", { ...rule, is_trial: isTrial });
  return Boolean(cost) && (!cost.question || confirmed(cost.question, "Send"));
}

$("#composer").onsubmit = async (event) => {
  event.preventDefault();
  const rule = draft();
  if (!rule) return;
  if (!["toml", "prompt"].includes(kind) && !$("#vote").value) return $("#vote").reportValidity();
  if (!(await mayAsk(rule))) return;
  const written = await change("write_rule", { keys: rule.keys, toml: rule.toml, was: editing?.keys, allow_calls: true }, `Saved in ${state.files.rules}`);
  if (written) clear();
};
$("#composer").oninput = (event) => event.target.type !== "radio" && edited();
$("#composer").onkeydown = (event) => {
  const takesLines = event.target.id === "query" && ["toml", "prompt"].includes(kind) && !event.ctrlKey && !event.metaKey;
  if (event.key === "Escape") clear();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || takesLines || !event.target.matches("#query, #vote")) return;
  event.preventDefault();
  $("#composer").requestSubmit();
};
$("#composer").noValidate = $("#vote").required = true;
$("#cancel").onclick = clear;
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event) || $("#explore").hidden) return;
  event.preventDefault();
  $("#query").focus();
});

let isRestored = false;
watch((state) => state.table && [state.classes, state.text_columns, state.column], ({ classes, class_values, text_columns, column }) => {
  const votes = (key, word) => class_values.map((value, at) => [JSON.stringify({ [key]: value }), word + classes[at]]);
  setOptions($("#vote"), [["", "choose a class…"], ...votes("label", ""), ...votes("not_label", "not ")]);
  setOptions($("#column"), text_columns.map((name) => [name, name]), column);
  if (!classes.length) return;
  if (!isRestored && !column) kind = "when";
  if (!isRestored && sessionStorage.draft) {
    const saved = JSON.parse(sessionStorage.draft);
    ({ kind, editing, extra } = saved);
    for (const [id, value] of Object.entries(saved.fields)) $(`#${id}`).value = value;
  }
  isRestored = true;
  edited();
});
