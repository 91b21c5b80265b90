"""scikit-learn's indicator matrix, dense or sparse."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.dataset.labels.sets.base import LabelSets, check_width, column_codes, warn_of_signs
from weakly.tables import Block, Reader, Table, by_position


@dataclass
class Matrix(LabelSets):
    table: Table
    name: str
    values: Any
    columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.values.ndim != 2:
            raise WeaklyError(f"{self.name} has shape {self.values.shape}, not rows × classes.")
        by_position(range(self.values.shape[0]), self.table, self.name)

    def classes(self) -> list[Any]:
        return list(range(self.values.shape[1]))

    def reader(self, classes: Sequence[Any], order: Sequence[Any] | None = None) -> Reader:
        check_width(self.values.shape[1], classes, self.name)
        columns = np.argsort(column_codes(classes, order))
        if sparse.issparse(self.values):
            flags = sparse.csr_array(self.values, copy=True)
            flags.data = self._entries(flags.data, flags.indptr)
            return partial(_dense_rows, flags[:, columns])
        values = np.ma.asarray(self.values)
        starts = np.arange(len(values)) * len(classes)
        entries = np.where(values.mask, np.int8(UNKNOWN), values.data)
        flags = self._entries(np.ravel(entries), starts).reshape(values.shape)
        if flags.all() and (values == -1).any():
            warn_of_signs(self.name)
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
