"""Correcting guessed weights by what is known: true labels, known positives, the class balance."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from weakly.blocks import Blocks
from weakly.labels.em import VoteBlock, total
from weakly.labels.scores import TINY, Scorer, as_table, normalize, own_sums
from weakly.names import UNKNOWN

# The standard deviation of the prior on each kind of change.
VOTE_DOUBT = 1.0  # to one weight
CLASS_DOUBT = 0.5  # to one class's intercept
SCALE_DOUBT = 1.0  # to the size of all guessed scores at once
SIZE_DOUBT = 0.2  # to the log of a class's share, which positives alone barely fix
_MAX_PASSES = 60


def corrected(
    blocks: Blocks[VoteBlock], scorer: Scorer, guessed: Scorer, doubt: NDArray, class_doubt: float
) -> Scorer:
    """The likeliest scorer given the rows of known class, under a Gaussian prior around `scorer`.

    `guessed` is the part of it that was not learnt. `doubt` scales the prior's variance for each
    column, and `class_doubt` for the intercepts.

    A labelled row of the sample adds log p(y | votes). A row that was listed or picked is a draw
    from its class instead, and adds log p(y | votes) − log p(y). Neither assumes independence.
    """
    k = len(scorer.intercept)
    n_known, drawn = blocks.sum(partial(_count_known, k))
    if not n_known:
        return scorer
    if drawn.any():
        sizes = total(blocks, partial(_class_totals, scorer), k)[1] + TINY
    else:
        blocks, sizes = blocks.map(_known_rows).keep(), np.ones(k)
    drawn = drawn * (sizes.sum() >= 0.5)  # with no sample there is no p(y) to compare with
    firmness = drawn + SIZE_DOUBT**-2
    spread = np.concatenate(
        [
            VOTE_DOUBT * np.sqrt(doubt),
            np.full(2 * k, CLASS_DOUBT * np.sqrt(class_doubt)),
            [SCALE_DOUBT],
        ]
    )

    def moved(point: NDArray) -> Scorer:
        weights, intercept, uncovered, scale = np.split(
            point[:-k] * spread, len(doubt) + k * np.arange(3)
        )
        weights = weights + scale * guessed.weights
        if scorer.weights.ndim == 2:
            weights = as_table(weights, scorer.label, k)
        intercept = scorer.intercept + intercept + scale * guessed.intercept
        return Scorer(
            scorer.label, scorer.weights + weights, intercept, scorer.uncovered + uncovered
        )

    def loss(point: NDArray) -> tuple[float, NDArray]:
        # The least of eᵃ·p − a is 1 + log p: a free `a` makes that term add up over rows.
        change, a = point[:-k], point[-k:] / np.sqrt(firmness)
        cost = drawn * np.exp(a) / sizes
        value, weights, intercept, uncovered, totals = total(
            blocks, partial(_known_loss, moved(point), cost), k
        )
        scale = weights @ guessed.weights + intercept @ guessed.intercept
        slope = spread * np.concatenate([weights, intercept, uncovered, [scale]]) + change
        value += cost @ totals - drawn @ a + (change @ change + a @ a / SIZE_DOUBT**2) / 2
        return value, np.append(
            slope, (cost * totals - drawn + a / SIZE_DOUBT**2) / np.sqrt(firmness)
        )

    return moved(_least(loss, len(spread) + k))


def balanced(blocks: Blocks[VoteBlock], scorer: Scorer, balance: NDArray) -> Scorer:
    """Shift each class's scores until its mean probability is its share in `balance`."""
    root = np.sqrt(balance)  # dividing by it evens out the curvature of rare and common classes

    def moved(point: NDArray) -> Scorer:
        return scorer._replace(
            intercept=scorer.intercept + point / root, uncovered=scorer.uncovered + point / root
        )

    def loss(point: NDArray) -> tuple[float, NDArray]:
        value, totals = total(blocks, partial(_class_totals, moved(point)), len(balance))
        n_rows = max(totals.sum(), 1)
        # A slight prior keeps a handful of rows from being forced to match exactly.
        value += point @ point / 2 - totals.sum() * root @ point
        return value / n_rows, (point + (totals - totals.sum() * balance) / root) / n_rows

    return moved(_least(loss, len(balance)))


def _least(loss: Callable[[NDArray], tuple[float, NDArray]], size: int) -> NDArray:
    options = {"maxfun": _MAX_PASSES, "ftol": 1e-9, "gtol": 1e-4, "maxcor": 30}
    return minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x


def _count_known(k: int, block: VoteBlock) -> tuple[int, NDArray]:
    drawn = (block.y != UNKNOWN) & (block.listed | ~block.counted)
    return block.count_known(), np.bincount(block.y[drawn], minlength=k)


def _known_rows(block: VoteBlock) -> VoteBlock:
    return VoteBlock._make(part[block.y != UNKNOWN] for part in block)


def _known_loss(
    scorer: Scorer, cost: NDArray, block: VoteBlock
) -> tuple[float, NDArray, NDArray, NDArray, NDArray]:
    """−Σ log p(y | votes); the slopes of that plus `cost` · totals; the sample's class totals."""
    known = np.flatnonzero(block.y != UNKNOWN)
    proba = scorer(block.votes)
    value = -proba[block.y[known], known].sum()
    value += normalize(proba)[known].sum()
    slope = proba * (cost[:, None] - cost @ proba) * block.counted
    slope[:, known] += proba[:, known]
    slope[block.y[known], known] -= 1
    covered = np.diff(block.votes.indptr) > 0
    by_column = own_sums(block.votes, slope, scorer.label)
    return value, by_column, slope @ covered, slope @ ~covered, proba @ block.counted


def _class_totals(scorer: Scorer, block: VoteBlock) -> tuple[float, NDArray]:
    proba = scorer(block.votes)
    return normalize(proba) @ block.counted, proba @ block.counted
