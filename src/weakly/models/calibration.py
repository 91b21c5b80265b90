"""A linear map of a model's logits z:  scale · z + bias + X @ weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from weakly.base import constants
from weakly.base.storage import stored
from weakly.compute.arrays import by_row, row_products
from weakly.models.logistic import log_loss
from weakly.models.targets import softmax

VAGUE = 10.0  # the standard deviation of a prior that only keeps the fit finite
LEAST_PROBA = 1e-7  # so that a logit is finite
_DRAWS_A_SCALE = 5
_Quadratic = tuple[float, NDArray, Callable[[], NDArray]]  # value, gradient, Hessian on demand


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
    logs = np.log(proba.clip(LEAST_PROBA))
    return logs - logs.mean(axis=1, keepdims=True)


def margin(logits: NDArray) -> float:
    """By how much a typical row's first class leads its second: the root mean square."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return float(np.sqrt(np.mean((first - second) ** 2)))


def softened(logits: NDArray) -> NDArray:
    """Scaled down, if need be, to a margin of `MARGIN`."""
    return logits / max(1.0, margin(logits) / constants.MARGIN)


@dataclass(frozen=True)
class CalibrationPosterior:
    """Of z′ = z + α(z − μ) + β, in Laplace's approximation.

    The priors are α ~ N(0, scale_sd²) and β ~ N(0, bias_sd²). As α falls to −1, every row's logits
    go to the centre μ. That is their mean, unless it is given: a few rows' mean would be wild.
    """

    mean: NDArray  # μ
    sds: NDArray  # of the priors, which are the units of the next two
    point: NDArray  # the likeliest α and β
    precision: Callable[[], NDArray]  # the Hessian there, which few callers need
    cost: float  # minus the log of prior times likelihood there

    @classmethod
    def of(
        cls,
        logits: NDArray,
        targets: NDArray,
        scale_sd: float,
        bias_sd: Any,
        centre: NDArray | None = None,
    ) -> Self:
        """The rows of `targets` sum to their weights."""
        targets = targets.astype(logits.dtype, copy=False)
        weight, counts = targets.sum(axis=1), targets.sum(axis=0, dtype=float)
        total = float(counts.sum())
        mean = weight @ logits / (total or 1) if centre is None else centre.astype(logits.dtype)
        centred = logits - mean
        sds = np.append(scale_sd, np.full(len(mean), bias_sd))
        if total <= 0:
            return cls(mean, sds, np.zeros(len(sds)), partial(np.eye, len(sds)), 0.0)

        ones, per_weight = np.ones_like(weight), 1 / np.where(weight > 1e-30, weight, np.inf)

        def cost(point: NDArray) -> _Quadratic:
            change = (sds * point).astype(logits.dtype)
            revised = (1 + change[0]) * centred
            revised += mean + change[1:]
            loss, slopes = log_loss(revised, targets)
            gradient = sds * np.append(np.vdot(slopes, centred), ones @ slopes) + point
            return loss + point @ point / 2, gradient, partial(hessian, slopes)

        def hessian(slopes: NDArray) -> NDArray:
            mass = slopes + targets  # each row's probabilities, times its weight
            curvature, scaled = np.zeros((len(sds), len(sds))), mass * np.sqrt(per_weight)[:, None]
            curvature[1:, 1:] = np.diag(ones @ mass) - scaled.T @ scaled
            if scale_sd:
                deviation = centred - (np.vecdot(mass, centred) * per_weight)[:, None]
                mass *= deviation
                curvature[0, 0] = np.vdot(mass, deviation)
                curvature[0, 1:] = curvature[1:, 0] = ones @ mass
            return curvature * np.outer(sds, sds) + np.eye(len(sds))

        # A first step gives each class about its count.
        step = np.log((counts + bias_sd**-2) / (weight @ softmax(logits) + bias_sd**-2))
        return cls(mean, sds, *_newton(cost, np.append(0, step / bias_sd), 1e-6 * total))

    @property
    def mode(self) -> Calibration:
        scale, bias = self._at(self.point)
        return Calibration(float(scale), bias)

    @property
    def log_evidence(self) -> float:
        """The log probability of the targets, averaged over the prior."""
        return -self.cost - np.linalg.slogdet(self.precision())[1] / 2

    def drawn_means(self, logits: NDArray, n: int, random: np.random.Generator) -> NDArray:
        """Draws × classes: the rows' mean probabilities under each of `n` random calibrations.

        A few draws share each scale, and so its exp(scale · z), which is most of the work. To make
        up for that, the scales are stratified.
        """
        groups = [slice(at, min(at + _DRAWS_A_SCALE, n)) for at in range(0, n, _DRAWS_A_SCALE)]
        noise = random.standard_normal((len(self.point), n))
        for group in groups:
            noise[-1, group] = ndtri(random.uniform(group.start, group.stop) / n)
        root = np.linalg.cholesky(np.flip(self.precision()))  # so the last noise sets the scale
        scale, bias = self._at(self.point + np.linalg.solve(root.T, noise)[::-1].T)
        # As no scale is negative, neither factor of exp(scale · z) · exp(bias) is above 1.
        logits = logits - by_row(np.maximum, logits)
        factors = np.exp((bias - bias.max(axis=1, keepdims=True)).clip(-60))
        means = np.empty_like(factors)
        for group in groups:
            odds = np.exp(float(scale[group.start]) * logits)
            means[group] = (1 / (factors[group] @ odds.T)) @ odds
        return factors * means / len(logits)

    def _at(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """The scale and the bias, of one point or of several."""
        change = self.sds * points
        alpha = change[..., 0].clip(-1.0)
        bias = change[..., 1:] - np.multiply.outer(alpha, self.mean)
        return 1 + alpha, bias.astype(self.mean.dtype)


def fit_calibration(
    logits: NDArray,
    targets: NDArray,
    scale_sd: float = 3.0,
    bias_sd: float = VAGUE,
    centre: NDArray | None = None,
) -> Calibration:
    """The scale, never negative, and the bias that best predict `targets`."""
    posterior = CalibrationPosterior.of(logits, targets, scale_sd, bias_sd, centre)
    if (mode := posterior.mode).scale > 0:
        return mode
    mean = posterior.mean
    return Calibration(0.0, fit_calibration(0 * logits + mean, targets, 0, bias_sd).bias + mean)


def bias_for_shares(logits: NDArray, shares: NDArray, weight: NDArray) -> NDArray:
    """What to add to each class's logit so that its weighted mean probability is its share."""
    return fit_calibration(logits, np.outer(weight, shares), scale_sd=0).bias


def _newton(
    cost: Callable[[NDArray], _Quadratic], point: NDArray, tol: float
) -> tuple[NDArray, Callable[[], NDArray], float]:
    """Damped steps, until the next would gain less than `tol`. With the Hessian and cost there."""
    value, gradient, hessian = cost(point)
    while True:
        step = -np.linalg.solve(curvature := hessian(), gradient)
        while (gain := -gradient @ step) > tol:
            new_value, new_gradient, new_hessian = cost(point + step)
            if new_value <= value - 0.1 * gain:
                break
            step /= 4
        else:
            return point, hessian, value
        point, value, gradient, hessian = point + step, new_value, new_gradient, new_hessian
        if gradient @ np.linalg.solve(curvature, gradient) <= tol:  # spares the next Hessian
            return point, hessian, value
