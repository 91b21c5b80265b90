"""From any table to the matrix that a fitted model reads."""

from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.compute.arrays import row_hashes
from weakly.embeddings import Embedder, warn_if_slow
from weakly.features.embedding import Embedding
from weakly.features.parts import ColumnEncoder, Span, side_by_side
from weakly.features.table_encoder import TableEncoder
from weakly.features.text import Text
from weakly.features.transformers import transformed
from weakly.tables import Table, View, open_table


@stored(
    "Encoder",
    "input_columns kinds transformer as_pandas conventions embedding transformer_has_text "
    "transformer_dense_width formatted",
    meaningful="not_missing",
)
@dataclass(frozen=True)
class Encoder:
    """Finds the features in a table, types them as in the fit, and transforms them."""

    input_columns: list[str]  # all columns of the fitted table, which name those of a bare array
    kinds: dict[str, str]  # the feature columns, each with its kind
    not_missing: list[str]  # text that is never taken for a missing value
    transformer: Any  # a TableEncoder, "passthrough", or the user's own, fitted
    as_pandas: bool  # whether the user's transformer was fitted on pandas
    conventions: dict[str, str] = field(default_factory=dict)  # see `Table.view`
    embedding: Embedding | None = None
    # What the fit saw of a user's own transformer, which can't be asked:
    transformer_has_text: bool = False
    transformer_dense_width: int = 0
    formatted: list[str] = field(default_factory=list)  # see `Table`; an export can't parse them

    def open(self, X: Any, client: Any = None, who: str = "the model") -> Table:
        table = open_table(X, self.kinds, None, client)
        if isinstance(X, np.ndarray | list) and table.columns[:1] in ([], ["x0"]):
            if len(table.columns) != len(self.input_columns):
                raise WeaklyError(
                    f"X has {len(table.columns)} features, but {who} is expecting "
                    f"{len(self.input_columns)} features as input."
                )
            names = dict(zip(table.columns, self.input_columns, strict=True))
            return Table.of(table.blocks.first().frame.rename(names))
        return table

    def view(self, table: Table) -> View:
        """Types the features of a table's blocks."""
        return table.view(self.kinds, self.not_missing, self.conventions)

    def warn_if_slow(self, table: Table) -> None:
        """For when all of its rows are about to be encoded."""
        if (embedding := self.embedding) is not None:
            view = self.view(table)
            warn_if_slow(embedding.embedder, table, lambda frame: embedding.texts(view(frame)))

    def __call__(self, typed: pl.DataFrame) -> Any:
        """A dense or CSR matrix."""
        if self._is_built_in:
            X = self.transformer.encode(typed)
        else:
            frame = pl.DataFrame([typed[name] for name in self.kinds])
            X = transformed(self.transformer, frame, self.as_pandas)
        return X if self.embedding is None else side_by_side([self.embedding.encode(typed), X])

    def hashes(self, X: Any) -> NDArray:
        """Of encoded rows. The embedding is left out: its last digits vary by processor."""
        if X is None:
            return np.empty(0, np.uint64)
        if self.embedding is not None:
            X = X[:, np.delete(np.arange(X.shape[1]), self.sections["embedding"])]
        return row_hashes(X)

    def text_vectors(self, X: Any) -> NDArray | None:
        """The embedding of each encoded row's text: of length 1, or zeros where it is unread."""
        if self.embedding is None:
            return None
        vectors = X[:, self.sections["embedding"]]
        return vectors.toarray() if sparse.issparse(vectors) else vectors

    def unread(self, X: Any) -> NDArray:
        """True on the encoded rows whose text has no embedding, as it is blank or gibberish."""
        vectors = self.text_vectors(X)
        return np.zeros(X.shape[0], bool) if vectors is None else np.count_nonzero(vectors, 1) == 0

    @property
    def embedder(self) -> Embedder | None:
        return None if self.embedding is None else self.embedding.embedder

    def using(self, embedder: Embedder) -> "Encoder":
        """The same encoder, with its embedding model run from another place."""
        assert self.embedding is not None
        return replace(self, embedding=replace(self.embedding, embedder=embedder))

    @property
    def texts(self) -> list[Text]:
        return [part for part in self._parts if isinstance(part, Text)]

    @property
    def has_text(self) -> bool:
        """Whether some features are the terms of free text, which are many and seldom set."""
        return bool(self.texts) or self.transformer_has_text

    @property
    def dense_width(self) -> int:
        """How many of the leading features are dense."""
        dense = (part.width for part in self._parts if part.kind != "text")
        return sum(dense) + self.transformer_dense_width

    @property
    def sections(self) -> dict[str, slice]:
        """Where the features of each sort lie. Any may be empty."""
        edges = [0, 0 if self.embedding is None else self.embedding.width, self.dense_width, None]
        return dict(
            zip(("embedding", "columns", "terms"), map(slice, edges, edges[1:]), strict=True)
        )

    @property
    def spans(self) -> list[Span]:
        """Where each column's features lie. Those of a user's own transformer are in no span."""
        stops = accumulate(part.width for part in self._parts)
        return [
            Span(part.column, part.kind, stop - part.width, stop)
            for part, stop in zip(self._parts, stops, strict=True)
        ]

    def describe(self, typed: pl.DataFrame) -> list[tuple[Any, str]] | None:
        """Each feature's column, if known, and its name. None if a transformer has no names.

        The terms of text have a name only if they occur in `typed`.
        """
        names = [(part.column, name) for part in self._parts for name in part.names(typed)]
        if self._is_built_in:
            return names
        if isinstance(self.transformer, str):
            named = [(name, name) for name in self.kinds]
            return None if "vector" in self.kinds.values() else names + named
        try:
            return [*names, *((None, str(n)) for n in self.transformer.get_feature_names_out())]
        except (AttributeError, ValueError):
            return None

    @property
    def treatments(self) -> dict[str, str]:
        """How each column is used."""
        return self.transformer.treatments if self._is_built_in else dict(self.kinds)

    @property
    def _is_built_in(self) -> bool:
        return isinstance(self.transformer, TableEncoder)

    @property
    def _parts(self) -> list[ColumnEncoder]:
        embedding: list[ColumnEncoder] = [] if self.embedding is None else [self.embedding]
        return embedding + (self.transformer.parts_ if self._is_built_in else [])
