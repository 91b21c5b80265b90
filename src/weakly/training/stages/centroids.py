"""Scores each row by its likeness to each class's centroid, leaving the row itself out.

With weights T (rows × classes), class c scores x as (x − μ)ᵀ Σ⁻¹ Σᵢ Tᵢ꜀ (xᵢ − μ). This is linear
discriminant analysis against the whole table. Unlike a fitted classifier it gives a rule's trigger
no more weight than the words beside it, and needs no penalty that would have to grow with the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants
from weakly.models.calibration import fit_calibration
from weakly.models.matrix import Matrix

WIDEST = 1024  # past this many dense columns, only their variances are used


class CentroidScores(NamedTuple):
    """A linear map of the features, and its value on the sample with each row left out."""

    weights: NDArray
    bias: NDArray
    left_out: NDArray

    def times(self, factor: float | NDArray) -> "CentroidScores":
        return CentroidScores(*(each * factor for each in self))


class FeatureGroup:
    """Features of one sort, such as words, with their mean and their shrunken covariance."""

    def __init__(self, features: Matrix, columns: slice, weight: NDArray) -> None:
        self.X = X = features.columns(columns)
        mass = (weight / weight.sum()).astype(X.dtype)
        self.mean = mean = X.transposed_times(mass)
        if not X.rest.shape[1] and X.shape[1] <= WIDEST:
            centred = X.dense - mean
            covariance = (centred.T * mass) @ centred
            floor = constants.COVARIANCE_FLOOR * covariance.diagonal().mean() + 1e-9
            self.precision = np.linalg.inv(covariance + floor * np.eye(len(mean), dtype=X.dtype))
            self.leverage = np.einsum("ij,ij->i", centred @ self.precision, centred)
        else:
            squares = X.squared()
            variance = (squares.transposed_times(mass) - mean**2).clip(0)
            typical = variance @ variance / (variance.sum() + 1e-9)
            self.precision = inverse = 1 / (variance + constants.VARIANCE_FLOOR * typical + 1e-9)
            self.leverage = squares @ inverse - 2 * (X @ (mean * inverse)) + mean @ (mean * inverse)

    def scores(self, targets: NDArray) -> CentroidScores:
        """Standardised, and shrunk for classes with few rows."""
        counts = targets.sum(axis=0)
        weights = self.X.transposed_times(targets)
        weights -= np.outer(self.mean, counts)
        if self.precision.ndim == 2:
            weights = self.precision @ weights
        else:
            weights *= self.precision[:, None]
        bias = -self.mean @ weights
        left_out = self.X @ weights + bias - self.leverage[:, None] * targets
        reliability = np.sqrt(counts / (counts + constants.PSEUDO_COUNT))
        return CentroidScores(weights, bias, left_out).times(
            reliability / left_out.std(axis=0).clip(1e-9)
        )


def centroid_scores(
    groups: list[FeatureGroup], targets: NDArray, unassigned: NDArray
) -> CentroidScores:
    """The groups' scores as logits: each scaled by how well it predicts `targets`, then their sum.

    `unassigned` is the weight of rows with no target. They count as one more class, which scores 0.
    """
    wanted = np.column_stack([targets, unassigned])

    def scaled(scores: CentroidScores) -> CentroidScores:
        logits = np.column_stack([scores.left_out, np.zeros(len(wanted), targets.dtype)])
        return scores.times(fit_calibration(logits, wanted).scale)

    parts = [scaled(group.scores(targets)) for group in groups]
    return parts[0] if len(parts) == 1 else scaled(summed(parts))


def summed(parts: list[CentroidScores]) -> CentroidScores:
    """Of groups of features that lie side by side, in this order."""
    weights, bias, left_out = zip(*parts, strict=True)
    return CentroidScores(np.vstack(weights), np.sum(bias, axis=0), np.sum(left_out, axis=0))
