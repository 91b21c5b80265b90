"""What the linear models share: a penalised cost, summed over blocks, and its curvature.

A batch is `(X, targets)`. `weights` is (columns + 1) × outputs, with the intercepts last. Two
classes have one output, that of the second; more classes have one each. The cost is

    (Σ_rows loss(X·coef + intercept, targets) + penalty/2 · ‖coef‖²) / Σ targets

Arrays are summed in double precision, so that a tight tolerance can be met however the rows are
partitioned. A `Matrix` keeps its own precision.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import get_blas_funcs
from sklearn.utils.validation import check_is_fitted, validate_data

from weakly.base.errors import WeaklyError
from weakly.compute.arrays import row_products
from weakly.compute.blocks import Blocks
from weakly.models.matrix import Matrix

Batch = tuple[Any, NDArray]
Loss = Callable[[NDArray, NDArray], tuple[float, NDArray]]  # the sum, and each score's derivative


@dataclass(frozen=True)
class Moments:
    """The data's weighted moments: a covariance for the leading columns, variances for the rest."""

    class_weights: NDArray
    centre: NDArray  # the mean row, or 0 without an intercept
    covariance: NDArray
    variances: NDArray
    fit_intercept: bool

    @classmethod
    def of(cls, blocks: Blocks[Batch], fit_intercept: bool, widest: int) -> "Moments":
        """Dense columns get a covariance if there are at most `widest`."""
        class_weights, sums = blocks.sum(_sums)
        total = float(class_weights.sum())
        if not (np.isfinite(total) and np.isfinite(sums).all()):
            raise WeaklyError("The features or the labels hold NaN or infinity.")
        if total <= 0:
            raise WeaklyError("There is nothing to learn from: every row's weight is zero.")
        centre = sums / total * fit_intercept
        covariance, variances = (e / total for e in blocks.sum(partial(_squares, centre, widest)))
        # A constant column's variance is rounding error, which must not be divided by.
        varies = np.append(covariance.diagonal(), variances) > 1e-14 * centre**2
        leading, others = np.split(varies, [len(covariance)])
        covariance *= np.outer(leading, leading)
        return cls(class_weights, centre, covariance, variances * others, fit_intercept)

    @property
    def total(self) -> float:
        return float(self.class_weights.sum())

    def zeros(self) -> NDArray:
        k = len(self.class_weights)
        return np.zeros((len(self.centre) + 1, 1 if k == 2 else k), self.centre.dtype)

    def solver(self, curvature: float, penalty: float) -> Callable[[NDArray], NDArray]:
        """Multiplication by the cost's inverse Hessian, were the loss this curved on every row."""
        ridge, width, centre = penalty / self.total, len(self.covariance), self.centre
        inverse = _pseudo_inverse(curvature * self.covariance + ridge * np.eye(width))
        inverse, reciprocal = (
            each.astype(centre.dtype)
            for each in (inverse, _reciprocal(curvature * self.variances + ridge)[:, None])
        )

        add_outer = get_blas_funcs("ger", [centre])  # in place, and quick though rows are short
        solved_centre = centre[width:] * reciprocal[:, 0]

        def solve(gradient: NDArray) -> NDArray:
            step = np.empty(gradient.shape, centre.dtype)
            coef, rest = step[:-1], step[width:-1]
            coef[:width] = inverse @ (gradient[:width] - np.outer(centre[:width], gradient[-1]))
            if len(rest):
                np.multiply(gradient[width:-1], reciprocal, out=rest)
                add_outer(-1, gradient[-1], solved_centre, a=rest.T, overwrite_a=True)
            step[-1] = (gradient[-1] / curvature - centre @ coef) * self.fit_intercept
            return step

        return solve


def cost(
    blocks: Blocks[Batch], loss: Loss, penalty: float, total: float, weights: NDArray
) -> tuple[float, NDArray]:
    """The cost at `weights` and its gradient, in one pass."""
    value, by_coef, by_intercept = blocks.sum(partial(_loss_and_gradient, loss, weights, total))
    coef, gradient = weights[:-1], weights * float(penalty / total)
    gradient[:-1] += by_coef
    gradient[-1] = by_intercept
    return (value + penalty / 2 * float(np.vdot(coef, coef))) / total, gradient


def checked(model: Any, X: Any, reset: bool = True) -> Any:
    return validate_data(model, X, accept_sparse="csr", dtype=np.float64, reset=reset)


def store(model: Any, weights: NDArray) -> None:
    """`coef_` is outputs × columns as in scikit-learn, but laid out for products with CSR rows."""
    model.coef_, model.intercept_ = weights[:-1].T, weights[-1].copy()
    model.n_features_in_ = model.coef_.shape[1]


def linear_scores(model: Any, X: Any) -> NDArray:
    """Rows × outputs."""
    is_encoded = isinstance(X, Matrix | sparse.csr_array) and hasattr(model, "coef_")
    if not (is_encoded and X.shape[1] == model.n_features_in_):  # the checks cost more than a row
        check_is_fitted(model)
        X = validate_data(model, X, accept_sparse="csr", reset=False, ensure_min_samples=0)
    weights = model.coef_.T
    return (X @ weights if isinstance(X, Matrix) else row_products(X, weights)) + model.intercept_


def _loss_and_gradient(
    loss: Loss, weights: NDArray, total: float, batch: Batch
) -> tuple[float, NDArray, NDArray]:
    X, targets = _unpacked(batch)
    scores = X @ weights[:-1]
    scores += weights[-1]
    value, slopes = loss(scores, targets)
    slopes /= total
    return value, X.transposed_times(slopes), np.ones(len(slopes), slopes.dtype) @ slopes


def _sums(batch: Batch) -> tuple[NDArray, NDArray]:
    X, targets = _unpacked(batch)
    return targets.sum(axis=0, dtype=np.float64), X.transposed_times(targets.sum(axis=1))


def _squares(centre: NDArray, widest: int, batch: Batch) -> tuple[NDArray, NDArray]:
    """Σ weight · (x − centre)(x − centre)ᵀ on the leading columns, and its diagonal on the rest."""
    X, targets = _unpacked(batch)
    weight, (leading, others) = targets.sum(axis=1), np.split(centre, [X.dense.shape[1]])
    dense = (X.dense - leading) * np.sqrt(weight)[:, None]
    # Centring would fill the sparse columns in, so expand the square instead.
    offset = X.rest.T @ weight - weight.sum() / 2 * others
    diagonal = X.rest.power(2).T @ weight - 2 * offset * others
    if len(leading) <= widest:
        return dense.T @ dense, diagonal
    return np.empty((0, 0)), np.append(np.einsum("ij,ij->j", dense, dense), diagonal)


def _unpacked(batch: Batch) -> tuple[Matrix, NDArray]:
    X = Matrix.of(batch[0])
    return X, np.asarray(batch[1], X.dtype)


def _reciprocal(values: NDArray, floor: float = 0.0) -> NDArray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > floor)


def _pseudo_inverse(matrix: NDArray) -> NDArray:
    """Scaled to a unit diagonal first, so that a column in small units isn't taken for rounding."""
    scale = np.sqrt(_reciprocal(matrix.diagonal()))
    values, vectors = np.linalg.eigh(matrix * np.outer(scale, scale))
    vectors *= scale[:, None]
    return (vectors * _reciprocal(values, floor=1e-13)) @ vectors.T
