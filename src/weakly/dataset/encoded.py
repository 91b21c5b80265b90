"""The sample's features, and how any other rows get the same."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.dataset.rows import Rows
from weakly.features import Encoder, TableEncoder
from weakly.models.matrix import Matrix, column_units


@dataclass(frozen=True)
class Scaler:
    """From encoded rows to what our own models learn from: no NaN, and columns of like size.

    It is linear, so a model of its output folds into one of the encoded rows.
    """

    dense_width: int
    units: NDArray | None = None  # None for the built-in encoding, which needs none
    vectors: NDArray | None = None  # of each term: their weighted sum follows the dense features

    def __call__(self, X: Any) -> Matrix:
        if self.units is not None:
            X = _finite(X) @ sparse.diags_array(1 / self.units)
        X = Matrix.of(X, self.dense_width, np.float32)
        if self.vectors is None:
            return X
        return Matrix(np.hstack([X.dense, X.rest @ self.vectors]), X.rest)

    @property
    def is_identity(self) -> bool:
        return self.units is None and self.vectors is None

    def folded(self, weights: NDArray) -> NDArray:
        """From its features × outputs, to the encoder's."""
        if self.vectors is not None:
            edges = self.dense_width, self.dense_width + self.vectors.shape[1]
            dense, of_sum, terms = np.split(weights, edges)
            weights = np.vstack([dense, terms + self.vectors @ of_sum])
        return weights if self.units is None else weights / self.units[:, None]


class EncodedBlock(NamedTuple):
    kept: NDArray | None  # True on the rows to learn from, if not all. The rest is of those.
    X: Any
    scaled: Matrix
    for_labeller: Matrix  # the same, unless a teacher makes the soft labels

    def taken(self, rows: Rows) -> Rows:
        return rows if self.kept is None else rows.take(self.kept)


@dataclass(frozen=True)
class BlockEncoder:
    """It holds parameters and no rows, so it can travel."""

    encoder: Encoder
    scaler: Scaler

    def __call__(self, rows: Rows) -> EncodedBlock:
        scaled = self.scaler(X := self.encoder(rows.features))
        return EncodedBlock(None, X, scaled, scaled)


@dataclass(frozen=True)
class Encoded:
    """What does not depend on votes or labels, and so serves a refit too."""

    encoder: Encoder
    X: Any  # as the encoder gives it

    # Of a fast model:
    teacher: "Encoded | None" = None  # the same rows with their embedding, for the soft labels
    vectors: NDArray | None = None  # see `Scaler`
    beyond_sample: Callable[[Rows], EncodedBlock] | None = None  # if the table is larger

    @cached_property
    def scaler(self) -> Scaler:
        if isinstance(self.encoder.transformer, TableEncoder):
            return Scaler(self.encoder.dense_width, None, self.vectors)
        units = column_units(_finite(self.X))
        units[self.encoder.sections["embedding"]] = 1
        return Scaler(self.encoder.dense_width, units)

    @property
    def block_encoder(self) -> Callable[[Rows], EncodedBlock]:
        return self.beyond_sample or BlockEncoder(self.encoder, self.scaler)

    @cached_property
    def features(self) -> Matrix:
        return self.scaler(self.X)

    @cached_property
    def dense(self) -> NDArray:
        """The encoder's dense features, unscaled and finite."""
        if self.scaler.is_identity:
            return self.features.dense
        return Matrix.of(_finite(self.X), width := self.encoder.dense_width).dense[:, :width]

    @cached_property
    def unread(self) -> NDArray:
        return self.encoder.unread(self.X)

    @cached_property
    def hashes(self) -> NDArray:
        return self.encoder.hashes(self.X)

    @property
    def sections(self) -> list[slice]:
        """Those of the encoder's that hold any features."""
        ranges = (range(self.X.shape[1])[each] for each in self.encoder.sections.values())
        return [slice(each.start, each.stop) for each in ranges if each]

    def take(self, mask: NDArray) -> Self:
        return replace(self, X=self.X[mask], teacher=self.teacher and self.teacher.take(mask))


def _finite(X: Any) -> Any:
    """With 0 for NaN and infinity, which a user's own end model may take."""
    if not sparse.issparse(X):
        return np.nan_to_num(X, posinf=0, neginf=0)
    return sparse.csr_array((_finite(X.data), X.indices, X.indptr), X.shape)
