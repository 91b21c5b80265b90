"""Finding the rows whose class the fit was given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.features import Encoder
from weakly.training.known_rows import KnownRows
from weakly.training.rows import row_hashes


def hashes_of(encoder: Encoder, X: Any) -> NDArray:
    """Of encoded rows, as `KnownRows` holds them."""
    return row_hashes(encoder.without_embedding(X))


def movable(known: KnownRows, matches: NDArray) -> NDArray:
    """The entries that a row in another place may be taken for, given each one's matches.

    They have one match, and so have most. In another table, a match is a coincidence.
    """
    is_single = (matches == 1) & ~known.is_repeated
    return is_single & (2 * is_single.sum() > (~known.is_repeated).sum())


def confirmed(known: KnownRows, may_move: NDArray, entries: NDArray, places: NDArray) -> NDArray:
    """The `entries` from `known.find`, with −1 for a row that may only look like a known one."""
    sure, found = np.full(len(entries), -1), np.flatnonzero(entries >= 0)
    found = found[may_move[entries[found]] | (known.places[entries[found]] == places[found])]
    sure[found] = entries[found]
    return sure
