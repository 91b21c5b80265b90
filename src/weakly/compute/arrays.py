"""Small operations on arrays that several layers share."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_CELLS_AT_ONCE = 2**18


def splitmix64(numbers: NDArray) -> NDArray:
    """SplitMix64: a fixed one-to-one map of whole numbers that looks random."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def row_hashes(X: Any) -> NDArray:
    """A number for each row of features, whatever its place in the table."""
    X = sparse.csr_array(X)
    rounded = np.rint(np.nan_to_num(X.data).clip(-1e12, 1e12) * 1000.0).astype(np.int64)
    totals = np.append(np.uint64(0), np.cumsum(splitmix64(X.indices) * rounded.astype(np.uint64)))
    return splitmix64(np.diff(totals[X.indptr]))


def as_csr(dense: np.ndarray) -> sparse.csr_array:
    """Several times as fast as SciPy's own way, which goes through coordinates."""
    filled = dense != 0
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)
    indptr = np.zeros(len(dense) + 1, np.int32 if dense.size < 2**31 else np.int64)
    filled.sum(axis=1).cumsum(out=indptr[1:])
    return sparse.csr_array((dense[filled], columns[filled], indptr), shape=dense.shape)


def row_products(X: Any, weights: NDArray) -> NDArray:
    """X @ weights, as a sparse product. BLAS would round a row by its place among the others."""
    if sparse.issparse(X):
        return X @ weights
    pieces = np.array_split(X, X.size // _CELLS_AT_ONCE + 1)
    dtype = np.result_type(X, weights, np.float32)
    return np.concatenate([as_csr(piece.astype(dtype, copy=False)) @ weights for piece in pieces])


def by_row(operation: np.ufunc, values: NDArray) -> NDArray:
    """Each row reduced, as a column. NumPy is slow along short rows, and quick down columns."""
    if values.shape[1] > 16:
        return operation.reduce(np.ascontiguousarray(values), axis=1, keepdims=True)
    return reduce(operation, values.T)[:, None]


def turns(codes: NDArray, priority: NDArray | None = None) -> NDArray:
    """Counts 0, 1, 2, … through the equal codes: the least `priority` first, and then in order."""
    order = np.lexsort((codes,) if priority is None else (priority, codes))
    return (np.arange(len(codes)) - np.searchsorted(codes[order], codes[order]))[np.argsort(order)]


def index_in(values: NDArray, among: NDArray) -> NDArray:
    """Each value's index in `among`, or -1."""
    if not len(among):
        return np.full(len(values), -1)
    order = np.argsort(among)
    at = order[np.searchsorted(among, values, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[at] == values, at, -1)
