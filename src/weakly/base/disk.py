"""Plumbing shared by everything that reads or writes a user's files."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import UnicodeDammit

from weakly.base import stores
from weakly.base.errors import WeaklyError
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
def replacing(path: StrPath, move: Callable[[Path, Path], object] = os.replace) -> Iterator[Path]:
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
        move(draft, target)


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
