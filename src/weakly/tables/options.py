"""What a user can say about a file that the file can't say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    decimal: str | None = None  # "point" or "comma"
    dates: str | None = None  # "dmy" or "mdy"
    separator: str | None = None
    encoding: str | None = None
    worksheet: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)  # "number", "date", "flag" or "text"
    missing: tuple[str, ...] = ()  # further spellings of a missing value
    query: str | None = None  # of a database file
