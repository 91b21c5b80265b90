"""A multi-label model and a table as advice sees them. Each row is encoded once for all classes."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.advice.data import EvaluationData, LightRows, ScoredRows, drawn
from weakly.advice.model import FittedMultiLabel, check_no_votes, is_multilabel
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, YES, no_and_yes
from weakly.compute import progress
from weakly.dataset.lists import marks_reader, read_class_lists
from weakly.dataset.rows import RowCounts, Rows, census
from weakly.models.targets import as_pair
from weakly.predictor.drift.check import check_drift
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary
from weakly.tables import Table


def data_for(
    model: Any,
    X: Any,
    y: Any = None,
    votes: Any = None,
    positives: Any = None,
    id_column: str | None = None,
    pos_label: Any = None,
) -> "Data":
    """The table as either kind of model sees it."""
    if not is_multilabel(model):
        return EvaluationData(model, X, y, votes, positives, id_column, pos_label)
    check_no_votes(votes)
    if pos_label is not None:
        if positives is None or isinstance(positives, Mapping):
            raise WeaklyError(
                "Every class is scored, so pos_label, or --pos-label, isn't needed. "
                "It only names the class of one list of positives."
            )
        positives = {pos_label: positives}
    elif isinstance(positives, Table | PathLike):
        raise WeaklyError("Say which class the known positives are: pos_label, or --pos-label.")
    return MultiLabelData(model, X, y, positives, id_column)


def out_of_sample(
    summary: MultiLabelSummary, rows: LightRows, n_rows: int
) -> tuple[NDArray, NDArray, NDArray]:
    """Of all labelled rows among `n_rows`, by class: the probabilities, out of fold where the
    fit knew the label; where it did; and where the label must be left out."""
    proba, (is_fitted, is_out) = rows.proba.copy(), np.zeros((2, *rows.y.shape), bool)
    n_rows = max(n_rows, summary.counts.in_table)
    for code, known in enumerate(each.known for each in summary.members):
        at = np.flatnonzero(rows.y[:, code] != UNKNOWN)
        labelled = rows.hashes[at], rows.place[at], rows.y[at, code]
        entries, is_out[at, code] = known.among_labelled(*labelled, n_rows)
        proba[at, code] = known.out_of_fold(entries, as_pair(proba[at, code]))[:, YES]
        is_fitted[at, code] = entries >= 0
    return proba, is_fitted, is_out


class HeldOutSets(NamedTuple):
    rows: LightRows  # with UNKNOWN for each label that is left out
    left_out: int  # the rows with such a label
    out_of_fold: int


class MultiLabelData:
    """As `EvaluationData`, but labels, lists, probabilities and entries are rows × classes."""

    def __init__(
        self, model: Any, X: Any, y: Any = None, positives: Any = None, id_column: str | None = None
    ) -> None:
        self.model = FittedMultiLabel.of(model)
        self.predictor, self.summary, self.rules = self.model[:3]
        self.classes, self.table = self.model.classes, self.predictor.encoder.open(X)
        if not self.table.height:
            raise WeaklyError(f"{self.table.name} has no rows.")
        lists, column = [], id_column or self.model.id_column
        if positives is not None:
            lists = read_class_lists(positives, "positives", self.table, column, self.classes)
        if id_column is not None and all(each.listed is None for each in lists):
            raise WeaklyError("An id column is for matching a table of positives: pass one too.")
        kinds = self.predictor.encoder.kinds
        self.external = {each.code: each.usable_rows(kinds, all) for each in lists}
        listed = marks_reader(lists, len(self.classes)) if lists else None
        maker = self.model.row_maker(self.table, self.model.labels_reader(y, self.table, X), listed)
        check_drift(self.predictor, self.summary, self.table, allow_shift=True)
        self.has_votes = maker.readers["votes"] is not None
        progress.begin("Applying rules" if self.has_votes else "Reading")
        self.blocks = self.table.blocks.map(maker).keep()
        self.counts: RowCounts = self.blocks.sum(census)

    @property
    def members(self) -> list[EvaluationData]:
        return [*map(self.of_class, range(len(self.classes)))]

    def of_class(self, code: int) -> EvaluationData:
        """As that class's yes/no model sees the table. Keep the result, as it caches."""
        return _ClassData(self, code)

    @cached_property
    def sample(self) -> ScoredRows:
        """The whole table, or a uniform sample of a large one. It is the same every time."""
        progress.begin("Scoring rows")
        rows = drawn(self.blocks, self.table.height)
        X, proba = self.predictor.score(rows.features)
        hashes = self.predictor.encoder.hashes(X)
        entries = [each.known.find(hashes, rows.place) for each in self.summary.members]
        return ScoredRows(rows, X, proba, hashes, np.column_stack(entries))

    @cached_property
    def known(self) -> LightRows:
        """The rows with a label or a listing for any class, scored by the saved model."""
        progress.begin("Scoring rows")
        return LightRows.joined(self.blocks.map(partial(_known, self.predictor)))

    @cached_property
    def labelled(self) -> HeldOutSets:
        """The labelled rows that can score the model."""
        proba, is_fitted, is_out = out_of_sample(self.summary, self.known, self.table.height)
        rows = self.known._replace(proba=proba, y=np.where(is_out, UNKNOWN, self.known.y))
        counts = (int(each.any(axis=1).sum()) for each in (is_out, is_fitted & ~is_out))
        return HeldOutSets(rows.take((rows.y != UNKNOWN).any(axis=1)), *counts)

    def is_listed(self, code: int) -> bool:
        """Whether known positives of that class were given."""
        return self.external.get(code) is not None or bool(self.known.listed[:, code].any())


Data = EvaluationData | MultiLabelData


def _known(predictor: MultiLabelPredictor, rows: Rows) -> LightRows:
    return LightRows.of(predictor, rows.take(((rows.y != UNKNOWN) | rows.listed).any(axis=1)))


class _ClassData(EvaluationData):
    """Takes its rows and their scores from the whole, and so reads nothing itself."""

    def __init__(self, whole: MultiLabelData, code: int) -> None:
        self.whole, self.code, self.model = whole, code, whole.model.member(code)
        self.predictor, self.summary, self.rules = self.model[:3]
        self.classes, self.table = no_and_yes(whole.classes[code]), whole.table
        self.pos_label, self.external = self.classes[YES], whole.external.get(code)
        self.has_votes = whole.has_votes and self.summary.label_model is not None
        names = self.classes if self.has_votes else None
        self._own = partial(Rows.of_class, code=code, names=names)
        self.blocks = whole.blocks.map(self._own)
        self.counts = self.blocks.sum(census)

    @cached_property
    def sample(self) -> ScoredRows:
        (rows, X, proba, hashes, entry), code = self.whole.sample, self.code
        return ScoredRows(self._own(rows), X, as_pair(proba[:, code]), hashes, entry[:, code])

    def _light_where(self, wanted: Callable[[Any], NDArray]) -> LightRows:
        (place, proba, hashes, y, listed, votes), code = self.whole.known, self.code
        votes = votes.of_class(code, self.classes) if votes is not None and self.has_votes else None
        own = LightRows(place, as_pair(proba[:, code]), hashes, y[:, code], listed[:, code], votes)
        return own.take(wanted(own))
