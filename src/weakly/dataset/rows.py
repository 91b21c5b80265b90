"""A block of rows with all that is known of them, and a sample that fits in memory."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.compute.arrays import splitmix64
from weakly.compute.blocks import Blocks
from weakly.tables import detached
from weakly.votes import Evidence, Votes, stack

_BY_CLASS = "y", "listed", "chosen", "negative"


class Rows(NamedTuple):
    """With several labels a row, the `_BY_CLASS` fields are rows × classes, and 1 means yes."""

    features: pl.DataFrame
    votes: Votes | None
    place: NDArray  # each row's place in the table; external rows come after its end
    y: NDArray  # the code of the true class, or UNKNOWN
    listed: NDArray  # True on known positives
    external: NDArray  # True on known positives and negatives that are not in the table
    chosen: NDArray  # True where the row was picked for labelling, so not at random
    negative: NDArray  # True on known negatives
    group: NDArray | None = None  # a hash that is equal on rows that belong together, or 0
    weight: NDArray | None = None  # the user's
    time: NDArray | None = None  # datetime64 or a number; NaT or NaN where it is blank

    @property
    def is_known(self) -> NDArray:
        return (self.y != UNKNOWN) | self.listed | self.negative

    @property
    def own_weight(self) -> NDArray:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def covered(self) -> NDArray:
        return np.zeros(len(self.y), bool) if self.votes is None else self.votes.covered

    def as_external(self, first_place: int, field: str, code: int | None = None) -> "Rows":
        """As rows outside the table, all of them "listed" or "negative", perhaps for one class."""
        marks = np.zeros_like(self.listed)
        marks[... if code is None else np.s_[:, code]] = True
        every: dict[str, Any] = {"external": np.ones(len(marks), bool), field: marks}
        return self._replace(place=self.place + first_place, **every)

    def of_class(self, code: int, names: Sequence[str] | None) -> "Rows":
        """Of several labels a row, one as yes or no. Votes are kept if those two have `names`."""
        votes = None if names is None or self.votes is None else self.votes.of_class(code, names)
        own = {field: getattr(self, field)[:, code] for field in _BY_CLASS}
        return self._replace(votes=votes, **own)

    def of_any_class(self) -> "Rows":
        """With one value a row, which says whether anything is known of any class."""
        if self.y.ndim == 1:
            return self
        own = {field: getattr(self, field).any(axis=1) for field in _BY_CLASS}
        own["y"] = np.where((self.y != UNKNOWN).any(axis=1), 0, UNKNOWN)
        return self._replace(**own)

    def take(self, mask: NDArray) -> "Rows":
        taken: list[Any] = [None if each is None else each[mask] for each in self[1:]]
        return Rows(self.features.filter(mask), *taken)


def evidence(positive: int | None, rows: Rows) -> Evidence:
    assert rows.votes is not None
    listed = None if positive is None else np.where(rows.listed, positive, UNKNOWN)
    y = rows.y if (rows.y != UNKNOWN).any() else None
    return Evidence(rows.votes, y, listed, ~(rows.external | rows.chosen))


def joined(blocks: Sequence[Rows]) -> Rows:
    if len(blocks) == 1:
        return blocks[0]
    features, votes, *arrays = zip(*blocks, strict=True)

    def optional(field: str, absent: Any) -> NDArray | None:
        parts = [(getattr(rows, field), len(rows.y)) for rows in blocks]
        if all(part is None for part, _ in parts):
            return None
        return np.concatenate([np.full(n, absent) if part is None else part for part, n in parts])

    return Rows(
        pl.concat(features, how="vertical_relaxed"),
        None if votes[0] is None else stack(votes),
        *map(np.concatenate, arrays[: -len(Rows._field_defaults)]),
    )._replace(
        group=optional("group", np.uint64(0)),
        weight=optional("weight", 1.0),
        time=optional("time", np.nan),
    )


@stored("RowCounts", "in_table covered labelled listed negatives")
class RowCounts(NamedTuple):
    """How many rows are of each sort."""

    in_table: int
    covered: int
    labelled: int
    listed: int
    negatives: int = 0

    def scaled_to(self, in_table: int) -> "RowCounts":
        """Of a table, from those of a part of it that holds all its known rows."""
        covered = math.ceil(self.covered * in_table / self.in_table)
        return self._replace(in_table=in_table, covered=min(covered, in_table))


def _sorts(rows: Rows) -> NDArray:
    rows = rows.of_any_class()
    return np.array([~rows.external, rows.covered, rows.y != UNKNOWN, rows.listed, rows.negative])


def census(rows: Rows) -> RowCounts:
    return RowCounts(*_sorts(rows).sum(axis=1).tolist())


class Design(NamedTuple):
    """How a sample was drawn."""

    weight: NDArray  # how many of the table's rows each stands for, scaled to average 1
    uniform: NDArray  # True on the rows that by themselves are a uniform sample of the table


def draw(blocks: Blocks[Rows], counts: RowCounts, size: int, seed: int) -> tuple[Rows, Design]:
    """About `size` rows, and as many of each rarer sort. It doesn't depend on the blocks' sizes."""
    chances = np.minimum(size / np.maximum(counts, 1), 1)
    rows = joined(
        list(blocks if chances.min() == 1 else blocks.map(partial(_drawn, chances, seed)))
    )
    weight = ~rows.external / _chance(chances, rows)
    uniform = ~rows.external & (_uniform(rows, seed) < chances[0])
    return rows, Design(weight / weight[~rows.external].mean(), uniform)


def is_drawn(rows: Rows, chance: float, seed: int) -> NDArray:
    """True on the known rows, and on those that a uniform `draw` with this chance would take."""
    return rows.of_any_class().is_known | (_uniform(rows, seed) < chance)


def _chance(chances: NDArray, rows: Rows) -> NDArray:
    return (_sorts(rows) * chances[:, None]).max(axis=0)


def _uniform(rows: Rows, seed: int) -> NDArray:
    return (splitmix64(splitmix64(rows.place) + np.uint64(seed)) >> np.uint64(11)) / 2**53


def _drawn(chances: NDArray, seed: int, rows: Rows) -> Rows:
    drawn = rows.take(_uniform(rows, seed) < _chance(chances, rows))
    return drawn._replace(features=detached(drawn.features))
