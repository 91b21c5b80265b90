"""A column of flags for each class, in the table or in a data frame of its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.names import (
    MARKS,
    MISSING,
    NO_WORDS,
    UNKNOWN,
    YES_WORDS,
    canonical,
    class_finder,
    classes_in,
    none_beside_a_class,
)
from weakly.dataset.labels.classes import typed_classes
from weakly.dataset.labels.sets.base import LabelSets, missing_in, warn_of_signs
from weakly.tables import Block, Reader, Table, by_position
from weakly.tables.nested import Field

_BLANK = -2  # a flag, until it is known whether blanks mean "lacks"
_FORMS = (
    "Labels are either a column of flags for each class, named as it is, "
    "or one column that lists a row's classes, as in bug;billing."
)
FLAGS = (
    dict.fromkeys((*MISSING, "-1"), UNKNOWN)
    | dict.fromkeys(("", "-", "none", "nan"), _BLANK)
    | dict.fromkeys(YES_WORDS + MARKS, 1)
    | dict.fromkeys(NO_WORDS, 0)
)


@dataclass
class Flags(LabelSets):
    """A column for each class. One more, named `none`, may mark the rows that have no class."""

    table: Table
    name: str
    names: list[Any]  # the class of each field
    fields: list[Field]
    own: Table | None = None  # where the fields are, if not in the table

    def __post_init__(self) -> None:
        self.columns = [each.name for each in self.fields if self.own is None]

    def classes(self) -> list[Any]:
        return typed_classes(classes_in(each for each in self.names if canonical(each) != "none"))

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        source, places = self.own or self.table, self._places(classes)
        flags = partial(_flags_in, self.fields, self.names, missing_in(source))
        n = source.blocks.sum(partial(_count_flags, flags))
        has_only_marks = bool(n["yes"] and not n["no"])
        if has_only_marks and n["blank"]:
            warn(
                f"Columns {quoted(each.name for each in self.fields)} hold only marks and blanks. "
                f"On a row with a mark, a blank means no, and the {n['unmarked']:,} row(s) with no "
                "mark are unlabeled. Mark any that have no class in a further column, named 'none'."
            )
        elif has_only_marks and n["unknown"]:
            warn_of_signs(self.name)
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
                    + f"{nearest(name, classes)} {_FORMS}"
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
        meanings = {canonical(name): 1} | FLAGS | dict.fromkeys(missing, UNKNOWN)
        if (cells := each(block.frame)).dtype.is_nested():
            raise WeaklyError(f"Column {each.name!r} should hold flags, but holds {cells.dtype}.")
        # NumPy saves a 1 as 1.0e+00.
        cells = cells.cast(pl.String).fill_null("").str.replace(r"[eE]\+0+$", "")
        codes = {cell: meanings.get(canonical(cell)) for cell in cells.unique(maintain_order=True)}
        if strays := [cell for cell, code in codes.items() if code is None]:
            raise WeaklyError(
                f"Column {each.name!r}: {strays[0]!r} on row "
                f"{block.start + cells.to_list().index(strays[0]) + 1:,} is not a flag. "
                f"Use 1 and 0, yes and no, or x, and a blank where unknown. {_FORMS}"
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
    if (is_both := has_none[:, 0] & (flags[:, is_class] == 1).any(axis=1)).any():
        raise none_beside_a_class(block.start + int(is_both.argmax()))
    blanks_lack = has_none | (is_marked & (flags == 1).any(axis=1, keepdims=True))
    flags = np.where(flags == _BLANK, np.where(blanks_lack, 0, UNKNOWN), flags)
    matrix = np.full((len(flags), width), UNKNOWN, np.int8)
    matrix[:, np.array(places)[is_class]] = flags[:, is_class]
    return matrix
