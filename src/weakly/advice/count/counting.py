"""Each class's share and rows in a table, and in each of its segments."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from weakly.advice.count.segments import Segments
from weakly.advice.data import check_not_picked
from weakly.advice.evaluate.estimates import share_kind
from weakly.advice.model import FittedModel, fitted_model
from weakly.advice.multilabel.counting import joined, remarks
from weakly.base.errors import WeaklyError, quoted, warn, with_warnings
from weakly.base.names import UNKNOWN
from weakly.classifier import WeakClassifier
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.predictor.audit import audited_shares
from weakly.predictor.cuts.scores import MIN_LABELS, ScoredRows, rows_of_members
from weakly.predictor.drift.check import check_drift
from weakly.predictor.prior_shift import ASSUMPTION, BELIED, PriorShift, Shares
from weakly.predictor.summary import ClassShares
from weakly.tables import Table, matching

_CELLS, _LEAST_ROWS = 200_000, 2_000  # probabilities to score; and rows, in the table or a segment
_MOST_ROWS, _FEWEST_ROWS = 1_000_000, 200  # that all members score in all segments; and in one
_LEVEL = 1e-4  # of the test that labelled rows are random

ClassCount = TypedDict(
    "ClassCount",
    {
        "class": Any,
        "share": float,
        "interval": list[float],
        "rows": int,
        "rows_interval": list[int],
        "kind": str,
    },
)


class SegmentCount(TypedDict):
    value: str | None
    rows: int
    labels: int
    basis: str
    classes: list[ClassCount]


class Count(TypedDict):
    verdict: list[str]
    warnings: list[str]
    rows: int
    labels: int
    basis: str
    classes: list[ClassCount]
    by: str | None
    segments: list[SegmentCount]


@with_warnings
def count(
    model: WeakClassifier | WeakMultiLabelClassifier,
    X: Any,
    y: Any = None,
    *,
    by: str | None = None,
    client: Any = None,
) -> Count:
    """Estimate how many rows of each class a table holds, with 95% intervals.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
        Fitted. With several labels a row, each class is counted by itself.
    X : table
        A data frame or a path.
    y : array-like or str, optional
        True labels of random rows, null elsewhere, or the name of their column. Without them, the
        count assumes that only the shares have changed since the fit.
    by : str, optional
        A column whose values, or whose months if it holds dates, are also counted apart.
    client : distributed.Client, optional
        A Dask client, whose workers then read and score the rows.

    Returns
    -------
    dict
        Plain data, with the keys that docs/counting.md lists.
    """
    fitted = fitted_model(model)
    table = fitted.predictor.encoder.open(X, client)
    if not table.height:
        raise WeaklyError(f"{table.name} has no rows.")
    if not (by is None or isinstance(by, str)):
        raise WeaklyError(f"`by` takes the name of one column, not a {type(by).__name__}.")
    members, labels = fitted.members, fitted.labels_reader(y, table, X)
    if labels is not None:
        check_not_picked(table)
    segments = None if by is None else Segments.of(table, by)
    sizes = np.array([table.height]) if segments is None else segments.sizes
    # Most of several labels are rare, so they need more rows.
    n_scored = max(_CELLS // len(fitted.classes), _LEAST_ROWS * min(len(members), 10))
    fraction = n_scored / table.height
    least = np.clip(_MOST_ROWS // (len(members) * len(sizes)), _FEWEST_ROWS, _LEAST_ROWS)
    fractions = np.maximum(least / sizes, fraction)
    scored = rows_of_members([each[:2] for each in members], table, labels, fractions, segments)
    if labels is None:
        check_drift(fitted.predictor, fitted.summary, table, allow_shift=True)
    elif all((rows.truth == UNKNOWN).all() for rows in scored):
        raise WeaklyError("No row has a label. Label some random rows, or count without labels.")

    encoded = cache(lambda: segments and segments.encoded(fitted.predictor.encoder, table))

    def counted(member: FittedModel, rows: ScoredRows) -> Count:
        counter = _Counter(member, table, rows.take(rows.lot < fraction), rows.labelled())
        basis, shares = counter.whole
        return Count(
            verdict=[],
            warnings=[],
            rows=table.height,
            labels=len(counter.audit.truth),
            basis=basis,
            classes=_classes(member, shares, table.height, basis),
            by=None if segments is None else segments.column,
            segments=[] if segments is None else [*counter.by(segments, rows, fractions, encoded)],
        )

    counts, is_one = [*map(counted, members, scored)], isinstance(fitted, FittedModel)
    result = counts[0] if is_one else joined(counts, fitted.classes)
    result["verdict"] = [
        *_verdict(result, fitted.summary.shares),
        *(() if is_one else remarks(result)),
    ]
    return result


class _Counter:
    """Picks the way to count that suits what is known of a table, or of a segment."""

    def __init__(
        self, model: FittedModel, table: Table, random: ScoredRows, audit: ScoredRows
    ) -> None:
        self.model, self.table, self.random, self.audit = model, table, random, audit
        self.shift = PriorShift.of(model.predictor, model.summary)
        self.is_fitted = random.are_fitted(model.summary, table.height)

    @cached_property
    def whole(self) -> tuple[str, Shares]:
        summary, n_rows = self.model.summary, self.table.height
        if len(self.audit.truth):
            _check_random(self.random.proba, self.audit.proba)
            return "audit", self._audited(self.random.proba, self.audit, n_rows)
        if self.is_fitted:
            return "fit", Shares(summary.shares.value, summary.shares.interval)
        return "changed shares", self.shift.shares(self.random.proba, self.random.residuals, n_rows)

    def by(
        self, segments: Segments, rows: ScoredRows, fractions: NDArray, encoded: Callable[[], Any]
    ) -> Iterator[SegmentCount]:
        """`encoded` gives `Segments.encoded`, which is dear and seldom needed."""
        _check_spread(np.bincount(self.audit.segment, minlength=len(fractions)), segments)
        predictor = self.model.predictor
        is_feature = any(matching(name, [segments.column]) for name in predictor.encoder.kinds)
        # The model can't have learnt a later month's share from its date.
        is_learnt = is_feature and (not segments.is_dated or self.is_fitted)
        by_probabilities = None
        if is_learnt or (
            not segments.is_dated and segments.go_with_features(predictor, *encoded())
        ):
            by_probabilities = self.shift.of_parts(self.random.proba, self.whole[1])

        def unaudited(random: ScoredRows, size: int) -> tuple[str, Shares]:
            proba = random.proba
            if by_probabilities is None:
                return "changed shares", self.shift.shares(proba, random.residuals, size)
            shares = by_probabilities(proba, size)
            if not is_learnt:  # it may also differ in its shares, in a way that no feature shows
                shares = shares.reaching(self.shift.likeliest(proba))
            return "probabilities", shares

        for code, name in enumerate(segments.names):
            here, size = rows.take(rows.segment == code), int(segments.sizes[code])
            random, audit = here.take(here.lot < fractions[code]), here.labelled()
            n_labels = len(audit.truth)
            ways = [("audit", self._audited(random.proba, audit, size))] if n_labels else []
            if n_labels < MIN_LABELS:  # so few may say less than the model does
                ways.append(unaudited(random, size))
            basis, shares = min(ways, key=lambda way: np.ptp(way[1].interval, axis=1).sum())
            classes = _classes(self.model, shares, size, basis)
            yield SegmentCount(value=name, rows=size, labels=n_labels, basis=basis, classes=classes)

    def _audited(self, proba: NDArray, audit: ScoredRows, n_rows: int) -> Shares:
        """Scores that allow for changed shares are nearer the labels, so they help more."""
        shares = self.shift.likeliest(proba)
        proba, labelled = (self.shift.posterior(each, shares) for each in (proba, audit.proba))
        return audited_shares(proba, labelled, audit.truth, n_rows)


def _check_random(proba: NDArray, labelled: NDArray) -> None:
    """By each class's mean rank, as scores are too skewed to go by their mean."""
    ranks = stats.rankdata(np.vstack([labelled, proba]), axis=0)
    gap = ranks[: len(labelled)].mean(axis=0) - ranks[len(labelled) :].mean(axis=0)
    error = ranks.std(axis=0) * np.sqrt(1 / len(labelled) + 1 / len(proba))
    if (np.abs(gap) > stats.norm.isf(_LEVEL / len(gap)) * error).any():
        warn(
            "The labelled rows score unlike the others, so they don't look drawn at random. If "
            "they were picked, the count is biased: leave them out, or label random rows."
        )


def _check_spread(n_labels: NDArray, segments: Segments) -> None:
    chances = segments.sizes / segments.sizes.sum()
    if (stats.binom.cdf(n_labels, n_labels.sum(), chances) < _LEVEL / len(chances)).any():
        warn(
            f"Some values of {segments.column!r} have far fewer labels than their rows call for. "
            "The whole table's count takes the labelled rows for a random sample of all rows."
        )


def _classes(model: FittedModel, shares: Shares, n_rows: int, basis: str) -> list[ClassCount]:
    return [
        {
            "class": name,
            "share": share,
            "interval": ends,
            "rows": round(share * n_rows),
            "rows_interval": [round(each * n_rows) for each in ends],
            "kind": "estimate" if basis == "audit" else _kind(model, code, shares.is_guess),
        }
        for code, (name, share, ends) in enumerate(
            zip(model.classes, shares.value.tolist(), shares.interval.tolist(), strict=True)
        )
    ]


def _kind(model: FittedModel, code: int, is_belied: bool) -> str:
    """A count is no surer than the fitted share that it starts from."""
    if is_belied:
        return "guess"
    if (kind := share_kind(model, code)) in ("at most", "at least"):
        return kind
    shares = model.summary.shares
    is_guess = shares.basis == "guess" or np.ptp(shares.interval[code]) == 1  # an older file's
    return "guess" if is_guess and kind != "given" else "estimate"


def _verdict(result: Count, fitted: ClassShares) -> Iterator[str]:
    yield {
        "audit": f"Counted by {result['labels']:,} true labels and the model's scores. That "
        "assumes only that the labelled rows were drawn at random.",
        "fit": "This is the fitted table, so these are the fit's own shares.",
        "changed shares": "Counted by the model's scores, corrected for changed shares. That "
        f"assumes that {ASSUMPTION}.",
    }[result["basis"]]
    unaudited = [each for each in result["segments"] if each["basis"] != "audit"]
    if unaudited:
        which = f"Each value of {result['by']!r}" + " with too few labels" * bool(result["labels"])
        yield {
            "changed shares": f"{which} is counted as a table of its own, assuming that it "
            "differs from the fitted one only in its shares.",
            "probabilities": f"{which} is counted by its rows' probabilities, as that column is a "
            "feature or goes with one. That assumes that they are about as right in each.",
        }[unaudited[0]["basis"]]
    classes = unaudited[0]["classes"] if unaudited else result["classes"]
    remedy = "Labels of random rows (--labels) would settle that."
    if bounded := [each["class"] for each in classes if each["kind"] == "at most"]:
        yield (
            f"Known positives bound the share of {quoted(bounded)} only from above. So a count "
            f"without labels is at most its interval's upper end, and may be far lower. {remedy}"
        )
    parts = [result["classes"], *(each["classes"] for each in unaudited)]
    if any(each["kind"] == "guess" for part in parts for each in part):
        why = f"Here {BELIED}"
        if fitted.basis == "guess":
            why = "The fit's class shares are a guess"
        if np.ptp(fitted.interval, axis=1).max() == 1:
            why = "The fit's class shares have no interval in this older model file"
        yield f"{why}. So a count without labels is a guess. {remedy}"
