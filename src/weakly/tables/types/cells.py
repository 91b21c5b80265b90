"""The ways to read a cell of text as a number, a date or a flag. A cell that won't read is null."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any

import polars as pl

_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "t", "x", "1", "1.0", "1,0", "1.00", "1,00"], True),
    **dict.fromkeys(["false", "no", "n", "f", "0", "0.0", "0,0", "0.00", "0,00"], False),
}
_SIGNS = {"1": True, "+1": True, "1.0": True, "-1": False, "-1.0": False}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = (
    r"^(?<date>.*?)(?:(?:,? +|t)(?<h>\d\d?):(?<m>\d\d)(?::(?<s>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<sign>[+-])(?<zone_h>\d\d):?(?<zone_m>\d\d)?)?)?$"
)
_ISO = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?)?$"
_CELLS_AT_ONCE = 2**16
_DURATION = r"^(-?\d{1,7}) days?(?:,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?))?$"


def kind_of(dtype: pl.DataType) -> str:
    """One of number, date, flag, text and other."""
    return _kind_of(dtype.base_type())


@lru_cache
def _kind_of(base: Any) -> str:
    if base is pl.Boolean:
        return "flag"
    if base in (pl.Date, pl.Datetime):
        return "date"
    if base.is_numeric() or base.is_temporal():
        return "number"
    return "text" if base in (pl.String, pl.Categorical, pl.Enum, pl.Null) else "other"


def stacks(frame: pl.DataFrame, names: Sequence[str]) -> Iterator[tuple[Sequence[str], pl.Series]]:
    """Some of the `names` at a time, with their cells end to end, as text.

    A call to Polars costs as much as a thousand cells, so short columns are best read together.
    """
    step = _CELLS_AT_ONCE // max(frame.height, 1) or 1
    for start in range(0, len(names), step):
        some = names[start : start + step]
        columns = map(frame.get_column, some)
        texts = [each if each.dtype == pl.String else each.cast(pl.String) for each in columns]
        yield some, pl.concat(texts, rechunk=True) if len(texts) > 1 else texts[0]


def without_missing(cells: pl.Series, missing: frozenset[str]) -> pl.Series:
    is_missing = cells.str.contains(_any_of(missing))
    return cells.set(is_missing, None) if is_missing.any() else cells


@lru_cache
def _any_of(spellings: frozenset[str]) -> str:
    choices = [pl.escape_regex(each) for each in sorted(spellings)] or [r"[^\s\S]"]
    return rf"(?i)^\s*(?:{'|'.join(choices)})\s*$"


def numbers(cells: pl.Series, mark: str, thousands: str) -> pl.Series:
    """Numbers with the decimal `mark`, perhaps with groups, a currency sign or a percent sign."""
    cells = cells.str.strip_chars()
    if mark == ".":
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain
    group = rf"[{thousands} '’\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    number = rf"(?i)^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    bare = cells
    if is_decorated := cells.str.contains(r"[\p{Sc}%−－．，(０-９]|-$").any():
        bare = (
            cells.str.replace_all(r"\s?\p{Sc}\s?|\s?%$", "")
            .str.replace_many(list("−－．，０１２３４５６７８９"), list("--.,0123456789"))
            .str.replace(r"^\((.*)\)$|^([^-]+)-$", "-${1}${2}")  # accountants' negatives
        )
    digits = bare.set(~bare.str.contains(number), None).str.replace_all(group, "")
    values = digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    if not is_decorated:
        return values
    return (values / 100).zip_with(cells.str.ends_with("%").fill_null(False), values)


def dates(cells: pl.Series, order: str) -> pl.Series:
    """Dates with an optional time, in UTC. `order` settles 03/04/2026: "dmy" or "mdy"."""
    is_other = ~cells.str.contains(_ISO).fill_null(True)  # ISO is usual, and many times as fast
    timed = cells.set(is_other, None).str.replace("T", " ", literal=True) + " 00:00:00"
    timed = timed.str.replace(r"(:\S+) 00:00:00$", "${1}")
    moments = timed.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if not is_other.any():
        return moments
    return moments.scatter(is_other.arg_true(), _other_dates(cells.filter(is_other), order))


def _other_dates(cells: pl.Series, order: str) -> pl.Series:
    parts = cells.str.strip_chars().str.to_lowercase().str.extract_groups(_TIME).struct.unnest()
    text = (
        pl.col("date")
        .str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "")
        .str.replace(r"(\d)(st|nd|rd|th)\b", "${1}")
        .str.replace(rf"({'|'.join(_MONTHS)})[a-z]*", "${1}")
        .str.replace_all(r"[ ,./-]+", " ")
    )
    day_and_month = "%d %m" if order == "dmy" else "%m %d"
    formats = {
        r"^\d{4} \d\d? \d\d?$": "%Y %m %d",
        r"^\d{4} [a-z]{3} \d\d?$": "%Y %b %d",
        r"^\d\d? \d\d? \d{4}$": f"{day_and_month} %Y",
        r"^\d\d? \d\d? \d\d$": f"{day_and_month} %y",
        r"^\d\d? [a-z]{3} \d{4}$": "%d %b %Y",
        r"^\d\d? [a-z]{3} \d\d$": "%d %b %y",
        r"^[a-z]{3} \d\d? \d{4}$": "%b %d %Y",
    }
    day = pl.coalesce(
        pl.when(pl.col("date").str.contains(shape)).then("date").str.to_date(form, strict=False)
        for shape, form in formats.items()
    )
    h, m, s, zone_h, zone_m = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("h", "m", "s", "zone_h", "zone_m")
    )
    hour = (
        pl.when(pl.col("half").is_null()).then(h).otherwise(h % 12 + 12 * (pl.col("half") == "pm"))
    )
    zone = (zone_h * 60 + zone_m) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    microseconds = (((hour * 60 + m - zone) * 60 + s) * 1e6).round().cast(pl.Int64)
    moment = day.cast(pl.Datetime("us")) + pl.duration(microseconds=microseconds)
    return parts.with_columns(text).select(moment).to_series()


def durations(cells: pl.Series) -> pl.Series:
    """As pandas writes them: `2 days 03:00:00`."""
    parts = cells.str.strip_chars().str.extract_groups(_DURATION).struct.unnest()
    days, h, m, s = (each.cast(pl.Float64, strict=False) for each in parts)
    rest = ((h * 3600 + m * 60 + s) * 1e6).round().fill_null(0).cast(pl.Int64)
    return (days.cast(pl.Int64) * 86_400_000_000 + rest).cast(pl.Duration("us"))


def duration_text(duration: timedelta) -> str:
    return f"{duration.days} days {duration - timedelta(duration.days)}"


def times(cells: pl.Series) -> pl.Series:
    """With or without seconds."""
    full = cells.str.strip_chars().str.replace(r"^(\d\d?:\d\d)$", "${1}:00")
    return full.str.to_time("%H:%M:%S%.f", strict=False)


def flags(cells: pl.Series, spellings: dict[str, bool]) -> pl.Series:
    key = cells.str.strip_chars().str.to_lowercase()
    return key.replace_strict(spellings, default=None, return_dtype=pl.Boolean)


READINGS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "point": partial(numbers, mark=".", thousands=","),
    "comma": partial(numbers, mark=",", thousands="."),
    "dmy": partial(dates, order="dmy"),
    "mdy": partial(dates, order="mdy"),
    "flag": partial(flags, spellings=_FLAGS),
    "sign": partial(flags, spellings=_SIGNS),
    "duration": durations,
    "time": times,
}
