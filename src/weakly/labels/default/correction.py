"""Correcting guessed weights by what is known: true labels, known positives, the class balance."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from weakly.base.names import UNKNOWN
from weakly.compute.blocks import Blocks
from weakly.labels import constants
from weakly.labels.core.block import VoteBlock, total
from weakly.labels.core.scores import TINY, Scorer, normalize, own_sums

_MAX_PASSES = 60


def corrected(
    blocks: Blocks[VoteBlock],
    scorer: Scorer,
    guessed: Scorer,
    variance: NDArray,
    class_variance: float,
) -> Scorer:
    """The likeliest scorer given the rows of known class, under a Gaussian prior around `scorer`.

    `guessed` is the part of it that was not learnt. `variance` scales the prior's for each
    column, and `class_variance` for the intercepts.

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
    curvature = drawn + constants.SHARE_SD**-2
    spread = np.concatenate(
        [
            constants.WEIGHT_SD * np.sqrt(variance),
            np.full(2 * k, constants.INTERCEPT_SD * np.sqrt(class_variance)),
            [constants.WEIGHT_SD],
        ]
    )

    def moved(point: NDArray) -> Scorer:
        ends = len(variance) + k * np.arange(3)
        weights, intercept, uncovered, scale = np.split(point[:-k] * spread, ends)
        change = guessed.times(scale[0]).plus(Scorer(scorer.label, weights, intercept))
        return scorer.plus(change)._replace(uncovered=scorer.uncovered + uncovered)

    def loss(point: NDArray) -> tuple[float, NDArray]:
        # The least of eᵃ·p − a is 1 + log p: a free `a` makes that term add up over rows.
        change, a = point[:-k], point[-k:] / np.sqrt(curvature)
        cost = drawn * np.exp(a) / sizes
        value, weights, intercept, uncovered, totals = total(
            blocks, partial(_known_loss, moved(point), cost), k
        )
        scale = weights @ guessed.weights + intercept @ guessed.intercept
        slope = spread * np.concatenate([weights, intercept, uncovered, [scale]]) + change
        value += cost @ totals - drawn @ a + (change @ change + a @ a / constants.SHARE_SD**2) / 2
        return value, np.append(
            slope, (cost * totals - drawn + a / constants.SHARE_SD**2) / np.sqrt(curvature)
        )

    return moved(_least(loss, len(spread) + k))


def balanced(blocks: Blocks[VoteBlock], scorer: Scorer, balance: NDArray) -> Scorer:
    """Shift each class's scores until its mean probability is its share in `balance`."""
    root = np.sqrt(balance)  # dividing by it evens out the curvature of rare and common classes

    def loss(point: NDArray) -> tuple[float, NDArray]:
        shifted = scorer.shifted(point / root)
        value, totals = total(blocks, partial(_class_totals, shifted), len(balance))
        n_rows = max(totals.sum(), 1)
        # A slight prior keeps a handful of rows from being forced to match exactly.
        value += point @ point / 2 - totals.sum() * root @ point
        return value / n_rows, (point + (totals - totals.sum() * balance) / root) / n_rows

    return scorer.shifted(_least(loss, len(balance)) / root)


def _least(loss: Callable[[NDArray], tuple[float, NDArray]], size: int) -> NDArray:
    options = {"maxfun": _MAX_PASSES, "ftol": 1e-9, "gtol": 1e-4, "maxcor": 30}
    return minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x


def _count_known(k: int, block: VoteBlock) -> tuple[int, NDArray]:
    return block.count_known(), np.bincount(block.y[block.drawn], minlength=k)


def _known_rows(block: VoteBlock) -> VoteBlock:
    return block.take(block.y != UNKNOWN)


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
    proba = scorer(block.votes, block.strengths)
    return normalize(proba) @ block.counted, proba @ block.counted
