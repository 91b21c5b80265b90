"""Classes and their shares, as users give them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import as_list, class_code


def class_shares(balance: Any, classes: Any) -> NDArray:
    """A user's class balance as shares that sum to 1, in the order of `classes`.

    It is a sequence in that order, or names the classes: a mapping, or the result of pandas' or
    Polars' `value_counts(normalize=True)`.
    """
    classes, ordered = as_list(classes), balance
    if (named := _by_name(balance, classes)) is not None:
        by_code = {class_code(name, classes, "class_balance"): named[name] for name in named}
        ordered, balance = [by_code.get(code) for code in range(len(classes))], named
    try:
        shares = np.array(ordered, dtype=float)
    except (TypeError, ValueError):
        shares = np.empty(0)
    if shares.shape != (len(classes),) or not (shares > 0).all() or abs(shares.sum() - 1) > 0.02:
        raise WeaklyError(
            f"class_balance needs a share above 0 for each of {quoted(classes)}, "
            f"summing to 1, not {balance!r}."
        )
    return shares / shares.sum()


def shares_by_class(balance: Any, classes: list[Any]) -> dict[int, float]:
    """With several labels a row, the share of each class that a user gave one for, by its code."""
    if balance is None:
        return {}
    shares = dict(balance.items()) if hasattr(balance, "items") else None
    if shares is None or not all(
        isinstance(p, Real) and 0 <= float(p) <= 1 for p in shares.values()
    ):
        raise WeaklyError(
            "With several labels a row, class_balance maps any of the classes to the share of "
            f"rows that have it, between 0 and 1, as in {{{classes[0]!r}: 0.1}}, not {balance!r}."
        )
    codes = (class_code(name, classes, "class_balance") for name in shares)
    inside = np.clip([*shares.values()], 1e-6, 1 - 1e-6)  # so that the log odds are finite
    return dict(zip(codes, inside.tolist(), strict=True))


def _by_name(balance: Any, classes: list[Any]) -> dict[Any, Any] | None:
    if isinstance(balance, Mapping):
        return dict(balance)
    if len(columns := list(getattr(balance, "columns", ()))) == 2:
        return dict(zip(*(as_list(balance[name]) for name in columns), strict=True))
    if hasattr(balance, "items"):  # a pandas Series, whose index may merely number its entries
        named = dict(balance.items())
        if list(named) != list(range(len(named))) or set(named) == set(classes):
            return named
    return None
