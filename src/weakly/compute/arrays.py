"""Array helpers whose result for a row depends on that row alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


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
