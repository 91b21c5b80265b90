"""Asking a person for the classes of rows, in rounds, with each answer on disk at once."""

import warnings
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl

from weakly.advice.evaluate.comparison import compare
from weakly.advice.model import is_multilabel
from weakly.advice.suggest.rows import suggest_rows
from weakly.base.errors import WeaklyError, WeaklyWarning
from weakly.classifier import WeakClassifier
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.tables import Table
from weakly.tables.folders import would_join
from weakly.tables.label_sheet import LabelSheet
from weakly.tables.nested import with_fields
from weakly.tables.sheet import ANSWER, SKIPPED, check_lost, rows_at

ROUND = 10  # rows, after which the model is fitted again to pick the next


class Question(NamedTuple):
    row: int
    cells: pl.DataFrame  # the row, as it was read
    likeliest: list[int]  # the classes' codes, in the order of the model's probabilities


class Asked(TypedDict):
    sheet: str
    answers: int  # this and `skipped` count the new ones alone
    skipped: int
    changed: int  # the rows whose predicted class is no longer the same
    # Those, by their `old` and `new` class. With several labels a row, the rows that each `class`
    # has `gained` and `lost`.
    changes: list[dict[str, Any]]
    before: dict[str, Any]  # the class balance, by the keys of a summary


def open_sheet(path: Path, table: Table) -> LabelSheet:
    """It may be new."""
    if path.suffix.lower() not in (".csv", ".tsv"):  # a workbook can't be rewritten without loss
        raise WeaklyError(
            f"Answers are added only to a .csv or .tsv sheet, and not to {path}. "
            "Name a new one after it, with another --answers."
        )
    if table.files and would_join(path, table.name):
        raise WeaklyError(f"{path} would become part of {table.name}. Put --answers elsewhere.")
    sheet = LabelSheet(path, ANSWER, table)
    if sheet.problem:
        raise WeaklyError(sheet.problem)
    check_lost(path, table, sheet.n_lost, len(sheet.answers))
    return sheet


def taught(sheet: LabelSheet) -> dict[int, str]:
    return {row: answer for row, answer in sheet.answers.items() if answer != SKIPPED}


class Interview:
    """`model` is fitted, with a warm start, and `refit` fits it on the sheet as that then is."""

    def __init__(
        self,
        model: WeakClassifier | WeakMultiLabelClassifier,
        refit: Callable[[], None],
        sheet: LabelSheet,
        n: int,
    ) -> None:
        self.model, self.refit, self.sheet, self.n = model, refit, sheet, n
        self.table, self.multilabel = sheet.table, is_multilabel(model)
        self.classes = [str(each) for each in model.predictor_.classes.tolist()]  # by their codes
        self.before, self.at_start = copy(model), taught(sheet)
        self.fitted = self.at_start  # the answers that the model has learnt
        self.waiting: list[Question] = []
        self.done: list[tuple[Question, str]] = []
        self.why_ended = "No rows are left to ask about."  # if that is before `n` answers

    @property
    def n_answers(self) -> int:
        return sum(answer != SKIPPED for _, answer in self.done)

    @property
    def columns(self) -> list[str]:
        """Those that the rules read, then the other features. The rest may hint at a class."""
        names = [*(self.model.rules.columns if self.model.rules else ()), *self.model.columns_]
        return list(dict.fromkeys(map(self.table.find, names)))

    def next(self) -> Question | None:
        """None once there are enough answers, or no row is left. A skip is no answer."""
        if self.n_answers >= self.n:
            return None
        if not self.waiting:
            # The last fit gives the warnings that hold for the saved model.
            with warnings.catch_warnings(action="ignore", category=WeaklyWarning):
                if (answers := taught(self.sheet)) != self.fitted:
                    self.refit()
                    self.fitted = answers
                self.waiting = self._round(min(ROUND, self.n - self.n_answers))
        return self.waiting[0] if self.waiting else None

    def _round(self, n: int) -> list[Question]:
        answered, predictor = self.sheet.answers, self.model.predictor_
        n_skipped = len(answered) - len(self.fitted)  # which the model doesn't know of
        try:
            picked = suggest_rows(self.model, self.table, n + n_skipped)["rows"]
        except WeaklyError as error:  # as when every row has a label
            self.why_ended = str(error)
            return []
        rows = [each["index"] for each in picked if each["index"] not in answered][:n]
        if not rows:
            return []
        cells = rows_at(self.table, rows)
        order = np.argsort(-predictor.score(predictor.encoder.view(self.table)(cells))[1])
        cells = with_fields(map(self.table.field, self.columns), cells)
        return [Question(row, cells[at], order[at].tolist()) for at, row in enumerate(rows)]

    def answer(self, name: str) -> None:
        """Give the next question a class, or its classes from `join_labels`, or SKIPPED."""
        self._put(self.waiting[0], name)
        self.done.append((self.waiting.pop(0), name))

    def undo(self) -> None:
        """Take the last answer or skip off the sheet, and ask that question next."""
        self._put(self.done[-1][0], None)
        self.waiting.insert(0, self.done.pop()[0])

    def _put(self, question: Question, answer: str | None) -> None:
        self.sheet.refresh()
        self.sheet.put(question.row, question.cells, answer)

    def finish(self) -> Asked:
        """Fit from scratch, so that a later fit on the same sheet makes the same model."""
        self.model.set_params(warm_start=False)
        self.sheet.refresh()
        if not taught(self.sheet) == self.fitted == self.at_start:
            self.refit()
        with warnings.catch_warnings(action="ignore", category=WeaklyWarning):  # of drift
            moved: Any = compare(self.before, self.model, self.table)
        before = self.before.summary()
        keys = "class_balance", "class_balance_interval", "class_balance_basis", "per_class"
        return Asked(
            sheet=str(self.sheet.path),
            answers=self.n_answers,
            skipped=len(self.done) - self.n_answers,
            changed=moved["changed"],
            changes=self._changes(moved["changes"]),
            before={key: before[key] for key in keys if key in before},
        )

    def _changes(self, found: list[Any]) -> list[dict[str, Any]]:
        if not self.multilabel:
            return [{key: each[key] for key in ("old", "new", "rows")} for each in found]
        counts = {each["class"]: (each["gained"], each["lost"]) for each in found}
        for name in self.model.predictor_.classes.tolist():  # its share may have moved all the same
            counts.setdefault(name, (0, 0))
        return [{"class": name, "gained": up, "lost": down} for name, (up, down) in counts.items()]
