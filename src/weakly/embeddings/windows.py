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


def summed(embed: Callable[[list[T]], NDArray], pieces: Sequence[Sequence[T]]) -> NDArray:
    """For each text, the sum of its pieces' vectors."""
    starts = np.cumsum([0, *map(len, pieces[:-1])])
    return np.add.reduceat(embed([piece for text in pieces for piece in text]), starts)
