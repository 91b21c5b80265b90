"""A guess at what a changed column would have held without the change."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.features.plain import as_floats
from weakly.predictor.drift.columns import (
    GRID,
    SMALL,
    Categories,
    ColumnProfile,
    cohens_h,
    level_of,
)

COMMON_SHARE = 0.005  # of the rows: a text that so many hold is in effect a category
Shares = dict[str, float]  # of the rows, by level


class Undone(NamedTuple):
    column: str
    cells: pl.Series | None  # None for texts, dates and vectors: the profile holds too little
    swap: str = ""  # if two levels took each other's place, a clause that says so


def undo(column: ColumnProfile, cells: pl.Series, swap: tuple[str, str] | None = None) -> Undone:
    fitted = column.level_shares
    if (quantiles := getattr(column.profile, "quantiles", None)) is not None:
        return Undone(cells.name, _matched(cells, quantiles, fitted[""]))
    if not isinstance(column.profile, Categories):
        return Undone(cells.name, None)
    values = cells.cast(pl.String).to_list()
    level = {value: level_of(value) for value in dict.fromkeys(values)}
    levels = np.array([level[value] for value in values], object)
    found = {name: count / len(cells) for name, count in Counter(levels).items()}
    unlisted = 0 if column.profile.is_complete else COMMON_SHARE
    fitted = {name: min(share, unlisted) for name, share in found.items()} | fitted
    found = dict.fromkeys(fitted, 0.0) | found
    if swap := swap or _likely_swap(fitted, found, len(cells)):
        undone = np.select([levels == each for each in swap], swap[::-1], levels)
        said = ", as if {1} had become {0}"
        if column.level_shares.get(swap[0]):
            said = ", as if {0} and {1} were swapped"
        said = said.format(*(repr(name) if name else "blank" for name in swap))
    else:
        undone, said = _moved(levels, fitted, found), ""
    spelling = {name: value for value, name in level.items()} | {"": None}
    texts = pl.Series(cells.name, [spelling.get(name, name) for name in undone], pl.String)
    if cells.dtype == pl.Boolean:
        return Undone(cells.name, texts == "true", said)
    return Undone(cells.name, texts.cast(pl.Float64) if cells.dtype.is_numeric() else texts, said)


def _matched(cells: pl.Series, quantiles: NDArray, blank: float) -> pl.Series:
    """Quantile matching: numbers in the same order, spread as in the fit and as often `blank`."""
    numbers = as_floats(cells)
    ranks, ties, turns = np.random.default_rng(0).random((3, len(cells)))
    is_filled = ~np.isnan(numbers)
    order = np.lexsort((ties, numbers))[: is_filled.sum()]
    ranks[order] = (np.arange(len(order)) + 0.5) / len(order)
    numbers = np.interp(ranks, GRID, quantiles)
    numbers[np.lexsort((turns, is_filled))[: round(blank * len(cells))]] = np.nan
    return pl.Series(cells.name, numbers, nan_to_null=True)


def _likely_swap(fitted: Shares, found: Shares, n_rows: int) -> tuple[str, str] | None:
    """The level that grew most and the one that shrank most, if they took each other's shares."""
    sizes = {name: cohens_h(share, found[name]) for name, share in fitted.items()}
    one, other = max(sizes, key=sizes.__getitem__), min(sizes, key=sizes.__getitem__)
    apart = abs(found[one] - fitted[one]) + abs(found[other] - fitted[other])
    left = abs(found[one] - fitted[other]) + abs(found[other] - fitted[one])
    # No third level may have moved much: h has a standard error of 1 / √n.
    rest = max((abs(sizes[x]) for x in sizes.keys() - {one, other}), default=0)
    return (one, other) if 3 * left < apart and rest < SMALL + 3 / n_rows**0.5 else None


def _moved(levels: NDArray, fitted: Shares, found: Shares) -> NDArray:
    """The fewest cells, at random, from the levels that have too many to those with too few."""
    random, lack = np.random.default_rng(0), np.array([fitted[x] - found[x] for x in fitted])
    is_moved = random.random(len(levels)) > [fitted[x] / found[x] for x in levels]
    levels, lack = levels.copy(), lack.clip(0)
    if lack.any():
        levels[is_moved] = random.choice(list(fitted), is_moved.sum(), p=lack / lack.sum())
    return levels
