"""A warning, before it starts, that embedding a table will take minutes."""

import time
import warnings
from collections.abc import Callable

import polars as pl

from weakly.base.errors import WeaklyWarning
from weakly.embeddings.embedder import Embedder
from weakly.tables import Table

LONG = 120  # seconds
_FEW_ROWS = 5000  # take less than that, however long their texts
_WARM_UP, _TIMED = 32, 256


def warn_if_slow(
    embedder: Embedder, table: Table, texts_of: Callable[[pl.DataFrame], pl.Series]
) -> None:
    """It times some random texts of the first block, so those that the cache holds cost nothing."""
    if table.blocks.remote or table.height < _FEW_ROWS:
        return
    texts = texts_of(table.blocks.first().frame)
    distinct = texts.unique().shuffle()
    embedder(distinct.head(_WARM_UP))
    timed, start = distinct.tail(_TIMED), time.perf_counter()
    embedder(timed)
    n_texts = table.height * len(distinct) / max(len(texts), 1)
    if (seconds := (time.perf_counter() - start) * n_texts / max(len(timed), 1)) >= LONG:
        # Not through `warn`: it is of this run, and no model or report should keep it.
        warnings.warn(
            f"Embedding the text of {table.height:,} rows will take about {_worded(seconds)}. "
            "A model fitted with --fast (in Python, fast=True) embeds only a sample, and predicts "
            "without embedding.",
            WeaklyWarning,
            stacklevel=2,
        )


def _worded(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:,.0f} hours"
