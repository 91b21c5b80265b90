"""A small profile of the fitted table, and the columns of another table that depart from it.

Every check compares one share between the two tables, such as that of the blank cells. A column
has changed if a difference is both large, by Cohen's h, and beyond chance, by Fisher's exact test.
"""

import zlib
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import hypergeom

from weakly.errors import quoted, warn
from weakly.features import Encoder
from weakly.names import fold
from weakly.storage import stored
from weakly.tables import Block, Table, kind_of
from weakly.tables.view import View

MIN_ROWS = 30  # a smaller batch is seldom a sample of anything, and is often waited for
MIN_EFFECT = 0.5  # Cohen's h: from 0% to 6%, from 10% to 29%, or from 50% to 74%
FALSE_ALARMS = 0.001  # at most, for a whole table that is drawn as the fitted one was
MAX_WARNINGS = 8  # further columns share one
_ROWS, _BLOCKS = 5_000, 64  # of a new table, at most
_TEXTS, _CHARACTERS, _WORDS = 1_000, 200, 500  # reading text is dear, so only this much of it
_FAMILIAR = {0.0: "none", 0.25: "a quarter or less", 0.5: "half or less"}


class Change(TypedDict):
    column: str
    what: str  # the cells that the two shares count
    fitted: float
    found: float
    message: str


class Share(NamedTuple):
    what: str  # completes "40% of its …"
    hits: int
    total: int


@stored("NumberProfile", "low", "high", "quantiles")
@dataclass(frozen=True)
class Numbers:
    low: float
    high: float
    quantiles: NDArray  # of the values other than 0, as a column of mostly zeros has units too

    @classmethod
    def fit(cls, values: pl.Series) -> tuple[Self, list[Share]]:
        ordered = _ordered(values)
        nonzero = ordered[ordered != 0]
        places = (np.linspace(0.1, 0.9, 9) * len(nonzero)).astype(int)
        low, high = ordered[[0, -1]].tolist() if len(ordered) else (-np.inf, np.inf)
        profile = cls(low, high, np.unique(nonzero[places]) if len(nonzero) else nonzero)
        return profile, profile._of_ordered(ordered)

    def shares(self, values: pl.Series) -> list[Share]:
        return self._of_ordered(_ordered(values))

    def _of_ordered(self, ordered: NDArray) -> list[Share]:
        nonzero, n = ordered[ordered != 0], len(ordered)
        # A value may come back from a file of another type a little off.
        edges = np.array([self.low, self.high, *self.quantiles])
        slack = 1e-6 * np.minimum(np.abs(edges), self.high - self.low or np.inf)
        under = np.searchsorted(nonzero, edges[2:] + slack[2:], "right").tolist()
        values = "values" if len(nonzero) == n else "values other than 0"
        return [
            Share(f"values are below {self.low:,.6g}", (ordered < edges[0] - slack[0]).sum(), n),
            Share(f"values are above {self.high:,.6g}", (ordered > edges[1] + slack[1]).sum(), n),
            Share("values are 0", n - len(nonzero), n),
            *(
                Share(f"{values} are above {edge:,.6g}", len(nonzero) - count, len(nonzero))
                for edge, count in zip(self.quantiles, under, strict=True)
            ),
        ]


def _ordered(values: pl.Series) -> NDArray:
    numbers = values.to_physical().cast(pl.Float64).to_numpy()
    return np.sort(numbers[np.isfinite(numbers)])


@stored("CategoryProfile", "levels")
@dataclass(frozen=True)
class Categories:
    levels: list[str]

    @classmethod
    def fit(cls, values: pl.Series) -> tuple[Self, list[Share]]:
        counts = _level_counts(values)
        profile = cls(sorted(counts))
        new, *rest = profile.shares(values)
        # Good and Turing: new levels come about as often as levels that were seen just once.
        return profile, [new._replace(hits=list(counts.values()).count(1)), *rest]

    def shares(self, values: pl.Series) -> list[Share]:
        counts = _level_counts(values)
        seen = [Share(f"values are {at!r}", counts.pop(at, 0), len(values)) for at in self.levels]
        commonest = quoted(sorted(counts, key=lambda level: (-counts[level], level)), 3)
        return [Share(f"values are new ({commonest})", sum(counts.values()), len(values)), *seen]


def _level_counts(values: pl.Series) -> dict[str, int]:
    counts: dict[str, int] = {}
    for level, count in values.cast(pl.String).rename("level").value_counts().iter_rows():
        counts[fold(level)] = counts.get(fold(level), 0) + count
    return counts


@stored("TextProfile", "words", "lengths")
@dataclass(frozen=True)
class Texts:
    words: NDArray  # the commonest, as hashes
    lengths: NDArray  # quartiles, in characters

    @classmethod
    def fit(cls, values: pl.Series) -> tuple[Self, list[Share]]:
        # One half gives the words, and the other shows how many of them unseen texts hold.
        texts = values.sample(min(len(values), _TEXTS), seed=0, shuffle=True).cast(pl.String)
        words, counts = np.unique(_words(texts[::2])[1], return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[: min(_WORDS, (counts > 1).sum())]
        lengths = np.sort(texts[::2].str.len_chars().to_numpy())
        quartiles = lengths[np.arange(1, 4) * len(lengths) // 4] if len(lengths) else lengths
        profile = cls(words[commonest], np.unique(quartiles))
        return profile, profile.shares(texts[1::2])

    def shares(self, values: pl.Series) -> list[Share]:
        texts = values.sample(min(len(values), _TEXTS // 2), seed=0).cast(pl.String)
        (rows, words), n = _words(texts), len(texts)
        common = np.bincount(rows, np.isin(words, self.words), n) / np.bincount(rows, None, n)
        lengths = texts.str.len_chars().to_numpy()
        return [
            *(
                Share(
                    f"cells have {part} of their words from the usual ones", (common <= at).sum(), n
                )
                for at, part in _FAMILIAR.items()
            ),
            *(
                Share(f"cells are over {at:,} characters long", (lengths > at).sum(), n)
                for at in self.lengths
            ),
        ]


def _words(texts: pl.Series) -> tuple[NDArray, NDArray]:
    """The row and the hash of each word. Every text has at least one."""
    split = [text.lower().encode().split() or [b""] for text in texts.str.head(_CHARACTERS)]
    hashes = np.array([zlib.crc32(word) for words in split for word in words], np.uint32)
    return np.repeat(np.arange(len(split)), [len(words) for words in split]), hashes


@stored("ColumnProfile", "values", "counts", "totals")
@dataclass(frozen=True)
class Column:
    values: Numbers | Categories | Texts | None  # None for dates, which are meant to move on
    counts: list[int]  # of the blank cells, then of each of `values.shares`, in the fitted table
    totals: list[int]

    @classmethod
    def fit(cls, cells: pl.Series, treatment: str) -> Self:
        filled, blank = _filled(cells)
        values, shares = None, [blank]
        if kind := _PROFILES.get(treatment, Texts if kind_of(cells.dtype) == "text" else None):
            values, further = kind.fit(filled)
            shares += further
        return cls(values, [int(each.hits) for each in shares], [each.total for each in shares])

    def change(self, cells: pl.Series, level: float) -> Change | None:
        """The largest difference whose two-sided p-value is below `level`."""
        filled, blank = _filled(cells)
        shares = [blank, *(self.values.shares(filled) if self.values else [])]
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
                return Change(
                    column=cells.name,
                    what=what,
                    fitted=float(fitted[at]),
                    found=float(found[at]),
                    message=message,
                )
        return None


_PROFILES: dict[str, Any] = {"number": Numbers, "category": Categories, "flag": Categories}


def _filled(cells: pl.Series) -> tuple[pl.Series, Share]:
    filled = cells.drop_nulls()
    if kind_of(cells.dtype) == "text":
        filled = filled.filter(filled.cast(pl.String).str.strip_chars() != "")
    return filled, Share("cells are blank", len(cells) - len(filled), len(cells))


def _fisher_p(counts: NDArray, totals: NDArray) -> float:
    if not totals.all():
        return 1.0
    shape = totals.sum(), counts.sum(), totals[1]
    return 2 * min(hypergeom.cdf(counts[1], *shape), hypergeom.sf(counts[1] - 1, *shape))


@stored("Profile", "columns", "means")
@dataclass(frozen=True)
class Profile:
    columns: dict[str, Column]
    means: NDArray  # of the dense features: the average row, against which reasons are given

    @classmethod
    def of(cls, typed: pl.DataFrame, X: Any, encoder: Encoder) -> Self:
        """From a uniform sample of the table, as it was read and as it is encoded."""
        columns = {name: Column.fit(typed[name], how) for name, how in encoder.treatments.items()}
        means = np.asarray(X[:, : encoder.dense_width].mean(axis=0, dtype=float))
        return cls(columns, np.nan_to_num(means, posinf=0, neginf=0))

    def changes(self, typed: pl.DataFrame) -> list[Change]:
        level = FALSE_ALARMS / sum(len(column.counts) for column in self.columns.values())
        found = (column.change(typed[name], level) for name, column in self.columns.items())
        return [change for change in found if change]


def check(profile: Profile | None, encoder: Encoder, table: Table) -> list[Change]:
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
