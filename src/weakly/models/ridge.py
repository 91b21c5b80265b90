"""Ridge regression on the labels' probabilities."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.models.lbfgs import Cost, minimise
from weakly.models.linear import Batch, Moments, checked, cost, linear_scores, store
from weakly.models.targets import SoftClassifier, as_targets, clipped

WIDEST = 1000  # the most columns whose covariance is formed and inverted


@stored("LinearProbabilityModel", "classes_ n_features_in_ coef_ intercept_")
class LinearProbabilityModel(SoftClassifier):
    """Ridge regression on soft labels η: coef = (XᵀX + alpha·I)⁻¹ Xᵀη, clipped to [0, 1] in use.

    For sparse data, or past 1,000 columns, the same equations are solved by iteration.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty's strength, as in scikit-learn's `Ridge`.
    fit_intercept : bool, default=True
        Whether to add an intercept, which is not penalised.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        One row for two classes, and otherwise one for each class.
    """

    coef_: NDArray
    intercept_: NDArray

    def __init__(self, alpha: float = 1.0, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = checked(self, X)
        classes, targets = as_targets(y, sample_weight, X.shape[0])
        self.fit_blocks(Blocks.of((X, targets)))
        self.classes_ = classes
        return self

    def fit_blocks(self, blocks: Blocks[Batch]) -> Self:
        """Fit on `(X, targets)` pairs. They are read many times: `keep` any that are costly."""
        if not 0 <= self.alpha < np.inf:
            raise WeaklyError(f"alpha must be 0 or more, not {self.alpha!r}.")
        moments = Moments.of(blocks, self.fit_intercept, WIDEST)
        squares = partial(cost, blocks, squared_loss, self.alpha, moments.total)
        solve = moments.solver(1.0, self.alpha)
        if not len(moments.variances):  # the Hessian is exact, so one Newton step solves it
            weights = -solve(squares(moments.zeros())[1])
        else:
            weights, _ = minimise(squares, moments.zeros(), solve, tol=1e-7, max_iter=2000)
            rest = partial(_cost_from, squares, weights, squares(weights)[1])
            weights, _ = minimise(rest, weights, solve, tol=1e-11, max_iter=2000)
        store(self, weights)
        self.classes_ = np.arange(len(moments.class_weights))
        return self

    def predict_proba(self, X: Any) -> NDArray:
        return clipped(linear_scores(self, X))


def _cost_from(squares: Cost, start: NDArray, slope: NDArray, at: NDArray) -> tuple[float, NDArray]:
    """The cost less that at `start`, from gradients: in the cost, rounding hides small gains."""
    gradient = squares(at)[1]
    return float(np.vdot(at - start, gradient + slope)) / 2, gradient


def squared_loss(scores: NDArray, targets: NDArray) -> tuple[float, NDArray]:
    """½ Σ weight · (score − label)², averaged over the row's labels, and its derivatives."""
    weight = targets.sum(axis=1, keepdims=True)
    targets = targets[:, -scores.shape[1] :]
    slopes = weight * scores - targets
    return float(np.vdot(slopes - targets, scores) + targets.sum()) / 2, slopes
