"""A table's own rows, each followed by its class, its probabilities and the reasons for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError, warn
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.predictor import drift
from weakly.predictor.choice import required, target_class
from weakly.predictor.predictor import Predictor
from weakly.predictor.reasons import against_rivals, amounts, explainable, reasons
from weakly.predictor.summary import FitSummary
from weakly.predictor.top import Top, top_rows
from weakly.tables import Block, Table
from weakly.tables.types.view import View
from weakly.tables.write import free_names, write_table

MAX_REASONS = 100
_EXPLAINED_AT_ONCE = 20_000  # rows: their amounts take several times the memory of their features


class Predictions(NamedTuple):
    blocks: Blocks[Block]
    changes: list[drift.Drift]
    top: Top | None = None
    target: int | None = None  # the class of the top rows

    def collect(self) -> pl.DataFrame:
        return pl.concat(block.frame for block in self.blocks)

    def write(self, path: StrPath) -> None:
        progress.begin("Writing predictions")
        write_table(self.blocks, path)


def predictions(
    predictor: Predictor,
    summary: FitSummary,
    table: Table,
    top: int | None = None,
    reasons: int = 0,
    pos_label: Any = None,
    skip_known: bool = False,
) -> Predictions:
    """The arguments are those of `WeakClassifier.predict_table`."""
    if top is not None and not (isinstance(top, int | np.integer) and top > 0):
        raise WeaklyError(f"`top` must be a number of rows, 1 or more, not {top!r}.")
    if not (isinstance(reasons, int | np.integer) and 0 <= reasons <= MAX_REASONS):
        raise WeaklyError(f"`reasons` must be a number from 0 to {MAX_REASONS}, not {reasons!r}.")
    if skip_known and top is None:
        raise WeaklyError("skip_known (--skip-known) goes with top (--top).")
    target = target_class(predictor, summary, pos_label)
    target = None if top is None else required(target, predictor, "the ranking")
    view = predictor.encoder.view(table)
    changes = drift.check(summary.profile, predictor.encoder, table)
    blocks, best = table.blocks, None
    if top is not None and target is not None:
        best = top_rows(predictor, summary.known, table, target, top, skip_known)
        blocks = Blocks.of(Block(best.frame, 0))
        if n_known := best.is_known.sum():
            warn(
                f"{n_known:,} of these {len(best.frame):,} rows match rows whose class the fit was "
                "given. To list only others, pass --skip-known, or skip_known=True."
            )
    added = [f"reason_{number + 1}" for number in range(reasons)]
    names = free_names(column_names(predictor.classes, added), table.columns)
    columns = _Columns(predictor, summary.profile, view, target, reasons)
    return Predictions(blocks.map(partial(_predicted, columns, names)), changes, best, target)


def column_names(classes: NDArray, added: Sequence[str]) -> list[str]:
    return ["predicted", *(f"p_{name}" for name in classes.tolist()), *added]


def extended(block: Block, names: Sequence[str], columns: Sequence[Any]) -> Block:
    new = [pl.Series(name, each) for name, each in zip(names, columns, strict=True)]
    return Block(block.frame.hstack(new), block.start)


def class_column(classes: NDArray, codes: NDArray, is_decided: NDArray) -> pl.Series:
    return pl.Series(classes.tolist()).gather(codes).scatter(np.flatnonzero(~is_decided), None)


@dataclass(frozen=True)
class _Columns:
    predictor: Predictor
    profile: drift.Profile | None
    view: View
    target: int | None  # the class of every row, if they are a top
    n_reasons: int

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        predictor, typed = self.predictor, self.view(frame)
        X = predictor.encoder(typed) if len(frame) else None
        proba = np.empty((0, len(predictor.classes))) if X is None else predictor.probabilities(X)
        codes, is_decided = predictor.decision(proba), predictor.decision.decided(proba)
        if self.target is not None:
            codes[:], is_decided[:] = self.target, True
        why = [pl.Series(dtype=pl.String)] * self.n_reasons
        if self.n_reasons and X is not None:
            contrast = against_rivals(predictor, proba, codes)
            rows = explainable(predictor.encoder, self.profile, X)
            why = reasons(amounts(predictor, typed, rows, contrast), typed, self.n_reasons)
        return [class_column(predictor.classes, codes, is_decided), *map(pl.Series, proba.T), *why]


def _predicted(columns: _Columns, names: list[str], block: Block) -> Block:
    frame = block.frame
    pieces = list(frame.iter_slices(_EXPLAINED_AT_ONCE)) if columns.n_reasons else []
    added = zip(*map(columns, pieces or [frame]), strict=True)
    return extended(block, names, [pl.concat(each) for each in added])
