"""From a score that ranks rows to the probability that a row is positive, and a threshold on it."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit

STEEPEST = 50.0  # logits for each standard deviation of the score


def calibrate(scores: NDArray, known: NDArray, share: float) -> tuple[float, float]:
    """The slope and intercept of h = σ(slope · score + intercept) = P(positive | unlabeled).

    Known and hidden positives have the same scores, so at any score the odds that a row is known
    are h × known / hidden. The slope maximises that likelihood, and the intercept makes h average
    `share` over the unlabeled rows.
    """
    centre, spread = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / spread
    unlabeled = standard[~known]
    known_per_hidden = known.sum() / (share * len(unlabeled))
    reach = STEEPEST * np.abs(standard).max() + 40

    def intercept(slope: float) -> float:
        return brentq(lambda b: expit(slope * unlabeled + b).mean() - share, -reach, reach)

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        # The floor keeps one mistake among the known positives from flattening the whole curve.
        odds = known_per_hidden * (expit(slope * standard + intercept(slope)) + 1e-3 * share)
        return np.log1p(odds).sum() - np.log(odds[known]).sum()

    bounds = np.log([1e-2, STEEPEST])
    slope = np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-3}).x)
    return float(slope / spread), float(intercept(slope) - slope * centre / spread)


def best_threshold(proba: NDArray) -> float:
    """The cut with the greatest expected F1: half that F1, if `proba` is calibrated."""
    hits = np.sort(proba)[::-1].cumsum()
    return float((hits / (hits[-1] + np.arange(1, len(hits) + 1))).max())
