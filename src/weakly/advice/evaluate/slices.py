"""Groups of rows to score apart: by a column's values, or by where a rule votes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, nearest
from weakly.tables import Table, kind_of, matching
from weakly.votes import Votes

_MOST_VALUES, _MOST_NUMBERS = 30, 10  # past these, the rarer are pooled or quartiles are taken

Slice = tuple[str, str, NDArray]  # what it is by, its value, and a mask of its rows


def slices(names: list[str], table: Table, index: NDArray, votes: Votes | None) -> Iterator[Slice]:
    """Of the table's rows at `index`, on which `votes` were cast."""
    rules = [] if votes is None else votes.names
    if votes is not None:
        yield "any rule", "votes", votes.covered
        yield "any rule", "abstains", ~votes.covered
    for name in names:
        columns, named = matching(name, table.columns), matching(name, rules)
        if not columns and not named:
            hint = nearest(name, [*table.columns, *rules])
            raise WeaklyError(f"There is no column or rule {name!r} to slice by. {hint}")
        for column in columns:
            for value, mask in _groups(_values_at(table, column, index)):
                yield column, value, mask.fill_null(False).to_numpy()
        for rule in named if votes is not None else ():
            voted = _voted(votes, rules.index(rule))
            yield f"rule {rule}", "votes", voted
            yield f"rule {rule}", "abstains", ~voted


def _voted(votes: Votes | None, rule: int) -> NDArray:
    assert votes is not None
    return np.diff(votes.matrix[:, votes.schema.rule == rule].indptr) > 0


def _values_at(table: Table, column: str, index: NDArray) -> pl.Series:
    view = table.view({column: "lenient"})
    values = pl.concat(table.blocks.map(lambda block: view(block.frame).to_series()))
    if kind_of(values.dtype) == "other":
        raise WeaklyError(f"Can't slice by column {column!r}: it holds {values.dtype}.")
    return values.cast(pl.String)[index] if kind_of(values.dtype) == "text" else values[index]


def _groups(values: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    present = values.drop_nulls().alias("value")
    if values.dtype != pl.String and present.n_unique() > _MOST_NUMBERS:
        ordered = present.sort()
        tops = ordered[[(len(ordered) - 1) * quarter // 4 for quarter in (1, 2, 3, 4)]]
        low = ordered[0]
        for high in tops.unique().sort():
            yield f"{_shown(low)} to {_shown(high)}", (values >= low) & (values <= high)
            low = ordered.filter(ordered > high).first()
    else:
        counts = present.value_counts().sort("count", "value", descending=[True, False])
        common = counts["value"].head(_MOST_VALUES).sort()
        for value in common:
            yield _shown(value), values == value
        yield "(others)", ~values.is_in(common.implode())
    yield "(missing)", values.is_null()


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
