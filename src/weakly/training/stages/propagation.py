"""From votes and descriptions to every row, by a few rounds of self-training on centroids.

A row's logits are   log q + d / 2 + s + b   for the label model's probabilities q where it has a
vote, its likeness d to the descriptions, and its centroid scores s. The bias b gives the rows with
no vote their class shares, which the scores can't tell.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares, fit_calibration
from weakly.models.matrix import Matrix
from weakly.models.targets import softmax
from weakly.training.stages.centroids import FeatureGroup, centroid_scores
from weakly.training.stages.descriptions import Descriptions
from weakly.training.stages.votes import VoteLogits


@dataclass(frozen=True)
class Propagation:
    vote_logits: VoteLogits | None
    descriptions: Descriptions | None
    weights: NDArray  # features × classes
    bias: NDArray  # on rows without a vote, then on rows with one

    def __call__(self, logits: NDArray, X: Matrix, rows: Rows) -> NDArray:
        by_votes, voted = _by_votes(self.vote_logits, rows, logits)
        likeness = 0 if self.descriptions is None else self.descriptions(X)
        return by_votes + likeness / 2 + X @ self.weights + self.bias[voted.astype(int)]


class Propagated(NamedTuple):
    stage: Propagation
    logits: NDArray  # of the sample, each row left out of the centroids
    inputs: tuple[NDArray, ...]  # all that those depend on, beside the features


def propagate(
    zeros: NDArray,
    sample: Sample,
    vote_logits: VoteLogits | None,
    descriptions: Descriptions | None,
    balance: NDArray | None,
    last: Propagated | None,
) -> Propagated:
    """`last` is the result of an earlier call on the same features, which may serve again."""
    weight = sample.weight.astype(np.float32)
    by_votes, voted = _by_votes(vote_logits, sample.rows, zeros)
    likeness = 0 if descriptions is None else descriptions(sample.features)
    logits, first = by_votes + likeness, by_votes + likeness / 2
    is_assigned = voted | (descriptions is not None)
    cast, unvoted = softmax(by_votes) * (weight * voted)[:, None], weight * ~voted
    shares = _known_shares(cast, unvoted.sum(), vote_logits, balance)
    inputs = logits, weight, voted, np.empty(0) if balance is None else balance
    if last is not None and all(map(np.array_equal, inputs, last.inputs)):
        return last._replace(
            stage=replace(last.stage, vote_logits=vote_logits, descriptions=descriptions)
        )
    groups = [FeatureGroup(sample.features, columns, weight) for columns in sample.encoded.sections]
    for _ in range(constants.ROUNDS):
        targets = softmax(logits) * (weight * is_assigned)[:, None]
        scores = centroid_scores(groups, targets, weight * ~is_assigned)
        bias = np.zeros((2, logits.shape[1]), np.float32)
        if descriptions is not None:
            bias += constants.SHARE_POWER * np.log(sample.mean(softmax(logits)).clip(1e-6))
        logits = first + scores.left_out
        if descriptions is None and unvoted.any():
            wanted = shares
            if wanted is None:
                wanted = _classify_and_count(scores.left_out, cast, voted, unvoted)
            bias[0] = bias_for_shares(logits[~voted], wanted, unvoted[~voted])
        if balance is not None:
            bias += bias_for_shares(logits + bias[voted.astype(int)], balance, weight)
        logits += bias[voted.astype(int)]
        is_assigned = np.ones_like(voted)
    return Propagated(
        Propagation(vote_logits, descriptions, scores.weights, scores.bias + bias), logits, inputs
    )


def _classify_and_count(
    scores: NDArray, cast: NDArray, voted: NDArray, unvoted: NDArray
) -> NDArray:
    """The mean probabilities of the rows with no vote, by scores calibrated on those with one.

    Where the features tell nothing, these are the shares of the votes.
    """
    counts = cast.sum(axis=0)
    smoothing = np.log((counts + constants.PSEUDO_COUNT) / counts.clip(1e-3))
    logits = fit_calibration(scores[voted], cast[voted])(scores[~voted]) + smoothing
    return unvoted[~voted] @ softmax(logits) / unvoted.sum()


def _by_votes(
    vote_logits: VoteLogits | None, rows: Rows, zeros: NDArray
) -> tuple[NDArray, NDArray]:
    return (zeros, np.zeros(len(zeros), bool)) if vote_logits is None else vote_logits(rows)


def _known_shares(
    cast: NDArray, n_unvoted: float, vote_logits: VoteLogits | None, balance: NDArray | None
) -> NDArray | None:
    """The class shares of the rows with no vote, if a balance or the kind of rules implies them."""
    counts = cast.sum(axis=0, dtype=float)
    if balance is not None:
        # Votes that use up a class's share are more likely wrong than complete.
        left = balance * (counts.sum() + n_unvoted) - counts
        counts = np.maximum(left, constants.LEAST_LEFT * balance * n_unvoted)
    elif vote_logits is not None and vote_logits.unlisted is not None:
        # The rules are taken to miss no more rows than they list.
        counts[vote_logits.unlisted] = 0
        counts *= min(1, constants.LIST_ERROR * n_unvoted / max(counts.sum(), 1e-9))
        counts[vote_logits.unlisted] = n_unvoted - counts.sum()
    else:
        return None
    return counts / max(counts.sum(), 1e-9)
