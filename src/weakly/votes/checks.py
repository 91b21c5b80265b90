"""Checks on the matrices, labels and names that users give."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import as_list, is_null


def label_list(y: Any) -> list[Any]:
    if not hasattr(y, "__len__") and hasattr(y, "__array__"):
        y = np.asarray(y)
    if not hasattr(y, "__len__") or isinstance(y, str) or len(getattr(y, "shape", [0])) != 1:
        raise WeaklyError("y must be one column of labels, null where unknown.")
    return as_list(y)


def checked_classes(classes: Any, multilabel: bool = False) -> list[Any]:
    if isinstance(classes, str) or not hasattr(classes, "__iter__"):
        raise WeaklyError(f"`classes` must be a list of the classes, not {classes!r}.")
    classes = as_list(classes)
    if len(classes) < (1 if multilabel else 2) or any(map(is_null, classes)):
        raise WeaklyError(
            f"Votes need two classes or more, none of them null, but have [{quoted(classes)}]. "
            "Name them all in `classes`."
        )
    if len({isinstance(name, str) for name in classes}) > 1:
        raise WeaklyError("The classes mix text and numbers. Use one or the other.")
    refuse_repeats(classes, "class")
    return classes


def as_cells(matrix: Any) -> NDArray:
    """A Snorkel-style matrix as an array of numbers, rows × rules."""
    if sparse.issparse(matrix):
        raise WeaklyError(
            "A sparse matrix can't tell an abstention from class 0. Use Votes.from_long, "
            "or a dense matrix in which −1 abstains."
        )
    try:
        cells = np.asarray(matrix)
        if cells.dtype.kind in "OUS":
            cells = cells.astype(float)
    except ValueError as error:
        raise WeaklyError(
            "A vote matrix holds whole numbers, in rows of one length. For cells that hold the "
            "classes themselves, use Votes.from_table."
        ) from error
    if cells.dtype.kind == "c":
        raise WeaklyError("Complex data not supported: a vote matrix holds whole numbers.")
    if cells.dtype.kind not in "biuf":
        raise WeaklyError(f"A vote matrix holds whole numbers, not {cells.dtype}.")
    if cells.ndim != 2:
        raise WeaklyError(f"A vote matrix is rows × rules, not {cells.shape}. Reshape your data.")
    if not cells.shape[1]:  # scikit-learn's checks look for these words
        raise WeaklyError(
            f"No rules: 0 feature(s) (shape={cells.shape}) while a minimum of 1 is required."
        )
    return cells


def refuse_repeats(names: Sequence[Any], kind: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise WeaklyError(f"The {kind} {repeated[0]!r} is named twice.")
