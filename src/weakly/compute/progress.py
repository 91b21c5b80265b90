"""Where long work reports how far it is. It is silent unless watched, and can be stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]  # the step's name, blocks done, blocks in all

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)
_step: ContextVar[str] = ContextVar("step", default="Working")


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    with_watcher = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(with_watcher)


class Stopped(BaseException):
    """Nobody waits for the work any longer. No handler of errors should catch this."""


@contextmanager
def stopped_when(is_unwanted: Callable[[], bool]) -> Iterator[None]:
    token = _is_unwanted.set(is_unwanted)
    try:
        yield
    finally:
        _is_unwanted.reset(token)


def checkpoint() -> None:
    """A place where the work may stop. Each report is one too."""
    if _is_unwanted.get()():
        raise Stopped


def begin(step: str) -> None:
    _step.set(step)
    report(0, 0)


def report(done: int, total: int) -> None:
    checkpoint()
    if watcher := _watcher.get():
        watcher(_step.get(), done, total)
