"""The scores on which a cut is chosen or a table counted: those that the fit kept, or a table's."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.compute.arrays import splitmix64
from weakly.dataset.known_rows import KnownRows, Origin
from weakly.predictor.audit import audited_shares
from weakly.predictor.predictor import Predictor
from weakly.predictor.prior_shift import PriorShift, Shares, has_shifted
from weakly.predictor.summary import FitSummary
from weakly.tables import Block, Reader, Table, View

MIN_LABELS = 20  # fewer say less than the fit's own estimates
_RANDOM_ROWS = 20_000  # of a table that is given to choose on

Members = Sequence[tuple[Predictor, FitSummary]]  # models that share one encoder


class HeldOutScores(NamedTuple):
    """Probabilities, rows × classes, from models that were not told those rows' classes."""

    random: NDArray  # none in a version 1 file
    labelled: NDArray
    truth: NDArray  # of the labelled rows
    skipped: NDArray | None = None  # on random rows that a list passes over their class, or UNKNOWN
    shares: Shares | None = None  # of the table, if they are not the fitted one's
    is_audited: bool = False  # whether the labels are the table's own, and not the fit's
    drawn: float = 1.0  # the part of the table that the random rows are


class ScoredRows(NamedTuple):
    """The rows of a table that were drawn or labelled. Those that the fit knew are out of fold."""

    proba: NDArray
    residuals: NDArray
    lot: NDArray  # uniform from 0 to 1: the rows under any bound are a random sample
    segment: NDArray
    given: NDArray  # the class that the fit was given, or UNKNOWN
    truth: NDArray  # or UNKNOWN

    def take(self, rows: NDArray) -> "ScoredRows":
        return ScoredRows(*(each[rows] for each in self))

    def labelled(self) -> "ScoredRows":
        return self.take(self.truth != UNKNOWN)

    def are_fitted(self, summary: FitSummary, n_rows: int) -> bool:
        """Whether these random rows are of the fitted table: by its height and its known rows."""
        expected = np.sum(summary.known.places < n_rows) * len(self.lot) / max(n_rows, 1)
        found = np.sum(self.given != UNKNOWN)
        return bool(n_rows == summary.counts.in_table and found > expected / 2 > 0)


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
    if skip_known and len(summary.known.hashes) > len(summary.known.labels):
        warn("This model file is too old to leave known rows out of the precision. Fit again.")
    (scores,) = scores_of_members([(predictor, summary)], table, labels, skip_known)
    return scores


def scores_of_members(
    members: Members, table: Table, labels: Reader | None, skip_known: bool = False
) -> list[HeldOutScores]:
    """`labels` has a column for each. A member with too few of them goes by the fit's."""
    fraction = _RANDOM_ROWS / max(table.height, 1)
    scored = rows_of_members(members, table, labels, np.array([fraction]))
    n_labels = max(np.sum(rows.truth != UNKNOWN) for rows in scored)
    if labels is not None and n_labels < MIN_LABELS:
        raise WeaklyError(f"Judging a cut takes at least {MIN_LABELS} labels, not {n_labels}.")
    return [
        _held_out(*member, rows, table.height, fraction, skip_known, len(members))
        for member, rows in zip(members, scored, strict=True)
    ]


def _held_out(
    predictor: Predictor,
    summary: FitSummary,
    rows: ScoredRows,
    n_rows: int,
    fraction: float,
    skip_known: bool,
    n_members: int,
) -> HeldOutScores:
    random, audit = rows.take(rows.lot < fraction), rows.labelled()
    is_shifted = has_shifted(summary, random.proba, n_members)
    is_shifted = is_shifted and not random.are_fitted(summary, n_rows)
    skipped = random.given if skip_known else None
    scores = scores_of_fit(summary)._replace(
        random=random.proba, skipped=skipped, drawn=min(fraction, 1)
    )
    if len(audit.truth) < MIN_LABELS:
        if not is_shifted:
            return scores
        shift = PriorShift.of(predictor, summary)
        return scores._replace(shares=shift.shares(random.proba, random.residuals, n_rows))
    shares = audited_shares(random.proba, audit.proba, audit.truth, n_rows) if is_shifted else None
    return scores._replace(labelled=audit.proba, truth=audit.truth, shares=shares, is_audited=True)


def rows_of_members(
    members: Members,
    table: Table,
    labels: Reader | None,
    fractions: NDArray,
    segments: Reader | None = None,
) -> list[ScoredRows]:
    """All labelled rows, and each segment's fraction of the others. By default there is one.

    The rows are encoded once, and `labels` has a column for each member.
    """
    view = members[0][0].encoder.view(table)
    progress.begin("Scoring rows")
    blocks = table.blocks.map(partial(_scored, members, view, labels, fractions, segments))
    return [
        ScoredRows(*map(np.concatenate, zip(*parts, strict=True)))
        for parts in zip(*blocks, strict=True)
    ]


def lots(block: Block) -> NDArray:
    """A number from 0 to 1 for each row, which depends only on its place."""
    return splitmix64(block.start + np.arange(block.frame.height)) / 2**64


def _scored(
    members: Members,
    view: View,
    labels: Reader | None,
    fractions: NDArray,
    segments: Reader | None,
    block: Block,
) -> list[ScoredRows]:
    lot, encoder = lots(block), members[0][0].encoder
    shape = len(lot), len(members)
    truths = np.full(shape, UNKNOWN) if labels is None else labels(block).reshape(shape)
    segment = np.zeros(len(lot), int) if segments is None else segments(block)
    wanted = (lot < fractions[segment]) | (truths != UNKNOWN).any(axis=1)
    X: Any = encoder(view(block.frame.filter(wanted))) if wanted.any() else None
    hashes, places, scored = encoder.hashes(X), block.start + np.flatnonzero(wanted), []
    for (predictor, summary), truth in zip(members, truths[wanted].T, strict=True):
        known, none = summary.known, np.empty((0, len(predictor.classes)))
        proba, entry = none if X is None else predictor.probabilities(X), known.find(hashes, places)
        if len(known.labels):
            given = np.append(known.labels, UNKNOWN)[entry]
        else:  # a version 1 file, which holds neither classes nor probabilities
            given, truth = np.full(len(entry), UNKNOWN), np.where(entry < 0, truth, UNKNOWN)
        scores = known.out_of_fold(entry, proba), summary.residuals(X, proba)
        scored.append(ScoredRows(*scores, lot[wanted], segment[wanted], given, truth))
    return scored
