"""The scores on which a cut is chosen: those that the fit kept, or those of another table."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.compute.arrays import splitmix64
from weakly.dataset.known_rows import KnownRows, Origin
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary
from weakly.tables import Block, Reader, Table, View

MIN_LABELS = 20  # fewer say less than the fit's own estimates
_RANDOM_ROWS = 20_000  # of a table that is given to choose on


class HeldOutScores(NamedTuple):
    """Probabilities, rows × classes, from models that were not told those rows' classes."""

    random: NDArray  # none in a version 1 file
    labelled: NDArray
    truth: NDArray  # of the labelled rows
    skipped: NDArray | None = None  # on random rows that a list passes over their class, or UNKNOWN


def scores_of_fit(summary: FitSummary) -> HeldOutScores:
    summary = summary.backtested
    proba, truth = _random_labels(summary.known)
    enough = len(truth) if len(truth) >= MIN_LABELS else 0
    random = proba[:0] if summary.table_proba is None else summary.table_proba
    return HeldOutScores(random, proba[:enough], truth[:enough])


def _random_labels(known: KnownRows) -> tuple[NDArray, NDArray]:
    usable = (known.origins == Origin.LABEL) & ~np.isnan(known.proba).any(axis=1)
    return known.proba[usable], known.labels[usable]


def scores_of_table(
    predictor: Predictor,
    summary: FitSummary,
    table: Table,
    labels: Reader | None,
    skip_known: bool = False,
) -> HeldOutScores:
    """A row that the fit was given counts by its out-of-fold probability."""
    if skip_known and len(summary.known.hashes) > len(summary.known.labels):
        warn("This model file is too old to leave known rows out of the precision. Fit again.")
    view, fraction = predictor.encoder.view(table), _RANDOM_ROWS / max(table.height, 1)
    progress.begin("Scoring rows")
    scored = table.blocks.map(partial(_scored, predictor, summary.known, view, labels, fraction))
    random, given, labelled, truth = map(np.concatenate, zip(*scored, strict=True))
    skipped = given if skip_known else None
    if labels is None:
        return scores_of_fit(summary)._replace(random=random, skipped=skipped)
    if len(truth) < MIN_LABELS:
        raise WeaklyError(f"Judging a cut takes at least {MIN_LABELS} labels, not {len(truth)}.")
    return HeldOutScores(random, labelled, truth, skipped)


def _scored(
    predictor: Predictor,
    known: KnownRows,
    view: View,
    labels: Reader | None,
    fraction: float,
    block: Block,
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    places = block.start + np.arange(block.frame.height)
    truth = np.full(len(places), UNKNOWN) if labels is None else labels(block)
    is_drawn = splitmix64(places) / 2**64 < fraction
    wanted = is_drawn | (truth != UNKNOWN)
    (X, proba), truth = predictor.score(view(block.frame.filter(wanted))), truth[wanted]
    entry = known.find(predictor.encoder.hashes(X), places[wanted])
    usable, is_drawn, proba = truth != UNKNOWN, is_drawn[wanted], known.out_of_fold(entry, proba)
    if len(known.labels):
        given = np.append(known.labels, UNKNOWN)[entry]
    else:  # a version 1 file, which holds neither classes nor probabilities
        given, usable = np.full(len(entry), UNKNOWN), usable & (entry < 0)
    return proba[is_drawn], given[is_drawn], proba[usable], truth[usable]
