"""Data programming (Ratner, De Sa, Wu, Selsam and Ré, 2016)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy

from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.labels.balance import class_shares
from weakly.labels.base import VoteModel
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.dependence import Correlations, named_groups
from weakly.labels.core.em import Counts, Parameters, expect, iterate
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import TINY, Scorer, as_table
from weakly.votes import Votes, VoteSchema
from weakly.votes.schema import places

_START = 0.75  # the accuracy that EM starts from, on the side where rules beat chance
_SMOOTHING = 2.0  # pseudo-rows per class, on which a group's rules are independent
MAX_PATTERNS = 20_000


class Joint:
    """Rules as one voter, whose patterns are numbered with a digit for each. 0 is silence."""

    def __init__(self, schema: VoteSchema, rules: Sequence[int] | NDArray) -> None:
        self.columns = [np.flatnonzero(schema.rule == rule) for rule in rules]
        self.rules = rules
        self.size = 1
        self.place = np.zeros(len(schema))  # per column, what it adds to a pattern's number
        for columns in self.columns:
            self.place[columns] = float(self.size) * np.arange(1, len(columns) + 1)
            self.size *= len(columns) + 1

    def independent(self, cast: NDArray, silent: NDArray) -> NDArray:
        """Patterns × classes: log-probabilities from each column's and each rule's silence's."""
        k = cast.shape[1]
        table = np.zeros((1, k))
        for rule, columns in zip(self.rules, self.columns, strict=True):
            digits = np.vstack([np.full(k, silent[rule]), cast[columns]])
            table = (digits[:, None] + table).reshape(-1, k)
        return table


@stored(
    "DataProgramming",
    "schema_ classes_ n_features_in_ class_balance_ accuracy_ coverage_ dependencies_ intercept_ "
    "joint_ log_likelihood_ n_iter_",
)
class DataProgramming(VoteModel):
    """Rule i votes with probability βᵢ whatever the class, and is then right with probability αᵢ.

    A vote with probabilities counts as one for its likeliest class, with a warning.

    Parameters
    ----------
    class_balance : "uniform", "learn", mapping or sequence, default="uniform"
        Shares are by class name, or in the order of `classes_`.
    dependencies : list of list of str or "auto", optional
        Small groups of rules, or "auto" to find them. Each group's votes get one joint table per
        class. Otherwise rules are independent given the class.
    max_iter : int, default=1000
        The most passes of EM.
    tol : float, default=1e-8
        EM stops when no rate moves by more than this.

    Attributes
    ----------
    accuracy_, coverage_ : ndarray
        α and β per rule in declared order. α is NaN if the rule never votes.
    class_balance_ : ndarray
        The share of each of `classes_`.
    dependencies_ : list of list of str
        The groups.
    log_likelihood_ : float
        The total over all rows.
    """

    def __init__(
        self,
        class_balance: Any = "uniform",
        dependencies: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-8,
    ) -> None:
        self.class_balance = class_balance
        self.dependencies = dependencies
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        k, given = len(schema.classes), self._balance()
        pairs = Pairs.of(blocks, schema)
        group = self._group(pairs)
        self.dependencies_ = named_groups(group, schema.names)
        self.coverage_ = pairs.cast_by_rule / pairs.n_rows
        joints = self._joints()
        if joints:
            blocks = blocks.map(partial(_with_patterns, joints)).keep()
        cast = blocks.sum(VoteBlock.count_votes) if joints else pairs.cast
        label = np.pad(schema.label, (0, len(cast) - len(schema)))
        size = np.bincount(group)[group]
        free = size == 1
        silent = np.log(np.maximum(1 - self.coverage_, TINY))

        def update(counts: Counts) -> Parameters:
            balance = counts.balance if given is None else given
            hit, miss = _log_rates(schema, _accuracy(pairs, counts), self.coverage_)
            weights = (hit - miss) * free[schema.rule]
            offset = (pairs.cast * miss) @ free[schema.rule]
            offset += xlogy(pairs.n_rows - pairs.cast_by_rule, 1 - self.coverage_) @ free
            if joints:
                parts = [as_table(weights, schema.label, k)]
                for joint in joints:
                    prior = joint.independent(
                        as_table(hit - miss, schema.label, k) + miss[:, None], silent
                    )
                    table = (
                        counts.table[sum(map(len, parts)) :][: joint.size]
                        + _SMOOTHING * np.exp(prior)
                        + TINY
                    )
                    parts.append(np.log(table / table.sum(axis=0)))
                weights = np.vstack(parts)
            return Parameters(
                Scorer(label, weights, np.log(balance)), counts.listing, balance, offset
            )

        start = schema.sign * np.log(_START / (1 - _START) * (k - 1)) / size[schema.rule]
        if joints:
            start = as_table(np.pad(start, (0, len(cast) - len(schema))), label, k)
        counts = expect(blocks, Parameters(Scorer(label, start, np.zeros(k))), cast)
        fit = iterate(blocks, counts, update, cast, self.max_iter, self.tol)
        if pairs.degree(group).max() >= 3 or blocks.sum(VoteBlock.count_known):
            fit.warn_if_unfinished()
        else:
            warn(
                "With fewer than three overlapping rules, the votes don't determine how accurate "
                "each is. Add rules or true labels."
            )
        self.accuracy_ = np.where(self.coverage_ > 0, _accuracy(pairs, fit.counts), np.nan)
        self.class_balance_, self.intercept_ = (
            fit.parameters.balance,
            fit.parameters.scorer.intercept,
        )
        ends = np.cumsum([len(schema), *(joint.size for joint in joints)])
        self.joint_ = np.split(fit.parameters.scorer.weights, ends)[1:-1]
        self.log_likelihood_, self.n_iter_ = float(fit.counts.objective), fit.n_iter

    def _scorer(self, schema: VoteSchema) -> Scorer:
        fitted = self.accuracy_[self.coverage_ > 0]
        typical = np.median(fitted) if len(fitted) else _START
        accuracy = np.nan_to_num(np.append(self.accuracy_, np.nan), nan=typical)
        weights = _weight(schema, accuracy[places(schema.names, self.schema_.names)][schema.rule])
        if not self.joint_:
            return Scorer(schema.label, weights, self.intercept_)
        weights *= sum(self._places(schema)) == 0
        table = np.vstack([as_table(weights, schema.label, len(self.classes_)), *self.joint_])
        return Scorer(np.pad(schema.label, (0, len(table) - len(schema))), table, self.intercept_)

    def _columns(self, votes: Votes) -> Any:
        return with_patterns(votes.matrix, self._places(votes.schema), list(map(len, self.joint_)))

    def _parts(self, votes: Votes, columns: NDArray) -> NDArray:
        parts = super()._parts(votes, columns)
        for place, table in zip(self._places(votes.schema), self.joint_, strict=True):
            if (members := place[columns] > 0).any():  # they split what the group adds over silence
                gain = table[int(place[columns].sum())] - table[0]
                parts[members] = (gain - gain.min()) / members.sum()
        return parts

    def _joints(self) -> list[Joint]:
        schema = self.schema_
        return [Joint(schema, places(names, schema.names)) for names in self.dependencies_]

    def _places(self, schema: VoteSchema) -> list[NDArray]:
        """Per group, what each column of `schema` adds to the number of a pattern."""
        column = self.schema_.find(schema)
        return [np.append(joint.place, 0)[column] for joint in self._joints()]

    def _balance(self) -> NDArray | None:
        if not isinstance(self.class_balance, str):
            return class_shares(self.class_balance, self.classes_)
        if self.class_balance not in (choices := ("uniform", "learn")):
            raise WeaklyError(
                f"class_balance can't be {self.class_balance!r}. "
                + nearest(self.class_balance, choices)
            )
        return (
            None
            if self.class_balance == "learn"
            else np.full(len(self.classes_), 1 / len(self.classes_))
        )

    def _group(self, pairs: Pairs) -> NDArray:
        """A number for each rule, which those of one group share."""
        names, wanted = pairs.schema.names, self.dependencies
        digits = np.bincount(pairs.schema.rule, minlength=len(names)) + 1.0

        def fits(rules: NDArray) -> bool:
            return bool(digits[rules].prod() <= MAX_PATTERNS)

        group = np.arange(len(names))
        if isinstance(wanted, str) and wanted == "auto":
            group = Correlations(pairs, floor=0.2).beyond_the_class(excess=0.2, fits=fits).group
            wanted = None
        lists = (list, tuple, set)
        if wanted and not (isinstance(wanted, lists) and all(isinstance(g, lists) for g in wanted)):
            raise WeaklyError('dependencies must be "auto" or a list of lists of rule names.')
        for members in wanted or ():
            for name in members:
                if name not in names:
                    raise WeaklyError(
                        f"dependencies: there is no rule {name!r}. {nearest(name, names)}"
                    )
            joined = np.isin(group, group[places(list(members), names)])  # groups that meet are one
            group[joined] = joined.argmax()
        for members in named_groups(group, names):
            if not fits(places(members, names)):
                raise WeaklyError(
                    f"The rules {quoted(members)} can vote in over {MAX_PATTERNS:,} ways, too many "
                    "for one table. Split the group, drop copies, or use LabelModel."
                )
        return group


def _accuracy(pairs: Pairs, counts: Counts) -> NDArray:
    return np.clip(pairs.precision(counts.right[: len(pairs.schema)]), 1e-9, 1 - 1e-9)


def _log_rates(schema: VoteSchema, accuracy: NDArray, coverage: NDArray) -> tuple[NDArray, NDArray]:
    """Per column, its log-probability on a row of the class that it names, and on any other."""
    on_named = np.where(schema.against, 1 - accuracy[schema.rule], accuracy[schema.rule])
    rate = np.maximum(coverage, TINY)[schema.rule]
    return np.log(rate * on_named), np.log(rate * (1 - on_named) / (len(schema.classes) - 1))


def _weight(schema: VoteSchema, accuracy: NDArray) -> NDArray:
    """Per column, the log of the ratio of those two, from its rule's accuracy."""
    return schema.sign * np.log(accuracy / (1 - accuracy)) + np.log(len(schema.classes) - 1)


def _with_patterns(joints: list[Joint], block: VoteBlock) -> VoteBlock:
    numbering = [joint.place for joint in joints], [joint.size for joint in joints]
    return block._replace(votes=with_patterns(block.votes, *numbering))


def with_patterns(
    votes: sparse.csr_array, places: list[NDArray], sizes: list[int]
) -> sparse.csr_array:
    """The votes, followed by a column for each pattern of each group."""
    n_rows = votes.shape[0]
    patterns = [
        sparse.csr_array(
            (np.ones(n_rows, np.int8), (votes @ place).astype(np.int32), np.arange(n_rows + 1)),
            (n_rows, size),
        )
        for place, size in zip(places, sizes, strict=True)
    ]
    return sparse.hstack([votes, *patterns], format="csr") if patterns else votes
