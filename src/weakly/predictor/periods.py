"""What a backtest keeps of each period, and the figures that follow under any decision."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.metrics import exact_interval, weighted_rate
from weakly.base.storage import stored
from weakly.dataset.known_rows import KnownRows
from weakly.dataset.times import time_reader
from weakly.positives.scores import from_rates, rate_intervals
from weakly.predictor.decision import Decision
from weakly.tables import Table

FAR = 0.1  # a gap between two figures that matters
_RATES = "recall", "precision", "f1", "accuracy"


@stored(
    "Period",
    "first last n_rows n_known table_proba recall_weights label_weights prior prior_interval",
)
class Period(NamedTuple):
    """The rows of one span of time. The weights are of the sampled known rows, 0 if not scored."""

    first: str | float
    last: str | float
    n_rows: int
    n_known: int
    table_proba: NDArray  # of random rows; none in the first period
    recall_weights: NDArray  # each one's part in measuring the recall of the known positives
    label_weights: NDArray  # and in the figures by random labels
    prior: float | None  # the share of positives, if known ones are scored
    prior_interval: tuple[float, float] | None


@stored("Backtest", "column periods later random_folds known_proba")
class Backtest(NamedTuple):
    column: str
    periods: list[Period]  # each but the first scored by a fit on those before it
    later: Period  # the scored ones together, as far as the known rows reach
    random_folds: Period  # all rows, scored as a fit with no time would
    known_proba: NDArray  # of each known row, by a fit on earlier rows; NaN if there was none

    def describe(
        self,
        decision: Decision,
        known: KnownRows,
        classes: list[Any],
        target: int | None,
        doubt: float,
    ) -> dict[str, Any]:
        """`target` is the class that recall, precision and F1 are of. `doubt` is the list's."""

        def figures(period: Period, proba: NDArray) -> dict[str, Any]:
            return _figures(period, decision, proba, known.labels, classes, target, doubt)

        later = figures(self.later, self.known_proba)
        folds = figures(self.random_folds, known.proba)
        periods = [figures(each, self.known_proba) for each in self.periods]
        return {
            "column": self.column,
            "class": None if target is None else classes[target],
            "periods": periods,
            "later": later,
            "random_folds": folds,
            "far_below": _far_below(later, folds),
            "last_far_below": _far_below(periods[-1], folds),
        }


def _far_below(later: dict[str, Any], folds: dict[str, Any]) -> list[str]:
    """The figures that fall short of the random folds' by much, and by more than chance."""
    shared = (key for key in _RATES if later[key] is not None and folds[key] is not None)
    return [
        key for key in shared if folds[key] > max(later[key] + FAR, later[f"{key}_interval"][1])
    ]


def _figures(
    period: Period,
    decision: Decision,
    proba: NDArray,
    labels: NDArray,
    classes: list[Any],
    target: int | None,
    doubt: float,
) -> dict[str, Any]:
    weights = period.label_weights
    table, given = (
        np.where(decision.decided(each), decision(each), -1)
        for each in (period.table_proba, proba[: len(weights)])
    )
    truth = labels[: len(weights)]
    shares = {name: float(np.mean(table == c)) for c, name in enumerate(classes) if len(table)}
    per_class = [
        _rate("recall", given == code, weights * (truth == code))
        | _rate("precision", truth == code, weights * (given == code))
        for code in range(len(classes) if weights.any() else 0)
    ]
    found: dict[str, Any] = {
        "first": period.first,
        "last": period.last,
        "rows": period.n_rows,
        "known": period.n_known,
        "predicted": shares or None,
        "labels": int(np.count_nonzero(weights)),
        **{key + part: None for key in _RATES for part in ("", "_interval")},
        "per_class": [{"class": classes[c]} | each for c, each in enumerate(per_class)],
        "prior": period.prior,
    }
    found |= _rate("accuracy", given == truth, weights)
    if period.prior and period.prior_interval and len(table):
        recall, n_known = weighted_rate(given == target, period.recall_weights, doubt)
        called = float(np.mean(table == target))
        found |= from_rates(recall, called, period.prior)
        found |= rate_intervals(
            recall, n_known, called, len(table), period.prior, period.prior_interval
        )
        if not called:
            found["precision"] = found["precision_interval"] = None
    elif per_class and target is not None:
        found |= per_class[target]
    return found


def _rate(name: str, is_hit: NDArray, weights: NDArray) -> dict[str, Any]:
    if not weights.any():
        return {name: None, f"{name}_interval": None}
    rate, n_rows = weighted_rate(is_hit, weights)
    return {name: rate, f"{name}_interval": exact_interval(rate * n_rows, n_rows)}


def check_later(backtest: Backtest | None, table: Table) -> bool:
    """False, with a warning, if a table that is to judge the model starts before the fit's end."""
    if backtest is None:
        return True
    last = backtest.periods[-1].last
    end = np.array(last, "datetime64[us]" if isinstance(last, str) else float)
    with suppress(WeaklyError):  # the model itself needs no time
        times = table.blocks.map(time_reader(table, backtest.column))
        if any(times.map(lambda each: each.dtype == end.dtype and (each < end).any())):
            warn(
                "This table has rows from the times that the model learnt from, which end at "
                f"{last}. Figures by their classes may flatter it: judge it on later rows."
            )
            return False
    return True
