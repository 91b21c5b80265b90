"""The encoder, fitted to the sample."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import MISSING, as_names, canonical
from weakly.base.words import UNSPACED
from weakly.compute.arrays import splitmix64
from weakly.compute.blocks import Blocks
from weakly.dataset.encoded import Encoded
from weakly.dataset.read import Dataset
from weakly.dataset.rows import Rows
from weakly.embeddings import load_embedder
from weakly.features import Encoder, TableEncoder
from weakly.features.embedding import Embedding
from weakly.features.parts import side_by_side
from weakly.features.plain import Category
from weakly.features.table_encoder import is_free_text, kinds_of, natural_order
from weakly.features.transformers import as_expected, transformed
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.tables import matching

TERM_ROWS = 250_000  # of a larger table, about so many are read to choose the terms of text


def fit_features(
    settings: Settings, dataset: Dataset, sample: Rows, skipped: Collection[str]
) -> Encoded:
    """Fit the encoder. `skipped` holds the columns that `candidates` and `screened` refused."""
    table, embedder, as_pandas = dataset.table, dataset.embedder, dataset.is_pandas
    frame = pl.DataFrame([each for each in sample.features if each.name not in skipped])
    if not frame.width:
        raise WeaklyError(
            f"No column is left to learn from (0 feature(s), with {quoted(skipped)} left out). "
            "Name the features, or use a label model alone: weakly label."
        )
    kinds, given = kinds_of(frame), settings.transformer
    if embedder is None and settings.fast and _free_texts(frame, kinds):
        embedder = load_embedder()
    embedded = [] if embedder is None else _to_embed(frame, kinds, settings.rules)
    encoder = Encoder(
        table.schema.names(),
        kinds,
        sorted(dataset.not_missing),
        TableEncoder() if given is None else _fitted(given, frame, as_pandas),
        as_pandas,
        dict(table.conventions),
        formatted=[name for name in kinds if name in table.formatted],
    )
    if given is None:
        is_teacher = settings.fast and embedded  # which learns from the sample alone
        more = None if is_teacher else _more_rows(dataset.blocks, sample, table.height)
        X = encoder.transformer.fit_encode(frame, more, _searched(frame, kinds, settings.rules))
        encoder = replace(
            encoder, not_missing=sorted({*dataset.not_missing, *_odd_levels(encoder)})
        )
    else:
        X = transformed(encoder.transformer, frame, as_pandas)
        if sparse.issparse(X):
            encoder = replace(encoder, transformer_has_text=bool(_free_texts(frame, kinds)))
        else:
            encoder = replace(encoder, transformer_dense_width=np.shape(X)[1])
    if embedder is None or not embedded:
        return Encoded(encoder, X)
    if not settings.fast:
        replace(encoder, embedding=Embedding(embedded, embedder)).warn_if_slow(table)
    embedding, vectors = Embedding.fit_encode(embedded, embedder, frame)
    return Encoded(replace(encoder, embedding=embedding), side_by_side([vectors, X]))


def _fitted(given: Any, sample: pl.DataFrame, as_pandas: bool) -> Any:
    if isinstance(given, str):
        if given != "passthrough":
            raise WeaklyError(f"`transformer` is a transformer or 'passthrough', not {given!r}.")
        return given
    return clone(given).fit(as_expected(given, sample, as_pandas), None)


def _more_rows(blocks: Blocks[Rows], sample: Rows, n_rows: int) -> Blocks[pl.DataFrame] | None:
    """Random rows that bring the sample up to `TERM_ROWS`, whatever the blocks' sizes."""
    n_sampled = int((~sample.external).sum())
    if n_sampled >= min(n_rows, TERM_ROWS):
        return None
    chance = (TERM_ROWS - n_sampled) / (n_rows - n_sampled)
    return blocks.map(partial(_drawn, chance, sample.place))


def _drawn(chance: float, sampled: NDArray, rows: Rows) -> pl.DataFrame:
    is_drawn = splitmix64(rows.place) / 2**64 <= chance
    return rows.features.filter(is_drawn & ~np.isin(rows.place, sampled))


def _odd_levels(encoder: Encoder) -> set[str]:
    """Levels such as NA, which a CSV file of new rows would otherwise give as missing."""
    parts = (part for part in encoder.transformer.parts_ if isinstance(part, Category))
    return {
        level for part in parts for level in part.levels if level and canonical(level) in MISSING
    }


def _free_texts(frame: pl.DataFrame, kinds: dict[str, str]) -> list[str]:
    return [name for name, kind in kinds.items() if kind == "text" and is_free_text(frame[name])]


def _to_embed(frame: pl.DataFrame, kinds: dict[str, str], rules: Rules | None) -> list[str]:
    """The columns that the descriptions are of, or else the likeliest to hold sentences."""
    texts = [name for name, kind in kinds.items() if kind == "text"]
    is_described = rules is not None and bool(rules.descriptions)
    if not texts:
        if rules is not None and rules.needs_embeddings and not is_described:
            return []  # only a rule needs them, for a column that is no feature
        raise WeaklyError(f"Embeddings need text, and no feature holds any: {quoted(kinds)}.")
    named = as_names(rules.column) if rules is not None and is_described else []
    described = [column for name in named for column in matching(name, texts)]
    free = _free_texts(frame, kinds)
    chosen = described or [name for name in free if _has_words(frame[name], 3)] or free or texts
    size = {name: frame[name].cast(pl.String).str.len_chars().mean() or 0 for name in chosen}
    return sorted(chosen, key=lambda name: (size[name], natural_order(name)))


def _searched(frame: pl.DataFrame, kinds: dict[str, str], rules: Rules | None) -> list[str]:
    """Columns of phrases that the rules search, where new rows will bring new phrases."""
    texts = [name for name, kind in kinds.items() if kind == "text"]
    read = [] if rules is None else [n for n, kind in rules.columns.items() if kind == "prose"]
    return [each for name in read for each in matching(name, texts) if _has_words(frame[each], 2)]


def _has_words(values: pl.Series, average: int) -> bool:
    """Whether cells have so many words on average, unlike names, places and codes."""
    cells = values.cast(pl.String).drop_nulls()
    return cells.str.count_matches(rf"[{UNSPACED}]|[^\s{UNSPACED}]+").sum() >= average * len(cells)
