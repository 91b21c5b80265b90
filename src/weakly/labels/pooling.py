"""How far to believe each voter that gives probabilities.

A voter's probabilities p are recalibrated as q = softmax(log p / T + b), with a temperature T and a
bias b for each class. By Bayes' rule P(p | y) ∝ q(y) / q̄(y), where q̄ is q's mean over the voter's
rows: a density ratio model, which assumes nothing of how p is distributed. For voters that are
independent given the class, the fit maximises

    Σ_rows log Σ_y P(y | plain votes, who voted) ∏_voters q(y) / q̄(y)

under a standard Cauchy prior on log T and a Gaussian one on b. Only agreement between voters moves
those, so a lone voter is taken at its word, and no voter gains by being sure of itself. Voters of
one group share one q.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import chdtri, log_softmax

from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.labels import constants
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.dependence import Grouping
from weakly.labels.core.pairs import Pairs
from weakly.labels.core.scores import TINY, Scorer, normalize, own_sums, vote_rows
from weakly.votes import VoteSchema
from weakly.votes.schema import places

_CELLS = 400_000  # of votes × classes, that the fit samples
_LEAST_VOTES = 500  # that it samples of each voter


class SoftVotes(NamedTuple):
    """The votes of some voters, in the order of row and voter."""

    row: NDArray
    voter: NDArray
    proba: NDArray  # votes × classes

    @classmethod
    def of(cls, strengths: sparse.csr_array, schema: VoteSchema, names: list[str]) -> "SoftVotes":
        voter = places(schema.names, names)[schema.rule][strengths.indices]
        theirs = voter >= 0
        cells = vote_rows(strengths)[theirs] * len(names) + voter[theirs]
        cells, vote = np.unique(cells, return_inverse=True)
        columns, strength = strengths.indices[theirs], strengths.data[theirs]
        proba, against = np.zeros((len(cells), len(schema.classes))), schema.against[columns]
        proba[vote[against]] = 1 / (len(schema.classes) - 1)
        proba[vote, schema.label[columns]] = strength * ~against
        return cls(*np.divmod(cells, len(names)), proba)

    def logits(self, floor: NDArray) -> NDArray:
        """Log-probabilities, from each voter's `floor` up, and centred."""
        logs = np.log(np.maximum(self.proba, floor[self.voter, None]))
        return logs - logs.mean(axis=1, keepdims=True)


@stored("Pool", "schema names group floor temperature bias weights intercept")
@dataclass(frozen=True, eq=False)
class Pool:
    """What is added to the scores of a row on which some voter gives probabilities."""

    schema: VoteSchema  # of the votes that it takes
    names: list[str]  # of those voters
    group: NDArray  # per voter, numbered from 0
    floor: NDArray  # per voter, what stands for a probability of 0
    temperature: NDArray  # per voter
    bias: NDArray  # groups × classes: b − log q̄, and the evidence of its voting at all
    weights: NDArray  # per column, the change to its weight
    intercept: NDArray

    def on(self, schema: VoteSchema) -> "Pool":
        weights = np.append(self.weights, 0)[self.schema.find(schema)]
        return replace(self, schema=schema, weights=weights)

    def __call__(self, votes: sparse.csr_array, strengths: sparse.csr_array) -> NDArray:
        """Classes × rows."""
        soft, added = self.by_vote(strengths)
        plain = Scorer(self.schema.label, self.weights, np.zeros_like(self.intercept))(votes)
        by_row = _sums(soft.row, votes.shape[0])
        return plain * (np.diff(by_row.indptr) > 0) + (by_row @ added).T

    def by_vote(self, strengths: sparse.csr_array) -> tuple[SoftVotes, NDArray]:
        """The votes, and what each adds. Those of a row split the intercept and a group's bias."""
        soft = SoftVotes.of(strengths, self.schema, self.names)
        group = self.group[soft.voter]
        added = soft.logits(self.floor) / self.temperature[soft.voter, None]
        added += self.bias[group] / _repeats(soft.row * len(self.bias) + group)
        return soft, added + self.intercept / _repeats(soft.row)


def pooled(
    blocks: Blocks[VoteBlock],
    pairs: Pairs,
    scorer: Scorer,
    is_soft: NDArray,
    grouping: Grouping,
    variance: NDArray,
) -> Scorer:
    """`scorer`, with probabilities in place of the votes for their likeliest classes.

    `is_soft` is a mask of those voters, and `variance` scales the prior on a change to each weight.
    """
    schema, k = pairs.schema, len(pairs.schema.classes)
    kept = ~np.isin(grouping.group, grouping.group[is_soft])[schema.rule]
    scorer = scorer._replace(weights=(scorer.weights.T * kept).T)

    wanted = max(_CELLS / (k * is_soft.sum()), _LEAST_VOTES)
    chance = (is_soft * wanted / np.maximum(pairs.cast_by_rule, 1))[schema.rule]
    parts = zip(*blocks.map(partial(_sample, chance)), strict=True)
    sample = VoteBlock._make(
        sparse.vstack(part, "csr") if sparse.issparse(part[0]) else np.concatenate(part)
        for part in parts
    )
    names = [schema.names[rule] for rule in np.flatnonzero(is_soft)]
    group = np.unique(grouping.group[is_soft], return_inverse=True)[1]
    spread = constants.WEIGHT_SD * np.sqrt(variance * kept)
    scores = scorer(sample.votes, sample.strengths)
    likelihood = Likelihood(sample, schema, names, group, scores, spread)
    options = {"maxfun": 300, "ftol": 1e-9, "maxcor": 30}
    start = likelihood.start()
    best = minimize(likelihood.loss, start, jac=True, method="L-BFGS-B", options=options).x
    return scorer._replace(pool=likelihood.pool(best))


class Likelihood:
    """The objective on a sample of rows. A case is the votes of one group on one row."""

    def __init__(
        self,
        sample: VoteBlock,
        schema: VoteSchema,
        names: list[str],
        group: NDArray,
        scores: NDArray,
        spread: NDArray,
    ) -> None:
        """`scores` come from the plain votes, and `spread` is the prior's deviation by column."""
        self.sample, self.schema, self.names, self.group = sample, schema, names, group
        self.scores, k, n_groups = scores, len(scores), group.max() + 1
        soft = SoftVotes.of(sample.strengths, schema, names)
        # A 0 is a rounded number: it stands for half of the least that the voter gave, 1% at most.
        self.floor = np.full(len(names), 0.01)
        np.minimum.at(self.floor, soft.voter, np.where(soft.proba, soft.proba, 1).min(axis=1))
        self.floor /= 2
        self.voter, self.logits = soft.voter, soft.logits(self.floor)
        cases, self.case = np.unique(soft.row * n_groups + group[soft.voter], return_inverse=True)
        self.row, self.source = np.divmod(cases, n_groups)
        self.by_case, self.by_row = _sums(self.case, len(cases)), _sums(self.row, len(sample.y))
        self.by_group = _sums(self.source, n_groups)

        self.ends = np.cumsum([len(names), 2 * n_groups * k, len(schema)])
        biases = np.full(n_groups * k, constants.INTERCEPT_SD)
        # That a group votes is evidence of the class only if its rows have a mix of their own.
        likeliest = np.eye(k)[(self.by_case @ self.logits).argmax(axis=1)]
        propensities = np.repeat(constants.BALANCE_SD * _stand_out(self.by_group @ likeliest), k)
        intercepts = np.full(k, constants.BALANCE_SD)
        deviations = np.ones(len(names)), biases, propensities, spread, intercepts
        self.deviation = np.concatenate(deviations)
        self.unit = np.minimum(self.deviation, 1)  # of the optimiser's coordinates

    def start(self) -> NDArray:
        """Where all voters' logits are of one size, so that none leads by being sure of itself."""
        squares = np.bincount(self.voter, np.square(self.logits).mean(axis=1), len(self.names))
        size = np.sqrt((squares + 1) / (np.bincount(self.voter, minlength=len(self.names)) + 1))
        return np.pad(np.log(size), (0, len(self.unit) - len(size)))

    def pool(self, point: NDArray) -> Pool:
        temperature, (bias, propensity), weights, intercept = self._parameters(point)
        sizes = self._recalibrated(temperature, bias)[1]
        bias = bias + propensity - np.log(sizes / sizes.sum(axis=1, keepdims=True))
        voters = self.names, self.group, self.floor, temperature
        return Pool(self.schema, *voters, bias, weights, intercept)

    def loss(self, point: NDArray) -> tuple[float, NDArray]:
        """The negative log posterior for each row, and its gradient.

        A labelled row keeps only its class's term of the sum. A row that was listed or picked is a
        draw from its class, and adds log P(p | y).
        """
        temperature, (bias, propensity), weights, intercept = self._parameters(point)
        sample = self.sample
        log_q, sizes = self._recalibrated(temperature, bias)
        log_mean = np.log(sizes / sizes.sum(axis=1, keepdims=True))
        evidence = (self.by_row @ (log_q - log_mean[self.source])).T
        scores = self.scores + Scorer(self.schema.label, weights, intercept)(sample.votes)
        scores += (self.by_row @ propensity[self.source]).T
        joint = scores + evidence
        is_class = np.arange(len(scores))[:, None] == sample.y
        joint[~is_class & (sample.y != UNKNOWN) & ~sample.drawn] = -np.inf
        drawn = is_class & sample.drawn
        value = (normalize(joint) - normalize(scores)) @ sample.counted + evidence[drawn].sum()

        by_score = (joint - scores) * sample.counted
        by_log_q = (joint * sample.counted + drawn).T[self.row]
        q = np.exp(log_q)
        through_mean = (self.by_group @ by_log_q / sizes)[self.source]
        by_log_q -= q * through_mean * sample.counted[self.row, None]
        by_logit = by_log_q - q * by_log_q.sum(axis=1, keepdims=True)
        by_vote = np.einsum("ij,ij->i", by_logit[self.case], self.logits)
        slopes = [
            -np.bincount(self.voter, by_vote, len(temperature)) / temperature,
            (self.by_group @ by_logit).ravel(),
            (self.by_group @ by_score.T[self.row]).ravel(),
            own_sums(sample.votes, by_score, self.schema.label),
            by_score.sum(axis=1),
        ]
        penalty, pull = self._prior(point)
        slope = pull - self.unit * np.concatenate(slopes)
        return (penalty - value) / len(sample.y), slope / len(sample.y)

    def _prior(self, point: NDArray) -> tuple[float, NDArray]:
        """Its negative log, and gradient. Most voters are near T = 1, but some are very far."""
        log_t, rest = np.split(point, [len(self.names)])
        precision = 1 / np.maximum(self.deviation[len(log_t) :], 1) ** 2
        pull = np.append(2 * log_t / (1 + log_t**2), precision * rest)
        return np.log1p(log_t**2).sum() + precision @ rest**2 / 2, pull

    def _parameters(self, point: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        log_temperature, bias, weights, intercept = np.split(point * self.unit, self.ends)
        # At the prior's centre a group averages its voters' logits.
        temperature = np.exp(log_temperature.clip(-20, 20)) * np.bincount(self.group)[self.group]
        return temperature, bias.reshape(2, -1, len(intercept)), weights, intercept

    def _recalibrated(self, temperature: NDArray, bias: NDArray) -> tuple[NDArray, NDArray]:
        """log q, cases × classes; and each group's sum of q, plus a pseudo-count for each class."""
        logits = self.by_case @ (self.logits / temperature[self.voter, None]) + bias[self.source]
        log_q = log_softmax(logits, axis=1)
        return log_q, self.by_group @ (np.exp(log_q) * self.sample.counted[self.row, None]) + 1


def _stand_out(counts: NDArray) -> NDArray:
    """Which rows of a table of counts differ from its totals, by a χ² test at 0.1%."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() + TINY
    return ((counts - expected) ** 2 / expected).sum(axis=1) > chdtri(counts.shape[1] - 1, 0.001)


def _sample(chance: NDArray, block: VoteBlock) -> VoteBlock:
    """Rows picked at random, each with the sum of the `chance`s of its votes' columns."""
    block = block._replace(strengths=block.votes if block.strengths is None else block.strengths)
    by_row = block.votes @ chance
    return block.take(by_row > 0).sample(by_row[by_row > 0])


def _sums(key: NDArray, n_keys: int) -> sparse.csr_array:
    """The matrix that adds up the rows of an array by their keys."""
    return sparse.csr_array((np.ones(len(key)), (key, np.arange(len(key)))), (n_keys, len(key)))


def _repeats(key: NDArray) -> NDArray:
    _, place, counts = np.unique(key, return_inverse=True, return_counts=True)
    return counts[place, None]
