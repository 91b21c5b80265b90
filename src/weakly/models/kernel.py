"""Kernel logistic regression. No fit makes one, but older model files hold it in their blends."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from weakly.base.storage import stored

ROWS_AT_ONCE = 10_000


@stored("KernelModel", "landmarks scale weights")
@dataclass(frozen=True)
class KernelModel:
    """The log odds are Σ weights · exp(−‖scale · x − landmark‖²), up to a constant."""

    landmarks: NDArray
    scale: NDArray
    weights: NDArray

    def decision_function(self, X: NDArray) -> NDArray:
        parts = np.array_split(X, len(X) // ROWS_AT_ONCE + 1)
        # Pair by pair: through a matrix product, a row's rounding would depend on its place.
        distances = (cdist(part * self.scale, self.landmarks, "sqeuclidean") for part in parts)
        return np.concatenate([(np.exp(-each) * self.weights).sum(axis=1) for each in distances])
