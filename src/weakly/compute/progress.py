"""Where long work reports how far it is. Silent unless someone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]  # the step's name, blocks done, blocks in all

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_step: ContextVar[str] = ContextVar("step", default="Working")


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    with_watcher = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(with_watcher)


def begin(step: str) -> None:
    _step.set(step)
    report(0, 0)


def report(done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher(_step.get(), done, total)
