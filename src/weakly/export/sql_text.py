"""Pieces of SQL that mean the same on SQLite, DuckDB and PostgreSQL."""

from collections.abc import Iterable, Sequence
from typing import Any

from weakly.base.errors import WeaklyError

_LONGEST_CHAIN = 32  # a + b + c nests as deep as it is long, and a database allows 1,000 levels


def identifier(name: str) -> str:
    return '"' + _without_nul(name).replace('"', '""') + '"'


def literal(value: Any) -> str:
    if isinstance(value, str):
        # PostgreSQL can be set to read a backslash as an escape. This gives one either way.
        text = _without_nul(value).replace("'", "''")
        return "'" + text.replace("\\", r"' || substr('\\', 1, 1) || '") + "'"
    return str(value).upper() if isinstance(value, int) else number(value)


def number(value: float) -> str:
    """With an exponent, without which DuckDB would read a decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def double(value: float) -> str:
    """As one result of a CASE, it keeps PostgreSQL from working out all of them as decimals."""
    return f"CAST({number(value)} AS DOUBLE PRECISION)"


def case(branches: Iterable[tuple[Any, Any]], otherwise: Any, of: str = "") -> str:
    whens = "".join(f" WHEN {when} THEN {then}" for when, then in branches)
    return f"CASE{of and ' '}{of}{whens} ELSE {otherwise} END" if whens else str(otherwise)


def clipped(value: str, low: float, high: float) -> str:
    """SQLite has no GREATEST or LEAST."""
    ends = ("<", number(low)), (">", number(high))
    return case(((f"{value} {beyond} {end}", end) for beyond, end in ends), value)


def chain(operator: str, terms: Sequence[str], space: str = " ") -> str:
    if len(terms) <= _LONGEST_CHAIN:
        return f"{space}{operator} ".join(terms)
    groups = (terms[at : at + _LONGEST_CHAIN] for at in range(0, len(terms), _LONGEST_CHAIN))
    return chain(operator, [f"({chain(operator, each, space)})" for each in groups], space)


def at_greatest(values: Sequence[str], results: Sequence[str]) -> str:
    """The result that goes with the greatest value: the first of equals, as in NumPy."""
    leads = [
        chain("AND", [f"{value} >= {other}" for other in values[at + 1 :]])
        for at, value in enumerate(values[:-1])
    ]
    return case(zip(leads, results, strict=False), results[-1])


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise WeaklyError(
            f"SQL can't hold the NUL character in {text!r}. Remove it from the table and fit "
            "again, or export to .onnx."
        )
    return text
