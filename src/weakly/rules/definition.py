"""One rule as the user wrote it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError

KINDS = (
    *("keywords", "pattern", "similar_to", "prompt"),
    *("when", "cases", "votes_in", "probabilities_in"),
)


@dataclass(frozen=True, eq=False)
class Rule:
    keys: Mapping[str, Any]  # as in a [[rule]] table
    code: pl.Expr | Callable[..., Any] | None = None

    @property
    def name(self) -> Any:
        return self.keys.get("name")


def kind_and_test(keys: Mapping[str, Any]) -> tuple[str, Any]:
    """A rule's kind and what it looks for, as in ("keywords", ["prize"]). Empty if it has none."""
    return next(((kind, keys[kind]) for kind in KINDS if kind in keys), ("", ""))


def rule(code: pl.Expr | Callable[..., Any] | None = None, /, **keys: Any) -> Any:
    """Make a rule from the keys of a [[rule]] table, a Polars expression or a function.

    Parameters
    ----------
    code : polars.Expr or callable, optional
        Gives a class, or None to abstain. With `label` or `not_label` it gives true or false. A
        function may also give probabilities.
    **keys
        Those of a [[rule]] table. A function also takes `batch=True`, to get a Polars frame and
        return a column; `columns`, the only ones that it reads; and `cache=True`, to keep its
        results on disk.

    Returns
    -------
    object
        A rule for `Rules`, or a decorator that makes one from a function.

    Examples
    --------
    >>> prize = rule(name="prize", label="spam", keywords=["prize"])
    >>> links = rule(pl.col("links") > 3, name="links", label="spam")
    >>> @rule
    ... def short(row):
    ...     return "ham" if len(row.text) < 20 else None
    """
    if code is None:
        return Rule(keys) if keys.keys() & set(KINDS) else partial(rule, **keys)
    if isinstance(code, pl.Expr):
        return Rule({"name": code.meta.output_name(raise_if_undetermined=False)} | keys, code)
    if not callable(code):
        raise WeaklyError(f"A rule is made from a function or a Polars expression, not {code!r}.")
    return Rule({"name": getattr(code, "name", getattr(code, "__name__", None))} | keys, code)


def as_rule(thing: Any) -> Rule:
    if isinstance(thing, partial) and thing.func is rule:  # `rule(...)` with nothing to test
        return Rule(thing.keywords)
    if isinstance(thing, Mapping):
        return Rule(dict(thing))
    return thing if isinstance(thing, Rule) else rule(thing)
