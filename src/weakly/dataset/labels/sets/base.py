"""What every form of label sets offers: its classes, and a reader of its matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import as_list, canonical, class_code
from weakly.tables import Reader, Table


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
