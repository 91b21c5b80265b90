"""Blocks on a Dask cluster: the same functions, run where the rows are."""

import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from weakly.base.errors import WeaklyError, first_line, require
from weakly.compute import progress
from weakly.compute.blocks import Blocks, Pair, run

T = TypeVar("T")
CONNECT_SECONDS = 5
WORKER_SECONDS = 20  # to wait, whenever the cluster has no worker


@contextmanager
def connected(address: str) -> Iterator[Any]:
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WeaklyError(
            f"Can't reach a Dask scheduler at {address}: {first_line(error)}"
        ) from error
    with client:
        yield client


class _Sealed:
    """Keeps Dask from looking for tasks inside our tuples, lists and dicts."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _opened(sealed: _Sealed) -> _Sealed:
    return sealed


def _run(steps: _Sealed, source: Any) -> Any:
    return run(steps.content, _unsealed(source))


def _sealed(source: Any) -> Any:
    """Futures stay where Dask finds them."""
    from distributed import Future

    if isinstance(source, Pair):
        return Pair(*map(_sealed, source))
    return source if isinstance(source, Future) else _Sealed(source)


def _unsealed(source: Any) -> Any:
    if isinstance(source, Pair):
        return Pair(*map(_unsealed, source))
    return source.content if isinstance(source, _Sealed) else source


class ClusterBlocks(Blocks[T]):
    """Each block is a task, so Dask makes it again if the worker that held it is lost."""

    remote = True

    def __init__(self, sources: Sequence[Any], client: Any) -> None:
        super().__init__(sources)
        self.client = client

    def __iter__(self) -> Iterator[T]:
        futures = self._submit()[::-1]
        while futures:
            yield self._awaited(futures.pop()).result()  # popped, so the worker can let it go
            progress.report(len(self) - len(futures), len(self))

    def keep(self) -> "ClusterBlocks[T]":
        futures = self._submit()
        for done, future in enumerate(futures, 1):
            self._awaited(future)
            progress.report(done, len(futures))
        return ClusterBlocks(futures, self.client)

    def _submit(self) -> list[Any]:
        # One task holds the parameters, so they go to each worker once rather than with each block.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            steps = self.client.submit(_opened, _Sealed(self.steps), pure=False)
        sources = [_sealed(each) for each in self.sources]
        return self.client.map(_run, [steps] * len(sources), sources, pure=False)

    def _awaited(self, future: Any) -> Any:
        from distributed import KilledWorker

        idle = 0
        while not future.done():
            try:
                future.exception(timeout=1)
            except TimeoutError:
                idle = 0 if self.client.nthreads() else idle + 1
            except (OSError, CancelledError):
                break
            if idle >= WORKER_SECONDS:
                raise WeaklyError(
                    "The Dask cluster has no workers. Start some: dask worker ADDRESS"
                )
        if future.status == "error":
            if isinstance(error := future.exception(), KilledWorker):
                raise WeaklyError(
                    "Workers keep dying on one block. Give them more memory."
                ) from error
            raise error
        if future.cancelled() or self.client.status != "running":
            raise WeaklyError("The connection to the Dask scheduler was lost.")
        return future
