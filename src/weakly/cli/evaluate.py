"""`weakly evaluate` and `weakly report`: how good a model is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from weakly.base.errors import WeaklyError, collected_warnings
from weakly.cli import options, output
from weakly.cli.options import Data, Json, Labels, Model, Reading, Trust

if TYPE_CHECKING:
    from weakly.classifier import WeakClassifier
    from weakly.tables import Table

_MOST_CLASSES = 12  # in a confusion matrix, which is as wide as it is tall

PythonRules = Annotated[
    Path | None,
    Option("--rules", metavar="FILE", help="The model's rules, if they were written in Python."),
]
By = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Score apart each value of this column, or this rule's rows."),
]
Known = Annotated[
    str | None, Option(metavar="COLUMN", help="The column that marks known positives.")
]
Positives = Annotated[
    str | None, Option(metavar="FILE", help="A table of known positives, or of their ids.")
]
Id = Annotated[
    str | None,
    Option("--id", metavar="COLUMN", help="The column that matches --positives to DATA."),
]
Sample = Annotated[
    Path | None,
    Option(metavar="FILE", help="The workbench's sheet of random rows, in place of --labels."),
]
PosLabel = Annotated[
    str | None, Option(metavar="CLASS", help="The known positives' class, if the fit named none.")
]


@contextmanager
def opened(
    path: Path,
    trust: list[str] | None,
    rules: Path | None,
    data: str,
    reading: Reading,
    embedding_model: str | None,
) -> Iterator[tuple["WeakClassifier", "Table", list[str]]]:
    """The model, the table and the warnings as they come, with progress shown meanwhile."""
    with collected_warnings() as warnings:
        model = options.load_model(path, trust, rules, embedding_model)
        with options.working():
            yield model, reading.open(data, model.predictor_.encoder.kinds), warnings


def listed(known: str | None, positives: str | None, table: "Table", reading: Reading) -> Any:
    if known and positives:
        raise WeaklyError("Pass --positives or --known, not both.")
    return reading.open(positives, table.columns) if positives else known


def _labels(labels: str | None, sample: Path | None, table: "Table") -> Any:
    from weakly.advice.evaluate.evaluation import check_not_picked
    from weakly.tables import open_table
    from weakly.tables.sheet import KEY, read_answers

    if sample is None:
        return labels
    if labels:
        raise WeaklyError("Pass --labels or --sample, not both.")
    check_not_picked(open_table(sample, [KEY]))
    return list(map(read_answers(sample, table, column="label").get, range(table.height)))


def show_json(result: Mapping[str, Any], warnings: list[str], **more: Any) -> None:
    """With the warnings from reading the files too."""
    all_warnings = list(dict.fromkeys([*result["warnings"], *warnings]))
    output.show_json({**result, "warnings": all_warnings, **more})


@options.reads_tables
def evaluate(
    model: Model,
    data: Data,
    reading: Reading,
    labels: Labels = None,
    sample: Sample = None,
    by: By = None,
    known: Known = None,
    positives: Positives = None,
    pos_label: PosLabel = None,
    id_column: Id = None,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """Score a model by true labels or known positives, leaving out those it was fitted on."""
    import weakly

    session = opened(model, trust, rules, data, reading, embedding_model)
    with session as (classifier, table, warnings):
        y, given = _labels(labels, sample, table), listed(known, positives, table, reading)
        result = weakly.evaluate(
            classifier, table, y, by=by, positives=given, pos_label=pos_label, id_column=id_column
        )
    if as_json:
        show_json(result, warnings)
    else:
        _show(result)


@options.reads_tables
def report(
    model: Model,
    data: Data,
    path: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    reading: Reading,
    labels: Labels = None,
    sample: Sample = None,
    by: By = None,
    known: Known = None,
    positives: Positives = None,
    pos_label: PosLabel = None,
    id_column: Id = None,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """Write one self-contained page about a model, its rules and its predictions on DATA."""
    from weakly.advice.data import EvaluationData
    from weakly.report import page
    from weakly.tables.write import check_output

    if str(path) == "-":
        raise WeaklyError("The report is a file: name one, such as -o report.html.")
    check_output(path, [each for each in (model, data, rules, positives, sample) if each])
    session = opened(model, trust, rules, data, reading, embedding_model)
    with session as (classifier, table, warnings):
        y, given = _labels(labels, sample, table), listed(known, positives, table, reading)
        evaluated = EvaluationData(classifier, table, y, None, given, id_column, pos_label)
        result = page.write(evaluated, path, by, warnings)
    if as_json:
        show_json(result, warnings, output=path)
    else:
        _show_verdict(result["verdict"])
        output.say(f"Wrote {path}.")


def _show_verdict(sentences: list[str]) -> None:
    for place, sentence in enumerate(sentences):
        output.say(sentence, "" if place else "bold")


def _show(result: Mapping[str, Any]) -> None:
    from weakly.base import wording
    from weakly.base.wording import COMPARED, estimates, figure, interval, overall, title

    _show_verdict(result["verdict"])
    if found := result["positives"]:
        output.show_table(["estimate", "(95% interval)"], estimates(found))
    if not (scores := result["scores"]):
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
    from weakly.base.wording import PER_CLASS, figure, title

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
