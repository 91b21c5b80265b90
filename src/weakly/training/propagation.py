"""From votes and descriptions to every row, by a few rounds of self-training on centroids.

A row's logits are   log q + d / 2 + s + b   for the label model's probabilities q where it has a
vote, its likeness d to the descriptions, and its centroid scores s. The bias b gives the rows with
no vote their class shares, which the scores can't tell.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly import constants
from weakly.models.calibration import bias_for_shares
from weakly.models.matrix import Matrix
from weakly.models.targets import softened
from weakly.training.centroids import View, centroid_scores
from weakly.training.descriptions import Descriptions
from weakly.training.rows import Rows
from weakly.training.sample import Sample
from weakly.training.voting import Voting


@dataclass(frozen=True)
class Propagation:
    voting: Voting | None
    descriptions: Descriptions | None
    weights: NDArray  # features × classes
    bias: NDArray  # on rows without a vote, then on rows with one

    def __call__(self, logits: NDArray, X: Matrix, rows: Rows) -> NDArray:
        by_votes, voted = _by_votes(self.voting, rows, logits)
        likeness = 0 if self.descriptions is None else self.descriptions(X)
        return by_votes + likeness / 2 + X @ self.weights + self.bias[voted.astype(int)]


class Propagated(NamedTuple):
    stage: Propagation
    logits: NDArray  # of the sample, each row left out of the centroids
    inputs: tuple[NDArray, ...]  # all that those depend on, beside the features


def propagate(
    zeros: NDArray,
    sample: Sample,
    voting: Voting | None,
    descriptions: Descriptions | None,
    balance: NDArray | None,
    last: Propagated | None,
) -> Propagated:
    """`last` is the result of an earlier call on the same features, which may serve again."""
    weight = sample.weight.astype(np.float32)
    by_votes, voted = _by_votes(voting, sample.rows, zeros)
    likeness = 0 if descriptions is None else descriptions(sample.features)
    logits, first = by_votes + likeness, by_votes + likeness / 2
    is_assigned = voted | (descriptions is not None)
    gaps = weight * ~voted
    shares = _shares_of_gaps(softened(by_votes), weight * voted, gaps.sum(), voting, balance)
    inputs = logits, weight, shares, voted, np.asarray([] if balance is None else balance)
    if last is not None and all(map(np.array_equal, inputs, last.inputs)):
        return last._replace(stage=replace(last.stage, voting=voting, descriptions=descriptions))
    views = [View(sample.features, columns, weight) for columns in sample.encoded.views]
    is_guess = balance is None and gaps.any() and (voting is None or voting.unlisted is None)
    for _ in range(constants.ROUNDS):
        targets = softened(logits) * (weight * is_assigned)[:, None]
        scores = centroid_scores(views, targets, weight * ~is_assigned)
        bias = np.zeros((2, logits.shape[1]), np.float32)
        if descriptions is not None:
            bias += constants.SHARE_POWER * np.log(sample.mean(softened(logits)).clip(1e-6))
        logits = first + scores.left_out
        if descriptions is None:
            bias[0] = bias_for_shares(logits[~voted], shares, gaps[~voted])
            if is_guess:
                shares = _annealed(logits[~voted] + bias[0], shares, gaps[~voted])
                bias[0] = bias_for_shares(logits[~voted], shares, gaps[~voted])
        if balance is not None:
            bias += bias_for_shares(logits + bias[voted.astype(int)], balance, weight)
        logits += bias[voted.astype(int)]
        is_assigned = np.ones_like(voted)
    return Propagated(
        Propagation(voting, descriptions, scores.weights, scores.bias + bias), logits, inputs
    )


def _annealed(logits: NDArray, shares: NDArray, weight: NDArray) -> NDArray:
    """One EM step for the shares, with the evidence sharpened.

    Where the classes form separate clusters, this moves the shares to their sizes. Where the
    features tell nothing, it leaves them alone.
    """
    prior = np.log(shares.clip(1e-6))
    return weight @ softened(constants.ANNEALING * (logits - prior) + prior) / weight.sum()


def _by_votes(voting: Voting | None, rows: Rows, zeros: NDArray) -> tuple[NDArray, NDArray]:
    return (zeros, np.zeros(len(zeros), bool)) if voting is None else voting(rows)


def _shares_of_gaps(
    proba: NDArray, voted: NDArray, n_gaps: float, voting: Voting | None, balance: NDArray | None
) -> NDArray:
    """The class shares of the rows with no vote: what a given balance leaves, or else a guess."""
    counts = voted @ proba
    if balance is not None:
        wanted = balance * (voted.sum() + n_gaps)
        counts = np.maximum(wanted - counts, wanted / 50)
    elif voting is not None and voting.unlisted is not None:
        # The rules are taken to miss no more rows than they list.
        counts[voting.unlisted] = 0
        counts *= min(1, constants.LIST_ERROR * n_gaps / counts.sum())
        counts[voting.unlisted] = n_gaps - counts.sum()
    else:
        counts = counts + constants.PSEUDO_COUNT
    return counts / max(counts.sum(), 1e-9)
