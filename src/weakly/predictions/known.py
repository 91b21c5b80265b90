"""Finding the rows whose class the fit was given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.training.known_rows import KnownRows
from weakly.training.rows import row_hashes, splitmix64


class Matches(NamedTuple):
    """For each row, the entry of `KnownRows` that it matches, or −1."""

    in_place: NDArray  # by its features and its place in the table
    moved: NDArray  # by features that no other row of the fit had

    @classmethod
    def of(cls, known: KnownRows, X: Any, places: NDArray) -> "Matches":
        if not (len(known.places) and len(places)):
            return cls(*np.full((2, len(places)), -1))
        hashes = row_hashes(X)
        in_place = _find(hashes ^ splitmix64(places), known.hashes ^ splitmix64(known.places))
        moved = _find(hashes, known.hashes)
        return cls(in_place, np.where(known.is_repeated[moved], -1, moved))

    def counts(self, known: KnownRows) -> NDArray:
        """How many rows have each entry's features. It adds up over blocks."""
        return np.bincount(self.moved + 1, minlength=len(known.places) + 1)[1:]

    def entries(self, may_move: NDArray) -> NDArray:
        """`may_move` says which entries may be taken for a row in another place."""
        is_moved = (self.in_place < 0) & np.append(may_move, False)[self.moved]
        return np.where(is_moved, self.moved, self.in_place)


def movable(known: KnownRows, counts: NDArray) -> NDArray:
    """The entries that have one match, if most do. In another table, a match is a coincidence."""
    is_single = counts == 1
    return is_single & (2 * is_single.sum() > (~known.is_repeated).sum())


def _find(keys: NDArray, among: NDArray) -> NDArray:
    order = np.argsort(among)
    nearest = order[np.searchsorted(among, keys, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[nearest] == keys, nearest, -1)
