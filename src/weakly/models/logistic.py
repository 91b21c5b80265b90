"""Logistic regression on the expected log loss."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.compute.arrays import by_row
from weakly.compute.blocks import Blocks
from weakly.models.lbfgs import minimise
from weakly.models.linear import Batch, Moments, checked, cost, linear_scores, store
from weakly.models.targets import SoftClassifier, as_targets, softmax

WIDEST = 500  # past this many columns, their covariance costs more than the passes that it saves


@stored("SoftLogisticRegression", "classes_ n_features_in_ coef_ intercept_ n_iter_")
class SoftLogisticRegression(SoftClassifier):
    """Logistic regression on soft labels η, which minimises −C Σ η·log p + ½‖coef‖².

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength, as in scikit-learn.
    fit_intercept : bool, default=True
        Whether to add an intercept, which is not penalised.
    tol : float, default=1e-5
        The size of the gradient at which to stop, whatever the columns' units.
    max_iter : int, default=1000
        The most passes over the data.
    warm_start : bool, default=False
        Whether to start from the last fit, if that had the same shape.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        One row for two classes, and otherwise one for each class.
    n_iter_ : int
        The passes made.
    """

    coef_: NDArray
    intercept_: NDArray

    def __init__(
        self,
        C: float = 1.0,
        fit_intercept: bool = True,
        *,
        tol: float = 1e-5,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = checked(self, X)
        classes, targets = as_targets(y, sample_weight, X.shape[0])
        self.fit_targets(X, targets)
        self.classes_ = classes
        return self

    def fit_targets(self, X: Any, targets: NDArray) -> Self:
        return self.fit_blocks(Blocks.of((X, targets)))

    def fit_blocks(self, blocks: Blocks[Batch]) -> Self:
        """Fit on `(X, targets)` pairs. They are read many times: `keep` any that are costly."""
        if not self.C > 0:
            raise WeaklyError(f"C must be positive, not {self.C!r}.")
        moments = Moments.of(blocks, self.fit_intercept, WIDEST)
        fit_logistic(self, blocks, moments, penalty=1 / self.C)
        self.classes_ = np.arange(len(moments.class_weights))
        return self

    def decision_function(self, X: Any) -> NDArray:
        """The logits: one a row for two classes, and otherwise one for each class."""
        logits = linear_scores(self, X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict_proba(self, X: Any) -> NDArray:
        return softmax(linear_scores(self, X))


def fit_logistic(model: Any, blocks: Blocks[Batch], moments: Moments, penalty: float) -> None:
    """Set the `coef_`, `intercept_` and `n_iter_` of a model with the solver's usual settings."""
    shares = (moments.class_weights / moments.total).clip(1e-9)
    start = moments.zeros()
    if model.warm_start and hasattr(model, "coef_") and model.coef_.shape == start[:-1].T.shape:
        start[:-1], start[-1] = model.coef_.T, model.intercept_ * moments.fit_intercept
    elif moments.fit_intercept:
        logs = np.log(shares)
        start[-1] = logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
    # Half the curvature at the start: it falls as rows come to be classified with confidence.
    curvature = max(float(np.mean(shares * (1 - shares))), 1e-3) / 2
    weights, model.n_iter_ = minimise(
        partial(cost, blocks, log_loss, penalty, moments.total),
        start,
        moments.solver(curvature, penalty),
        model.tol,
        model.max_iter,
    )
    store(model, weights)


def log_loss(logits: NDArray, targets: NDArray) -> tuple[float, NDArray]:
    """−Σ targets · log p, and its derivative in each logit."""
    if logits.shape[1] == 1:
        logit, weight = logits[:, 0], targets[:, 0] + targets[:, 1]
        # In terms of the less likely class, so that rounding can't hide a sure row's small loss.
        size, sign = np.abs(logit), np.copysign(1, logit)
        odds, wrong = np.exp(-size), np.where(sign > 0, targets[:, 0], targets[:, 1])
        slopes = sign * (wrong - weight * odds / (1 + odds))
        return float(weight @ np.log1p(odds) + wrong @ size), slopes[:, None]
    logits = logits - by_row(np.maximum, logits)
    gain = float(np.vdot(targets, logits))
    slopes, ones = np.exp(logits, out=logits), np.ones(logits.shape[1], logits.dtype)
    weight, total = targets @ ones, slopes @ ones
    slopes *= (weight / total)[:, None]
    slopes -= targets
    return float(weight @ np.log(total)) - gain, slopes
