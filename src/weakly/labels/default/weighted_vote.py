"""The weights that rules get when the votes can't rank them.

They rest on one measurement, which dependence among a class's own rules leaves alone: how often
votes for different classes meet, over how often they would by chance. Among k even classes, rules
of precision p make that ratio λ(p) = 1 − ((kp − 1) / (k − 1))². Solving for p gives

    score(y) = w · (votes for y − λ · the mean number of votes for y),   w = log((k − 1)p / (1 − p))
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from weakly.labels import constants
from weakly.labels.core.dependence import Grouping
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import Scorer


class WeightedVote(NamedTuple):
    scorer: Scorer
    log_odds: NDArray  # per column, its weight before its group shares it
    conflict: float  # the measured λ

    @classmethod
    def of(cls, pairs: Pairs, grouping: Grouping, stated: NDArray) -> "WeightedVote":
        """`stated` is each column's expected precision, or NaN."""
        schema, k = pairs.schema, len(pairs.schema.classes)
        seen, chance = _conflicts(pairs, grouping)
        conflict = seen / (chance + 1)
        measured = 1 / k + (1 - 1 / k) * np.sqrt(max(1 - conflict, 0))
        weight = (1 - constants.PRECISION_WEIGHT) * chance / (chance + constants.PSEUDO_CONFLICTS)
        common = weight * measured + (1 - weight) * constants.PRECISION
        precision = np.where(np.isnan(stated), common, stated)
        log_odds = np.where(schema.against, -logit(precision), logit(precision) + np.log(k - 1))
        weights = grouping.share[schema.rule] * log_odds

        # A class gets many votes because it is common (λ = 0) or its rules are loose (λ = 1).
        # No precision makes λ exceed 1, so there the correction loses its ground, and fades.
        looseness = 1 - ((k * precision - 1) / (k - 1)) ** 2
        looseness *= np.interp(conflict, [1, constants.CONFLICT_LIMIT], [1, 0])
        usual = weights * pairs.sampled / max(pairs.n_sampled, 1)
        intercept = -np.bincount(schema.label, looseness * usual, k).astype(float)
        return cls(Scorer(schema.label, weights, intercept), log_odds, conflict)


def _conflicts(pairs: Pairs, grouping: Grouping) -> tuple[float, float]:
    """The pairs of votes from different groups that conflict, and how many would by chance."""
    schema, k = pairs.schema, len(pairs.schema.classes)
    share, rules = grouping.share * ~pairs.votes_against, np.arange(len(grouping.share))
    by_group = sparse.csr_array((share, (grouping.group, rules)), (len(rules),) * 2)

    def across_groups(counts: NDArray) -> float:
        return share @ counts @ share - (by_group * (by_group @ counts)).sum()

    def alike(key: NDArray) -> float:
        """The pairs of votes, on any rows, that have the same key."""
        votes = np.bincount(np.unique(key, return_inverse=True)[1], share[schema.rule] * pairs.cast)
        return float(votes @ votes)

    label, group = schema.label, grouping.group[schema.rule]
    seen = across_groups(pairs.overlap) - across_groups(pairs.agreement)
    apart = alike(0 * label) - alike(label) - alike(group) + alike(group * k + label)
    return max(seen, 0) / 2, max(apart, 0) / pairs.n_rows / 2
