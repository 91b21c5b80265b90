"""A table of any size: its blocks as they were read, and a way to type their columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from weakly import progress
from weakly.blocks import Blocks
from weakly.errors import WeaklyError
from weakly.names import MISSING, fold
from weakly.tables.cells import kind_of
from weakly.tables.inference import Profile, choose_reading, file_conventions, profile
from weakly.tables.options import ReadOptions
from weakly.tables.view import EMPTY, Column, View, find_column


class Block(NamedTuple):
    frame: pl.DataFrame
    start: int  # the place of its first row in the whole table


@dataclass
class Table:
    blocks: Blocks[Block]
    schema: pl.Schema
    height: int
    name: str = "The table"
    untyped: bool = False  # whether its text may really be numbers or dates, as in a CSV file
    points_usual: bool = True  # False after semicolons, where 1.234 may well mean 1234
    options: ReadOptions = field(default_factory=ReadOptions)
    files: Collection[Path] = ()
    scratch: object = None  # keeps a temporary copy of the rows alive
    not_features: Mapping[str, str] = field(default_factory=dict)  # columns, each with its reason
    conventions: dict[str, str] = field(default_factory=dict)  # see `view`
    _profiles: dict[str, Profile] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        return cls(Blocks.of(Block(frame, 0)), frame.schema, frame.height)

    def with_rows(self, frame: pl.DataFrame) -> "Table":
        """`frame`, to be typed as the rows of this table are."""
        blocks = Blocks.of(Block(frame, 0))
        return replace(self, blocks=blocks, schema=frame.schema, height=frame.height, _profiles={})

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def find(self, name: str) -> str:
        return find_column(name, self.columns, self.name)

    def column(self, name: str) -> pl.Series:
        """One whole column, as it was read."""
        return pl.concat(self.blocks.map(partial(_column, self.find(name))))

    def view(
        self,
        wanted: Mapping[str, str],
        meaningful: Collection[str] = (),
        conventions: Mapping[str, str] | None = None,
    ) -> View:
        """Type the `wanted` columns. Text in `meaningful` is never taken for a missing value.

        A column is wanted as a number, date, flag or text, or else as:
        any: whatever it holds · lenient: the same, but text if in doubt · quoted: text or dates ·
        prose: text with its spaces · verbatim: untouched
        """
        given = {self.find(name): kind for name, kind in self.options.types.items()}
        sources = {name: self.find(name) for name in wanted}
        kinds = {
            name: given.get(sources[name], kind) if kind in ("any", "lenient", "quoted") else kind
            for name, kind in wanted.items()
        }
        missing = frozenset([*MISSING, *(each.strip().lower() for each in self.options.missing)])
        parsed = [name for name, kind in kinds.items() if self._needs_parsing(sources[name], kind)]
        self._profile({sources[name] for name in parsed}, missing)
        conventions = file_conventions(self._profiles, self.options)

        columns = []
        for name, source in sources.items():
            if name in parsed:
                reading = self._parsed_reading(source, kinds[name], conventions)
            else:
                reading = self._plain_reading(source, kinds[name])
            columns.append(Column(name, source, reading))
        # "None" and "-" are common answers to a question, so in text they stay.
        return View(columns, missing, missing - {"none", "-"} - {fold(m) for m in meaningful if m})

    def _needs_parsing(self, source: str, kind: str) -> bool:
        if kind_of(self.schema[source]) != "text":
            return kind == "flag" and self.schema[source].is_numeric()
        return kind in ("number", "date", "flag") or (
            self.untyped and kind in ("any", "lenient", "quoted")
        )

    def _profile(self, sources: set[str], missing: frozenset[str]) -> None:
        if not (sources := sources - self._profiles.keys()):
            return
        if self.untyped:  # every column is a witness to the file's decimal mark and date order
            sources |= {name for name, dtype in self.schema.items() if dtype == pl.String}
        progress.begin("Typing columns")
        self._profiles |= self.blocks.sum(partial(_profile_block, sources, missing))

    def _parsed_reading(self, source: str, kind: str, conventions: Mapping[str, str | None]) -> str:
        choose = partial(choose_reading, source, self._profiles[source])
        try:
            return choose("any" if kind == "lenient" else kind, conventions, self.points_usual)
        except WeaklyError:
            if kind == "lenient":
                return "text"
            raise

    def _plain_reading(self, source: str, kind: str) -> str:
        held = kind_of(self.schema[source])
        if held == "text" and self.untyped and kind != "verbatim":
            return "prose" if kind == "prose" else "text"
        if kind not in EMPTY or held == kind or (held, kind) == ("flag", "number"):
            return "as is"
        if self.untyped and kind == "text" and held != "other":
            return "text"
        if self.blocks.sum(partial(_count_filled, source)) == 0:
            return f"empty {kind}"
        raise WeaklyError(
            f"Column {source!r} should hold {'text' if kind == 'text' else kind + 's'}, "
            f"but holds {self.schema[source]}."
        )


def _column(name: str, block: Block) -> pl.Series:
    return block.frame[name]


def _count_filled(name: str, block: Block) -> int:
    values = block.frame[name]
    return (values.fill_nan(None) if values.dtype.is_float() else values).count()


def _profile_block(names: set[str], missing: frozenset[str], block: Block) -> dict[str, Profile]:
    return {
        name: profile(block.frame[name].cast(pl.String), block.start, missing) for name in names
    }
