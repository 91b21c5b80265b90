"""Numbers and categories as features. A date is one number and a few categories."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.names import MISSING, canonical
from weakly.base.storage import stored

LARGEST = 1e150  # a raw number is clipped here, so that its square is finite
LIMIT = 8.0  # standard deviations; one wild value should not outvote every other column
MISSING_LEVELS = set(MISSING) - {"none", "-"}  # which are common answers to a question


def as_floats(values: pl.Series) -> NDArray:
    if values.dtype in (pl.Date, pl.Datetime):
        values = values.dt.epoch("s")
    elif values.dtype == pl.Duration:
        values = values.dt.total_microseconds()
    elif values.dtype == pl.Time:
        values = values.to_physical()
    numbers = values.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(numbers), numbers.clip(-LARGEST, LARGEST), np.nan)


@stored("Number", "column centre spread mean scale marks_missing")
@dataclass(frozen=True)
class Number:
    """(asinh((x − centre) / spread) − mean) / scale: linear in the bulk, logarithmic in the tails.

    A missing value becomes 0, and sets a second feature if the fit saw any.
    """

    kind: ClassVar[str] = "number"
    column: str
    centre: float
    spread: float
    mean: float
    scale: float
    marks_missing: bool

    @classmethod
    def fit(cls, values: pl.Series) -> "Number":
        numbers = as_floats(values)
        seen = numbers[~np.isnan(numbers)]
        marks_missing = len(seen) < len(numbers)
        distinct = len(np.unique(seen))
        if distinct < 2:
            return cls(values.name, float(seen[0]) if distinct else 0.0, 1, 0, 1, marks_missing)
        centre = float(np.median(seen))
        spread = float(np.median(np.abs(seen[seen != centre] - centre)))
        squashed = np.arcsinh((seen - centre) / spread)
        # Two values are a category: standardising a rare one would blow it up.
        scale = np.ptp(squashed) if distinct == 2 else squashed.std()
        mean = 0 if distinct == 2 else squashed.mean()
        return cls(values.name, centre, spread, float(mean), float(scale), marks_missing)

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    def encode(self, frame: pl.DataFrame) -> NDArray:
        squashed = np.arcsinh((as_floats(frame[self.column]) - self.centre) / self.spread)
        scaled = np.nan_to_num(((squashed - self.mean) / self.scale).clip(-LIMIT, LIMIT))
        return np.column_stack([scaled, np.isnan(squashed)][: self.width]).astype(np.float32)

    def names(self, frame: pl.DataFrame) -> list[str]:
        return [self.column, f"{self.column} is missing"][: self.width]


@stored("Category", "column part levels reads_missing")
@dataclass(frozen=True)
class Category:
    """One feature for each level seen in the fit, missing included. A new level sets none."""

    kind: ClassVar[str] = "category"
    column: str
    part: str  # of a date: "month", "weekday" or "hour"; otherwise ""
    levels: list[str | None]
    reads_missing: bool = False  # whether a new level such as N/A is missing, as in a CSV file

    @classmethod
    def fit(cls, values: pl.Series, part: str = "") -> "Category":
        return cls(values.name, part, as_levels(values, part).unique().sort().to_list(), True)

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, frame: pl.DataFrame) -> NDArray:
        levels = as_levels(frame[self.column], self.part)
        exact = {level: index for index, level in enumerate(self.levels)}
        loose = {canonical(level): index for level, index in exact.items() if level is not None}
        if self.reads_missing and None in exact:
            loose = dict.fromkeys(MISSING_LEVELS, exact[None]) | loose
        place = {each: exact.get(each, loose.get(canonical(each), -1)) for each in levels.unique()}
        if not place:
            return np.zeros((0, self.width), np.float32)
        index = levels.replace_strict(place, return_dtype=pl.Int32).to_numpy()
        return (index[:, None] == np.arange(self.width)).astype(np.float32)

    def names(self, frame: pl.DataFrame) -> list[str]:
        what = f"{self.column} {self.part}".rstrip()
        return [
            f"{what} is missing" if each is None else f"{what} = {each}" for each in self.levels
        ]


def as_levels(values: pl.Series, part: str = "") -> pl.Series:
    if part:
        values = getattr(values.cast(pl.Datetime).dt, part)()
    return values.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
