"""Columns that would teach a classifier nothing, or the wrong thing."""

import re
from collections.abc import Collection

import polars as pl

from weakly.base.errors import quoted, warn
from weakly.base.names import canonical
from weakly.features.leakage import KnownClasses, lone_flag_like_classes, reason_if_leak
from weakly.features.vectors import holds_vectors
from weakly.tables import kind_of

CONSTANT = "is the same on every row"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|row|rowid|no|nr)\.?$|^id[\W_]|^unnamed|^$)"
    r"|[a-z](Id|ID)$"
)


def screen(
    table: pl.DataFrame, known: KnownClasses, read_by_rules: Collection[str] = ()
) -> dict[str, str]:
    """The columns that are no features, each with its reason. Warns of the doubtful ones."""
    read = {canonical(name) for name in read_by_rules}
    reasons = {v.name: _reason_to_skip(v, known, canonical(v.name) in read) for v in table}
    lone = lone_flag_like_classes(table, known)
    if lone is not None and not reasons[lone] and canonical(lone) not in read:
        warn(
            f"Column {lone!r} is spelt like the classes, and is used as a feature. If it is the "
            "answer, pass it as --labels, or leave it out with --ignore (in Python, y or ignore=)."
        )
    return {name: reason for name, reason in reasons.items() if reason}


def _reason_to_skip(values: pl.Series, known: KnownClasses, is_read_by_rules: bool) -> str | None:
    if kind_of(values.dtype) == "other":
        return None if holds_vectors(values) else f"holds {values.dtype}"
    if values.n_unique() < 2:
        return CONSTANT
    if not is_read_by_rules and _is_row_id(values.drop_nulls()):
        return "is a row id"
    return reason_if_leak(values, known, is_read_by_rules)


def _is_row_id(values: pl.Series) -> bool:
    distinct = values.n_unique() / max(len(values), 1)
    if kind_of(values.dtype) == "text":
        texts = values.cast(pl.String)
        if _ID_NAME.search(values.name):
            return distinct > 0.8 and not texts.str.contains(r"\s.*\s").any()
        if distinct < 1 or len(values) < 20:
            return False
        codes = texts.str.contains(r"^[[:alnum:]_#-]+$") & texts.str.contains(r"\d")
        return codes.sum() > 0.9 * len(values)
    if not values.dtype.is_numeric() or (values.cast(pl.Float64) % 1 != 0).any():
        return False
    if _ID_NAME.search(values.name):
        return distinct > 0.8
    counts_up = values.is_sorted() or (values.sort().diff().drop_nulls() == 1).all()
    return distinct == 1 and len(values) >= 20 and counts_up


def giveaways(table: pl.DataFrame, positives: pl.DataFrame) -> dict[str, str]:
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
    found = [name for name, (low, high) in shares.items() if low < 0.01 and high > 0.5]
    if found:
        warn(
            f"Only one of the two tables fills {quoted(found)}, which gives the answer away. "
            "It is left out. Export both tables in the same way."
        )
    return dict.fromkeys(found, "is filled in only one table")
