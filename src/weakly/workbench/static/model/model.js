// How good the model is, and what the last fit changed.

import { $, bar, el, empty, fill, setOptions } from "../dom.js";
import { classChip, labelChips } from "../rows.js";
import { change, state, watch } from "../server.js";
import { explained, sentence, withTerms } from "../terms.js";
import { count, interval, nameOf, number, percent } from "../wording.js";
import { historyChart } from "./chart.js";

const MOST_MOVES = 6;
const BASES = {
  guess: ["guessed", "guessed from the rules and descriptions"],
  labels: ["from labels", "estimated from your labels"],
  "known positives": ["from the list", "estimated from the known positives"],
  given: ["given", "as you gave it"],
};

const section = (title, ...content) => withTerms(el("section", el("h2", title), content));
const note = (...texts) => el("p.note", texts.map((text) => (typeof text === "string" ? explained(text) : text)));
const link = (where, text, id) => el("a", { href: `#${where}`, ...(id && { id }) }, text);
const table = (headers, rows) => el("div.scroll", el("table.grid",
  el("thead", el("tr", headers.map((text, at) => el(at ? "th.figure" : "th", explained(text))))),
  el("tbody", rows.map((row) => el("tr", row.map((cell, at) => el(at ? "td.figure" : "td", cell))))),
));
const withInterval = ({ value, interval: ends }) => (value === null ? "–" : [percent(value), " ", el("small", `(${interval(ends)})`)]);
const allRows = ({ sample, rows }) => (sample ? `the random ${number(sample)} rows on this page` : `all ${count(rows, "row")}`);

const byWeight = (column) => column && `Rows count by their weight in ${column}. `;

const sources = ({ descriptions, rules, labels, table_labels, has_positives, has_negatives }) => [
  descriptions && count(descriptions, "description"),
  rules && count(rules, "rule"),
  has_positives && "the known positives",
  has_negatives && "the known negatives",
  table_labels && `${count(table_labels, "label")} from the table`,
  labels && count(labels, "label"),
].filter(Boolean);

function standing({ fit, model }) {
  if (fit.phase === "failed") {
    return el("p.warning", "The fit failed: ", sentence(fit.error), " ", model && "These figures are of the fit before. ",
      el("button", { id: "retry", onclick: () => change("retry") }, "Try again"));
  }
  if (model?.is_draft) return el("p.note", "This is a first model, from a small sample. The full fit is running.");
  return model && el("p.note", fit.phase === "current"
    ? `Fitted on ${new Intl.ListFormat("en-GB").format(sources(model))}, as they now are.`
    : "These figures are out of date: your latest changes are not in them yet.");
}

function score({ model: { scores, figures, verdict, is_draft, of_teacher, weight }, labels, left, settings, strays }) {
  if (is_draft) return section("Score", empty("No score yet", "Only the full fit is scored."));
  const skipped = labels.score_skipped ? `, and not the ${number(labels.score_skipped)} that you skipped` : "";
  const remedy = Object.keys(strays).length ? "First move the labels that are of no class." : left.score ? link("label/score", "Label some")
    : settings.labels && ["The table's own labels all teach it. To label rows for a score, ", link("setup/labels", "choose no column of labels"), "."];
  return section("Score",
    scores ? [
      note(`On ${count(scores.rows, "random row")} that you labelled${skipped}, with 95% intervals.`, weight && " Each row counts once, whatever its weight."),
      el("div.tiles", figures.map((figure) => el("div", el("b", percent(figure.value)), explained(nameOf(figure)), el("br"), figure.value !== null && interval(figure.interval)))),
    ] : empty("No score yet", "Only labels on random rows that the model has not learnt can say how good it is. ", remedy),
    verdict.map((text) => el("p", sentence(text))),
    of_teacher.map((text) => note(text)),
  );
}

let charted = null; // the measure, if the user chose one
function overTime({ history, model }) {
  const measures = [...new Set([...model.figures, ...history.toReversed().flatMap((fit) => fit.figures)].map(nameOf))];
  const measure = measures.includes(charted) ? charted : measures[0];
  const points = history.map((fit) => ({ ...fit, value: null, ...fit.figures.find((figure) => nameOf(figure) === measure) })).filter(({ value }) => value !== null);
  const choice = el("select", { id: "charted", ariaLabel: "Measure", onchange: () => {
    charted = choice.value;
    draw(state);
  } });
  return history.length > 0 && el("section",
    el("h2", "Fit by fit ", setOptions(choice, measures.map((name) => [name, name]), measure)),
    el("p.note", "With 95% intervals. Each fit was scored on the random rows labelled at its time."),
    points.length > 0 && historyChart(points),
  );
}

function byPeriod({ model: { periods, weight } }) {
  if (!periods) return null;
  const [text, headers, rows] = periods;
  return el("div.periods", section("Score by period", note(text, " ", byWeight(weight)), table(headers, rows)));
}

function classShares({ model: { shares, balance, of_lists, weight }, table: whole }) {
  const isMixed = new Set(balance.bases).size > 1, how = isMixed ? "" : `, ${BASES[balance.basis][1]}`;
  const rows = shares.map(([name, predicted], at) => [
    classChip(name),
    [percent(balance.shares[at]), isMixed && el("small", ` ${BASES[balance.bases[at]][0]}`)],
    balance.bases[at] === "given" ? "–" : interval(balance.intervals[at]),
    bar(predicted, percent(predicted)),
  ]);
  return section("Class shares",
    balance.guess && el("p.warning", { id: "guess" }, sentence(balance.guess)),
    el("p.note", `Each class's true share of ${allRows(whole)}${how}, and the share that the model gives it. `, byWeight(weight),
      !balance.guess && link("setup/balance", balance.basis === "given" ? "Change the shares" : "Give the shares, if you know them")),
    table(["class", isMixed ? "share" : BASES[balance.basis][0], "95% interval", "predicted"], rows),
    of_lists.map((text) => el("p.note", sentence(text))),
  );
}

function perClass({ model: { scores, by_class } }) {
  return scores && el("section",
    el("h2", "Score by class"),
    el("p.note", `On the same ${count(scores.rows, "random row")}, with 95% intervals.`),
    table(["class", "rows", "recall", "precision"], by_class.map(([recall, precision], at) => [
      classChip(recall.of), number(scores.per_class[at].rows), withInterval(recall), withInterval(precision),
    ])),
  );
}

function changes({ model: { changed, moves }, table: whole }) {
  return changed !== null && el("section",
    el("h2", "What the last fit changed"),
    el("p", `Of ${allRows(whole)}, ${number(changed)} changed class. `, changed > 0 && link("explore/changed", "See them", "see-changed")),
    changed > 0 && table(["from → to", "rows"], moves.slice(0, MOST_MOVES).map(([from, to, rows]) => [[labelChips(from), " → ", labelChips(to)], number(rows)])),
  );
}

const warnings = ({ model }) => model.warnings.length > 0 && section("Warnings", model.warnings.map((text) => el("p.warning", sentence(text))));

function draw(state) {
  const { model, fit } = state;
  fill($("#model"), standing(state), model
    ? el(fit.phase === "current" ? "div.columns" : "div.columns.stale",
      el("div", score(state), overTime(state), withTerms(el("div", perClass(state)))),
      el("div", warnings(state), classShares(state), changes(state)),
      byPeriod(state))
    : fit.phase === "working" ? empty("The first fit is running", "You can go on working meanwhile.")
    : fit.phase === "empty" && empty("No model yet", "It is fitted as soon as there are rules, descriptions or labels to learn from."));
}

watch((state) => state.fit && [state.model, state.fit.phase, state.fit.error, state.history, state.labels.score_skipped, state.left.score, state.strays], draw);
