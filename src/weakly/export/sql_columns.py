"""SQL for what the encoder does with a column: read its cells, and make features of them."""

import numpy as np

from weakly.base.names import canonical
from weakly.export import cells
from weakly.export.sql_text import case, clipped, double, literal, number
from weakly.features.plain import LARGEST, LIMIT, Category, Number

_SPACES = literal(" \t\n\r\xa0")
_SMALLEST = 1e-200  # PostgreSQL raises an error where a product rounds to 0


def cell(column: str, kind: str) -> str:
    """A column of any fitting type, as text or a double. Text is all that dates have in common."""
    text = f"CAST({column} AS TEXT)"
    match kind:
        case "category":
            return f"coalesce(trim({text}, {_SPACES}), '')"
        case "date":
            return case([(f"{text} LIKE '____-__-__%'", text)], "NULL")
        case "flag":
            words = ("'true', 't', '1', '1.0'", double(1)), ("'false', 'f', '0', '0.0'", 0)
            return case(((f"lower({text}) IN ({each})", flag) for each, flag in words), "NULL")
    # SQLite imports an empty cell as '', which it would cast to 0.
    return case([(f"{text} <> ''", f"CAST({column} AS DOUBLE PRECISION)")], "NULL")


def value(cell: str, kind: str) -> str:
    """A finite number, the seconds since 1970, or a category's text."""
    if kind in ("category", "flag"):
        return cell
    if kind == "date":
        return _seconds(cell)
    usual = f"abs({cell}) BETWEEN {number(_SMALLEST)} AND {number(LARGEST)}"
    finite = clipped(cell, -LARGEST, LARGEST)
    return case([(usual, cell), (f"abs({cell}) < 1", 0), (f"{cell} - {cell} = 0", finite)], "NULL")


def scaled(part: Number, value: str) -> str:
    """The feature, but NULL where the value is missing."""
    with np.errstate(over="ignore"):
        reach = part.spread * np.sinh(part.mean + part.scale * LIMIT * np.array([-1, 1]))
    low, high = map(number, (part.centre + reach).clip(-LARGEST, LARGEST))
    squashed = f"asinh(({value} - {number(part.centre)}) / {number(part.spread)})"
    ends = (f"{value} < {low}", -LIMIT), (f"{value} > {high}", LIMIT)
    return case(ends, f"({squashed} - {number(part.mean)}) / {number(part.scale)}")


def level(part: Category, value: str) -> str:
    """The index of the level, or −1."""
    if part.part:
        found = f"(CAST({value} AS BIGINT) + {cells.MARCH_OF_YEAR_0})"
        for sign, by in cells.CALENDAR[part.part]:
            found = (
                f"CAST({_over(found, by)} AS BIGINT)" if sign == "/" else f"({found} {sign} {by})"
            )
        return case(cells.calendar_levels(part).items(), -1, f"coalesce({found}, -1)")
    spelt = cells.spellings(part)
    loose = {text: at for text, at in spelt.items() if text == canonical(text)}
    # Some databases lower only the letters of ASCII.
    exact = {
        text: at
        for text, at in spelt.items()
        if text in part.levels or not text.isascii() or text.lower() not in loose
    }
    otherwise = case(((literal(text), at) for text, at in loose.items()), -1, f"lower({value})")
    return case(((literal(text), at) for text, at in exact.items()), otherwise, value)


def _seconds(date: str) -> str:
    """From ISO 8601: 2026-03-01, perhaps with 14:30, :15.25 and +01:00."""

    def digits(text: str, start: int, length: int = 2) -> str:
        return f"CAST('0' || substr({text}, {start}, {length}) AS BIGINT)"

    months = f"(12 * {digits(date, 1, 4)} + {digits(date, 6)} - 3)"  # since March of year 0
    leap_days = f"{_over(months, 48)} - {_over(months, 1200)} + {_over(months, 4800)}"
    since_march = _over(f"(153 * ({months} % 12) + 2)", 5)
    days = f"365 * {_over(months, 12)} + {leap_days} + {since_march} + {digits(date, 9)} - 1"
    second = case([("':'", digits(date, 18))], 0, f"substr({date}, 17, 1)")
    zone = f"replace(ltrim(substr({date}, 17), ':.0123456789 '), ':', '')"
    sign = case([("'+'", 1), ("'-'", -1)], 0, f"substr({zone}, 1, 1)")
    return (
        f"{cells.DAY} * ({days}) + 3600 * {digits(date, 12)} + 60 * {digits(date, 15)} + {second}"
        f" - {sign} * (3600 * {digits(zone, 2)} + 60 * {digits(zone, 4)}) - {cells.MARCH_OF_YEAR_0}"
    )


def _over(whole: str, divisor: int) -> str:
    """Integer division, which `/` is not in DuckDB."""
    return f"floor({whole} / {double(divisor)})"
