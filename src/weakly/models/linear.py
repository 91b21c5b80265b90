"""What the linear models share: a penalised cost, summed over blocks, and its curvature.

A block is `(X, targets)`. `weights` is outputs × (columns + 1), with the intercepts last. Two
classes have one output, that of the second; more classes have one each. The cost is

    (Σ_rows loss(X·coef + intercept, targets) + penalty/2 · ‖coef‖²) / Σ targets
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from weakly.blocks import Blocks
from weakly.errors import WeaklyError

Batch = tuple[Any, NDArray]
Loss = Callable[[NDArray, NDArray], tuple[float, NDArray]]  # the sum, and each score's derivative


@dataclass(frozen=True)
class Moments:
    """The data's weighted moments. `spread` is the covariance, or for wide data its diagonal."""

    class_weights: NDArray
    centre: NDArray  # the mean row, or 0 without an intercept
    spread: NDArray
    fit_intercept: bool

    @classmethod
    def of(cls, blocks: Blocks[Batch], fit_intercept: bool, widest: int) -> "Moments":
        class_weights, sums = blocks.sum(_sums)
        total = class_weights.sum()
        if not (np.isfinite(total) and np.isfinite(sums).all()):
            raise WeaklyError("The features or the labels hold NaN or infinity.")
        if total <= 0:
            raise WeaklyError("There is nothing to learn from: every row's weight is zero.")
        centre = sums / total * fit_intercept
        spread = blocks.sum(partial(_squares, centre, len(centre) <= widest)) / total
        # A constant column's variance is rounding error, which must not be divided by.
        varies = (spread if spread.ndim == 1 else spread.diagonal()) > 1e-14 * centre**2
        spread *= varies if spread.ndim == 1 else np.outer(varies, varies)
        return cls(class_weights, centre, spread, fit_intercept)

    @property
    def total(self) -> float:
        return float(self.class_weights.sum())

    def zeros(self) -> NDArray:
        n_classes = len(self.class_weights)
        return np.zeros((1 if n_classes == 2 else n_classes, len(self.centre) + 1))

    def solver(self, curvature: float, penalty: float) -> Callable[[NDArray], NDArray]:
        """Multiplication by the cost's inverse Hessian, were the loss this curved on every row."""
        hessian, ridge = curvature * self.spread, penalty / self.total
        if hessian.ndim == 1:
            inverse = _reciprocal(hessian + ridge)
        else:
            inverse = _pseudo_inverse(hessian + ridge * np.eye(len(hessian)))

        def solve(gradient: NDArray) -> NDArray:
            centred = gradient[:, :-1] - gradient[:, -1:] * self.centre
            coef = centred * inverse if inverse.ndim == 1 else centred @ inverse
            intercept = gradient[:, -1] / curvature - coef @ self.centre
            return np.column_stack([coef, intercept * self.fit_intercept])

        return solve


def cost(
    blocks: Blocks[Batch], loss: Loss, penalty: float, total: float, weights: NDArray
) -> tuple[float, NDArray]:
    """The cost at `weights` and its gradient, in one pass."""
    value, gradient = blocks.sum(partial(_loss_and_gradient, loss, weights))
    coef = weights[:, :-1]
    gradient[:, :-1] += penalty * coef
    return (value + penalty / 2 * np.vdot(coef, coef)) / total, gradient / total


def checked(model: Any, X: Any, reset: bool = True) -> Any:
    return validate_data(model, X, accept_sparse="csr", dtype=np.float64, reset=reset)


def store(model: Any, weights: NDArray) -> None:
    model.coef_, model.intercept_ = weights[:, :-1].copy(), weights[:, -1].copy()
    model.n_features_in_ = model.coef_.shape[1]


def linear_scores(model: Any, X: Any) -> NDArray:
    """Rows × outputs."""
    check_is_fitted(model)
    X = validate_data(model, X, accept_sparse="csr", reset=False, ensure_min_samples=0)
    return X @ model.coef_.T + model.intercept_


def _loss_and_gradient(loss: Loss, weights: NDArray, block: Batch) -> tuple[float, NDArray]:
    X, targets = _in_doubles(block)
    value, slopes = loss(X @ weights[:, :-1].T + weights[:, -1], targets)
    return value, np.column_stack([(X.T @ slopes).T, slopes.sum(axis=0)])


def _sums(block: Batch) -> tuple[NDArray, NDArray]:
    X, targets = _in_doubles(block)
    return targets.sum(axis=0), X.T @ targets.sum(axis=1)


def _squares(centre: NDArray, in_full: bool, block: Batch) -> NDArray:
    """Σ weight · (x − centre)(x − centre)ᵀ, or its diagonal."""
    X, targets = _in_doubles(block)
    weight = targets.sum(axis=1)
    if not sparse.issparse(X):
        X = (X - centre) * np.sqrt(weight)[:, None]
        return X.T @ X if in_full else np.einsum("ij,ij->j", X, X)
    # Centring would fill the matrix in, so expand the square instead.
    X = sparse.csr_array(X)
    offset = X.T @ weight - weight.sum() / 2 * centre
    if not in_full:
        return X.power(2).T @ weight - 2 * offset * centre
    cross = np.outer(offset, centre)
    return (X.T @ (X * weight[:, None])).toarray() - cross - cross.T


def _in_doubles(block: Batch) -> Batch:
    """Sums of singles would round differently for each partitioning, and stall the line search."""
    X, targets = block
    return X.astype(np.float64, copy=False), np.asarray(targets, dtype=np.float64)


def _reciprocal(values: NDArray, floor: float = 0.0) -> NDArray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > floor)


def _pseudo_inverse(matrix: NDArray) -> NDArray:
    """Scaled to a unit diagonal first, so that a column in small units isn't taken for rounding."""
    scale = np.sqrt(_reciprocal(matrix.diagonal()))
    values, vectors = np.linalg.eigh(matrix * np.outer(scale, scale))
    vectors *= scale[:, None]
    return (vectors * _reciprocal(values, floor=1e-13)) @ vectors.T
