"""How far `LabelModel` believes the independent model, and the fit that blends it with a tally."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.labels.dependence import Likeness
from weakly.labels.em import Counts, Fit, Parameters, VoteBlock, expect, iterate
from weakly.labels.independent import Independent
from weakly.labels.pairs import Pairs
from weakly.labels.scores import MAX_TABLE, Scorer, as_table
from weakly.labels.tally import Tally

MISFIT_ALLOWED = 0.03  # trust is whole up to here, and gone at twice as much
ANCHOR = 0.75  # trusted voters who cast this share of the votes hold the classes in place for all
_ALIKE = 0.6  # the correlation from which two rules are examined
_EXCESS = 0.5  # they share a voice if the class leaves this much of it unexplained
_TESTABLE_VOTES = 30
_MAX_ITER, _TOL = 100, 5e-4


def fit_as_far_as_trusted(
    blocks: Blocks[VoteBlock], pairs: Pairs, stated: NDArray, balance: NDArray | None
) -> tuple["Blend", Fit]:
    """`stated` is each column's expected precision or NaN, and `balance` the user's or None."""
    likeness = Likeness(pairs, _ALIKE)
    group, passed = likeness.dependent(_EXCESS), 0.0
    blend = Blend(likeness, group, stated, np.ones(len(group)))
    # Three rules that overlap determine the model, but it takes a fourth to test it. And rules that
    # conflict more than by chance follow something other than the class.
    testable = pairs.company(group, pairs.cast_by_rule >= _TESTABLE_VOTES).max() >= 4
    if testable and blend.tally.conflict < 1:
        fit = blend.fit(blocks, balance, heed=1)
        passed = float(np.clip(2 - blend.model.misfit(fit.counts) / MISFIT_ALLOWED, 0, 1))
        if passed == 1:
            return blend, fit
    # A voter's choice among the classes can't follow a mere topic as a detector's firing can.
    voters = pairs.company(group, pairs.is_voter) >= 3
    voice = likeness.shares(group) * pairs.cast_by_rule
    trust = np.where(voters | (voice @ voters > ANCHOR * voice.sum()), 1.0, passed)
    blend = Blend(likeness, likeness.dependent(_EXCESS, distrusted=trust < 1), stated, trust)
    return blend, blend.fit(blocks, balance, heed=passed)


class Blend:
    """Each rule's weights: `trust` of the independent model's, and the rest of the tally's."""

    def __init__(self, likeness: Likeness, group: NDArray, stated: NDArray, trust: NDArray) -> None:
        self.pairs, self.group, self.trust = likeness.pairs, group, trust
        rule = self.pairs.schema.rule
        self.share = likeness.shares(group)[rule]
        self.doubt = self.share * (1 - trust[rule])  # per column, the voice left to the tally
        self.tally = Tally.of(self.pairs, group[rule], self.share, stated)
        self.model = Independent(self.pairs, group[rule], self.share, self.tally.weights, stated)

    @cached_property
    def overall(self) -> float:
        """The trusted share of all votes."""
        cast = self.pairs.cast
        return float(1 - self.doubt @ cast / (self.share @ cast)) if cast.any() else 0.0

    @cached_property
    def guessed(self) -> Scorer:
        """The tally's part of the scores."""
        return self.tally.scorer(self.pairs.schema, self.doubt)

    def fit(self, blocks: Blocks[VoteBlock], balance: NDArray | None, heed: float) -> Fit:
        """EM from the plain tally. `heed` is how far voters' abstentions count."""
        schema, k = self.pairs.schema, len(self.pairs.schema.classes)
        start, guessed = self.tally.scorer(schema, self.share), self.guessed
        if not self.trust.any():
            counts = expect(blocks, Parameters(start), self.pairs.cast)
            return Fit(Parameters(start), counts, 0, converged=True)
        if len(schema) * k <= MAX_TABLE:
            start, guessed = (
                part._replace(weights=as_table(part.weights, schema.label, k))
                for part in (start, guessed)
            )

        def update(counts: Counts) -> Parameters:
            weights, silence = self.model.evidence(counts, self.trust[schema.rule], heed)
            shares = (
                (counts.counted + 1) / (counts.counted + 1).sum() if balance is None else balance
            )
            intercept = guessed.intercept + silence + self.overall * np.log(shares)
            listing = np.minimum(
                counts.listed / np.maximum(shares * counts.counted.sum(), 1), 0.999
            )
            return Parameters(Scorer(schema.label, guessed.weights + weights, intercept), listing)

        counts = expect(blocks, Parameters(start), self.pairs.cast)
        return iterate(blocks, counts, update, self.pairs.cast, _MAX_ITER, _TOL, self.share)
