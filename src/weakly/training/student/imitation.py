"""Soft labels for the rows that were never embedded.

A ridge regression on the sample imitates a row's embedding from its word pieces. The teacher's
stages then run as they are, so the student also learns from those rows' words, votes and labels.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants
from weakly.compute.arrays import index_in
from weakly.dataset.encoded import BlockEncoder, Encoded, EncodedBlock
from weakly.dataset.rows import Rows, is_drawn
from weakly.models.matrix import Matrix


@dataclass(frozen=True)
class Imitation:
    student: BlockEncoder
    teacher: BlockEncoder  # without its embedding
    weights: NDArray  # the student's features × dimensions
    intercept: NDArray
    places: NDArray  # of the sample
    vectors: NDArray  # its own embedding
    chance: float  # that the student learns from any other row of which nothing is known
    seed: int

    @classmethod
    def fit(cls, encoded: Encoded, sample: Rows, chance: float, seed: int) -> Self:
        from sklearn.linear_model import Ridge  # slow to load, and only for a fit

        assert encoded.teacher is not None
        X, encoder = encoded.features, encoded.teacher.encoder
        vectors = encoded.teacher.dense[:, encoder.sections["embedding"]]
        # The dense part first, and the pieces on what it leaves: together they take far longer.
        dense = Ridge(constants.IMITATION_PENALTY).fit(X.dense, vectors)
        pieces = Ridge(constants.IMITATION_PENALTY, fit_intercept=False, solver="lsqr", tol=0.03)
        pieces.fit(X.rest, vectors - dense.predict(X.dense))
        bare = Encoded(replace(encoder, embedding=None), None)
        return cls(
            BlockEncoder(encoded.encoder, encoded.scaler),
            BlockEncoder(bare.encoder, bare.scaler),
            np.vstack([dense.coef_.T, pieces.coef_.T], dtype=np.float32),
            dense.intercept_,
            sample.place,
            vectors,
            chance,
            seed,
        )

    def __call__(self, rows: Rows) -> EncodedBlock:
        at = index_in(rows.place, self.places)
        kept = is_drawn(rows, self.chance, self.seed) | (at >= 0)
        rows, at = rows.take(kept), at[kept]
        _, X, scaled, _ = self.student(rows)
        vectors = scaled @ self.weights
        vectors += self.intercept
        vectors[~scaled.dense[:, self.student.scaler.dense_width :].any(axis=1)] = 0  # no text
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-9)[:, None]
        vectors[at >= 0] = self.vectors[at[at >= 0]]
        others = self.teacher(rows).scaled
        return EncodedBlock(
            kept, X, scaled, Matrix(np.hstack([vectors, others.dense]), others.rest)
        )
