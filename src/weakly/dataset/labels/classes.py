"""The classes of a fit, and the labels that name them."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from weakly.base import limits
from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import (
    MISSING,
    NO_WORDS,
    ONE_CLASS,
    UNKNOWN,
    YES_WORDS,
    as_list,
    canonical,
    class_code,
    class_codes,
    class_finder,
    classes_in,
    holds_several,
    listed_in,
    not_a_label,
)
from weakly.dataset.labels.column import LabelColumn
from weakly.tables import Block, Reader, Table, by_position

_PRINTED_NULLS = ("nan", "<na>")  # what a null turns into in an array of text
_LISTS = (list, tuple, set, np.ndarray)


class Numbering(NamedTuple):
    """What labels such as 0 and 1 stand for, where the classes have names."""

    classes: Sequence[Any] | None = None  # in the user's order
    pos_label: Any = None
    rest: Sequence[Any] = ()  # other names for a class such as `not spam`


def as_labels(y: Any, X: Any = None) -> list[Any]:
    """One plain value for each row of the table `X`, as the user gave both."""
    warn_of_order(y, X, "y")
    if not (hasattr(y, "__len__") or hasattr(y, "shape")):
        y = np.asarray(y)
    shape = getattr(y, "shape", [0])
    if len(shape) == 2 and shape[1] > 1:
        raise WeaklyError(f"y has {shape[1]} columns, but should be a 1d array. {ONE_CLASS}")
    labels = as_list(y if len(shape) == 1 else column_or_1d(y, warn=True))
    if any(issubclass(each, _LISTS) for each in set(map(type, labels))):
        return [_sole_label(label, row) for row, label in enumerate(labels)]
    return labels


def _sole_label(label: Any, row: int) -> Any:
    if not isinstance(label, _LISTS):
        return label
    labels = [_sole_label(each, row) for each in as_list(label)]
    if len(set(labels)) > 1:
        raise WeaklyError(f"y has several labels on row {row + 1:,}: {quoted(labels)}. {ONE_CLASS}")
    return labels[0] if labels else None


def warn_of_order(values: Any, X: Any, name: str) -> None:
    """pandas lines rows up by their index, so its users may expect that here."""
    if not (hasattr(values, "iloc") and hasattr(X, "iloc")) or values.index.equals(X.index):
        return
    if len(values) == len(X) and set(values.index) == set(X.index):
        warn(
            f"{name} has the table's index in another order, but rows are matched by position. "
            f"To match them by index, pass {name}.loc[X.index]."
        )


def label_codes(y: Any, classes: Sequence[Any], numbering: Numbering, X: Any = None) -> NDArray:
    """Each label's place in `classes`, or UNKNOWN. `X` is the table as the user gave it."""
    labels = as_labels(y, X)
    aliases = _aliases(dict.fromkeys(labels), classes, numbering)
    return class_codes(labels, classes, "y (null where unknown)", aliases=aliases)


def labels_reader(
    y: Any, classes: Sequence[Any], table: Table, numbering: Numbering, X: Any = None
) -> Reader | None:
    """As `label_codes`, for each block. `y` may be a column's name."""
    column = LabelColumn.of(table, y) if isinstance(y, str) else y
    if not isinstance(column, LabelColumn):
        return None if y is None else by_position(label_codes(y, classes, numbering, X), table, "y")
    silent = {canonical(value) for value in table.options.missing}
    labels = [each for each in column.distinct if canonical(each) not in silent]
    # Up to release 0.2.0, the text ['spam'] made a class of that very name.
    aliases = {
        canonical(n): code for code, each in enumerate(classes) for n in listed_in(str(each))
    }
    return partial(
        _labels_in, column, classes, aliases | _aliases(labels, classes, numbering), silent
    )


def _labels_in(
    column: LabelColumn,
    classes: Sequence[Any],
    aliases: dict[str, int],
    silent: set[str],
    block: Block,
) -> NDArray:
    values, find = column(block), class_finder(classes)
    distinct = values.drop_nulls().unique(maintain_order=True)
    codes = []
    for label in distinct:
        code = UNKNOWN if canonical(label) in silent else find(label)
        if code is None and (code := aliases.get(canonical(label))) is None:
            row = block.start + values.to_list().index(label)
            raise not_a_label(label, row, classes, f"Column {column.name!r}")
        codes.append(code)
    if not codes:
        return np.full(len(values), UNKNOWN, np.int16)
    return values.replace_strict(distinct, codes, default=UNKNOWN, return_dtype=pl.Int16).to_numpy()


def _aliases(
    labels: Collection[Any], classes: Sequence[Any], numbering: Numbering
) -> dict[str, int]:
    """The codes of labels that don't spell a class, by their canonical form."""
    find, keys = class_finder(classes), {canonical(each) for each in labels}
    is_named = all(isinstance(name, str) for name in classes)
    aliases = _named_aliases(labels, classes, numbering) if is_named else {}
    # Beside just one other label, −1 may as well be the opposite class.
    if "-1" in keys and find(-1) is None and len(keys - {"-1", *MISSING}) > 1:
        warn_of_marks([-1])
        aliases["-1"] = UNKNOWN
    return aliases


def _named_aliases(
    labels: Collection[Any], classes: Sequence[Any], numbering: Numbering
) -> dict[str, int]:
    """Numbers and flags that stand for named classes, and any other label for `not spam`."""
    find, rest, aliases = class_finder(classes), rest_class(classes), {}
    if (listed := numbering.classes) is not None:
        codes = [find(name) for name in listed]
        if len(codes) == len(classes) and set(codes) == set(range(len(classes))):
            aliases = {str(number): code for number, code in enumerate(codes) if code is not None}
    if len(classes) == 2:
        meanings_of_one = [  # the first that is known decides
            *(
                code if canonical(name) in YES_WORDS else 1 - code
                for code, name in _flags_among(classes)
            ),
            find(numbering.pos_label),
            aliases.get("1"),
            None if rest is None else 1 - rest,
        ]
        if known := [code for code in meanings_of_one if code is not None and code != UNKNOWN]:
            aliases = dict.fromkeys(YES_WORDS, known[0]) | dict.fromkeys(NO_WORDS, 1 - known[0])
    if rest is not None:
        aliases |= dict.fromkeys(map(canonical, numbering.rest), rest)
    if rest is not None and 1 - rest in map(find, labels):
        others = [each for each in labels if find(each) is None and canonical(each) != "-1"]
        others = [
            each for each in others if not holds_several(each, [canonical(classes[1 - rest])])
        ]
        if len(others) > 1:
            warn(f"The labels {quoted(others)} all count as {classes[rest]!r}.")
        aliases = dict.fromkeys(map(canonical, others), rest) | aliases
    return aliases


def _flags_among(classes: Sequence[Any]) -> list[tuple[int, Any]]:
    """Classes such as `yes` and `false`. A lone letter, as in M and F, may mean anything."""
    words = {"yes", "true", "no", "false"}
    return [(code, name) for code, name in enumerate(classes) if canonical(name) in words]


def rest_class(classes: Sequence[Any]) -> int | None:
    """The code of `not spam`, where the only other class is `spam`."""
    if len(classes) != 2:
        return None
    return next((code for code in (0, 1) if classes[code] == f"not {classes[1 - code]}"), None)


def classes_of(y: Any, table: Table) -> list[Any]:
    """The classes that labels name, when nothing else names them."""
    column = LabelColumn.of(table, y) if isinstance(y, str) else y
    if not isinstance(column, LabelColumn):
        return _classes_among(dict.fromkeys(y))
    labels, silent = column.distinct, {canonical(value) for value in table.options.missing}
    limits.check("classes", len(labels))
    given = [each for each in labels if canonical(each) not in silent]
    if table.untyped and None not in labels and (doubtful := doubtful_labels(given)):
        raise WeaklyError(
            f"In column {column.name!r}, {doubtful[0]!r} could be a class or a missing label. "
            f"Pass --missing {doubtful[0]}, or name all the classes with --classes."
        )
    classes = _classes_among(given)
    return typed_classes(classes) if table.untyped else classes


def doubtful_labels(labels: Collection[Any]) -> list[Any]:
    """Spellings of a missing value that are also the names of things."""
    spellings = set(MISSING) - {"", "?", "none", *_PRINTED_NULLS}
    return [each for each in labels if isinstance(each, str) and canonical(each) in spellings]


def _classes_among(labels: Collection[Any]) -> list[Any]:
    if any(isinstance(v, float) and v == v and not v.is_integer() for v in labels):
        raise WeaklyError("Unknown label type: y is continuous, but must hold classes.")
    keys = {canonical(each) for each in labels}
    if several := [each for each in labels if holds_several(each, keys)]:
        raise WeaklyError(
            f"{several[0]!r} is several labels. {ONE_CLASS} "
            "If it is one class, name all the classes: `classes`, or --classes."
        )
    marks = [each for each in labels if isinstance(each, str) and canonical(each) in _PRINTED_NULLS]
    doubtful, others = doubtful_labels(labels), keys - {"-1", *MISSING}
    is_a_scale = others <= {"1"} or any(key[0] == "-" and key[1:].isdecimal() for key in others)
    if "-1" in keys and not is_a_scale:
        # −1, 0 and 1 are as often negative, neutral and positive as two classes and a mark.
        minus_ones = [each for each in labels if canonical(each) == "-1"]
        (doubtful if others <= {"0", "1"} else marks).extend(minus_ones)
    if marks:
        warn_of_marks(marks)
    if doubtful:
        warn(
            f"The label {quoted(doubtful)} is taken to be a class. If it marks unlabeled rows, "
            "name the real classes: `classes`, or --classes."
        )
    return classes_in(each for each in labels if each not in marks)


def warn_of_marks(marks: Sequence[Any]) -> None:
    warn(
        f"Rows labelled {quoted(map(canonical, marks))} are taken to be unlabeled. "
        "If that is a class, name all the classes: `classes`, or --classes."
    )


def typed_classes(names: Sequence[Any]) -> list[Any]:
    """Classes that came as text: numbers, if all of them are written as such."""
    keys = [canonical(name) for name in names]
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
    return classes, class_code(1 if pos_label is None else pos_label, classes, "pos_label")
