"""Known positives or negatives: a mask, or a table of ids or of rows external to the table."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import class_code
from weakly.base.stores import is_address
from weakly.dataset.labels.sets import as_label_sets
from weakly.dataset.readers import RowMaker, ids_of, mask_reader
from weakly.dataset.rows import Rows
from weakly.rules import Rules
from weakly.tables import Block, Reader, Table, kind_of, matching, open_table

_FIELDS = {"positives": "listed", "negatives": "negative"}  # of `Rows`


@dataclass(frozen=True)
class KnownList:
    name: str  # "positives" or "negatives"
    reader: Reader | None  # marks those that are rows of the table
    roles: dict[str, str]  # the table's columns that it reads, each with the reason
    listed: Table | None = None  # all of them, if they came as a table
    external: Table | None = None  # those of them that are no rows of the table
    code: int | None = None  # with several labels a row, its class; None if its reader marks all

    @property
    def field(self) -> str:
        return _FIELDS[self.name]

    def usable_rows(self, features: Collection[str], needs: Callable[..., bool]) -> Table | None:
        """The external rows, if they have `any` or `all` of the features, as `needs` says."""
        external = self.external
        if self.listed is None or external is None or not external.height:
            return None
        if needs(matching(name, external.columns) for name in features):
            return external
        if self.reader is None:
            lacking = quoted(name for name in features if not matching(name, external.columns))
            raise WeaklyError(f"The {self.name} have none of the columns {lacking}.")
        (column,) = self.roles
        if external.height == self.listed.height:
            raise WeaklyError(f"None of the {self.name}' ids is in column {column!r} of the table.")
        strays = quoted(external.column(column), 3)
        warn(f"{external.height:,} {self.name} are left out: the table lacks their ids ({strays}).")
        return None


def read_list(
    given: Any,
    name: str,
    table: Table,
    id_column: str | None,
    implied_id: Callable[[Table], str | None],
) -> KnownList:
    """With no `id_column`, `implied_id` may find one in the list's own table."""
    may_be_path = isinstance(given, str) and not matching(given, table.columns)
    if not (_holds_rows(given) or (may_be_path and (is_address(given) or Path(given).exists()))):
        roles = {given: f"marks the {name}"} if isinstance(given, str) else {}
        return KnownList(name, None if given is None else mask_reader(given, table, name), roles)

    options = replace(table.options, types={})
    rows = open_table(given, [id_column] if id_column else table.columns, options)
    if not rows.height:
        raise WeaklyError(f"There are no known {name}: their table has no rows.")
    if (id_column := id_column or implied_id(rows)) is None:
        return KnownList(name, None, {}, rows, rows)
    reader, external = _match_ids(table, rows, id_column)
    return KnownList(name, reader, {id_column: "is the id"}, rows, external)


def read_class_lists(
    given: Any, name: str, table: Table, id_column: str | None, classes: list[Any]
) -> list[KnownList]:
    """With several labels a row: a list for each class that a mapping names.

    Or else tags, given as labels are, where a missing tag says nothing.
    """
    if isinstance(given, Mapping):
        implied_id = partial(lone_id, name, table)
        return [
            replace(
                read_list(each, name, table, id_column, implied_id),
                code=class_code(key, classes, f"`{name}`"),
            )
            for key, each in given.items()
        ]
    tags = as_label_sets(given, table, name=name)
    read, roles = tags.reader(classes), dict.fromkeys(tags.columns, f"marks the {name}")
    return [KnownList(name, lambda block: read(block) == 1, roles)]


def marks_reader(lists: Sequence[KnownList], n_classes: int) -> Reader:
    """Of the rows × classes that are on any of these lists."""
    readers = [(each.code, each.reader) for each in lists if each.reader is not None]

    def read(block: Block) -> NDArray:
        marks = np.zeros((block.frame.height, n_classes), bool)
        for code, reader in readers:
            marks[:, slice(None) if code is None else code] |= reader(block)
        return marks

    return read


def lone_id(name: str, table: Table, rows: Table) -> str | None:
    """A list's only column, if that names rows, unlike the table's only column, or sentences."""
    if len(rows.columns) != 1:
        return None
    column = table.find(rows.columns[0])
    cells = table.fields[column](table.blocks.first().frame)
    words = cells.cast(pl.String).str.count_matches(r"\S+")
    if len(table.columns) == 1 or (words >= 4).sum() > len(words) / 2:
        return None
    warn(f"The {name} have the one column {rows.columns[0]!r}, which is taken for an id.")
    return column


def external_rows(
    known: KnownList,
    external: Table,
    table: Table,
    features: pl.Schema,
    not_missing: Collection[str],
    rules: Rules | None,
    classes: list[Any],
    first_place: int,
) -> Rows:
    """A list's rows, typed as the table's `features` are. Columns that it lacks are null."""
    held = pl.concat(block.frame for block in external.blocks)
    absent = [each for each in table.columns if not matching(each, external.columns)]
    external = external.with_rows(held.with_columns(pl.lit(None).alias(each) for each in absent))
    view = external.view({each: kind_of(dtype) for each, dtype in features.items()}, not_missing)
    readers = {"votes": rules.reader(external)} if rules else {}
    rows = RowMaker(view, readers, classes, known.code is not None)(external.blocks.first())
    return rows.as_external(first_place, known.field, known.code)


def _holds_rows(positives: Any) -> bool:
    """Whether `positives` holds rows of its own, unlike a mask or a column's name."""
    if isinstance(positives, Table | os.PathLike | pl.LazyFrame | dict):
        return True
    if isinstance(positives, list):
        return bool(positives) and isinstance(positives[0], dict | list)
    return len(getattr(positives, "shape", ())) == 2


def _match_ids(table: Table, external: Table, column: str) -> tuple[Reader, Table]:
    """A reader of the rows whose id `external` lists, and its rows that the table lacks."""
    here, frame = table.field(column), pl.concat(block.frame for block in external.blocks)
    ids = ids_of(external.field(column)(frame))
    wanted = ids.drop_nulls().unique().to_list()

    def is_listed(block: Block) -> NDArray:
        return ids_of(here(block.frame)).is_in(wanted).fill_null(False).to_numpy()

    found = pl.concat(table.blocks.map(lambda b: ids_of(here(b.frame).filter(is_listed(b)))))
    rest = frame.filter(~ids.is_in(found.unique().to_list()).fill_null(False))
    return is_listed, external.with_rows(rest)
