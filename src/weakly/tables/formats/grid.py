"""From a grid of cells, as in a CSV file or a worksheet, to named columns."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from weakly.base.errors import WeaklyError
from weakly.base.names import canonical
from weakly.tables.parts import Cells

HEAD_ROWS = 50  # how far down the header may be


def count_named(row: Sequence[str], wanted: Collection[str]) -> int:
    return (
        len((set(map(canonical, wanted)) - {""}).intersection(map(canonical, row))) if wanted else 0
    )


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
    named = [count_named(row, wanted) for row in rows]
    if max(named) == 0:
        return wide.index(True)
    return max(range(len(rows)), key=lambda i: (named[i], wide[i], -i))


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str = ""

    @classmethod
    def of(cls, cells: Sequence[str], separator: str = "") -> "Header":
        last = max(i for i, cell in enumerate(cells) if cell.strip())
        names = [c if c.strip() or i == 0 else f"column_{i + 1}" for i, c in enumerate(cells)]
        name, count = Counter(names[: last + 1]).most_common(1)[0]
        if count > 1:
            raise WeaklyError(f"two columns are named {name!r}. Rename one.")
        # With a lone name there is nothing to separate, so a comma in a row is part of its cell.
        return cls(names[: last + 1], separator if len(cells) == 1 else "")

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
                    f"line {line} has {len(row)} cells, but the header names {width}. "
                    "Name every column, and quote any cell that holds the separator."
                )
            kept.append(row)
        columns = zip(*kept, strict=False) if kept else [()] * width
        frame = pl.DataFrame(
            {
                name: pl.Series(column, dtype=pl.String).replace("", None)
                for name, column in zip(self.names, columns, strict=False)
            }
        )
        return Cells(frame, untyped=True, empty=empty, short=short)
