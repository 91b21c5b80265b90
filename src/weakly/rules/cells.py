"""The cells that rules read, and all that rules derive from them and can share."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.words import for_keywords, normalized
from weakly.embeddings import Embedder
from weakly.rules.regex.alphabet import Alphabet
from weakly.tables import kind_of


class Searchable:
    """A column of a block, as one kind of search reads it."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts, self.alphabet = texts, Alphabet.of(texts)
        self._masks: dict[str, NDArray] = {}

    def mask(self, pattern: str) -> NDArray:
        """True on the rows that match a pattern about which many rules ask."""
        if pattern not in self._masks:
            self._masks[pattern] = self.texts.str.contains(pattern).fill_null(False).to_numpy()
        return self._masks[pattern]


class Shortlist(NamedTuple):
    """The rows on which a search could match."""

    rows: NDArray
    column: Searchable  # with all the block's rows
    start: int  # the block's place in the table

    def matching(self, pattern: str) -> pl.Expr:
        rows = pl.lit(pl.Series(self.rows))
        if not len(self.rows):  # which saves compiling the pattern
            return rows
        return rows.filter(pl.lit(self.column.texts).gather(rows).str.contains(pattern))

    def split(self, pattern: str) -> tuple["Shortlist", "Shortlist"]:
        """The rows that match, and the others."""
        found = self.column.mask(pattern)[self.rows]
        return self._replace(rows=self.rows[found]), self._replace(rows=self.rows[~found])


@dataclass(eq=False)
class LazyColumn:
    """One column of a block. Each form of it is made when a rule first needs it."""

    typed: pl.Series
    _vectors: dict[bytes, NDArray] = field(default_factory=dict)

    @cached_property
    def values(self) -> pl.Series:
        """One type of each kind, so that a rule means the same however the table stores them."""
        values, dtype = self.typed, self.typed.dtype
        match kind_of(dtype):
            case "text":
                return normalized(values.cast(pl.String), "NFC")
            case "number" if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
                return values.cast(pl.Int64)
            case "date" if getattr(dtype, "time_zone", None):
                return values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return values

    @cached_property
    def digest(self) -> bytes:
        """Equal for equal cells, within one process."""
        if self.values.dtype == pl.Object:
            return uuid4().bytes
        hashes = self.values.hash().to_numpy()
        return hashlib.sha256(str(self.typed.dtype).encode() + hashes.tobytes()).digest()

    @cached_property
    def texts(self) -> pl.Series:
        if kind_of(self.typed.dtype) == "other":
            raise WeaklyError(f"Column {self.typed.name!r} holds {self.typed.dtype}, not text.")
        return self.values.cast(pl.String)

    @cached_property
    def for_patterns(self) -> Searchable:
        return Searchable(self.texts)

    @cached_property
    def for_keywords(self) -> Searchable:
        return Searchable(for_keywords(self.texts))

    def vectors(self, embedder: Embedder) -> NDArray:
        if (model := embedder.probe.tobytes()) not in self._vectors:
            self._vectors[model] = embedder.read(self.texts).vectors
        return self._vectors[model]


@dataclass(frozen=True)
class Frame:
    """Consecutive rows of a table, in the columns that one rule reads."""

    columns: dict[str, LazyColumn]
    start: int  # the place of its first row in the table
    height: int
    shortlists: Mapping[Any, Shortlist] = field(default_factory=dict)  # by search

    def __getitem__(self, name: str) -> LazyColumn:
        return self.columns[name]

    def values(self) -> pl.DataFrame:
        values = {name: cells.values for name, cells in self.columns.items()}
        return pl.DataFrame(values or None, height=self.height)

    def as_typed(self) -> pl.DataFrame:
        return pl.DataFrame({name: cells.typed for name, cells in self.columns.items()})

    def digest(self) -> tuple[object, ...]:
        return self.height, *((name, self[name].digest) for name in sorted(self.columns))
