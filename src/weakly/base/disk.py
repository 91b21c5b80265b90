"""Plumbing shared by everything that reads or writes a user's files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import UnicodeDammit

from weakly.base.errors import WeaklyError, first_line

StrPath = str | os.PathLike[str]


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and its encoding: as given or marked, or else UTF-8, or else Windows-1252."""
    if encoding or not data:  # UnicodeDammit logs an error for no text at all
        return data.decode(encoding or "utf-8").removeprefix("\ufeff"), encoding or "utf-8"
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A place to write a file or folder, which becomes `path` only once it is whole."""
    target = Path(path).resolve()
    try:
        with TemporaryDirectory(prefix=".weakly-unfinished-", dir=target.parent) as staging:
            draft = Path(staging) / "draft"
            yield draft
            if draft.is_file():
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())  # a full disk may show only now
                if target.is_file():
                    shutil.copymode(target, draft)
                elif target.exists() and not target.is_dir():
                    raise OSError("it is not an ordinary file")
            elif target.is_dir():
                target.rename(Path(staging) / "previous")
            draft.replace(target)
    except OSError as error:
        raise WeaklyError(f"Can't write {path}: {error.strerror or error}.") from error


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
            self.content, self.problem = b"?", f"Can't read {self.path}: {error.strerror}."
        except ValueError as error:
            cause = first_line(error)
            self.problem = cause if cause.startswith(str(self.path)) else f"{self.path}: {cause}"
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
