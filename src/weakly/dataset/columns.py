"""Which columns become features, and the encoder that makes them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import MISSING, canonical
from weakly.base.words import UNSPACED
from weakly.compute.arrays import splitmix64
from weakly.compute.blocks import Blocks
from weakly.dataset.rows import Rows
from weakly.embeddings import Embedder, load_embedder
from weakly.features import Encoder, TableEncoder
from weakly.features.leakage import KnownClasses
from weakly.features.plain import Category
from weakly.features.screening import CONSTANT, giveaways, screen
from weakly.features.table_encoder import is_free_text, kinds_of, natural_order
from weakly.features.transformers import as_expected, frozen_columns, transformed
from weakly.features.vectors import Embedding
from weakly.rules import Rules
from weakly.tables import Table
from weakly.tables.types.view import matching

TERM_ROWS = 250_000  # of a larger table, about so many are read to choose the terms of text


class Features(NamedTuple):
    encoder: Encoder
    X: Any  # the sample, encoded


def candidates(
    table: Table, settings: Any, roles: dict[str, Any]
) -> tuple[dict[str, str], dict[str, str]]:
    """The columns to type, as `Table.view` wants them, and the others with their reasons.

    `roles` maps a reason, such as "holds the labels", to the column that it is true of, if any.
    """
    rules, features = settings.rules, _named_features(settings)
    skipped = {table.find(name): "is ignored" for name in as_names(settings.ignore)}
    skipped |= {table.find(name): why for why, name in roles.items() if isinstance(name, str)}
    if features is None:
        of_votes = [] if rules is None else rules.vote_columns
        skipped = {**table.not_features, **skipped}
        skipped |= {table.find(name): "holds votes" for name in of_votes}
        names = [name for name in table.columns if name not in skipped]
    else:
        names = [table.find(name) for name in as_names(features)]
        if clash := [name for name in names if name in skipped]:
            raise WeaklyError(f"Column {clash[0]!r} can't be a feature: it {skipped[clash[0]]}.")
    # A column that the rules search or compare with text is text, even if it looks like numbers.
    hints = {
        column: "quoted" if kind in ("prose", "text") else kind
        for name, kind in ({} if rules is None else rules.columns).items()
        for column in matching(name, table.columns)
        if kind in ("prose", "text", "quoted") or (kind == "number" and table.untyped)
    }
    # A user's own transformer gets a frame's columns as they were given.
    usual = "any" if settings.transformer is None or table.untyped else "lenient"
    return {name: hints.get(name, usual) for name in names}, skipped


def as_names(names: Any) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(map(str, names))


def embedder_of(settings: Any) -> Embedder | None:
    """The embedding model that the settings name or the rules need."""
    if settings.embeddings not in (None, False):
        return load_embedder(settings.embeddings)
    is_needed = settings.rules is not None and settings.rules.needs_embeddings
    return load_embedder() if is_needed else None


def fit_features(
    settings: Any,
    table: Table,
    sample: Rows,
    blocks: Blocks[Rows],
    *,
    skipped: Collection[str],
    not_missing: Collection[str],
    as_pandas: bool,
    embedder: Embedder | None,
) -> Features:
    """Fit the encoder. `skipped` holds the columns that `candidates` and `screened` refused."""
    frame = _pick(
        [name for name in sample.features.columns if name not in skipped], sample.features
    )
    if not frame.width:
        raise WeaklyError(
            f"No column is left to learn from (0 feature(s), with {quoted(skipped)} left out). "
            "Name the features, or use a label model alone: weakly label."
        )
    kinds, given = kinds_of(frame), settings.transformer
    embedding = None if embedder is None else _embedding(embedder, frame, kinds, settings.rules)
    encoder = Encoder(
        table.columns,
        kinds,
        sorted(not_missing),
        TableEncoder() if given is None else _fitted(given, frame, as_pandas),
        as_pandas,
        dict(table.conventions),
        embedding,
    )
    if given is None:
        more = _more_rows(blocks, sample, table.height)
        X = encoder.transformer.fit_encode(frame, more, _searched(frame, kinds, settings.rules))
        encoder = replace(encoder, not_missing=sorted({*not_missing, *_odd_levels(encoder)}))
    else:
        X = transformed(encoder.transformer, frame, as_pandas)
        if sparse.issparse(X):
            encoder = replace(encoder, transformer_has_text=bool(_free_texts(frame, kinds)))
        else:
            encoder = replace(encoder, transformer_dense_width=np.shape(X)[1])
    return Features(encoder, encoder.with_embedding(frame, X))


def _named_features(settings: Any) -> Any:
    return frozen_columns(settings.transformer) if settings.features is None else settings.features


def screened(settings: Any, sample: Rows, classes: Sequence[Any]) -> dict[str, str]:
    """The columns that their values rule out, given the labels, each with its reason."""
    frame, in_table, skipped = sample.features, ~sample.external, {}
    if not frame.width:
        return {}
    table = frame.filter(in_table)
    if _named_features(settings) is None:
        known = KnownClasses(classes, sample.y[in_table], sample.listed[in_table])
        skipped = screen(table, known, () if settings.rules is None else settings.rules.columns)
        if settings.transformer is not None:  # it may ask for a constant column by name
            skipped = {name: why for name, why in skipped.items() if why != CONSTANT}
    if sample.external.any():
        left = [name for name in frame.columns if name not in skipped]
        skipped |= giveaways(_pick(left, table), frame.filter(sample.external))
    return skipped


def _pick(names: list[str], frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in names])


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
    return blocks.map(partial(_drawn, chance, np.sort(sample.place)))


def _drawn(chance: float, sampled: NDArray, rows: Rows) -> pl.DataFrame:
    in_sample = sampled.take(sampled.searchsorted(rows.place), mode="clip") == rows.place
    return rows.features.filter(~in_sample & (splitmix64(rows.place) / 2**64 <= chance))


def _odd_levels(encoder: Encoder) -> set[str]:
    """Levels such as NA, which a CSV file of new rows would otherwise give as missing."""
    parts = (part for part in encoder.transformer.parts_ if isinstance(part, Category))
    return {
        level for part in parts for level in part.levels if level and canonical(level) in MISSING
    }


def _free_texts(frame: pl.DataFrame, kinds: dict[str, str]) -> list[str]:
    return [name for name, kind in kinds.items() if kind == "text" and is_free_text(frame[name])]


def _embedding(
    embedder: Embedder, frame: pl.DataFrame, kinds: dict[str, str], rules: Rules | None
) -> Embedding | None:
    """Embed the columns that the descriptions are of, or else the likeliest to hold sentences."""
    texts = [name for name, kind in kinds.items() if kind == "text"]
    is_described = rules is not None and bool(rules.descriptions)
    if not texts:
        if rules is not None and rules.needs_embeddings and not is_described:
            return None  # only a rule needs them, for a column that is no feature
        raise WeaklyError(f"Embeddings need text, and no feature holds any: {quoted(kinds)}.")
    named = as_names(rules.column) if rules is not None and is_described else []
    described = [column for name in named for column in matching(name, texts)]
    free = _free_texts(frame, kinds)
    chosen = described or [name for name in free if _has_words(frame[name], 3)] or free or texts
    size = {name: frame[name].cast(pl.String).str.len_chars().mean() or 0 for name in chosen}
    return Embedding(sorted(chosen, key=lambda name: (size[name], natural_order(name))), embedder)


def _searched(frame: pl.DataFrame, kinds: dict[str, str], rules: Rules | None) -> list[str]:
    """Columns of phrases that the rules search, where new rows will bring new phrases."""
    texts = [name for name, kind in kinds.items() if kind == "text"]
    read = [] if rules is None else [n for n, kind in rules.columns.items() if kind == "prose"]
    return [each for name in read for each in matching(name, texts) if _has_words(frame[each], 2)]


def _has_words(values: pl.Series, average: int) -> bool:
    """Whether cells have so many words on average, unlike names, places and codes."""
    cells = values.cast(pl.String).drop_nulls()
    return cells.str.count_matches(rf"[{UNSPACED}]|[^\s{UNSPACED}]+").sum() >= average * len(cells)
