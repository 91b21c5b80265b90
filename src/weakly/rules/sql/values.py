"""What the operators and functions of a condition mean: SQL's types and arithmetic, in Polars."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import polars as pl

from weakly.base.errors import WeaklyError
from weakly.rules.cells import LazyColumn
from weakly.rules.sql import literals
from weakly.rules.sql.columns import Use

COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"=": operator.eq, "==": operator.eq, "<>": operator.ne, "!=": operator.ne},
}
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_ON_TEXT: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "lower": lambda text: text.str.to_lowercase(),
    "upper": lambda text: text.str.to_uppercase(),
    "trim": lambda text: text.str.strip_chars(),
    "length": lambda text: text.str.len_chars().cast(pl.Int64),
}
FUNCTIONS = {*_ON_TEXT, "abs", "ceil", "floor", "round", "coalesce"}

# Each kind of value, with its type and an example for messages.
_KINDS: dict[str, tuple[Any, str]] = {
    "number": (pl.Int64, "5"),
    "text": (pl.String, "'abc'"),
    "flag": (pl.Boolean, "TRUE"),
    "date": (pl.Datetime("us"), "'2026-01-31' or '2026-01-31 09:30'"),
    "time": (pl.Time, "'09:30'"),
    "duration": (pl.Duration("us"), "'30 days' or '2 hours 15 minutes'"),
}
_LITERALS = {bool: "flag", int: "number", float: "number", str: "text", type(None): "null"}
_LITERALS |= {datetime: "date", time: "time", timedelta: "duration"}
# The kind of each result that is not from two numbers.
_RESULTS = {
    **{("date", sign, "duration"): "date" for sign in "+-"},
    **{("duration", sign, "duration"): "duration" for sign in "+-"},
    **{("duration", sign, "number"): "duration" for sign in "*/"},
    ("duration", "+", "date"): "date",
    ("number", "*", "duration"): "duration",
    ("date", "-", "date"): "duration",
    ("time", "-", "time"): "duration",
    ("duration", "/", "duration"): "number",
}
_LONG_LIST = 50  # a longer one is searched by hash
_MOST_IN_64_BITS = 2**63 - 1
_MOST_TERMS = 250  # in an expression that is left for Polars to compute

# Gives a column by its name. None counts as null, which suits any type.
Cells = Callable[[str, Use], LazyColumn | None]


class Value(NamedTuple):
    expr: pl.Expr
    kind: str  # one of _KINDS, "null", or the name of a type that can only be tested for null
    constant: Any = None  # if it was written out
    bound: float = math.inf  # on its size, if it is known to be a whole number
    terms: int = 1  # in `expr`
    name: str | None = None  # of the column from which it has its kind


class Column(NamedTuple):
    """One that is named, and is read once the operator beside it is known."""

    name: str
    cells: Cells

    def read(self, use: Use) -> Value:
        cells = self.cells(self.name, use)
        if cells is None:
            return _NULL
        if cells not in _made:
            _made[cells] = _of_cells(cells.values)
        return _made[cells]._replace(name=self.name)


Operand = Value | Column
_NULL = Value(pl.lit(None), "null")
_made: WeakKeyDictionary[LazyColumn, Value] = WeakKeyDictionary()  # for all rules on those cells


def literal(constant: Any) -> Value:
    bound = abs(constant) if type(constant) is int else math.inf
    return Value(pl.lit(constant), _LITERALS[type(constant)], constant, bound)


def _of_cells(cells: pl.Series) -> Value:
    expr, dtype = pl.lit(cells), cells.dtype  # `pl.col` would take some names for patterns
    if dtype.is_integer():
        ends: list[Any] = [cells.min() or 0, cells.max() or 0]
        return Value(expr, "number", bound=max(map(abs, ends)))
    if dtype.is_numeric():
        if isinstance(dtype, pl.Decimal):
            expr = expr.cast(pl.Float64 if dtype.scale else pl.Int128)
        elif dtype == pl.Float32:  # as it prints, so that 0.1 is the 0.1 of a condition
            expr = expr.cast(pl.String).cast(pl.Float64)
        return Value(expr, "number")
    if dtype in (pl.Date, pl.Datetime):
        return Value(expr.cast(pl.Datetime("us")), "date")
    kind = next((kind for kind, (held, _) in _KINDS.items() if dtype == held.base_type()), None)
    return Value(expr.cast(_KINDS[kind][0]), kind) if kind else Value(expr, str(dtype))


def _result(expr: pl.Expr, kind: str, *operands: Value) -> Value:
    """`operands` lists each as often as `expr` holds it.

    `a / b` holds b twice, so nesting would double an expression again and again. A large one is
    computed now instead. So is all that is built on it, which lets go of its cells.
    """
    terms = 1 + sum(each.terms for each in operands)
    if terms > _MOST_TERMS:
        cells = pl.select(expr).to_series()
        expr, terms = pl.lit(cells).first() if len(cells) == 1 else pl.lit(cells), _MOST_TERMS
    names = [each.name for each in operands if each.name and each.kind == kind != "flag"]
    return Value(expr, kind, terms=terms, name=names[0] if names else None)


def _joined(how: Callable[[list[pl.Expr]], pl.Expr], values: Iterable[Value], kind: str) -> Value:
    """A few at a time, or Polars would hold the cells of every item in a long list at once."""
    held: list[Value] = []
    for value in values:
        if len(held) == _LONG_LIST:
            held = [_joined(how, held, kind)]
        held.append(value)
    return _result(how([each.expr for each in held]), kind, *held)


def _read(operand: Operand, kind: str | None = None, is_ordered: bool = False) -> Value:
    return operand.read(Use(kind, None, is_ordered)) if isinstance(operand, Column) else operand


def as_kind(operand: Operand, kind: str) -> Value:
    value = _read(operand, kind)
    if (converted := _converted(value, kind)) is None:
        wanted = "true or false" if kind == "flag" else f"a {kind}, such as {_KINDS[kind][1]},"
        raise WeaklyError(f"{wanted} should stand in place of {_described(value)}.{_hint(value)}")
    return converted


def combined(how: Callable[[list[pl.Expr]], pl.Expr], operands: Sequence[Operand]) -> Operand:
    if len(operands) == 1:
        return operands[0]
    return _joined(how, (as_kind(each, "flag") for each in operands), "flag")


def negated(operand: Operand) -> Value:
    flag = as_kind(operand, "flag")
    return _result(~flag.expr, "flag", flag)


def opposite(operand: Operand) -> Value:
    if isinstance(operand, Value) and operand.kind == "number" and operand.constant is not None:
        return literal(-operand.constant)
    return calculated("*", operand, literal(-1))


def compared(sign: str, left: Operand, right: Operand) -> Value:
    a, b = _of_one_kind([left, right], is_ordered=sign in ("<", "<=", ">", ">="))
    return _result(COMPARISONS[sign](a.expr, b.expr), "flag", a, b)


def is_constant(operand: Operand, constant: bool | None) -> Value:
    value = _read(operand) if constant is None else as_kind(operand, "flag")
    test = value.expr.is_null() if constant is None else value.expr.eq_missing(constant)
    return _result(test, "flag", value)


def is_among(operand: Operand, operands: Sequence[Operand]) -> Value:
    value, *choices = _of_one_kind([operand, *operands], is_ordered=False)
    constants = [each.constant for each in choices]
    if len(choices) <= _LONG_LIST or None in constants:
        tests = (_result(value.expr == each.expr, "flag", value, each) for each in choices)
        return _joined(pl.any_horizontal, tests, "flag")
    listed = pl.lit(pl.Series(constants, strict=False))
    # Each side takes the type that holds both.
    sought, listed = value.expr.fill_null(listed.first()), listed.fill_null(value.expr.first())
    test = pl.when(value.expr.is_not_null()).then(sought.is_in(listed.implode()))
    return _result(test, "flag", *[value] * 3)


def is_like(operand: Operand, pattern: Operand, ignore_case: bool) -> Value:
    if isinstance(pattern, Column) or not isinstance(pattern.constant, str):
        raise WeaklyError("LIKE needs a pattern in single quotes.")
    body = pl.escape_regex(pattern.constant).replace("%", ".*").replace("_", ".")
    text = as_kind(operand, "text")
    return _result(text.expr.str.contains(f"(?s{'i' * ignore_case})^{body}$"), "flag", text)


def calculated(sign: str, one: Operand, other: Operand) -> Value:
    left, right = _to_calculate(one, other), _to_calculate(other, one)
    if "null" in (left.kind, right.kind):
        return _NULL
    if sign in "+-*" and max(left.bound, right.bound) < _MOST_IN_64_BITS:
        bound = left.bound * right.bound if sign == "*" else left.bound + right.bound
        if bound < _MOST_IN_64_BITS:  # several times as fast as in 128
            result = _OPERATORS[sign](left.expr.cast(pl.Int64), right.expr.cast(pl.Int64))
            return _result(result, "number", left, right)._replace(bound=bound)
    for left_kind, right_kind, kind in [
        ("number", "number", "number"),
        *((a, b, kind) for (a, its_sign, b), kind in _RESULTS.items() if its_sign == sign),
    ]:
        a, b = _converted(left, left_kind), _converted(right, right_kind)
        if a is not None and b is not None:
            return _result(_arithmetic(sign, a, b), kind, *[a, b] * (1 + (sign in "/%")))
    sum_ = f"{_described(left)} {sign} {_described(right)}"
    raise WeaklyError(f"can't compute {sum_}.{_hint(left, right, is_sum=True)}")


def _to_calculate(operand: Operand, other: Operand) -> Value:
    """Text can't be calculated with, so its column must hold numbers, or dates beside a date."""
    if isinstance(other, Value) and other.kind == "number":
        return _read(operand, "number")
    if (own := _read(operand, is_ordered=True)).kind != "text":
        return own
    return _read(operand, "date" if _read(other, is_ordered=True).kind == "date" else "number")


def _arithmetic(sign: str, left: Value, right: Value) -> pl.Expr:
    a, b = left.expr, right.expr
    if left.kind == right.kind == "number" and sign in "+-*":
        a = a + pl.lit(0, pl.Int128)  # whole numbers get a sign and room to grow; fractions stay
    if sign in "/%":  # 0 / 0 would be NaN, which Polars ranks above all
        b = pl.when(b != (0 if right.kind == "number" else timedelta())).then(b)
    if sign == "%":  # in SQL a remainder has the sign of what was divided
        return a.sign() * (a.abs() % b.abs())
    return _OPERATORS[sign](a, b)


def called(name: str, arguments: Sequence[Operand]) -> Value:
    if name == "coalesce":
        values = _of_one_kind(arguments, is_ordered=True)
        return _joined(pl.coalesce, values, values[0].kind)
    operand, *others = arguments
    if len(others) > (name == "round"):
        raise WeaklyError(f"{name}() has too many arguments.")
    value = _read(operand, "text" if name in _ON_TEXT else "number")
    if value.kind == "null":
        return value
    if name in _ON_TEXT:
        text = as_kind(value, "text")
        return _result(_ON_TEXT[name](text.expr), "number" if name == "length" else "text", text)
    if name == "abs" and value.kind == "duration":
        return _result(value.expr.abs(), "duration", value)
    numbers = as_kind(value, "number").expr
    if name != "round":
        return _result(getattr(numbers, name)(), "number", value)
    digits = _read(others[0]).constant if others else 0
    if type(digits) is not int or abs(digits) > 30:
        raise WeaklyError("round() takes a whole number of digits, from -30 to 30.")
    if digits >= 0:
        return _result(numbers.round(digits, "half_away_from_zero"), "number", value)
    unit = 10.0**-digits
    return _result((numbers / unit).round(0, "half_away_from_zero") * unit, "number", value)


def _of_one_kind(operands: Sequence[Operand], is_ordered: bool) -> list[Value]:
    """Text and NULL take the kind of the others, and a flag among numbers is 0 or 1."""
    values = _read_together(operands, is_ordered)
    first = _leading(values)
    if first.kind == "null":
        return values
    results = []
    for operand, value in zip(operands, values, strict=True):
        if value.kind == "text" != first.kind and first.kind in _KINDS:
            value = _read(operand, first.kind)
        if first.kind not in _KINDS or (converted := _converted(value, first.kind)) is None:
            pair = f"{_described(first)} with {_described(value)}"
            raise WeaklyError(f"can't compare {pair}.{_hint(first, value)}")
        results.append(converted)
    return results


def _leading(values: Sequence[Value]) -> Value:
    return min(values, key=lambda each: {"null": 3, "text": 2, "flag": 1}.get(each.kind, 0))


def _read_together(operands: Sequence[Operand], is_ordered: bool) -> list[Value]:
    given = [each for each in operands if isinstance(each, Value)]
    first = _leading([*given, _NULL])
    if first.kind == "text":
        texts = [each.constant for each in given if each.kind == "text"]
        is_ordered &= texts != [""]  # `x > ''` only asks whether x is filled
        looks = {literals.looks_like(text or "") for text in texts}
        looks = {"code"} if looks == {"code", "number"} else looks
        use = Use(None, looks.pop() if len(looks) == 1 else "text", is_ordered)
    elif first.kind == "flag" and first.constant is None:
        use = Use("number")  # which reads flags too
    else:
        use = Use(first.kind) if first.kind in _KINDS else Use(is_ordered=is_ordered)
    return [each.read(use) if isinstance(each, Column) else each for each in operands]


def _converted(value: Value, kind: str) -> Value | None:
    if value.kind == kind:
        return value
    if value.kind == "null" or (value.kind, kind) == ("flag", "number"):
        return _result(value.expr.cast(_KINDS[kind][0]), kind, value)
    constant = literals.read(value.constant, kind) if isinstance(value.constant, str) else None
    return None if constant is None else literal(constant)


def _hint(*values: Value, is_sum: bool = False) -> str:
    """The sentences that say which columns are of the wrong kind, and what to do."""
    held = {each.name: each.kind for each in values if each.name}
    hint = "".join(
        f" Column {name!r} holds {kind}{'s' * (kind in _KINDS and kind != 'text')}."
        for name, kind in held.items()
    )
    kinds = [each.kind for each in values] + [
        literals.looks_like(each.constant) for each in values if isinstance(each.constant, str)
    ]
    if {"date", "local date"} & set(kinds) and "number" in held.values():
        return (
            f"{hint} If they are Excel's day numbers, format them as dates there, or compare them "
            "with a number: 2026-01-31 is day 46053."
        )
    for kind in ("date", "time", "duration"):
        if kind in kinds[: len(values)]:
            kind = "duration" if is_sum else kind
            return f"{hint} Write a {kind} as {_KINDS[kind][1]}."
    if "text" in kinds and (numbers := [name for name in held if held[name] == "number"]):
        return f"{hint} If they are codes, pass --type '{numbers[0]}=text'."
    return hint


def _described(value: Value) -> str:
    if value.constant is not None:
        return repr(value.constant)
    return value.kind if value.kind == "text" else f"a {value.kind}"
