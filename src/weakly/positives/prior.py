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


def hidden_share(scores: NDArray, known: NDArray) -> tuple[float, float, float]:
    """The share of positives among the unlabeled rows, and the ends of its 95% interval."""
    n_known, n_others = known.sum(), (~known).sum()
    cuts = np.unique(scores[known])
    hits = n_known - np.searchsorted(np.sort(scores[known]), cuts)
    others = n_others - np.searchsorted(np.sort(scores[~known]), cuts)
    # Each cut lies on a known positive, which is therefore no evidence: hence the added ones.
    ratios = (others + 1) / (n_others + 1) / (hits / (n_known + 1))
    most_others = betaincinv(others + 1, (n_others - others).clip(1e-9), 1 - RISK)
    bounds = most_others / betaincinv(hits, n_known - hits + 1, RISK)
    best = bounds.argmin()

    # Negatives above the best cut raise its ratio, so the lower end also asks a purer cut.
    errors = np.sqrt(1 / hits - 1 / (n_known + 1) + 1 / (others + 1) - 1 / (n_others + 1))
    purer = np.abs(hits - hits[best] / 2).argmin()
    low = (ratios * np.exp(-Z * errors))[[best, purer]].min()
    share = min(ratios[best], bounds[best], 1)
    return float(share), float(min(low, share)), float(min(bounds[best], 1))
