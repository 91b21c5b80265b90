"""`weakly evaluate` and `weakly report`: how good a model is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import weakly
from weakly.base import wording
from weakly.base.errors import WeaklyError
from weakly.base.wording import COMPARED, PER_CLASS, estimates, figure, interval, overall, title
from weakly.cli import output
from weakly.cli.options import Advising, Labels, Listing, labels_for

if TYPE_CHECKING:
    from weakly.tables import Table

_MOST_CLASSES = 12  # in a confusion matrix, which is as wide as it is tall

By = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Score apart each value of this column, or this rule's rows."),
]
Sample = Annotated[
    str | None,
    Option(metavar="FILE", help="The workbench's sheet of random rows, in place of --labels."),
]


def _labels(model: Any, labels: str | None, sample: str | None, table: "Table") -> Any:
    from weakly.advice.data import check_not_picked
    from weakly.tables import open_table
    from weakly.tables.sheet import KEY, read_answers

    if sample is None:
        return labels_for(model, labels, table)
    if labels:
        raise WeaklyError("Pass --labels or --sample, not both.")
    check_not_picked(open_table(sample, [KEY]))
    return list(map(read_answers(sample, table, column="label").get, range(table.height)))


def evaluate(
    given: Advising, listing: Listing, labels: Labels = None, sample: Sample = None, by: By = None
) -> None:
    """Score a model by true labels or known positives, and never on a row that it learnt."""
    with given.opened() as (classifier, table):
        y = _labels(classifier, labels, sample, table)
        listed = listing.arguments(table, given.reading)
        result = weakly.evaluate(classifier, table, y, by=by, **listed)
    if given.as_json:
        given.show_json(result)
    elif "multilabel" in result:
        _show_multilabel(result)
    else:
        _show(result)


def report(
    given: Advising,
    listing: Listing,
    path: Annotated[str, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    labels: Labels = None,
    sample: Sample = None,
    by: By = None,
) -> None:
    """Write one self-contained page about a model, its rules and its predictions on DATA."""
    from weakly.advice.multilabel.data import data_for
    from weakly.report import page

    if path == "-":
        raise WeaklyError("The report is a file: name one, such as -o report.html.")
    given.check_output(path, listing.positives, sample)
    with given.opened() as (classifier, table):
        y = _labels(classifier, labels, sample, table)
        listed = listing.arguments(table, given.reading)
        evaluated = data_for(classifier, table, y, **listed)
        result = page.write(evaluated, path, by, given.warnings)
    if given.as_json:
        given.show_json(result, output=path)
    else:
        _show_verdict(result["verdict"])
        output.say(f"Wrote {path}.")


def _show_verdict(sentences: list[str]) -> None:
    for place, sentence in enumerate(sentences):
        output.say(sentence, "" if place else "bold")


def _show(result: Mapping[str, Any]) -> None:
    _show_verdict(result["verdict"])
    if found := result["positives"]:
        output.show_table(["estimate", "(95% interval)"], estimates(found))
    if not (scores := result["scores"]):
        if result["time"] and not (found and found["source"] == "held out"):
            output.say(wording.period_note(result["time"]))
            output.show_table(*wording.period_table(result["time"]))
        return
    if result["comparison"]:
        rows = ([e["model"], *(figure(e, key) for key in COMPARED)] for e in result["comparison"])
        output.show_table(["model", *map(title, COMPARED)], rows)
    output.show_table(["classifier", ""], overall(scores))
    _show_classes(result["classes"], scores)
    if cuts := result["cuts"]:
        output.say(f"Taking the rows likeliest to be {cuts['class']}:")
        output.show_table(*wording.cut_table(cuts), left=0)
    output.say("Deciding only the surest rows:")
    output.show_table(*wording.confidence_table(result["confidence"]), left=0)
    if result["slices"]:
        output.show_table(
            ["by", "slice", "rows", "accuracy", "95% interval", "macro F1"],
            (
                [
                    *(each["by"], each["value"][:60], f"{each['rows']:,}"),
                    *(figure(each, "accuracy"), interval(each["accuracy_interval"])),
                    figure(each, "macro_f1"),
                ]
                for each in result["slices"]
            ),
            left=2,
        )


def _show_classes(classes: list[Any], scores: Mapping[str, Any]) -> None:
    per_class = scores["per_class"]
    if len(classes) <= _MOST_CLASSES:
        counts = zip(classes, scores["confusion"], strict=True)
        rows = [[name, *(f"{count:,}" for count in row)] for name, row in counts]
        output.show_table(["true \\ predicted", *classes], rows)
    if len(classes) <= 4:
        rows = [[title(key), *(figure(each, key) for each in per_class)] for key in PER_CLASS]
        output.show_table(["class", *classes], rows)
        return
    keys = ("sensitivity", "positive_predictive_value", "specificity", "f1", "auc")
    rows = [[e["class"], f"{e['rows']:,}", *(figure(e, key) for key in keys)] for e in per_class]
    output.show_table(["class", "rows", "recall", "precision", "specificity", "F1", "AUC"], rows)
    output.say("--json has every figure for every class.")


def _show_multilabel(result: Mapping[str, Any]) -> None:
    def table(first: str, keys: Sequence[str], rows: Iterable[tuple[str, Any]]) -> None:
        cells = (
            [name, f"{each['rows']:,}", *(figure(each, key) for key in keys)] for name, each in rows
        )
        output.show_table([first, "rows", *map(title, keys)], cells)

    _show_verdict(result["verdict"])
    if result["positives"]:
        output.say(f"{wording.BY_POSITIVES}:")
        output.show_table(*wording.positives_table(result["positives"]))
    if not (scores := result["scores"]):
        return
    if result["positives"]:
        output.say("Measured on labels:")
    models = result["comparison"] or [scores | {"model": "classifier"}]
    rows = ([title(key), *(figure(each, key) for each in models)] for key in wording.SET_SCORES)
    output.show_table(["", *(each["model"] for each in models)], rows)
    keys = ["threshold", "precision", "recall", "f1", *["rules_f1"] * (len(models) > 1), "auc"]
    table("class", keys, ((each["class"], each) for each in scores["per_class"]))
    if parts := result["slices"]:
        names = (f"{each['by']}: {each['value'][:60]}" for each in parts)
        table("slice", wording.SET_SCORES[:-1], zip(names, parts, strict=True))
