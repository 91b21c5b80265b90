"""The few figures to lead with, each with its 95% interval, by a measure that suits the balance."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from weakly.advice.multilabel import statistics
from weakly.base.metrics import exact_interval, ratio
from weakly.base.wording import is_uneven, rarest


class Figure(TypedDict):
    measure: str
    of: str | None  # the one class that it is about
    value: float | None
    interval: list[float]


def leading_figures(scores: Mapping[str, Any]) -> list[Figure]:
    """From an evaluation's "scores", with one label a row or several."""
    n_rows = scores["rows"]
    if "micro_f1" in scores:
        exact = _rate("exact match", round(scores["exact_match"] * n_rows), n_rows)
        return [_f1("micro F1", scores, "micro_f1"), _f1("macro F1", scores, "macro_f1"), exact]
    confusion = np.array(scores["confusion"])
    accuracy = _rate("accuracy", confusion.trace(), n_rows)
    cells = np.divmod(np.repeat(np.arange(confusion.size), confusion.ravel()), len(confusion))
    truth, predicted = (np.eye(len(confusion), dtype=bool)[codes] for codes in cells)
    hides_a_class = is_uneven(scores) or scores["no_information_rate"] == 1
    if hides_a_class and len(confusion) == 2:
        rare = rarest(scores)
        recall, precision = figures_by_class(scores)[rare]
        alone = statistics.scores(truth[:, [rare]].astype(int), predicted[:, [rare]])
        return [_f1("F1", alone, "micro_f1", recall["of"]), recall, precision, accuracy]
    macro = _f1("macro F1", statistics.scores(truth.astype(int), predicted), "macro_f1")
    return [macro, accuracy] if hides_a_class else [accuracy, macro]


def figures_by_class(scores: Mapping[str, Any]) -> list[tuple[Figure, Figure]]:
    """Each class's recall and precision."""
    figures = []
    for code, own in enumerate(scores["per_class"]):
        if "confusion" in scores:
            column = [row[code] for row in scores["confusion"]]
            hits, called = column[code], sum(column)
        else:
            hits, called = round((own["recall"] or 0) * own["rows"]), own["predicted"]
        name = str(own["class"])
        figures.append(
            (_rate("recall", hits, own["rows"], name), _rate("precision", hits, called, name))
        )
    return figures


def _rate(measure: str, hits: int, n: int, of: str | None = None) -> Figure:
    return Figure(measure=measure, of=of, value=ratio(hits, n), interval=exact_interval(hits, n))


def _f1(measure: str, scores: Mapping[str, Any], key: str, of: str | None = None) -> Figure:
    return Figure(measure=measure, of=of, value=scores[key], interval=scores[f"{key}_interval"])
