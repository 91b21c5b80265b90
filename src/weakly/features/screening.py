"""Columns that would teach a classifier nothing, or the wrong thing."""

import re
from collections.abc import Collection

import polars as pl

from weakly.base.errors import quoted, warn
from weakly.base.names import UNKNOWN
from weakly.features.leakage import (
    KnownClasses,
    flags_of_classes,
    follows_labelling,
    lone_flag_like_classes,
    reason_if_leak,
)
from weakly.features.table_encoder import is_free_text
from weakly.features.vectors import holds_vectors
from weakly.tables import kind_of, matching

CONSTANT, ROW_ID = "is the same on every row", "is a row id"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|row|rowid|no|nr)\.?$|^id[\W_]|^unnamed|^$)"
    r"|[a-z](Id|ID)$"
)


def screen(
    table: pl.DataFrame, known: KnownClasses, read_by_rules: Collection[str] = ()
) -> dict[str, str]:
    """The columns that are no features, each with its reason. Warns of the doubtful ones."""
    read = {column for name in read_by_rules for column in matching(name, table.columns)}
    traces = _traces_of_labelling(table, known, read)
    traces |= {n: "is a class's own flag" for n in flags_of_classes(table, known) if n not in read}
    reasons = {
        v.name: traces.get(v.name) or _reason_to_skip(v, known, v.name in read) for v in table
    }
    lone = lone_flag_like_classes(table, known)
    if lone is not None and not reasons[lone] and lone not in read:
        warn(
            f"Column {lone!r} is spelt like the classes, and is used as a feature. If it is the "
            "answer, pass it as --labels, or leave it out with --ignore (in Python, y or ignore=)."
        )
    return {name: reason for name, reason in reasons.items() if reason}


def _traces_of_labelling(
    table: pl.DataFrame, known: KnownClasses, read: set[str]
) -> dict[str, str]:
    """Columns that were filled in along with the labels, and that new rows won't have."""
    is_labelled, found = known.y != UNKNOWN, {}
    if is_labelled.all() or not is_labelled.any():
        return {}
    for values in table:
        if values.name in read or kind_of(values.dtype) == "other":
            continue
        if follows_labelling(_is_filled(values).to_numpy(), known):
            found[values.name] = "is filled only on labelled rows"
        elif _is_status(values, known):
            found[values.name] = "only says which rows are labelled"
    texts = [v.name for v in table if found and kind_of(v.dtype) == "text" and is_free_text(v)]
    if texts and found.keys() >= set(texts):
        warn(
            f"Only labelled rows fill {quoted(texts)}, so no text is learnt from. If new rows "
            "will have it, name the features: --features, or in Python features=."
        )
    return found


def _is_status(values: pl.Series, known: KnownClasses) -> bool:
    """Whether it has one value on labelled rows, whatever their class, and another on the rest."""
    labelled, classes = values.filter(known.y != UNKNOWN), known.y[known.y != UNKNOWN]
    is_one_class = len(known.classes) == 1 if known.multilabel else classes.min() == classes.max()
    if values.n_unique() != 2 or labelled.n_unique() != 1 or is_one_class:
        return False
    return follows_labelling(values.eq_missing(labelled[:1]).to_numpy(), known)


def _is_filled(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.is_not_nan().fill_null(False)
    return values.ne("").fill_null(False) if values.dtype == pl.String else values.is_not_null()


def _reason_to_skip(values: pl.Series, known: KnownClasses, is_read_by_rules: bool) -> str | None:
    if kind_of(values.dtype) == "other":
        reason = reason_if_leak(values, known, is_read_by_rules)
        return reason or (None if holds_vectors(values) else f"holds {values.dtype}")
    if values.n_unique() < 2:
        return CONSTANT
    if not is_read_by_rules and _is_row_id(values.drop_nulls()):
        return ROW_ID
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
        return int(_is_filled(frame[name]).sum()) / len(frame) if name in frame.columns else 0.0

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
