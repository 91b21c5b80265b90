"""A part of a file that can be read alone, and what can go wrong in reading it."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import polars as pl

from weakly.base.errors import WeaklyError, first_line
from weakly.base.stores import cause, is_address

_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile, ParseError)


@dataclass(frozen=True)
class Cells:
    """Rows as they were read, and what reading them showed."""

    frame: pl.DataFrame
    untyped: bool = False  # whether text may really be numbers, as in a CSV file
    points_usual: bool = True  # False after semicolons, where 1.234 may well mean 1234
    has_header_row: bool = False  # whether the names are those in a row of a grid
    ragged: bool = False  # whether other rows may have other columns, as in JSON Lines
    empty: int = 0  # rows dropped because every cell was empty
    short: int = 0  # rows padded because they ended early
    remarks: Sequence[str] = ()  # warnings, each to follow the file's name
    categories: Sequence[str] = ()  # columns of numbers that are only names
    not_features: Mapping[str, str] = field(default_factory=dict)  # each with its reason

    def without_empty_rows(self) -> "Cells":
        if not all(each.has_nulls() for each in self.frame) or not self.frame.width:
            return self
        kept = self.frame.filter(pl.any_horizontal(pl.all().is_not_null()))
        return replace(self, frame=kept, empty=self.empty + self.frame.height - kept.height)


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path
    stamp: tuple[Any, ...]  # changes when the file does
    partition: Mapping[str, Any]  # the columns that its folders' names hold

    @classmethod
    def at(cls, path: Path, name: str, partition: Mapping[str, Any] | None = None) -> "File":
        with reading(name):
            return cls(name, path.resolve(), _stamp(path), partition or {})

    @property
    def size(self) -> int:
        return self.stamp[0]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A large file is read several times, and must be the same each time."""
        with reading(self.name):
            self.check()
            try:
                yield
            except (Exception, pl.exceptions.PanicException):
                self.check()  # a change is the cause of whatever else went wrong
                raise
            self.check()

    def check(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise WeaklyError("it changed while it was being read. Try again once it is complete.")


def _stamp(path: Any) -> tuple[Any, ...]:
    status = path.stat()
    if is_address(path):  # its times are in whole seconds, but it has a version or a checksum
        return status.st_size, str(status.as_info())
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Outline(NamedTuple):
    cells: Cells  # with all of the rows, or else none
    height: int


class Part(NamedTuple):
    file: File | None  # None for rows that come from no one file
    load: Callable[[], Cells]
    size: int  # in bytes, unpacked
    outline: Outline | None = None  # if the file tells it without being read

    @property
    def name(self) -> str:
        return self.file.name if self.file else "The table"

    def read(self) -> Cells:
        if self.file is None:
            return self.load()
        with self.file.reading():
            return self.completed(self.load())

    def completed(self, cells: Cells) -> Cells:
        """With the columns of its partition."""
        partition = self.file.partition if self.file else {}
        added = [
            pl.repeat(value, cells.frame.height, eager=True).alias(name)
            for name, value in partition.items()
            if name not in cells.frame.columns
        ]
        return replace(cells, frame=cells.frame.hstack(added)) if added else cells


def damaged(error: BaseException) -> WeaklyError:
    return WeaklyError(f"it is damaged or cut short ({first_line(error)}).")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Give any failure the name of the file."""
    try:
        yield
    except (Exception, pl.exceptions.PanicException) as error:  # each parser has its own errors
        raise WeaklyError(f"Can't read {name}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    if isinstance(error, UnicodeDecodeError):
        return f"it is not {error.encoding}. Save it as UTF-8, or pass --encoding."
    if isinstance(error, _DAMAGE):
        return str(damaged(error))
    if isinstance(error, MemoryError):
        return "there is not enough memory."
    if isinstance(error, OSError):
        return f"{cause(error)}."
    return first_line(error)
