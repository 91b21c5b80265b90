"""The rows whose class the fit was told, so that no score is ever reported on them in sample."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from weakly.base.storage import stored
from weakly.compute.arrays import index_in, splitmix64, turns

_OFTEN = 0.25  # the share of known rows with an equal, past which a match may be chance
LEVEL = 0.002  # the chance that one test takes fresh rows for copies
_DRAWS = round(1 / LEVEL)
_MOST_CODES = 1000  # that are repeated, in the permutation test


class Origin(IntEnum):
    """How the fit came to know a row's class."""

    LABEL = 0  # the row was drawn at random, and labelled
    ANSWER = 1  # it was picked for its features, and labelled
    LIST = 2  # it was picked for its class: a known positive or negative


@stored("KnownRows", "hashes places is_repeated labels proba", sources="origins")
@dataclass(frozen=True)
class KnownRows:
    """One entry a row. Version 1 files hold only `hashes`, and the rest is then empty."""

    hashes: NDArray  # of the encoded features; in version 1, of the place too if is_repeated
    places: NDArray  # in the fitted table
    is_repeated: NDArray  # whether another row of the fit's sample has the same features
    labels: NDArray  # the given class, as a code
    origins: NDArray  # an `Origin`
    proba: NDArray  # rows × classes, out of fold; NaN on rows outside the fit's sample

    def find(self, hashes: NDArray, places: NDArray) -> NDArray:
        """Each row's entry, or -1: by its features or, if they are repeated, its place too."""
        keys = self.hashes
        if len(self.places):
            keys = np.where(self.is_repeated, keys ^ splitmix64(self.places), keys)
        return np.maximum(index_in(hashes, keys), index_in(hashes ^ splitmix64(places), keys))

    def were_fitted(self, hashes: NDArray, places: NDArray, labels: NDArray) -> NDArray:
        """Which of all a table's labelled rows are known, though it be filtered or reordered.

        Where rows often have equals, a match alone proves nothing. Then no row is taken for known
        unless the two sets are more alike than two samples of one source would be.
        """
        found = self.find(hashes, places) >= 0
        if not len(self.places) or not len(hashes):
            return found
        keys = (self.hashes ^ splitmix64(self.labels), hashes ^ splitmix64(labels))
        _, codes = np.unique(np.concatenate(keys), return_inverse=True)
        fitted, given = np.split(codes, [len(self.hashes)])
        if self.is_repeated.mean() > _OFTEN and not (
            self._keep_their_places(hashes, places)
            or _are_copies(fitted[np.argsort(self.places)], given)
        ):
            return np.zeros(len(hashes), bool)
        return _matched(fitted, given, found)

    def among_labelled(
        self, hashes: NDArray, places: NDArray, labels: NDArray, n_rows: int
    ) -> tuple[NDArray, NDArray]:
        """Of the rows labelled at random among `n_rows`: each one's entry, and which to leave out.

        Without the fit's random labels, the rest are still a random sample. Without the rows that
        were picked for their class or their features they are not, so those stay, `out_of_fold`.
        """
        is_known, entries = self.were_fitted(hashes, places, labels), self.find(hashes, places)
        if len(self.labels):  # a version 1 file holds none
            equal = index_in(hashes ^ splitmix64(labels), self.hashes ^ splitmix64(self.labels))
            entries = np.where(entries >= 0, entries, equal)
        entries[~is_known] = -1
        is_left_out = is_known.copy()
        for origin in Origin.ANSWER, Origin.LIST:
            picked = np.flatnonzero(self.origins == origin)
            here = np.isin(entries, picked)
            # Labels that hold every picked row, against the odds, were pasted in and not drawn.
            odds = min(len(labels) / n_rows, 1) ** len(picked)
            if not (is_known.all() or (here.sum() >= len(picked) and odds < LEVEL)):
                is_left_out[here] = False
        return entries, is_left_out

    def out_of_fold(self, entries: NDArray, proba: NDArray) -> NDArray:
        """`proba`, but on each row with an entry, that of a model which was not told its class.

        A row outside the fit's sample has none and keeps its own: it is one of too many to matter.
        """
        proba, rows = proba.copy(), np.flatnonzero((entries >= 0) & (entries < len(self.proba)))
        rows = rows[~np.isnan(self.proba[entries[rows], 0])]
        proba[rows] = self.proba[entries[rows]]
        return proba

    def _keep_their_places(self, hashes: NDArray, places: NDArray) -> bool:
        """Whether more rows have the features that were fitted at their place than chance gives."""
        entry = index_in(places, self.places)
        same = self.hashes[entry[entry >= 0]] == hashes[entry >= 0]
        shares = np.unique(self.hashes, return_counts=True)[1] / len(self.hashes)
        return bool(binom.sf(same.sum() - 1, len(same), shares @ shares) < LEVEL)


def movable(known: KnownRows, matches: NDArray) -> NDArray:
    """The entries that a row in another place may be taken for, given each one's matches.

    They have one match, and so have most. In another table, a match is a coincidence.
    """
    is_single = (matches == 1) & ~known.is_repeated
    return is_single & (2 * is_single.sum() > (~known.is_repeated).sum())


def confirmed(known: KnownRows, may_move: NDArray, entries: NDArray, places: NDArray) -> NDArray:
    """The `entries` from `known.find`, with −1 for a row that may only look like a known one."""
    sure, found = np.full(len(entries), -1), np.flatnonzero(entries >= 0)
    found = found[may_move[entries[found]] | (known.places[entries[found]] == places[found])]
    sure[found] = entries[found]
    return sure


def _are_copies(fitted: NDArray, given: NDArray) -> bool:
    """Tells copies of the fitted rows from fresh rows that merely equal them.

    Both come as codes, in their tables' order: equal rows with equal labels share a code.
    """
    m, n = _counts(fitted, given)
    n //= np.gcd.reduce(n)  # a table that holds every row twice
    return _counts_agree(m, n) or _overlap_is_high(m, n) or _order_is_kept(fitted, given)


def _matched(fitted: NDArray, given: NDArray, certain: NDArray) -> NDArray:
    """The `certain` rows, and of each code as many more as it takes to account for all fitted."""
    m, n = _counts(fitted, given)
    return certain | (turns(given, ~certain) < m[given] * np.gcd.reduce(n))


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
