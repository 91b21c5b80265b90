"""Each row's chance of being listed if it is positive: its propensity (Bekker et al., 2019).

Let r(z) be the known positives for each hidden one, in the segments z of a few columns, and h(x)
the chance that an unlabeled row is positive. Then the odds that a row is known are

    r(z) · h(x),    log r(z) = Σ ρ[segment],    logit h(x) = a · score(x) + Σ β[segment].

Both factors may depend on z. They can be told apart as h levels off at 1: among a segment's surest
rows, the odds are r alone. True labels tell of h directly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit, softmax

from weakly.base import constants
from weakly.base.storage import stored
from weakly.features.segments import Segments

DRAWS = 200
VAGUE = 5.0  # the prior standard deviation of the intercepts and of the score's slope
FLOOR = 1e-3  # under h, so that one mistake in the list can't bend the fit


@stored("Propensity", "segments log_rates in_table")
@dataclass(frozen=True)
class Propensity:
    segments: list[Segments]
    log_rates: NDArray  # ρ, for the segments of one column after another
    in_table: float = 1.0  # the part of the known positives that are rows of the table

    @property
    def columns(self) -> list[str]:
        return [each.column for each in self.segments]

    def places(self, frame: pl.DataFrame) -> NDArray:
        """Rows × columns: where each row's segments lie among those of all columns."""
        starts = np.cumsum([0, *map(len, self.segments[:-1])])
        return np.column_stack([each(frame) for each in self.segments]) + starts

    def rate(self, frame: pl.DataFrame) -> NDArray:
        return np.exp(summed(self.log_rates, self.places(frame)))

    def __call__(self, frame: pl.DataFrame) -> NDArray:
        """The known positives for each positive of the table. With further ones it may exceed 1."""
        return self.chance_at(self.rate(frame))

    def chance_at(self, rate: NDArray) -> NDArray:
        return rate / (1 + self.in_table * rate)

    def unlisted(self, frame: pl.DataFrame) -> NDArray:
        """The chance that a positive row of the table is not on the list."""
        return 1 / (1 + self.in_table * self.rate(frame))

    def times(self, factor: float) -> Self:
        return replace(self, log_rates=self.log_rates + np.log(factor) / len(self.segments))


def summed(effects: NDArray, at: NDArray) -> NDArray:
    """For each row, the sum of its segments' effects."""
    return effects[..., at].sum(axis=-1)


class Observed(NamedTuple):
    """Known positives and random unlabeled rows, and any other rows with a true label."""

    places: NDArray
    scores: NDArray  # out of fold
    known: NDArray
    weight: NDArray  # 0 on a row that is here only for its label
    truth: NDArray  # what tells of h: 1 for a positive label, −1 for a negative, or a part of that


class Posterior(NamedTuple):
    log_rates: NDArray  # ρ, up to a constant
    draws: NDArray  # of it, with that constant's doubt
    offsets: NDArray  # β / a: what each segment adds to the score


def fit_propensity(segments: list[Segments], seen: Observed) -> Posterior:
    """Average over the priors for ρ, each by its weight times its evidence."""
    walk = block_diag(*map(_walk, segments))
    weights, priors = zip(*_priors(segments, walk), strict=True)
    fits = [_fitted(seen, prior, constants.SEGMENT_SD * walk) for prior in priors]
    odds = softmax(np.log(weights) + [evidence for evidence, _ in fits])
    log_rates, draws, offsets = (np.array(each) for each in zip(*(f for _, f in fits), strict=True))
    chosen = np.searchsorted(odds.cumsum(), (np.arange(DRAWS) + 0.5) / DRAWS)
    return Posterior(odds @ log_rates, draws[chosen, np.arange(DRAWS)], odds @ offsets)


def _walk(segments: Segments) -> NDArray:
    """Segments × independent effects: a step at each edge, or one effect for each level."""
    n = len(segments)
    if not segments.is_ordered:
        return np.eye(n)
    steps = np.tri(n, n - 2, -1)
    steps[-1] = 0.5
    return np.column_stack([steps * constants.STEP_SIZE, np.arange(n) == n - 1])


def _priors(segments: list[Segments], walk: NDArray) -> Iterator[tuple[float, NDArray]]:
    """Weights, and matrices L for which ρ = L · N(0, I).

    Listing may depend on nothing, on everything a little, or strongly on one thing: a threshold, a
    trend or a category. Simple priors shrink less where they are right.
    """
    yield constants.RANDOM_LIST_ODDS, walk[:, :0]
    yield 1.0, constants.LISTING_WALK_SD * walk
    start, part = 0, 1 / len(segments)
    for each in segments:
        own = constants.LISTING_SD * walk[:, start : (start := start + _walk(each).shape[1])]
        if each.is_ordered and len(each.edges):
            steps = own[:, :-1] / constants.STEP_SIZE
            yield part / 2, 2 * steps.mean(axis=1, keepdims=True)
            yield from ((part / 2 / steps.shape[1], step[:, None]) for step in steps.T)
        else:
            yield part, own / 2


def _fitted(seen: Observed, prior: NDArray, others: NDArray) -> tuple[float, Posterior]:
    """The log evidence and the posterior, in Laplace's approximation. β = others · N(0, I) − ρ,
    since the score was learnt from the list, and so holds ρ."""
    known, weight, truth, trust = seen.known, seen.weight, seen.truth, np.abs(seen.truth)
    flags = np.zeros((len(known), len(prior)))
    np.put_along_axis(flags, seen.places, 1, axis=1)
    centre, spread = flags[known].mean(axis=0), seen.scores.std() or 1.0
    flags -= centre
    score, ones = (seen.scores - seen.scores[known].mean()) / spread, np.full(len(known), VAGUE)
    by_rate = np.column_stack([ones, flags @ prior])
    of_h = np.column_stack([VAGUE * score, ones, flags @ others, 0 * ones, -by_rate[:, 1:]])
    rates = slice(-by_rate.shape[1], None)

    def log_odds(point: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        h = expit(of_h @ point)
        return by_rate @ point[rates] + np.log(h + FLOOR), h, h * (1 - h) / (h + FLOOR)

    def cost(point: NDArray) -> tuple[float, NDArray]:
        odds, h, slope = log_odds(point)
        value = weight @ (np.logaddexp(0, odds) - known * odds) + point @ point / 2
        value += trust @ np.logaddexp(0, -np.sign(truth) * (of_h @ point))
        residual = weight * (expit(odds) - known)
        gradient = (residual * slope + trust * (h - (truth > 0))) @ of_h + point
        gradient[rates] += residual @ by_rate
        return value, gradient

    def information(point: NDArray) -> NDArray:
        odds, h, slope = log_odds(point)
        jacobian, labelled = of_h * slope[:, None], of_h[truth != 0]
        jacobian[:, rates] += by_rate
        jacobian *= np.sqrt(weight * expit(odds) * expit(-odds))[:, None]
        by_labels = (labelled.T * (trust * h * (1 - h))[truth != 0]) @ labelled
        return jacobian.T @ jacobian + by_labels + np.eye(len(point))

    start = np.zeros(of_h.shape[1])
    start[0] = 0.5
    found = minimize(
        cost, start, jac=True, hess=information, method="trust-exact", options={"gtol": 1e-2}
    )
    point, root = found.x, np.linalg.cholesky(information(found.x))
    noise = np.random.default_rng(0).standard_normal((len(point), DRAWS))
    points = np.vstack([point, point + np.linalg.solve(root.T, noise).T])
    effects = points[:, rates][:, 1:] @ prior.T
    level = VAGUE * points[:, rates][:, 0] - effects @ centre
    log_rates = effects + level[:, None] / seen.places.shape[1]
    offsets = (others @ point[2 : rates.start] - effects[0]) * spread / max(VAGUE * point[0], 1.0)
    evidence = -found.fun - np.log(root.diagonal()).sum()
    return evidence, Posterior(log_rates[0], log_rates[1:], offsets)
