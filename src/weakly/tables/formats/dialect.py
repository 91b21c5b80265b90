"""How a CSV or TSV file is laid out: its separator, its quoting and its header."""

import csv
import io
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from weakly.base import limits
from weakly.tables.formats.grid import (
    HEAD_ROWS,
    Header,
    count_named,
    filled_width,
    find_header,
    lacks_header,
)
from weakly.tables.table import ReadOptions

_SEPARATORS = "\t;,|"  # the first wins a tie


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'  # empty if there is no quoting
    spaced: bool = False  # whether a space follows each separator

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), limits.LIMITS["bytes in a row"]))
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )


class Layout(NamedTuple):
    dialect: Dialect
    header: Header
    header_line: int  # the number of the header's last line, or 0 if the file has none


class _Trial(NamedTuple):
    merit: tuple[float, ...]
    dialect: Dialect
    names: list[str]  # or, with no header, the cells of the first row
    line: int


def find_layout(
    head: str, blocks: Callable[[], Iterable[str]], wanted: Collection[str], options: ReadOptions
) -> Layout:
    """Parse the `head` with each separator, and keep the best. `blocks` gives all of the text."""
    quote, separator, columns = options.quote, options.separator, options.columns
    tabs = next(filter(None, (line.count("\t") for line in islice(_lines(head), HEAD_ROWS))), 0)

    def tried(separator: str, text: Iterable[str] = (head,)) -> _Trial:
        is_bare = quote is None and separator == "\t" and tabs and _quotes_are_text(text, tabs)
        dialect = Dialect(separator, '"' * (not is_bare) if quote is None else quote)
        if columns and lacks_header(rows := _first_rows(dialect, head), columns):
            return _tried_without_header(dialect, rows, len(columns))
        return _tried(dialect, head, columns or wanted)

    separators = [separator] if separator else _SEPARATORS.replace(quote or "", "")
    _, dialect, names, line = max(map(tried, separators), key=lambda trial: trial.merit)
    if len(names) == 1:
        strays = (_lines_with_quotes(b).str.contains('[^"]"[^"]').any() for b in blocks())
        dialect = Dialect(separator or ",", '"' * (not any(strays)) if quote is None else quote)
    elif dialect.separator == "\t":
        _, dialect, names, line = tried("\t", blocks())
    if len(names) > 1 and all(name.startswith(" ") for name in names[1:]):
        dialect = replace(dialect, spaced=True)
        names = next(dialect.reader([dialect.separator.join(names)])) if line else names
    if line:
        return Layout(dialect, Header.of(names, dialect.separator), line)
    rows = [names] if len(names) == 1 else _first_rows(dialect, head)
    return Layout(dialect, Header.given(columns, rows, dialect.separator), 0)


def _first_rows(dialect: Dialect, head: str) -> list[list[str]]:
    return list(filter(filled_width, islice(dialect.reader(_lines(head)), 2 * HEAD_ROWS)))


def _tried_without_header(dialect: Dialect, rows: list[list[str]], width: int) -> _Trial:
    """A separator that gives another `width` may still be the best, so that the error is true."""
    fitting = [row for row in rows if filled_width(row) <= width <= len(row)]
    fits = width > 1 and 2 * len(fitting) > len(rows)
    first = fitting[0] if fits else rows[0] if rows else [""]
    # Prose has commas and semicolons too, but with a space after them.
    is_tight = any(cell[:1] != " " for cell in first[1:])
    is_split = is_tight and (fits or len(set(map(len, rows))) == 1)
    merit = 0, is_split, fits, len(fitting) / max(len(rows), 1)
    return _Trial(merit, dialect, first if is_split or width > 1 else first[:1], 0)


def _lines(text: str) -> Iterable[str]:
    return io.StringIO(text, newline="")


def _tried(dialect: Dialect, head: str, wanted: Collection[str]) -> _Trial:
    reader = dialect.reader(_lines(head))
    numbered = [(reader.line_num, row) for row in islice(reader, 2 * HEAD_ROWS)]
    rows = [row for _, row in numbered]
    if not any(map(filled_width, rows[:HEAD_ROWS])) and head.strip(f"{dialect.separator} \r\n"):
        return _Trial((-1,), dialect, [], 0)
    top = find_header(rows[:HEAD_ROWS], wanted)
    line, names = numbered[top]
    fitting = sum(
        0 < filled_width(row) <= len(names) and len(row) >= filled_width(names)
        for row in rows[top:]
    )
    percent = 100 * fitting // sum(map(bool, map(filled_width, rows)))
    # Below a title, a header needs most rows to agree with it. Else the file has one column.
    is_credible = percent > 50 or not any(map(filled_width, rows[:top]))
    merit = *count_named([names], wanted), is_credible, len(names) > 1, percent, len(names)
    return _Trial(merit, dialect, names, line)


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
