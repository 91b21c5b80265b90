"""The ways to read a cell of text as a number, a date or a flag. A cell that won't read is null."""

from collections.abc import Callable, Collection
from functools import partial

import polars as pl

_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "t", "x", "1", "1.0", "1,0", "1.00", "1,00"], True),
    **dict.fromkeys(["false", "no", "n", "f", "0", "0.0", "0,0", "0.00", "0,00"], False),
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = (
    r"^(?<date>.*?)(?:(?:,? +|t)(?<h>\d\d?):(?<m>\d\d)(?::(?<s>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<sign>[+-])(?<zone_h>\d\d):?(?<zone_m>\d\d)?)?)?$"
)


def kind_of(dtype: pl.DataType) -> str:
    """One of number, date, flag, text and other."""
    if dtype == pl.Boolean:
        return "flag"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    if dtype.is_numeric() or dtype.is_temporal():
        return "number"
    return "text" if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null) else "other"


def without_missing(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    key = cells.str.head(40).str.strip_chars().str.to_lowercase()
    return cells.set(key.is_in(list(missing)) & (cells.str.len_bytes() <= 40), None)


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
    bare = (
        cells.str.replace_all(r"\s?\p{Sc}\s?|\s?%$", "")
        .str.replace("−", "-")
        .str.replace(r"^\((.*)\)$|^([^-]+)-$", "-${1}${2}")  # accountants' negatives
    )
    digits = bare.set(~bare.str.contains(number), None).str.replace_all(group, "")
    values = digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    return (values / 100).zip_with(cells.str.ends_with("%").fill_null(False), values)


def dates(cells: pl.Series, order: str) -> pl.Series:
    """Dates with an optional time, in UTC. `order` settles 03/04/2026: "dmy" or "mdy"."""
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


def flags(cells: pl.Series) -> pl.Series:
    key = cells.str.strip_chars().str.to_lowercase()
    return key.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)


READINGS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "point": partial(numbers, mark=".", thousands=","),
    "comma": partial(numbers, mark=",", thousands="."),
    "dmy": partial(dates, order="dmy"),
    "mdy": partial(dates, order="mdy"),
    "flag": flags,
}
