"""A target to learn, and its rows in memory: encoded, weighted, and dealt into folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from weakly.base import constants
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.compute.arrays import splitmix64, turns
from weakly.compute.blocks import Blocks
from weakly.dataset.encoded import Encoded
from weakly.dataset.rows import Design, RowCounts, Rows, census
from weakly.models.folds import deal
from weakly.models.matrix import Matrix

COMMON = 0.01  # equal rows that make up more of the table than this are no copies of one another


@dataclass(frozen=True)
class Target:
    """What one model learns: classes, and all that is known of them. Codes index `classes`."""

    classes: list[Any]  # sorted
    positive: int | None  # the class that known positives are, and known negatives are not
    blocks: Blocks[Rows]
    counts: RowCounts  # of those
    sampled: Rows  # those of them whose features were prepared
    prior: float | None = None  # the share of `positive`, if the user gave it
    balance: NDArray | None = None  # each class's share, likewise
    listed_by: Sequence[str] = ()  # the columns on which a positive's chance of being known depends
    descriptions: Mapping[int, Sequence[str]] = field(default_factory=dict)
    keywords: Sequence[str] = ()  # with descriptions: each class's, as one text
    otherwise: int | None = None  # with descriptions: the class of rows that fit none
    votes_are_sampled: bool = False  # whether most rows have no vote only as they were not asked
    unsampled: Any = None  # the places and the hashes of the known rows that are not `sampled`
    multilabel: bool = False  # whether a row may have several labels, or these are one's no and yes


@dataclass(frozen=True)
class Sample:
    target: Target
    encoded: Encoded
    weight: NDArray  # how much of the table each row stands for; 0 on external rows
    uniform: NDArray  # True on the rows that by themselves are a uniform sample of the table
    group: NDArray  # random whole numbers, equal on rows that belong together
    fold: NDArray
    n_folds: int
    list_class: int | None  # the class that `list_label` is about
    list_label: NDArray  # on rows picked for their class, 1 if that is `list_class`, else −1
    labels: NDArray  # on other rows whose class is known, its code; else UNKNOWN

    @property
    def rows(self) -> Rows:
        return self.target.sampled

    @property
    def is_whole(self) -> bool:
        return bool((~self.rows.external).sum() == self.target.counts.in_table)

    @property
    def features(self) -> Matrix:
        return self.encoded.features

    @property
    def for_teacher(self) -> Self:
        """With the features that make the soft labels. Only a fast model learns on others."""
        return self if self.encoded.teacher is None else replace(self, encoded=self.encoded.teacher)

    @property
    def alone(self) -> Self:
        """As if it were the whole table."""
        target = replace(self.target, blocks=Blocks.of(self.rows), counts=census(self.rows))
        return replace(self, target=target)

    def mean(self, values: NDArray) -> Any:
        """Over the table."""
        return self.weight @ values / self.weight.sum()

    def drawn(self, weight: NDArray, n: int) -> NDArray:
        """Random rows, each as often as its weight says, whatever the table's order."""
        order = np.argsort(self.group, kind="stable")
        ends = weight[order].cumsum()
        return order[np.searchsorted(ends, (np.arange(n) + 0.5) * ends[-1] / n)]


def make_sample(target: Target, encoded: Encoded, design: Design, seed: int) -> Sample:
    rows = target.sampled
    weight = design.weight * rows.own_weight
    if not weight.any():
        raise WeaklyError("sample_weight must not be zero on all rows.")
    weight *= design.weight.sum() / weight.sum()
    list_class, list_label, labels = _by_how_picked(rows, target)
    hashes = (encoded.teacher or encoded).hashes  # so a teacher has the folds of an ordinary fit
    group = splitmix64(_groups(rows, hashes) + np.uint64(seed))
    n_folds = constants.FOLDS if rows.is_known.any() else constants.FEWER_FOLDS
    fold = _folds(group, list_label != 0, n_folds)
    return Sample(
        target,
        encoded,
        weight,
        design.uniform,
        group,
        fold,
        n_folds,
        list_class,
        list_label,
        labels,
    )


def _folds(group: NDArray, is_picked: NDArray, n_folds: int) -> NDArray:
    fold, others = deal(group, is_picked, n_folds), ~np.isin(group, group[is_picked])
    distinct, turn = np.unique(group[others], return_inverse=True)
    if len(distinct) <= 10 * n_folds:  # by chance alone, a fold could then have none of them
        fold[others] = (len(np.unique(group[is_picked])) + turn) % n_folds
    return fold


def _by_how_picked(rows: Rows, target: Target) -> tuple[int | None, NDArray, NDArray]:
    """Rows picked for their class say what it looks like, and nothing of how common it is."""
    if both := np.flatnonzero(rows.listed & rows.negative).tolist():
        place = rows.place[both[0]] + 1
        raise WeaklyError(f"Row {place:,} is both a known positive and a known negative.")
    list_class, labels = target.positive, rows.y.copy()
    list_label = rows.listed.astype(int) - rows.negative
    is_labelled = labels != UNKNOWN
    # A label outranks a list.
    list_label[is_labelled & ((labels == list_class) != (list_label > 0))] = 0
    answered = np.unique(labels[rows.chosen])
    is_usual = target.multilabel and not answered.any()  # most rows lack most classes
    if len(answered) == 1 and rows.chosen.sum() >= constants.FOLDS and not is_usual:
        list_class = int(answered[0]) if list_class is None else list_class
        list_label[rows.chosen] = 1 if answered[0] == list_class else -1
        labels[rows.chosen] = UNKNOWN
    ignored = rows.own_weight == 0
    return list_class, np.where(ignored, 0, list_label), np.where(ignored, UNKNOWN, labels)


def _groups(rows: Rows, hashes: NDArray) -> NDArray:
    """A number for each row, shared with its copies and its group, whatever the table's order."""
    _, kind, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    own = hashes + turns(kind).astype(np.uint64) * (sizes[kind] > max(COMMON * len(kind), 2))
    if rows.group is None:
        return own
    given = np.where(rows.group == 0, own, rows.group)
    _, node = np.unique(np.append(own, given), return_inverse=True)
    links = sparse.coo_array((np.ones(len(own)), node.reshape(2, -1)), (node.max() + 1,) * 2)
    component = connected_components(links, directed=False)[1][node[: len(own)]]
    if np.bincount(component).max() > len(own) / constants.FOLDS:
        component = np.unique(given, return_inverse=True)[1]  # equal rows chain all groups together
    least = np.full(component.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, component, own)
    if len(np.unique(component)) < 2:
        raise WeaklyError("All rows are in one group, so none can be held out. Give finer groups.")
    return least[component]
