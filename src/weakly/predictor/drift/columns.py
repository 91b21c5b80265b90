"""A small profile of one fitted column, and how the same column of another table differs from it.

A profile is a list of shares, such as that of the blank cells. A difference in one has a size,
Cohen's h, and is beyond chance by Fisher's exact test.
"""

import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import hypergeom

from weakly.base.errors import quoted
from weakly.base.names import canonical
from weakly.base.storage import stored
from weakly.features.plain import MISSING_LEVELS, as_floats

SMALL, LARGE = 0.2, 0.5  # Cohen's h: from 0% to 1% and 6%, or from 50% to 60% and 74%
GRID = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2  # of quantiles, closest in the tails
_TEXTS, _CHARACTERS = 800, 120  # reading text is dear, so only this much of it
_FAMILIAR = {  # by the share of a text's words that were common in the fit
    0.0: "hold no familiar word",
    0.25: "hold few familiar words",
    0.5: "are at least half unfamiliar words",
}


class Proportion(NamedTuple):
    what: str  # completes "40% of its …"
    hits: int
    total: int
    may_fall: bool = False  # what is new to the fit is rarer in its own rows than in unseen ones


class Difference(NamedTuple):
    what: str
    fitted: float
    found: float


def cohens_h(fitted: Any, found: Any) -> Any:
    return 2 * (np.arcsin(np.sqrt(found)) - np.arcsin(np.sqrt(fitted)))


def largest_difference(fitted: Any, shares: list[Proportion], level: float) -> Difference | None:
    """Of those with a two-sided p-value below `level`. `fitted` is the fit's hits and totals."""
    hits, totals = np.stack([fitted, np.array([each[1:3] for each in shares]).T], axis=1)
    before, now = hits / totals.clip(1)
    sizes = np.abs(cohens_h(before, now))
    sizes[(now < before) & [each.may_fall for each in shares]] = 0
    # The exact test is slow, and a difference that passes it passes this one with room.
    z = sizes * np.sqrt(totals.prod(axis=0) / totals.sum(axis=0).clip(1))
    for at in sorted(np.flatnonzero(z >= -0.9 * ndtri(level / 2)), key=lambda at: -sizes[at]):
        k, shape = hits[1, at], (totals[:, at].sum(), hits[:, at].sum(), totals[1, at])
        tail = hypergeom.cdf(k, *shape) if now[at] < before[at] else hypergeom.sf(k - 1, *shape)
        if 2 * tail < level:
            return Difference(shares[at].what, float(before[at]), float(now[at]))
    return None


# Each kind of profile reads a column into what it needs and a count of the filled cells. From
# that it is fitted, and gives its shares.


@stored("NumberProfile", "low high deciles quantiles")
@dataclass(frozen=True)
class Numbers:
    low: float
    high: float
    deciles: NDArray  # of the values other than 0, as a column of mostly zeros has units too
    quantiles: NDArray | None = None  # at `GRID`; none in a version 2 file

    @staticmethod
    def read(cells: pl.Series) -> tuple[NDArray, int]:
        numbers = as_floats(cells)
        ordered = np.sort(numbers[np.isfinite(numbers)])
        return ordered, len(ordered)

    @classmethod
    def fit(cls, ordered: NDArray) -> tuple[Self, list[Proportion]]:
        low, high = ordered[[0, -1]].tolist() if len(ordered) else (0.0, 0.0)
        quantiles = np.quantile(ordered, GRID, method="nearest") if len(ordered) else None
        profile = cls(low, high, _quantiles(ordered[ordered != 0], 10), quantiles)
        return profile, profile.shares(ordered)

    def shares(self, ordered: NDArray) -> list[Proportion]:
        nonzero, n = ordered[ordered != 0], len(ordered)
        # A value may come back from a file of another type a little off.
        edges = np.array([self.low, self.high, *self.deciles])
        slack = 1e-6 * np.minimum(np.abs(edges), self.high - self.low or np.inf)
        under = np.searchsorted(nonzero, edges[2:] + slack[2:], "right").tolist()
        values = "values" if len(nonzero) == n else "values other than 0"
        return [
            Proportion(
                f"values are below {self.low:,.7g}", (ordered < edges[0] - slack[0]).sum(), n
            ),
            Proportion(
                f"values are above {self.high:,.7g}", (ordered > edges[1] + slack[1]).sum(), n
            ),
            Proportion("values are 0", n - len(nonzero), n),
            *(
                Proportion(f"{values} are above {edge:,.7g}", len(nonzero) - count, len(nonzero))
                for edge, count in zip(self.deciles.tolist(), under, strict=True)
            ),
        ]


def _quantiles(ordered: NDArray, parts: int) -> NDArray:
    return (
        np.unique(ordered[np.arange(1, parts) * len(ordered) // parts]) if len(ordered) else ordered
    )


def level_of(value: Any) -> str:
    """It is "" for a blank. A CSV file's N/A comes blank, and a frame's as text."""
    level = "" if value is None else canonical(value)
    return "" if level in MISSING_LEVELS else level


@stored("CategoryProfile", "levels is_complete")
@dataclass(frozen=True)
class Categories:
    levels: list[str]
    is_complete: bool = True  # or else the levels are only the common ones

    @staticmethod
    def read(cells: pl.Series) -> tuple[Counter[str], int]:
        counts: Counter[str] = Counter()
        for value, count in Counter(cells.to_list()).items():
            counts[level_of(value)] += count
        del counts[""]
        return counts, counts.total()

    @classmethod
    def fit(cls, counts: Counter[str], least: float = 1) -> tuple[Self, list[Proportion]]:
        """Of the levels that at least so many rows have."""
        profile = cls(sorted(x for x, count in counts.items() if count >= least), least == 1)
        shares = profile.shares(counts)
        if profile.is_complete:
            # Good and Turing: new levels come about as often as levels that were seen just once.
            shares[0] = shares[0]._replace(hits=list(counts.values()).count(1))
        return profile, shares

    def shares(self, counts: Counter[str]) -> list[Proportion]:
        n, new = counts.total(), sorted(counts.keys() - self.levels, key=lambda x: (-counts[x], x))
        shares = [Proportion(f"values are {level!r}", counts[level], n) for level in self.levels]
        what, hits = f"values are new ({quoted(new, 3)})", sum(counts[level] for level in new)
        return [Proportion(what, hits, n, may_fall=True), *shares] if self.is_complete else shares


@stored("TextProfile", "words lengths")
@dataclass(frozen=True)
class Texts:
    words: NDArray  # the commonest, as hashes
    lengths: NDArray  # quartiles, in characters

    @staticmethod
    def read(cells: pl.Series) -> tuple[list[str], int]:
        texts = cells.cast(pl.String).str.strip_chars()
        texts = texts.filter(~texts.str.head(8).str.to_lowercase().is_in(list(MISSING_LEVELS)))
        return texts.sample(min(len(texts), _TEXTS), seed=0, shuffle=True).to_list(), len(texts)

    @classmethod
    def fit(cls, texts: list[str]) -> tuple[Self, list[Proportion]]:
        # One half gives the words, and the other shows how many of them unseen texts hold.
        words, counts = np.unique(_words(texts[::2])[1], return_counts=True)
        profile = cls(words[counts > 1], _quantiles(np.sort([*map(len, texts[::2])]), 4))
        return profile, profile.shares(texts[1::2])

    def shares(self, texts: list[str]) -> list[Proportion]:
        (rows, words), n = _words(texts), len(texts)
        familiar = np.bincount(rows, np.isin(words, self.words), n) / np.bincount(
            rows, None, n
        ).clip(1)
        lengths = np.array([*map(len, texts)])
        by_words = [(f"cells {what}", familiar <= at) for at, what in _FAMILIAR.items()]
        by_length = [
            (f"cells are over {at:,} characters long", lengths > at) for at in self.lengths
        ]
        return [
            *(Proportion(what, holds.sum(), n, may_fall=True) for what, holds in by_words),
            *(Proportion(what, holds.sum(), n) for what, holds in by_length),
        ]


def _words(texts: list[str]) -> tuple[NDArray, NDArray]:
    """The row and the hash of each word."""
    split = [text[:_CHARACTERS].lower().encode().split() for text in texts]
    hashes = np.fromiter(map(zlib.crc32, chain.from_iterable(split)), np.uint32)
    return np.repeat(np.arange(len(split)), np.array([*map(len, split)], int)), hashes


@stored("BlankProfile")
@dataclass(frozen=True)
class Blanks:
    """For vectors, and for dates, which are meant to move on: only their blank cells count."""

    @staticmethod
    def read(cells: pl.Series) -> tuple[None, int]:
        return None, cells.count()

    @classmethod
    def fit(cls, values: None) -> tuple[Self, list[Proportion]]:
        return cls(), []

    def shares(self, values: None) -> list[Proportion]:
        return []


_PROFILES = {"number": Numbers, "category": Categories, "flag": Categories, "text": Texts}


@stored("ColumnProfile", "profile counts totals")
@dataclass(frozen=True)
class ColumnProfile:
    profile: Any  # one of the kinds above
    counts: list[int]  # of the blank cells, then of each of the profile's shares, in the fit
    totals: list[int]

    @classmethod
    def fit(cls, cells: pl.Series, treatment: str, **options: Any) -> Self:
        kind: Any = _PROFILES.get(treatment, Blanks)
        values, n_filled = kind.read(cells)
        profile, shares = kind.fit(values, **options)
        shares = [_blank(cells, n_filled), *shares]
        return cls(profile, [int(each.hits) for each in shares], [each.total for each in shares])

    def difference(self, cells: pl.Series, level: float) -> Difference | None:
        values, n_filled = self.profile.read(cells)
        shares = [_blank(cells, n_filled), *self.profile.shares(values)]
        return largest_difference([self.counts, self.totals], shares, level)

    @property
    def level_shares(self) -> dict[str, float]:
        """Of all the fitted rows: first the blank ones, as "", then those of any categories."""
        levels = getattr(self.profile, "levels", [])
        counts = [self.counts[0], *self.counts[len(self.counts) - len(levels) :]]
        return {x: n / max(self.totals[0], 1) for x, n in zip(["", *levels], counts, strict=True)}


def _blank(cells: pl.Series, n_filled: int) -> Proportion:
    return Proportion("cells are blank", len(cells) - n_filled, len(cells))
