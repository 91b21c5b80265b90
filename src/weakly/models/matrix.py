"""A matrix whose leading columns are dense and the rest sparse, as numbers beside words are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


@dataclass(frozen=True)
class Matrix:
    """Products with the dense columns go through BLAS, many times faster than if stored as CSR."""

    dense: NDArray
    rest: sparse.csr_array

    @classmethod
    def of(cls, X: Any, dense_width: int = 0, dtype: Any = np.float64) -> Self:
        """All columns of an array are dense, and the first `dense_width` of a sparse matrix."""
        if isinstance(X, cls):
            return X
        if not sparse.issparse(X):
            return cls(np.asarray(X, dtype), sparse.csr_array((len(X), 0), dtype=dtype))
        X = sparse.csr_array(X).astype(dtype, copy=False)
        if not dense_width:
            return cls(np.empty((X.shape[0], 0), dtype), X)
        return cls(X[:, :dense_width].toarray(), X[:, dense_width:])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), self.dense.shape[1] + self.rest.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.dense.dtype

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.dense[rows], self.rest[rows])

    def __matmul__(self, weights: NDArray) -> NDArray:
        width = self.dense.shape[1]
        if not self.rest.shape[1]:
            return self.dense @ weights
        product = self.rest @ weights[width:]
        if width:
            product += self.dense @ weights[:width]
        return product

    def transposed_times(self, values: NDArray) -> NDArray:
        """Xᵀ · values."""
        if not self.rest.shape[1]:
            return self.dense.T @ values
        product = self._transposed_rest @ values
        return np.concatenate([self.dense.T @ values, product]) if self.dense.shape[1] else product

    def columns(self, span: slice) -> Self:
        """A run of columns that are all dense, or else all the sparse ones."""
        if span.start < self.dense.shape[1]:
            return type(self)(
                self.dense[:, span], sparse.csr_array((self.shape[0], 0), dtype=self.dtype)
            )
        return type(self)(self.dense[:, :0], self.rest)

    def select(self, columns: NDArray) -> Self:
        """These columns, which are in order."""
        width = self.dense.shape[1]
        dense, rest = columns[columns < width], columns[columns >= width] - width
        return type(self)(self.dense[:, dense], self.rest[:, rest])

    def scaled(self, factors: NDArray) -> Self:
        """With each column times its factor."""
        dense, rest = np.split(factors, [self.dense.shape[1]])
        return type(self)(self.dense * dense, sparse.csr_array(self.rest * rest))

    @cached_property
    def _transposed_rest(self) -> sparse.csc_array:
        return self.rest.T  # making this view takes longer than a product with a few rows

    def squared(self) -> Self:
        return type(self)(np.square(self.dense), self.rest.power(2))

    def joined(self) -> Any:
        """As one array, or one CSR matrix."""
        if not self.rest.shape[1]:
            return self.dense
        if not self.dense.shape[1]:
            return self.rest
        return sparse.hstack([sparse.csr_array(self.dense), self.rest], "csr")


def column_units(X: Any) -> NDArray:
    """What to divide each column by, so that one penalty suits all.

    Rare flags and words are not standardised: that would blow them up.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        return np.sqrt(X.power(2).sum(axis=0) / X.count_nonzero(axis=0).clip(1)).clip(1)
    low, high = X.min(axis=0), X.max(axis=0)
    two_valued = np.all((low == X) | (high == X), axis=0)
    units = np.where(two_valued, high - low, X.std(axis=0, dtype=np.float64))
    return np.where(units > 0, units, 1)
