"""From votes and descriptions to every row, for all the classes of a multi-label fit at once.

The classes compete for each row, which gives their shares and their centroids. A class's log odds
are then   g·v + a·s + b   for its votes' log odds v and its centroid score s, where b gives it its
share. So its stage needs no other class, and the later stages can take it as a yes or a no.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares
from weakly.models.targets import softmax
from weakly.training.shares.presence import presence
from weakly.training.stages.centroids import CentroidScores, FeatureGroup
from weakly.training.stages.descriptions import Descriptions
from weakly.training.stages.propagation import Propagated, Propagation
from weakly.training.stages.votes import VoteLogits

_YES = np.array([0, 1], np.float32)


def propagate_jointly(
    samples: Sequence[Sample],
    vote_logits: Sequence[VoteLogits | None],
    descriptions: Descriptions | None,
    otherwise: int | None,
) -> list[Propagated]:
    """`descriptions` are of all the classes, and the sequences have an entry for each."""
    sample = samples[0]  # all have the same features and weights
    by_votes = np.column_stack([*map(_log_odds, samples, vote_logits)])
    is_described, likeness = np.zeros(len(samples), bool), by_votes[:, :0]
    if descriptions is not None:
        is_described = ~descriptions.is_bare
        likeness = descriptions(sample.features)[:, is_described]
    chance = presence(sample, by_votes, likeness, is_described)
    is_untold = ~is_described & ~(by_votes > 0).any(axis=0)
    if otherwise is not None and is_untold[otherwise]:
        chance[:, otherwise], is_untold[otherwise] = (1 - chance).prod(axis=1), False
    chance[:, is_untold] = constants.UNTOLD_SHARE
    shares = [_settle(each, chance[:, code]) for code, each in enumerate(samples)]
    scores = _scores(sample, chance).times(constants.CENTROID_SLOPE * ~is_untold)

    found = []
    for code, share in enumerate(shares):
        weights, bias, by_features = (each[..., code, None] * _YES for each in scores)
        stage = Propagation(vote_logits[code], None, weights, bias, 0 * _YES, constants.VOTE_GAIN)
        logits = by_features + stage.by_votes(samples[code].rows)
        unshifted = Propagated(stage, logits, by_features, share, [], ())
        found.append(with_share(unshifted, share, sample))
    return found


def with_share(propagated: Propagated, shares: NDArray, sample: Sample) -> Propagated:
    stage, logits, by_features = propagated[:3]
    bias = bias_for_shares(logits, shares, sample.weight)
    return propagated._replace(
        stage=replace(stage, bias=stage.bias + bias),
        logits=logits + bias,
        by_features=by_features + bias_for_shares(by_features, shares, sample.weight),
        shares=shares,
    )


def _log_odds(sample: Sample, vote_logits: VoteLogits | None) -> NDArray:
    if vote_logits is None:
        return np.zeros(len(sample.weight), np.float32)
    return np.diff(vote_logits(sample.rows)[0])[:, 0]


def _settle(sample: Sample, chance: NDArray) -> NDArray:
    """The shares of no and yes. `chance` is shifted in place, if more is known of them."""
    share, votes, balance = sample.mean(chance), sample.rows.votes, sample.target.balance
    if balance is None and votes is not None:
        # A rule that says both yes and no, such as a prompt, speaks for the rows that it skips.
        schema = votes.schema
        is_two_sided = schema.by_rule(votes.counts() > 0) == 2
        weight = sample.weight * (votes.matrix @ is_two_sided[schema.rule] > 0)
        if weight.any():
            share = (weight @ chance + constants.CHECKS * share) / (weight.sum() + constants.CHECKS)
            chance[weight == 0] *= share / sample.mean(chance)
    share = np.clip(share, 0.5 / len(chance), 0.99)
    shares = np.array([1 - share, share]) if balance is None else balance
    if balance is not None:
        logits = np.log(np.column_stack([1 - chance, chance]).clip(1e-6))
        chance[:] = softmax(logits + bias_for_shares(logits, shares, sample.weight))[:, 1]
    return shares


def _scores(sample: Sample, chance: NDArray) -> CentroidScores:
    """Standardised. Each sort of feature counts by how well its score follows the `chance`."""
    weight = sample.weight.astype(np.float32)
    centred = (chance - sample.mean(chance).astype(np.float32)) * weight[:, None]
    parts = []
    for section in sample.encoded.sections:
        scores = FeatureGroup(sample.features, section, weight).scores(chance * weight[:, None])
        parts.append(scores.times((centred * scores.left_out).mean(axis=0).clip(0) ** 2))
    weights, bias, left_out = zip(*parts, strict=True)
    summed = CentroidScores(np.vstack(weights), np.sum(bias, axis=0), np.sum(left_out, axis=0))
    return summed.times(1 / summed.left_out.std(axis=0).clip(1e-20))
