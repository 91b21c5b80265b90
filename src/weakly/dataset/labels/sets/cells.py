"""A cell for each row, which lists its classes, as in `["bug", "billing"]` or `bug;billing`."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.names import (
    MISSING,
    UNKNOWN,
    canonical,
    check_none_alone,
    class_finder,
    classes_in,
    is_null,
    split_labels,
)
from weakly.dataset.labels.classes import doubtful_labels, typed_classes, warn_of_marks
from weakly.dataset.labels.sets.base import (
    LabelSets,
    check_width,
    column_codes,
    missing_in,
    warn_of_signs,
)
from weakly.dataset.readers import answered
from weakly.tables import Reader, Table

Cell = Any  # one answer, made hashable: None, a label, text to split, a tuple or a frozenset

_ENTRIES = {"1": 1, "true": 1, "0": 0, "false": 0} | dict.fromkeys(("-1", "nan", "null"), UNKNOWN)


@dataclass(frozen=True)
class Decoder:
    """Turns cells into rows of the matrix. It holds no cells, so it is cheap to send."""

    where: str
    classes: Sequence[Any]
    missing: Collection[str]
    places: Sequence[int] | None  # of the classes that 0, 1, … stand for, or that flags are of
    are_flags: bool

    def __call__(self, cells: Sequence[Cell], rows: Iterable[int]) -> NDArray:
        """`rows` are where the cells are, for an error."""
        find = class_finder(self.classes)
        matrix = np.full((len(cells), len(self.classes)), UNKNOWN, np.int8)
        aliases = dict.fromkeys(("-1", *self.missing), UNKNOWN)
        if all(isinstance(each, str) for each in self.classes):
            aliases |= {str(number): code for number, code in enumerate(self.places or ())}
        for flags, cell, row in zip(matrix, cells, rows, strict=True):
            if (names := names_in(cell, self.classes, self.missing)) is None:
                continue
            if self.are_flags:
                entries = [_ENTRIES.get(canonical(n), UNKNOWN) for n in names]
                flags[self.places or slice(None)] = entries
                continue
            codes = [aliases.get(canonical(n)) if (c := find(n)) is None else c for n in names]
            if None in codes:
                stray = names[codes.index(None)]
                raise WeaklyError(
                    f"{self.where}: {stray!r} on row {row + 1:,} is not a class. "
                    + nearest(stray, self.classes)
                )
            if "none" not in self.missing:
                check_none_alone(names, find, row)
            had = [code for code in codes if code is not None and code != UNKNOWN]
            if had or all(isinstance(n, str) and canonical(n) == "none" for n in names):
                flags[:], flags[had] = 0, 1
        return matrix


@dataclass
class Cells(LabelSets):
    """A cell for each answer, which lists its classes or is a row of an indicator matrix."""

    table: Table
    where: str
    first_rows: dict[Cell, int]  # of each distinct cell
    missing: frozenset[str]

    def classes(self) -> list[Any]:
        if (width := self._n_flags(())) > 1:
            return list(range(width))
        # Names such as `Food, drink` and `NA` show that they are classes by standing in a list.
        beside = {n for names in self._lists(()).values() if len(names) > 1 for n in names}
        whole = [n for n in beside if isinstance(n, str) and len(split_labels(n) or ()) > 1]
        lists = self._lists([*whole, *(doubtful := doubtful_labels(beside))])
        absent = {*MISSING, "-1", *self.missing} - set(map(canonical, doubtful))
        names = [n for each in lists.values() for n in each if canonical(n) not in absent]
        if any(isinstance(n, float) and not n.is_integer() for n in names):
            raise WeaklyError(
                f"Unknown label type: {self.where} is continuous, but must hold classes."
            )
        limits.check("classes", len(set(names)))
        _warn_of_commas(lists)
        _warn_of_spaces(set(map(canonical, names)))
        is_text = any(isinstance(cell, str) and names for cell, names in lists.items())
        return typed_classes(classes_in(map(str, names))) if is_text else classes_in(names)

    def _lists(self, classes: Sequence[Any]) -> dict[Cell, Sequence[Any]]:
        lists = {cell: names_in(cell, classes, self.missing) for cell in self.first_rows}
        return {cell: names for cell, names in lists.items() if names is not None}

    def _n_flags(self, classes: Sequence[Any]) -> int:
        """The width of the indicator matrix whose rows the cells are, or else 0."""
        lists = self._lists(classes)
        if not lists or not all(_could_be_flags(*each) for each in lists.items()):
            return 0
        keys = {tuple(map(canonical, names)) for names in lists.values()}
        has_repeats = any(len(set(each)) < len(each) for each in keys)
        if len(widths := sorted(set(map(len, keys)))) > 1:
            if has_repeats:
                raise WeaklyError(
                    f"{self.where} has {widths[0]} flag(s) on one row and {widths[-1]} on another. "
                    "Give one for each class, or null for an unlabeled row."
                )
            return 0
        width, find = widths[0], class_finder(classes)
        are_classes = all(find(key) is not None for each in keys for key in each)
        if width == 1:
            return int(len(classes) == 1 and not are_classes)
        if are_classes and len(classes) == 2 and keys == {("0", "1")}:
            raise WeaklyError(
                f"{self.where}: [0, 1] could be both classes, or a flag for each. "
                "Give classes as a set, or flags as a NumPy matrix."
            )
        return 0 if are_classes and not has_repeats and width != len(classes) else width

    def _decoder(self, classes: Sequence[Any], order: Sequence[Any] | None) -> Decoder:
        if width := self._n_flags(classes):
            check_width(width, classes, self.where)
            entries = {canonical(n) for names in self._lists(classes).values() for n in names}
            if entries == {"1", "-1"}:
                warn_of_signs(self.where)
        elif {-1, "-1"} & self.first_rows.keys() and class_finder(classes)(-1) is None:
            warn_of_marks([-1])
        places = None if order is None else column_codes(classes, order)
        return Decoder(self.where, classes, self.missing, places, bool(width))


@dataclass
class Values(Cells):
    """Cells that were given by value, for all rows or for some."""

    rows: NDArray
    codes: NDArray  # each row's place among the distinct cells
    columns: list[str] = field(default_factory=list)

    @staticmethod
    def given(values: Iterable[Any], rows: NDArray, table: Table, name: str) -> "Values":
        cells, codes = distinct_cells(values)
        first_rows = dict(zip(cells, first_rows_of(rows, codes), strict=True))
        return Values(table, name, first_rows, missing_in(table), rows, codes)

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        matrix = self._decoder(classes, order)(list(self.first_rows), self.first_rows.values())
        return partial(answered, self.rows, self.codes, matrix)


def distinct_cells(values: Iterable[Any]) -> tuple[list[Cell], NDArray]:
    """The distinct cells, and the place of each value among them."""
    places: dict[Cell, int] = {}
    codes = np.array([places.setdefault(_cell(each), len(places)) for each in values], int)
    return list(places), codes


def first_rows_of(rows: NDArray, codes: NDArray) -> list[int]:
    return rows[np.unique(codes, return_index=True)[1]].tolist()


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and set(map(type, value)) <= {str, int}:  # usual, so made quick
        return tuple(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        raise WeaklyError(f"A row's labels should be a list of classes, not {value!r}.")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return None if is_null(value) else value
    items = [_cell(each) for each in value]
    flat = (x for each in items for x in (each if isinstance(each, tuple | frozenset) else [each]))
    return frozenset(flat) if isinstance(value, set | frozenset) else tuple(flat)


def names_in(cell: Cell, classes: Sequence[Any], missing: Collection[str]) -> Sequence[Any] | None:
    """All that a cell lists, or None if it is unlabeled."""
    if cell is None or (missing and canonical("[]" if cell == () else cell) in missing):
        return None
    if isinstance(cell, str):
        return split_labels(cell, classes)
    return list(cell) if isinstance(cell, tuple | frozenset) else [cell]


def _could_be_flags(cell: Cell, names: Sequence[Any]) -> bool:
    """Whether it may be a row of an indicator matrix, which a set or `1;0` is not."""
    is_joined = isinstance(cell, str) and len(names) > 1 and cell.lstrip()[0] not in "[({"
    are_entries = all(each is None or canonical(each) in _ENTRIES for each in names)
    return are_entries and not is_joined and not isinstance(cell, frozenset)


def _warn_of_spaces(names: set[str]) -> None:
    """Spaces part no labels, as many names have them."""
    if joined := sorted(n for n in names if " " in n and names.issuperset(n.split())):
        warn(
            f"Each of {quoted(joined, 3)} is taken to be one class, though its words are classes "
            "too. Put ';' between a row's classes, or name them all: `classes`, or --classes."
        )


def _warn_of_commas(lists: Mapping[Cell, Sequence[Any]]) -> None:
    """Parts that are never seen apart may well be one name, such as `Food, drink and tobacco`."""
    sets = {frozenset(map(canonical, names)) for names in lists.values()}
    n_sets = Counter(key for each in sets for key in each)
    for cell, names in lists.items():
        is_plain = isinstance(cell, str) and len(names) > 1 and not set(cell) & set(";|[{(\n")
        if is_plain and all(n_sets[canonical(each)] == 1 for each in names):
            warn(
                f"{cell!r} is taken to be the classes {quoted(names)}. "
                "If it is one, name all the classes: `classes`, or --classes."
            )
            return
