"""A column that holds vectors, as features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.features.plain import LARGEST, LIMIT
from weakly.tables import kind_of

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_WRITTEN = rf"^\[\s*{_NUMBER}([,\s]+{_NUMBER})+\s*\]$"  # as a CSV file holds a vector


def holds_vectors(values: pl.Series) -> bool:
    """Whether all filled cells are lists of numbers, and of one length."""
    if isinstance(values.dtype, pl.List | pl.Array):
        if not values.dtype.inner.is_numeric():
            return False
    elif values.dtype != pl.String:
        return False
    else:
        filled = values.drop_nulls()
        if not all(cells.str.contains(_WRITTEN).all() for cells in (filled.head(1), filled)):
            return False
    lengths = _lists(values).list.len()
    return lengths.filter(lengths > 0).n_unique() == 1


def _lists(values: pl.Series) -> pl.Series:
    if kind_of(values.dtype) == "text":
        values = values.cast(pl.String).str.extract_all(r"[^\[\],\s]+")
    try:
        return values.cast(pl.List(pl.Float64))
    except pl.exceptions.PolarsError as error:
        raise WeaklyError(f"Column {values.name!r} should hold lists of numbers.") from error


def _matrix(values: pl.Series, width: int) -> NDArray:
    """Rows × `width`, with NaN for whatever is missing or not finite."""
    lists = _lists(values)
    lengths = lists.list.len().fill_null(0).to_numpy()
    if len(odd := lengths[(lengths != width) & (lengths > 0)]):
        raise WeaklyError(
            f"Column {values.name!r} should hold vectors of {width} numbers, but one has {odd[0]}."
        )
    matrix = np.full((len(values), width), np.nan)
    if lengths.any():
        matrix[lengths > 0] = lists.filter(lengths > 0).list.to_array(width).to_numpy()
    return np.where(np.isfinite(matrix), matrix.clip(-LARGEST, LARGEST), np.nan)


@stored("Vector", "column centre scale")
@dataclass(frozen=True)
class Vector:
    """(x − centre) / scale. One scale for all dimensions keeps distances in proportion.

    The typical row then has length 1, as a text has. What is missing becomes 0.
    """

    kind: ClassVar[str] = "vector"
    column: str
    centre: NDArray
    scale: float

    @classmethod
    def fit(cls, values: pl.Series) -> "Vector":
        width = int(_lists(values).list.len().fill_null(0).to_numpy().max())
        matrix = np.ma.masked_invalid(_matrix(values, width))
        centre = np.ma.median(matrix, axis=0).filled(0)
        lengths = np.linalg.norm((matrix - centre).filled(0), axis=1)
        return cls(
            values.name, centre, float(np.median(lengths[lengths > 0])) if lengths.any() else 1
        )

    @property
    def width(self) -> int:
        return len(self.centre)

    def encode(self, frame: pl.DataFrame) -> NDArray:
        scaled = (_matrix(frame[self.column], self.width) - self.centre) / self.scale
        return np.nan_to_num(scaled.clip(-LIMIT, LIMIT)).astype(np.float32)

    def names(self, frame: pl.DataFrame) -> list[str]:
        return [self.column] * self.width
