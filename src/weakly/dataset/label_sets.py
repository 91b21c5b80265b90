"""Labels that are sets of classes, in whatever form they come, as a matrix of rows × classes.

The matrix holds 1 where a row has the class, 0 where it lacks it, and UNKNOWN elsewhere.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.base import limits
from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.names import (
    MARKS,
    MISSING,
    NO_WORDS,
    UNKNOWN,
    YES_WORDS,
    as_list,
    canonical,
    class_code,
    class_finder,
    classes_in,
    is_null,
    split_labels,
)
from weakly.dataset.classes import doubtful_labels, typed_classes, warn_of_marks, warn_of_order
from weakly.dataset.exports import Question, is_from_doccano
from weakly.dataset.label_column import choices, question_in, warn_of_disputed_tasks
from weakly.tables import Block, Reader, Table, as_frame, by_position, matching
from weakly.tables.nested import Field

Cell = Any  # one answer, made hashable: None, a label, text to split, a tuple or a frozenset

_BLANK = -2  # a flag, until it is known whether blanks mean "lacks"
_FLAGS = (
    dict.fromkeys((*MISSING, "-1"), UNKNOWN)
    | dict.fromkeys(("", "-", "none", "nan"), _BLANK)
    | dict.fromkeys(YES_WORDS + MARKS, 1)
    | dict.fromkeys(NO_WORDS, 0)
)
_ENTRIES = {"1": 1, "true": 1, "0": 0, "false": 0} | dict.fromkeys(("-1", "nan", "null"), UNKNOWN)


class LabelSets(ABC):
    columns: list[str]  # those of the table that it reads

    @staticmethod
    def of(y: Any, table: Table, X: Any = None, name: str = "y") -> "LabelSets":
        """`X` is the table as the user gave it, and `name` is what messages call `y`."""
        warn_of_order(y, X, name)
        if isinstance(y, str):
            return _Column.surveyed(question_in(table, y), table)
        if (flags := _flag_columns(y, table, name)) is not None:
            return _Flags(table, name, *flags)
        if sparse.issparse(y):  # one sparse format is also a dict
            return _Matrix(table, name, y)
        if isinstance(y, Mapping) and not any(isinstance(key, str) for key in y):
            return _Values.given(y.values(), _row_numbers(y, table, name), table, name)
        if isinstance(y, Mapping | pl.LazyFrame) or hasattr(y, "columns"):
            return _of_frame(y, table, name)
        if isinstance(y, set | frozenset) or not (
            isinstance(y, Iterable) or hasattr(y, "__array__")
        ):
            raise WeaklyError(f"{name} should be a column's name, or hold a list for each row.")
        y = y if isinstance(y, Iterable) else np.asarray(y)
        if isinstance(y, np.ndarray) and y.ndim != 1 and y.dtype.kind in "biuf":
            return _Matrix(table, name, y)
        by_position(cells := as_list(y), table, name)
        return _Values.given(cells, np.arange(len(cells)), table, name)

    @abstractmethod
    def classes(self) -> list[Any]:
        """The sorted classes that it names, for when nothing else names them."""

    @abstractmethod
    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        """Gives a block's matrix, whose columns are the sorted `classes`.

        `order` lists the classes as the user did, which is how an indicator matrix's columns run.
        """


def label_matrix(
    y: Any, classes: Sequence[Any], X: Any = None, order: Sequence[Any] | None = None
) -> NDArray:
    """The matrix of labels that are given by value, one for each row."""
    if not hasattr(y, "shape") and (isinstance(y, str | Mapping) or not isinstance(y, Sized)):
        raise WeaklyError("y should hold a list of classes for each row, or be a matrix of flags.")
    table = Table.of(pl.DataFrame(height=y.shape[0] if hasattr(y, "shape") else len(y)))
    return LabelSets.of(y, table, X).reader(as_list(classes), order)(table.blocks.first())


def _flag_columns(y: Any, table: Table, name: str) -> tuple[list[Any], list[Field]] | None:
    """Classes and the column of each, if that is what `y` names."""
    is_mapping = isinstance(y, Mapping) and not sparse.issparse(y)
    is_short = np.ndim(y) == 1 if hasattr(y, "shape") else isinstance(y, list | tuple)
    if not (is_mapping or (is_short and not sparse.issparse(y) and len(y) != table.height)):
        return None
    names = list(y.values()) if is_mapping else as_list(y)
    if not names or not all(isinstance(each, str) for each in names):
        return None
    are_columns = (bool(matching(each, table.columns)) for each in dict.fromkeys(names))
    if is_mapping:  # whose numbers are rows, unless they can only be classes
        is_by_class = any(isinstance(key, str) for key in y) or (name == "y" and all(are_columns))
        return (list(y), list(map(table.field, names))) if is_by_class else None
    if not any(are_columns):  # one is enough, so that the error names any that is misspelt
        return None
    fields = list(map(table.field, names))
    return [each.path[-1] for each in fields], fields


def _row_numbers(rows: Collection[Any], table: Table, name: str) -> NDArray:
    if strays := [n for n in rows if not isinstance(n, Integral) or not 0 <= int(n) < table.height]:
        raise WeaklyError(f"`{name}` names row {strays[0]!r}, outside 0 to {table.height - 1}.")
    return np.array(list(rows), int)


def _of_frame(y: Any, table: Table, name: str) -> LabelSets:
    own = Table.of(frame := as_frame(y))
    by_position(frame, table, name)
    if frame.width == 1:
        cells = frame.to_series()
        if cells.dtype.is_nested() or any(canonical(v) not in _FLAGS for v in cells.unique()):
            return LabelSets.of(cells, table, name=name)
    numbers = [each.removeprefix("column_") for each in frame.columns]
    if numbers == list(map(str, range(frame.width))):  # as pandas and Polars name a matrix's
        return LabelSets.of(frame.to_numpy(), table, name=name)
    return _Flags(table, name, frame.columns, [own.fields[each] for each in frame.columns], own)


def _checked(classes: list[Any]) -> list[Any]:
    limits.check("classes", len(classes))
    return classes


def _places(classes: Sequence[Any], order: Sequence[Any] | None) -> list[int]:
    """The class of each column of an indicator matrix."""
    if order is None:
        return list(range(len(classes)))
    return [class_code(each, classes, "`classes`") for each in as_list(order)]


def _check_width(width: int, classes: Sequence[Any], where: str) -> None:
    if width != len(classes):
        raise WeaklyError(
            f"{where} has {width:,} flag(s) a row, but there are {len(classes):,} classes: "
            f"{quoted(classes)}. Give one for each, or lists of their names."
        )


def _missing(table: Table) -> frozenset[str]:
    return frozenset(map(canonical, table.options.missing))


@dataclass
class _Matrix(LabelSets):
    """scikit-learn's indicator matrix."""

    table: Table
    name: str
    values: Any
    columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.values.ndim != 2:
            raise WeaklyError(f"{self.name} has shape {self.values.shape}, not rows × classes.")
        by_position(range(self.values.shape[0]), self.table, self.name)

    def classes(self) -> list[Any]:
        return _checked(list(range(self.values.shape[1])))

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        _check_width(self.values.shape[1], classes, self.name)
        columns = np.argsort(_places(classes, order))
        if sparse.issparse(self.values):
            flags = sparse.csr_array(self.values, copy=True)
            flags.data = self._entries(flags.data, flags.indptr)
            return partial(_dense_rows, flags[:, columns])
        values = np.ma.asarray(self.values)
        starts = np.arange(len(values)) * len(classes)
        entries = np.where(values.mask, np.int8(UNKNOWN), values.data)
        flags = self._entries(np.ravel(entries), starts).reshape(values.shape)
        if flags.all() and (values == -1).any():
            _warn_of_signs(self.name)
        return by_position(flags[:, columns], self.table, self.name)

    def _entries(self, values: NDArray, row_starts: NDArray) -> NDArray:
        is_unknown = np.isnan(values) | (values == -1)
        if len(odd := np.flatnonzero(~is_unknown & (values != 0) & (values != 1))):
            raise WeaklyError(
                f"{self.name} has {values[odd[0]]:g} on row "
                f"{row_starts.searchsorted(odd[0], 'right'):,}, but a matrix of labels holds 1, "
                "0, and NaN or -1 where unknown."
            )
        return np.where(is_unknown, np.int8(UNKNOWN), values == 1)


def _dense_rows(flags: sparse.csr_array, block: Block) -> NDArray:
    return flags[block.start : block.start + block.frame.height].toarray()


def _warn_of_signs(where: str) -> None:
    warn(f"{where} never says that a row lacks a class. -1 means unknown: for no, use 0.")


@dataclass
class _Flags(LabelSets):
    """A column for each class. One more, named `none`, may mark the rows that have no class."""

    table: Table
    name: str
    names: list[Any]  # the class of each field
    fields: list[Field]
    own: Table | None = None  # where the fields are, if not in the table

    def __post_init__(self) -> None:
        self.columns = [each.name for each in self.fields if self.own is None]

    def classes(self) -> list[Any]:
        found = classes_in(each for each in self.names if canonical(each) != "none")
        return _checked(typed_classes(found))

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        source, places = self.own or self.table, self._places(classes)
        flags = partial(_flags_in, self.fields, self.names, _missing(source))
        n = source.blocks.sum(partial(_count_flags, flags))
        has_only_marks = bool(n["yes"] and not n["no"])
        if has_only_marks and n["blank"]:
            warn(
                f"Columns {quoted(each.name for each in self.fields)} hold only marks and blanks. "
                f"On a row with a mark, a blank means no, and the {n['unmarked']:,} row(s) with no "
                "mark are unlabeled. Mark any that have no class in a further column, named 'none'."
            )
        elif has_only_marks and n["unknown"]:
            _warn_of_signs(self.name)
        read = partial(_flagged, flags, places, len(classes), has_only_marks)
        if self.own is None:
            return read
        return by_position(read(self.own.blocks.first()), self.table, self.name)

    def _places(self, classes: Sequence[Any]) -> list[int]:
        """Each field's class, or UNKNOWN for `none`."""
        find, places = class_finder(classes), []
        for name in self.names:
            if (code := find(name)) is None or (code == UNKNOWN and canonical(name) != "none"):
                raise WeaklyError(
                    f"{self.name} has a column for {name!r}, which is not a class. "
                    + nearest(name, classes)
                )
            if code in places:
                raise WeaklyError(f"{self.name} has two columns for {name!r}.")
            places.append(code)
        return places


def _flags_in(
    fields: Sequence[Field], names: Sequence[Any], missing: Collection[str], block: Block
) -> NDArray:
    flags = np.empty((block.frame.height, len(fields)), np.int8)
    for j, (each, name) in enumerate(zip(fields, names, strict=True)):
        # A form's export marks a class with its own name.
        meanings = {canonical(name): 1} | _FLAGS | dict.fromkeys(missing, UNKNOWN)
        if (cells := each(block.frame)).dtype.is_nested():
            raise WeaklyError(f"Column {each.name!r} should hold flags, but holds {cells.dtype}.")
        cells = (
            cells.cast(pl.String).fill_null("").str.replace(r"[eE]\+0+$", "")
        )  # as NumPy saves 1
        codes = {cell: meanings.get(canonical(cell)) for cell in cells.unique(maintain_order=True)}
        if strays := [cell for cell, code in codes.items() if code is None]:
            raise WeaklyError(
                f"Column {each.name!r}: {strays[0]!r} on row "
                f"{block.start + cells.to_list().index(strays[0]) + 1:,} is not a flag. "
                "Use 1 and 0, yes and no, or x, and a blank where unknown."
            )
        flags[:, j] = cells.replace_strict(codes, return_dtype=pl.Int8).to_numpy()
    return flags


def _count_flags(read: Reader, block: Block) -> dict[str, int]:
    flags, kinds = read(block), {"yes": 1, "no": 0, "blank": _BLANK, "unknown": UNKNOWN}
    counts = {kind: int((flags == value).sum()) for kind, value in kinds.items()}
    return counts | {"unmarked": int((flags != 1).all(axis=1).sum())}


def _flagged(read: Reader, places: list[int], width: int, is_marked: bool, block: Block) -> NDArray:
    flags, is_class = read(block), np.array(places) != UNKNOWN
    has_none = (flags[:, ~is_class] == 1).any(axis=1, keepdims=True)
    blanks_lack = has_none | (is_marked & (flags == 1).any(axis=1, keepdims=True))
    flags = np.where(flags == _BLANK, np.where(blanks_lack, 0, UNKNOWN), flags)
    matrix = np.full((len(flags), width), UNKNOWN, np.int8)
    matrix[:, np.array(places)[is_class]] = flags[:, is_class]
    return matrix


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


def _distinct(values: Iterable[Any]) -> tuple[list[Cell], NDArray]:
    """The distinct cells, and the place of each value among them."""
    places: dict[Cell, int] = {}
    codes = np.array([places.setdefault(_cell(each), len(places)) for each in values], int)
    return list(places), codes


def _names(cell: Cell, classes: Sequence[Any], missing: Collection[str]) -> Sequence[Any] | None:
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


@dataclass(frozen=True)
class _Meaning:
    """Turns cells into rows of the matrix. It holds no cells, so it is cheap to send."""

    where: str
    classes: Sequence[Any]
    missing: Collection[str]
    places: Sequence[int] | None  # of the classes that 0, 1, … stand for, or that flags are of
    are_flags: bool

    def __call__(self, cells: Sequence[Cell], rows: Iterable[int]) -> NDArray:
        """`rows` are where the cells are, for an error."""
        find, matrix = (
            class_finder(self.classes),
            np.full((len(cells), len(self.classes)), UNKNOWN, np.int8),
        )
        aliases = dict.fromkeys(("-1", *self.missing), UNKNOWN)
        if all(isinstance(each, str) for each in self.classes):
            aliases |= {str(number): code for number, code in enumerate(self.places or ())}
        for flags, cell, row in zip(matrix, cells, rows, strict=True):
            if (names := _names(cell, self.classes, self.missing)) is None:
                continue
            if self.are_flags:
                flags[self.places or slice(None)] = [
                    _ENTRIES.get(canonical(n), UNKNOWN) for n in names
                ]
                continue
            codes = [aliases.get(canonical(n)) if (c := find(n)) is None else c for n in names]
            if None in codes:
                stray = names[codes.index(None)]
                raise WeaklyError(
                    f"{self.where}: {stray!r} on row {row + 1:,} is not a class. "
                    + nearest(stray, self.classes)
                )
            had = [code for code in codes if code is not None and code != UNKNOWN]
            if had or all(isinstance(n, str) and canonical(n) == "none" for n in names):
                flags[:], flags[had] = 0, 1
        return matrix


@dataclass
class _Lists(LabelSets):
    """A cell for each answer, which lists its classes or is a row of an indicator matrix."""

    table: Table
    where: str
    first_rows: dict[Cell, int]  # of each distinct cell
    missing: frozenset[str]

    def classes(self) -> list[Any]:
        if (width := self._n_flags(())) > 1:
            return _checked(list(range(width)))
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
        is_text = any(isinstance(cell, str) and names for cell, names in lists.items())
        return typed_classes(classes_in(map(str, names))) if is_text else classes_in(names)

    def _lists(self, classes: Sequence[Any]) -> dict[Cell, Sequence[Any]]:
        lists = {cell: _names(cell, classes, self.missing) for cell in self.first_rows}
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

    def _meaning(self, classes: Sequence[Any], order: Sequence[Any] | None) -> _Meaning:
        if width := self._n_flags(classes):
            _check_width(width, classes, self.where)
            entries = {canonical(n) for names in self._lists(classes).values() for n in names}
            if entries == {"1", "-1"}:
                _warn_of_signs(self.where)
        elif {-1, "-1"} & self.first_rows.keys() and class_finder(classes)(-1) is None:
            warn_of_marks([-1])
        places = None if order is None else _places(classes, order)
        return _Meaning(self.where, classes, self.missing, places, bool(width))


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


@dataclass
class _Values(_Lists):
    """Cells that were given by value, for all rows or for some."""

    rows: NDArray
    codes: NDArray  # each row's place among the distinct cells
    columns: list[str] = field(default_factory=list)

    @staticmethod
    def given(values: Iterable[Any], rows: NDArray, table: Table, name: str) -> "_Values":
        cells, codes = _distinct(values)
        first_rows = dict(zip(cells, _firsts(rows, codes), strict=True))
        return _Values(table, name, first_rows, _missing(table), rows, codes)

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        matrix = self._meaning(classes, order)(list(self.first_rows), self.first_rows.values())
        return partial(_answered, self.rows, self.codes, matrix)


def _firsts(rows: NDArray, codes: NDArray) -> list[int]:
    return rows[np.unique(codes, return_index=True)[1]].tolist()


def _answered(rows: NDArray, codes: NDArray, distinct: NDArray, block: Block) -> NDArray:
    matrix = np.full((block.frame.height, distinct.shape[1]), UNKNOWN, np.int8)
    here = (rows >= block.start) & (rows < block.start + len(matrix))
    matrix[rows[here] - block.start] = distinct[codes[here]]
    return matrix


@dataclass
class _Column(_Lists):
    """Cells in the table, where a labelling tool may keep several people's for one row."""

    question: Question
    has_several: bool  # whether any row has several answers

    def __post_init__(self) -> None:
        self.columns = [self.question.field.name]

    @staticmethod
    def surveyed(question: Question, table: Table) -> "_Column":
        first_rows: dict[Cell, int] = {}
        where, missing, n = f"Column {question.field.name!r}", _missing(table), Counter[str]()
        for firsts, counts in table.blocks.map(partial(_survey, question)):
            for cell, row in firsts.items():
                first_rows.setdefault(cell, row)
            n.update(counts)
        if n["empty"] and "[]" not in missing:
            if is_from_doccano(table) and not n["unanswered"]:
                missing |= {"[]"}
                warn(
                    f"{where}: {n['empty']:,} row(s) have no label, and are taken to be unlabeled, "
                    "as doccano writes the same for a row that nobody has seen. "
                    "Give the label 'none' to rows that have no class."
                )
            elif not n["unanswered"] and n["empty"] > table.height / 2:
                warn(
                    f"{where}: {n['empty']:,} of {table.height:,} rows have an empty list, and are "
                    "taken to have no class. If they are unlabeled, make them null, or pass "
                    "--missing '[]'."
                )
        return _Column(table, where, first_rows, missing, question, bool(n["several"]))

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        meaning = self._meaning(classes, order)
        read = partial(_agreed, self.question, meaning)
        if self.has_several:
            rows = np.concatenate(list(self.table.blocks.map(partial(_disputed, read))))
            if len(rows):
                warn(
                    f"{self.where}: {len(rows):,} row(s) have answers that disagree, the first on "
                    f"row {rows[0] + 1:,}. There, the classes in dispute are taken to be unknown."
                )
        warn_of_disputed_tasks(self.columns[0], partial(_as_texts, read), self.table)
        return partial(_matrix_of, read)


def _survey(question: Question, block: Block) -> tuple[dict[Cell, int], dict[str, int]]:
    rows, answers = choices(question, block)
    cells, codes = _distinct(answers)
    if len(cells) > limits.LIMITS["classes"]:  # a column of prose must not fill the memory
        limits.check("classes", len({n for cell in cells for n in _names(cell, (), ()) or ()}))
    n_answers = np.bincount(rows, minlength=block.frame.height)
    counts = {
        "empty": int(np.array([cell in ((), "[]") for cell in cells], bool)[codes].sum()),
        "unanswered": int((n_answers == 0).sum()),
        "several": int((n_answers > 1).sum()),
    }
    return dict(zip(cells, _firsts(block.start + rows, codes), strict=True)), counts


def _agreed(question: Question, meaning: _Meaning, block: Block) -> tuple[NDArray, NDArray]:
    """The matrix, with UNKNOWN where answers disagree, and the rows on which they do."""
    rows, answers = choices(question, block)
    cells, codes = _distinct(answers)
    said = meaning(cells, _firsts(block.start + rows, codes))[codes]
    has, lacks = np.zeros((2, block.frame.height, len(meaning.classes)), bool)
    for seen, value in (has, 1), (lacks, 0):
        answer, code = np.nonzero(said == value)
        seen[rows[answer], code] = True
    return np.where(has == lacks, np.int8(UNKNOWN), has), np.flatnonzero((has & lacks).any(axis=1))


def _matrix_of(read: Reader, block: Block) -> NDArray:
    return read(block)[0]


def _disputed(read: Reader, block: Block) -> NDArray:
    return block.start + read(block)[1]


def _as_texts(read: Reader, block: Block) -> pl.Series:
    """Equal for equal rows of the matrix, and empty for unlabeled ones."""
    return pl.Series([row.tobytes().hex() * bool(row.max() != UNKNOWN) for row in read(block)[0]])
