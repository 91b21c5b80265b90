"""How a condition reads a column: by its own type, unless the place where it stands needs another.

So in `loan AND loan <> 'x'` the column is read twice, and neither reading affects the other.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import polars as pl

from weakly.base.errors import WeaklyError, warn
from weakly.rules.cells import LazyColumn
from weakly.tables import Block, Table, View, kind_of

# How a cell must start for its order as text to be its order in time.
_IN_ORDER = {"date": r"\d{4}-\d\d", "time": r"\d\d:\d\d", "duration": r"\d\d days"}
_stand_ins: WeakKeyDictionary[Table, dict[str, LazyColumn]] = WeakKeyDictionary()


class Use(NamedTuple):
    """What one place in a condition asks of a column."""

    kind: str | None = None  # that it must be read as, or None for its own
    quoted: str | None = None  # what the quoted text that it meets looks like
    is_ordered: bool = False  # whether more than equality matters


@dataclass(frozen=True)
class Typer:
    """Types one column for one rule, judged on all of the table's rows."""

    table: Table
    name: str
    not_missing: Collection[str]
    conventions: Mapping[str, str]

    def view(self, use: Use) -> View:
        if use.kind is not None:
            return self._as_kind(use.kind)
        if use.quoted in ("text", "code", "blank") and not use.is_ordered:
            return self._as_written(use)  # no number equals 'n/a' or '007', whatever its column
        if use.quoted == "text" and self._kind(self._as("lenient")) == "text":
            return self._as("quoted")
        try:  # in a frame, "any" would take a category of numbers or doubtful dates for text
            own = self._as("any" if self.table.untyped or use == Use() else "quoted")
        except WeaklyError as error:  # stray or ambiguous cells, which text can still tell apart
            if use.is_ordered and use.quoted in ("number", "code") and self._has_one_width():
                warn(f"{error} For now it is ordered as text.")
            elif use.is_ordered or use.quoted == "date":
                raise
            return self._as_written(use)
        match use.quoted, self._kind(own):
            case "text", "number" if self.table.untyped and self._has_one_width():
                warn(
                    f"Column {self.name!r} holds numbers, but meets text, and so is ordered as "
                    f"text. If they are codes, pass --type '{self.name}=text'."
                )
                return self._as_written(use)
            case "flag", "number":
                with suppress(WeaklyError):
                    return self._as_kind("flag")
                return self._as_written(use)
            case "number", "number" if own.columns[0].reading == "point" and not use.is_ordered:
                self._warn_of_versions(own)
            case (("date" | "time" | "duration") as kind, "text"):
                return self._in_time(kind, own, use.is_ordered)
        return own

    def stand_in(self, view: View) -> LazyColumn:
        """No cells, of the type that the view gives."""
        made = _stand_ins.setdefault(self.table, {})
        if view.key not in made:
            made[view.key] = LazyColumn(view(self.table.schema.to_frame()).to_series())
        return made[view.key]

    def is_empty(self) -> bool:
        return not self.table.blocks.sum(partial(_count_filled, self._as("prose")))

    def _as(self, wanted: str) -> View:
        return self.table.view({self.name: wanted}, self.not_missing, self.conventions)

    def _kind(self, view: View) -> str:
        return kind_of(self.stand_in(view).typed.dtype)

    def _as_kind(self, kind: str) -> View:
        """Text is parsed. Other types stay, for the operator to take or refuse."""
        view = self._as("prose")
        dtype = self.stand_in(view).typed.dtype
        if kind_of(dtype) == "text" or (kind == "flag" and dtype.is_numeric()):
            try:
                return self._as(kind)
            except WeaklyError:  # dates are no fault of the column's, so the operator explains
                if self._kind(view := self._as_written(Use())) != "date":
                    raise
                return view
        if kind == "text" and kind_of(dtype) != "other" and dtype != pl.Duration:  # as they print
            return replace(view, columns=[view.columns[0]._replace(reading="category")])
        return view

    def _as_written(self, use: Use) -> View:
        """Text, unless it holds dates. Doubtful ones are refused if they meet quoted text."""
        try:
            return self._as("quoted")
        except WeaklyError:
            if use.quoted not in (None, "blank"):
                raise
        return self._as("text")

    def _in_time(self, kind: str, text: View, is_ordered: bool) -> View:
        """Text that meets a date, time or duration is read as one, or else must sort as one."""
        try:
            return self._as(kind)
        except WeaklyError as error:
            if is_ordered:
                if self.table.blocks.sum(partial(_count_out_of_order, text, _IN_ORDER[kind])):
                    raise
                warn(f"{error} For now it is ordered as text.")
        return text

    def _has_one_width(self) -> bool:
        """Whether its numbers have equally many digits, as codes do, and so sort alike as text."""
        return len(set(self.table.blocks.sum(partial(_widths, self._as("text"))))) == 1

    def _warn_of_versions(self, numbers: View) -> None:
        if alike := self.table.blocks.sum(partial(_spelt_twice, numbers, self._as("text"))):
            warn(
                f"Column {self.name!r} holds numbers, so {alike[0]!r} equals {alike[1]!r}. "
                f"If they are codes or versions, pass --type '{self.name}=text'."
            )


def _spelt_twice(numbers: View, texts: View, block: Block) -> list[str]:
    """Spellings of one fraction, such as 3.1 and 3.10, or none."""
    cells = {"n": numbers(block.frame).to_series(), "text": texts(block.frame).to_series()}
    n = pl.col("n")
    twice = pl.DataFrame(cells).unique().filter(n.is_duplicated(), n % 1 != 0)
    return sorted(twice.filter(n == n.min())["text"])


def _widths(view: View, block: Block) -> list[int]:
    wholes = view(block.frame).to_series().cast(pl.String).str.extract(r"^\s*(-?\d+)")
    return wholes.str.len_chars().drop_nulls().unique().to_list()


def _count_filled(view: View, block: Block) -> int:
    return view(block.frame).to_series().count()


def _count_out_of_order(view: View, start: str, block: Block) -> int:
    cells = view(block.frame).to_series().cast(pl.String)
    return int((cells.str.contains(r"\d") & ~cells.str.contains(f"^{start}")).sum())
