"""The classes of a fit, and the labels that name them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from weakly import limits
from weakly.errors import WeaklyError, nearest, quoted
from weakly.names import MISSING, UNKNOWN, as_list, class_codes, class_finder, classes_in, fold
from weakly.rules.voters import codes_of
from weakly.tables import Block, Table
from weakly.tables.readers import Reader, by_position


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
            f"Say which of {quoted(classes)} the known positives are: pos_label, or --pos-label."
        )
    code = class_finder(classes)(1 if pos_label is None else pos_label)
    if code in (None, UNKNOWN):
        raise WeaklyError(f"pos_label {pos_label!r} is not a class. {nearest(pos_label, classes)}")
    return classes, code
