"""Which columns become features, and the transformer that encodes them."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import polars as pl
from sklearn.base import clone

from weakly.blocks import Blocks
from weakly.errors import WeaklyError, quoted
from weakly.features import Encoder, TableEncoder
from weakly.features.encoder import as_expected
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
        voting = rules.vote_columns if rules else []
        skipped |= {table.find(name): "holds votes" for name in voting}
        names = [name for name in table.columns if name not in skipped]
    else:
        names = [table.find(name) for name in as_names(features)]
        if clash := [name for name in names if name in skipped]:
            raise WeaklyError(f"Column {clash[0]!r} can't be a feature: it {skipped[clash[0]]}.")
    # A column that the rules search or compare with text is text, even if it looks like numbers.
    hints = {
        column: "quoted" if kind in ("prose", "text") else kind
        for name, kind in (rules.columns if rules else {}).items()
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
    read = {fold(name) for name in (rules.columns if rules else ())}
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
            f"No column is left to learn from (0 feature(s), with {quoted(skipped)} left out). "
            "Name the features, or use a label model alone: weakly label."
        )
    return kinds


def fit_encoder(
    settings: Any,
    table: Table,
    sample: pl.DataFrame,
    blocks: Blocks[pl.DataFrame],
    skipped: Collection[str],
    meaningful: Collection[str],
    as_pandas: bool,
) -> Encoder:
    """`sample` and `blocks` hold typed columns, the `skipped` among them."""
    kinds = usable(sample, skipped)
    pick = partial(_pick, list(kinds))
    transformer = _fit_transformer(settings.transformer, pick(sample), blocks.map(pick), as_pandas)
    return Encoder(table.columns, kinds, sorted(meaningful), transformer, as_pandas)


def _pick(names: list[str], frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in names])


def _fit_transformer(
    given: Any, sample: pl.DataFrame, blocks: Blocks[pl.DataFrame], as_pandas: bool
) -> Any:
    if given is None:
        return TableEncoder().fit_blocks(sample, blocks)
    if isinstance(given, str):
        if given != "passthrough":
            raise WeaklyError(f"`transformer` is a transformer or 'passthrough', not {given!r}.")
        return given
    return clone(given).fit(as_expected(given, sample, as_pandas))
