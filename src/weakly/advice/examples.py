"""Rows as one short line each, for a person to read."""

from collections.abc import Collection
from typing import Any

import polars as pl

from weakly.names import fold

LENGTH = 160


def excerpts(
    rows: pl.DataFrame, first: Collection[str] = (), around: Collection[str] = ()
) -> list[str]:
    """The columns named in `first` lead. A long text is cut so as to keep one of `around`."""
    leading = {fold(name) for name in first}
    names = sorted(rows.columns, key=lambda name: fold(name) not in leading)
    return [_excerpt(row, names, around) for row in rows.iter_rows(named=True)]


def _excerpt(row: dict[str, Any], names: list[str], around: Collection[str]) -> str:
    cells = [
        f"{name}: " * (len(names) > 1 or not isinstance(row[name], str)) + _cell(row[name], around)
        for name in names[: LENGTH // 5]
        if row[name] is not None
    ]
    line = " · ".join(cells)
    return line if len(line) <= LENGTH else line[: LENGTH - 1] + "…"


def _cell(value: Any, around: Collection[str]) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())
    lower = text.lower()
    at = min((lower.find(word.lower()) for word in around if word.lower() in lower), default=0)
    return "…" + text[at - LENGTH // 4 :] if len(text) > LENGTH and at > LENGTH * 2 // 3 else text
