"""What every encoder of a column offers, and how their features are laid side by side."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from weakly.compute.arrays import as_csr


class ColumnEncoder(Protocol):
    """Turns a column into features. A row's features depend on that row alone."""

    kind: ClassVar[str]  # embedding, number, category, vector or text

    @property
    def column(self) -> str: ...

    @property
    def width(self) -> int: ...

    def encode(self, frame: pl.DataFrame) -> Any:
        """Rows × `width`, as float32: a CSR array for text, and otherwise dense."""

    def names(self, frame: pl.DataFrame) -> list[str]:
        """What to call each feature."""


class Span(NamedTuple):
    """The features from `start` to before `stop`, which one `ColumnEncoder` makes."""

    column: str
    kind: str
    start: int
    stop: int


def side_by_side(matrices: Sequence[Any]) -> Any:
    """One matrix, which is CSR if any of them is. The dense ones come first."""
    if len(matrices) == 1:
        return matrices[0]
    dense = [matrix for matrix in matrices if not sparse.issparse(matrix)]
    if len(dense) == len(matrices):
        return np.hstack(dense)
    leading = [as_csr(np.hstack(dense))] if dense else []
    return sparse.hstack([*leading, *matrices[len(dense) :]], "csr")
