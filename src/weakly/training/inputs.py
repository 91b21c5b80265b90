"""The arguments of a fit, checked and lined up with the table's blocks."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from weakly import limits
from weakly.errors import WeaklyError, listed, nearest
from weakly.names import MISSING, UNKNOWN, as_list, class_codes, class_finder, classes_in, fold
from weakly.rules import Rules
from weakly.rules.voters import codes_of
from weakly.tables import Block, Table
from weakly.tables.view import View
from weakly.training.rows import Rows
from weakly.votes import Votes
from weakly.votes.ballot import places

Reader = Callable[[Block], Any]  # gives something about each row of a block


@dataclass(frozen=True)
class RowMaker:
    """Turns a block of the table into `Rows`. What has no reader is unknown or false."""

    features: View
    readers: Mapping[str, Reader]  # of votes, y, listed and chosen
    classes: list[Any]  # sorted: the codes of votes and labels both index these
    first_extra: int | None = None  # set for a table of further positives

    def __call__(self, block: Block) -> Rows:
        n, is_extra = block.frame.height, self.first_extra is not None
        read = {name: reader(block) for name, reader in self.readers.items()}
        return Rows(
            self.features(block.frame),
            _in_order(read["votes"], self.classes) if "votes" in read else None,
            np.arange(n) + block.start + (self.first_extra or 0),
            read.get("y", np.full(n, UNKNOWN)),
            read.get("listed", np.full(n, is_extra)),
            np.full(n, is_extra),
            read.get("chosen", np.zeros(n, bool)),
        )


def _in_order(votes: Votes, classes: list[Any]) -> Votes:
    label = places(votes.classes, classes)[votes.ballot.label]
    return Votes(votes.matrix, replace(votes.ballot, classes=classes, label=label))


def by_position(values: Any, table: Table, what: str) -> Reader:
    if len(values) != table.height:
        raise WeaklyError(f"{what} has {len(values):,} rows, but the table has {table.height:,}.")
    return partial(_rows_of, values)


def _rows_of(values: Any, block: Block) -> Any:
    return values[block.start : block.start + block.frame.height]


def votes_reader(rules: Rules | None, votes: Votes | None, table: Table) -> Reader | None:
    if rules is not None:
        return rules._reader(table)
    return None if votes is None else by_position(votes, table, "`votes`")


def as_labels(y: Any) -> list[Any]:
    if not hasattr(y, "__len__"):
        y = np.asarray(y)
    if len(getattr(y, "shape", [0])) != 1:
        y = column_or_1d(y, warn=True)
    return as_list(y)


def labels_reader(y: Any, classes: Sequence[Any], table: Table) -> Reader:
    """`y` is a column's name, or a list of labels."""
    if isinstance(y, str):
        return partial(_labels_in, table.find(y), classes, table.options.missing)
    return by_position(class_codes(y, classes, "y (null where unknown)"), table, "y")


def _labels_in(
    column: str, classes: Sequence[Any], missing: Sequence[str], block: Block
) -> NDArray:
    try:
        return codes_of(block.frame[column], classes, block.start, missing)
    except WeaklyError as error:
        raise WeaklyError(f"Column {column!r}: {error}") from None


def with_answers(reader: Reader | None, answers: Mapping[int, int]) -> dict[str, Reader]:
    """Readers that add the labels of chosen rows, given by row number, to those of `reader`."""
    rows, codes = np.array(sorted(answers.items()), dtype=int).reshape(-1, 2).T
    return {
        "y": partial(_answered, reader, rows, codes),
        "chosen": lambda block: _answered(None, rows, codes, block) != UNKNOWN,
    }


def _answered(reader: Reader | None, rows: NDArray, codes: NDArray, block: Block) -> NDArray:
    y = np.full(block.frame.height, UNKNOWN) if reader is None else reader(block).copy()
    here = (rows >= block.start) & (rows < block.start + len(y))
    y[rows[here] - block.start] = codes[here]
    return y


def is_table(positives: Any) -> bool:
    """Whether `positives` holds rows of its own, unlike a mask or a column's name."""
    if isinstance(positives, Table | os.PathLike | pl.LazyFrame | dict):
        return True
    if isinstance(positives, list):
        return bool(positives) and isinstance(positives[0], dict | list)
    return len(getattr(positives, "shape", ())) == 2


def mask_reader(positives: Any, table: Table) -> Reader:
    if isinstance(positives, str):
        view = table.view({positives: "flag"})
        return lambda block: view(block.frame).to_series().fill_null(False).to_numpy()
    codes = class_codes(positives, [False, True], "`positives` must be a mask or a table")
    return by_position(codes == 1, table, "The mask of positives")


def ids_of(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().str.to_lowercase().str.replace(r"\.0+$", "")


def match_ids(table: Table, further: Table, column: str) -> tuple[Reader, Table]:
    """A reader of the rows whose id `further` lists, and its rows that the table lacks."""
    here, frame = table.find(column), pl.concat(block.frame for block in further.blocks)
    ids = ids_of(frame[further.find(column)])
    wanted = ids.drop_nulls().unique().to_list()

    def is_listed(block: Block) -> NDArray:
        return ids_of(block.frame[here]).is_in(wanted).fill_null(False).to_numpy()

    found = pl.concat(table.blocks.map(lambda b: ids_of(b.frame[here].filter(is_listed(b)))))
    rest = frame.filter(~ids.is_in(found.unique().to_list()).fill_null(False))
    return is_listed, with_rows(further, rest)


def with_rows(table: Table, frame: pl.DataFrame) -> Table:
    """`frame`, to be typed as the rows of `table` are."""
    plain = Table.of(frame)
    return replace(
        table, blocks=plain.blocks, schema=plain.schema, height=plain.height, _tallies={}
    )


def classes_of(y: Any, table: Table) -> list[Any]:
    """The classes that labels name, when nothing else names them."""
    if not isinstance(y, str):
        if any(isinstance(v, float) and v == v and not v.is_integer() for v in y):
            raise WeaklyError("Unknown label type: y is continuous, but must hold classes.")
        return classes_in(dict.fromkeys(y))
    column = table.find(y)
    distinct = table.blocks.map(lambda block: block.frame[column].unique(maintain_order=True))
    values = pl.concat(distinct).unique(maintain_order=True)
    limits.check("classes", len(values))
    silent = {fold(value) for value in table.options.missing}
    classes = classes_of([value for value in values if fold(value) not in silent], table)
    if not table.untyped:
        return classes
    doubtful = [name for name in classes if fold(name) in set(MISSING) - {"none"}]
    if doubtful and not values.has_nulls():
        raise WeaklyError(
            f"In column {column!r}, {doubtful[0]!r} could be a class or a missing label. "
            f"Pass --missing {doubtful[0]}, or name all the classes with --classes."
        )
    return typed_classes(classes)


def typed_classes(names: Sequence[Any]) -> list[Any]:
    """Classes that came as text: numbers, if all of them are written as such."""
    keys = [fold(name) for name in names]
    are_whole = all(key.removeprefix("-").isdecimal() and key == str(int(key)) for key in keys)
    return sorted(map(int, keys)) if are_whole else list(names)


def settle_classes(
    found: Sequence[Any], pos_label: Any, has_positives: bool
) -> tuple[list[Any], int | None]:
    """All the classes, sorted, and the code of the known positives' class."""
    classes = list(found)
    if has_positives and len(classes) < 2:
        label = 1 if pos_label is None else pos_label
        if class_finder(classes)(label) in (None, UNKNOWN):
            classes.append(label)
        if len(classes) == 1:
            named = isinstance(classes[0], str)
            classes.append(f"not {classes[0]}" if named else type(classes[0])(not classes[0]))
    if len({isinstance(name, str) for name in classes}) > 1:
        raise WeaklyError("Say which class the known positives are: pos_label, or --pos-label.")
    if len(classes) < 2:
        raise WeaklyError(f"The labels name {len(classes)} class, but a classifier needs two.")
    limits.check("classes", len(classes))
    classes.sort()
    if not has_positives:
        return classes, None
    if pos_label is None and set(classes) != {0, 1}:
        raise WeaklyError(
            f"Say which of {listed(classes)} the known positives are: pos_label, or --pos-label."
        )
    code = class_finder(classes)(1 if pos_label is None else pos_label)
    if code in (None, UNKNOWN):
        raise WeaklyError(f"pos_label {pos_label!r} is not a class. {nearest(pos_label, classes)}")
    return classes, code
