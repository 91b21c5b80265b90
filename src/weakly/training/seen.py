"""Which rows had their true label fitted, so that no score is ever reported on them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.names import UNKNOWN
from weakly.training.rows import Rows, fingerprints, scrambled


def remember(blocks: Blocks[Rows], encode: Callable[..., Any], sample_prints: NDArray) -> NDArray:
    """Marks of the labelled rows and known positives.

    A row is known again by its features or, if other rows have the same, by its place as well.
    """
    prints, counts = np.unique(sample_prints, return_counts=True)
    return np.unique(np.concatenate(list(blocks.map(partial(_marks, encode, prints[counts > 1])))))


def _marks(encode: Callable[..., Any], common: NDArray, rows: Rows) -> NDArray:
    known = (rows.y != UNKNOWN) | rows.listed
    if not known.any():
        return np.empty(0, np.uint64)
    prints = fingerprints(encode(rows.features.filter(known)))
    return np.where(np.isin(prints, common), prints ^ scrambled(rows.place[known]), prints)


def recognise(marks: NDArray, X: Any, places: NDArray) -> NDArray:
    prints = fingerprints(X)
    placed = prints ^ scrambled(places)
    return np.isin(prints, marks) | np.isin(placed, marks)
