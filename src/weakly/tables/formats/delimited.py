"""The rows of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from weakly.base.errors import WeaklyError
from weakly.tables.formats.dialect import Dialect, Layout
from weakly.tables.formats.ranges import rows_matching, whole_lines
from weakly.tables.parts import Cells


def read_delimited(layout: Layout, text: str, lines_before: int) -> Cells:
    """Whole rows from below the header. Polars parses them unless they need more care."""
    cells = _regular(layout, text) or layout.header.cells(_rows(layout.dialect, text, lines_before))
    points_usual = layout.dialect.separator != ";"
    return replace(cells, points_usual=points_usual, has_header_row=not layout.header.is_given)


def _quoted(mark: str) -> str:
    """The pattern of a quoted cell, given that of the quotation mark."""
    return f"{mark}(?:[^{mark}]++|{mark}{mark})*+{mark}"


def _rows(dialect: Dialect, text: str, lines_before: int) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its last line."""
    reader, line = dialect.reader(io.StringIO(text, newline=""), strict=True), lines_before
    try:
        for row in reader:
            line = lines_before + reader.line_num
            yield line, row
    except csv.Error as error:
        raise WeaklyError(
            f"the row on line {line + 1} has a stray or unclosed quotation mark ({error}). "
            f"Inside a quoted cell, write {dialect.quote} twice. If the file has another "
            "quotation mark or no quoting, pass --quote CHARACTER or --quote none."
        ) from None


def _regular(layout: Layout, text: str) -> Cells | None:
    """The cells, if they are quoted as RFC 4180 says and each row has one for each name."""
    dialect, names = layout.dialect, layout.header.names
    separator, has_quotes = dialect.separator, dialect.quote and dialect.quote in text
    mark = re.escape(dialect.quote)
    edge = rf"[^{re.escape(separator)}\r\n]"
    well_quoted = rf"(?:[^{mark}]++|(?<!{edge}){_quoted(mark)}(?!{edge}))*+"
    if (
        dialect.spaced
        or text.startswith("\ufeff")
        or ("\r" in text and text.count("\r") > text.count("\r\n"))
        or (has_quotes and not re.fullmatch(well_quoted, text))
    ):
        return None
    try:
        frame = pl.read_csv(
            text.encode(),
            has_header=False,
            infer_schema=False,
            separator=separator,
            quote_char=dialect.quote if has_quotes else None,
            null_values=[""],
        )
    except (pl.exceptions.PolarsError, ValueError):
        return None
    if frame.width != len(names):
        return None
    if frame.to_series(-1).has_nulls():  # Polars pads a short row and doesn't say so
        within = (each.str.count_matches(separator, literal=True).sum() for each in frame)
        between = text.count(separator) - (sum(within) if has_quotes else 0)
        if between != frame.height * (frame.width - 1):
            return None
    is_blank = ~pl.all().str.contains(r"\S").fill_null(False)
    kept = frame
    if frame.select(pl.first()).select(is_blank).to_series().any():
        kept = frame.filter(~pl.all_horizontal(is_blank))
    kept.columns = names
    return Cells(kept, untyped=True, empty=frame.height - kept.height)


def whole_rows(dialect: Dialect, data: bytes) -> re.Match[bytes] | None:
    """As `whole_lines`, but a line break within quotes ends no row."""
    if not (dialect.quote and dialect.quote.encode() in data):
        return whole_lines(data)
    separator, spaces = re.escape(dialect.separator), " *" * dialect.spaced
    mark = re.escape(dialect.quote)
    cell = rf"(?:{spaces}{_quoted(mark)}|(?!{spaces}{mark}))[^{separator}\r\n]*+"
    return rows_matching(rf"{cell}(?:{separator}{cell})*+".encode())(data)
