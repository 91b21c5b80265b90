"""The default encoder: it picks a treatment for each column from its type and contents."""

from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from weakly.blocks import Blocks
from weakly.errors import WeaklyError
from weakly.features.plain import Category, Number
from weakly.features.text import Text, document_counts
from weakly.storage import stored
from weakly.tables import as_frame, kind_of, typed_frame

MAX_LEVELS = 64  # a column with more is encoded as text, which is sparse
_ROWS_AT_ONCE = 50_000  # bounds the memory that tokenising takes


@stored("TableEncoder", "kinds_", "parts_")
class TableEncoder(TransformerMixin, BaseEstimator):
    """Encodes every column: as a float32 array, or with free text as a CSR array, text last."""

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(X)
        return self.fit_blocks(frame, Blocks.of(frame))

    def fit_blocks(self, sample: pl.DataFrame, blocks: Blocks[pl.DataFrame]) -> Self:
        """Learn the treatments and scales from `sample`, and the terms of text from all rows."""
        self.kinds_ = {name: kind_of(dtype) for name, dtype in sample.schema.items()}
        texts = [values.name for values in sample if _is_free_text(values)]
        self.parts_: list[Number | Category | Text] = [
            part for values in sample if values.name not in texts for part in _plain_parts(values)
        ]
        if texts:
            n_rows, counts = blocks.sum(partial(_count_terms, texts))
            self.parts_ += [Text.fit(name, counts[name], n_rows) for name in texts]
        return self

    def transform(self, X: Any) -> Any:
        frame = typed_frame(X, self.kinds_)
        encoded = [self._encode(rows) for rows in _slices(frame)]
        if len(encoded) == 1:
            return encoded[0]
        return sparse.vstack(encoded, "csr") if sparse.issparse(encoded[0]) else np.vstack(encoded)

    def describe(self, X: Any) -> list[tuple[str, str]]:
        """Each feature's column and name. Hashed terms have a name only if they occur in `X`."""
        frame = typed_frame(X, self.kinds_)
        return [(p.column, name) for p in self.parts_ for name in p.names(frame[p.column])]

    @property
    def treatments(self) -> dict[str, str]:
        """How each column is used: as a number, flag, date, category or text."""
        texts = {part.column for part in self.parts_ if isinstance(part, Text)}
        return {
            name: "category" if kind == "text" and name not in texts else kind
            for name, kind in self.kinds_.items()
        }

    def _encode(self, frame: pl.DataFrame) -> Any:
        matrices = [part.encode(frame[part.column]) for part in self.parts_]
        dense = [matrix for matrix in matrices if not sparse.issparse(matrix)]
        if len(dense) == len(matrices):
            return np.hstack(dense)
        leading = [sparse.csr_array(np.hstack(dense))] if dense else []
        return sparse.hstack([*leading, *matrices[len(dense) :]], "csr")


def _slices(frame: pl.DataFrame) -> list[pl.DataFrame]:
    return list(frame.iter_slices(_ROWS_AT_ONCE)) or [frame]


def _count_terms(texts: list[str], frame: pl.DataFrame) -> tuple[int, dict[str, Any]]:
    counts = {name: sum(document_counts(rows[name]) for rows in _slices(frame)) for name in texts}
    return frame.height, counts


def _is_free_text(values: pl.Series) -> bool:
    if kind_of(values.dtype) != "text":
        return False
    texts = values.cast(pl.String).drop_nulls()
    distinct = texts.n_unique()
    words = texts.str.count_matches(r"\S+").sum() / max(len(texts), 1)
    varied = distinct > len(texts) / 2 and texts.str.len_bytes().sum() > 8 * len(texts)
    return distinct > MAX_LEVELS or words >= 3 or varied


def _plain_parts(values: pl.Series) -> list[Number | Category]:
    match kind_of(values.dtype):
        case "text":
            return [Category.fit(values)]
        case "date":
            cycles = (Category.fit(values, part) for part in ("month", "weekday", "hour"))
            return [Number.fit(values), *(cycle for cycle in cycles if cycle.width > 1)]
        case "other":
            raise WeaklyError(f"Column {values.name!r} holds {values.dtype}, which is no feature.")
    return [Number.fit(values)]
