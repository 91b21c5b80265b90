"""Which type a column of text has, judged on all of its rows and never guessed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from weakly.errors import WeaklyError, warn
from weakly.tables.cells import READINGS, without_missing
from weakly.tables.options import ReadOptions

_CANDIDATES = {"number": ("point", "comma"), "date": ("dmy", "mdy"), "flag": ("flag",)}
_LOOKS_LIKE = {
    "number": r"(?i)^[^a-df-z]*\d[^a-df-z]*$|^\W*inf",
    "date": r"\d[ ,./-]+\w+[ ,./-]+\d|^[A-Za-z].*\d\w*,? +\d{4}|\d\w* [A-Za-z]+,? \d",
}


class Cell(NamedTuple):
    row: int
    text: str

    def __str__(self) -> str:
        return f"{self.text[:40]!r} on row {self.row + 1}"


@dataclass
class Profile:
    """How many cells of a column have each trait, and the first that does. Adds over blocks."""

    count: dict[str, int] = field(default_factory=dict)
    first: dict[str, Cell] = field(default_factory=dict)

    def __add__(self, other: "Profile") -> "Profile":
        traits = self.count.keys() | other.count.keys()
        firsts = {t: min(x.first[t] for x in (self, other) if t in x.first) for t in traits}
        return Profile({trait: self[trait] + other[trait] for trait in traits}, firsts)

    def __getitem__(self, trait: str) -> int:
        return self.count.get(trait, 0)

    def fits(self, reading: str) -> bool:
        return not self[f"not {reading}"]


def profile(cells: pl.Series, start: int, missing: Collection[str]) -> Profile:
    cells = without_missing(cells, missing).str.strip_chars()
    filled = cells.is_not_null()
    traits = {
        "filled": filled,
        "leading zero": cells.str.contains(r"^0\d+$"),
        "long": cells.str.contains(r"^[+-]?\d{19,}$"),
        "not whole": filled & cells.cast(pl.Int64, strict=False).is_null(),
        "not true or false": ~cells.str.contains(r"(?i)^(true|false)$"),
        "comma": cells.str.contains(",", literal=True),
        "percent": cells.str.ends_with("%"),
    }
    short = cells.set(cells.str.len_bytes() > 48, None)
    for kind, readings in _CANDIDATES.items():
        likely = short.set(~short.str.contains(_LOOKS_LIKE.get(kind, "^.{1,5}$")), None)
        values = [READINGS[name](likely) if likely.count() else likely for name in readings]
        traits |= {f"not {r}": filled & v.is_null() for r, v in zip(readings, values, strict=True)}
        traits[f"ambiguous {kind}"] = values[0] != values[-1]
    found = {trait: rows for trait, has in traits.items() if len(rows := has.arg_true())}
    return Profile(
        {trait: len(rows) for trait, rows in found.items()},
        {trait: Cell(start + rows[0], cells[rows[0]]) for trait, rows in found.items()},
    )


def file_conventions(
    profiles: Mapping[str, Profile], options: ReadOptions
) -> dict[str, str | None]:
    """The decimal mark and date order: as the user says, or as the unambiguous columns show."""
    conventions = {"number": options.decimal, "date": options.dates}
    for kind, given in conventions.items():
        fitting = [list(filter(each.fits, _CANDIDATES[kind])) for each in profiles.values()]
        shown = {readings[0] for readings in fitting if len(readings) == 1}
        conventions[kind] = given or (shown.pop() if len(shown) == 1 else None)
    return conventions


def choose_reading(
    name: str, seen: Profile, wanted: str, conventions: Mapping[str, str | None], points_usual: bool
) -> str:
    """The reading for a column: of the `wanted` kind or, for "any" and "quoted", of its own."""
    kind = wanted if wanted in _CANDIDATES else _own_kind(name, seen, wanted)
    if kind == "text":
        return "text"
    fitting = list(filter(seen.fits, _CANDIDATES[kind]))
    if not fitting and kind == "number" and seen.fits("flag"):
        return "flag"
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
    if settled := conventions[kind]:
        return settled
    if kind == "number" and points_usual and not seen["comma"]:
        return "point"
    option = (
        "--decimal point or --decimal comma" if kind == "number" else "--dates dmy or --dates mdy"
    )
    raise WeaklyError(
        f"Column {name!r} is ambiguous: {seen.first[f'ambiguous {kind}']} "
        f"can be read as two different {kind}s. Pass {option}."
    )


def _own_kind(name: str, seen: Profile, wanted: str) -> str:
    # A rule that compares a column with a quoted string wants text, or else a date.
    kinds = ["date"] if wanted == "quoted" else ["number", "date"]
    if not seen["filled"] or seen["leading zero"] or seen["long"]:
        return "text"  # 007 is a code, and so is a number too long to hold
    if wanted == "any" and not seen["not true or false"]:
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
    return "text"
