"""The fitting loop: sum expected counts over the blocks, update the parameters, repeat.

Posteriors are laid out classes × rows, because NumPy is slow at reducing over a short last axis.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.blocks import Blocks, add
from weakly.errors import WeaklyError, warn
from weakly.names import UNKNOWN

_CELLS_AT_ONCE = 1 << 17  # of a posterior: it then stays in the processor's cache
TINY = 1e-12


class Rows(NamedTuple):
    """A block as the maths sees it."""

    votes: sparse.csr_array  # rows × columns
    y: NDArray  # the class where it is known, from a label or the list; else UNKNOWN
    listed: NDArray  # True on known positives
    counted: NDArray  # False on rows that say nothing about the class balance


class Parameters(NamedTuple):
    """log P(votes, class) = log balance + silence + the weights of the votes cast."""

    balance: NDArray  # per class
    silence: NDArray  # per class
    weights: Any  # columns × classes, dense or sparse
    listing: Any = 0.0  # per class, the chance that one of its rows is a known positive


class Counts(NamedTuple):
    """What the rows hold in expectation, given their votes and labels."""

    votes: NDArray  # columns × classes
    rows: NDArray  # per class
    counted: NDArray  # per class, the rows that are a random sample
    listed: NDArray  # per class, the known positives among those
    log_likelihood: float

    @property
    def balance(self) -> NDArray:
        return (self.counted + TINY) / (self.counted + TINY).sum()

    @property
    def listing(self) -> NDArray:
        return np.minimum(self.listed / (self.counted + TINY), 1 - TINY)


def iterate(
    blocks: Blocks[Rows],
    start: Parameters,
    update: Callable[[Counts], Parameters],
    max_iter: int,
    tol: float,
) -> tuple[Parameters, Counts, int]:
    """EM until no expected count moves by `tol` of its size: the parameters, counts and passes."""
    if not (isinstance(max_iter, Integral) and max_iter > 0 and isinstance(tol, Real) and tol >= 0):
        raise WeaklyError("max_iter must be a whole number above 0, and tol a number from 0 up.")
    counts = blocks.sum(partial(expect, start))
    for n_iter in range(1, max_iter + 1):
        parameters = update(counts)
        before, counts = counts, blocks.sum(partial(expect, parameters))
        moved = np.abs(counts.votes - before.votes).max(axis=1) / (counts.votes.sum(axis=1) + 1)
        if max(moved.max(initial=0), np.abs(counts.balance - before.balance).max()) <= tol:
            return parameters, counts, n_iter
    warn(f"The label model was still changing after {max_iter} steps. Raise max_iter.")
    return parameters, counts, max_iter


def expect(parameters: Parameters, block: Rows) -> Counts:
    """The E-step on one block."""
    parts = (
        _expect(parameters, Rows(matrix, block.y[rows], block.listed[rows], block.counted[rows]))
        for rows, matrix in chunks(block.votes, len(parameters.balance))
    )
    return reduce(add, parts)


def _expect(parameters: Parameters, block: Rows) -> Counts:
    balance, silence, weights, listing = parameters
    k = len(balance)
    listing = np.broadcast_to(listing, k)
    unlisted = np.log(balance) + np.log1p(-listing)
    scores = scores_of(block.votes, weights, unlisted + silence)
    known = np.flatnonzero(block.y != UNKNOWN)
    y, counted = block.y[known], block.counted[known]
    own = scores[y, known]
    scores[:, known] = -np.inf
    scores[y, known] = own
    posterior, log_likelihood = normalize(scores)
    listed = np.bincount(y[block.listed[known] & counted], minlength=k)
    log_likelihood += listed @ (np.log(np.maximum(listing, TINY)) - np.log1p(-listing))
    log_likelihood -= unlisted[y[~counted]].sum()  # these rows were picked, not drawn
    rows = posterior.sum(axis=1)
    sampled = rows if block.counted.all() else posterior @ block.counted
    return Counts(block.votes.T @ posterior.T, rows, sampled, listed, log_likelihood)


def chunks(matrix: sparse.csr_array, n_classes: int) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Runs of rows that share the matrix's memory: at least one, even of no rows."""
    step = max(1, _CELLS_AT_ONCE // n_classes)
    for start in range(0, max(matrix.shape[0], 1), step):
        indptr = matrix.indptr[start : start + step + 1]
        indices = matrix.indices[indptr[0] : indptr[-1]]
        shape = len(indptr) - 1, matrix.shape[1]
        run = sparse.csr_array((np.ones(len(indices)), indices, indptr - indptr[0]), shape=shape)
        yield slice(start, start + step), run


def scores_of(matrix: sparse.csr_array, weights: Any, intercept: NDArray) -> NDArray:
    """Classes × rows."""
    scores = matrix @ weights
    if sparse.issparse(scores):
        scores = scores.toarray()
    return np.add(scores.T, intercept[:, None], order="C")


def normalize(scores: NDArray) -> tuple[NDArray, float]:
    """Turn scores into probabilities in place. Also the sum of the logs of what each row lost."""
    top = scores.max(axis=0)
    scores -= top
    np.exp(scores, out=scores)
    total = scores.sum(axis=0)
    scores /= total
    return scores, float(top.sum() + np.log(total).sum())


def on_own_class(label: NDArray, values: NDArray, n_classes: int) -> sparse.csr_array:
    """Columns × classes, with each column's value under the class that it names."""
    return sparse.csr_array((values, label, np.arange(len(label) + 1)), (len(label), n_classes))
