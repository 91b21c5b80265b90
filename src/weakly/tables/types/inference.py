"""Which type a column of text has, judged on all of its rows and never guessed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import MISSING
from weakly.tables.types.cells import READINGS, stacks, without_missing

# Blank, or a number, a flag or a date as any database reads it.
_PLAIN = r"(?i)^\s*(?:[+-]?[0-9.]+(?:e[+-]?[0-9]+)?|true|false|\d{4}-\d\d-\d\d(?:[ T].*)?)?\s*$"
_CANDIDATES = {
    "number": ("point", "comma"),
    "date": ("dmy", "mdy"),
    "flag": ("flag", "sign"),
    "duration": ("duration",),
    "time": ("time",),
}
_LOOKS_LIKE = {
    "number": r"(?i)^[^a-df-z]*\d[^a-df-z]*$|^\W*inf",
    "date": r"\d[ ,./-]+\w+[ ,./-]+\d|^[A-Za-z].*\d\w*,? +\d{4}|\d\w* [A-Za-z]+,? \d",
    "flag": "^.{1,5}$",
    "duration": r"^-?\d+ day",
    "time": r"^\d\d?:\d\d",
}
_LONGEST = 48  # bytes in a cell that is not text
# Narrower than what a file's dates may be, as 1.2.10 in a frame is more likely a version.
_PLAIN_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|\d[a-z]*[ ./-]+[a-z]{3,9}[ ,./-]+\d\d|[a-z]{3,9}\.? \d\d?[a-z]*,? \d{4}",
    re.IGNORECASE,
)


class Cell(NamedTuple):
    row: int
    text: str

    def __str__(self) -> str:
        return f"{self.text[:40]!r} on row {self.row + 1}"


@dataclass
class CellCounts:
    """How many cells of a column have each trait, and the first that does. Adds over blocks."""

    count: dict[str, int] = field(default_factory=dict)
    first: dict[str, Cell] = field(default_factory=dict)

    def __add__(self, other: "CellCounts") -> "CellCounts":
        traits = self.count.keys() | other.count.keys()
        firsts = {t: min(x.first[t] for x in (self, other) if t in x.first) for t in traits}
        return CellCounts({trait: self[trait] + other[trait] for trait in traits}, firsts)

    def __getitem__(self, trait: str) -> int:
        return self.count.get(trait, 0)

    def fits(self, reading: str) -> bool:
        return not self[f"not {reading}"]


def starts_with_dates(cells: pl.Series) -> bool:
    """A quick look, which spares most columns of text their profile."""
    first = [cell for cell in cells.drop_nulls().head(20) if cell.strip().lower() not in MISSING]
    dates = [cell for cell in first if len(cell) <= _LONGEST and _PLAIN_DATE.search(cell)]
    return len(dates) > len(first) / 2


def profiles(
    frame: pl.DataFrame, names: Sequence[str], start: int, missing: frozenset[str]
) -> dict[str, CellCounts]:
    """Of these columns of a block, whose first row is the table's row `start`."""
    seen = {name: CellCounts() for name in names}
    for some, cells in stacks(frame, names if frame.height else []):
        written, cells = cells, without_missing(cells, missing).str.strip_chars()
        is_formatted = ~written.str.contains(_PLAIN)
        for trait, has in (_traits(cells) | {"formatted": is_formatted}).items():
            by_column = has.fill_null(False).to_numpy().reshape(len(some), -1)
            counts, rows = by_column.sum(axis=1).tolist(), by_column.argmax(axis=1)
            texts = cells.gather(np.arange(len(some)) * frame.height + rows).to_list()
            for name, count, row, text in zip(some, counts, rows.tolist(), texts, strict=True):
                if count:
                    seen[name].count[trait] = count
                    seen[name].first[trait] = Cell(start + row, text or "")
    return seen


def _traits(cells: pl.Series) -> dict[str, pl.Series]:
    """Which cells have each trait. That depends on the cell alone."""
    filled = cells.is_not_null()
    short = cells.set(cells.str.len_bytes() > _LONGEST, None)
    traits = {
        "filled": filled,
        "leading zero": short.str.contains(r"^0\d+$"),
        "long": cells.str.contains(r"^[+-]?\d{19,}$"),
        "not whole": filled & short.cast(pl.Int64, strict=False).is_null(),
        "not true or false": ~cells.str.contains(r"(?i)^(true|false)$"),
        "comma": short.str.contains(",", literal=True),
        "percent": short.str.ends_with("%"),
    }
    is_whole = not traits["not whole"].any()
    for kind, readings in _CANDIDATES.items():
        if is_whole and kind == "number":  # every reading fits
            continue
        is_likely = short.str.contains(_LOOKS_LIKE[kind])
        if not is_likely.any():
            traits |= {f"not {reading}": filled for reading in readings}
            continue
        likely, places = short.filter(is_likely), (is_likely.cum_sum() - 1).set(~is_likely, None)
        values = [READINGS[name](likely).gather(places) for name in readings]
        traits |= {f"not {r}": filled & v.is_null() for r, v in zip(readings, values, strict=True)}
        traits[f"ambiguous {kind}"] = values[0] != values[-1]
        if kind == "time":
            traits["no seconds"] = short.str.contains(r"^\d\d?:\d\d$")
    return traits


def sole_reading(seen: CellCounts, kind: str) -> str | None:
    fitting = list(filter(seen.fits, _CANDIDATES[kind]))
    return fitting[0] if len(fitting) == 1 else None


def choose_reading(
    name: str,
    seen: CellCounts,
    wanted: str,
    convention: Callable[[str], str | None],
    points_usual: bool,
) -> str:
    """The reading for a column: of the `wanted` kind or, for "any" and "quoted", of its own.

    `convention` gives, for a kind, the reading that settles cells that have two.
    """
    kind = wanted if wanted in _CANDIDATES else _own_kind(name, seen, wanted)
    if kind == "text":
        return "text"
    fitting = list(filter(seen.fits, _CANDIDATES[kind]))
    if not fitting and kind == "number":
        fitting = list(filter(seen.fits, ("flag", *_spans(seen))))
    if not fitting and kind == "date" and (seen.fits("point") or seen.fits("comma")):
        raise WeaklyError(
            f"Column {name!r} should hold dates, but holds numbers, such as "
            f"{seen.first['filled']}. If they are Excel's day numbers, format them as dates there."
        )
    if not fitting:
        best = min(_CANDIDATES[kind], key=lambda reading: seen[f"not {reading}"])
        raise WeaklyError(
            f"Column {name!r} should hold {kind}s, but has {seen.first[f'not {best}']}. "
            "Correct it, or pass --missing VALUE if that means no value"
            + ("." if wanted == kind else f", or --type '{name}=text'.")
        )
    if kind == "number" and not seen["not whole"]:
        return "whole"
    if kind == "number" and seen["percent"]:
        warn(f"Column {name!r} has percentages, which are read as fractions: 12% is 0.12.")
    if len(fitting) == 1 or not seen[f"ambiguous {kind}"]:
        return fitting[0]
    if settled := convention(kind):
        return settled
    if kind == "number" and points_usual and not seen["comma"]:
        return "point"
    option = (
        "--decimal point or --decimal comma" if kind == "number" else "--dates dmy or --dates mdy"
    )
    raise WeaklyError(
        f"Column {name!r} is ambiguous: {seen.first[f'ambiguous {kind}']} "
        f"can be read as two different {kind}s. Pass {option}, or in Python convert the column."
    )


def _own_kind(name: str, seen: CellCounts, wanted: str) -> str:
    # A rule that compares a column with a quoted string wants text, or else a date.
    kinds = ["date"] if wanted == "quoted" else ["number", "date"]
    if not seen["filled"] or seen["leading zero"] or seen["long"]:
        return "text"  # 007 is a code, and so is a number too long to hold
    if wanted != "quoted" and not seen["not true or false"]:
        return "flag"
    for kind in kinds:
        failed = min((f"not {reading}" for reading in _CANDIDATES[kind]), key=seen.__getitem__)
        share = seen[failed] / seen["filled"]
        # A few strays, or a long clean run, show a column of that kind with a fault in it.
        if share <= 0.1 or (
            share < 1 and seen.first[failed].row >= seen.first["filled"].row + 1000
        ):
            return kind
        if share < 0.5:
            warn(
                f"Column {name!r} is mostly {kind}s, but is read as text because of "
                f"{seen.first[failed]}. Pass --missing VALUE if that means no value."
            )
    return next(filter(seen.fits, () if wanted == "quoted" else _spans(seen)), "text")


def _spans(seen: CellCounts) -> tuple[str, ...]:
    """1:30 may be a ratio or minutes, so it is a time only where one is asked for."""
    return ("duration",) if seen["no seconds"] else ("duration", "time")
