"""The order in which the report shows names, and which classes it shows when there are many."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from weakly.advice.evaluate.statistics import ConfusedPair, Scores, confused_pairs
from weakly.base.names import canonical
from weakly.features.table_encoder import natural_order

_ERRORS = 15  # that are listed. A matrix has room for all their classes: twice as many.
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?")
_RANGES = ("up to ", "over ")
_LEFT_OVER = ("abstains", "(others)", "(missing)", "other or blank", "blank")

Rows = Iterable[Mapping[str, Any]]


def _key(name: Any) -> tuple[Any, ...]:
    """Natural order: -2, -1, 0.25, 0.5, apple, Banana, x, x_2, x_10."""
    text = normalize("NFKD", canonical(name))
    number = _NUMBER.match(text)
    return float(number[0]) if number else math.inf, natural_order(text)


def in_order(names: Iterable[Any]) -> list[Any]:
    return sorted(names, key=_key)


def ranks(names: Iterable[Any]) -> dict[Any, int]:
    """Each name's place in natural order, by which the page's script sorts it."""
    return {name: rank for rank, name in enumerate(in_order(names))}


def by_class(rows: Rows) -> Rows:
    return sorted(rows, key=lambda row: _key(row["class"]))


def by_value(rows: Rows, column: str = "by", value: str = "value") -> Rows:
    """Each column's slices in natural order. Ranges keep theirs, and what is left over is last."""

    def key(row: Mapping[str, Any]) -> tuple[Any, ...]:
        name = row[value]
        return (2,) if name in _LEFT_OVER else (1,) if name.startswith(_RANGES) else (0, _key(name))

    return [row for _, its in groupby(rows, itemgetter(column)) for row in sorted(its, key=key)]


class Confusion(NamedTuple):
    errors: list[ConfusedPair]  # the commonest
    n_errors: int  # rows, of all pairs
    classes: list[Any]  # that have a row and a column to themselves
    counts: list[list[int]]  # with a last row and column for the other classes, if there are any
    n_others: int
    others_right: int  # of the rows in the last row's last cell


def confusion(scores: Scores, classes: Sequence[Any]) -> Confusion:
    """Of too many classes, those in the commonest errors, worst first. Every row is counted."""
    counts = np.array(scores["confusion"])
    errors = confused_pairs(counts, classes, _ERRORS)
    n_errors = int(counts.sum() - counts.trace())
    shown = (
        in_order(classes)
        if len(classes) <= 2 * _ERRORS
        else list(dict.fromkeys(each[side] for each in errors for side in ("true", "predicted")))
    )
    place = np.array([shown.index(name) if name in shown else len(shown) for name in classes])
    pooled = np.zeros((place.max() + 1,) * 2, int)
    np.add.at(pooled, np.ix_(place, place), counts)
    right = counts.diagonal()[place == len(shown)]
    return Confusion(errors, n_errors, shown, pooled.tolist(), len(right), int(right.sum()))
