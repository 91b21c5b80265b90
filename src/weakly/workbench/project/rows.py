"""The rows that the page works on: the table, or a sample of a large one."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.advice.evaluate.scoring_sample import set_aside
from weakly.base.errors import WeaklyError, WeaklyWarning
from weakly.base.names import UNKNOWN
from weakly.dataset.columns import never_features
from weakly.features.leakage import KnownClasses
from weakly.features.screening import screen
from weakly.tables import Table, kind_of
from weakly.tables.nested import with_fields
from weakly.tables.sheet import rows_at

MOST_ROWS = 100_000
_PROSE_WORDS = 3  # in a text column's mean cell, from which it is shown as a paragraph


class WorkingRows:
    """A *row* here is an index into `frame`, and a *place* is one into the whole table."""

    def __init__(
        self, whole: Table, labelled: Collection[int], first_columns: list[str] | None = None
    ) -> None:
        """The scoring rows are drawn by `first_columns`, so that a new column changes nothing."""
        if whole.height < 2:
            raise WeaklyError(f"{whole.name} has too few rows to work on.")
        self.places = np.arange(min(whole.height, MOST_ROWS))
        if whole.height > MOST_ROWS:
            drawn = np.random.default_rng(0).choice(whole.height, MOST_ROWS, replace=False)
            self.places = np.union1d(drawn, np.fromiter(labelled, int))
        rows = rows_at(whole, self.places).rechunk()
        self.table = whole.with_rows(rows)
        self.frame = with_fields(whole.flat_fields.values(), rows)
        self.typed = self.table.view(dict.fromkeys(whole.flat_fields, "lenient"))(rows)
        self.kinds = {values.name: _kind(values) for values in self.typed}
        self.ranges = {v.name: _range(v) for v in self.typed if self.kinds[v.name] == "number"}
        # Lots are drawn as in release 0.2.0, which had no nested fields and no column `folder`.
        drawn_by = rows.drop({"folder"} & whole.not_features.keys())
        if first_columns is not None:
            drawn_by = pl.DataFrame([drawn_by[n] for n in first_columns if n in drawn_by.columns])
        is_plain = any(kind_of(dtype) != "other" for dtype in drawn_by.dtypes)
        self.is_reserved, self.shuffled = set_aside(drawn_by if is_plain else self.frame)

    def __len__(self) -> int:
        return len(self.places)

    def sorted_by(self, rows: NDArray, column: str, descending: bool) -> NDArray:
        order = self.typed[column].gather(rows).arg_sort(descending=descending, nulls_last=True)
        return rows[order.to_numpy()]

    def skipped(self, classes: list[Any]) -> dict[str, str]:
        """The columns that the library would not learn from, with its reasons."""
        unknown = KnownClasses(classes, np.full(len(self), UNKNOWN), np.zeros(len(self), bool))
        with warnings.catch_warnings(action="ignore", category=WeaklyWarning):  # a fit gives them
            skipped = screen(self.typed, unknown)
        never = never_features(self.table)
        for name, field in self.table.flat_fields.items():
            if found := {name, *field.parents} & never.keys():
                skipped[name] = never[min(found)]
        return skipped

    def text_columns(self) -> list[str]:
        """Prose first."""
        return [
            name for kind in ("prose", "text") for name in self.kinds if self.kinds[name] == kind
        ]


def _kind(values: pl.Series) -> str:
    kind = kind_of(values.dtype)
    if kind == "text":
        texts = values.drop_nulls().head(1000).cast(pl.String)
        if texts.str.count_matches(r"\S{1,12}").sum() >= _PROSE_WORDS * max(len(texts), 1):
            return "prose"
    return kind


def _range(values: pl.Series) -> str:
    if not values.count():
        return ""
    ends = values.cast(pl.Float64).drop_nulls().to_numpy()
    return " to ".join(
        f"{e:.0f}" if 100 <= abs(e) < 1e9 else f"{e:.3g}" for e in (ends.min(), ends.max())
    )
