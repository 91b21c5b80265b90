"""Tells copies of the fitted rows from fresh rows that merely equal them.

Both sets of rows come as codes, in their tables' order: equal rows with equal labels share a code.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

LEVEL = 0.002  # the chance that one test takes fresh rows for copies
_DRAWS = round(1 / LEVEL)
_MOST_CODES = 1000  # that are repeated, in the permutation test


def are_likely(fitted: NDArray, given: NDArray) -> bool:
    m, n = _counts(fitted, given)
    n //= np.gcd.reduce(n)  # a table that holds every row twice
    return _counts_agree(m, n) or _overlap_is_high(m, n) or _order_is_kept(fitted, given)


def matched(fitted: NDArray, given: NDArray, certain: NDArray) -> NDArray:
    """The `certain` rows, and of each code as many more as it takes to account for all fitted."""
    m, n = _counts(fitted, given)
    order = np.lexsort((~certain, given))
    rank = np.empty(len(given), int)
    rank[order] = np.arange(len(given)) - (n.cumsum() - n)[given[order]]
    return certain | (rank < m[given] * np.gcd.reduce(n))


def _counts(fitted: NDArray, given: NDArray) -> tuple[NDArray, NDArray]:
    size = max(fitted.max(), given.max()) + 1
    return np.bincount(fitted, minlength=size), np.bincount(given, minlength=size)


def _counts_agree(m: NDArray, n: NDArray) -> bool:
    """A filter on the features keeps all the rows of a code, or none."""
    kept = n[n > 0]
    return bool((m[n > 0] == kept).all() and binom.pmf(kept, 2 * kept, 0.5).prod() < LEVEL)


def _overlap_is_high(m: NDArray, n: NDArray) -> bool:
    """The permutation test of Σ min(m, n): fresh rows are a random part of both sets together."""
    used = np.cumsum(m + n > 1) <= _MOST_CODES
    m, n = m[used], n[used]
    totals = (m + n)[m + n > 1]
    singles = np.count_nonzero(m + n == 1)  # they never overlap, so they can be drawn as one
    random = np.random.default_rng(0)
    drawn = random.multivariate_hypergeometric([*totals, singles], n.sum(), _DRAWS)[:, :-1]
    return bool(np.minimum(m, n).sum() > np.minimum(drawn, totals - drawn).sum(axis=1).max())


def _order_is_kept(fitted: NDArray, given: NDArray) -> bool:
    """Any filter leaves a subsequence of the fitted rows, which a shuffle of it seldom is."""
    codes, random = fitted.tolist(), np.random.default_rng(0)

    def is_subsequence(rows: NDArray) -> bool:
        rest = iter(codes)
        return all(code in rest for code in rows.tolist())

    shuffles = (random.permutation(given) for _ in range(_DRAWS))
    return is_subsequence(given) and not any(map(is_subsequence, shuffles))
