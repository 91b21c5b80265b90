"""Rules that search with a regular expression."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np
import polars as pl
import regex
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import WeaklyError, warn
from weakly.compute import progress
from weakly.rules.cells import Frame, Shortlist
from weakly.rules.kinds.searches import Search
from weakly.rules.regex import prefilter
from weakly.rules.regex.alphabet import Alphabet
from weakly.rules.regex.translation import NeedsBacktracking, Translation
from weakly.rules.voter import LABEL_KEYS, Span, text_at

SECONDS_A_ROW = 2.0  # for a backtracking pattern, which could otherwise run for ever
_SECONDS_TO_MARK = 0.05
_MAX_REPEATS = 10**5
_POSIX_CLASS = re.compile(
    r"\[(?:\\.|[^\]\\])*\[:\^?(al(num|pha)|ascii|blank|cntrl|x?digit|graph|(low|upp)er|print|punct"
    r"|space|word):\]"
)
_ESCAPE_CLASS_OR_END = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\$(?=[)|]|\Z)", re.S)


class Pattern(Search):
    keys = ("pattern", "column", *LABEL_KEYS)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(keys, classes)
        self.pattern = _checked(text_at(keys, "pattern"))
        self.polars_only: str | None = None
        self.fast: Translation | None = None
        try:
            tree = _parsed(self.pattern)
            self.fast = _for_polars(tree)
            self.needs = prefilter.needs_of(tree, self.pattern)
            if self.fast is None:
                _backtracker(self.pattern, Alphabet())
        except RecursionError:
            raise WeaklyError("the pattern is too deeply nested.") from None
        except (re.error, OverflowError, ValueError) as error:
            if isinstance(error, WeaklyError):
                raise
            self.polars_only, self.needs = _in_polars_syntax(self.pattern), []
            if not _compiles(self.polars_only):
                raise WeaklyError(f"the pattern is not valid: {error}.") from None
        self.backtracks = self.fast is None and self.polars_only is None
        if self.backtracks:
            warn(
                f"Rule {keys['name']!r} runs on a slower path, row by row in Python: its pattern "
                "uses look-around, a back-reference or something else that Polars lacks."
            )

    def vote(self, frame: Frame) -> pl.Expr | NDArray:
        shortlist = frame.shortlists[self]
        if self.polars_only is not None:
            return shortlist.matching(self.polars_only)
        if self.fast is None or not len(shortlist.rows):
            return self._backtracked(shortlist)
        alphabet = shortlist.column.alphabet
        pattern, exceptions = self.fast.pattern(alphabet), self.fast.exceptions(alphabet)
        if exceptions is None:
            return shortlist.matching(pattern)
        odd, plain = shortlist.split(exceptions)
        if not len(found := self._backtracked(odd)):
            return plain.matching(pattern)
        return plain.matching(pattern).append(pl.lit(pl.Series(found))).sort()

    def spans(self, text: str) -> list[Span]:
        try:
            return [m.span() for m in regex.finditer(self.pattern, text, timeout=_SECONDS_TO_MARK)]
        except (TimeoutError, regex.error):  # it voted on another engine, which did better
            return []

    def _backtracked(self, shortlist: Shortlist) -> NDArray:
        if not len(shortlist.rows):
            return shortlist.rows
        rows, column = shortlist.rows, shortlist.column
        compiled, found = _backtracker(self.pattern, column.alphabet), []
        for row, text in zip(rows, column.texts.gather(rows), strict=True):
            progress.checkpoint()
            try:
                if text is not None and compiled.search(text, timeout=SECONDS_A_ROW):
                    found.append(row)
            except TimeoutError:
                raise WeaklyError(
                    f"its pattern took over {SECONDS_A_ROW:g} seconds on row "
                    f"{shortlist.start + row + 1}. Avoid nested repeats such as (a+)+."
                ) from None
        return np.array(found, rows.dtype)


def _checked(pattern: str) -> str:
    limits.check("characters in a pattern", len(pattern))
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]", pattern):
        raise WeaklyError(
            f"the pattern holds the control character {control[0]!r}. In double quotes \\b is a "
            "backspace: write the pattern in single quotes in TOML, or as r'...' in Python."
        )
    if not pattern:
        raise WeaklyError("the pattern is empty, and would match every row.")
    return unicodedata.normalize("NFC", pattern)


@lru_cache(maxsize=4096)
def _parsed(pattern: str) -> Any:
    if _POSIX_CLASS.search(pattern):  # `re` warns of these, and reads them as nobody means them
        raise re.error("a class such as [[:alpha:]] can't stand beside what Polars lacks")
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(pattern)


def _for_polars(tree: Any) -> Translation | None:
    try:
        translation = Translation(tree, backtracks=False)
    except NeedsBacktracking:
        return None
    return translation if _compiles(translation.pattern(Alphabet())) else None


def _compiles(pattern: str) -> bool:
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.PolarsError:
        return False
    return True


@lru_cache(maxsize=256)
def _backtracker(pattern: str, alphabet: Alphabet) -> regex.Pattern[str]:
    if _repeats(_parsed(pattern)) > _MAX_REPEATS:
        raise WeaklyError("the pattern repeats too much to compile.")
    with warnings.catch_warnings(action="ignore"):
        re.compile(pattern)  # it refuses more than its parser does
    return regex.compile(Translation(_parsed(pattern), backtracks=True).pattern(alphabet))


def _repeats(part: Any) -> int:
    """The most copies that `regex` makes of any one part."""
    if not isinstance(part, tuple | list | _parser.SubPattern):
        return 1
    is_repeat = isinstance(part, tuple) and part and str(part[0]).endswith("_REPEAT")
    return (max(part[1][0], 1) if is_repeat else 1) * max(map(_repeats, part), default=1)


def _in_polars_syntax(pattern: str) -> str:
    """For a pattern with what only Polars has, such as \\p{Greek}. Its anchors are still `re`'s."""
    same = {r"\<": "<", r"\>": ">", r"\Z": r"\z"}
    if not re.search(r"\(\?[a-zA-Z]*m", pattern):
        same["$"] = r"\n?\z"
    return _ESCAPE_CLASS_OR_END.sub(lambda match: same.get(match[0], match[0]), pattern)
