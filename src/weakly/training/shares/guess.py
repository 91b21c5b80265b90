"""The class shares that votes and descriptions suggest, before any row's class is known."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from weakly.base import constants
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares, fit_calibration
from weakly.models.targets import softmax
from weakly.training.stages.descriptions import Descriptions
from weakly.training.stages.votes import VoteLogits

STARTS, STEPS = (0.03, 0.3), 20  # of a mixture's EM: a rare class, and a common one
LEAST_REST = 0.01  # a class that takes the rest is never ruled out
LEAST_HITS = 10  # of the nearest rows, among which a keyword's hit rate is counted


class Guess(NamedTuple):
    value: NDArray
    takes_rest: NDArray  # True on classes, such as `otherwise`, for the rows that fit no other
    # The next value, from the last and from the centroid scores of a round of self-training.
    revise: Callable[[NDArray, NDArray], NDArray] | None = None

    def settled(self, shares: NDArray) -> "Guess":
        return Guess(shares, self.takes_rest)


def guess_shares(
    sample: Sample, vote_logits: VoteLogits | None, descriptions: Descriptions | None
) -> Guess:
    if descriptions is None:
        assert vote_logits is not None
        return _from_votes(sample, vote_logits)
    likeness, takes_rest, rest = descriptions(sample.features), descriptions.is_bare, None
    by_votes, hits = np.zeros_like(likeness), np.zeros(likeness.shape, bool)
    if vote_logits is not None:
        by_votes, voted = vote_logits(sample.rows)
        hits[voted, by_votes[voted].argmax(axis=1)] = True
    if takes_rest.any():
        cells = np.ix_(sample.uniform, ~takes_rest)
        rest = rest_share(likeness[cells], hits[cells])
    shares_of = partial(_leaving, rest, takes_rest, sample)

    def revise(last: NDArray, scores: NDArray) -> NDArray:
        prior = constants.SHARE_POWER * np.log(last.clip(1e-6), dtype=scores.dtype)
        return shares_of(by_votes + likeness / 2 + scores + prior)

    return Guess(shares_of(by_votes + likeness), takes_rest, revise)


def _from_votes(sample: Sample, vote_logits: VoteLogits) -> Guess:
    logits, voted = vote_logits(sample.rows)
    n_classes, total = logits.shape[1], sample.weight.sum()
    takes_rest = np.arange(n_classes) == vote_logits.otherwise
    cast, unvoted = softmax(logits) * (sample.weight * voted)[:, None], sample.weight[~voted]
    if vote_logits.is_stated:  # every row has a vote, which its features may overturn
        return Guess(
            cast.sum(axis=0) / total,
            takes_rest,
            lambda last, scores: sample.mean(softmax(logits + scores)),
        )
    if takes_rest.any():  # the rules are an incomplete list of the other classes
        missed = (constants.MISSED * cast.sum(axis=0)).clip(
            max=constants.LIST_ERROR * unvoted.sum()
        )
        missed[takes_rest] = max((1 - constants.LIST_ERROR) * unvoted.sum(), 1e-9)
        return Guess((cast.sum(axis=0) + unvoted.sum() * missed / missed.sum()) / total, takes_rest)

    # The label model's verdicts, since its probabilities lean toward even shares.
    is_top = logits == logits.max(axis=1, keepdims=True)
    counts = (sample.weight * voted / is_top.sum(axis=1)) @ is_top
    by_votes, coverage = counts + constants.PSEUDO_COUNT, counts.sum() / total
    smoothing = np.log1p(constants.PSEUDO_COUNT / cast.sum(axis=0).clip(1e-3), dtype=np.float32)

    def revise(last: NDArray, scores: NDArray) -> NDArray:
        """Classify and count the rows with no vote. The fewer they are, the more odd they look."""
        calibrated = fit_calibration(scores[voted], cast[voted])(scores[~voted]) + smoothing
        rest = by_votes**coverage * (unvoted @ softmax(calibrated)) ** (1 - coverage)
        return (counts + unvoted.sum() * rest / rest.sum()) / total

    return Guess(by_votes / by_votes.sum(), takes_rest, revise if unvoted.any() else None)


def rest_share(likeness: NDArray, hits: NDArray) -> float:
    """Of rows that fit no description. Both arrays are rows × described classes."""
    n_rows, n_classes = likeness.shape
    shares, above_usual = _mixtures(likeness)
    # Storey (2002): half of the unrelated rows have a p-value over a half, and few others do.
    p_values = 1 - special.ndtr(above_usual.max(axis=1)) ** n_classes
    shares *= max(1, (1 - 2 * (p_values > 0.5).mean()) / shares.sum())
    for code in np.flatnonzero(hits.any(axis=0)):
        # Elkan and Noto (2008): a keyword's hit rate on the nearest rows is its recall.
        hit = hits[:, code]
        nearest = np.argsort(-likeness[:, code], kind="stable")[: max(hit.sum(), LEAST_HITS)]
        if recall := hit[nearest].mean():
            shares[code] *= (hit.sum() / n_rows / recall / shares[code]) ** recall**2
    return float(max(1 - shares.sum(), LEAST_REST))


def _mixtures(scores: NDArray) -> tuple[NDArray, NDArray]:
    """Fits each column with two normal distributions of one spread, by EM.

    Gives the upper one's share, and each score in standard deviations above the lower one's mean.
    """
    z = (scores - scores.mean(axis=0)) / scores.std(axis=0).clip(1e-9)
    cuts = np.quantile(z, 1 - np.array(STARTS), axis=0)
    is_upper = (z > cuts[:, None]).astype(z.dtype)  # starts × rows × columns
    for _ in range(STEPS):
        share = is_upper.mean(axis=1, keepdims=True).clip(1e-4, 1 - 1e-4)
        upper = (is_upper * z).mean(axis=1, keepdims=True) / share
        lower = -upper * share / (1 - share)  # as z has mean 0 and variance 1
        variance = (1 + lower * upper).clip(1e-3)
        in_lower = np.log1p(-share) - (z - lower) ** 2 / (2 * variance)
        in_upper = np.log(share) - (z - upper) ** 2 / (2 * variance)
        is_upper = special.expit(in_upper - in_lower)
    likelihood = (np.logaddexp(in_lower, in_upper) - np.log(variance) / 2).sum(axis=1)
    best = likelihood.argmax(axis=0), 0, np.arange(z.shape[1])
    return share[best].astype(float), (z - lower[best]) / np.sqrt(variance[best])


def _leaving(rest: float | None, takes_rest: NDArray, sample: Sample, logits: NDArray) -> NDArray:
    """The mean probabilities, once the classes that take the rest have that share between them."""
    if rest is not None:
        sides = [special.logsumexp(logits[:, each], axis=1) for each in (~takes_rest, takes_rest)]
        bias = bias_for_shares(np.column_stack(sides), np.array([1 - rest, rest]), sample.weight)
        logits = logits + bias[takes_rest.astype(int)]
    return sample.mean(softmax(logits))
