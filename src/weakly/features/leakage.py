"""Target leakage: columns that hold the class itself, which new rows will lack.

Such a column is left out only where its name or its values say what it is. One that merely agrees
with all that is known may be a very good feature, so it stays, with a warning.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import hypergeom

from weakly.base.errors import warn
from weakly.base.names import MARKS, MISSING, NO_WORDS, UNKNOWN, YES_WORDS, canonical, split_labels
from weakly.tables import kind_of
from weakly.tables.nested import flattened, is_list, unwrapped

_TARGET_NAME = re.compile(
    r"((true|gold|actual)[\W_]?)?(labels?|class|target|truth|y)([\W_]?(id|name|true))?"
    r"|ground[\W_]?truth|gold"
)
_TAGS_NAME = re.compile(r"((true|gold|actual)[\W_]?)?(tags?|labels?|class(es)?|targets?)")
_ENOUGH = 10  # rows that a column gets right and a constant would not; luck gives that 1 in 1,000


@dataclass(frozen=True)
class KnownClasses:
    """What a fit knows of the classes of its rows."""

    classes: Sequence[Any]
    y: NDArray  # the code of the true class, or UNKNOWN
    listed: NDArray  # True on known positives
    multilabel: bool = False  # if so, `y` is 0 on any labelled row, and says nothing of its classes


def reason_if_leak(values: pl.Series, known: KnownClasses, is_read_by_rules: bool) -> str | None:
    """Why a column is left out as a leak. Warns of one that only may be."""
    if known.multilabel and _holds_sets(values, known.classes, is_read_by_rules):
        return "holds the class names"
    if kind_of(values.dtype) == "other" or values.dtype.is_temporal():
        return None
    is_text = kind_of(values.dtype) == "text"
    values = values.cast(pl.String) if is_text else values
    distinct = values.unique()
    if len(distinct) > 10 * len(known.classes) + len(MISSING):
        return None
    names = {canonical(name) for name in known.classes}
    absent = set(MISSING) - names
    spelt = [
        "" if each is None or canonical(each) in absent else canonical(each) for each in distinct
    ]
    levels = sorted(set(spelt) - {""})
    most = max(len(known.classes), 2 * known.multilabel)  # a lone label is had or lacked
    if not 0 < len(levels) <= most:
        return None
    codes = [levels.index(each) if each else UNKNOWN for each in spelt]
    level = values.replace_strict(distinct, codes, return_dtype=pl.Int64).to_numpy()

    agrees = _agrees(level, known)
    if agrees is False:
        return None
    if is_text and any(map(_is_telling, names)) and set(levels) <= names:
        return "holds the class names"
    if not is_read_by_rules and _TARGET_NAME.fullmatch(unwrapped(values.name)):
        return "looks like the answer"
    if agrees:
        warn(
            f"Column {values.name!r} gives the class of nearly every row whose class is known. "
            "If it is the answer, or is filled in only once that is known, leave it out: "
            "--ignore, or in Python ignore=."
        )
    return None


def _is_telling(name: str) -> bool:
    """Flags and small numbers are spelt like such classes by chance."""
    return not (name in YES_WORDS + NO_WORDS or name.isdecimal())


def _holds_sets(values: pl.Series, classes: Sequence[Any], is_read_by_rules: bool) -> bool:
    """Whether it names some classes, as in `bug;billing` or a list, and nothing else.

    One that is named like tags may list others too, as the rules may cover only some of them.
    """
    cells = flattened(values)[1] if is_list(values.dtype) else values.drop_nulls()
    if kind_of(cells.dtype) != "text":
        return False
    names, found = set(map(canonical, classes)), False
    is_tags = not is_read_by_rules and _TAGS_NAME.fullmatch(unwrapped(values.name))
    for cell in cells.unique():
        keys = [canonical(each) for each in split_labels(cell, classes) or ()]
        if is_tags:
            keys = [key for key in keys if key in names]
        elif not names.issuperset(keys):
            return False
        # Numbers tell only as a set: with repeats they are a vector.
        found |= any(map(_is_telling, keys)) or 1 < len(keys) == len(set(keys))
    return found


def flags_of_classes(frame: pl.DataFrame, known: KnownClasses) -> Collection[str]:
    """With several labels a row, yes/no columns that are named as classes. One may be chance."""
    if not known.multilabel:
        return ()
    names = {name for name in map(canonical, known.classes) if _is_telling(name)}
    found = {
        values.name: key
        for values in frame
        for key in names & {canonical(values.name), canonical(values.name).rpartition(".")[2]}
        if kind_of(values.dtype) != "other"
        and all(
            canonical(each) in (*YES_WORDS, *NO_WORDS, *MARKS, *MISSING, "-1", key)
            for each in values.unique()
        )
    }
    return found if len(set(found.values())) >= min(len(known.classes), 2) else ()


def follows_labelling(is_marked: NDArray, known: KnownClasses) -> bool:
    """Whether, beyond chance, only labelled rows are marked, and a few that were skipped."""
    is_labelled = known.y != UNKNOWN
    # Where nearly all rows are labelled, the rest may be the very ones that had nothing to read.
    if not is_marked.any() or not 0 < is_labelled.mean() <= 0.9:
        return False
    on_labelled, on_others = is_marked[is_labelled], is_marked[~is_labelled]
    if on_others.sum() > on_labelled.sum() / 5 or on_others.mean() > on_labelled.mean() / 10:
        return False
    chance = hypergeom.sf(on_labelled.sum() - 1, len(is_marked), len(on_labelled), is_marked.sum())
    return bool(chance < 1e-4)


def lone_flag_like_classes(frame: pl.DataFrame, known: KnownClasses) -> str | None:
    """With yes/no classes and nothing to check it by, a table's only yes/no column."""
    if (known.y != UNKNOWN).any() or known.listed.any():
        return None
    if not all(
        canonical(name) in YES_WORDS + NO_WORDS and not canonical(name).isdecimal()
        for name in known.classes
    ):
        return None
    flags = [
        values.name
        for values in frame
        if kind_of(values.dtype) in ("text", "flag")
        and values.n_unique() <= 4
        and all(canonical(each) in YES_WORDS + NO_WORDS + MISSING for each in values.unique())
    ]
    return flags[0] if len(flags) == 1 else None


def _agrees(level: NDArray, known: KnownClasses) -> bool | None:
    """Whether a column's level gives the known class, or None if too little is known to say."""
    filled = level != UNKNOWN
    labelled = filled & (known.y != UNKNOWN)
    if labelled.any():
        table = np.zeros((level.max() + 1, len(known.classes)), int)
        np.add.at(table, (level[labelled], known.y[labelled]), 1)
        wrong = table.sum() - table.max(axis=1).sum()
        constant_wrong = table.sum() - table.sum(axis=0).max()
        if wrong >= 2 and wrong > constant_wrong / 4:
            return False
        # Each level is free to pick its class, which gets one row right for nothing.
        if constant_wrong - table.any(axis=1).sum() >= _ENOUGH and wrong <= 0.02 * constant_wrong:
            return True
    if known.listed.any() and not known.listed.all():
        counts = np.bincount(level[known.listed] + 1)  # an empty cell is a level too
        n, others = counts.sum(), level[~known.listed] + 1
        wrong = counts[1:].sum() - counts[1:].max(initial=0)
        if wrong >= 2 and wrong > n / 4:
            return False
        share = np.mean(others == counts.argmax())
        if counts.max() == n and share < 0.6 and share**n < 2.0 ** (-2 * _ENOUGH):
            return True
    return None
