"""A file that other programs may change too. What they write is never overwritten."""

import ctypes
import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from weakly.base.disk import replacing
from weakly.base.errors import WeaklyError, first_line
from weakly.base.stores import cause

_SETTLING_SECONDS = 0.05  # in which an editor that writes in place has finished
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class ChangedElsewhere(WeaklyError):
    """Nothing was written, and the same change may be tried on the file as it now is."""


class WatchedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.content: bytes | None = None  # as last read or written; None if there was no file
        self.problem: str | None = None  # why that can't be used
        self._settled_at = 0.0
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
                self._settled_at = time.monotonic() + _SETTLING_SECONDS
                self.parse(content)
        except OSError as error:
            self.content, self.problem = b"?", f"Can't read {self.path}: {cause(error)}."
        except ValueError as error:
            fault = first_line(error)
            self.problem = fault if fault.startswith(str(self.path)) else f"{self.path}: {fault}"
        return (self.content, self.problem) != before

    def write(self, content: bytes) -> None:
        time.sleep(max(self._settled_at - time.monotonic(), 0))  # it may have been read half-saved
        self._check(self._read())
        if self.problem:
            raise WeaklyError(f"Nothing was changed, as the file needs mending. {self.problem}")
        with replacing(self.path, self._move) as draft:
            draft.write_bytes(content)
        self.content = content

    def replace(self, content: bytes) -> None:
        """Write it, unless the file holds just that, and take it in."""
        if content != self.content:
            self.write(content)
            self.parse(content)

    def _move(self, draft: Path, target: Path) -> None:
        """Editors take no lock, so one may save between the check and the move. An exchange keeps
        the displaced file, which can then be put back."""
        self._check(self._read())
        if not _exchange(draft, target):
            draft.replace(target)
        elif (displaced := draft.read_bytes()) != self.content:
            _exchange(draft, target)
            self._check(displaced)

    def _check(self, found: bytes | None) -> None:
        if found != self.content:
            raise ChangedElsewhere(f"{self.path} has just been changed elsewhere. Try again.")

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None


def replace_all(changes: Sequence[tuple[WatchedFile, bytes]]) -> None:
    """If one file can't be written, those before it are put back."""
    with ExitStack() as undo:
        for file, content in changes:
            before = file.content
            file.replace(content)
            undo.callback(file.path.unlink if before is None else partial(file.replace, before))
        undo.pop_all()


def _exchange(first: Path, second: Path) -> bool:
    """Swap two files in one step. False if one is missing, or the system or the disk can't."""
    rename = sys.platform == "linux" and getattr(ctypes.CDLL(None), "renameat2", None)
    paths = _AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second)
    return bool(rename and rename(*paths, _RENAME_EXCHANGE) == 0)
