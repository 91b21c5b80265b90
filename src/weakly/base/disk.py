"""Plumbing shared by everything that reads or writes a user's files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import UnicodeDammit

from weakly.base.errors import WeaklyError

StrPath = str | os.PathLike[str]


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and its encoding: as given or marked, or else UTF-8, or else Windows-1252."""
    if encoding:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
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
