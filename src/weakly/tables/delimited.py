"""CSV and TSV: one library call to decode, one to sniff the dialect, then cells."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from clevercsv import Detector

from weakly.errors import WeaklyError
from weakly.tables.grid import HEAD_ROWS, Cells, Header, find_header

_SNIFFED = 20_000  # characters
_BLOCK_BYTES = 8 * 2**20
_MAX_CELL = 2**26  # characters


@dataclass(frozen=True)
class Layout:
    dialect: dict[str, Any]
    header: Header
    header_line: int

    @classmethod
    def of(cls, head: str, wanted: Collection[str], separator: str | None) -> "Layout":
        """Judge by the start of the text."""
        if head[:1000].count("\0") > len(head[:1000]) / 100:
            raise WeaklyError("it is not text, or is UTF-16 with no byte-order mark (--encoding).")
        sample = "".join(islice(io.StringIO(head[:_SNIFFED], newline=None), 2 * HEAD_ROWS))
        sniffed = Detector().detect(sample, delimiters=[separator] if separator else list(",;\t|"))
        dialect: dict[str, Any] = {
            "delimiter": separator or getattr(sniffed, "delimiter", "") or ","
        }
        # Tab-separated files often have no quoting, and quotation marks in their text.
        if dialect["delimiter"] == "\t" and '"' in sample and sniffed and not sniffed.quotechar:
            dialect["quoting"] = csv.QUOTE_NONE
        lines = io.StringIO(head, newline="")
        rows = list(islice(_rows(lines, dialect | {"strict": False}), HEAD_ROWS))
        line, names = rows[find_header([cells for _, cells in rows], wanted)]
        if len(names) > 1 and all(name.startswith(" ") for name in names[1:]):
            dialect["skipinitialspace"] = True
            names = next(csv.reader([dialect["delimiter"].join(names)], **dialect))
        return cls(dialect, Header.of(names, dialect["delimiter"]), line)

    def cells(self, text: str, lines_before: int = 0) -> Cells:
        skip = max(self.header_line - lines_before, 0)
        lines = islice(io.StringIO(text, newline=""), skip, None)
        return self.header.cells(_rows(lines, self.dialect, lines_before + skip))


def _rows(
    lines: Iterable[str], dialect: dict[str, Any], lines_before: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its last line."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    dialect = {"strict": True} | dialect
    reader, line = csv.reader(lines, **dialect), lines_before
    try:
        for row in reader:
            line = lines_before + reader.line_num
            yield line, row
    except csv.Error as error:
        raise WeaklyError(
            f"the row on line {line + 1} has a stray or unclosed quotation mark ({error}). "
            'Inside a quoted cell, write " as "".'
        ) from None


@dataclass(frozen=True)
class ByteRange:
    """Whole rows of a large file, which any process can read by itself."""

    path: Path
    layout: Layout
    encoding: str
    start: int
    stop: int
    lines_before: int

    def __call__(self) -> Cells:
        with self.path.open("rb") as file:
            file.seek(self.start)
            text = file.read(self.stop - self.start).decode(self.encoding)
        return self.layout.cells(text, self.lines_before)


def byte_ranges(
    path: Path, wanted: Collection[str], separator: str | None, encoding: str
) -> list[ByteRange]:
    """Cut a file between rows. Only a parser can tell those from line breaks within quotes."""
    with path.open("rb") as file:
        head = (file.read(2**20) + file.readline(_MAX_CELL)).decode(encoding)
        layout = Layout.of(head, wanted, separator)
        file.seek(0)
        cuts, position = [(0, 0)], 0

        def lines() -> Iterator[str]:
            nonlocal position
            for line in file:
                position += len(line)
                yield line.decode("latin-1")  # enough to find quotes and separators

        body = islice(lines(), layout.header_line, None)
        for line, _ in _rows(body, layout.dialect, layout.header_line):
            if position - cuts[-1][0] >= _BLOCK_BYTES:
                cuts.append((position, line))
    stops = [start for start, _ in cuts[1:]] + [position]
    return [
        ByteRange(path, layout, encoding, start, stop, line)
        for (start, line), stop in zip(cuts, stops, strict=True)
    ]
