"""Rows set aside for scoring before any is picked for being hard, so that they stay random."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.tables import kind_of

_SHARE, _MOST_ROWS = 0.2, 1000
_NEARLY_ALL = 0.9


class ScoringSample(NamedTuple):
    is_reserved: NDArray
    shuffled: NDArray  # all rows in a random order, in which the reserved ones come first


def set_aside(frame: pl.DataFrame) -> ScoringSample:
    """A row's lot follows its cells, so it outlasts a reordering. Equal rows draw separately."""
    hashes = _plain(frame).hash_rows().alias("cells").to_frame()
    numbered = hashes.with_columns(repeat=pl.col("cells").cum_count().over("cells"))
    lots = numbered.hash_rows().to_numpy() / 2.0**64
    return ScoringSample(lots < min(_SHARE, _MOST_ROWS / len(lots)), np.argsort(lots))


def copies_of_reserved(features: pl.DataFrame, is_reserved: NDArray) -> NDArray:
    """The other rows that a model can't tell from a scoring row, whose label they would give away.

    If nearly all rows are such copies, new rows will be too, and none counts as one.
    """
    if not (plain := _plain(features)).width:
        return np.zeros_like(is_reserved)
    text = pl.col(pl.String).str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    hashes = plain.with_columns(text).hash_rows().to_numpy()
    is_copy = np.isin(hashes, hashes[is_reserved]) & ~is_reserved
    return is_copy & (is_copy.sum() <= _NEARLY_ALL * np.sum(~is_reserved))


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([each for each in frame if kind_of(each.dtype) != "other"])
