"""A column cut into a few segments: ranges of numbers or dates, or its commonest values."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.features.plain import Category, as_floats, as_levels
from weakly.features.table_encoder import is_free_text
from weakly.tables import kind_of

RANGES, LEVELS = 12, 30  # at most


@stored("Segments", "column kind edges levels")
@dataclass(frozen=True)
class Segments:
    """The ranges in order, or the levels. A last segment takes blank cells and other values."""

    column: str
    kind: str
    edges: NDArray  # each is the top of a range
    levels: list[str | None]  # none if there are ranges

    @classmethod
    def fit(cls, cells: pl.Series, weight: NDArray) -> Self:
        """The ranges hold about equal weights, and the levels are the heaviest."""
        kind = kind_of(cells.dtype)
        if kind in ("number", "date"):
            values = as_floats(cells)
            seen, edges = ~np.isnan(values) & (weight > 0), np.empty(0)
            if seen.any():
                parts = np.arange(1, RANGES) / RANGES
                edges = np.quantile(
                    values[seen], parts, weights=weight[seen], method="inverted_cdf"
                )
                edges = np.unique(edges[edges < values[seen].max()])
            return cls(cells.name, kind, edges, [])
        if kind == "other" or (kind == "text" and is_free_text(cells)):
            raise WeaklyError(
                f"Column {cells.name!r} can't be cut into segments: it must hold numbers, dates or "
                "categories, and not free text or vectors."
            )
        levels = as_levels(cells)
        totals = pl.DataFrame({"level": levels, "weight": weight}).drop_nulls().group_by("level")
        heaviest = totals.sum().sort("weight", "level", descending=[True, False]).head(LEVELS)
        return cls(cells.name, kind, np.empty(0), sorted(heaviest["level"]))

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("number", "date")

    def __len__(self) -> int:
        return 1 + (len(self.edges) + 1 if self.is_ordered else len(self.levels))

    def __call__(self, frame: pl.DataFrame) -> NDArray:
        """Each row's segment."""
        if self.is_ordered:
            values = as_floats(frame[self.column])
            return np.where(np.isnan(values), len(self) - 1, np.searchsorted(self.edges, values))
        flags = Category(self.column, "", self.levels).encode(frame)
        return np.column_stack([flags, np.ones(len(flags))]).argmax(axis=1)

    def name(self, first: int, last: int) -> str:
        """Of a segment, or of a run of ranges."""
        if first == len(self) - 1:
            return "blank" if self.is_ordered else "other or blank"
        if not self.is_ordered:
            return str(self.levels[first])
        over = [f"over {self._text(self.edges[first - 1])}"] if first else []
        up_to = [f"up to {self._text(self.edges[last])}"] if last < len(self.edges) else []
        return ", ".join(over + up_to) or "any value"

    def _text(self, edge: float) -> str:
        if self.kind == "date":
            return datetime.fromtimestamp(edge, UTC).date().isoformat()
        return f"{edge:,.7g}"
