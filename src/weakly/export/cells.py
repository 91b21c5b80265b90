"""What the encoder makes of raw cells, as tables that another runtime can look up."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from weakly.base.names import canonical
from weakly.features.plain import LARGEST, MISSING_LEVELS, Category, Number

DAY = 86_400
MARCH_OF_YEAR_0 = 719_468 * DAY  # seconds before 1970. A year from March ends in its leap day.
# From the seconds since then to each part of a date, in integer arithmetic.
CALENDAR = {
    "hour": [("%", DAY), ("/", 3600)],
    "weekday": [("/", DAY), ("+", 2), ("%", 7), ("+", 1)],
    "month": [
        *[("/", DAY), ("*", 4), ("+", 3), ("%", 146_097), ("/", 4)],  # the day of the century
        *[("*", 4), ("+", 3), ("%", 1461), ("/", 4)],  # the day of the year
        *[("*", 5), ("+", 2), ("/", 153), ("+", 2), ("%", 12), ("+", 1)],
    ],
}


def spellings(part: Category) -> dict[str, int]:
    """The usual ways to write each level, with its index. "" stands for a missing value."""
    levels = [level for level in part.levels if level is not None]
    whole = [f"{level}.0" for level in levels if level.lstrip("-").isdigit()]
    cases = [
        case(each)
        for each in [*levels, *sorted(MISSING_LEVELS)]
        for case in (canonical, str.lower, str.upper, str.title, str.capitalize)
    ]
    texts = list(dict.fromkeys([*levels, "", *whole, *cases, "NaN"]))
    features = part.encode(pl.DataFrame({part.column: texts}))
    return {text: int(row.argmax()) for text, row in zip(texts, features, strict=True) if row.any()}


def calendar_levels(part: Category) -> dict[int, int]:
    """The index of each month, weekday or hour. −1 stands for a missing date."""
    return {-1 if level is None else int(level): at for at, level in enumerate(part.levels)}


def raw_thresholds(part: Number, thresholds: ArrayLike) -> NDArray:
    """For each threshold, the greatest raw number whose feature does not exceed it.

    Solving the encoder's equation would miss its rounding to single precision, so this bisects
    the doubles. Their bits, read as integers, are in their own order.
    """
    wanted, places = np.unique(np.asarray(thresholds, float), return_inverse=True)
    edge = np.float64(LARGEST).view(np.int64) + 1
    low, high = np.full(len(wanted), -edge), np.full(len(wanted), edge)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # their sum could overflow
        exceeds = part.encode(pl.DataFrame({part.column: _doubles(middle)}))[:, 0] > wanted
        low, high = np.where(exceeds, low, middle), np.where(exceeds, middle, high)
    return _doubles(low)[places]


def fill_value(part: Number) -> float:
    """The raw number that takes the same way through any tree as a missing one."""
    return float(raw_thresholds(part, [0])[0])


def _doubles(bits: NDArray) -> NDArray:
    return np.copysign(np.abs(bits).view(np.float64), bits)
