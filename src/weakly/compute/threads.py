"""Array work on several cores. NumPy and SciPy let other threads run while they compute."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")
_THREADS = min(os.cpu_count() or 1, 4)


_pools = cache(ThreadpoolController)  # finding them takes longer than a small fit


def at_most(threads: int | None, library: str) -> AbstractContextManager[Any]:
    """Limits the threads of "blas" or "openmp". None leaves them as they are."""
    return _pools().limit(limits=threads, user_api=library)


def threaded(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, in order, with few results waiting at a time."""
    items = iter(items)
    batch = list(islice(items, 8 * _THREADS))
    if len(batch) < 2:
        yield from map(function, batch)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        while batch:
            yield from pool.map(function, batch)
            batch = list(islice(items, 8 * _THREADS))
