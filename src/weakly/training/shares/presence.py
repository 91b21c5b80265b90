"""With several labels a row: each class's chance of being on each row, before any is known.

Its mean is the guess at the class's share. All arrays are rows × classes.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from weakly.base import constants
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares
from weakly.training.shares.guess import rest_share


def presence(
    sample: Sample, by_votes: NDArray, likeness: NDArray, is_described: NDArray
) -> NDArray:
    """`by_votes` are log odds, 0 with no vote. `likeness` has the described classes' columns."""
    verdict = np.tanh(by_votes / 2)  # from −1, for a sure no, to 1
    found = verdict.clip(0)
    # Rules find only some of their class, and miss the most where no class has a vote.
    is_tagged = found.any(axis=1, keepdims=True)
    missed = np.where(is_tagged, constants.MISSED_IF_TAGGED, constants.MISSED_IF_BARE)
    chance = (missed * sample.mean(by_votes > 0)).clip(max=constants.MOST_MISSED)
    if is_described.any():
        chance[:, is_described] = _among_rivals(sample, likeness, by_votes[:, is_described])
    return np.maximum(found, chance * (1 + verdict.clip(max=0))).astype(np.float32)


def _among_rivals(sample: Sample, likeness: NDArray, by_votes: NDArray) -> NDArray:
    """The chance that a row has any class, times how near each comes to the row's best.

    A cosine alone can't tell a common class from a rare one, but the other classes' cosines can.
    """
    logits = constants.RIVAL_SHARPNESS * likeness + constants.RIVAL_VOTE_GAIN * by_votes
    best = logits.max(axis=1, keepdims=True)
    random, hits = likeness[sample.uniform], by_votes[sample.uniform] > 0
    rest = rest_share(random, hits)
    sides = np.hstack([np.zeros_like(best), best])
    bias = bias_for_shares(sides, np.array([rest, 1 - rest]), sample.weight)
    # A row on a topic that nobody described has a best class too, but is far from that one's votes.
    usual = (random * hits).sum(axis=0) / (hits.sum(axis=0) + constants.PSEUDO_COUNT)
    is_near = special.expit(2 * (likeness - usual + constants.RIVAL_REACH))
    return special.expit(best + bias[1] - bias[0]) * np.exp(logits - best) * is_near
