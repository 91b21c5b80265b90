"""Columns that would teach a classifier nothing, or the wrong thing."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from weakly.names import MISSING, fold
from weakly.tables import kind_of

CONSTANT = "is the same on every row"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|row|rowid|no|nr)\.?$|^id[\W_]|^unnamed|^$)"
    r"|[a-z](Id|ID)$"
)


def reason_to_skip(
    values: pl.Series, classes: Sequence[Any], read_by_rules: Collection[str]
) -> str | None:
    """Why a column is no feature, or None if it is one."""
    kind = kind_of(values.dtype)
    if kind == "other":
        return f"holds {values.dtype}"
    if values.n_unique() < 2:
        return CONSTANT
    present = values.drop_nulls()
    if kind == "text" and _holds_classes(present, classes):
        return "holds the class names"
    if fold(values.name) not in read_by_rules and _is_row_id(present):
        return "is a row id"
    return None


def _holds_classes(values: pl.Series, classes: Sequence[Any]) -> bool:
    distinct = values.unique()
    if len(distinct) > 10 * len(classes) + len(MISSING):
        return False
    names = {fold(name) for name in classes}
    found = {fold(value) for value in distinct}
    return bool(found & names) and found <= names | set(MISSING)


def _is_row_id(values: pl.Series) -> bool:
    distinct = values.n_unique() / max(len(values), 1)
    if kind_of(values.dtype) == "text":
        texts = values.cast(pl.String)
        if _ID_NAME.search(values.name):
            return distinct > 0.8 and not texts.str.contains(r"\s.*\s").any()
        codes = texts.str.contains(r"^[[:alnum:]_#-]+$") & texts.str.contains(r"\d")
        return distinct == 1 and len(values) >= 20 and codes.sum() > 0.9 * len(values)
    if not values.dtype.is_numeric() or (values.cast(pl.Float64) % 1 != 0).any():
        return False
    if _ID_NAME.search(values.name):
        return distinct > 0.8
    counts_up = values.is_sorted() or (values.sort().diff().drop_nulls() == 1).all()
    return distinct == 1 and len(values) >= 20 and counts_up


def giveaways(table: pl.DataFrame, positives: pl.DataFrame) -> list[str]:
    """Columns that only one of the two tables fills, and that so tell which a row came from."""

    def filled(frame: pl.DataFrame, name: str) -> float:
        if name not in frame.columns:
            return 0.0
        values = frame[name].drop_nans() if frame[name].dtype.is_float() else frame[name]
        values = values.drop_nulls()
        return len(values.filter(values != "") if values.dtype == pl.String else values) / len(
            frame
        )

    shares = {
        name: sorted([filled(table, name), filled(positives, name)]) for name in table.columns
    }
    return [name for name, (low, high) in shares.items() if low < 0.01 and high > 0.5]
