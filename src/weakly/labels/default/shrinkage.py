"""The weights of `LabelModel`: the independent model's, shrunk toward the weighted vote's."""

from typing import NamedTuple

from numpy.typing import NDArray

from weakly.compute.blocks import Blocks
from weakly.labels import constants
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.dependence import Correlations, Grouping
from weakly.labels.core.em import Fit, Parameters, expect
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import Scorer
from weakly.labels.default.independent import Independent
from weakly.labels.default.lack_of_fit import IndependenceTest
from weakly.labels.default.weighted_vote import WeightedVote


class Shrunk(NamedTuple):
    scorer: Scorer
    weight: float  # of the independent model in it
    guessed: Scorer  # the weighted vote's part of it
    grouping: Grouping
    em: Fit  # of the independent model, or if that has no weight, one E-step of the weighted vote


def fit_shrunk(
    blocks: Blocks[VoteBlock], pairs: Pairs, stated: NDArray, balance: NDArray | None
) -> Shrunk:
    """`stated` is each column's expected precision or NaN, and `balance` the user's or None."""
    correlations = Correlations(pairs, constants.EXAMINED)
    grouping = correlations.beyond_the_class(constants.UNEXPLAINED)
    vote = WeightedVote.of(pairs, grouping, stated)
    model = Independent(pairs, grouping.share[pairs.schema.rule], vote.log_odds, stated)

    # Three voters determine the model. Detectors can follow a mere topic, as a voter's choice
    # among the classes can't, so their pairs must outnumber the unknowns, and pass the test.
    votes = grouping.share * pairs.cast_by_rule
    voters = votes @ (pairs.degree(grouping.group, pairs.is_voter) >= 3) > votes.sum() / 2
    busy = pairs.cast_by_rule >= constants.TESTABLE_VOTES
    enough = pairs.degree(grouping.group, busy).max() >= 4
    columns, factors = model.share @ (pairs.cast > 0), len(pairs.schema.classes) - 1
    enough &= columns - factors > (columns + factors) ** 0.5  # Ledermann's bound
    if (voters or enough) and vote.conflict < 1:
        test = IndependenceTest(blocks, pairs, grouping)
        if test.noise <= constants.LACK_OF_FIT_ALLOWED:  # else a wrong model may pass by luck
            fit = model.fit(blocks, vote.scorer, balance, with_propensity=True)
            if test.lack_of_fit(model, fit.counts) <= constants.LACK_OF_FIT_ALLOWED:
                return Shrunk(fit.parameters.scorer, 1, vote.scorer.times(0), grouping, fit)
    if voters:
        fit = model.fit(blocks, vote.scorer, balance, with_propensity=False)
        weight = constants.VOTER_WEIGHT
        guessed = vote.scorer.times(1 - weight)
        scorer = fit.parameters.scorer.times(weight).plus(guessed)
        return Shrunk(scorer, weight, guessed, grouping, fit)
    grouping = correlations.above(constants.CORRELATED)
    scorer = WeightedVote.of(pairs, grouping, stated).scorer
    counts = expect(blocks, Parameters(scorer), pairs.cast)
    return Shrunk(scorer, 0, scorer, grouping, Fit(Parameters(scorer), counts, 0, converged=True))
