// The search field, which is also the rule being written.

import { $, confirmed, el, fill, isTyping, recall, remember, segments, setOptions, toast } from "../dom.js";
import { ask, inTurn, refresh, state, watch } from "../server.js";
import { count, percent, rightOf } from "../wording.js";
import { KINDS, SEARCHES_A_COLUMN, fieldsOf, keysOf, voteOption } from "./fields.js";

const FIELDS = ["query", "vote", "name", "column", "least"];

// `editing` is the rule of the file that the draft will replace. See `keysOf` for `base` and `seen`.
// `source` is the TOML that filled the fields, whose comments they can't show.
let kind = "keywords", editing = null, base = {}, seen = {}, source;
let aside = []; // the drafts that are being saved, or were refused, or gave way to another

const fields = () => ({ kind, ...Object.fromEntries(FIELDS.map((id) => [id, $(`#${id}`).value])) });
const whole = () => ({ editing, base, seen, source, fields: fields() });
export const draftKind = () => kind;

// What the server is to try: the keys of a rule, or TOML text. Null if nothing is typed.
export function draft() {
  const text = $("#query").value, replaces = editing?.name;
  if (!text.trim()) return null;
  return kind === "toml" ? { toml: text, replaces } : { keys: keysOf(base, seen, fields()), replaces };
}

function show(held) {
  ({ editing, base, seen, source, fields: { kind } } = held);
  drawOptions(held.fields.column);
  for (const id of FIELDS) $(`#${id}`).value = held.fields[id] ?? "";
  edited();
}

// `rule` is as the server describes it. Its fields are shown if they can hold it, and else its text.
function load(rule, replaces) {
  const own = fieldsOf(rule);
  show({ editing: replaces, base: rule.keys, seen: own ?? {}, source: rule.toml, fields: own ?? { kind: "toml", query: rule.toml, column: state.column } });
}

// Start from this rule. If it is the file's, saving replaces it.
export function compose(rule, isInFile = false) {
  setDraftAside();
  if (isInFile) $("#by-rule").value = "";
  load(rule, isInFile ? { name: rule.name, keys: rule.keys, toml: rule.toml } : null);
  location.hash = "explore";
  scrollTo(0, 0);
  $("#query").focus();
}

function clear() {
  if ($("#preview [aria-pressed=true]")) $("#only").value = "";
  const next = kind === "toml" && editing ? firstKind() : kind;
  show({ editing: null, base: {}, seen: {}, fields: { kind: next, column: state.column } });
}

const firstKind = () => (state.column ? "keywords" : "when");
const isUntouched = () => editing && (kind === "toml" ? $("#query").value === editing.toml : source === editing.toml && JSON.stringify(draft().keys) === JSON.stringify(editing.keys));

export function setDraftAside() {
  if (draft() && !isUntouched()) aside = [...aside.filter((each) => each.why || each.check || each.editing), whole()];
  clear();
}

function drawAside() {
  const drop = (held) => {
    held.check?.abort();
    aside = aside.filter((each) => each !== held);
  };
  fill($("#set-aside"), aside.map((held) => el(held.why ? "li.warning" : "li.note",
    el(held.check ? "span.working" : "span", held.check ? "Saving " : held.why ? "Not saved: " : "Set aside: ", el("code", held.fields.query.slice(0, 80))),
    held.why && ` ${held.why}`,
    !held.isSent && el("button.quiet", { onclick: () => {
      drop(held);
      setDraftAside();
      show(held);
    } }, held.check ? "Stop" : "Bring it back"),
    !held.check && el("button.quiet", { ariaLabel: "Discard this draft", onclick: () => {
      drop(held);
      drawAside();
    } }, "×"),
  )));
  remember("draft", { ...whole(), aside: aside.map(({ check, isSent, ...held }) => held) });
}

function edited() {
  const hasText = Boolean($("#query").value.trim());
  const offered = Object.keys(KINDS).filter((each) => state.text_columns.length || each === kind || !SEARCHES_A_COLUMN.includes(each));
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
  drawAside();
  $("#composer").dispatchEvent(new Event("draft"));
}

// TOML and the fields are two forms of one draft, so going from one to the other converts it.
async function choose(chosen) {
  const rule = draft();
  if (rule && (chosen === "toml") !== (kind === "toml")) {
    const { replaces, ...given } = rule;
    const converted = await ask("convert", { ...given, source }).catch((error) => ({ error: error.message }));
    if (JSON.stringify(draft()) !== JSON.stringify(rule)) return edited(); // it was typed on meanwhile
    if (converted.error || (chosen !== "toml" && !fieldsOf(converted))) {
      toast(converted.error ?? "Only TOML can show this rule. Clear it to start another.", true);
      return edited();
    }
    if (chosen === "toml") $("#query").value = converted.toml;
    else return load(converted, editing); // in its own kind's tab, whichever was chosen
  } else if (!rule && !editing) [base, seen, source] = [{}, {}];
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
  const figure = (only, value, text, meaning) => el("button", {
    type: "button",
    id: `figure-${only}`,
    title: `${meaning} Click to show them.`,
    ariaPressed: only !== "" && $("#only").value === only,
    onclick: () => {
      $("#only").value = $("#only").value === only ? "" : only;
      edited();
    },
  }, el("b", value), text);
  const hasClass = preview.conflicts !== null, judged = "Its votes on rows that you labelled to teach the model, which are no random sample.";
  const figures = preview.coverage !== undefined && el("div.tiles",
    figure("", percent(preview.coverage), `coverage: ${count(preview.hits, "row")}`, "The rows on which it votes."),
    figure("uncovered", count(preview.newly_covered, "row"), "newly covered", "The rows on which no other rule votes."),
    figure("conflict", hasClass ? count(preview.conflicts, "row") : "–", hasClass ? "in conflict" : "conflicts: choose a class", "The rows on which another rule contradicts it."),
    preview.labelled
      ? figure("labelled", rightOf(preview), "of your labels agree", judged)
      : figure("labelled", "–", hasClass ? "no labels on these rows" : "labels: choose a class", judged),
  );
  fill($("#preview"), figures, preview.notes.map((note) => el("p.note", note)));
}

// Check a rule, and ask before a prompt makes calls. True if the user accepts those, or there are none.
export async function mayAsk(rule, isTrial = false, signal) {
  const { question } = await ask("cost", { ...rule, is_trial: isTrial }, signal);
  return !question || confirmed(question, "Send");
}

// The draft leaves the field at once, so that it is sent once and the next can be typed.
$("#composer").onsubmit = async (event) => {
  event.preventDefault();
  const rule = draft();
  if (!rule) return;
  if (!["toml", "prompt"].includes(kind) && !$("#vote").value) return $("#vote").reportValidity();
  const held = { ...whole(), check: new AbortController() }, { signal } = held.check;
  aside.push(held);
  clear();
  $("#query").focus();
  let isWritten = false;
  try {
    if (await mayAsk(rule, false, signal)) {
      held.isSent = true;
      drawAside();
      isWritten = await inTurn("write_rule", { keys: rule.keys, toml: rule.toml, source: held.source, was: held.editing?.keys, was_toml: held.editing?.toml, allow_calls: true });
      toast(`Saved in ${state.files.rules}`);
    }
  } catch (error) {
    if (signal.aborted) return;
    toast((held.why = error.message), true);
  }
  held.check = held.isSent = null;
  const comesBack = !isWritten && !draft();
  if (isWritten || comesBack) aside = aside.filter((each) => each !== held);
  comesBack ? show(held) : drawAside();
  refresh();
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

// A rule may read a column that is not offered for new ones.
function drawOptions(column) {
  const votes = (key, word) => state.classes.map((name) => [voteOption(key, name), word + name]);
  setOptions($("#vote"), [["", "choose a class…"], ...votes("label", ""), ...votes("not_label", "not ")]);
  setOptions($("#column"), [...new Set([...state.text_columns, column])].filter(Boolean).map((name) => [name, name]), column);
}

let isRestored = false;
watch((state) => state.table && [state.classes, state.text_columns, state.column], ({ classes, column }) => {
  if (!classes.length) return;
  if (!isRestored) {
    const saved = recall("draft");
    [isRestored, kind, aside] = [true, firstKind(), saved?.aside ?? []];
    return saved ? show(saved) : clear();
  }
  drawOptions(draft() ? $("#column").value : column);
  edited();
});
