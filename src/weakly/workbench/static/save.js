// The files to leave with, and the commands that make them again.

import { $, confirmed, el, fill, toast } from "./dom.js";
import { change, watch } from "./server.js";
import { sentence } from "./terms.js";

async function saveAll() {
  const question = (await change("save"))?.question;
  if (question && (await confirmed(question, "Send"))) await change("save", { allow_calls: true });
}

function outcome({ phase, step, error, verdict }) {
  if (phase === "working") return el("p.working", `${step}… You can go on working. Changes from now on are not in this model.`);
  if (phase === "failed") return el("p.warning", sentence(error));
  if (phase === "stale") return el("p.warning", "The saved files may be out of date: your work, or they, have changed since the last Save.");
  return phase === "saved" && [el("p", el("b", "Saved.")), verdict.map((text) => el("p", sentence(text)))];
}

const files = (list) => el("table.grid", el("tbody", list.map(({ path, holds, exists }) =>
  el("tr", el("td", el("code", path)), el("td", holds), el("td.figure", el("small", exists ? "on disk" : "not written yet"))))));

watch((state) => state.save && [state.save, state.fit.phase === "empty"], ({ save, fit, table }) => {
  const script = save.commands.join("\n");
  const copy = () => navigator.clipboard.writeText(script).then(() => toast("Copied"), () => toast("Select the text to copy it.", true));
  fill($("#save"),
    el("section", el("h2", "Your work"), el("p.note", "Each change is written as you make it."), files(save.sources)),
    el("section",
      el("h2", "The model and its results"),
      el("p.note", `Saving runs the commands below on ${table.sample ? "the whole table, not the sample" : "the table"}, and replaces these files.`),
      files(save.results),
      el("div.bar",
        el("button.primary", { id: "save-all", disabled: fit.phase === "empty", ariaDisabled: save.phase === "working", onclick: () => save.phase !== "working" && saveAll() }, "Save model, predictions and report"),
        save.results.at(-1).exists && el("a.button", { href: "report", target: "_blank" }, "Open the report"),
        fit.phase === "empty" && el("small", "There is nothing to learn from yet."),
      ),
      el("div", { id: "saved", role: "status" }, outcome(save)),
    ),
    fit.phase !== "empty" && el("section",
      el("h2", "The same from a terminal ", el("button.quiet", { id: "copy", onclick: copy }, "Copy")),
      el("p.note", "In ", el("code", save.folder)),
      el("pre", { id: "commands" }, script),
    ),
  );
});
