"""Dawid and Skene's model (1979)."""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.em import Counts, Parameters, expect, iterate
from weakly.labels.core.scores import MAX_TABLE, TINY, Scorer, as_table, carried_over, centred
from weakly.votes import VoteSchema


@stored(
    "DawidSkene",
    "schema_ classes_ n_features_in_ class_balance_ weights_ intercept_ log_likelihood_ n_iter_",
)
class DawidSkene(VoteModel):
    """Each voter has a confusion matrix, P(vote | class, it votes). Abstentions say nothing.

    A vote with probabilities counts as one for its likeliest class, with a warning.

    Parameters
    ----------
    smoothing : float, default=0.1
        A pseudo-count in each cell of each matrix.
    max_iter : int, default=500
        The most passes of EM.
    tol : float, default=1e-5
        EM stops when no rate moves by more than this.

    Attributes
    ----------
    class_balance_ : ndarray
        The share of each of `classes_`.
    log_likelihood_ : float
        Of all the votes cast, given who voted.
    """

    def __init__(self, smoothing: float = 0.1, max_iter: int = 500, tol: float = 1e-5) -> None:
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        k, label = len(schema.classes), schema.label
        if not (isinstance(self.smoothing, Real) and 0 <= float(self.smoothing) < np.inf):
            raise WeaklyError(f"smoothing must be a number from 0 up, not {self.smoothing!r}.")
        if len(schema) * k > 32 * MAX_TABLE:
            raise WeaklyError(f"Confusion matrices of {k:,} classes are too large. Use LabelModel.")
        cast = blocks.sum(VoteBlock.count_votes)
        said = schema.by_rule(cast > 0)
        if 2 * cast @ (said[schema.rule] == 1) > cast.sum():
            warn(
                "Most votes come from rules for one class, which DawidSkene can't judge. "
                "Use LabelModel."
            )
        prior = self.smoothing + TINY
        unsaid = np.maximum(k - schema.by_rule(np.ones(len(schema))), 0)[:, None]

        def update(counts: Counts) -> Parameters:
            total = np.column_stack([schema.by_rule(part) for part in counts.table.T + prior])
            total += unsaid * prior
            weights = np.log((counts.table + prior) / total[schema.rule])
            log_prior = prior * (weights.sum() + (unsaid * np.log(prior / total)).sum())
            scorer = Scorer(label, weights, np.log(counts.balance))
            return Parameters(scorer, counts.listing, counts.balance, log_prior)

        start = Scorer(label, as_table(schema.sign * np.log(3 * (k - 1)), label, k), np.zeros(k))
        counts = expect(blocks, Parameters(start), cast)
        fit = iterate(blocks, counts, update, cast, self.max_iter, self.tol)
        fit.warn_if_unfinished()
        self.weights_: NDArray = centred(fit.parameters.scorer.weights, label)
        self.class_balance_, self.intercept_ = (
            fit.parameters.balance,
            fit.parameters.scorer.intercept,
        )
        self.log_likelihood_ = float(fit.counts.objective - (fit.parameters.offset or 0))
        self.n_iter_ = fit.n_iter

    def _scorer(self, schema: VoteSchema) -> Scorer:
        weights = carried_over(self.weights_, self._sorted(self.schema_), schema)
        return Scorer(schema.label, weights, self.intercept_)
