"""What every form of label sets offers: its classes, and a reader of its matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import UNKNOWN, as_list, canonical, class_code
from weakly.tables import Block, Reader, Table


class LabelSets(ABC):
    columns: list[str]  # those of the table that it reads

    @abstractmethod
    def classes(self) -> list[Any]:
        """The sorted classes that it names, for when nothing else names them."""

    @abstractmethod
    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        """Gives a block's matrix, whose columns are the sorted `classes`.

        `order` lists the classes as the user did, which is how an indicator matrix's columns run.
        """

    def labels(
        self, classes: Sequence[Any], order: Sequence[Any] | None, *otherwise: Any
    ) -> Reader:
        """As `reader`, where a row that lacks all other classes has `otherwise`, if that is set."""
        read, keys = self.reader(classes, order), {canonical(n) for n in otherwise if n is not None}
        is_rest = np.array([canonical(name) in keys for name in classes])
        return partial(_with_rest, read, is_rest) if 0 < is_rest.sum() < len(classes) else read


def _with_rest(read: Reader, is_rest: NDArray, block: Block) -> NDArray:
    matrix = read(block).copy()
    others = matrix[:, ~is_rest]
    matrix[np.ix_((others == 0).all(axis=1), is_rest)] = 1
    # Columns of flags may have none for it.
    matrix[(others == 1).any(axis=1, keepdims=True) & is_rest & (matrix == UNKNOWN)] = 0
    return matrix


def column_codes(classes: Sequence[Any], order: Sequence[Any] | None) -> list[int]:
    """The class of each column of an indicator matrix."""
    if order is None:
        return list(range(len(classes)))
    return [class_code(each, classes, "`classes`") for each in as_list(order)]


def check_width(width: int, classes: Sequence[Any], where: str) -> None:
    if width != len(classes):
        raise WeaklyError(
            f"{where} has {width:,} flag(s) a row, but there are {len(classes):,} classes: "
            f"{quoted(classes)}. Give one for each, or lists of their names."
        )


def missing_in(table: Table) -> frozenset[str]:
    return frozenset(map(canonical, table.options.missing))


def warn_of_signs(where: str) -> None:
    warn(f"{where} never says that a row lacks a class. -1 means unknown: for no, use 0.")
