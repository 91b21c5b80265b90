"""From a score that ranks rows to the probability that a row is positive, and a threshold on it."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit

from weakly.base import constants

STEEPEST = 50.0  # logits for each standard deviation of the score


def fit_curve(
    scores: NDArray, known: NDArray, share: float, weight: NDArray, usual: float | None = None
) -> tuple[float, float]:
    """The slope and intercept of h = σ(slope · score + intercept) = P(positive | unlabeled).

    Known and hidden positives have the same scores, so at any score the odds that a row is known
    are h × known / hidden. The slope maximises that likelihood, and the intercept makes h average
    `share` over the unlabeled rows. A `usual` slope is the centre of a log-normal prior.
    """
    centre, spread = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / spread
    unlabeled, mass = standard[~known], weight[~known] / weight[~known].sum()
    known_per_hidden = weight[known].sum() / (share * weight[~known].sum())
    reach = STEEPEST * np.abs(standard).max() + 40

    def intercept(slope: float) -> float:
        return brentq(lambda b: mass @ expit(slope * unlabeled + b) - share, -reach, reach)

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        # The floor keeps one mistake among the known positives from flattening the whole curve.
        odds = known_per_hidden * (expit(slope * standard + intercept(slope)) + 1e-3 * share)
        surprise = (log_slope - np.log(usual * spread)) / constants.SLOPE_SD if usual else 0
        return weight @ np.log1p(odds) - weight[known] @ np.log(odds[known]) + surprise**2 / 2

    bounds = np.log([1e-2, STEEPEST])
    slope = np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-3}).x)
    return float(slope / spread), float(intercept(slope) - slope * centre / spread)


def best_threshold(proba: NDArray, weight: NDArray) -> float:
    """The cut with the greatest expected F1: half that F1, if `proba` is calibrated."""
    order = np.argsort(-proba)
    hits = (weight * proba)[order].cumsum()
    return float((hits / (hits[-1] + weight[order].cumsum())).max())
