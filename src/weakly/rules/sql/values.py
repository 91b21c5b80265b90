"""What the operators and functions of a condition mean: SQL's types and arithmetic, in Polars."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any, NamedTuple

import polars as pl

from weakly.base.errors import WeaklyError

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
_SPAN = re.compile(r"\s*(-?\d+(?:\.\d+)?)\s*(week|day|hour|minute|second|millisecond)s?\s*", re.I)
_LONG_LIST = 50  # a longer one is searched by hash
_MOST_IN_64_BITS = 2**63 - 1


class Value(NamedTuple):
    expr: pl.Expr
    kind: str  # one of _KINDS, "null", or the name of a type that can only be tested for null
    constant: Any = None  # if it was written out
    bound: float = math.inf  # on its size, if it is known to be a whole number


def literal(constant: Any) -> Value:
    kinds = {bool: "flag", int: "number", float: "number", str: "text", type(None): "null"}
    kinds |= {datetime: "date", time: "time", timedelta: "duration"}
    bound = abs(constant) if type(constant) is int else math.inf
    return Value(pl.lit(constant), kinds[type(constant)], constant, bound)


def number(text: str) -> int | float:
    return int(text) if re.fullmatch(r"-?\d{1,38}", text) else float(text)


def column(cells: pl.Series | None) -> Value:
    if cells is None or not cells.count():  # with no value, it may have been given any type
        return literal(None)
    expr, dtype = pl.lit(cells), cells.dtype  # `pl.col` would take some names for patterns
    if dtype.is_integer():
        ends: list[Any] = [cells.min(), cells.max()]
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


def as_kind(value: Value, kind: str) -> pl.Expr:
    if (converted := _converted(value, kind)) is None:
        wanted = "true or false" if kind == "flag" else f"a {kind}, such as {_KINDS[kind][1]},"
        raise WeaklyError(f"{wanted} should stand in place of {_described(value)}.")
    return converted.expr


def combined(how: Callable[[list[pl.Expr]], pl.Expr], flags: Sequence[Value]) -> Value:
    if len(flags) == 1:
        return flags[0]
    return Value(how([as_kind(each, "flag") for each in flags]), "flag")


def negated(flag: Value) -> Value:
    return Value(~as_kind(flag, "flag"), "flag")


def opposite(value: Value) -> Value:
    if value.kind == "number" and value.constant is not None:
        return literal(-value.constant)
    return calculated("*", value, literal(-1))


def compared(sign: str, left: Value, right: Value) -> Value:
    left, right = _of_one_kind([left, right])
    return Value(COMPARISONS[sign](left.expr, right.expr), "flag")


def is_constant(value: Value, constant: bool | None) -> Value:
    if constant is None:
        return Value(value.expr.is_null(), "flag")
    return Value(as_kind(value, "flag").eq_missing(constant), "flag")


def is_among(value: Value, choices: Sequence[Value]) -> Value:
    value, *choices = _of_one_kind([value, *choices])
    constants = [each.constant for each in choices]
    if len(choices) <= _LONG_LIST or None in constants:
        return Value(pl.any_horizontal(value.expr == each.expr for each in choices), "flag")
    listed = pl.lit(pl.Series(constants, strict=False))
    # Each side takes the type that holds both.
    sought, listed = value.expr.fill_null(listed.first()), listed.fill_null(value.expr.first())
    return Value(pl.when(value.expr.is_not_null()).then(sought.is_in(listed.implode())), "flag")


def is_like(value: Value, pattern: Value, ignore_case: bool) -> Value:
    if not isinstance(pattern.constant, str):
        raise WeaklyError("LIKE needs a pattern in single quotes.")
    body = pl.escape_regex(pattern.constant).replace("%", ".*").replace("_", ".")
    return Value(as_kind(value, "text").str.contains(f"(?s{'i' * ignore_case})^{body}$"), "flag")


def calculated(sign: str, left: Value, right: Value) -> Value:
    if "null" in (left.kind, right.kind):
        return literal(None)
    if sign in "+-*" and max(left.bound, right.bound) < _MOST_IN_64_BITS:
        bound = left.bound * right.bound if sign == "*" else left.bound + right.bound
        if bound < _MOST_IN_64_BITS:  # several times as fast as in 128
            result = _OPERATORS[sign](left.expr.cast(pl.Int64), right.expr.cast(pl.Int64))
            return Value(result, "number", bound=bound)
    for left_kind, right_kind, kind in [
        ("number", "number", "number"),
        *((a, b, kind) for (a, its_sign, b), kind in _RESULTS.items() if its_sign == sign),
    ]:
        a, b = _converted(left, left_kind), _converted(right, right_kind)
        if a is not None and b is not None:
            return Value(_arithmetic(sign, a, b), kind)
    raise WeaklyError(f"can't compute {_described(left)} {sign} {_described(right)}.")


def _arithmetic(sign: str, left: Value, right: Value) -> pl.Expr:
    a, b = left.expr, right.expr
    if left.kind == right.kind == "number" and sign in "+-*":
        a = a + pl.lit(0, pl.Int128)  # whole numbers get a sign and room to grow; fractions stay
    if sign in "/%":  # 0 / 0 would be NaN, which Polars ranks above all
        b = pl.when(b != (0 if right.kind == "number" else timedelta())).then(b)
    if sign == "%":  # in SQL a remainder has the sign of what was divided
        return a.sign() * (a.abs() % b.abs())
    return _OPERATORS[sign](a, b)


def called(name: str, arguments: Sequence[Value]) -> Value:
    if name == "coalesce":
        arguments = _of_one_kind(arguments)
        return Value(pl.coalesce(each.expr for each in arguments), arguments[0].kind)
    value, *others = arguments
    if len(others) > (name == "round"):
        raise WeaklyError(f"{name}() has too many arguments.")
    if value.kind == "null":
        return value
    if name in _ON_TEXT:
        return Value(
            _ON_TEXT[name](as_kind(value, "text")), "number" if name == "length" else "text"
        )
    if name == "abs" and value.kind == "duration":
        return Value(value.expr.abs(), "duration")
    numbers = as_kind(value, "number")
    if name != "round":
        return Value(getattr(numbers, name)(), "number")
    digits = others[0].constant if others else 0
    if type(digits) is not int or abs(digits) > 30:
        raise WeaklyError("round() takes a whole number of digits, from -30 to 30.")
    if digits >= 0:
        return Value(numbers.round(digits, "half_away_from_zero"), "number")
    unit = 10.0**-digits
    return Value((numbers / unit).round(0, "half_away_from_zero") * unit, "number")


def _of_one_kind(values: Sequence[Value]) -> list[Value]:
    """Quoted text and NULL take the kind of the others, and a flag among numbers is 0 or 1."""
    first = min(values, key=lambda each: {"null": 3, "text": 2, "flag": 1}.get(each.kind, 0))
    if first.kind == "null":
        return list(values)
    results = []
    for value in values:
        if first.kind not in _KINDS or (converted := _converted(value, first.kind)) is None:
            raise _unlike(first, value)
        results.append(converted)
    return results


def _unlike(one: Value, other: Value) -> WeaklyError:
    kinds = [each.kind for each in (one, other) if each.kind in ("date", "time", "duration")]
    hint = f" Write a {kinds[0]} as {_KINDS[kinds[0]][1]}." if kinds else ""
    return WeaklyError(f"can't compare {_described(one)} with {_described(other)}.{hint}")


def _converted(value: Value, kind: str) -> Value | None:
    if value.kind == kind:
        return value
    if value.kind == "null" or (value.kind, kind) == ("flag", "number"):
        return Value(value.expr.cast(_KINDS[kind][0]), kind)
    if not isinstance(value.constant, str):
        return None
    try:
        return literal(_READERS[kind](value.constant.strip()))
    except (ValueError, KeyError, OverflowError):
        return None


def _date(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _duration(text: str) -> timedelta:
    if not text or _SPAN.sub("", text):
        raise ValueError(text)
    spans = (timedelta(**{f"{unit.lower()}s": float(n)}) for n, unit in _SPAN.findall(text))
    return sum(spans, timedelta())


_READERS: dict[str, Callable[[str], Any]] = {
    "number": number,
    "flag": lambda text: {"true": True, "false": False}[text.lower()],
    "date": _date,
    "time": time.fromisoformat,
    "duration": _duration,
}


def _described(value: Value) -> str:
    if value.constant is not None:
        return repr(value.constant)
    return value.kind if value.kind == "text" else f"a {value.kind}"
