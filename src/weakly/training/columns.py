"""Which columns become features, and the transformer that encodes them."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from weakly.blocks import Blocks
from weakly.errors import WeaklyError, first_line, listed
from weakly.features import TableEncoder
from weakly.features.screening import CONSTANT, reason_to_skip
from weakly.names import fold
from weakly.rules import Rules
from weakly.tables import Table, kind_of
from weakly.tables.view import matching


def candidates(
    table: Table, features: Any, ignore: Any, rules: Rules | None, roles: dict[str, Any]
) -> tuple[dict[str, str], dict[str, str]]:
    """The columns to type, as `Table.view` wants them, and the others with their reasons.

    `roles` maps a reason, such as "holds the labels", to the column that it is true of, if any.
    """
    skipped = {table.find(name): "is ignored" for name in as_names(ignore)}
    skipped |= {table.find(name): why for why, name in roles.items() if isinstance(name, str)}
    if features is None:
        voting = rules._vote_columns if rules else []
        skipped |= {table.find(name): "holds votes" for name in voting}
        names = [name for name in table.columns if name not in skipped]
    else:
        names = [table.find(name) for name in as_names(features)]
        if clash := [name for name in names if name in skipped]:
            raise WeaklyError(f"Column {clash[0]!r} can't be a feature: it {skipped[clash[0]]}.")
    # A column that the rules search or compare with text is text, even if it looks like numbers.
    hints = {
        column: "quoted" if kind in ("prose", "text") else kind
        for name, kind in (rules._columns if rules else {}).items()
        for column in matching(name, table.columns)
        if kind in ("prose", "text", "quoted") or (kind == "number" and table.untyped)
    }
    return {name: hints.get(name, "any") for name in names}, skipped


def as_names(names: Any) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(map(str, names))


def screen(
    sample: pl.DataFrame, classes: Sequence[Any], rules: Rules | None, keep_constant: bool
) -> dict[str, str]:
    """The columns that are no features, with their reasons."""
    read = {fold(name) for name in (rules._columns if rules else ())}
    reasons = {values.name: reason_to_skip(values, classes, read) for values in sample}
    return {
        name: why
        for name, why in reasons.items()
        if why and not (keep_constant and why == CONSTANT)
    }


def usable(sample: pl.DataFrame, skipped: Collection[str]) -> dict[str, str]:
    """The kind of each column that is left."""
    kinds = {name: kind_of(dtype) for name, dtype in sample.schema.items() if name not in skipped}
    if not kinds:
        raise WeaklyError(
            f"No column is left to learn from (0 feature(s), with {listed(skipped)} left out). "
            "Name the features, or use a label model alone: weakly label."
        )
    return kinds


def fit_transformer(
    given: Any, sample: pl.DataFrame, blocks: Blocks[pl.DataFrame], as_pandas: bool
) -> Any:
    if given is None:
        return TableEncoder().fit_blocks(sample, blocks)
    if isinstance(given, str):
        if given != "passthrough":
            raise WeaklyError(f"`transformer` is a transformer or 'passthrough', not {given!r}.")
        return given
    return clone(given).fit(_as_expected(given, sample, as_pandas))


def transform(transformer: Any, frame: pl.DataFrame, as_pandas: bool) -> Any:
    if isinstance(transformer, TableEncoder):
        return transformer.transform(frame)
    if isinstance(transformer, str):
        try:
            return frame.cast(pl.Float64).to_numpy()
        except pl.exceptions.PolarsError as error:
            raise WeaklyError(f"'passthrough' needs numbers: {first_line(error)}") from error
    X = transformer.transform(_as_expected(transformer, frame, as_pandas))
    return sparse.csr_array(X) if sparse.issparse(X) else getattr(X, "to_numpy", lambda: X)()


def _as_expected(transformer: Any, frame: pl.DataFrame, as_pandas: bool) -> Any:
    """A user's transformer gets the sort of table that they gave, and a vectorizer gets texts."""
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    if (
        hasattr(transformer, "__sklearn_tags__")
        and not get_tags(transformer).input_tags.two_d_array
    ):
        if frame.width > 1:
            raise WeaklyError(f"A vectorizer takes one column, not {listed(frame.columns)}.")
        return frame.to_series().fill_null("").to_list()
    return frame.to_pandas() if as_pandas else frame
