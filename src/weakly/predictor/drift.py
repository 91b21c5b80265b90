"""A small profile of the fitted table, and the columns of another table that depart from it.

Every check compares one share between the two tables, such as that of the blank cells. A column
has changed if a difference is both large, by Cohen's h, and beyond chance, by Fisher's exact test.
"""

import zlib
from collections import Counter
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import hypergeom

from weakly.base.errors import quoted, warn
from weakly.base.names import canonical
from weakly.base.storage import stored
from weakly.features import Encoder
from weakly.features.plain import MISSING_LEVELS, as_floats
from weakly.tables import Block, Table, View

MIN_ROWS = 30  # a smaller batch is seldom a sample of anything, and is often waited for
MIN_EFFECT = 0.5  # Cohen's h: from 0% to 6%, from 10% to 29%, or from 50% to 74%
FALSE_ALARMS = 0.001  # at most, for a whole table that is drawn as the fitted one was
MAX_WARNINGS = 8  # further columns share one
_ROWS, _BLOCKS = 5_000, 64  # of a new table, at most
_TEXTS, _CHARACTERS = 800, 120  # reading text is dear, so only this much of it
_FAMILIAR = {  # by the share of a text's words that were common in the fit
    0.0: "hold no familiar word",
    0.25: "hold few familiar words",
    0.5: "are at least half unfamiliar words",
}


class Drift(TypedDict):
    column: str
    what: str  # the cells that the two shares count
    fitted: float
    found: float
    message: str


class Proportion(NamedTuple):
    what: str  # completes "40% of its …"
    hits: int
    total: int


# Each kind of profile reads a column into what it needs and a count of the filled cells. From
# that it is fitted, and gives its shares.


@stored("NumberProfile", "low high deciles")
@dataclass(frozen=True)
class Numbers:
    low: float
    high: float
    deciles: NDArray  # of the values other than 0, as a column of mostly zeros has units too

    @staticmethod
    def read(cells: pl.Series) -> tuple[NDArray, int]:
        numbers = as_floats(cells)
        ordered = np.sort(numbers[np.isfinite(numbers)])
        return ordered, len(ordered)

    @classmethod
    def fit(cls, ordered: NDArray) -> tuple[Self, list[Proportion]]:
        low, high = ordered[[0, -1]].tolist() if len(ordered) else (0.0, 0.0)
        profile = cls(low, high, _quantiles(ordered[ordered != 0], 10))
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


@stored("CategoryProfile", "levels")
@dataclass(frozen=True)
class Categories:
    levels: list[str]

    @staticmethod
    def read(cells: pl.Series) -> tuple[Counter[str], int]:
        counts: Counter[str] = Counter()
        for level, count in cells.rename("level").value_counts().rows():
            counts["" if level is None else canonical(level)] += count
        for spelling in MISSING_LEVELS:  # a CSV file's N/A comes blank, and a frame's as text
            del counts[spelling]
        return counts, counts.total()

    @classmethod
    def fit(cls, counts: Counter[str]) -> tuple[Self, list[Proportion]]:
        profile = cls(sorted(counts))
        new, *rest = profile.shares(counts)
        # Good and Turing: new levels come about as often as levels that were seen just once.
        return profile, [new._replace(hits=list(counts.values()).count(1)), *rest]

    def shares(self, counts: Counter[str]) -> list[Proportion]:
        n, new = counts.total(), sorted(counts.keys() - self.levels, key=lambda x: (-counts[x], x))
        return [
            Proportion(
                f"values are new ({quoted(new, 3)})", sum(counts[level] for level in new), n
            ),
            *(Proportion(f"values are {level!r}", counts[level], n) for level in self.levels),
        ]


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
        return [Proportion(what, holds.sum(), n) for what, holds in by_words + by_length]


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
    def fit(cls, cells: pl.Series, treatment: str) -> Self:
        kind: Any = _PROFILES.get(treatment, Blanks)
        values, n_filled = kind.read(cells)
        profile, shares = kind.fit(values)
        shares = [_blank(cells, n_filled), *shares]
        return cls(profile, [int(each.hits) for each in shares], [each.total for each in shares])

    def change(self, cells: pl.Series, level: float) -> Drift | None:
        """The largest difference whose two-sided p-value is below `level`."""
        values, n_filled = self.profile.read(cells)
        shares = [_blank(cells, n_filled), *self.profile.shares(values)]
        counts = np.array([self.counts, [each.hits for each in shares]])
        totals = np.array([self.totals, [each.total for each in shares]])
        fitted, found = counts / totals.clip(1)
        effects = np.abs(np.arcsin(found**0.5) - np.arcsin(fitted**0.5)) * 2
        for at in np.argsort(-effects, kind="stable")[: (effects >= MIN_EFFECT).sum()]:
            if _fisher_p(counts[:, at], totals[:, at]) < level:
                what = shares[at].what
                message = (
                    f"Column {cells.name!r} has changed: {found[at]:.0%} of its {what}, "
                    f"against {fitted[at]:.0%} in the fitted table."
                )
                return Drift(
                    column=cells.name,
                    what=what,
                    fitted=float(fitted[at]),
                    found=float(found[at]),
                    message=message,
                )
        return None


def _blank(cells: pl.Series, n_filled: int) -> Proportion:
    return Proportion("cells are blank", len(cells) - n_filled, len(cells))


def _fisher_p(counts: NDArray, totals: NDArray) -> float:
    if not totals.all():
        return 1.0
    shape = totals.sum(), counts.sum(), totals[1]
    return 2 * min(hypergeom.cdf(counts[1], *shape), hypergeom.sf(counts[1] - 1, *shape))


@stored("Profile", "columns means")
@dataclass(frozen=True)
class Profile:
    columns: dict[str, ColumnProfile]
    means: NDArray  # of the dense features: the average row, against which reasons are given

    @classmethod
    def of(cls, typed: pl.DataFrame, X: Any, encoder: Encoder) -> Self:
        """From a uniform sample of the table, as it was read and as it is encoded."""
        columns = {
            name: ColumnProfile.fit(typed[name], how) for name, how in encoder.treatments.items()
        }
        means = np.asarray(X[:, : encoder.dense_width].mean(axis=0, dtype=float))
        return cls(columns, np.nan_to_num(means, posinf=0, neginf=0))

    def changes(self, typed: pl.DataFrame) -> list[Drift]:
        level = FALSE_ALARMS / sum(len(column.counts) for column in self.columns.values())
        found = (column.change(typed[name], level) for name, column in self.columns.items())
        return [change for change in found if change]


def check(profile: Profile | None, encoder: Encoder, table: Table) -> list[Drift]:
    """Warn of each of the model's columns that has changed in `table`."""
    if profile is None or table.height < MIN_ROWS:
        return []
    blocks = copy(table.blocks)
    step = -(-len(blocks) // _BLOCKS)
    blocks.sources = blocks.sources[::step]
    pieces = blocks.map(partial(_sample, encoder.view(table), min(1, _ROWS * step / table.height)))
    changes = profile.changes(pl.concat(pieces, how="vertical_relaxed"))
    for change in changes[:MAX_WARNINGS]:
        warn(change["message"])
    if rest := [change["column"] for change in changes[MAX_WARNINGS:]]:
        warn(f"{len(rest)} more of the columns have changed: {quoted(rest)}.")
    return changes


def _sample(view: View, fraction: float, block: Block) -> pl.DataFrame:
    frame = block.frame
    if fraction == 1:
        return view(frame)
    typed = view(frame.filter(np.random.default_rng(block.start).random(len(frame)) < fraction))
    # Copy the strings: filtered ones point into their whole block, and keep it in memory.
    return typed.with_columns(pl.col(pl.String) + "")
