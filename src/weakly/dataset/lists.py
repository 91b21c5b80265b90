"""Known positives or negatives: a mask, or a table of ids or of rows external to the table."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.dataset.readers import RowMaker, holds_rows, mask_reader, match_ids
from weakly.dataset.rows import Rows
from weakly.rules import Rules
from weakly.tables import Table, kind_of, open_table
from weakly.tables.table import Reader
from weakly.tables.types.view import matching

_FIELDS = {"positives": "listed", "negatives": "negative"}  # of `Rows`


@dataclass(frozen=True)
class KnownList:
    name: str  # "positives" or "negatives"
    reader: Reader | None  # marks those that are rows of the table
    roles: dict[str, str]  # the table's columns that it reads, by the reason
    external: Table | None = None  # those that are not
    n_given: int = 0

    @property
    def field(self) -> str:
        return _FIELDS[self.name]

    def usable_rows(self, features: Collection[str]) -> Table | None:
        """The external rows, if there are any and they have features."""
        external = self.external
        if external is None or not external.height:
            return None
        if any(matching(name, external.columns) for name in features):
            return external
        if self.reader is None:
            raise WeaklyError(f"The {self.name} have none of the columns {quoted(features)}.")
        column = self.roles["is the id"]
        if external.height == self.n_given:
            raise WeaklyError(f"None of the {self.name}' ids is in column {column!r} of the table.")
        strays = quoted(external.column(column), 3)
        warn(f"{external.height} {self.name} are left out: the table lacks their ids ({strays}).")
        return None


def read_list(given: Any, name: str, table: Table, id_column: str | None) -> KnownList:
    if isinstance(given, str) and not matching(given, table.columns) and Path(given).exists():
        given = Path(given)
    if not holds_rows(given):
        roles = {f"marks the {name}": given} if isinstance(given, str) else {}
        return KnownList(name, mask_reader(given, table, name), roles)
    options = replace(table.options, types={})
    rows = open_table(given, [id_column] if id_column else table.columns, options)
    if not rows.height:
        raise WeaklyError(f"There are no known {name}: their table has no rows.")
    if id_column is None and len(rows.columns) == 1 and _is_id(rows.columns[0], table):
        id_column = table.find(rows.columns[0])
        warn(f"The {name} have the one column {rows.columns[0]!r}, which is taken for an id.")
    if id_column is None:
        return KnownList(name, None, {}, rows, rows.height)
    reader, external = match_ids(table, rows, id_column)
    return KnownList(name, reader, {"is the id": id_column}, external, rows.height)


def _is_id(column: str, table: Table) -> bool:
    """Whether a list's only column names rows, unlike the table's only column, or sentences."""
    values = table.blocks.first().frame[table.find(column)].cast(pl.String)
    return (
        len(table.columns) > 1 and (values.str.count_matches(r"\S+") >= 4).sum() <= len(values) / 2
    )


def external_rows(
    name: str,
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
    absent = [each for each in table.columns if not matching(each, held.columns)]
    external = external.with_rows(held.with_columns(pl.lit(None).alias(each) for each in absent))
    view = external.view({each: kind_of(dtype) for each, dtype in features.items()}, not_missing)
    readers = {"votes": rules.reader(external)} if rules else {}
    rows = RowMaker(view, readers, classes)(external.blocks.first())
    return rows.as_external(first_place, _FIELDS[name])
