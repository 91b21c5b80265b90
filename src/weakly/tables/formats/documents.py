"""Text files as the rows of a table, whose columns are `path`, `text` and perhaps `folder`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from weakly.base import limits
from weakly.base.disk import decode
from weakly.base.errors import WeaklyError
from weakly.base.stores import located
from weakly.tables.formats.ranges import BLOCK_BYTES
from weakly.tables.parts import Cells, File, Outline, Part

_BLOCK_FILES = 10_000


def document_parts(files: Sequence[File], root: Path, encoding: str | None) -> list[Part]:
    groups: list[list[File]] = [[]]
    size = 0
    for file in files:
        if size >= BLOCK_BYTES or len(groups[-1]) >= _BLOCK_FILES:
            groups.append([])
            size = 0
        groups[-1].append(file)
        size += file.size
    has_folders = any(located(file.name).parent != root for file in files)
    read = partial(_cells, root, has_folders, encoding)
    return [
        Part(
            None,
            partial(read, group),
            sum(file.size for file in group),
            Outline(read([]), len(group)),
        )
        for group in groups
    ]


def _cells(root: Path, has_folders: bool, encoding: str | None, files: Sequence[File]) -> Cells:
    paths = [located(file.name).relative_to(root) for file in files]
    columns: dict[str, Sequence[str | None]] = {
        "path": [path.as_posix() for path in paths],
        "text": [_text(file, encoding) for file in files],
    }
    # Files are often sorted into a folder for each class, which new files won't be.
    not_features = {"path": "is the file's name"}
    if has_folders:
        columns["folder"] = [path.parts[0] if len(path.parts) > 1 else None for path in paths]
        not_features["folder"] = "is the file's folder"
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return Cells(frame, not_features=not_features)


def _text(file: File, encoding: str | None) -> str:
    with file.reading():
        limits.check("bytes in a row", file.size)
        text, _ = decode(file.path.read_bytes(), encoding)
        if text.count("\0") > len(text) / 1000:
            raise WeaklyError("it is not text. Move it, or pick the text files with a glob.")
    return text.replace("\r\n", "\n")
