"""The rows that a fit holds in memory: encoded, weighted, and dealt into folds."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from weakly.base import constants
from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.compute.arrays import splitmix64
from weakly.dataset.read import TrainingData
from weakly.dataset.rows import Drawn, Rows, row_hashes
from weakly.features import Encoder, TableEncoder
from weakly.models.folds import deal
from weakly.models.matrix import Matrix, column_units

COMMON = 0.01  # equal rows that make up more of the table than this are no copies of one another


def _finite(X: Any) -> Any:
    """With 0 for NaN and infinity, which a user's own end model may take."""
    if not sparse.issparse(X):
        return np.nan_to_num(X, posinf=0, neginf=0)
    return sparse.csr_array((_finite(X.data), X.indices, X.indptr), X.shape)


@dataclass(frozen=True)
class Scaler:
    """From encoded rows to what our own models learn from: no NaN, and columns of like size."""

    dense_width: int
    units: NDArray | None  # None for the built-in encoding, which needs none

    def __call__(self, X: Any) -> Matrix:
        if self.units is not None:
            X = _finite(X) @ sparse.diags_array(1 / self.units)
        return Matrix.of(X, self.dense_width, np.float32)


@dataclass(frozen=True)
class Encoded:
    """What does not depend on votes or labels, and so serves a refit too."""

    encoder: Encoder
    X: Any  # as the encoder gives it

    @cached_property
    def scaler(self) -> Scaler:
        if isinstance(self.encoder.transformer, TableEncoder):
            return Scaler(self.encoder.dense_width, None)
        units = column_units(_finite(self.X))
        units[: self.embedding_width] = 1
        return Scaler(self.encoder.dense_width, units)

    @cached_property
    def features(self) -> Matrix:
        return self.scaler(self.X)

    @cached_property
    def hashes(self) -> NDArray:
        return row_hashes(self.encoder.without_embedding(self.X))

    @property
    def embedding_width(self) -> int:
        return 0 if self.encoder.embedder is None else self.encoder.embedder.width

    @property
    def views(self) -> list[slice]:
        """The features of each sort: the embedding, other dense columns, and words."""
        ends = [0, self.embedding_width, self.features.dense.shape[1], self.features.shape[1]]
        return [slice(start, stop) for start, stop in itertools.pairwise(ends) if start < stop]


@dataclass(frozen=True)
class Sample:
    rows: Rows
    encoded: Encoded
    weight: NDArray  # how much of the table each row stands for; 0 on external rows
    uniform: NDArray  # True on the rows that by themselves are a uniform sample of the table
    is_whole: bool
    group: NDArray  # random whole numbers, equal on rows that belong together
    fold: NDArray
    n_folds: int
    list_class: int | None  # the class that `list_label` is about
    list_label: (
        NDArray  # on rows that were picked for their class, 1 if that is `list_class`, else −1
    )
    labels: NDArray  # on other rows whose class is known, its code; else UNKNOWN

    @property
    def features(self) -> Matrix:
        return self.encoded.features

    def mean(self, values: NDArray) -> Any:
        """Over the table."""
        return self.weight @ values / self.weight.sum()


def make_sample(data: TrainingData, drawn: Drawn, encoded: Encoded, seed: int) -> Sample:
    rows = drawn.rows
    weight = drawn.weight * rows.own_weight
    if not weight.any():
        raise WeaklyError("sample_weight must not be zero on all rows.")
    list_class, list_label, labels = _by_how_picked(rows, data)
    group = splitmix64(_groups(rows, encoded.hashes) + np.uint64(seed))
    n_folds = constants.FOLDS if rows.is_known.any() else constants.FEWER_FOLDS
    fold = _folds(group, list_label != 0, n_folds)
    is_whole = (~rows.external).sum() == data.counts.in_table
    scale = drawn.weight.sum() / weight.sum()
    return Sample(
        rows,
        encoded,
        weight * scale,
        drawn.uniform,
        bool(is_whole),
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


def _by_how_picked(rows: Rows, data: TrainingData) -> tuple[int | None, NDArray, NDArray]:
    """Rows picked for their class say what it looks like, and nothing of how common it is."""
    if both := np.flatnonzero(rows.listed & rows.is_negative).tolist():
        place = rows.place[both[0]] + 1
        raise WeaklyError(f"Row {place:,} is both a known positive and a known negative.")
    list_class, labels = data.positive, rows.y.copy()
    list_label = rows.listed.astype(int) - rows.is_negative
    is_labelled = labels != UNKNOWN
    list_label[is_labelled & ((labels == list_class) != (list_label > 0))] = (
        0  # a label outranks a list
    )
    answered = np.unique(labels[rows.chosen])
    if len(answered) == 1 and rows.chosen.sum() >= constants.FOLDS:
        warn(
            f"All {rows.chosen.sum():,} answers are {data.classes[answered[0]]!r}, so they are "
            "taken to show what that class looks like, and not how common it is."
        )
        list_class = int(answered[0]) if list_class is None else list_class
        list_label[rows.chosen], labels[rows.chosen] = (
            1 if answered[0] == list_class else -1,
            UNKNOWN,
        )
    ignored = rows.own_weight == 0
    return list_class, np.where(ignored, 0, list_label), np.where(ignored, UNKNOWN, labels)


def _groups(rows: Rows, hashes: NDArray) -> NDArray:
    """A number for each row, shared with its copies and its group, whatever the table's order."""
    _, kind, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    turn = np.empty(len(kind), np.uint64)  # counts through equal rows
    turn[np.argsort(kind, kind="stable")] = np.arange(len(kind)) - (sizes.cumsum() - sizes).repeat(
        sizes
    )
    own = hashes + turn * (sizes[kind] > max(COMMON * len(kind), 2))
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
