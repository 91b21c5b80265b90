"""Rules with SQL conditions on one row: `when` and `cases`."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar

import polars as pl

from weakly.base import limits
from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import UNKNOWN
from weakly.rules.cells import Frame
from weakly.rules.sql import grammar
from weakly.rules.sql.grammar import unquoted
from weakly.rules.sql.values import FUNCTIONS
from weakly.rules.voter import LABEL_KEYS, Span, Voter, check_keys, merged, text_at, vote_code

_KEYWORDS = {"and", "between", "false", "ilike", "in", "is", "like", "not", "null", "or", "true"}
_SUBQUERY = {"select", "exists"}
_TOKEN = re.compile(
    r"""\s*('(?:[^']|'')*'|"(?:[^"]|"")+"|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[^\W\d]\w*"""
    r"""|<=|>=|<>|!=|==|[-+*/%=<>(),])"""
)
_TYPE_NAMES = {"date", "time", "timestamp", "interval"}
_COMPARISONS = {"<", "<=", ">", ">=", "=", "==", "<>", "!=", "IN", "LIKE", "ILIKE", "BETWEEN"}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_COPYING = {"BETWEEN", "IN", "IS", "LIKE", "ILIKE", "/", "%", *FUNCTIONS}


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
        self.says = [vote_code(case, classes) for case in cases]
        self.columns = merged([condition.columns for condition in self.conditions])
        self.strings = {text for condition in self.conditions for text in condition.strings}

    def vote(self, frame: Frame) -> pl.Expr:
        columns = {name: frame[name].values for name in self.columns or ()}
        tests: list[pl.Expr] = []
        for condition in self.conditions:
            test = grammar.parse(condition.tokens, columns)
            if tests and not condition.columns:  # a catch-all must not catch a missing value
                test &= pl.all_horizontal(earlier.is_not_null() for earlier in tests)
            tests.append(test)
        votes = (
            pl.when(test).then(pl.lit(code, pl.Int16))
            for test, code in zip(tests, self.says, strict=True)
        )
        return pl.coalesce(*votes, UNKNOWN)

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
        self.columns = {
            unquoted(token): _expected_kind(self.tokens, i)
            for i, token in enumerate(self.tokens)
            if token[0] == '"'
        }
        try:
            grammar.parse(self.tokens, {})
        except WeaklyError as error:
            raise WeaklyError(f"can't read the condition {text[:80]!r}: {error}") from None


def _tokens(text: str) -> list[str]:
    """Keywords in upper case, functions in lower case, and every column in double quotes."""
    raw, position, end = [], 0, len(text.rstrip())
    while position < end:
        if not (match := _TOKEN.match(text, position)):
            raise WeaklyError(
                f"can't read the condition at {text[position:].strip()[:30]!r}. "
                "Column names go in double quotes, and text in single ones."
            )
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
    operators = _COMPARISONS | _ARITHMETIC | {"AND", "OR", "NOT", "IS"}
    limits.check("operators in a condition", sum(token in operators for token in tokens))
    limits.check("terms in a condition, written out", _expanded_size(tokens))
    return tokens


def _expanded_size(tokens: list[str]) -> int:
    """A bound on the parsed size: `x BETWEEN a AND b` holds x twice, so nesting it doubles it."""
    groups = [_Group()]
    for token in tokens:
        group = groups[-1]
        if token == "(":
            groups.append(_Group())
        elif token == ")":
            groups.pop()
            groups[-1].term += group.size
        elif token in ("OR", ",") or (token == "AND" and not group.in_between):
            groups[-1] = _Group(done=group.size)
        else:
            group.term += 1
            group.copies *= 3 if token in _COPYING else 1
            group.in_between = token == "BETWEEN" or (group.in_between and token != "AND")
    return groups[0].size


@dataclass
class _Group:
    """What stands within one pair of brackets: its finished terms, and the current one."""

    done: int = 0
    term: int = 0
    copies: int = 1
    in_between: bool = False

    @property
    def size(self) -> int:
        return self.done + self.term * self.copies


def _screened(token: str, following: str) -> str:
    word = token.lower()
    if word in _SUBQUERY:
        raise WeaklyError("a condition is about one row, and may hold no subquery.")
    if word in _KEYWORDS:
        return token.upper()
    if token[0] in "'\"" or not (token[0].isalpha() or token[0] == "_"):
        return token
    if following != "(":
        return f'"{token}"'
    if word not in FUNCTIONS:
        raise WeaklyError(f"a condition can't call {token}(). {nearest(word, sorted(FUNCTIONS))}")
    return word


def _expected_kind(tokens: list[str], i: int) -> str:
    """What the column at `i` must hold, going by what it is compared with."""
    before = tokens[max(i - 2, 0) : i][::-1]
    after = [token for token in tokens[i + 1 : i + 6] if token not in ("NOT", "(")]
    if before[:1] == ["("] and before[1:] and before[1] in ("length", "lower", "upper", "trim"):
        return "text"
    if after[:1] in (["LIKE"], ["ILIKE"]):
        return "text"
    for side in (after, before):
        if len(side) > 1 and side[0] in _COMPARISONS | _ARITHMETIC | {"IS"}:
            other = side[2] if side[1] == "-" and side[2:] else side[1]
            if other[0] == "'":
                return "quoted"
            if other in ("TRUE", "FALSE"):
                return "flag"
            if other[0] in "0123456789.":
                return "number"
    alone = set(before[:1] + after[:1]) <= {"AND", "OR", "NOT"}
    return "flag" if alone else "any"
