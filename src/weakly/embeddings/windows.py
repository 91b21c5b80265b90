"""Texts that are longer than a model can read."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
MAX_WINDOWS = 4  # bounds what one text can cost


def windows(n_tokens: int, limit: int) -> list[slice]:
    """Equal spans of at most `limit` tokens, spread evenly from a text's start to its end."""
    if n_tokens <= limit:
        return [slice(0, n_tokens)]
    count = min(math.ceil(n_tokens / limit), MAX_WINDOWS)
    size = min(math.ceil(n_tokens / count), limit)
    starts = (i * (n_tokens - size) // (count - 1) for i in range(count))
    return [slice(start, start + size) for start in starts]


def averaged(embed: Callable[[list[T]], NDArray], pieces: Sequence[Sequence[T]]) -> NDArray:
    """For each text, the mean direction of its pieces' vectors."""
    vectors = _unit_rows(embed([piece for text in pieces for piece in text]))
    return _unit_rows(np.add.reduceat(vectors, np.cumsum([0, *map(len, pieces[:-1])])))


def _unit_rows(vectors: NDArray) -> NDArray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
