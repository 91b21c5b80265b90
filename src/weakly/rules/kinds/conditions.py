"""Rules with SQL conditions on one row: `when` and `cases`."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
import polars as pl

from weakly.base import limits
from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import UNKNOWN
from weakly.rules.cells import Frame, LazyColumn
from weakly.rules.sql import grammar
from weakly.rules.sql.columns import Typer, Use
from weakly.rules.sql.grammar import unquoted
from weakly.rules.sql.values import COMPARISONS, FUNCTIONS
from weakly.rules.vote_column import VoteColumn
from weakly.rules.voter import LABEL_KEYS, Span, Voter, check_keys, text_at, vote_code
from weakly.tables import Table, View

_KEYWORDS = {"and", "between", "false", "ilike", "in", "is", "like", "not", "null", "or", "true"}
_SUBQUERY = {"select", "exists"}
_NAME = re.compile(r""""(?:[^"]|"")+"|[^\W\d]\w*""")
_TOKEN = re.compile(
    rf"""\s*('(?:[^']|'')*'|(?:{_NAME.pattern})(?:\.(?:{_NAME.pattern}))*"""
    r"""|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|<=|>=|<>|!=|==|[-+*/%=<>(),])"""
)
_BARE_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d)\b")
_TYPE_NAMES = {"date", "time", "timestamp", "interval"}
_OPERATORS = {*COMPARISONS, *"+-*/%", "IN", "LIKE", "ILIKE", "BETWEEN", "AND", "OR", "NOT", "IS"}


class Cases(Voter):
    keys: ClassVar[tuple[str, ...]] = ("cases",)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        cases = keys["cases"]
        if not (cases and isinstance(cases, list) and all(isinstance(c, Mapping) for c in cases)):
            raise WeaklyError("`cases` must be a list of { when = ..., label = ... }.")
        limits.check("cases in a rule", len(cases))
        for case in cases:
            check_keys(case, ("when", *LABEL_KEYS))
        self.conditions = [Condition(text_at(case, "when")) for case in cases]
        self.says, self.k = [vote_code(case, classes) for case in cases], len(classes)
        self.columns = {name: "any" for each in self.conditions for name in each.columns}
        self.strings = {text for condition in self.conditions for text in condition.strings}

    def views(self, table: Table, conventions: Mapping[str, str]) -> Mapping[str, View]:
        """One for each use of a column. Kinds that don't fit are refused before any row votes."""
        typers = {n: Typer(table, n, self.strings, conventions) for n in self.columns or ()}
        for name in typers:
            table.find(name)
        try:
            return self._views(typers)
        except WeaklyError:  # a column with no value may have been given any type
            filled = {name: typer for name, typer in typers.items() if not typer.is_empty()}
            if len(filled) == len(typers):
                raise
        return self._views(filled)

    def _views(self, typers: Mapping[str, Typer]) -> dict[str, View]:
        """Parse on no rows, to learn how each column is used."""
        views: dict[str, View] = {}

        def no_cells(name: str, use: Use) -> LazyColumn | None:
            if name not in typers:
                return None
            if (key := _key(name, use)) not in views:
                views[key] = typers[name].view(use)
            return typers[name].stand_in(views[key])

        for condition in self.conditions:
            grammar.parse(condition.tokens, no_cells)
        return views

    def vote(self, frame: Frame) -> pl.Expr | VoteColumn:
        cases = list(self._cases(frame))
        if not self.multilabel or len(cases) < 2:
            votes = (pl.when(test).then(pl.lit(code, pl.Int16)) for test, code in cases)
            return pl.coalesce(*votes, pl.lit(UNKNOWN, pl.Int16))
        by_class: dict[int, list[pl.Expr]] = {}
        for test, code in cases:
            has_it = pl.lit(code < self.k, pl.Float32)
            by_class.setdefault(code % self.k, []).append(pl.when(test).then(has_it))
        first = pl.select(pl.coalesce(each).alias(str(code)) for code, each in by_class.items())
        proba = np.broadcast_to(first.to_numpy(), (frame.height, len(by_class)))
        return VoteColumn.by_class(proba, list(by_class), self.k)

    def _cases(self, frame: Frame) -> Iterator[tuple[pl.Expr, int]]:
        """The test and the vote of each case that can hold."""

        def cells(name: str, use: Use) -> LazyColumn | None:
            return frame.columns.get(_key(name, use))

        tests, is_caught = [], False
        for condition, code in zip(self.conditions, self.says, strict=True):
            test = grammar.parse(condition.tokens, cells)
            if condition.columns:
                tests.append(test)
            elif is_caught or not pl.select(test).item():
                continue
            elif self.multilabel:  # no earlier case holds, or met a missing value
                test = pl.all_horizontal(True, *(~earlier for earlier in tests))
            else:  # a catch-all must not catch a missing value
                test = pl.all_horizontal(True, *(earlier.is_not_null() for earlier in tests))
                is_caught = True
            yield test, code

    def spans(self, text: str) -> list[Span]:
        return [(0, len(text))]


class When(Cases):
    keys = ("when", *LABEL_KEYS)
    needs_label = True

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__({"cases": [{k: v for k, v in keys.items() if k in self.keys}]}, classes)


class Condition:
    def __init__(self, text: str) -> None:
        limits.check("characters in a condition", len(text))
        self.tokens = _tokens(unicodedata.normalize("NFC", text))
        self.strings = {unquoted(token) for token in self.tokens if token[0] == "'"}
        self.columns = [unquoted(token) for token in self.tokens if token[0] == '"']
        try:
            grammar.parse(self.tokens, lambda name, use: None)
        except WeaklyError as error:
            raise WeaklyError(f"can't read the condition {text[:80]!r}: {error}") from None


def _key(name: str, use: Use) -> str:
    return repr((name, *use))


def _tokens(text: str) -> list[str]:
    """Keywords in upper case, functions in lower case, and every column in double quotes."""
    raw, position, end = [], 0, len(text.rstrip())
    while position < end:
        if not (match := _TOKEN.match(text, position)):
            raise WeaklyError(
                f"can't read the condition at {text[position:].strip()[:30]!r}. "
                "Column names go in double quotes, and text in single ones."
            )
        if date := _BARE_DATE.match(text, position):  # which would be a subtraction
            raise WeaklyError(f"a date goes in single quotes: '{date[1]}'.")
        raw.append(match[1])
        position = match.end()
    tokens = [
        _screened(token, following)
        for token, following in zip(raw, [*raw[1:], ""], strict=False)
        # In DATE '2026-01-31' the name adds nothing: quoted text takes the type that it meets.
        if not (token.lower() in _TYPE_NAMES and following.startswith("'"))
    ]
    depths = list(accumulate((token == "(") - (token == ")") for token in tokens))
    if not depths or min(depths) < 0 or depths[-1]:
        raise WeaklyError(f"the condition {text[:80]!r} is empty or has an unmatched bracket.")
    limits.check("levels of nesting", max(depths))
    limits.check("operators in a condition", sum(token in _OPERATORS for token in tokens))
    return tokens


def _screened(token: str, following: str) -> str:
    word = token.lower()
    if word in _SUBQUERY:
        raise WeaklyError("a condition is about one row, and may hold no subquery.")
    if word in _KEYWORDS:
        return token.upper()
    if not _NAME.match(token):
        return token
    if following != "(":  # meta.score and meta."top score" each name one column
        parts = (part[1:-1] if part[0] == '"' else part for part in _NAME.findall(token))
        return f'"{".".join(parts)}"'
    if word not in FUNCTIONS:
        raise WeaklyError(f"a condition can't call {token}(). {nearest(word, sorted(FUNCTIONS))}")
    return word
