"""What quoted text in a condition can stand for: a number, a flag, a date, a time or a duration."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from typing import Any

from weakly.base.names import NO_WORDS, YES_WORDS

_SPAN = re.compile(r"(-?\d+(?:\.\d+)?)\s*(week|day|hour|minute|second|millisecond)s?\s*", re.I)
# Python's readers take more, such as 'nan' for a number and '0930' for a time.
_SHAPES = {
    "blank": "",
    "code": r"0\d+",
    "number": r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?",
    "date": r"\d{4}-.+",
    "local date": r"(\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}/\d\d?/\d\d?)( .+)?",
    "time": r"\d\d?:.+",
    "duration": r"-?\d.+",
    "flag": ".+",
}


def number(text: str) -> int | float:
    return int(text) if re.fullmatch(r"[+-]?\d{1,38}", text) else float(text)


def read(text: str, kind: str) -> Any:
    """The text as a value of that kind, or None."""
    try:
        return _READERS[kind](text.strip())
    except (ValueError, KeyError, OverflowError):
        return None


@lru_cache
def looks_like(text: str) -> str:
    """A kind of value, "blank", "code" for digits with a leading zero, or "local date"."""
    shapes = (kind for kind, shape in _SHAPES.items() if re.fullmatch(shape, text.strip()))
    return next((kind for kind in shapes if read(text, kind) is not None), "text")


def _date(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _time(text: str) -> time:
    if re.fullmatch("24(:00)+", text):
        return time.max
    return time.fromisoformat("0" * (text[1:2] == ":") + text)


def _duration(text: str) -> timedelta:
    total, position = timedelta(), 0
    while span := _SPAN.match(text, position):
        total, position = total + timedelta(**{f"{span[2].lower()}s": float(span[1])}), span.end()
    if not position:
        raise ValueError(text)
    if rest := text[position:]:  # as in a table's cells: 2 days 03:00:00
        hours, minutes, seconds = map(float, rest.split(":"))
        total += timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return total


_READERS: dict[str, Callable[[str], Any]] = {
    "blank": str,
    "code": str,
    "local date": str,
    "number": number,
    "flag": lambda text: (dict.fromkeys(YES_WORDS, True) | dict.fromkeys(NO_WORDS, False))[
        text.lower()
    ],
    "date": _date,
    "time": _time,
    "duration": _duration,
}
