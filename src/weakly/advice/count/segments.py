"""A table's rows in groups by one column, and whether those groups go with the features."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse, stats

from weakly.base.errors import WeaklyError
from weakly.base.wording import as_text
from weakly.features import Encoder
from weakly.predictor.cuts.scores import lots
from weakly.predictor.predictor import Predictor
from weakly.tables import Block, Table, View, detached, kind_of

MOST_SEGMENTS = 500
_TESTED_ROWS, _LEVEL = 10_000, 0.001
_COMMON = 0.05  # of the rows: a rarer feature, such as most words, is too skewed to test
_STEPS = 0.2, 0.5, 0.8
_TELLING = 0.05  # of what the segments say of the scores, which are never quite calibrated


@dataclass(frozen=True)
class Segments:
    """Called on a block, it gives each row's segment as a code."""

    column: str
    view: View
    values: pl.Series  # sorted, with any null last. A date's is its month
    sizes: NDArray
    is_dated: bool

    @classmethod
    def of(cls, table: Table, by: str) -> Self:
        column = table.find(by)
        view = table.view({column: "any"})
        dtype = view(pl.DataFrame(schema=table.schema)).dtypes[0]
        if kind_of(dtype) == "other":
            raise WeaklyError(f"Can't count by column {column!r}: it holds {dtype}.")
        counts = pl.concat(table.blocks.map(partial(_counts, view)))
        counts = counts.group_by("value").sum().sort("value", nulls_last=True)
        if len(counts) > MOST_SEGMENTS:
            raise WeaklyError(
                f"Column {column!r} has over {MOST_SEGMENTS} values, too many to count by. Group "
                "them in a new column first. Dates are grouped by month."
            )
        return cls(column, view, counts["value"], counts["count"].to_numpy(), dtype.is_temporal())

    def __call__(self, block: Block) -> NDArray:
        values, codes = _values(self.view, block), pl.int_range(len(self.values), eager=True)
        return values.replace_strict(self.values, codes).to_numpy().astype(int)

    @property
    def names(self) -> list[str | None]:
        return [None if each is None else as_text(each) for each in self.values]

    def encoded(self, encoder: Encoder, table: Table) -> tuple[Any, NDArray]:
        """Some random rows' features and segments."""
        view, fraction = encoder.view(table), _TESTED_ROWS / table.height
        typed, codes = zip(*table.blocks.map(partial(_drawn, self, view, fraction)), strict=True)
        return encoder(pl.concat(typed, how="vertical_relaxed")), np.concatenate(codes)

    @staticmethod
    def go_with_features(predictor: Predictor, X: Any, codes: NDArray) -> bool:
        """Whether they differ in more than their shares.

        If not, the chance of a segment is linear in a row's probabilities, and nothing else about
        the row tells more. So each feature, and each step in the scores, is regressed on those,
        and what is left is compared between segments.
        """
        proba, code = predictor.probabilities(X), np.unique(codes, return_inverse=True)[1]
        n_groups, spare = code.max() + 1, len(code) - code.max() - proba.shape[1]
        X = X[:, np.asarray((X != 0).mean(axis=0)).ravel() >= _COMMON]
        if n_groups < 2 or spare < 1:
            return False
        X = np.nan_to_num(X.toarray() if sparse.issparse(X) else X).astype(float)
        X = np.hstack([X, *(proba > each for each in np.quantile(proba, _STEPS, axis=0))])
        X = X[:, X.std(axis=0) > 0]
        left = _explained(X - proba @ np.linalg.lstsq(proba, X, rcond=None)[0], code)
        by_chance = stats.beta.isf(_LEVEL / max(len(left), 1), (n_groups - 1) / 2, spare / 2)
        return bool((left > by_chance + _TELLING * _explained(proba, code).max()).any())


def _values(view: View, block: Block) -> pl.Series:
    values = view(block.frame).to_series().alias("value")
    if kind_of(values.dtype) == "date":
        return values.dt.strftime("%Y-%m")
    return values.cast(pl.String) if kind_of(values.dtype) == "text" else values


def _counts(view: View, block: Block) -> pl.DataFrame:
    return _values(view, block).value_counts().head(MOST_SEGMENTS + 1).cast({"count": pl.Int64})


def _drawn(segments: Segments, view: View, fraction: float, block: Block) -> tuple[Any, NDArray]:
    is_drawn = lots(block) < fraction
    typed = view(block.frame.filter(is_drawn))
    return detached(typed), segments(block)[is_drawn]


def _explained(values: NDArray, code: NDArray) -> NDArray:
    """The part of each column's variance that lies between the groups (η²)."""
    centred, rows = values - values.mean(axis=0), np.arange(len(code))
    sums = sparse.csr_array((np.ones(len(code)), (code, rows))) @ centred
    return (1 / np.bincount(code)) @ sums**2 / np.square(centred).sum(axis=0).clip(1e-12)
