"""The default label model."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import UNKNOWN, class_code
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.labels.balance import class_shares
from weakly.labels.base import VoteModel, leaning_to
from weakly.labels.core.block import VoteBlock, thinned
from weakly.labels.core.dependence import named_groups
from weakly.labels.core.em import Counts, Parameters, expect
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import TINY, Scorer, as_table, carried_over, centred
from weakly.labels.default.correction import balanced, corrected
from weakly.labels.default.shrinkage import Shrunk, fit_shrunk
from weakly.labels.grading import Grading, with_strengths
from weakly.labels.pooling import Pool, pooled
from weakly.votes import Votes, VoteSchema

_ENOUGH_LABELS = 5  # on a rule's rows, to tell its precision without other rules


@stored(
    "LabelModel",
    "schema_ classes_ n_features_in_ class_balance_ weights_ intercept_ uncovered_ dependencies_ "
    "trust_ precision_ undetermined_",
    grading="_grading",
    pool="_pool",
)
class LabelModel(VoteModel):
    """Learns each rule's weight where the votes can show it, and weighs rules alike elsewhere.

    1. Rules that repeat each other are grouped, and a group counts once.
    2. EM fits the model in which the groups are independent given the class.
    3. That model is tested against how often each two votes share a row. If it fails, it is shrunk
       toward a weighted vote, which true labels and known positives then correct.
    4. Each voter that gives probabilities gets a temperature, from its agreement with the others.

    Parameters
    ----------
    class_balance : mapping or sequence, optional
        Each class's share of the rows, by name or in the order of `classes_`.
    precision : float or mapping, optional
        The share of its votes that you expect a rule to get right, by name, or one for all.
    otherwise : class, optional
        The class of rows on which no rule votes.

    Attributes
    ----------
    class_balance_ : ndarray
        The share of each of `classes_`.
    precision_ : ndarray
        Per rule in declared order, the share of its votes that are right, or NaN.
    undetermined_ : dict
        For each rule with NaN there, the reason.
    dependencies_ : list of list of str
        The groups of rules that repeat each other.
    trust_ : ndarray
        Per rule, the shrinkage weight: 1 if EM set its weights, 0 if the weighted vote did.
    temperature_ : dict
        For each voter with probabilities, what their logs are divided by: above 1 if overconfident.
    """

    _reads_strengths = True
    _grading: Grading | None = None
    _pool: Pool | None = None

    def __init__(
        self, class_balance: Any = None, precision: Any = None, otherwise: Any = None
    ) -> None:
        self.class_balance = class_balance
        self.precision = precision
        self.otherwise = otherwise

    @property
    def temperature_(self) -> dict[str, float]:
        check_is_fitted(self)
        pool = self._pool
        return dict(zip(pool.names, pool.temperature.tolist(), strict=True)) if pool else {}

    def _with_hints(self, schema: VoteSchema) -> VoteSchema:
        if self.otherwise is None:
            return schema
        code = class_code(self.otherwise, schema.classes, "otherwise")
        return replace(schema, otherwise=schema.classes[code])

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        given = self.class_balance
        balance = None if given is None else class_shares(given, schema.classes)
        blocks = thinned(blocks)
        pairs = Pairs.of(blocks, schema)
        fit = fit_shrunk(blocks, pairs, self._stated(schema)[schema.rule], balance)

        scorer = fit.scorer._replace(uncovered=_uncovered(pairs, fit, balance))
        variance = (1 - fit.weight) * fit.grouping.share[schema.rule]
        if fit.weight < 1:
            scorer = corrected(blocks, scorer, fit.guessed, variance, 1 - fit.weight)
        scorer = scorer._replace(weights=centred(scorer.weights, schema.label))
        is_graded, is_soft = with_strengths(blocks, pairs)
        if is_graded.any():
            scorer = scorer._replace(grading=Grading.of(blocks, pairs, is_graded))
        if is_soft.any():
            scorer = pooled(blocks, pairs, scorer, is_soft, fit.grouping, variance)
        if balance is not None and (fit.weight < 1 or scorer.grading or scorer.pool):
            scorer = balanced(blocks, scorer, balance)
        counts = expect(blocks, Parameters(scorer, fit.em.counts.listing), pairs.cast)

        self.weights_, self.intercept_ = scorer.weights, scorer.intercept
        self.uncovered_ = softmax(scorer.uncovered)
        self._grading, self._pool = scorer.grading, scorer.pool
        self.class_balance_ = counts.balance if balance is None else balance
        self.dependencies_ = named_groups(fit.grouping.group, schema.names)
        self.trust_ = np.full(len(schema.names), float(fit.weight))
        self.precision_, self.undetermined_ = _precision(blocks, pairs, counts, fit.grouping.group)

    def _scorer(self, schema: VoteSchema) -> Scorer:
        weights = carried_over(self.weights_, self._sorted(self.schema_), schema)
        strengths = (part and part.on(schema) for part in (self._grading, self._pool))
        uncovered = np.log(self.uncovered_ + TINY)
        return Scorer(schema.label, weights, self.intercept_, uncovered, *strengths)

    def _parts(self, votes: Votes, columns: NDArray) -> NDArray:
        parts, schema = super()._parts(votes, columns), votes.schema
        if self._grading:
            parts *= self._grading.on(schema)(votes.matrix, votes.strengths).toarray().T[columns]
        if self._pool:
            pool = self._pool.on(schema)
            soft, added = pool.by_vote(votes.strengths)
            if len(added):
                parts += as_table(pool.weights[columns], schema.label[columns], parts.shape[1])
                voted = [schema.names[rule] for rule in schema.rule[columns]]
                parts[[voted.index(pool.names[voter]) for voter in soft.voter]] += added
        return parts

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


def _uncovered(pairs: Pairs, fit: Shrunk, balance: NDArray | None) -> NDArray:
    """The scores of a row with no vote."""
    schema, k = pairs.schema, len(pairs.schema.classes)
    if schema.otherwise is None and fit.weight == 1:
        return fit.scorer.intercept
    expected = schema.silent_classes(pairs.cast) if schema.otherwise is None else [schema.otherwise]
    if 0 < len(expected) < k:
        return np.log(leaning_to(np.array([name in expected for name in schema.classes])))
    if balance is not None:
        return np.log(balance)
    # The class balance of the covered rows.
    unvoted = (pairs.n_sampled - pairs.n_covered) * softmax(fit.em.parameters.scorer.intercept)
    sizes = np.maximum(fit.em.counts.counted - unvoted, 0) + 1 / k
    return np.log(sizes / sizes.sum())


def _precision(
    blocks: Blocks[VoteBlock], pairs: Pairs, counts: Counts, group: NDArray
) -> tuple[NDArray, dict[str, str]]:
    schema, cast = pairs.schema, pairs.cast_by_rule
    alone = pairs.degree(group) < 3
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
