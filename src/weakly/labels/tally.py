"""The weights that rules get when the votes can't be trusted to rank them.

It rests on one measurement, which dependence among a class's own rules leaves alone: how often
votes for different classes meet, against how often they would by chance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from weakly.labels.pairs import Pairs
from weakly.labels.scores import Scorer
from weakly.votes import VoteSchema

PRECISION = 0.9  # of rules about which nothing is known
PRECISION_SHARE = 0.3  # how much of that guess stays, however the rules behave
_PRIOR_CONFLICTS = 10


class Tally(NamedTuple):
    weights: NDArray  # per column, the log odds that a vote adds to the class that it names
    handicap: NDArray  # per column, what that class is docked on every row
    conflict: float  # how often votes for different classes meet, over how often by chance

    @classmethod
    def of(cls, pairs: Pairs, group: NDArray, share: NDArray, stated: NDArray) -> "Tally":
        """From each column's group, share of a voice, and expected precision or NaN."""
        schema, k = pairs.schema, len(pairs.schema.classes)
        conflicts, chance = _conflicts(pairs, group, share)
        conflict = conflicts / max(chance, 1)
        # Among k even classes, rules of precision p make that 1 − ((kp − 1) / (k − 1))².
        measured = 1 / k + (1 - 1 / k) * np.sqrt(max(1 - conflict, 0))
        belief = (1 - PRECISION_SHARE) * chance / (chance + _PRIOR_CONFLICTS)
        common = belief * measured + (1 - belief) * PRECISION
        precision = np.where(np.isnan(stated), common, stated)
        weights = np.where(schema.against, -logit(precision), logit(precision) + np.log(k - 1))
        # A class gets many votes because it is common, or because its rules are loose.
        looseness = 1 - ((k * precision - 1) / (k - 1)) ** 2
        return cls(weights, looseness * weights * pairs.sampled / max(pairs.n_sampled, 1), conflict)

    def scorer(self, schema: VoteSchema, voice: NDArray) -> Scorer:
        intercept = -np.bincount(schema.label, voice * self.handicap, len(schema.classes))
        return Scorer(schema.label, voice * self.weights, intercept.astype(float))


def _conflicts(pairs: Pairs, group: NDArray, share: NDArray) -> tuple[float, float]:
    """The pairs of votes, from different groups and for different classes, that share a row; and
    how many would by chance."""
    schema, k, both = pairs.schema, len(pairs.schema.classes), pairs.together.tocoo()
    voice = share * ~schema.against
    label = schema.label
    differ = (label[both.row] != label[both.col]) & (group[both.row] != group[both.col])
    conflicts = (voice[both.row] * voice[both.col] * differ) @ both.data

    def meetings(key: NDArray) -> float:
        """The pairs of votes that have the same key."""
        return np.square(
            np.bincount(np.unique(key, return_inverse=True)[1], voice * pairs.cast)
        ).sum()

    apart = meetings(0 * label) - meetings(label) - meetings(group) + meetings(group * k + label)
    return conflicts / 2, max(apart, 0) / pairs.n_rows / 2
