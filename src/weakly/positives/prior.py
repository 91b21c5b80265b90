"""How many positives hide among the unlabeled rows.

Above any cut in the score lie a share p of the known positives, and so a share p of the hidden
ones. If a share u of the unlabeled rows lies there too, at most u / p of all unlabeled rows are
positive, and exactly that if no negative scores so high. A high cut is purer but noisier, so the
one with the least upper confidence bound is taken (best bin estimation: Garg et al., 2021).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

RISK = 0.01  # of each count's exact bound; small, because the best of many cuts is taken
Z = 1.96


def hidden_share(
    scores: NDArray, known: NDArray, weight: NDArray | None = None, design_effect: float = 1
) -> tuple[float, float, float]:
    """The share of positives among the unlabeled rows, and the ends of its 95% interval.

    Rows count `design_effect` times less than independent ones would.
    """
    weight = np.ones(len(scores)) if weight is None else weight
    cuts = np.unique(scores[known])
    n_known, hits = _count_from(cuts, scores[known], weight[known], design_effect)
    n_others, others = _count_from(cuts, scores[~known], weight[~known], design_effect)
    # Each cut lies on a known positive, which is therefore no evidence: hence the added ones.
    ratios = (others + 1) / (n_others + 1) / (hits / (n_known + 1))
    most_others = betaincinv(others + 1, (n_others - others).clip(1e-9), 1 - RISK)
    bounds = most_others / betaincinv(hits, n_known - hits + 1, RISK).clip(1e-300)
    best = bounds.argmin()

    # Negatives above the best cut raise its ratio, so the lower end also asks a purer cut.
    errors = np.sqrt(1 / hits - 1 / (n_known + 1) + 1 / (others + 1) - 1 / (n_others + 1))
    purer = np.abs(hits - hits[best] / 2).argmin()
    low = (ratios * np.exp(-Z * errors))[[best, purer]].min()
    share = min(ratios[best], bounds[best], 1)
    return float(share), float(min(low, share)), float(min(bounds[best], 1))


def _count_from(
    cuts: NDArray, scores: NDArray, weight: NDArray, effect: float
) -> tuple[float, NDArray]:
    """How many rows there are, and at or above each cut. Uneven weights count for fewer (Kish)."""
    order = np.argsort(scores)
    weight = weight[order] * weight.sum() / (weight @ weight) / effect
    above = np.append(weight[::-1].cumsum()[::-1], 0)
    return float(above[0]), above[np.searchsorted(scores[order], cuts)]
