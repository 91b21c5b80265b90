"""From votes and descriptions to every row, for all the classes of a multi-label fit at once.

The classes compete for each row, which gives their shares and their centroids. A class's log odds
are then   g·v + a·s + b   for its votes' log odds v and its centroid score s, where b gives it its
share. So its stage needs no other class, and the later stages can take it as a yes or a no.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants
from weakly.base.names import YES
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares, fit_calibration
from weakly.models.folds import out_of_fold
from weakly.models.targets import as_pair, softmax
from weakly.training.shares.presence import presence
from weakly.training.stages.centroids import CentroidScores, FeatureGroup, summed
from weakly.training.stages.descriptions import Descriptions
from weakly.training.stages.lists import is_long_enough
from weakly.training.stages.propagation import Propagation
from weakly.training.stages.votes import VoteLogits

_AS_LOGITS = np.array([0, 1], np.float32)  # times log odds, those of no and yes


class FirstStage(NamedTuple):
    """Of one class."""

    stage: Propagation
    logits: NDArray  # of the sample, each row left out of the centroids
    by_fold: list[NDArray]  # likewise, had no row of that fold been known
    by_features: NDArray  # held out, and without the votes
    shares: NDArray
    is_told: bool  # whether it comes of a vote or a description, and not of known rows alone

    def at(self, shares: NDArray, sample: Sample) -> Self:
        bias = bias_for_shares(self.logits, shares, sample.weight)
        return self._replace(
            stage=replace(self.stage, bias=self.stage.bias + bias),
            logits=self.logits + bias,
            by_fold=[each + bias for each in self.by_fold],
            shares=shares,
        )


def propagate_jointly(
    samples: Sequence[Sample],
    vote_logits: Sequence[VoteLogits | None],
    descriptions: Descriptions | None,
    otherwise: int | None,
) -> list[FirstStage]:
    """`descriptions` are of all the classes, and the sequences have an entry for each."""
    sample = samples[0]  # all have the same features and weights
    by_votes = np.column_stack([*map(_log_odds, samples, vote_logits)])
    is_described, likeness = np.zeros(len(samples), bool), by_votes[:, :0]
    if descriptions is not None:
        is_described = ~descriptions.is_bare
        likeness = descriptions(sample.features)[:, is_described]
    chance = presence(sample, by_votes, likeness, is_described)
    is_told = is_described | (by_votes > 0).any(axis=0)
    takes_rest = (np.arange(len(samples)) == otherwise) & ~is_told & is_told.any()
    chance[:, takes_rest], is_told = (chance < 0.5).all(axis=1, keepdims=True), is_told | takes_rest
    for code in np.flatnonzero(~is_told).tolist():  # any votes that it has are against it
        chance[:, code] = constants.UNTOLD_SHARE * ~samples[code].rows.covered
    chance = np.column_stack([*map(_settled, samples, chance.T, by_votes.T)])
    shares = as_pair(sample.mean(chance).clip(0.5 / len(chance), 1 - 0.5 / len(chance)))
    scores, by_fold = _scores(samples, chance, is_told)

    found = []
    for code, own in enumerate(samples):
        unit = _AS_LOGITS
        if takes_rest[code]:  # the other classes have settled which rows it has
            logits = np.outer(scores.left_out[:, code], unit)
            unit = unit * fit_calibration(logits, as_pair(chance[:, code])).scale
        weights, bias, left_out = (each[..., code, None] * unit for each in scores)
        folds = [np.outer(each[:, code], unit) for each in by_fold[: own.n_folds]]
        stage = Propagation(vote_logits[code], None, weights, bias, 0 * bias, constants.VOTE_GAIN)
        votes = stage.by_votes(own.rows)
        parts = left_out + votes, [each + votes for each in folds], out_of_fold(folds, own.fold)
        found.append(FirstStage(stage, *parts, shares[code], is_told[code]).at(shares[code], own))
    return found


def _log_odds(sample: Sample, vote_logits: VoteLogits | None) -> NDArray:
    if vote_logits is None:
        return np.zeros(len(sample.weight), np.float32)
    return np.diff(vote_logits(sample.rows)[0])[:, 0]


def _settled(sample: Sample, chance: NDArray, by_votes: NDArray) -> NDArray:
    """One class's chances, shifted to its share if that is known better than they tell it."""
    votes, weight = sample.rows.votes, np.zeros(len(chance))
    if votes is not None:
        # A rule that says both yes and no, such as a prompt, speaks for the rows that it skips.
        is_two_sided = votes.schema.by_rule(votes.counts() > 0) == 2
        weight = sample.weight * (votes.matrix @ is_two_sided[votes.schema.rule] > 0)
    if (shares := sample.target.balance) is None:
        if not weight.any():
            return chance
        found = weight @ (by_votes > 0) + constants.CHECKS * sample.mean(chance)
        share = found / (weight.sum() + constants.CHECKS)
        shares = np.array([1 - share, share])
    logits = np.log(as_pair(chance).clip(1e-6))
    return softmax(logits + bias_for_shares(logits, shares, sample.weight))[:, YES]


def _scores(
    samples: Sequence[Sample], chance: NDArray, is_told: NDArray
) -> tuple[CentroidScores, list[NDArray]]:
    """With all the rows known to have a class, and the sample's without each fold's."""
    sample, folds = samples[0], np.column_stack([each.fold for each in samples])
    weight = sample.weight.astype(np.float32)
    groups = [FeatureGroup(sample.features, each, weight) for each in sample.encoded.sections]
    seeds = np.column_stack([*map(_seeds, samples)])

    def scores(seeds: NDArray) -> CentroidScores:
        targets = np.maximum(chance * weight[:, None] * is_told, seeds)
        counts = targets.sum(axis=0)
        trust = np.sqrt(counts / (counts + constants.PSEUDO_COUNT))
        return _standardised(groups, targets, is_told).times(constants.CENTROID_SLOPE * trust)

    whole, kept = scores(seeds), (seeds & (folds != held) for held in range(constants.FOLDS))
    return whole, [(scores(each) if seeds.any() else whole).left_out for each in kept]


def _seeds(sample: Sample) -> NDArray:
    """The rows known to have the class, but for a list that is long enough for its own stage."""
    is_listed = sample.list_label > 0
    return (sample.labels == YES) | (is_listed & (is_listed.any() and not is_long_enough(sample)))


def _standardised(groups: list[FeatureGroup], targets: NDArray, is_told: NDArray) -> CentroidScores:
    """Each sort of feature counts by how well its score follows the targets, if those are many."""
    centred, parts = targets - targets.mean(axis=0), []
    for group in groups:
        scores = group.scores(targets)
        fit = (centred * scores.left_out).mean(axis=0).clip(0) ** 2
        parts.append(scores.times(np.where(is_told, fit, 1)))
    total = summed(parts)
    return total.times(1 / total.left_out.std(axis=0).clip(1e-20))
