"""Rows set aside for scoring before any is picked for being hard, so that they stay random."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.tables import kind_of

_SHARE, _MOST_ROWS = 0.2, 1000


class ScoringSample(NamedTuple):
    is_reserved: NDArray
    shuffled: NDArray  # all rows in a random order, in which the reserved ones come first


def set_aside(frame: pl.DataFrame) -> ScoringSample:
    """A row's lot follows its cells, so it outlasts a reordering. Equal rows draw separately."""
    plain = pl.DataFrame([each for each in frame if kind_of(each.dtype) != "other"])
    hashes = plain.hash_rows().alias("cells").to_frame()
    numbered = hashes.with_columns(repeat=pl.col("cells").cum_count().over("cells"))
    lots = numbered.hash_rows().to_numpy() / 2.0**64
    return ScoringSample(lots < min(_SHARE, _MOST_ROWS / len(lots)), np.argsort(lots))
