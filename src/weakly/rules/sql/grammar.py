"""The grammar of a condition, by recursive descent.

Polars' own SQL parser would run a subquery, and with it read any file, and its arithmetic is not
SQL's.
"""

from collections import deque
from collections.abc import Callable, Sequence

import polars as pl

from weakly.base.errors import WeaklyError
from weakly.rules.sql import literals, values
from weakly.rules.sql.values import COMPARISONS, FUNCTIONS, Cells, Column, Operand

_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}


def parse(tokens: Sequence[str], cells: Cells) -> pl.Expr:
    parser = _Parser(deque(tokens), cells)
    try:
        condition = parser.disjunction()
    except RecursionError:
        raise WeaklyError("it is nested too deeply.") from None
    if parser.tokens:
        raise WeaklyError(f"it should end before {parser.tokens[0]}.")
    return values.as_kind(condition, "flag").expr


def unquoted(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0])


class _Parser:
    """One method for each level of precedence, from the loosest."""

    def __init__(self, tokens: deque[str], cells: Cells) -> None:
        self.tokens, self.cells = tokens, cells

    def disjunction(self) -> Operand:
        return values.combined(pl.any_horizontal, self._separated("OR", self._conjunction))

    def _conjunction(self) -> Operand:
        return values.combined(pl.all_horizontal, self._separated("AND", self._negation))

    def _negation(self) -> Operand:
        return values.negated(self._negation()) if self._take("NOT") else self._comparison()

    def _comparison(self) -> Operand:
        left = self._sum()
        while word := self._take(*COMPARISONS, "IS", "NOT", "IN", "BETWEEN", "LIKE", "ILIKE"):
            is_negated = word == "NOT" or (word == "IS" and bool(self._take("NOT")))
            if word == "NOT":
                word = self._expect("IN", "BETWEEN", "LIKE", "ILIKE")
            left = self._predicate(word, left)
            left = values.negated(left) if is_negated else left
        return left

    def _predicate(self, word: str, left: Operand) -> Operand:
        match word:
            case "IS":
                return values.is_constant(left, _CONSTANTS[self._expect(*_CONSTANTS)])
            case "IN":
                return values.is_among(left, self._arguments())
            case "BETWEEN":
                low, _, high = self._sum(), self._expect("AND"), self._sum()
                ends = [values.compared(">=", left, low), values.compared("<=", left, high)]
                return values.combined(pl.all_horizontal, ends)
            case "LIKE" | "ILIKE":
                return values.is_like(left, self._sum(), ignore_case=word == "ILIKE")
        return values.compared(word, left, self._sum())

    def _sum(self) -> Operand:
        left = self._product()
        while sign := self._take("+", "-"):
            left = values.calculated(sign, left, self._product())
        return left

    def _product(self) -> Operand:
        left = self._signed()
        while sign := self._take("*", "/", "%"):
            left = values.calculated(sign, left, self._signed())
        return left

    def _signed(self) -> Operand:
        sign = self._take("+", "-")
        value = self._signed() if sign else self._operand()
        return values.opposite(value) if sign == "-" else value

    def _operand(self) -> Operand:
        if self._take("("):
            value, _ = self.disjunction(), self._expect(")")
            return value
        if not self.tokens:
            raise WeaklyError("it ends too soon.")
        token = self.tokens.popleft()
        if token in FUNCTIONS:
            return values.called(token, self._arguments())
        if token in _CONSTANTS:
            return values.literal(_CONSTANTS[token])
        if token[0] == "'":
            return values.literal(unquoted(token))
        if token[0] == '"':
            return Column(unquoted(token), self.cells)
        if token[0].isdigit() or token[0] == ".":
            return values.literal(literals.number(token))
        raise WeaklyError(f"a column or a value should stand in place of {token}.")

    def _arguments(self) -> list[Operand]:
        self._expect("(")
        arguments, _ = self._separated(",", self.disjunction), self._expect(")")
        return arguments

    def _separated(self, separator: str, read: Callable[[], Operand]) -> list[Operand]:
        items = [read()]
        while self._take(separator):
            items.append(read())
        return items

    def _take(self, *choices: str) -> str | None:
        return self.tokens.popleft() if self.tokens and self.tokens[0] in choices else None

    def _expect(self, *choices: str) -> str:
        if token := self._take(*choices):
            return token
        place = f"before {self.tokens[0]}" if self.tokens else "at the end"
        raise WeaklyError(f"{' or '.join(choices)} is missing {place}.")
