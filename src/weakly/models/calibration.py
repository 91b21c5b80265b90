"""A linear map of a model's logits z:  scale · z + bias + X @ weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.models.lbfgs import minimise
from weakly.models.logistic import log_loss
from weakly.models.targets import softened
from weakly.storage import stored

VAGUE = 10.0  # the standard deviation of a prior that only keeps the fit finite


@stored("Calibration", "scale", "bias", "weights")
@dataclass(frozen=True)
class Calibration:
    scale: float
    bias: NDArray  # one for each class
    weights: NDArray | None = None  # features × classes; only version 1 files have any

    def __call__(self, logits: NDArray, X: Any = None) -> NDArray:
        mapped = self.scale * logits + self.bias
        return mapped if self.weights is None else mapped + X @ self.weights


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

    def cost(point: NDArray) -> tuple[float, NDArray]:
        change = (sds * point).astype(logits.dtype)
        loss, slopes = log_loss(logits + change[0] * centred + change[1:], targets)
        gradient = sds * np.append(np.vdot(slopes, centred), slopes.sum(axis=0)) + point
        return (loss + point @ point / 2) / total, gradient / total

    # A first step gives each class its count, and the curvature there scales the rest.
    at_start = softened(logits)
    step = np.log((counts + bias_sd**-2) / (weight @ at_start + bias_sd**-2))
    spread = weight @ centred.var(axis=1) / 2
    inverse = total / (1 + sds**2 * np.append(spread, counts / 2))
    start = np.append(0, step / bias_sd)
    change = sds * minimise(cost, start, lambda g: inverse * g, tol=5e-4, max_iter=1000)[0]
    if change[0] < -1:
        return Calibration(0.0, fit_calibration(0 * logits + mean, targets, 0, bias_sd).bias + mean)
    return Calibration(1 + float(change[0]), (change[1:] - change[0] * mean).astype(logits.dtype))


def bias_for_shares(logits: NDArray, shares: NDArray, weight: NDArray) -> NDArray:
    """What to add to each class's logit so that its weighted mean probability is its share."""
    return fit_calibration(logits, np.outer(weight, shares), scale_sd=0).bias
