// Which columns to read, and what the classes are.

import { $, el, fill, setOptions } from "./dom.js";
import { ask, refresh, state, watch } from "./server.js";

const KINDS = { prose: "text", text: "category", number: "number", date: "date", flag: "yes or no", other: "other" };
let was, isEdited = false;

function classRow({ name = "", description = "" } = {}) {
  const row = el("li",
    el("input", { name: "class", value: name, ariaLabel: "Class", placeholder: "Name", onpaste: pasteClasses }),
    el("textarea", { name: "description", value: description, rows: 1, ariaLabel: "Description", placeholder: "What its rows are about (optional)" }),
    el("button.quiet", { type: "button", ariaLabel: "Remove this class", onclick: () => {
      row.remove();
      $("#add-class").focus();
      edited();
    } }, "×"),
  );
  return row;
}

// Several lines, pasted into a name, are a class each: "name" or "name: description".
function pasteClasses(event) {
  const lines = event.clipboardData.getData("text").split("\n").filter((line) => line.trim());
  if (lines.length < 2) return;
  event.preventDefault();
  const pasted = lines.map((line) => line.match(/(?<name>[^:\t]*)[:\t]?\s*(?<description>.*)/).groups);
  fill($("#classes"), [...classes(), ...pasted].map(classRow));
  edited();
}

const classes = () => [...$("#classes").children]
  .map((row) => ({ name: row.children[0].value.trim(), description: row.children[1].value.trim() }))
  .filter(({ name }) => name);

function edited() {
  isEdited = true;
  const options = classes().map(({ name }) => [name, name]);
  setOptions($("#otherwise"), [["", "no special class"], ...options]);
  setOptions($("#positive"), options);
  for (const box of document.getElementsByName("feature")) box.disabled = box.value === $("#known").value;
  $("#positive-field").hidden = !$("#known").value && !state.files.positives;
}

async function submit(event) {
  event.preventDefault();
  const settings = {
    features: new FormData(event.target).getAll("feature"),
    classes: classes(),
    otherwise: $("#otherwise").value || null,
    known: $("#known").value || null,
    positive: $("#positive-field").hidden ? null : $("#positive").value,
  };
  try {
    await ask("set_up", { ...settings, was });
    isEdited = false;
    location.hash = "explore";
  } catch (error) {
    $("#setup-problem").textContent = error.message;
    was = state.settings; // the user has now been told of any change made elsewhere
  }
  await refresh();
}

function draw({ table, settings, files }) {
  was = settings;
  const isNew = !settings.classes.length, flags = table.columns.filter(({ kind }) => kind === "flag");
  const takesDescriptions = state.text_columns.length > 0 || settings.classes.some((each) => each.description);
  const column = ({ name, kind, example, skipped }) => el("tr",
    el("td", el("label", el("input", { type: "checkbox", name: "feature", value: name, checked: settings.features.includes(name) }), " ", name)),
    el("td", el("small", KINDS[kind])),
    el("td.example", skipped ? el("i", `It ${skipped}.`) : example),
  );
  const add = () => $("#classes").appendChild(classRow()).firstChild.focus();
  fill($("#setup"), el("form", { onsubmit: submit, oninput: (event) => event.target.tagName !== "SELECT" && edited(), onchange: edited, autocomplete: "off" },
    el("section",
      el("h2", "Which columns should the model read?"),
      el("p.note", "Leave out any that new rows won't have, or that give the answer away."),
      el("div.scroll", el("table.grid", el("tbody", table.columns.map(column)))),
    ),
    el("section",
      el("h2", "What are the classes?"),
      el("p.note", takesDescriptions && "With a description of each, the model can start with no rules or labels. ", "You can paste a list."),
      el(takesDescriptions ? "ul" : "ul.names-only", { id: "classes" }, (isNew ? [{}, {}] : settings.classes).map(classRow)),
      el("button", { type: "button", id: "add-class", onclick: add }, "Add a class"),
      el("div.bar", el("label", `Rows that fit no rule${takesDescriptions ? " or description" : ""} are `, el("select", { id: "otherwise" }))),
      el("div.bar", { hidden: !flags.length && !files.positives },
        el("label", { hidden: Boolean(files.positives) }, "Known positives are marked in ",
          setOptions(el("select", { id: "known" }), [["", "no column"], ...flags.map(({ name }) => [name, name])], settings.known ?? "")),
        el("label", { id: "positive-field" }, files.positives ? `The known positives in ${files.positives} are ` : "and are ", el("select", { id: "positive" })),
      ),
      el("p.problem", { id: "setup-problem", role: "alert" }),
      el("div.bar", el("button.primary", isNew ? "Start" : "Apply"), el("small", `The classes go in ${files.rules}.`)),
    ),
  ));
  edited();
  $("#otherwise").value = settings.otherwise ?? "";
  if (settings.positive) $("#positive").value = settings.positive;
  isEdited = false;
}

watch((state) => state.settings, (state) => !isEdited && draw(state));
