"""A rule's `when`: a SQL condition on one row.

Polars' parser would run a subquery, and with it read any file, so the text is screened first.
"""

import re
import unicodedata
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from weakly import limits
from weakly.errors import WeaklyError, first_line, nearest

FUNCTIONS = {"abs", "ceil", "coalesce", "floor", "length", "lower", "round", "trim", "upper"}
_KEYWORDS = {"and", "between", "false", "ilike", "in", "is", "like", "not", "null", "or", "true"}
_SUBQUERY = {"select", "exists"}
_TOKEN = re.compile(
    r"""\s*('(?:[^']|'')*'|"(?:[^"]|"")+"|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[^\W\d]\w*"""
    r"""|<=|>=|<>|!=|==|[-+*/%=<>(),])"""
)
_ISO_DATE = re.compile(r"'\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?'")
_COMPARISONS = {"<", "<=", ">", ">=", "=", "==", "<>", "!=", "IN", "LIKE", "ILIKE", "BETWEEN"}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_COPYING = {"BETWEEN", "IN", "IS", "LIKE", "ILIKE", "/", "%", *FUNCTIONS}


class Condition:
    def __init__(self, text: str) -> None:
        limits.check("characters in a condition", len(text))
        self.tokens = _tokens(unicodedata.normalize("NFC", text))
        self.strings = {_unquoted(token) for token in self.tokens if token[0] == "'"}
        self.columns = {
            _unquoted(token): _expected_kind(self.tokens, i)
            for i, token in enumerate(self.tokens)
            if token[0] == '"'
        }
        try:
            self.expression(pl.Schema())
        except pl.exceptions.PolarsError as error:
            raise WeaklyError(
                f"can't read the condition {text[:80]!r}: {first_line(error)}"
            ) from None

    def expression(self, schema: pl.Schema) -> pl.Expr:
        words, after_date = [], False
        for token in self.tokens:
            if token[0] == '"':
                after_date = schema.get(_unquoted(token)) in (pl.Date, pl.Datetime)
            words.append(f"TIMESTAMP {token}" if after_date and _ISO_DATE.match(token) else token)
        return pl.sql_expr(f"({' '.join(_with_safe_division(words))})")


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0])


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
    tokens = list(map(_screened, raw, [*raw[1:], ""]))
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
        if token[0] == '"' and (following == "(" or re.fullmatch(r'"(\*|\^.*\$)"', token, re.S)):
            raise WeaklyError(f"{token} can't be used as a column here.")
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


def _with_safe_division(tokens: list[str]) -> list[str]:
    """Divide as fractions, and by zero to null: 0 / 0 is NaN, which Polars ranks above all."""
    tokens = list(tokens)
    for i in reversed([i for i, token in enumerate(tokens) if token in ("/", "%")]):
        end, depth = i, 0
        for end in range(i + 1, len(tokens)):
            depth += (tokens[end] == "(") - (tokens[end] == ")")
            if depth == 0 and tokens[end] not in FUNCTIONS | {"+", "-"}:
                break
        divisor = " ".join(tokens[i + 1 : end + 1])
        tokens[i : end + 1] = ["* 1.0 /" if tokens[i] == "/" else "%", f"nullif({divisor}, 0)"]
    return tokens
