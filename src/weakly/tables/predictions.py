"""A table's own columns, followed by what a model says of each row."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import polars as pl

from weakly import progress
from weakly.disk import StrPath
from weakly.errors import warn
from weakly.names import fold
from weakly.tables.table import Block, Table
from weakly.tables.write import check_output, write_table


def write_predictions(
    table: Table,
    predict: Callable[[Block], tuple[Any, ...]],
    classes: Sequence[Any],
    path: StrPath,
    further: Sequence[str] = (),
) -> None:
    """`predict` gives a block's classes, its probabilities, and then any `further` columns."""
    check_output(path, table.files)
    names = free_names(["predicted", *(f"p_{name}" for name in classes), *further], table.columns)
    progress.begin("Writing predictions")
    write_table(table.blocks.map(partial(_extended, predict, names)), path)


def free_names(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """`names`, all with one suffix if that is what keeps them apart from the `taken` ones."""
    keys = {fold(name) for name in taken}
    suffixes = (f"_{n}" if n > 1 else "" for n in count(1))
    suffix = next(s for s in suffixes if not keys & {fold(name + s) for name in names})
    if suffix:
        warn(f"The table's own columns are kept: the new ones are {names[0] + suffix!r} and so on.")
    return [name + suffix for name in names]


def _extended(predict: Callable[[Block], tuple[Any, ...]], names: list[str], block: Block) -> Block:
    predicted, proba, *further = predict(block)
    values = [predicted, *proba.T, *further]
    added = [pl.Series(name, each) for name, each in zip(names, values, strict=True)]
    return Block(block.frame.hstack(added), block.start)
