"""Text files as the rows of a table, whose columns are `path` and `text`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from weakly.base import limits
from weakly.base.disk import decode
from weakly.base.errors import WeaklyError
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
    blank = _cells(root, encoding, [])
    return [
        Part(
            None,
            partial(_cells, root, encoding, group),
            sum(file.size for file in group),
            Outline(blank, len(group)),
        )
        for group in groups
    ]


def _cells(root: Path, encoding: str | None, files: Sequence[File]) -> Cells:
    columns = {
        "path": [Path(file.name).relative_to(root).as_posix() for file in files],
        "text": [_text(file, encoding) for file in files],
    }
    # Files are often sorted into a folder for each class, which new files won't be.
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return Cells(frame, not_features={"path": "is the file's name"})


def _text(file: File, encoding: str | None) -> str:
    with file.reading():
        limits.check("bytes in a row", file.size)
        text, _ = decode(file.path.read_bytes(), encoding)
        if text.count("\0") > len(text) / 1000:
            raise WeaklyError("it is not text. Move it, or pick the text files with a glob.")
    return text.replace("\r\n", "\n")
