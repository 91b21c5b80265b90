"""The precision of every cut through a table's scores, estimated from a few labelled rows.

Counting the labels above a cut is noisy, and the lowest cut that passes is mostly a lucky one. So
the labels fit a smooth curve instead, which is then averaged over the table's rows above each cut:

    logit P(hit | score) = logit(score) + basis(score) · w,    w ~ N(0, I)

The basis holds a shift, a slope and a random walk over the ranks. The posterior is Laplace's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from weakly.base.metrics import effective_rows

SHIFT, SLOPE, WALK = 2.0, 0.5, 3.0  # prior standard deviations, in logits
STEPS = 12  # of the walk


class Curve(NamedTuple):
    """One entry for each cut, the strictest first. A cut takes the scores above its threshold."""

    thresholds: NDArray
    shares: NDArray  # of the rows
    precision: NDArray
    errors: NDArray  # standard errors of the precision; 0 where no label was there to give any

    @property
    def recall(self) -> NDArray:
        hits = self.precision * self.shares
        return (hits / max(hits[-1], 1e-12)).clip(max=1)

    def of_list(self, n_rows: int, skipped: NDArray, is_hit: NDArray, drawn: float = 1) -> "Curve":
        """For a list from `n_rows` rows, which passes over those with the scores `skipped`.

        Their classes are known, so they are subtracted from the rows and the hits above each cut.
        The errors gain the luck of the very rows that are listed, of which these are the part
        `drawn`, and the luck of that draw.
        """
        above, known_hits = (
            np.searchsorted(np.sort(-each), -self.thresholds) for each in (skipped, skipped[is_hit])
        )
        rows = self.shares * n_rows
        hits, left = self.precision * rows, (rows - above).clip(0)
        precision = (hits - known_hits).clip(0, left) / left.clip(1e-9)
        chance = (hits + 2 * drawn) / (rows + 4 * drawn)  # Agresti and Coull's: never 0 or 1
        luck = drawn * rows * chance * (1 - chance) + (1 - drawn) * above * (1 - precision) ** 2
        errors = np.sqrt((self.errors * rows) ** 2 + luck) / left.clip(1)
        return Curve(self.thresholds, left / max(n_rows, 1), precision, errors)

    def splitting(self, at: int, share: float, n_listed: int) -> "Curve":
        """With cut `at` shortened to `share` of the rows, where a list ends among tied ones."""
        shares, precision, errors = (each.copy() for each in self[1:])
        span, hits = (np.append(0, each)[at : at + 2] for each in (shares, shares * precision))
        if span[0] < share < span[1]:
            shares[at], precision[at] = share, np.interp(share, span, hits) / share
            luck = precision[at] * (1 - precision[at]) * (1 - share / span[1]) / n_listed
            errors[at] = np.sqrt(errors[at] ** 2 + max(luck, 0))
        return Curve(self.thresholds, shares, precision, errors)

    def interval(self, at: int, ends: Sequence["Curve"] = ()) -> list[float]:
        """At 95%. It is symmetric in the log odds, as the posterior is.

        A precision made of counts has `ends`, a lowest and a highest curve, and the errors then
        widen the gap to each.
        """
        if ends:
            gaps = [each.precision[at] - self.precision[at] for each in ends]
            reach = np.hypot(gaps, 1.96 * self.errors[at])
            return (self.precision[at] + reach * np.array([-1, 1])).clip(0, 1).tolist()
        centre = self.precision[at].clip(1e-9, 1 - 1e-9)
        reach = 1.96 * self.errors[at] / (centre * (1 - centre))
        return expit(logit(centre) + reach * np.array([-1, 1])).tolist()


def precision_curves(
    scores: NDArray, labelled: NDArray, is_hit: NDArray, offsets: Sequence[NDArray]
) -> list[Curve]:
    """`scores` are probabilities of a hit on random rows, and `labelled` those on labelled rows.

    With no labelled row, the scores are taken at their word. There is a curve for each of
    `offsets`: what changed class shares add to each random row's log odds of a hit.
    """
    order = np.argsort(-scores, kind="stable")
    ranked, rows = scores[order].astype(float), np.arange(1, len(order) + 1)
    logits, basis, covariance = logit(ranked), np.zeros((len(ranked), 0)), np.zeros((0, 0))
    if len(labelled):
        logits, seen = _logits(ranked), _logits(labelled)
        weights, covariance = _posterior(_basis(seen, logits), seen, is_hit)
        basis = _basis(logits, logits)
        logits = logits + basis @ weights
    curves = []
    for offset in offsets:
        chances = expit(logits + offset[order])
        slopes = (basis * (chances * (1 - chances))[:, None]).cumsum(axis=0) / rows[:, None]
        errors = np.sqrt((slopes @ covariance * slopes).sum(axis=1))
        curves.append(_at_cuts(ranked, chances.cumsum() / rows, errors))
    return curves


def precision_curve(scores: NDArray, labelled: NDArray, is_hit: NDArray) -> Curve:
    """Where the labelled rows are drawn as the random ones are."""
    return precision_curves(scores, labelled, is_hit, [np.zeros(len(scores))])[0]


def curve_from_positives(scores: NDArray, known: NDArray, weights: NDArray, prior: float) -> Curve:
    """With no labels: precision = prior × recall / share, from the scores of `known` positives."""
    known, weights = known[~np.isnan(known)], weights[~np.isnan(known)]
    ranked, order = np.sort(scores)[::-1].astype(float), np.argsort(-known)
    found = np.append(0, weights[order].cumsum(dtype=float))
    recall = found[np.searchsorted(-known[order], -_thresholds(ranked))] / found[-1]
    recall[-1], n_known = 1, effective_rows(weights)
    per_recall = prior * len(ranked) / np.arange(1, len(ranked) + 1)
    seen = np.maximum(recall, min(2 / n_known, 0.5))  # a cut that finds none still has some hits
    errors = np.sqrt(seen * (1 - seen) / n_known) * per_recall
    return _at_cuts(ranked, (recall * per_recall).clip(max=1), errors)


def _thresholds(ranked: NDArray) -> NDArray:
    return np.append((ranked[:-1] + ranked[1:]) / 2, 0)


def _at_cuts(ranked: NDArray, precision: NDArray, errors: NDArray) -> Curve:
    """From figures for the first 1, 2, … rows. Tied rows stay together."""
    ends = np.flatnonzero(np.append(ranked[:-1] > ranked[1:], True))
    return Curve(_thresholds(ranked)[ends], (ends + 1) / len(ranked), precision[ends], errors[ends])


def _logits(scores: NDArray) -> NDArray:
    return logit(scores.astype(float).clip(1e-4, 1 - 1e-4))


def _basis(logits: NDArray, ranked: NDArray) -> NDArray:
    rank = np.interp(logits, ranked[::-1], np.linspace(0, STEPS, len(ranked)))
    ramps = (rank[:, None] - np.arange(STEPS)).clip(0, 1) - 0.5
    return np.column_stack(
        [np.full(len(logits), SHIFT), SLOPE * (logits - ranked.mean()), WALK * ramps / STEPS**0.5]
    )


def _posterior(basis: NDArray, offsets: NDArray, is_hit: NDArray) -> tuple[NDArray, NDArray]:
    def cost(weights: NDArray) -> tuple[float, NDArray]:
        logits = offsets + basis @ weights
        value = np.logaddexp(0, logits).sum() - logits @ is_hit + weights @ weights / 2
        return value, basis.T @ (expit(logits) - is_hit) + weights

    def hessian(weights: NDArray) -> NDArray:
        chances = expit(offsets + basis @ weights)
        return (basis.T * (chances * (1 - chances))) @ basis + np.eye(len(weights))

    start = np.zeros(basis.shape[1])
    weights = minimize(cost, start, jac=True, hess=hessian, method="trust-exact").x
    return weights, np.linalg.inv(hessian(weights))
