"""Rows as one short line each, for a person to read, with what a rule matched marked."""

import re
from collections.abc import Callable, Collection
from itertools import groupby
from typing import Any, TypedDict
from unicodedata import normalize

import numpy as np
import polars as pl

from weakly.rules.voter import Span
from weakly.tables import matching

LENGTH = 160

Matcher = Callable[[str], list[Span]]
_Marked = list[tuple[str, bool]]  # each character, and whether it is part of a match


class Excerpt(TypedDict):
    text: str
    matches: list[list[int]]  # the start and end of each, in the characters of `text`


def excerpts(
    rows: pl.DataFrame, read: Collection[str] = (), find: Matcher | None = None
) -> list[Excerpt]:
    """The columns named in `read` lead, and what `find` finds in them is marked."""
    leading = {column for name in read for column in matching(name, rows.columns)}
    names = sorted(rows.columns, key=lambda name: name not in leading)[: LENGTH // 5]
    finders = {name: find if name in leading else None for name in names}
    return [_excerpt(row, finders) for row in rows.iter_rows(named=True)]


def _excerpt(row: dict[str, Any], finders: dict[str, Matcher | None]) -> Excerpt:
    line: _Marked = []
    for name, find in finders.items():
        if (value := row[name]) is not None and len(line) <= LENGTH:
            title = f"{name}: " * (len(finders) > 1 or not isinstance(value, str))
            line += [(each, False) for each in " · " * bool(line) + title] + _cell(value, find)
    if len(line) > LENGTH:
        line[LENGTH - 1 :] = [("…", False)]
    runs = [(marked, len(list(run))) for marked, run in groupby(line, lambda each: each[1])]
    ends = np.cumsum([length for _, length in runs]).tolist()
    return Excerpt(
        text="".join(each for each, _ in line),
        matches=[[end - n, end] for (marked, n), end in zip(runs, ends, strict=True) if marked],
    )


def _cell(value: Any, find: Matcher | None) -> _Marked:
    """On one line. A long text is cut so as to keep its first match."""
    text = f"{value:.6g}" if isinstance(value, float) else normalize("NFC", str(value))
    spans = find(text) if find else []
    first, end = min(spans, default=(0, 0))
    is_late = len(text) > LENGTH and end > LENGTH * 2 // 3
    start = max(first - LENGTH // 4, 0) if is_late else 0
    cell: _Marked = [("…", False)] * (start > 0)
    for word in re.compile(r"\s*(\S)").finditer(text, start):
        for at in sorted({word.start(), word.start(1)} if cell else {word.start(1)}):
            character = " " if text[at].isspace() else text[at]
            cell.append((character, any(low <= at < high for low, high in spans)))
        if len(cell) > LENGTH:
            break
    return cell
