"""The student's features, made from the teacher's.

Each word piece is embedded alone. While the student learns, the TF-IDF-weighted sum of those
static vectors is a feature, through which pieces of like meaning share what is learnt, unseen ones
too. That sum is linear in the TF-IDF, so the saved model needs only a weight for each piece.
"""

from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import constants
from weakly.dataset.encoded import Encoded
from weakly.embeddings import Embedder
from weakly.features.pieces import Pieces
from weakly.features.table_encoder import natural_order


def student_of(teacher: Encoded, frame: pl.DataFrame) -> Encoded:
    """The same rows, with word pieces in place of the embedding and of all terms."""
    embedding, transformer = teacher.encoder.embedding, copy(teacher.encoder.transformer)
    assert embedding is not None
    tokenizer, embedded = embedding.embedder.tokenizer(), embedding.columns
    texts = sorted({*embedded, *transformer.text_columns}, key=natural_order)
    parts = [Pieces.of(frame[name], tokenizer, with_unseen=name in embedded) for name in texts]
    transformer.parts_ = [each for each in transformer.parts_ if each.column not in texts] + parts
    encoder = replace(teacher.encoder, transformer=transformer, embedding=None)
    X = encoder(frame)
    vectors = [
        _static_vectors(part, embedding.embedder)
        if part.column in embedded
        else np.zeros((part.width, embedding.width), np.float32)
        for part in parts
    ]
    return Encoded(encoder, X, teacher, _reduced(np.vstack(vectors), X[:, encoder.dense_width :]))


def _static_vectors(part: Pieces, embedder: Embedder) -> NDArray:
    vectors = embedder(part.spellings)
    vectors -= vectors.mean(axis=0)
    return vectors


def _reduced(vectors: NDArray, tf_idf: NDArray) -> NDArray:
    """Along the directions in which the rows' sums vary most, and so that those have length 1."""
    axes = np.linalg.eigh(np.cov(tf_idf @ vectors, rowvar=False, bias=True))[1]
    vectors = vectors @ axes[:, -constants.STATIC_WIDTH :].astype(np.float32)
    return vectors / (np.sqrt(np.square(tf_idf @ vectors).sum(axis=1).mean()) or 1)
