"""Kernel logistic regression on two classes, by the Nyström method (Williams and Seeger, 2001)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.models.logistic import SoftLogisticRegression
from weakly.models.matrix import Matrix, column_units

ROWS_AT_ONCE = 10_000


@stored("KernelModel", "landmarks scale weights")
@dataclass(frozen=True)
class KernelModel:
    """The log odds are Σ weights · exp(−‖scale · x − landmark‖²), up to a constant."""

    landmarks: NDArray
    scale: NDArray
    weights: NDArray

    @classmethod
    def fit(
        cls, X: NDArray, targets: NDArray, landmarks: NDArray, gamma: float, C: float
    ) -> "KernelModel":
        """`gamma` is the exponent between two typical rows."""
        units = column_units(X)
        scale = np.sqrt(gamma / max(2 * (X / units).var(axis=0).sum(), 1e-9)) / units
        landmarks = landmarks * scale
        # In these coordinates the kernel's norm is Euclidean, so an ordinary penalty serves.
        values, vectors = np.linalg.eigh(rbf_kernel(landmarks, gamma=1))
        basis = vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])
        features = Matrix.of(rbf_kernel(X * scale, landmarks, gamma=1) @ basis)
        line = SoftLogisticRegression(C, tol=2e-3).fit_blocks(Blocks.of((features, targets)))
        return cls(landmarks, scale, basis @ line.coef_[0])

    def decision_function(self, X: NDArray) -> NDArray:
        parts = np.array_split(X, len(X) // ROWS_AT_ONCE + 1)
        # Pair by pair: through a matrix product, a row's rounding would depend on its place.
        distances = (cdist(part * self.scale, self.landmarks, "sqeuclidean") for part in parts)
        return np.concatenate([(np.exp(-each) * self.weights).sum(axis=1) for each in distances])
