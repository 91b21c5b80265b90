// How good the model is, and what the last fit changed.

import { historyChart } from "./chart.js";
import { $, bar, el, empty, fill } from "./dom.js";
import { classChip } from "./rows.js";
import { change, watch } from "./server.js";
import { count, interval, number, percent } from "./wording.js";

const MOST_MOVES = 6;
const tile = (value, text) => el("div", el("b", value), text);
const table = (headers, rows) => el("table.grid",
  el("thead", el("tr", headers.map((text, at) => el(at ? "th.figure" : "th", text)))),
  el("tbody", rows.map((row) => el("tr", row.map((cell, at) => el(at ? "td.figure" : "td", cell))))),
);

const sources = ({ descriptions, rules, labels, has_positives }) => [
  descriptions && count(descriptions, "description"),
  rules && count(rules, "rule"),
  has_positives && "the known positives",
  labels && count(labels, "label"),
].filter(Boolean);

function standing({ fit, model }) {
  if (fit.phase === "failed") {
    return el("p.warning", `The fit failed: ${fit.error} `, model && "These figures are of the fit before. ",
      el("button", { id: "retry", onclick: () => change("retry") }, "Try again"));
  }
  if (model?.is_draft) return el("p.note", "This is a first model, from a small sample. The full fit is running.");
  return model && el("p.note", fit.phase === "current"
    ? `Fitted on ${new Intl.ListFormat("en-GB").format(sources(model))}, as they now are.`
    : "These figures are out of date: your latest changes are not in them yet.");
}

function score({ model: { scores, headline, verdict, is_draft, of_teacher }, labels }) {
  if (is_draft) return el("section", el("h2", "Score"), empty("No score yet", "Only the full fit is scored."));
  return el("section",
    el("h2", "Score"),
    scores ? el("div.tiles",
      tile(percent(scores.accuracy), ["accuracy", el("br"), interval(scores.accuracy_interval)]),
      headline.filter(([name]) => name.toLowerCase() !== "accuracy").slice(0, 2).map(([name, figure]) => tile(figure, name)),
      tile(number(scores.rows), labels.score_skipped ? `random rows, and ${number(labels.score_skipped)} skipped` : "random rows"),
    ) : empty("No score yet", "Only labels on random rows can say how good the model is. ", el("a", { href: "#label/score" }, "Label some")),
    verdict.map((sentence) => el("p", sentence)),
    of_teacher.map((sentence) => el("p.note", sentence)),
  );
}

function overTime({ history }) {
  return history.length > 0 && el("section",
    el("h2", "Accuracy, fit by fit"),
    el("p.note", "With 95% intervals. Each fit was scored on the random rows labelled at its time."),
    historyChart(history),
  );
}

function classShares({ model: { shares, balance } }) {
  return el("section",
    el("h2", "Class shares"),
    balance.guess && el("p", { id: "guess" }, balance.guess, " ", el("a", { href: "#label/teach" }, "Label some")),
    el("p.note", "Each class's share of the table, and the share of rows that the model gives it."),
    table(["class", balance.kind, "95% interval", "predicted"], shares.map(([name, share], at) => [
      classChip(name), percent(balance.shares[at]), interval(balance.intervals[at]), bar(share, percent(share)),
    ])),
  );
}

function perClass({ model: { scores } }) {
  return scores && el("section",
    el("h2", "Score by class"),
    table(["class", "random rows", "recall", "precision"], scores.per_class.map((own) => [
      classChip(String(own.class)), number(own.rows), percent(own.sensitivity), percent(own.positive_predictive_value),
    ])),
  );
}

function changes({ model: { changed, moves } }) {
  return changed !== null && el("section",
    el("h2", "What the last fit changed"),
    el("p", `${count(changed, "row")} changed class. `, changed > 0 && el("a", { href: "#explore/changed", id: "see-changed" }, "See them")),
    changed > 0 && table(["from → to", "rows"], moves.slice(0, MOST_MOVES).map(([from, to, rows]) => [[classChip(from), " → ", classChip(to)], number(rows)])),
  );
}

function warnings({ model }) {
  return model.warnings.length > 0 && el("section", el("h2", "Warnings"), model.warnings.map((text) => el("p.warning", text)));
}

watch((state) => state.fit && [state.model, state.fit.phase, state.fit.error, state.history, state.labels.score_skipped], (state) => {
  const { model, fit } = state;
  fill($("#model"), standing(state), model
    ? el(fit.phase === "current" ? "div.columns" : "div.columns.stale",
      el("div", score(state), overTime(state)),
      el("div", warnings(state), changes(state), classShares(state), perClass(state)))
    : fit.phase === "working" ? empty("The first fit is running", "You can go on working meanwhile.")
    : empty("No model yet", "It is fitted as soon as there are rules, descriptions or labels to learn from."));
});
