"""From votes and descriptions to every row, by a few rounds of self-training on centroids.

A row's logits are   log q + d / 2 + s + b   for the label model's probabilities q where it has a
vote, its likeness d to the descriptions, and its centroid scores s. The bias b gives the rows
their class shares, which the scores can't tell.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares
from weakly.models.matrix import Matrix
from weakly.models.targets import softmax
from weakly.training.shares.guess import Guess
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
    by_features: NDArray  # those less the votes' part, as an end model would have them
    shares: NDArray  # which those logits have
    groups: list[FeatureGroup]
    inputs: tuple[NDArray, ...]  # all that they depend on, beside the features; the weights first


def propagate(
    zeros: NDArray,
    sample: Sample,
    vote_logits: VoteLogits | None,
    descriptions: Descriptions | None,
    guess: Guess,
    last: Propagated | None,
) -> Propagated:
    """`last` is the result of an earlier call on the same features, which may serve again."""
    weight = sample.weight.astype(np.float32)
    by_votes, voted = _by_votes(vote_logits, sample.rows, zeros)
    likeness = 0 if descriptions is None else descriptions(sample.features)
    logits, first = by_votes + likeness, by_votes + likeness / 2
    shares, inputs = guess.value, (weight, logits, voted, guess.value)
    is_same = [
        last is not None and np.array_equal(each, last.inputs[at]) for at, each in enumerate(inputs)
    ]
    if last and all(is_same):
        stage = replace(last.stage, vote_logits=vote_logits, descriptions=descriptions)
        return last._replace(stage=stage)
    groups = (
        last.groups
        if last and is_same[0]
        else [FeatureGroup(sample.features, columns, weight) for columns in sample.encoded.sections]
    )
    is_assigned = voted | (descriptions is not None)
    if descriptions is not None:
        logits = logits + bias_for_shares(logits, shares, weight)
    for _ in range(constants.ROUNDS):
        targets = softmax(logits) * (weight * is_assigned)[:, None]
        scores = centroid_scores(groups, targets, weight * ~is_assigned)
        logits = first + scores.left_out
        if guess.revise is not None:
            shares = guess.revise(shares, scores.left_out)
        bias = np.zeros((2, logits.shape[1]), np.float32)
        if descriptions is None and weight[~voted].any():
            left = _left_by_votes(shares, by_votes, voted, weight)
            bias[0] = bias_for_shares(logits[~voted], left, weight[~voted])
        bias += bias_for_shares(logits + bias[voted.astype(int)], shares, weight)
        logits += bias[voted.astype(int)]
        is_assigned = np.ones_like(voted)
    stage = Propagation(vote_logits, descriptions, scores.weights, scores.bias + bias)
    by_features = likeness / 2 + scores.left_out
    by_features += bias_for_shares(by_features, shares, weight)
    return Propagated(stage, logits, by_features, shares, groups, inputs)


def _by_votes(
    vote_logits: VoteLogits | None, rows: Rows, zeros: NDArray
) -> tuple[NDArray, NDArray]:
    return (zeros, np.zeros(len(zeros), bool)) if vote_logits is None else vote_logits(rows)


def _left_by_votes(shares: NDArray, by_votes: NDArray, voted: NDArray, weight: NDArray) -> NDArray:
    """The class shares of the rows with no vote."""
    left = shares * weight.sum() - (weight * voted) @ softmax(by_votes)
    # Votes that use up a class's share are more likely wrong than complete.
    left = np.maximum(left, constants.LEAST_LEFT * shares * (weight @ ~voted))
    return left / left.sum()
