// What the classes are, and what each column is for. Nothing is written until it is applied.

import { $, el, fill, recall, remember, setOptions } from "./dom.js";
import { ask, inTurn, refresh, state, watch } from "./server.js";

const KINDS = { prose: "text", text: "category", number: "number", date: "date", flag: "yes or no", other: "other" };
const ROLES = {
  labels: ["True labels", "Filled on a random sample of the rows, and blank on the rest."],
  known: ["Known positives", "Marks rows that are surely of one class. The unmarked rows may be of it too."],
  negatives: ["Known negatives", "Marks rows that are surely not of that class."],
  group: ["Groups", "Rows with the same value, such as one customer's, are never split between learning and checking."],
  weight: ["Weights", "How much each row counts in the fit."],
  time: ["Time", "When each row happened. Later rows are then scored by fits on earlier ones."],
  id: ["Id", "Names a row, and matches it to a file of known rows."],
};
const EMBEDDINGS = [["", "only if descriptions or rules need it"], ["true", "English"], ["multilingual", "50 languages (a larger download)"]];

// The form's classes have keys, so that what refers to one follows it through a change of name.
let was, isEdited = false, nextKey = 0, cameFrom = "explore";

function formOf({ classes, otherwise, positive, balance, ...settings }) {
  const named = classes.length ? classes.map((each) => ({ ...each, was: each.name })) : state.labelled_classes.map((name) => ({ name }));
  const rows = [...named, {}, {}].slice(0, Math.max(named.length, classes.length ? 1 : 2)).map((each) => ({
    ...each,
    key: String(nextKey++),
    share: Object.hasOwn(balance ?? {}, each.name) ? String(Number((100 * balance[each.name]).toPrecision(10))) : "",
  }));
  const keyOf = (name) => rows.find((each) => each.name === name)?.key ?? "";
  return { ...settings, classes: rows, otherwise: keyOf(otherwise), positive: keyOf(positive), hasShares: Boolean(balance) };
}

const checked = (name) => [...document.getElementsByName(name)].filter((box) => box.checked).map((box) => box.value);
const classRows = () => [...$("#classes").children].map(({ dataset, children: [name, description, share] }) => (
  { ...dataset, name: name.value.trim(), description: description.value.trim(), share: share.value }));

const read = () => ({
  ...Object.fromEntries([...Object.keys(ROLES), "otherwise", "positive"].map((id) => [id, $(`#${id}`).value || null])),
  features: checked("feature"),
  listed_by: checked("listed-by"),
  classes: classRows(),
  multilabel: $("#multilabel").checked,
  hasShares: $("#balance").checked,
  embeddings: $("#embeddings").value === "true" || $("#embeddings").value || null,
});

const hasPositives = (form) => Boolean(form.known || state.files.positives);
const hasLists = (form) => hasPositives(form) || Boolean(form.negatives || state.files.negatives);

// With one class a row, a single blank takes what the others leave.
function balanceOf(classes, multilabel) {
  const given = classes.filter(({ share }) => share !== "").map(({ name, share }) => [name, Number((share / 100).toPrecision(10))]);
  const blank = classes.filter(({ share }) => share === ""), rest = 1 - given.reduce((sum, [, share]) => sum + share, 0);
  if (!multilabel && blank.length === 1) given.push([blank[0].name, Number(rest.toPrecision(10))]);
  return given.length ? Object.fromEntries(given) : null;
}

function settingsOf({ hasShares, ...form }) {
  const classes = form.classes.filter(({ name }) => name), nameOf = (key) => classes.find((each) => each.key === key)?.name ?? null;
  return {
    ...form,
    classes: classes.map(({ name, description, was }) => ({ name, description, was })),
    otherwise: nameOf(form.otherwise),
    positive: hasLists(form) ? nameOf(form.positive) : null,
    listed_by: hasPositives(form) && form.listed_by.length ? form.listed_by : null,
    balance: hasShares ? balanceOf(classes, form.multilabel) : null,
  };
}

function classRow({ key = String(nextKey++), name = "", description = "", share = "", was } = {}) {
  const row = el("li",
    el("input", { name: "class", value: name, ariaLabel: "Class", placeholder: "Name", onpaste: pasteClasses }),
    el("textarea", { name: "description", value: description, rows: 1, ariaLabel: "Description", placeholder: "What its rows are about (optional)" }),
    el("input.percent", { name: "share", value: share, type: "number", min: 0, max: 100, step: "any", ariaLabel: "Share, in percent", placeholder: "%" }),
    el("button.quiet", { type: "button", ariaLabel: "Remove this class", onclick: () => {
      row.remove();
      $("#add-class").focus();
      edited();
    } }, "×"),
    el("small.renamed"),
  );
  Object.assign(row.dataset, { key }, was && { was });
  return row;
}

function addClasses(added) {
  const held = classRows().filter(({ name, was }) => name || was), taken = new Set(held.map(({ name }) => name));
  fill($("#classes"), [...held, ...added.filter(({ name }) => !taken.has(name))].map(classRow));
  edited();
}

// Several lines, pasted into a name, are a class each: "name" or "name: description".
function pasteClasses(event) {
  const lines = event.clipboardData.getData("text").split("\n").filter((line) => line.trim());
  if (lines.length < 2) return;
  event.preventDefault();
  addClasses(lines.map((line) => line.match(/(?<name>[^:\t]*)[:\t]?\s*(?<description>.*)/).groups));
}

// A column of labels names the classes, if the user has not.
async function takeClasses() {
  const { labels: column, multilabel } = read(), isBlank = () => !classRows().some(({ name }) => name);
  const found = column && isBlank() && (await ask("classes_in", { column, multilabel }).catch(() => null));
  if (found && isBlank()) addClasses(found.classes.map((name) => ({ name })));
}

function adjust(form) {
  const options = form.classes.filter(({ name }) => name).map(({ key, name }) => [key, name]);
  const mayBeTags = form.multilabel && !state.files.positives && !state.files.negatives;
  setOptions($("#otherwise"), [["", "no special class"], ...options], form.otherwise);
  setOptions($("#positive"), [["", mayBeTags ? "any: the column lists them" : "choose a class…"], ...options], form.positive);
  const used = Object.keys(ROLES).map((role) => form[role]);
  for (const box of document.getElementsByName("feature")) box.disabled = used.includes(box.value);
  form.classes.forEach(({ name, was }, at) => {
    const row = $("#classes").children[at];
    row.firstChild.title = name;
    row.lastChild.textContent = was && name && name !== was ? `Was ${was}. Its rules and labels will follow.` : "";
  });
  $("#positive-field").hidden = !hasLists(form);
  $("#listed-by").hidden = !hasPositives(form);
  $("#classes").classList.toggle("with-shares", form.hasShares);
  $("#shares-note").hidden = !form.hasShares;
  $("#shares-note").firstChild.textContent = form.multilabel ? "Give the percentage of rows that have a class, for any of them." : "Give each class's percentage of the table. One may stay blank, to take the rest.";
  $("#equal").hidden = form.multilabel;
  $("#discard").hidden = $("#unapplied").hidden = !isEdited;
  $("#numbering").textContent = form.labels && options.length ? `If it holds numbers, ${options.slice(0, 3).map(([, name], at) => `${at} is ${name}`).join(", ")}${options.length > 3 ? ", and so on" : ""}.` : "";
}

function edited() {
  isEdited = true;
  const form = read();
  adjust(form);
  remember("setup", { was, form, nextKey });
}

function discard() {
  isEdited = false;
  remember("setup", null);
  draw(formOf((was = state.settings)));
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  form.inert = true; // what was typed from now on would not be in the change
  const error = await inTurn("set_up", { ...settingsOf(read()), was }).then(() => null, (error) => error);
  await refresh();
  form.inert = false;
  if (error) {
    $("#setup-problem").textContent = error.message;
    was = state.settings; // the user has now been told of any change made elsewhere
    return $("#apply").focus();
  }
  discard();
  if (!$("#setup").hidden) location.hash = cameFrom;
}

function columnsSection({ table, files }, form) {
  const names = table.columns.map(({ name }) => name), given = { known: files.positives, negatives: files.negatives, id: files.id };
  const box = (group, name, chosen) => el("label", el("input", { type: "checkbox", name: group, value: name, checked: chosen?.includes(name) }), " ", name);
  const column = ({ name, kind, example, skipped }) => el("tr",
    el("td", box("feature", name, form.features)),
    el("td", el("small", KINDS[kind])),
    el("td.example", { title: example }, skipped ? el("i", `It ${skipped}.`) : example),
  );
  const field = (title, control, meaning, ...more) => el("div.role", el("label", el("b", title), control), el("small", meaning), more);
  const role = (id, ...more) => field(ROLES[id][0], [
    setOptions(el("select", { id, hidden: Boolean(given[id]) }), [["", "no column"], ...names.map((name) => [name, name])], form[id] ?? ""),
    given[id] && el("code", given[id]),
  ], ROLES[id][1], more);
  return el("div",
    el("section",
      el("h2", "Which columns should the model read?"),
      el("p.note", "Leave out any that new rows won't have, or that give the answer away."),
      el("div.scroll", { id: "features", tabIndex: -1 }, el("table.grid", el("tbody", table.columns.map(column)))),
    ),
    el("section",
      el("h2", "What else does the table hold? ", el("small", "All of this is optional.")),
      role("labels", " ", el("small", { id: "numbering" })),
      role("known", el("fieldset", { id: "listed-by" },
        el("small", "If some positives were likelier to become known than others, tick the columns on which that depends:"),
        el("div.bar", names.map((name) => box("listed-by", name, form.listed_by))))),
      role("negatives"),
      el("div", { id: "positive-field" }, field("Their class", el("select", { id: "positive" }), "The class that the known rows are, or are not.")),
      ["group", "weight", "time", "id"].map((id) => role(id)),
      el("div", { hidden: !state.text_columns.length || Boolean(files.embedding_model) },
        field("Meaning of the text", setOptions(el("select", { id: "embeddings" }), EMBEDDINGS, String(form.embeddings ?? "")),
          "A pretrained model turns each text into numbers for its meaning. It is fetched once.")),
    ),
  );
}

function classesSection({ files, text_columns, settings }, form) {
  const takesDescriptions = text_columns.length > 0 || form.classes.some((each) => each.description);
  const add = () => $("#classes").appendChild(classRow()).firstChild.focus();
  const makeEqual = () => {
    const named = [...$("#classes").children].filter((row) => row.firstChild.value.trim());
    for (const row of named) row.children[2].value = Number((100 / named.length).toPrecision(4));
    edited();
  };
  return el("section",
    el("h2", "What are the classes?"),
    el("p.note", takesDescriptions && "With a description of each, the model can start with no rules or labels. ", "You can paste a list."),
    el(takesDescriptions ? "ul" : "ul.names-only", { id: "classes", tabIndex: -1 }, form.classes.map(classRow)),
    el("button.repeats", { type: "button", id: "add-class", onclick: add }, "Add a class"),
    el("div.bar", el("label", el("input", { type: "checkbox", id: "multilabel", checked: form.multilabel }), " A row may have several classes, or none")),
    el("div.bar", el("label", el("input", { type: "checkbox", id: "balance", checked: form.hasShares }), " I know how common each class is")),
    el("p.note", { id: "shares-note" }, el("span"), el("button.quiet", { type: "button", id: "equal", onclick: makeEqual }, "Make them equal")),
    el("div.bar", el("label", `Rows that fit no rule${takesDescriptions ? " or description" : ""} are `, el("select", { id: "otherwise" }))),
    el("p.problem", { id: "setup-problem", role: "alert" }),
    el("div.bar",
      el("button.primary", { id: "apply" }, settings.classes.length ? "Apply" : "Start"),
      el("button", { type: "button", id: "discard", onclick: discard }, "Discard changes"),
    ),
    el("p.note", { id: "rules-note" }, files.has_rules ? `The classes go in ${files.rules}.`
      : `There is no rules file ${files.rules_path} yet, so Start makes it. If you meant one that exists, start the workbench again with that.`),
  );
}

function draw(form) {
  const onchange = ({ target }) => {
    edited();
    if (["labels", "multilabel"].includes(target.id)) takeClasses();
  };
  fill($("#setup"), el("form", { onsubmit: submit, oninput: (event) => event.target.tagName !== "SELECT" && edited(), onchange, autocomplete: "off" },
    classesSection(state, form), columnsSection(state, form)));
  adjust(form);
}

// A link may name the control that it is for.
$("#setup").addEventListener("open", ({ detail }) => {
  cameFrom = detail ? "model" : "explore";
  const control = detail && document.getElementById(detail);
  if (!control) return;
  if (detail === "balance" && !control.checked) control.click();
  (detail === "balance" ? $("#classes .percent") : control).focus();
});

watch((state) => state.settings && [state.settings, state.files.has_rules, state.labelled_classes], () => {
  const saved = !was && recall("setup");
  if (saved) {
    [isEdited, { was, nextKey }] = [true, saved];
    draw(saved.form);
  } else if (!isEdited) discard();
});
