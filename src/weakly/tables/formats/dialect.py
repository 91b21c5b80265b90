"""How a CSV or TSV file is laid out: its separator, its quoting and its header."""

import csv
import io
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from weakly.base import limits
from weakly.tables.formats.grid import HEAD_ROWS, Header, count_named, find_header

_SEPARATORS = "\t;,|"  # the first wins a tie


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    spaced: bool = False  # whether a space follows each separator

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), limits.LIMITS["bytes in a row"]))
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )


class Layout(NamedTuple):
    dialect: Dialect
    header: Header
    header_line: int  # the number of the header's last line


class _Trial(NamedTuple):
    merit: tuple[int, ...]
    dialect: Dialect
    names: list[str]
    line: int


def find_layout(
    head: str, blocks: Callable[[], Iterable[str]], wanted: Collection[str], separator: str | None
) -> Layout:
    """Parse the `head` with each separator, and keep the best. `blocks` gives all of the text."""
    tabs = next(filter(None, (line.count("\t") for line in islice(_lines(head), HEAD_ROWS))), 0)
    dialects = [
        Dialect(each, quoted=not (each == "\t" and tabs and _quotes_are_text([head], tabs)))
        for each in ([separator] if separator else _SEPARATORS)
    ]
    _, dialect, names, line = max(
        (_tried(each, head, wanted) for each in dialects), key=lambda trial: trial.merit
    )
    if len(names) == 1:
        is_quoted = not any(_lines_with_quotes(b).str.contains('[^"]"[^"]').any() for b in blocks())
        dialect = Dialect(separator or ",", is_quoted)
    elif dialect.separator == "\t":
        dialect = Dialect("\t", quoted=not _quotes_are_text(blocks(), tabs))
        _, _, names, line = _tried(dialect, head, wanted)
    if len(names) > 1 and all(name.startswith(" ") for name in names[1:]):
        dialect = Dialect(dialect.separator, dialect.quoted, spaced=True)
        names = next(dialect.reader([dialect.separator.join(names)]))
    return Layout(dialect, Header.of(names, dialect.separator), line)


def _lines(text: str) -> Iterable[str]:
    return io.StringIO(text, newline="")


def _tried(dialect: Dialect, head: str, wanted: Collection[str]) -> _Trial:
    reader = dialect.reader(_lines(head))
    numbered = [(reader.line_num, row) for row in islice(reader, 2 * HEAD_ROWS)]
    rows = [row for _, row in numbered]
    if not any(map(_width, rows[:HEAD_ROWS])) and head.strip(f"{dialect.separator} \r\n"):
        return _Trial((-1,), dialect, [], 0)
    top = find_header(rows[:HEAD_ROWS], wanted)
    line, names = numbered[top]
    fitting = sum(0 < _width(row) <= len(names) and len(row) >= _width(names) for row in rows[top:])
    percent = 100 * fitting // sum(map(bool, map(_width, rows)))
    # Below a title, a header needs most rows to agree with it. Else the file has one column.
    is_credible = percent > 50 or not any(map(_width, rows[:top]))
    merit = count_named(names, wanted), is_credible, len(names) > 1, percent, len(names)
    return _Trial(merit, dialect, names, line)


def _width(row: list[str]) -> int:
    """Up to the last cell that is filled."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def _quotes_are_text(blocks: Iterable[str], tabs: int) -> bool:
    """Whether a file with so many `tabs` in a row has no quoting, as is common for TSV.

    Then quotation marks stand anywhere, in lines that are whole rows. With quoting, marks are
    doubled inside a cell, and cells that hold tabs or line breaks make lines of other widths.
    """
    cell = r'(?:"(?:[^"\t]|"")*"|[^"\t]*)'
    strays = signs_of_quoting = undoubled = 0
    for lines in map(_lines_with_quotes, blocks):
        is_whole = lines.str.count_matches("\t", literal=True) == tabs
        strays += int((is_whole & ~lines.str.contains(rf"^{cell}(?:\t{cell})*$")).sum())
        signs_of_quoting += int((~is_whole | lines.str.contains(r'[^\t]""|""[^\t]')).sum())
        undoubled += int(lines.str.contains(r'[^"\t]"[^"\t]').sum())
    return strays > signs_of_quoting if undoubled else strays > 0 and not signs_of_quoting


def _lines_with_quotes(text: str) -> pl.Series:
    lines = text.replace("\r", "\n").split("\n") if '"' in text else []
    return pl.Series([line for line in lines if '"' in line], dtype=pl.String)
