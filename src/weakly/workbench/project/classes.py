"""The classes, and a row's label in its three forms: on the page, on a sheet and as codes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, class_finder, join_labels, split_labels
from weakly.dataset.labels.classes import Numbering, labels_reader
from weakly.dataset.labels.sets import as_label_sets, label_matrix
from weakly.tables import Table
from weakly.tables.sheet import SKIPPED

Label = str | list[str]  # SKIPPED, or a class's name, or with several labels a row a list of them


@dataclass(frozen=True)
class Classes:
    values: list[Any]  # as the rules file has them, in its order, which is that of the codes
    multilabel: bool
    otherwise: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A job is sent to the worker without `find`, which can't be pickled."""
        return Classes, (self.values, self.multilabel, self.otherwise)

    @cached_property
    def names(self) -> list[str]:
        return [str(each) for each in self.values]

    @cached_property
    def find(self) -> Callable[[Any], int | None]:
        return class_finder(self.values)

    def name_of(self, value: Any) -> str | None:
        """The name of a class, however it is spelt."""
        code = self.find(value)
        return None if code is None or code == UNKNOWN else self.names[code]

    def checked(self, label: Label) -> Label:
        """A label that the page sent, with its classes in order."""
        if label == SKIPPED:
            return label
        if isinstance(label, list) != self.multilabel:
            raise WeaklyError("The setup has changed: how many classes a row has is no longer so.")
        if stray := [name for name in names_in(label) if name not in self.names]:
            raise WeaklyError(f"There is no class {stray[0]!r} now.")
        return [name for name in self.names if name in label] if self.multilabel else label

    def _parts(self, answer: str) -> list[str] | None:
        return split_labels(answer, self.values) if self.multilabel else [answer]

    def strays_in(self, answer: str) -> list[str]:
        """The names in a sheet's cell that are no class."""
        return [part for part in self._parts(answer) or () if self.find(part) is None]

    def read(self, answer: str) -> Label:
        """From a sheet's cell."""
        if strays := self.strays_in(answer):
            raise WeaklyError(f"{strays[0]!r} is not a class.")
        parts = self._parts(answer)
        found = list(map(self.name_of, parts or ()))
        if parts is None or None in found:
            return SKIPPED
        return [name for name in self.names if name in found] if self.multilabel else str(found[0])

    def written(self, label: Label) -> str:
        return join_labels(label, self.values) if isinstance(label, list) else label

    def in_column(self, table: Table, column: str | None, pos_label: Any = None) -> NDArray:
        """Each row's code, or rows × classes, as a fit reads them. With no column, all unknown."""
        if column is None:
            shape = (table.height, len(self.values)) if self.multilabel else (table.height,)
            return np.full(shape, UNKNOWN, np.int16)
        if self.multilabel:
            sets = as_label_sets(column, table)
            reader: Any = sets.labels(self.values, self.values, self.otherwise)
        else:
            reader = labels_reader(column, self.values, table, Numbering(self.values, pos_label))
        return np.concatenate(list(table.blocks.map(reader)))

    def overlaid(self, y: NDArray, labels: Mapping[int, Label]) -> NDArray:
        y, given = y.copy(), list(labels.values())
        if given and self.multilabel:
            y[list(labels)] = label_matrix(
                list(map(set, given)), self.values, None, None, self.otherwise
            )
        elif given:
            y[list(labels)] = list(map(self.find, given))
        return y

    def label_of(self, codes: NDArray) -> Label | None:
        """From one row of such an array."""
        if (codes == UNKNOWN).all():
            return None
        return list(compress(self.names, codes == 1)) if self.multilabel else self.names[codes]


def names_in(label: Label) -> list[str]:
    return label if isinstance(label, list) else [] if label == SKIPPED else [label]
