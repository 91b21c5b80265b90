"""Array helpers whose result for a row depends on that row alone."""

import numpy as np
from numpy.typing import NDArray


def splitmix64(numbers: NDArray) -> NDArray:
    """SplitMix64: a fixed one-to-one map of whole numbers that looks random."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits
