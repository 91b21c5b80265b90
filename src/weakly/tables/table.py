"""A table of any size: its blocks as they were read, and a way to type their columns."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from string import punctuation
from typing import Any, NamedTuple

import polars as pl

from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.names import MISSING, canonical
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.tables.formats.grid import layout_hint
from weakly.tables.nested import Field, fields_of, is_list, matching, with_fields
from weakly.tables.types.cells import kind_of
from weakly.tables.types.inference import (
    CellCounts,
    choose_reading,
    profiles,
    sole_reading,
    starts_with_dates,
)
from weakly.tables.types.view import EMPTY, Column, View

_PARSED = ("number", "date", "time", "duration", "flag")
_OWN_KIND = ("any", "lenient", "quoted")
_ONE_VALUE = (*EMPTY, "prose", "quoted")


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file that the file can't say itself."""

    decimal: str | None = None  # "point" or "comma"
    dates: str | None = None  # "dmy" or "mdy"
    separator: str | None = None
    encoding: str | None = None
    worksheet: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)  # "number", "date", "flag" or "text"
    missing: tuple[str, ...] = ()  # further spellings of a missing value
    query: str | None = None  # of a database file
    columns: tuple[str, ...] = ()  # the names of all the columns of a file with no header
    quote: str | None = None  # the quotation mark, or "" if there is no quoting

    def __post_init__(self) -> None:
        keys = [canonical(name) for name in self.columns]
        if "" in keys:
            raise WeaklyError("--columns has an empty name. Name every column, as in label,text.")
        if repeated := [name for name in self.columns if keys.count(canonical(name)) > 1]:
            raise WeaklyError(f"--columns names {repeated[0]!r} twice.")
        if self.quote and self.quote not in set(punctuation):
            raise WeaklyError(
                f"--quote takes one ASCII mark such as ', or else none, but not {self.quote!r}."
            )
        if self.quote and self.quote == self.separator:
            raise WeaklyError(f"--quote and --separator can't both be {self.quote!r}.")


class Block(NamedTuple):
    frame: pl.DataFrame
    start: int  # the place of its first row in the whole table


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """With its strings copied: filtered ones point into their block, and keep it in memory."""
    return rows.with_columns(pl.col(pl.String) + "")


@dataclass(frozen=True)
class _NestedView(View):
    fields: Sequence[Field] = ()  # to take out of their columns first

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        return super().__call__(with_fields(self.fields, frame))


@dataclass(eq=False)
class Table:
    blocks: Blocks[Block]
    schema: pl.Schema  # of the blocks, in which nested fields are still inside their columns
    height: int
    name: str = "The table"
    untyped: bool = False  # whether its text may really be numbers or dates, as in a CSV file
    points_usual: bool = True  # False after semicolons, where 1.234 may well mean 1234
    has_header_row: bool = False  # whether its names were taken from a row, perhaps wrongly
    options: ReadOptions = field(default_factory=ReadOptions)
    files: Collection[Path] = ()
    scratch: object = None  # keeps a temporary copy of the rows alive
    not_features: Mapping[str, str] = field(default_factory=dict)  # columns, each with its reason
    conventions: dict[str, str] = field(default_factory=dict)  # see `view`
    formatted: set[str] = field(default_factory=set)  # typed from cells like $5, 3/1/2026 or N/A
    _profiles: dict[str, CellCounts] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        return cls(Blocks.of(Block(frame, 0)), frame.schema, frame.height)

    def with_rows(self, frame: pl.DataFrame) -> "Table":
        """`frame`, to be typed as the rows of this table are."""
        blocks = Blocks.of(Block(frame, 0))
        return replace(self, blocks=blocks, schema=frame.schema, height=frame.height, _profiles={})

    @cached_property
    def fields(self) -> dict[str, Field]:
        return fields_of(self.schema)

    @property
    def columns(self) -> list[str]:
        """Every name that can be asked for, those of nested fields too."""
        return list(self.fields)

    @property
    def flat_fields(self) -> dict[str, Field]:
        """With the keys of an object in its place, and no lists of objects."""
        return {n: f for n, f in self.fields.items() if not (f.in_list or f.holds_objects)}

    def find(self, name: str) -> str:
        if name in self.fields:
            return name
        if len(found := matching(name, self.columns)) > 1:
            raise WeaklyError(
                f"{self.name}: {name!r} could be column {found[0]!r} or {found[1]!r}."
            )
        if found:
            return found[0]
        last = canonical(name).rpartition(".")[2]
        if "." in name and (alike := matching(last, self.columns)):
            raise WeaklyError(
                f"{self.name} has no column {name!r}. If {alike[0]!r} is the same, rename it so."
            )
        alike = [each for each in self.columns if canonical(each).endswith(f".{last}")]
        said = f"Did you mean {quoted(alike)}?" if alike else nearest(name, self.columns)
        hint = layout_hint(self.blocks.first().frame) if self.has_header_row else ""
        raise WeaklyError(f"{self.name} has no column {name!r}. {said} {hint}".strip())

    def field(self, name: str) -> Field:
        return self.fields[self.find(name)]

    def column(self, name: str) -> pl.Series:
        """One whole column, as it was read."""
        return pl.concat(self.blocks.map(partial(_column, self.field(name))))

    def view(
        self,
        wanted: Mapping[str, str],
        not_missing: Collection[str] = (),
        conventions: Mapping[str, str] | None = None,
    ) -> View:
        """Type the `wanted` columns. Text in `not_missing` is never taken for a missing value.

        A column is wanted as a number, date, time, duration, flag or text, or else as:
        any: whatever it holds · lenient: the same, but text if in doubt, and as given in a frame ·
        quoted: text or dates · prose: text with its spaces · verbatim: untouched

        `self.conventions` records which columns are a "category" of numbers, and which have dates
        in the order "dmy" or "mdy". Pass those of a fit, and a new row reads as its rows did.
        """
        if fields := self._nested(wanted):
            schema = with_fields(fields, self.schema.to_frame()).schema
            flat = replace(self, blocks=self.blocks.map(partial(_flat, fields)), schema=schema)
            return _NestedView(**vars(flat.view(wanted, not_missing, conventions)), fields=fields)
        given = {self.find(name): kind for name, kind in self.options.types.items()}
        sources = {name: self.find(name) for name in wanted}
        kinds = {
            name: given.get(sources[name], kind) if kind in _OWN_KIND else kind
            for name, kind in wanted.items()
        }
        parsed = {name for name, kind in kinds.items() if self._needs_parsing(sources[name], kind)}
        self._profile(source for name, source in sources.items() if name in parsed)

        columns = []
        for name, source in sources.items():
            fitted = (conventions or {}).get(name)
            if name in parsed:
                reading = self._parsed_reading(source, kinds[name], fitted)
            elif self._is_category(source, kinds[name], fitted) or (
                given.get(source) == kinds[name] == "text" and self.schema[source].is_numeric()
            ):
                reading = self.conventions[source] = "category"
            else:
                reading = self._plain_reading(source, kinds[name])
            columns.append(Column(name, source, reading))
        missing = missing_text = self._missing
        if self.untyped:  # "None" and "-" are common answers to a question, so in text they stay
            missing_text -= {"none", "-", *(canonical(each) for each in not_missing if each)}
        return View(columns, missing, missing_text)

    def _nested(self, wanted: Mapping[str, str]) -> list[Field]:
        """The wanted columns that lie in an object, or in a list where one value is expected."""
        found = {}
        for name, kind in wanted.items():
            each = self.field(name)
            is_one = kind in _ONE_VALUE or (kind == "verbatim" and each.in_list)
            if is_one and is_list(each.dtype) and not each.holds_objects:
                found[each.name] = each._replace(is_sole=True)
            elif len(each.path) > 1:
                found.setdefault(each.name, each)
        return list(found.values())

    @property
    def _missing(self) -> frozenset[str]:
        return frozenset([*MISSING, *(each.strip().lower() for each in self.options.missing)])

    def _needs_parsing(self, source: str, kind: str) -> bool:
        if kind_of(self.schema[source]) != "text":
            return kind == "flag" and self.schema[source].is_numeric()
        if kind in _PARSED or (self.untyped and kind in _OWN_KIND):
            return True
        return kind in ("any", "quoted") and source in self._dated

    @cached_property
    def _dated(self) -> set[str]:
        """The columns of text that seem to hold dates."""
        verdicts = self.blocks.map(_columns_with_dates)
        found = verdicts.first()
        if None in found.values():  # each is judged where its cells start, in whichever block
            for later in verdicts:
                found |= {name: later[name] for name in found if found[name] is None}
        return {name for name in found if found[name]}

    def _is_category(self, source: str, kind: str, fitted: str | None) -> bool:
        is_declared = "category" in (self.conventions.get(source), fitted)
        return is_declared and kind in ("any", "text") and self.schema[source].is_numeric()

    def _profile(self, sources: Iterable[str]) -> None:
        if new := [name for name in dict.fromkeys(sources) if name not in self._profiles]:
            progress.begin("Typing columns")
            self._profiles |= self.blocks.sum(partial(_profile_block, new, self._missing))

    def _convention(self, fitted: str | None, kind: str) -> str | None:
        """The decimal mark or date order: as the user says, other columns show, or the fit had."""
        if given := self.options.decimal if kind == "number" else self.options.dates:
            return given
        texts = {name for name, dtype in self.schema.items() if dtype == pl.String}
        self._profile(texts if self.untyped else self._dated)
        shown = {sole_reading(each, kind) for each in self._profiles.values()} - {None}
        if len(shown) == 1:
            return shown.pop()
        return fitted if kind == "date" else None

    def _parsed_reading(self, source: str, kind: str, fitted: str | None) -> str:
        seen, convention = self._profiles[source], partial(self._convention, fitted)
        # A frame could have held numbers as numbers, so its text is only ever text or dates.
        asked = kind if kind not in _OWN_KIND else "quoted" if not self.untyped else kind
        try:
            reading = choose_reading(source, seen, asked, convention, self.points_usual)
        except WeaklyError as error:
            if kind == "any" and not self.untyped:
                warn(f"{error} For now it is read as text.")
            elif kind != "lenient":
                raise
            reading = "text"
        if reading in ("dmy", "mdy") and (sole_reading(seen, "date") or seen["ambiguous date"]):
            self.conventions[source] = reading
        if reading == "comma" or (reading != "text" and seen["formatted"]):
            self.formatted.add(source)
        return "as is" if reading == "text" and not self.untyped else reading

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


def _column(field: Field, block: Block) -> pl.Series:
    return field(block.frame)


def _flat(fields: Sequence[Field], block: Block) -> Block:
    return Block(with_fields(fields, block.frame), block.start)


def _columns_with_dates(block: Block) -> dict[str, bool | None]:
    texts = (each for each in block.frame if kind_of(each.dtype) == "text")
    return {each.name: starts_with_dates(each) if each.count() else None for each in texts}


def _count_filled(name: str, block: Block) -> int:
    values = block.frame[name]
    return (values.fill_nan(None) if values.dtype.is_float() else values).count()


def _profile_block(
    names: list[str], missing: frozenset[str], block: Block
) -> dict[str, CellCounts]:
    return profiles(block.frame, names, block.start, missing)


Reader = Callable[[Block], Any]  # gives something about each row of a block


def by_position(values: Any, table: Table, what: str) -> Reader:
    if len(values) != table.height:
        raise WeaklyError(f"{what} has {len(values):,} rows, but the table has {table.height:,}.")
    return partial(_rows_of, values)


def _rows_of(values: Any, block: Block) -> Any:
    return values[block.start : block.start + block.frame.height]
