"""A large text file, plain or gzip, as ranges of whole rows that any process can read alone."""

import gzip
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from weakref import finalize

from weakly.base import limits
from weakly.base.errors import WeaklyError

BLOCK_BYTES = 8 * 2**20
_BLOCK_LINES = 100_000  # as short rows take far more memory than bytes
_AHEAD_BYTES = 2**18
_GZIP = b"\x1f\x8b"
_LINE_END = rb"(?:\r?\n|\r(?=[^\n]))"

RowsFinder = Callable[[bytes], re.Match[bytes] | None]  # of the whole rows that start some bytes


def opened(path: Path) -> Any:
    """Left to itself, a store would fetch 50 MB ahead of every read."""
    return path.open("rb", buffering=_AHEAD_BYTES)


class FileBytes:
    """The bytes of a file, unpacked if it is gzip."""

    def __init__(self, path: Path, is_packed: bool) -> None:
        self.path, self.is_packed = path, is_packed
        # gzip can only be unpacked from its start, so each range goes on where the last one ended.
        self._paused: list[Any] = []
        finalize(self, _close, self._paused)

    @classmethod
    def of(cls, path: Path) -> "FileBytes":
        with opened(path) as stream:
            return cls(path, stream.read(2) == _GZIP)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileBytes, (self.path, self.is_packed)  # a scheduler loads it, and can't read it

    def open(self) -> Any:
        stream = opened(self.path)
        if not self.is_packed:
            return stream
        unpacked = gzip.GzipFile(mode="rb", fileobj=stream)
        unpacked.myfileobj = stream  # which it then closes
        return unpacked

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def read(self, start: int, size: int) -> bytes:
        try:
            stream = self._paused.pop()
        except IndexError:
            stream = self.open()
        try:
            stream.seek(start)
            return stream.read(size)
        finally:
            if self.is_packed:
                self._paused.append(stream)
            else:
                stream.close()


def _close(streams: list[Any]) -> None:
    for stream in streams:
        stream.close()


class Range(NamedTuple):
    start: int
    size: int
    lines_before: int


def rows_matching(row: bytes) -> RowsFinder:
    return re.compile(rb"(?:%b%b){1,%d}+" % (row, _LINE_END, _BLOCK_LINES)).match


def whole_lines(data: bytes) -> re.Match[bytes] | None:
    return rows_matching(rb"[^\r\n]*+" if b"\r" in data else rb".*+")(data)


def cut(
    source: FileBytes, whole_rows: RowsFinder, start: int = 0, lines_before: int = 0
) -> Iterator[tuple[Range, bytes]]:
    """Blocks of whole rows, from byte `start` to the end."""
    with source.open() as stream:
        stream.seek(start)
        pending = b""
        while pending := pending + stream.read(max(BLOCK_BYTES - len(pending), 0)):
            while not (rows := whole_rows(pending)) and (more := stream.read(len(pending))):
                _check_length(len(pending), lines_before + 1)
                pending += more
            size = rows.end() if rows else len(pending)
            block, pending = pending[:size], pending[size:]
            yield Range(start, size, lines_before), block
            start += size
            lines_before += block.count(b"\n") or block.count(b"\r")


def _check_length(size: int, line: int) -> None:
    if size >= (limit := limits.LIMITS["bytes in a row"]):
        raise WeaklyError(
            f"the row on line {line} is longer than the limit of {limit:,} bytes. "
            "Look there for an unclosed quotation mark."
        )
