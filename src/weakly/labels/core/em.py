"""The fitting loop: sum expected counts over the blocks, update the parameters, repeat."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.compute.blocks import Blocks
from weakly.labels.core.block import VoteBlock, total
from weakly.labels.core.scores import TINY, Scorer, column_sums, normalize, own, own_sums


class Parameters(NamedTuple):
    """log P(votes, class) is the class's score, up to a term that is the same for all classes."""

    scorer: Scorer
    listing: Any = 0.0  # per class, the chance that one of its rows is a known positive
    balance: Any = 1.0  # the class balance that the intercept holds
    offset: float | None = None  # what turns the scores' total into the objective, if there is one


class Counts(NamedTuple):
    """What the rows hold in expectation, given their votes and labels."""

    right: NDArray  # per column, its votes on rows of the class that it names
    table: NDArray  # columns × classes likewise; empty unless the weights are a table too
    rows: NDArray  # per class
    counted: NDArray  # per class, the rows that are a random sample
    listed: NDArray  # per class, the known positives among those
    objective: float

    @property
    def balance(self) -> NDArray:
        return (self.counted + TINY) / (self.counted + TINY).sum()

    @property
    def listing(self) -> NDArray:
        return np.minimum(self.listed / (self.counted + TINY), 1 - 1e-6)


class Fit(NamedTuple):
    parameters: Parameters
    counts: Counts  # under those parameters
    n_iter: int
    converged: bool

    def warn_if_unfinished(self) -> None:
        if not self.converged:
            warn(f"The label model was still changing after {self.n_iter} passes. Raise max_iter.")


def iterate(
    blocks: Blocks[VoteBlock],
    counts: Counts,
    update: Callable[[Counts], Parameters],
    cast: NDArray,
    max_iter: int,
    tol: float,
    share: Any = 1.0,
) -> Fit:
    """EM from `counts`, until none moves by `tol` of its column's `cast` votes.

    After every two steps it leaps ahead along their path (Varadhan and Roland's SQUAREM), which
    saves most passes. A leap that loses some of the objective is undone. Each column counts
    toward the length of a leap by its `share`.
    """
    if not (isinstance(max_iter, Integral) and max_iter > 0 and isinstance(tol, Real) and tol >= 0):
        raise WeaklyError("max_iter must be a whole number above 0, and tol a number from 0 up.")
    path, reach = [counts], 2.0
    for n_iter in range(1, max_iter + 1):
        leaping = len(path) == 3
        origin = _leap(path, cast, share, reach) if leaping else counts
        proposal = update(origin)
        reached = expect(blocks, proposal, cast)
        if leaping and proposal.offset is not None and reached.objective < counts.objective:
            path, reach = [counts], 2.0
            continue
        parameters, counts = proposal, reached
        moved = np.abs(counts.right - origin.right) / (cast + 1)
        if max(moved.max(initial=0), np.abs(counts.balance - origin.balance).max()) <= tol:
            return Fit(parameters, counts, n_iter, converged=True)
        path, reach = ([counts], 2 * reach) if leaping else ([*path, counts], reach)
    return Fit(parameters, counts, max_iter, converged=False)


def _leap(path: list[Counts], cast: NDArray, share: Any, reach: float) -> Counts:
    first, second, third = (counts.right * np.sqrt(share / (cast + 1)) for counts in path)
    speed, bend = np.linalg.norm(second - first), np.linalg.norm(third - 2 * second + first)
    step = np.clip(speed / (bend + TINY), 1, reach)

    def ahead(first: NDArray, second: NDArray, third: NDArray) -> NDArray:
        leapt = first + 2 * step * (second - first) + step**2 * (third - 2 * second + first)
        return np.maximum(leapt, third / 10)  # a count that reached 0 could never grow again

    leapt = Counts._make(map(ahead, *path))
    return leapt._replace(right=np.minimum(leapt.right, cast - (cast - path[-1].right) / 10))


def expect(blocks: Blocks[VoteBlock], parameters: Parameters, cast: NDArray) -> Counts:
    """The E-step: one pass. `cast` is each column's votes."""
    scorer, offset = parameters.scorer, parameters.offset or 0
    if scorer.weights.ndim == 1:
        counts = total(blocks, partial(_expect, parameters), len(scorer.intercept))
        return counts._replace(objective=counts.objective + offset)
    # The first class needs no products, which halves the work for two: only differences between
    # scores count, and its votes are those that the other classes leave.
    first = scorer.weights[:, 0]
    levelled = parameters._replace(scorer=scorer.levelled())
    counts = total(blocks, partial(_expect, levelled), len(scorer.intercept))
    table = np.column_stack([np.maximum(cast - counts.table.sum(axis=1), 0), counts.table])
    objective = counts.objective + offset + cast @ first
    return counts._replace(right=own(table, scorer.label), table=table, objective=objective)


def _expect(parameters: Parameters, block: VoteBlock) -> Counts:
    """With weights in a table, the first class's counts are left to `expect`."""
    scorer, k = parameters.scorer, len(parameters.scorer.intercept)
    listing = np.broadcast_to(parameters.listing, k)
    unlisted = np.log1p(-listing)
    posterior = scorer(block.votes, block.strengths)
    if listing.any():
        posterior += unlisted[:, None]
    objective, listed = 0.0, np.zeros(k)
    if len(known := np.flatnonzero(block.y != UNKNOWN)):
        y, counted = block.y[known], block.counted[known]
        score = posterior[y, known]
        posterior[:, known] = -np.inf
        posterior[y, known] = score
        listed += np.bincount(y[block.listed[known] & counted], minlength=k)
        objective += listed @ (np.log(np.maximum(listing, TINY)) - unlisted)
        objective -= (np.log(parameters.balance) + unlisted)[y[~counted]].sum()  # picked, not drawn
    objective += normalize(posterior).sum()

    if scorer.weights.ndim == 2:
        table, right = column_sums(block.votes, posterior[1:]), np.empty(0)
    else:
        table, right = np.empty((0, k)), own_sums(block.votes, posterior, scorer.label)
    rows = posterior.sum(axis=1)
    sampled = rows if block.counted.all() else posterior @ block.counted
    return Counts(right, table, rows, sampled, listed, objective)
