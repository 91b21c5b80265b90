"""The default encoder: it picks a treatment for each column from its type and contents."""

import re
from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks, add
from weakly.features.parts import ColumnEncoder, side_by_side
from weakly.features.plain import Category, Number
from weakly.features.text import Text, document_counts, tokenised
from weakly.features.vectors import Vector, holds_vectors
from weakly.tables import as_frame, kind_of, typed_frame

MAX_LEVELS = 64  # a column with more is encoded as text, which is sparse
_ROWS_AT_ONCE = 50_000  # bounds the memory of what is dense only on its way to being sparse


# With feature names, scikit-learn's global `transform_output` would wrap our matrices in frames.
@stored("TableEncoder", "kinds_ parts_")
class TableEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Encodes every column: as a float32 array, or with free text as a CSR array, text last.

    Features are in the order of their columns' names, so a table's own order changes nothing.
    """

    kinds_: dict[str, str]
    parts_: list[ColumnEncoder]

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        frame = as_frame(X)
        self.kinds_ = kinds_of(frame)
        return self.fit_encode(typed_frame(frame, self.kinds_))

    def transform(self, X: Any) -> Any:
        return self.encode(typed_frame(X, self.kinds_))

    def fit_encode(
        self,
        sample: pl.DataFrame,
        more: Blocks[pl.DataFrame] | None = None,
        prose: Collection[str] = (),
    ) -> Any:
        """Learn from typed rows and encode them. The terms of text are also counted in `more`.

        Columns in `prose` are free text, even if they have as few values as a category.
        """
        self.kinds_ = kinds_of(sample)
        columns = [sample[name] for name in sorted(sample.columns, key=natural_order)]
        terms = {
            values.name: tokenised(values)
            for values in columns
            if values.name in prose or (self.kinds_[values.name] == "text" and is_free_text(values))
        }
        counted = sample.height, {name: document_counts(found) for name, found in terms.items()}
        if terms and more is not None:
            counted = add(counted, more.sum(partial(_count_terms, list(terms))))
        n_rows, counts = counted
        texts = [Text.fit(name, counts[name], n_rows) for name in terms]
        plain = [
            part
            for values in columns
            if values.name not in terms
            for part in _plain_parts(values, self.kinds_[values.name])
        ]
        self.parts_ = [*plain, *texts]
        words = [text.encode_terms(terms.pop(text.column)) for text in texts]
        return side_by_side([*(part.encode(sample) for part in plain), *words])

    def encode(self, typed: pl.DataFrame) -> Any:
        """`transform`, for columns that already have their types."""
        if typed.height <= _ROWS_AT_ONCE or len(self.parts_) == 1:
            return side_by_side([part.encode(typed) for part in self.parts_])
        encoded = [self.encode(rows) for rows in typed.iter_slices(_ROWS_AT_ONCE)]
        return sparse.vstack(encoded, "csr") if self.text_columns else np.vstack(encoded)

    def get_feature_names_out(self, input_features: Any = None, *, X: Any = None) -> NDArray:
        """Name the features, in the order of the columns that `transform` gives.

        Parameters
        ----------
        input_features : None
            Ignored: the names come from the fitted table. It is here for scikit-learn.
        X : table, optional
            Rows to spell the terms of text from, as the encoder keeps only their hashes. A term is
            then named `text: prize`. One that is not in `X` has its number, as in `text[17]`.

        Returns
        -------
        ndarray of str
            One name for each feature, and no two alike.
        """
        check_is_fitted(self)
        blank = pl.DataFrame(schema=dict.fromkeys(self.kinds_, pl.String))
        typed = blank if X is None else typed_frame(X, self.kinds_)
        names = [name for part in self.parts_ for name in part.names(typed)]
        return feature_names(names, [(part.column, part.kind, part.width) for part in self.parts_])

    @property
    def text_columns(self) -> list[str]:
        return [part.column for part in self.parts_ if part.kind == "text"]

    @property
    def treatments(self) -> dict[str, str]:
        """How each column is used: as a number, flag, date, category, vector or text."""
        texts = self.text_columns
        return {
            name: "category" if kind == "text" and name not in texts else kind
            for name, kind in self.kinds_.items()
        }


def feature_names(names: list[str], parts: list[tuple[str, str, int]]) -> NDArray:
    """The parts' own `names`, made distinct. `parts` gives each one's column, kind and width."""
    places = [(column, kind, at) for column, kind, width in parts for at in range(width)]
    found, uses = list(names), Counter[str]()
    for index, (column, kind, at) in enumerate(places):
        if kind == "text":
            found[index] = f"{column}: {names[index]}" if names[index] else f"{column}[{at}]"
        elif kind not in ("number", "category"):
            found[index] += f"[{at}]"
    for index, name in enumerate(found):
        while uses[found[index]]:
            uses[name] += 1
            found[index] = f"{name} ({uses[name]})"
        uses[found[index]] += 1
    return np.array(found, dtype=object)


def kinds_of(frame: pl.DataFrame) -> dict[str, str]:
    return {v.name: "vector" if holds_vectors(v) else kind_of(v.dtype) for v in frame}


def natural_order(name: str) -> tuple[list[Any], str]:
    """A key by which x2 comes before x10."""
    pieces = re.split(r"([0-9]+)", name)
    return [(len(each), each) if i % 2 else each for i, each in enumerate(pieces)], name


def is_free_text(values: pl.Series) -> bool:
    """Whether a column of text is more than a category."""
    texts = values.cast(pl.String).drop_nulls()
    distinct = texts.n_unique()
    if distinct > MAX_LEVELS:
        return True
    words = texts.str.count_matches(r"\S+").sum() / max(len(texts), 1)
    varied = distinct > len(texts) / 2 and texts.str.len_bytes().sum() > 8 * len(texts)
    return words >= 3 or varied


def _count_terms(texts: list[str], frame: pl.DataFrame) -> tuple[int, dict[str, Any]]:
    return frame.height, {name: document_counts(tokenised(frame[name])) for name in texts}


def _plain_parts(values: pl.Series, kind: str) -> list[ColumnEncoder]:
    match kind:
        case "text":
            return [Category.fit(values)]
        case "vector":
            return [Vector.fit(values)]
        case "date":
            cycles = (Category.fit(values, part) for part in ("month", "weekday", "hour"))
            return [Number.fit(values), *(cycle for cycle in cycles if cycle.width > 1)]
        case "other":
            raise WeaklyError(f"Column {values.name!r} holds {values.dtype}, which is no feature.")
    return [Number.fit(values)]
