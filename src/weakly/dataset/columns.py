"""Which columns become features, and why the others don't."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError, quoted
from weakly.dataset.labels.exports import bookkeeping
from weakly.dataset.rows import Rows
from weakly.features.leakage import KnownClasses
from weakly.features.screening import CONSTANT, giveaways, screen
from weakly.features.transformers import frozen_columns
from weakly.settings import Settings
from weakly.tables import Table, matching
from weakly.tables.nested import is_list

_TELL_THE_CLASS = "marks the", "holds the labels", "holds the answers"


def candidates(
    table: Table, settings: Settings, roles: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The columns to type, as `Table.view` wants them, and the others with their reasons.

    `roles` has the columns that the fit reads for a reason, such as "holds the labels".
    """
    rules, features = settings.rules, _named_features(settings)
    skipped = {table.find(name): "is ignored" for name in settings.ignore}
    skipped |= {table.find(name): why for name, why in roles.items()}
    if features is None:
        of_votes = [] if rules is None else rules.vote_columns
        skipped = never_features(table) | skipped
        skipped |= {table.find(name): "holds votes" for name in of_votes}
        fields = table.flat_fields.items()
        names = [n for n, each in fields if not {n, *each.parents} & skipped.keys()]
    else:
        names = [table.find(name) for name in features]
        if settings.transformer is None:  # the user's own may well read whole objects
            inside = {
                n: _keys_of(table, n, skipped) for n in names if table.fields[n].holds_objects
            }
            names = [key for name in names for key in inside.get(name) or [name]]
        if clash := [name for name in names if name in skipped]:
            raise WeaklyError(f"Column {clash[0]!r} can't be a feature: it {skipped[clash[0]]}.")
    for name in map(table.find, settings.listed_by):  # they are read, even if they are no features
        if (why := skipped.get(name, "")).startswith(_TELL_THE_CLASS):
            raise WeaklyError(f"Listing can't depend on column {name!r}: it {why}.")
        if name not in names:
            names.append(name)
            skipped.setdefault(name, "only says who gets listed")
    # Rules change no column's type. But one that they read is text if in doubt, as '5+' among
    # numbers may be just what they look for.
    read = rules.columns if rules is not None and table.untyped else ()
    hints = {column: "lenient" for name in read for column in matching(name, table.columns)}
    # A user's own transformer gets a frame's columns as they were given.
    usual = "any" if settings.transformer is None or table.untyped else "lenient"
    return {name: hints.get(name, usual) for name in names}, skipped


def never_features(table: Table) -> dict[str, str]:
    """The columns that are no features unless they are named as such, each with its reason."""
    lists = [name for name, f in table.fields.items() if f.holds_objects and is_list(f.dtype)]
    found = dict.fromkeys(lists, "holds lists of objects")
    found |= dict.fromkeys(bookkeeping(table), "comes from the labelling tool")
    outermost = {n: why for n, why in found.items() if not table.fields[n].parents & found.keys()}
    return outermost | dict(table.not_features)


def _keys_of(table: Table, name: str, skipped: Collection[str]) -> list[str]:
    """The fields of an object, but for any that are `skipped`."""
    return [n for n, each in table.flat_fields.items() if name in each.parents and n not in skipped]


def check_listed_by(settings: Settings, further: Table) -> None:
    if lacking := [name for name in settings.listed_by if not matching(name, further.columns)]:
        raise WeaklyError(f"Listing depends on {quoted(lacking)}, which the known positives lack.")


def _named_features(settings: Settings) -> list[str] | None:
    return frozen_columns(settings.transformer) if settings.features is None else settings.features


def screened(settings: Settings, sample: Rows, classes: Sequence[Any]) -> dict[str, str]:
    """The columns that their values rule out, given the labels, each with its reason."""
    frame, in_table, skipped = sample.features, ~sample.external, {}
    if not frame.width:
        return {}
    table = frame.filter(in_table)
    if _named_features(settings) is None:
        rows = sample.of_any_class()
        known = KnownClasses(classes, rows.y[in_table], rows.listed[in_table], settings.multilabel)
        skipped = screen(table, known, () if settings.rules is None else settings.rules.columns)
        if settings.transformer is not None:  # it may ask for a constant column by name
            skipped = {name: why for name, why in skipped.items() if why != CONSTANT}
    if sample.external.any():
        left = pl.DataFrame([each for each in table if each.name not in skipped])
        skipped |= giveaways(left, frame.filter(sample.external))
    return skipped
