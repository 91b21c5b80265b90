"""Check a table that is to be predicted, and warn of the changes that matter.

A column that differs from the profile beyond chance is put back as it was, in a sample of the rows,
and is named if the predictions then move. Each class's share of the predictions is watched too.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import quoted, warn
from weakly.predictor.drift.columns import (
    LARGE,
    SMALL,
    Difference,
    Proportion,
    cohens_h,
    largest_difference,
)
from weakly.predictor.drift.effects import ScoredSample, Shortlist, can_try, outcome_names
from weakly.predictor.drift.profile import Profile
from weakly.predictor.drift.swaps import commonest, reversed_columns
from weakly.predictor.drift.undo import Undone, undo
from weakly.predictor.multilabel import MultiLabelSummary
from weakly.predictor.predictor import AnyPredictor
from weakly.predictor.summary import FitSummary
from weakly.tables import Block, Table, View, detached

MIN_ROWS = 30  # a smaller batch is seldom a sample of anything, and is often waited for
FALSE_ALARMS = 0.001  # at most, for a whole table that is drawn as the fitted one was
MAX_WARNINGS = 8  # further columns share one
_ODDS_RATIO = 1.6  # at least, for a class's share of the predictions: from 20% to 14% or 29%
_TRIED_ALONE = 32  # of the changed columns, at most


class Drift(TypedDict):
    column: str  # "predicted" for a class's share of the predictions
    what: str  # the cells that the two shares count
    fitted: float
    found: float
    message: str


class _Suspect(NamedTuple):
    difference: Difference
    undone: Undone
    message: str

    @property
    def size(self) -> float:
        return abs(cohens_h(*self.difference[1:]))

    @property
    def is_abrupt(self) -> bool:
        return self.size >= LARGE or bool(self.undone.swap)

    def drift(self, consequence: str = "") -> Drift:
        return _drift(self.undone.column, self.difference, self.message + consequence)


def check_drift(
    predictor: AnyPredictor,
    summary: FitSummary | MultiLabelSummary,
    table: Table,
    proba: NDArray | None = None,
    allow_shift: bool = False,
    top: Shortlist | None = None,
) -> list[Drift]:
    """Warn of the changes that matter, and give them. `proba` are the table's, if at hand.

    A caller that expects other class shares may `allow_shift`, and hear only of abrupt changes.
    Such changes also matter if they change the `top` rows.
    """
    if (profile := summary.profile) is None or table.height < MIN_ROWS:
        return []
    # Enough rows to see a rare value, and fewer where each is dear.
    encoder, n = predictor.encoder, max(200_000 // len(profile.columns), 2_000)
    n = min(n, 2_000 if encoder.embedding else 5_000 if encoder.has_text else 10_000)
    pieces = table.blocks.map(partial(_sampled, encoder.view(table), n / table.height))
    sample = ScoredSample(predictor, pl.concat(pieces, how="vertical_relaxed"), table.height)
    # A slight difference may pass the test just because rows repeat, as a customer's do.
    least = LARGE if allow_shift else SMALL
    suspects = [x for x in _suspects(profile, sample.typed) if x.size >= least or x.undone.swap]
    found = {x["column"]: x for x in [*_that_matter(suspects, profile, sample, top)][::-1]}
    changes = [found[name] for name in profile.columns if name in found]
    for change in changes[:MAX_WARNINGS]:
        warn(change["message"])
    if rest := [change["column"] for change in changes[MAX_WARNINGS:]]:
        warn(f"{len(rest)} more of the columns have changed: {quoted(rest)}.")
    if not (allow_shift or profile.proba is None or summary.table_proba is None):
        proba = sample.proba if proba is None else proba
        if shares := _changed_share(predictor, proba, profile.proba, summary.table_proba):
            advice = "" if changes else " To estimate the true shares here, use weakly count."
            warn(message := f"The predictions have changed: {_against(shares, 'the')}.{advice}")
            changes.append(_drift("predicted", shares, message))
    return changes


def _sampled(view: View, fraction: float, block: Block) -> pl.DataFrame:
    frame = block.frame
    if fraction >= 1:
        return view(frame)
    typed = view(frame.filter(np.random.default_rng(block.start).random(len(frame)) < fraction))
    return detached(typed)


def _suspects(profile: Profile, typed: pl.DataFrame) -> list[_Suspect]:
    """The columns that differ beyond chance: swaps first, then the largest differences."""
    columns, found = [*profile.columns.items(), *profile.common.items()], []
    level = FALSE_ALARMS / 2 / (sum(len(x.counts) for _, x in columns) + len(profile.partners))
    for name, column in columns:
        if shares := column.difference(typed[name], level):
            undone = undo(column, typed[name])
            said = f"Column {name!r} has changed: {_against(shares, 'its')}{undone.swap}."
            found.append(_Suspect(shares, undone, said))
    broken = {each.undone.column for each in found if each.is_abrupt}
    sound = {name: column for name, column in profile.columns.items() if name not in broken}
    for name in reversed_columns(profile.partners, sound, typed, level):
        column, (one, other) = sound[name], commonest(sound[name])
        undone, share = undo(column, typed[name], (one, other)), column.level_shares[one]
        now = column.profile.read(typed[name])[0][one] / len(typed)
        said = f"Column {name!r} has changed: it goes against the other columns{undone.swap}."
        found = [each for each in found if each.undone.column != name]
        found.append(_Suspect(Difference(f"cells are {one!r}", share, now), undone, said))
    return sorted(found, key=lambda each: (not each.undone.swap, -each.size))


def _that_matter(
    suspects: list[_Suspect], profile: Profile, sample: ScoredSample, top: Shortlist | None
) -> Iterator[Drift]:
    """Alone, or the large ones together. An abrupt one that can't be tried is taken to matter."""
    left = []
    for at, suspect in enumerate(suspects):
        name, cells, _ = suspect.undone
        its_top = top if suspect.is_abrupt else None  # a slight change always reorders a list
        if cells is None or not can_try(sample.predictor.encoder, name):
            if suspect.is_abrupt and name not in profile.idle:
                yield suspect.drift()
        elif at < _TRIED_ALONE and (effect := sample.effect([cells], its_top)):
            yield suspect.drift(f" Without that, {effect}.")
        elif suspect.size >= LARGE:
            left.append((suspect, cells))
    if len(left) > 1 and (effect := sample.effect([cells for _, cells in left])):
        others = quoted([cells.name for _, cells in left[1:]], 3)
        yield left[0][0].drift(f" Without that and the changes in {others}, {effect}.")


def _changed_share(predictor: AnyPredictor, proba: NDArray, *fitted: NDArray) -> Difference | None:
    """The saved model is surer of the rows that it learnt than the folds were of theirs, and new
    rows lie between the two. So a share must be far from both of the `fitted`, on the same side.
    """
    names, tables = outcome_names(predictor), (proba, *fitted)
    counts = np.array([predictor.outcomes(each).sum(axis=0) for each in tables])
    totals, level = np.array([[len(each)] for each in tables]), FALSE_ALARMS / 2 / counts.shape[1]
    found, *before = counts / (totals - counts).clip(1e-9)
    is_far = found > _ODDS_RATIO * np.max(before, axis=0)
    is_far |= found * _ODDS_RATIO < np.min(before, axis=0)
    for code in sorted(np.flatnonzero(is_far), key=lambda at: before[0][at]):
        now = [Proportion(f"rows get {names[code]}", counts[0, code], len(proba))]
        tests = [largest_difference([counts[i, [code]], totals[i]], now, level) for i in (1, 2)]
        if all(tests):
            return tests[0]
    return None


def _drift(column: str, shares: Difference, message: str) -> Drift:
    what, fitted, found = shares
    return Drift(column=column, what=what, fitted=fitted, found=found, message=message)


def _against(shares: Difference, whose: str) -> str:
    what, fitted, found = shares
    digits = int(max(fitted, found) < 0.1 or abs(found - fitted) < 0.03)
    return f"{found:.{digits}%} of {whose} {what}, against {fitted:.{digits}%} in the fitted table"
