"""`weakly predict`."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weakly.base.errors import WeaklyError, collected_warnings, quoted, warn
from weakly.base.stores import located
from weakly.base.wording import about, counted
from weakly.cli import options, output
from weakly.cli.options import Data, Json, Model, Reading, Scheduler, TableOutput, Trust

if TYPE_CHECKING:
    from weakly.predictor.cuts.figures import Hits
    from weakly.predictor.decision import Choice
    from weakly.predictor.table import Predictions
    from weakly.tables import Table


_option = partial(options.option, rich_help_panel="Deciding")


Top = Annotated[int | None, _option("Write only the N likeliest rows, the best first.", "N")]
SkipKnown = Annotated[
    bool, _option("With --top, pass over rows whose class the fit was given.", None, "--skip-known")
]
Precision = Annotated[float | None, _option("Cut where this share of the picks is right.", "P")]
Threshold = Annotated[float | None, _option("Cut at this probability.", "P")]
AlarmCost = Annotated[float | None, _option("What a row wrongly picked costs.", "COST")]
MissCost = Annotated[float | None, _option("What a row wrongly passed over costs.", "COST")]
Confidence = Annotated[float | None, _option("Give no class that is less likely than this.", "P")]
PosLabel = Annotated[str | None, _option("The class that a cut or --top is for.", "CLASS")]
Labels = Annotated[
    str | None, _option("True labels of random rows, to judge the cut or list by.", "COLUMN")
]
Reasons = Annotated[int, _option("Add the N columns or words that most favour each class.", "N")]
Save = Annotated[str | None, _option("Save the model with this decision.", "MODEL")]
FailOnDrift = Annotated[
    bool,
    options.option("If DATA has changed, write nothing and exit with 3.", None, "--fail-on-drift"),
]


def predict(
    model: Model,
    data: Data,
    path: TableOutput,
    reading: Reading,
    top: Top = None,
    skip_known: SkipKnown = False,
    min_precision: Precision = None,
    threshold: Threshold = None,
    false_positive_cost: AlarmCost = None,
    false_negative_cost: MissCost = None,
    min_confidence: Confidence = None,
    pos_label: PosLabel = None,
    labels: Labels = None,
    reasons: Reasons = 0,
    save: Save = None,
    fail_on_drift: FailOnDrift = False,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write DATA's columns, then `predicted` and one `p_<class>` each.

    With several labels a row, `predicted` is a list, and a cut is for every class or --pos-label.
    """
    # Polars reads this as it loads. By default it keeps the last blocks' memory for a while.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")
    with _uncollected():
        from weakly.advice.count.hits import figures_of_top
        from weakly.advice.model import fitted_model, is_multilabel
        from weakly.predictor.drift.check import MIN_ROWS
        from weakly.predictor.table import predictions
        from weakly.tables import check_output

    cut = {
        "min_precision": min_precision,
        "threshold": threshold,
        "false_positive_cost": false_positive_cost,
        "false_negative_cost": false_negative_cost,
        "min_confidence": min_confidence,
    }
    asked: dict[str, Any] = {name: value for name, value in cut.items() if value is not None}
    if labels and not (asked or top):
        raise WeaklyError("--labels is for judging a cut. To score the model: weakly evaluate.")
    if save and not (asked or top):
        raise WeaklyError("--save needs a decision to save, such as --min-precision or --top.")
    check_output(path, [model, data])
    classifier: Any = options.load_model(model, trust, None, embedding_model)
    if (has_sets := is_multilabel(classifier)) and min_confidence is not None:
        raise WeaklyError(
            "--min-confidence is for one label a row. Here each class has a cut of its own, and a "
            "row may get none: use --threshold or --min-precision."
        )
    with collected_warnings() as warnings, options.working(scheduler) as client:
        table = reading.open(data, [*classifier.predictor_.encoder.kinds, labels], client)
        check_output(path, table.files)
        if save:
            _check_model_path(save, path, table.files)
        y = options.label_columns(labels, table, has_sets)
        for_list = skip_known and min_precision is not None
        X = table if labels or for_list or classifier.fit_summary_.table_proba is None else None
        if X is None and (asked or save) and _has_shifted(classifier, table):
            X = table  # its shares have changed, so the fit's own rows don't speak for it
        if asked:
            asked |= {"pos_label": pos_label, "skip_known": for_list}
            fitted = classifier.predictor_, classifier.fit_summary_
            try:
                classifier = classifier.with_decision(X, y, **asked)
            except WeaklyError:
                if fail_on_drift:  # a change may be why no cut will do
                    _stop_if_changed(predictions(*fitted, table))
                raise
        fitted = classifier.predictor_, classifier.fit_summary_
        made = predictions(*fitted, table, top, reasons, pos_label, skip_known)
        if fail_on_drift:
            _stop_if_changed(made)
            if table.height < MIN_ROWS:
                warn(f"Fewer than {MIN_ROWS} rows can't be checked for drift.")
            elif classifier.fit_summary_.profile is None:
                warn("This model file is too old to check for drift. Fit again.")
        decision, listed = classifier.decision_, None
        if made.top is not None and made.target is not None:
            name = classifier.predictor_.classes[made.target].item()
            if save and len(made.top.scores) and not asked:
                # A cut takes the rows above it, by probabilities that have single precision.
                lowest = float(made.top.scores[-1]) * (1 - 1e-6)
                classifier = classifier.with_decision(X, y, threshold=lowest, pos_label=name)
            truth = fitted_model(classifier).labels_reader(y, table)
            decision, listed = figures_of_top(classifier, table, truth, made, skip_known)
        elif decision and not asked:
            decision = _decision_on(classifier, table)
        made.write(path)
        if save:
            classifier.save(save)
    if path == "-":
        return
    if as_json:
        result = {"rows": table.height, "classes": classifier.predictor_.classes, "output": path}
        if has_sets and listed:
            decision = classifier.decision_ | {listed["class"]: decision}
        found = {"decision": decision, "top": listed, "changes": made.changes}
        output.show_json(result | found | {"saved": save, "warnings": warnings})
        return
    output.say(_written(table.height, top, listed, path))
    is_warned = min_precision is not None and not labels
    if has_sets and not listed:
        _show_cuts(decision, is_warned)
    else:
        if listed and listed["rows"]:
            output.say(_expected(listed))
        if decision:
            output.say(_decided(decision, "of this list " * (top is not None)))
        if (figures := decision or listed) and figures.get("new_table") and not is_warned:
            output.say(_shifted(figures, labels is not None))
    if save:
        output.say(f"Saved the model with this decision to {save}.")


@contextmanager
def _uncollected() -> Iterator[None]:
    """For imports. Searching their objects for garbage, now and at exit, takes half a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _has_shifted(classifier: Any, table: "Table") -> bool:
    from weakly.advice.model import fitted_model
    from weakly.predictor.cuts.scores import scores_of_members

    members = [each[:2] for each in fitted_model(classifier).members]
    return any(each.shares is not None for each in scores_of_members(members, table, None))


def _decision_on(classifier: Any, table: "Table") -> Any:
    """`decision_`, with this table's figures where the saved ones don't hold."""
    from weakly.advice.model import is_multilabel
    from weakly.predictor.cuts.by_class import Cuts
    from weakly.predictor.cuts.choice import figures_of_table
    from weakly.predictor.cuts.scores import scores_of_table

    fitted = classifier.predictor_, classifier.fit_summary_
    if is_multilabel(classifier):
        return Cuts(*fitted).records(table)
    return figures_of_table(*fitted, scores_of_table(*fitted, table, None))


def _stop_if_changed(made: "Predictions") -> None:
    if made.changes:
        output.show_error("The table has changed, so nothing was written (--fail-on-drift).")
        raise typer.Exit(3)


def _check_model_path(save: str, path: str, inputs: Any) -> None:
    from weakly.tables import check_output

    check_output(save, inputs)
    if located(save).resolve() == located(path).resolve():
        raise WeaklyError("--save and --output name the same file.")


def _written(n_rows: int, top: int | None, listed: "Hits | None", path: str) -> str:
    if top is None or listed is None:
        return f"Wrote {counted(n_rows, 'prediction')} to {path}."
    if not listed["rows"]:
        return f"No row qualifies as {listed['class']!r}, so {path} has none."
    return (
        f"Wrote the {listed['rows']:,} rows likeliest to be {listed['class']!r} to {path}, down to "
        f"a probability of {listed['lowest']:.3f}." + " No more qualify." * (listed["rows"] < top)
    )


def _basis(figures: "Choice | Hits") -> str:
    return {
        "labels": f"By {figures['labels']:,} true labels",
        "known positives": "By the fit's estimates from known positives, with no true label",
        "probabilities": "As the model's own guess, with no true label",
    }[figures["basis"]]


def _expected(listed: "Hits") -> str:
    low, high = listed["hits_interval"]
    said = (
        f"{_basis(listed)}, expect about {listed['hits']:,.0f} of them to be {listed['class']!r} "
        f"({low:,.0f} to {high:,.0f})."
    )
    return said + " Known positives bound that only from above." * listed["at_most"]


def _shifted(figures: "Choice | Hits", is_audited: bool) -> str:
    from weakly.predictor.prior_shift import ASSUMPTION, BELIED

    new = figures["new_table"]
    assert new is not None
    what = "this table's class shares, which are not the fitted ones"
    if new["prior"] is not None:
        share = about(new["prior"], new["prior_interval"])
        what = f"this table's share of {figures['class']!r}, {share}"
    if new["is_guess"]:
        return f"These figures are guesses, as {BELIED}. Label random rows (--labels)."
    return f"The figures allow for {what}" + ("." if is_audited else f", if {ASSUMPTION}.")


def _decided(choice: "Choice", of_what: str) -> str:
    said = []
    if choice["threshold"] is not None:
        said.append(
            f"A row is {choice['class']!r} above a probability of {choice['threshold']:.3f}."
        )
    if choice["min_confidence"]:
        left = "" if choice["decided"] is None else f": about {1 - choice['decided']:.0%} of rows"
        said.append(f"It gets no class under a confidence of {choice['min_confidence']:.3f}{left}.")
    if choice["precision"] is None:
        return " ".join(said)
    figure = f"about {choice['precision']:.0%}"
    if ends := choice["precision_interval"]:
        figure += f" ({ends[0]:.0%} to {ends[1]:.0%})"
    basis = _basis(choice)
    if choice["class"] is None:
        said.append(f"{basis}, accuracy on the decided rows is {figure}.")
    else:
        share, recall = (output.percent(each) for each in (choice["share"], choice["recall"]))
        said.append(
            f"{basis}, precision {of_what}is {figure} and recall {recall}, on {share} of rows."
        )
    if choice["at_most"]:
        most = f"at most {ends[1]:.0%}, and may be" if ends and ends[1] < 0.995 else "perhaps"
        said.append(f"Known positives bound it only from above: it is {most} far lower.")
    return " ".join(said)


def _show_cuts(by_class: "dict[Any, Choice | None]", is_warned: bool) -> None:
    if not (cuts := [each for each in by_class.values() if each]):
        return
    headers = ["class", "judged by", "cut", "rows", "precision", "recall"]
    output.show_table(headers, map(_cut_row, cuts), left=2)
    if n_others := len(by_class) - len(cuts):
        output.say(f"The other {n_others:,} class(es) keep their cuts.")
    if bounded := [each["class"] for each in cuts if each["at_most"] and each["precision"]]:
        output.say(f"Known positives bound the precision of {quoted(bounded)} only from above.")
    if (shifted := [each["class"] for each in cuts if each.get("new_table")]) and not is_warned:
        output.say(f"The figures allow for this table's shares of {quoted(shifted)}.")


def _cut_row(choice: "Choice") -> list[Any]:
    basis = {"labels": f"{choice['labels']:,} labels", "probabilities": "its own guess"}
    said = basis.get(choice["basis"], choice["basis"])
    if (new := choice.get("new_table")) and new["is_guess"]:
        said = "a guess, as the rows differ"
    precision = "–" if choice["precision"] is None else f"{choice['precision']:.0%}"
    if ends := choice["precision_interval"]:
        precision += f" ({100 * ends[0]:.0f}–{100 * ends[1]:.0f})"
    return [
        choice["class"],
        said,
        "out of reach" if choice["rule"] == "unreachable" else f"{choice['threshold']:.3f}",
        output.percent(choice["share"]),
        precision,
        output.percent(choice["recall"]),
    ]
