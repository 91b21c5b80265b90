"""A linear map of a model's logits z:  scale · z + bias + X @ weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.storage import stored
from weakly.compute.arrays import row_products
from weakly.models.lbfgs import Cost
from weakly.models.logistic import log_loss
from weakly.models.targets import softmax

VAGUE = 10.0  # the standard deviation of a prior that only keeps the fit finite


@stored("Calibration", "scale bias weights")
@dataclass(frozen=True)
class Calibration:
    scale: float
    bias: NDArray  # one for each class
    weights: NDArray | None = None  # features × classes; only version 1 files have any

    def __call__(self, logits: NDArray, X: Any = None) -> NDArray:
        mapped = self.scale * logits + self.bias
        return mapped if self.weights is None else mapped + row_products(X, self.weights)


def centred_logits(proba: NDArray) -> NDArray:
    logs = np.log(proba.clip(1e-7))
    return logs - logs.mean(axis=1, keepdims=True)


def fit_calibration(
    logits: NDArray, targets: NDArray, scale_sd: float = 3.0, bias_sd: float = VAGUE
) -> Calibration:
    """The scale and bias that best predict `targets`, whose rows sum to their weights.

    With μ the mean logits, it fits z′ = z + α(z − μ) + β under the priors α ~ N(0, scale_sd²) and
    β ~ N(0, bias_sd²). The scale 1 + α is never negative.
    """
    targets = targets.astype(logits.dtype, copy=False)
    weight, counts = targets.sum(axis=1), targets.sum(axis=0, dtype=float)
    total = float(counts.sum())
    if total <= 0:
        return Calibration(1.0, np.zeros(logits.shape[1], logits.dtype))
    mean = weight @ logits / total
    centred = logits - mean
    sds = np.append(scale_sd, np.full(len(mean), bias_sd))

    def revised(point: NDArray) -> NDArray:
        change = (sds * point).astype(logits.dtype)
        return logits + change[0] * centred + change[1:]

    def cost(point: NDArray) -> tuple[float, NDArray]:
        loss, slopes = log_loss(revised(point), targets)
        gradient = sds * np.append(np.vdot(slopes, centred), slopes.sum(axis=0)) + point
        return loss + point @ point / 2, gradient

    def hessian(point: NDArray) -> NDArray:
        proba = softmax(revised(point))
        mass = proba * weight[:, None]
        deviation = centred - np.einsum("ij,ij->i", proba, centred)[:, None]
        cross = np.einsum("ij,ij->j", mass, deviation)
        by_bias = np.diag(mass.sum(axis=0)) - mass.T @ proba
        by_scale = np.vdot(mass * deviation, deviation)
        curvature = np.block([[by_scale, cross], [cross[:, None], by_bias]])
        return curvature * np.outer(sds, sds) + np.eye(len(sds))

    # A first step gives each class about its count.
    step = np.log((counts + bias_sd**-2) / (weight @ softmax(logits) + bias_sd**-2))
    change = sds * _newton(cost, hessian, np.append(0, step / bias_sd), 1e-6 * total)
    if change[0] < -1:
        return Calibration(0.0, fit_calibration(0 * logits + mean, targets, 0, bias_sd).bias + mean)
    return Calibration(1 + float(change[0]), (change[1:] - change[0] * mean).astype(logits.dtype))


def bias_for_shares(logits: NDArray, shares: NDArray, weight: NDArray) -> NDArray:
    """What to add to each class's logit so that its weighted mean probability is its share."""
    return fit_calibration(logits, np.outer(weight, shares), scale_sd=0).bias


def _newton(
    cost: Cost, hessian: Callable[[NDArray], NDArray], point: NDArray, tol: float
) -> NDArray:
    """Damped Newton steps, until the next would gain less than `tol`."""
    value, gradient = cost(point)
    while True:
        step = -np.linalg.solve(hessian(point), gradient)
        while (gain := -gradient @ step) > tol:
            new_value, new_gradient = cost(point + step)
            if new_value <= value - 0.1 * gain:
                break
            step /= 4
        else:
            return point
        point, value, gradient = point + step, new_value, new_gradient
