"""From a grid of cells, as in a CSV file or a worksheet, to named columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from weakly.base.errors import WeaklyError
from weakly.base.names import canonical
from weakly.tables.parts import Cells

HEAD_ROWS = 50  # how far down the header may be
NO_HEADER = "If the file has no header, name its columns: --columns A,B."
_OTHER_QUOTES = "If its cells are quoted with {0}, pass --quote \\{0}."


def count_named(rows: Iterable[Sequence[str]], wanted: Collection[str]) -> list[int]:
    """How many of the `wanted` columns each row names."""
    keys = set(map(canonical, wanted)) - {""}
    return [len(keys.intersection(map(canonical, row))) if keys else 0 for row in rows]


def filled_width(row: Sequence[str]) -> int:
    """Up to the last cell that is filled."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The row that names most of the `wanted` columns, or else the first that is no title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise WeaklyError("it is empty.")
    counts = sorted(filter(None, filled))
    usual = counts[len(counts) * 3 // 4]
    # A header may leave the first column, an index, unnamed.
    wide = [
        count > 0 and count + (not row[0].strip()) > usual / 2
        for count, row in zip(filled, rows, strict=True)
    ]
    if wide[0] and set(wanted) <= set(rows[0]):  # as is usual, and no other row can do better
        return 0
    named = count_named(rows, wanted)
    if max(named) == 0:
        return wide.index(True)
    return max(range(len(rows)), key=lambda i: (named[i], wide[i], -i))


def lacks_header(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> bool:
    """Whether the user names the `columns`, and no first row repeats them as a header."""
    first = {canonical(cell) for cell in next(filter(any, rows), ())} - {""}
    return bool(columns) and not (first and first <= set(map(canonical, columns)))


def layout_hint(frame: pl.DataFrame) -> str:
    """The option to try, if the names of these columns look like quoted ones, or like a row."""
    is_row = any(
        re.fullmatch(r"-?[\d.,]+|(\S+\s+){3}.*", each.name, re.DOTALL)
        or (each.dtype == pl.String and (each == each.name).any())
        for each in frame
    )
    return f"{NO_HEADER * is_row} {quote_hint(frame.columns)}".strip()


def quote_hint(cells: Sequence[str]) -> str:
    for mark in "'`":
        if any(c.startswith(mark) for c in cells) and any(c.endswith(mark) for c in cells):
            return _OTHER_QUOTES.format(mark)
    return ""


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str = ""
    is_given: bool = False  # by the user, for a file that has none

    @classmethod
    def given(
        cls, names: Sequence[str], rows: Sequence[Sequence[str]], separator: str = ""
    ) -> "Header":
        """For a file that starts with these `rows`."""
        if not (rows := [row for row in rows if any(row)]):
            raise WeaklyError("it is empty.")
        if not any(filled_width(row) <= len(names) <= len(row) for row in rows):
            raise WeaklyError(
                f"--columns names {len(names)} column(s), but its first row has "
                f"{len(rows[0])} cell(s). Name them all, in order. {quote_hint(rows[0])}"
            )
        return cls(list(names), separator * (len(names) == 1), is_given=True)

    @classmethod
    def of(cls, cells: Sequence[str], separator: str = "") -> "Header":
        last = max(i for i, cell in enumerate(cells) if cell.strip())
        names = [c if c.strip() or i == 0 else f"column_{i + 1}" for i, c in enumerate(cells)]
        name, count = Counter(names[: last + 1]).most_common(1)[0]
        if count > 1:
            raise WeaklyError(f"two columns are named {name!r}. Rename one. {NO_HEADER}")
        # With a lone name there is nothing to separate, so a comma in a row is part of its cell.
        return cls(names[: last + 1], separator if len(cells) == 1 else "")

    @property
    def _namer(self) -> str:
        return "--columns" if self.is_given else "the header"

    def cells(self, rows: Iterable[tuple[int, list[str]]]) -> Cells:
        """Rows, each with its line number, as a frame of text. An empty cell is null."""
        width, kept, empty, short = len(self.names), [], 0, 0
        for line, row in rows:
            if not "".join(row).strip():
                empty += 1
                continue
            if len(row) < width:
                short += 1
                row += [""] * (width - len(row))
            elif len(row) > width and self.separator:
                row = [self.separator.join(row)]
            elif len(row) > width and "".join(row[width:]).strip():
                raise WeaklyError(
                    f"line {line} has {len(row)} cells, but {self._namer} names {width}. "
                    "Name every column, and quote any cell that holds the separator. "
                    + quote_hint(row)
                )
            kept.append(row)
        columns = zip(*kept, strict=False) if kept else [()] * width
        frame = pl.DataFrame(
            {
                name: pl.Series(column, dtype=pl.String).replace("", None)
                for name, column in zip(self.names, columns, strict=False)
            }
        )
        return Cells(
            frame, untyped=True, has_header_row=not self.is_given, empty=empty, short=short
        )
