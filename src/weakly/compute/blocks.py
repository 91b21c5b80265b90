"""Rows in blocks: the one way that a fit reaches its data.

A fit asks for the sum of some statistic over all blocks, updates its parameters, and asks again.
It can't tell whether the blocks lie in memory, on disk or on a cluster. Functions given here may
travel to other processes, so they hold parameters, never rows, and change nothing.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial, reduce
from tempfile import TemporaryFile
from typing import IO, Any, Generic, NamedTuple, TypeVar
from weakref import finalize

from weakly.compute import progress

T = TypeVar("T")
U = TypeVar("U")


class Blocks(Generic[T]):
    """Blocks made on demand: each is one of `sources`, put through `steps` in turn."""

    remote = False  # whether they are made on other machines

    def __init__(
        self,
        sources: Sequence[Any],
        steps: tuple[Callable[..., Any], ...] = (),
        spill: bool = False,
    ) -> None:
        self.sources = sources
        self.steps = steps
        self.spill = spill

    @staticmethod
    def of(*blocks: U) -> "Blocks[U]":
        return Blocks(blocks)

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[T]:
        for done, source in enumerate(self.sources, 1):
            yield run(self.steps, source)
            if len(self) > 1:
                progress.report(done, len(self))

    def map(self, function: Callable[[T], U]) -> "Blocks[U]":
        """Apply `function` to each block, anew on every pass."""
        mapped: Blocks[Any] = copy(self)
        mapped.steps = (*self.steps, function)
        return mapped

    def keep(self) -> "Blocks[T]":
        """Compute the blocks once, for many passes: in memory, or in a scratch file if large."""
        if not self.spill:
            return Blocks(list(self))
        scratch = _Scratch()
        return Blocks([_Spilled(scratch, scratch.write(block)) for block in self], spill=True)

    def plus(self, block: T) -> "Blocks[T]":
        """Kept blocks, and one more."""
        assert not self.steps
        longer = copy(self)
        longer.sources = [*self.sources, block]
        return longer

    def zip(self, other: "Blocks[U]") -> "Blocks[tuple[T, U]]":
        """Each block with its partner, where `other` was made from these blocks."""
        paired: Blocks[Any] = copy(self)
        paired.sources = [Pair(*each) for each in zip(self.sources, other.sources, strict=True)]
        paired.steps = (partial(_run_both, self.steps, other.steps),)
        return paired

    def first(self) -> T:
        one = copy(self)
        one.sources = self.sources[:1]
        return next(iter(one))

    def sum(self, statistic: Callable[[T], U]) -> U:
        """Add up `statistic` over the blocks. Tuples and dicts add entry by entry."""
        return reduce(add, self.map(statistic))


def run(steps: Sequence[Callable[..., Any]], source: Any) -> Any:
    block = source.scratch.read(source.position) if isinstance(source, _Spilled) else source
    for step in steps:
        block = step(block)
    return block


class Pair(NamedTuple):
    """The source of a block that `Blocks.zip` made."""

    left: Any
    right: Any


def _run_both(left: Sequence[Any], right: Sequence[Any], sources: Pair) -> tuple[Any, Any]:
    return run(left, sources.left), run(right, sources.right)


def add(left: Any, right: Any) -> Any:
    if isinstance(left, tuple):
        return getattr(left, "_make", tuple)(map(add, left, right))
    if isinstance(left, dict):
        return left | right | {key: add(left[key], right[key]) for key in left if key in right}
    return left + right


class _Scratch:
    """A nameless file, which only this process can read and the system removes after a crash."""

    def __init__(self) -> None:
        self.file: IO[bytes] = TemporaryFile()  # noqa: SIM115 (it lives as long as the blocks)
        finalize(self, self.file.close)

    def write(self, block: object) -> int:
        position = self.file.tell()
        pickle.dump(block, self.file, protocol=5)
        return position

    def read(self, position: int) -> Any:
        self.file.seek(position)
        return pickle.load(self.file)


class _Spilled(NamedTuple):
    scratch: _Scratch
    position: int
