"""Plumbing shared by everything that reads or writes a user's files."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import UnicodeDammit

from weakly.base import stores
from weakly.base.errors import WeaklyError, first_line
from weakly.base.stores import StrPath as StrPath
from weakly.base.stores import cause, is_address

_UNFINISHED = ".weakly-unfinished-"


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and its encoding: as given or marked, or else UTF-8, or else Windows-1252."""
    if encoding or not data:  # UnicodeDammit logs an error for no text at all
        return data.decode(encoding or "utf-8").removeprefix("\ufeff"), encoding or "utf-8"
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


@contextmanager
def staging(path: StrPath) -> Iterator[Path]:
    """A hidden folder beside `path`, on its disk or in its store, for what is not yet whole."""
    if is_address(path):
        with stores.staging(path, _UNFINISHED) as folder:
            yield folder
        return
    try:
        with TemporaryDirectory(prefix=_UNFINISHED, dir=Path(path).resolve().parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise WeaklyError(f"Can't write {path}: {cause(error)}.") from error


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A place on this machine to write a file, which becomes `path` only once it is whole."""
    if is_address(path):
        with stores.replacing(path) as draft:
            yield draft
        return
    target = Path(path).resolve()
    with staging(path) as hidden:
        yield (draft := hidden / "draft")
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # a full disk may show only now
        if target.is_file():
            shutil.copymode(target, draft)
        elif target.exists() and not target.is_dir():
            raise OSError("it is not an ordinary file")
        draft.replace(target)


def replace_folder(path: StrPath, drafts: Mapping[str, Path], hidden: Path) -> None:
    """Make `path` a folder of these files, by name, which lie in its `staging` folder."""
    target = stores.located(path).resolve()
    if is_address(path):
        stores.replace_folder(target, drafts, hidden)
        return
    (whole := hidden / "draft").mkdir()
    for name, draft in drafts.items():
        draft.rename(whole / name)
    if target.is_dir():
        target.rename(hidden / "previous")
    whole.replace(target)


class WatchedFile:
    """A file that other programs may change too. What they write is never overwritten."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.content: bytes | None = None  # as last read or written; None if there was no file
        self.problem: str | None = None  # why that can't be used
        self.parse(None)
        self.refresh()

    def parse(self, content: bytes | None) -> None:
        """Take in the file, or raise and keep what was there before."""
        raise NotImplementedError

    def refresh(self) -> bool:
        """Pick up a change from outside, and say whether there was one."""
        before = self.content, self.problem
        try:
            content = self._read()
            if content != self.content:
                self.content, self.problem = content, None
                self.parse(content)
        except OSError as error:
            self.content, self.problem = b"?", f"Can't read {self.path}: {cause(error)}."
        except ValueError as error:
            fault = first_line(error)
            self.problem = fault if fault.startswith(str(self.path)) else f"{self.path}: {fault}"
        return (self.content, self.problem) != before

    def write(self, content: bytes) -> None:
        if self.problem:
            raise WeaklyError(f"Nothing was changed, as the file needs mending. {self.problem}")
        with replacing(self.path) as draft:
            draft.write_bytes(content)
            if self._read() != self.content:
                raise WeaklyError(f"{self.path} has just been changed elsewhere. Try again.")
        self.content = content

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
