"""The first half of a fit: read the table, apply the rules, draw the sample and encode it."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import constants
from weakly.base.errors import collected_warnings, warn
from weakly.base.names import MISSING, canonical
from weakly.compute import progress
from weakly.dataset.columns import screened
from weakly.dataset.encoded import Encoded
from weakly.dataset.encoding import fit_features
from weakly.dataset.read import Dataset
from weakly.dataset.rows import Design, Rows, census, draw
from weakly.dataset.sample import Target
from weakly.features import Encoder
from weakly.labels import class_shares
from weakly.predictor.drift import Profile
from weakly.settings import Settings
from weakly.training.stages.votes import stated_balance
from weakly.training.student.features import student_of
from weakly.training.student.imitation import Imitation


class Features(NamedTuple):
    """The costly part, which a refit reuses if its `key` and `frame` are the same."""

    key: tuple[Any, ...]
    frame: pl.DataFrame
    encoded: Encoded
    profile: Profile
    skipped: dict[str, str]
    warnings: list[str]


class Prepared(NamedTuple):
    """All that learning needs beside a target. It says nothing of any class."""

    features: Features
    design: Design


def prepare(
    dataset: Dataset, settings: Settings, last: Features | None = None
) -> tuple[Prepared, Rows]:
    """With the sample's rows."""
    progress.begin("Choosing features")
    size = settings.rows_to_embed if settings.fast else settings.sample_size
    # Thinned blocks lack the further rows with a vote that a draw would otherwise add.
    counts = dataset.counts
    counts = counts._replace(covered=counts.in_table) if dataset.is_thinned else counts
    rows, design = draw(dataset.blocks, counts, size, settings.random_state)
    features = _features(dataset, settings, rows, design, last)
    is_cut_short = size < min(settings.sample_size, counts.in_table) and not dataset.is_thinned
    if is_cut_short and features.encoded.teacher is None:  # there was no text to embed
        return prepare(dataset, replace(settings, fast=False), last)
    return Prepared(features, design), rows


def _features(
    dataset: Dataset, settings: Settings, rows: Rows, design: Design, last: Features | None
) -> Features:
    rules, frame = settings.rules, rows.features
    skipped = dataset.skipped | screened(settings, rows, dataset.classes) | dataset.skipped
    key = (
        (settings.features, settings.ignore, repr(settings.embeddings), dataset.embedder is None),
        settings.fast and (settings.rows_to_embed, settings.random_state),
        # The same object, unchanged: its own repr is cut short, and hides what a frozen one learnt.
        (settings.transformer, repr(getattr(settings.transformer, "get_params", dict)())),
        None if rules is None else (bool(rules.descriptions), rules.column, sorted(rules.columns)),
        (dataset.table.columns, skipped, dataset.counts.in_table, dataset.is_pandas),
        {text for text in dataset.not_missing if canonical(text) in MISSING},
    )
    if last and last.key == key and frame.equals(last.frame):
        for message in last.warnings:
            warn(message)
        return last
    with collected_warnings() as warnings:
        encoded = fit_features(settings, dataset, rows, skipped)
    if settings.fast and encoded.encoder.embedding is not None:
        encoded = student_of(encoded, frame)
        if (n_rows := dataset.counts.in_table) > np.count_nonzero(~rows.external):
            chance = max(constants.STUDENT_ROWS, 2 * settings.sample_size) / n_rows
            imitation = Imitation.fit(encoded, rows, chance, settings.random_state)
            encoded = replace(encoded, beyond_sample=imitation)
    profile = Profile.of(frame.filter(design.uniform), encoded.X[design.uniform], encoded.encoder)
    return Features(key, frame, encoded, profile, skipped, warnings)


def target_of(dataset: Dataset, settings: Settings, rows: Rows, encoder: Encoder) -> Target:
    """The one that the dataset's own classes make."""
    classes, rules, stated = dataset.classes, dataset.rules, stated_balance(settings.label_model)
    prior = getattr(settings.end_model, "prior", None) if settings.prior is None else settings.prior
    target = Target(
        classes,
        dataset.positive,
        dataset.blocks,
        dataset.counts,
        rows,
        prior,
        balance=None if stated is None or settings.multilabel else class_shares(stated, classes),
        listed_by=[*dict.fromkeys(map(dataset.table.find, settings.listed_by))],
        votes_are_sampled=rules is not None and rules.votes_on_a_sample,
        unsampled=_unsampled_hashes(dataset, rows, encoder),
        multilabel=settings.multilabel,
    )
    if rules is None or not (rules.descriptions or settings.multilabel):
        return target
    return replace(
        target,
        descriptions={classes.index(name): texts for name, texts in rules.descriptions.items()},
        keywords=[", ".join(rules.keywords_for(name)) for name in classes],
        otherwise=classes.index(rules.otherwise) if rules.otherwise in classes else None,
    )


def _unsampled_hashes(dataset: Dataset, sample: Rows, encoder: Encoder) -> NDArray:
    """The places and the hashes of the rows outside the sample of which a class is known."""
    if census(sample)[2:] == dataset.counts[2:]:  # as many labelled, listed and negative
        return np.empty((2, 0), np.uint64)
    return np.hstack(list(dataset.blocks.map(partial(_hashed, encoder, sample.place))))


def _hashed(encoder: Encoder, sampled: NDArray, rows: Rows) -> NDArray:
    rows = rows.take(rows.of_any_class().is_known & ~np.isin(rows.place, sampled))
    X = encoder(rows.features) if len(rows.place) else None
    return np.array([rows.place.astype(np.uint64), encoder.hashes(X)])
