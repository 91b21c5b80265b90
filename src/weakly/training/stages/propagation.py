"""From votes and descriptions to every row, by a few rounds of self-training on centroids.

A row's logits are   log q + d / 2 + s + b   for the label model's probabilities q where it has a
vote, its likeness d to the descriptions, and its centroid scores s. The bias b gives the classes
their shares, which the scores can't tell.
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
    bias: NDArray
    silent_bias: NDArray  # added on rows of which neither votes nor descriptions say anything
    vote_gain: float = 1.0

    def by_votes(self, rows: Rows) -> NDArray | float:
        return 0 if self.vote_logits is None else self.vote_gain * self.vote_logits(rows)[0]

    def __call__(self, logits: NDArray, X: Matrix, rows: Rows) -> NDArray:
        logits = self.by_votes(rows) + X @ self.weights + self.bias
        if self.descriptions is not None:
            logits += self.descriptions(X) / 2
            logits[self.descriptions.silent(X, rows)] += self.silent_bias
        return logits


class Propagated(NamedTuple):
    stage: Propagation
    logits: NDArray  # of the sample, each row left out of the centroids
    by_features: NDArray  # the same without the votes, as an end model would have them
    shares: NDArray  # which both have
    groups: list[FeatureGroup]
    inputs: tuple[NDArray, ...]  # all that those depend on, beside the features; the weights first


def propagate(
    sample: Sample,
    vote_logits: VoteLogits | None,
    descriptions: Descriptions | None,
    guess: Guess,
    last: Propagated | None,
) -> Propagated:
    """`last` is the result of an earlier call on the same features, which may serve again."""
    weight, shares = sample.weight.astype(np.float32), guess.value
    by_votes = likeness = np.zeros((len(weight), len(shares)), np.float32)
    is_assigned = np.ones(len(weight), bool)
    if vote_logits is not None:
        by_votes, is_assigned = vote_logits(sample.rows)
    logits = by_votes
    if descriptions is not None:
        likeness, is_assigned = descriptions(sample.features), np.ones_like(is_assigned)
        logits = by_votes + likeness + bias_for_shares(by_votes + likeness, shares, weight)

    inputs = weight, logits, is_assigned, shares, np.array(guess.revise is None)
    if last is not None and all(map(np.array_equal, inputs, last.inputs)):
        stage = replace(last.stage, vote_logits=vote_logits, descriptions=descriptions)
        return last._replace(stage=stage)
    if last is not None and np.array_equal(weight, last.inputs[0]):
        groups = last.groups
    else:
        groups = [FeatureGroup(sample.features, each, weight) for each in sample.encoded.sections]

    for _ in range(constants.ROUNDS):
        targets = softmax(logits) * (weight * is_assigned)[:, None]
        scores = centroid_scores(groups, targets, weight * ~is_assigned)
        if guess.revise is not None:
            shares = guess.revise(shares, scores.left_out)
        by_features = likeness / 2 + scores.left_out
        bias = bias_for_shares(by_votes + by_features, shares, weight)
        logits, is_assigned = by_votes + by_features + bias, np.ones_like(is_assigned)
    by_features += bias_for_shares(by_features, shares, weight)
    silent_bias = np.zeros_like(bias)
    if descriptions and (silent := descriptions.silent(sample.features, sample.rows)).any():
        silent_bias = bias_for_shares(logits, shares, silent)
        logits[silent] += silent_bias
        by_features[silent] = logits[silent]
    stage = Propagation(vote_logits, descriptions, scores.weights, scores.bias + bias, silent_bias)
    return Propagated(stage, logits, by_features, shares, groups, inputs)
