"""Each kind of rule that a TOML file can hold, checked and ready to vote.

A vote is a code: c for class c, k + c against it, and UNKNOWN to abstain.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly import limits
from weakly.errors import WeaklyError, nearest
from weakly.names import UNKNOWN, class_finder, fold
from weakly.rules.conditions import Condition

COMMON_KEYS = ("name", "description", "precision")
LABEL_KEYS = ("label", "not_label")


def check_keys(keys: Mapping[str, Any], allowed: Collection[str]) -> None:
    for key in keys:
        if key not in allowed:
            raise WeaklyError(f"{key!r} is not a key here. {nearest(key, allowed)}")


def text_at(keys: Mapping[str, Any], key: str) -> str:
    if not isinstance(keys.get(key), str):
        raise WeaklyError(f"`{key}` must be text in quotes, not {keys.get(key)!r}.")
    return keys[key]


def texts_in(value: Any, what: str) -> list[str]:
    """One text or several, as a list."""
    texts = list(value) if isinstance(value, list | tuple) else [value]
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise WeaklyError(f"{what} needs text in quotes or a list of texts, and none blank.")
    return texts


def class_code(name: Any, classes: Sequence[Any]) -> int:
    code = class_finder(classes)(name)
    if code is None or code == UNKNOWN:
        raise WeaklyError(f"{name!r} is not a class. {nearest(name, classes)}")
    return code


def vote_code(keys: Mapping[str, Any], classes: Sequence[Any]) -> int:
    if ("label" in keys) == ("not_label" in keys):
        raise WeaklyError("it needs either `label` or `not_label`.")
    if "label" in keys:
        return class_code(keys["label"], classes)
    return len(classes) + class_code(keys["not_label"], classes)


def vote_if(condition: pl.Expr, code: int) -> pl.Expr:
    return pl.when(condition).then(pl.lit(code, pl.Int16))


def codes_of(
    values: pl.Series, classes: Sequence[Any], first_row: int, abstain: Collection[Any] = ()
) -> NDArray:
    """The votes of a column that holds classes."""
    find, silent = class_finder(classes), {fold(value) for value in abstain}
    distinct = values.drop_nulls().unique(maintain_order=True)
    codes = [UNKNOWN if fold(value) in silent else find(value) for value in distinct]
    if None in codes:
        stray = distinct[codes.index(None)]
        raise not_a_class(stray, first_row + values.to_list().index(stray), classes)
    if not codes:
        return np.full(len(values), UNKNOWN, np.int16)
    return values.replace_strict(distinct, codes, default=UNKNOWN, return_dtype=pl.Int16).to_numpy()


def not_a_class(value: Any, row: int, classes: Sequence[Any]) -> WeaklyError:
    hint = "To abstain, use null." if fold(value) == "-1" else nearest(value, classes)
    return WeaklyError(f"{value!r} on row {row + 1} is not a class. {hint}")


class Voter:
    keys: tuple[str, ...] = ()  # those it takes, besides COMMON_KEYS
    columns: Mapping[str, str] | None = None  # as for `Table.view`; None if it may read any
    says: Sequence[int] = ()  # the votes that it is known to be able to cast
    strings: Collection[str] = ()  # text that it looks for, which so is no missing value
    row_by_row = True  # whether a row's vote is known to depend on that row alone

    def vote(self, frame: pl.DataFrame, first_row: int) -> pl.Expr | NDArray:
        raise NotImplementedError


class Cases(Voter):
    keys: tuple[str, ...] = ("cases",)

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

    def vote(self, frame: pl.DataFrame, first_row: int) -> pl.Expr:
        tests: list[pl.Expr] = []
        for condition in self.conditions:
            test = condition.expression(frame.schema)
            if tests and not condition.columns:  # a catch-all must not catch a missing value
                test &= pl.all_horizontal(earlier.is_not_null() for earlier in tests)
            tests.append(test)
        return pl.coalesce(*map(vote_if, tests, self.says), UNKNOWN)


class When(Cases):
    keys = ("when", *LABEL_KEYS)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__({"cases": [{k: v for k, v in keys.items() if k in self.keys}]}, classes)


class VotesIn(Voter):
    keys = ("votes_in", "abstain")

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.column, self.classes = text_at(keys, "votes_in"), classes
        self.columns = {self.column: "verbatim"}
        abstain = keys.get("abstain", [])
        self.abstain = abstain if isinstance(abstain, list) else [abstain]

    def vote(self, frame: pl.DataFrame, first_row: int) -> NDArray:
        return codes_of(frame[self.column], self.classes, first_row, self.abstain)


_PRECEDENCE = ["lenient", "any", "quoted", "text", "prose", "verbatim", "flag", "number", "date"]


def merged(wishes: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """One kind for each column, where several rules each expect one."""
    kinds: dict[str, str] = {}
    for wish in wishes:
        for name, kind in wish.items():
            kinds[name] = max(kinds.get(name, kind), kind, key=_PRECEDENCE.index)
    return kinds
