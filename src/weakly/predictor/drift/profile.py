"""What a model keeps of the fitted table, to tell when another has changed."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.storage import stored
from weakly.dataset.encoded import Encoded
from weakly.features import Encoder
from weakly.predictor.drift.columns import ColumnProfile
from weakly.predictor.drift.effects import ScoredSample, can_try
from weakly.predictor.drift.mixture import Mixture
from weakly.predictor.drift.swaps import Partners, partners_of
from weakly.predictor.drift.undo import COMMON_SHARE
from weakly.predictor.predictor import Predictor

_STORED_CELLS = 20_000  # of probabilities
_MOST_CODES = 12  # whole numbers with no more distinct values may be codes of categories
_COMMON_ROWS, _SHORT = 10, 40  # at least, and characters at most, of a text that is a category


@stored("Profile", "columns means common partners proba idle mixture")
@dataclass(frozen=True)
class Profile:
    columns: dict[str, ColumnProfile]
    means: NDArray  # of the dense features: the average row, against which reasons are given

    # A version 2 file has none of the rest.
    common: dict[str, ColumnProfile] = field(default_factory=dict)  # the categories among texts
    partners: Partners = field(default_factory=dict)
    proba: NDArray | None = None  # the saved model's, of random rows that it may have learnt
    idle: list[str] = field(default_factory=list)  # texts, dates and vectors that it barely uses
    mixture: Mixture | None = None

    @classmethod
    def of(cls, typed: pl.DataFrame, X: Any, encoder: Encoder) -> Self:
        """From a uniform sample of the table, as it was read and as it is encoded."""
        columns, common = {}, {}
        least = max(_COMMON_ROWS, COMMON_SHARE * len(typed))
        for name, how in encoder.treatments.items():
            cells = typed[name]
            columns[name] = ColumnProfile.fit(cells, "category" if _holds_codes(cells) else how)
            if how == "text" and _holds_levels(cells, least):
                common[name] = ColumnProfile.fit(cells, "category", least=least)
        means = np.asarray(X[:, : encoder.dense_width].mean(axis=0, dtype=float))
        partners = partners_of(columns, typed.sample(min(len(typed), 5_000), seed=0))
        return cls(columns, np.nan_to_num(means, posinf=0, neginf=0), common, partners)

    def under(
        self, predictor: Predictor, typed: pl.DataFrame, encoded: Encoded, uniform: NDArray
    ) -> Self:
        """With what the fitted model makes of the `uniform` rows of the sample."""
        encoder, n = predictor.encoder, _STORED_CELLS // len(predictor.classes) + 1
        if not len(rows := np.random.default_rng(0).permutation(np.flatnonzero(uniform))[:n]):
            return self
        sample = ScoredSample(predictor, typed[rows], len(rows))
        sample.X = encoded.X[rows]
        sample.proba = predictor.probabilities(sample.X, encoded.unread[rows])
        # A change in these kinds of column can't be undone later, so they are tried blank now.
        kinds = ("text", "date", "vector") if len(self.columns) > 1 else ()
        names = [x for x, how in encoder.treatments.items() if how in kinds and can_try(encoder, x)]
        idle = [name for name in names if not sample.effect([typed[name].clear(len(rows))])]
        mixture = Mixture.fit(encoded.dense[rows], sample.proba)
        return replace(self, proba=sample.proba.astype(np.float32), idle=idle, mixture=mixture)


def _holds_codes(cells: pl.Series) -> bool:
    if not cells.dtype.is_numeric() or cells.head(1000).n_unique() > _MOST_CODES + 1:
        return False
    values = cells.cast(pl.Float64).drop_nulls().drop_nans().unique()
    return 1 < len(values) <= _MOST_CODES and (values % 1 == 0).all()


def _holds_levels(cells: pl.Series, least: float) -> bool:
    counts = cells.cast(pl.String).drop_nulls().rename("text").value_counts()
    common = counts.filter(pl.col("count") >= least)["text"]
    return len(common) > 0 and (common.str.len_chars() <= _SHORT).all()
