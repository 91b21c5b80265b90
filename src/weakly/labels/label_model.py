"""The default label model."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from weakly.blocks import Blocks
from weakly.errors import WeaklyError, nearest
from weakly.labels.balance import class_code, class_shares
from weakly.labels.base import VoteModel
from weakly.labels.correction import balanced, corrected
from weakly.labels.dependence import named_groups
from weakly.labels.em import Counts, Fit, Parameters, VoteBlock, expect
from weakly.labels.pairs import Pairs
from weakly.labels.scores import TINY, Scorer, carried_over, centred
from weakly.labels.tally import PRECISION
from weakly.labels.trust import fit_as_far_as_trusted
from weakly.names import UNKNOWN
from weakly.storage import stored
from weakly.votes import VoteSchema

_ENOUGH_LABELS = 5  # on a rule's rows, to tell its precision without other rules


@stored(
    "LabelModel",
    "schema_",
    "classes_",
    "n_features_in_",
    "class_balance_",
    "weights_",
    "intercept_",
    "uncovered_",
    "dependencies_",
    "trust_",
    "precision_",
    "undetermined_",
)
class LabelModel(VoteModel):
    """Learns each rule's worth where the votes can show it, and tallies them where they can't.

    1. Rules that repeat each other are found, and share one voice.
    2. EM fits the model in which the rest are independent given the class.
    3. That model is tested against how often each two rules vote together. If it fails, rules
       for one class get equal weights, and each class is docked for the votes it usually gets.
       True labels and known positives then correct those weights.

    Parameters
    ----------
    class_balance : each class's share of the rows, by name or in the order of `classes_`.
    precision : the share of its votes that you expect a rule to get right, by name, or one for all.
    otherwise : the class of rows on which no rule votes.

    Attributes
    ----------
    class_balance_ : the share of each of `classes_`.
    precision_ : per rule in declared order, the share of its votes that are right, or NaN.
    undetermined_ : for each rule with NaN there, the reason.
    dependencies_ : the groups of rules that share a voice, as lists of names.
    trust_ : per rule, 1 if EM set its weight, 0 if the tally did, or between.
    """

    def __init__(
        self, class_balance: Any = None, precision: Any = None, otherwise: Any = None
    ) -> None:
        self.class_balance = class_balance
        self.precision = precision
        self.otherwise = otherwise

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        given = (
            None if self.class_balance is None else class_shares(self.class_balance, schema.classes)
        )
        stated, otherwise = self._stated(schema), self._otherwise(schema)
        pairs = Pairs.of(blocks, schema)
        blend, fit = fit_as_far_as_trusted(blocks, pairs, stated[schema.rule], given)

        uncovered = _uncovered(pairs, fit, blend.overall, given, otherwise)
        scorer, counts = fit.parameters.scorer._replace(uncovered=uncovered), fit.counts
        if blend.overall < 1:
            scorer = corrected(blocks, scorer, blend.guessed, blend.doubt, 1 - blend.overall)
            if given is not None:
                scorer = balanced(blocks, scorer, given)
        if blend.overall < 1 or otherwise is not None:
            counts = expect(blocks, Parameters(scorer, counts.listing), pairs.cast)

        self.weights_ = centred(scorer.weights, schema.label)
        self.intercept_, self.uncovered_ = scorer.intercept, softmax(scorer.uncovered)
        self.class_balance_ = counts.balance if given is None else given
        self.dependencies_ = named_groups(blend.group, schema.names)
        self.trust_ = blend.trust
        self.precision_, self.undetermined_ = _precision(blocks, pairs, counts, blend.group)

    def _scorer(self, schema: VoteSchema) -> Scorer:
        weights = carried_over(self.weights_, self._sorted(self.schema_), schema)
        return Scorer(schema.label, weights, self.intercept_, np.log(self.uncovered_ + TINY))

    def _stated(self, schema: VoteSchema) -> NDArray:
        """Per rule, the precision that the user expects, or NaN."""
        stated = dict(schema.precision)
        if isinstance(self.precision, Mapping):
            stated |= self.precision
        elif self.precision is not None:
            stated = dict.fromkeys(schema.names, self.precision) | stated
        known = set(schema.names)
        for name, value in stated.items():
            if name not in known:
                raise WeaklyError(
                    f"precision: there is no rule {name!r}. {nearest(name, schema.names)}"
                )
            if not (isinstance(value, Real) and 0 < float(value) <= 1):
                raise WeaklyError(
                    f"precision of rule {name!r} must be above 0 and at most 1, not {value!r}."
                )
        return np.minimum([stated.get(name, np.nan) for name in schema.names], 0.999)

    def _otherwise(self, schema: VoteSchema) -> int | None:
        name = schema.otherwise if self.otherwise is None else self.otherwise
        return None if name is None else class_code(name, schema.classes, "otherwise")


def _uncovered(
    pairs: Pairs, fit: Fit, trust: float, given: NDArray | None, otherwise: int | None
) -> NDArray:
    """The scores of a row with no vote: what silence says, as far as trusted, else a guess."""
    schema, k = pairs.schema, len(pairs.schema.classes)
    learnt = softmax(fit.parameters.scorer.intercept)
    favoured = np.bincount(schema.label, ~schema.against, k) == 0  # the classes without a rule
    if otherwise is not None:
        favoured, trust = np.arange(k) == otherwise, 0
    if favoured.any() and not favoured.all():
        guess = np.where(favoured, PRECISION / favoured.sum(), (1 - PRECISION) / (~favoured).sum())
    elif given is not None:
        guess = given
    else:  # the class balance of the covered rows
        guess = (
            np.maximum(fit.counts.counted - (pairs.n_sampled - pairs.n_covered) * learnt, 0) + 1 / k
        )
    return trust * np.log(learnt + TINY) + (1 - trust) * np.log(guess / guess.sum())


def _precision(
    blocks: Blocks[VoteBlock], pairs: Pairs, counts: Counts, group: NDArray
) -> tuple[NDArray, dict[str, str]]:
    schema, cast = pairs.schema, pairs.cast_by_rule
    alone = pairs.company(group, cast > 0) < 3
    if (alone & (cast > 0)).any():
        alone &= schema.by_rule(blocks.sum(_votes_on_labelled_rows)) < _ENOUGH_LABELS
    reasons = {
        schema.names[rule]: "overlaps with too few rules or labels" if cast[rule] else "never fires"
        for rule in np.flatnonzero(alone)
    }
    return np.where(alone, np.nan, pairs.precision(counts.right)), reasons


def _votes_on_labelled_rows(block: VoteBlock) -> NDArray:
    labelled = block.votes[(block.y != UNKNOWN) & ~block.listed]
    return np.bincount(labelled.indices, minlength=labelled.shape[1])
