"""A table's own rows, or its top ones, each followed by its class, probabilities and reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError, warn
from weakly.base.names import YES, class_code
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.known_rows import KnownRows
from weakly.predictor.cuts.choice import required, target_class
from weakly.predictor.drift import Profile
from weakly.predictor.drift.check import Drift, check_drift
from weakly.predictor.drift.effects import Shortlist
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary
from weakly.predictor.predictor import Predictor
from weakly.predictor.reasons import FOR_YES, against_rivals, amounts, explainable, reasons
from weakly.predictor.summary import FitSummary
from weakly.tables import Block, Table, View, free_names, write_table

MAX_REASONS = 100
_ROWS_AT_ONCE = 10_000  # features and reasons take many times the memory of their rows


class Top(NamedTuple):
    """Rows as they were read, the likeliest first. Tied rows keep the table's order."""

    frame: pl.DataFrame
    scores: NDArray
    is_known: NDArray  # whether the fit was given the row's class

    def best(self, n: int, eligible: NDArray | None = None) -> "Top":
        order = np.argsort(-self.scores, kind="stable")
        order = (order if eligible is None else order[eligible[order]])[:n]
        # Copy the strings: gathered ones point into their whole block, and keep it in memory.
        frame = self.frame[order]
        copies = [column + "" for column in frame if column.dtype == pl.String]
        return Top(frame.with_columns(copies), self.scores[order], self.is_known[order])


class Predictions(NamedTuple):
    blocks: Blocks[Block]
    changes: list[Drift]
    top: Top | None = None
    target: int | None = None  # the class of the top rows

    def collect(self) -> pl.DataFrame:
        return pl.concat(block.frame for block in self.blocks)

    def write(self, path: StrPath) -> None:
        progress.begin("Writing predictions")
        write_table(self.blocks, path)


def predictions(
    predictor: Predictor | MultiLabelPredictor,
    summary: FitSummary | MultiLabelSummary,
    table: Table,
    top: int | None = None,
    reasons: int = 0,
    pos_label: Any = None,
    skip_known: bool = False,
) -> Predictions:
    """The arguments are those of `predict_table`."""
    if top is not None and not (isinstance(top, int | np.integer) and top > 0):
        raise WeaklyError(f"`top` must be a number of rows, 1 or more, not {top!r}.")
    if not (isinstance(reasons, int | np.integer) and 0 <= reasons <= MAX_REASONS):
        raise WeaklyError(f"`reasons` must be a number from 0 to {MAX_REASONS}, not {reasons!r}.")
    if skip_known and top is None:
        raise WeaklyError("skip_known (--skip-known) goes with top (--top).")
    kind: Any = _SetColumns if isinstance(predictor, MultiLabelPredictor) else _Columns
    target = kind.target_class(predictor, summary, pos_label)
    target = None if top is None else required(target, predictor, "the ranking")
    columns = kind(predictor, summary.profile, predictor.encoder.view(table), target, reasons)
    predictor.encoder.warn_if_slow(table)
    blocks, best, listed = table.blocks, None, None
    if top is not None and target is not None:
        ranker, known, code = columns.ranker(summary)
        best = top_rows(ranker, known, table, code, top, skip_known)
        blocks, listed = Blocks.of(Block(best.frame, 0)), Shortlist(target, top)
        if n_known := best.is_known.sum():
            warn(
                f"{n_known:,} of these {len(best.frame):,} rows match rows whose class the fit was "
                "given. To list only others, pass --skip-known, or skip_known=True."
            )
    names = free_names(column_names(predictor.classes, columns.reason_names), table.columns)
    blocks, proba = blocks.map(partial(_predicted, columns, names)), None
    if best is None and len(blocks) == 1:  # the check would score much of a small table again
        blocks = Blocks.of(block := blocks.first())
        proba = block.frame[:, names[1 : 1 + len(predictor.classes)]].to_numpy()
    changes = check_drift(predictor, summary, table, proba, top=listed)
    return Predictions(blocks, changes, best, target)


def column_names(classes: NDArray, added: Sequence[str]) -> list[str]:
    return ["predicted", *(f"p_{name}" for name in classes.tolist()), *added]


def extended(block: Block, names: Sequence[str], columns: Sequence[Any]) -> Block:
    new = [pl.Series(name, each) for name, each in zip(names, columns, strict=True)]
    return Block(block.frame.hstack(new), block.start)


def class_column(classes: NDArray, codes: NDArray, is_decided: NDArray) -> pl.Series:
    return pl.Series(classes.tolist()).gather(codes).scatter(np.flatnonzero(~is_decided), None)


def lists_column(classes: NDArray, proba: NDArray, is_given: NDArray) -> pl.Series:
    """The classes that each row is given, the likeliest first."""
    rows, codes = np.nonzero(is_given)
    names = pl.Series(classes.tolist()).gather(codes[np.lexsort((-proba[rows, codes], rows))])
    return _as_lists(names, rows, len(proba)).fill_null([])


def _as_lists(values: pl.Series, rows: NDArray, n_rows: int) -> pl.Series:
    """The values of each row, in their order. Null for a row that has none."""
    lists = pl.DataFrame({"row": rows, "values": values}).group_by("row").agg("values")
    places = pl.Series(dtype=pl.UInt32).extend_constant(None, n_rows)
    return lists["values"].gather(places.scatter(lists["row"], np.arange(len(lists))))


@dataclass(frozen=True)
class _Columns:
    predictor: Predictor
    profile: Profile | None
    view: View
    target: int | None  # the class of every row, if they are a top
    n_reasons: int

    target_class = staticmethod(target_class)

    def ranker(self, summary: FitSummary) -> tuple[Predictor, KnownRows, int | None]:
        return self.predictor, summary.known, self.target

    @property
    def reason_names(self) -> list[str]:
        return [f"reason_{number + 1}" for number in range(self.n_reasons)]

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        predictor, typed = self.predictor, self.view(frame)
        X, proba = predictor.score(typed)
        codes, is_decided = predictor.decision(proba), predictor.decision.decided(proba)
        if self.target is not None:
            codes[:], is_decided[:] = self.target, True
        why = [pl.Series(dtype=pl.String)] * self.n_reasons
        if self.n_reasons and X is not None:
            contrast = against_rivals(predictor, proba, codes)
            rows = explainable(predictor.encoder, self.profile, X)
            why = reasons(amounts(predictor, typed, rows, contrast), typed, self.n_reasons)
        return [class_column(predictor.classes, codes, is_decided), *map(pl.Series, proba.T), *why]


@dataclass(frozen=True)
class _SetColumns:
    """With several labels a row. A class's reasons are a list, in a column of its own."""

    predictor: MultiLabelPredictor
    profile: Profile
    view: View
    target: int | None  # the one class to give reasons for, if the rows are its top
    n_reasons: int

    @staticmethod
    def target_class(
        predictor: MultiLabelPredictor, summary: MultiLabelSummary, pos_label: Any
    ) -> int | None:
        if pos_label is None:
            return 0 if len(predictor.classes) == 1 else None
        return class_code(pos_label, predictor.classes.tolist())

    def ranker(self, summary: MultiLabelSummary) -> tuple[Predictor, KnownRows, int]:
        assert self.target is not None
        return self.predictor.members[self.target], summary.members[self.target].known, YES

    @property
    def _explained(self) -> list[int]:
        codes = range(len(self.predictor.classes)) if self.target is None else [self.target]
        return list(codes) if self.n_reasons else []

    @property
    def reason_names(self) -> list[str]:
        return [f"reasons_{name}" for name in self.predictor.classes[self._explained].tolist()]

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        predictor, typed = self.predictor, self.view(frame)
        X, proba = predictor.score(typed)
        is_given = predictor.decide(proba)
        wanted = is_given | (self.target is not None)
        why = (self._reasons(at, typed, X, np.flatnonzero(wanted[:, at])) for at in self._explained)
        return [lists_column(predictor.classes, proba, is_given), *map(pl.Series, proba.T), *why]

    def _reasons(self, code: int, typed: pl.DataFrame, X: Any, rows: NDArray) -> pl.Series:
        found = pl.Series(dtype=pl.String)
        if len(rows):
            member, own = self.predictor.members[code], typed[rows]
            features = explainable(member.encoder, self.profile, X[rows])
            lines = amounts(member, own, features, np.tile(FOR_YES, (len(rows), 1)))
            found = pl.concat(reasons(lines, own, self.n_reasons))
        return _as_lists(found, np.tile(rows, self.n_reasons), len(typed)).list.drop_nulls()


def _pieces(block: Block) -> list[Block]:
    starts = range(0, max(block.frame.height, 1), _ROWS_AT_ONCE)
    return [Block(block.frame.slice(at, _ROWS_AT_ONCE), block.start + at) for at in starts]


def _predicted(columns: _Columns | _SetColumns, names: list[str], block: Block) -> Block:
    added = zip(*(columns(piece.frame) for piece in _pieces(block)), strict=True)
    return extended(block, names, [pl.concat(each) for each in added])


def top_rows(
    predictor: Predictor, known: KnownRows, table: Table, target: int, n: int, skip_known: bool
) -> Top:
    """At most `n` rows. They pass any cut or least confidence that the user chose."""
    progress.begin("Ranking rows")
    view = predictor.encoder.view(table)
    of_piece = partial(_of_piece, predictor, known, view, target, n, skip_known)
    return reduce(partial(_merged, n), table.blocks.map(partial(_of_block, of_piece, n)))


def _of_block(of_piece: Callable[[Block], Top], n: int, block: Block) -> Top:
    return reduce(partial(_merged, n), map(of_piece, _pieces(block)))


def _of_piece(
    predictor: Predictor,
    known: KnownRows,
    view: View,
    target: int,
    n: int,
    skip_known: bool,
    block: Block,
) -> Top:
    frame, decision = block.frame, predictor.decision
    (X, proba), places = predictor.score(view(frame)), block.start + np.arange(frame.height)
    is_known = known.find(predictor.encoder.hashes(X), places) >= 0
    eligible = (proba[:, target] >= decision.min_confidence) & ~(is_known & skip_known)
    choice = decision.choice
    if choice and choice["rule"] != "fit" and choice["class"] == predictor.classes[target]:
        eligible &= decision(proba) == target
    return Top(frame, proba[:, target], is_known).best(n, eligible)


def _merged(n: int, earlier: Top, later: Top) -> Top:
    scores, is_known = (
        np.append(earlier.scores, later.scores),
        np.append(earlier.is_known, later.is_known),
    )
    return Top(pl.concat([earlier.frame, later.frame]), scores, is_known).best(n)
