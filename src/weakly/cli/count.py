"""`weakly count`."""

from typing import TYPE_CHECKING, Annotated

import weakly
from weakly.base.errors import collected_warnings
from weakly.base.wording import interval, percent
from weakly.cli import options, output
from weakly.cli.options import Data, Json, Model, Reading, Scheduler, Trust, option

if TYPE_CHECKING:
    from weakly.advice.count.counting import ClassCount

Labels = Annotated[str | None, option("True labels of random rows, empty elsewhere.", "COLUMN")]
By = Annotated[str | None, option("Also count each value of this column, or month.", "COLUMN")]
_HEADERS = ["class", "share", "95% interval", "rows", "95% interval"]


def count(
    model: Model,
    data: Data,
    reading: Reading,
    labels: Labels = None,
    by: By = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Estimate each class's share and rows in DATA, with intervals."""
    with collected_warnings() as warnings:
        classifier = options.load_model(model, trust, None, embedding_model)
        with options.working(scheduler) as client:
            table = reading.open(data, [*classifier.predictor_.encoder.kinds, labels, by], client)
            y = options.labels_for(classifier, labels, table)
            result = weakly.count(classifier, table, y, by=by)
    if as_json:
        output.show_json({**result, "warnings": warnings})
        return
    output.say(f"Of {result['rows']:,} rows:", "bold")
    output.show_table(_HEADERS, map(_cells, result["classes"]))
    if result["by"] is not None:
        from weakly.predictor.cuts.choice import target_class

        # Of two classes, one says all.
        is_binary = len(result["classes"]) == 2 and "multilabel" not in result
        code = target_class(classifier.predictor_, classifier.fit_summary_) if is_binary else None
        rows = (
            ["(missing)" if (name := part["value"]) is None else name[:60], *_cells(each), size]
            for part in result["segments"]
            for size in [f"{part['rows']:,}"]
            for each in (part["classes"] if code is None else [part["classes"][code]])
        )
        output.show_table([result["by"], *_HEADERS, "of"], rows, left=2)
    for sentence in result["verdict"]:
        output.say(sentence)


def _cells(each: "ClassCount") -> list[str]:
    low, high = each["rows_interval"]
    shares = percent(each["share"]), interval(each["interval"])
    return [each["class"], *shares, f"{each['rows']:,}", f"{low:,} to {high:,}"]
