"""All that the user has made, as it is on disk."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from weakly.advice.evaluate.scoring_sample import copies_of_reserved
from weakly.advice.suggest import rejections
from weakly.base.errors import WeaklyError, quietly
from weakly.base.watched_file import WatchedFile
from weakly.compute.arrays import index_in
from weakly.tables.label_sheet import LabelSheet
from weakly.tables.sheet import ANSWER, SAMPLE_LABEL, SKIPPED
from weakly.workbench.project.classes import Classes, Label
from weakly.workbench.project.files import Files, stamps
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.project.notes import Choices, Notes
from weakly.workbench.project.rows import WorkingRows
from weakly.workbench.project.rules_file import RulesFile

_LOCK_SECONDS = 10


class Project:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, table = inputs, inputs.table
        self.files = Files.of(table, inputs.rules, inputs.paths)
        self.rules_file, self.notes = RulesFile(self.files.rules), Notes(self.files.notes)
        self.sheets = {
            "teach": LabelSheet(self.files.labels, ANSWER, table),
            "score": LabelSheet(self.files.sample, SAMPLE_LABEL, table),
        }
        self._watched: list[WatchedFile] = [self.rules_file, self.notes, *self.sheets.values()]
        for file in self._watched:
            if file.problem:
                raise WeaklyError(file.problem)
        self.input_stamps = stamps(inputs.paths)
        sheets = self.sheets.values()
        # The oldest sheet shows the columns that the table had when the labelling began.
        first_columns = min((each.shown for each in sheets if each.content), key=len, default=None)
        self.rows = WorkingRows(
            table, [at for each in sheets for at in each.answers], first_columns
        )
        self.rejected_path = rejections.beside(self.files.model)
        self.revision = 0
        self._contents: list[Any] = []
        self._setup: Any = None
        self.refresh()

    def refresh(self) -> None:
        """Take in whatever has been written since, here or by another program."""
        for file in self._watched:
            file.refresh()
        if (contents := [(each.content, each.problem) for each in self._watched]) == self._contents:
            return
        self._contents, self.revision = contents, self.revision + 1
        file = self.rules_file
        self.classes = Classes(file.classes, file.is_multilabel, file.document.get("otherwise"))
        if (setup := (self.classes, self.choices)) != self._setup:
            self._setup = setup
            self._take_setup()
        self.strays = {name: self._strays_on(sheet) for name, sheet in self.sheets.items()}
        self.labels = {name: self._labels_on(sheet) for name, sheet in self.sheets.items()}
        for name, labels in self.labels.items():  # a row keeps its use, whatever its lot now is
            self.rows.is_reserved[list(labels)] = name == "score"
        self.y = self.classes.overlaid(self.column_y, self.given("teach"))  # the labels that teach

    @contextmanager
    def changing(self) -> Iterator[None]:
        """No other workbench writes meanwhile."""
        with FileLock(self.files.rules.with_name(".weakly.lock"), _LOCK_SECONDS):
            self.refresh()
            try:
                yield
            finally:
                self.refresh()

    def _take_setup(self) -> None:
        rows, choices = self.rows, self.choices
        self.skipped = rows.skipped(self.classes.values)
        if choices.features:
            self.features = [name for name in rows.kinds if name in choices.features]
        else:
            left_out = {*self.skipped, *choices.with_a_role}
            self.features = [name for name in rows.kinds if name not in left_out]
        features = rows.typed.select(rows.typed[name] for name in self.features)
        self.is_copy = copies_of_reserved(features, rows.is_reserved)
        self.column_y: NDArray = self.classes.in_column(rows.table, None)
        with suppress(WeaklyError):  # the fit will say why
            read = self.classes.in_column
            self.column_y = quietly(read, rows.table, choices.labels, choices.positive)

    def _strays_on(self, sheet: LabelSheet) -> set[str]:
        """The names that are no class, as after a class is renamed in an editor."""
        answers = set(sheet.answers.values()) if self.classes.values else ()
        return {name for answer in answers for name in self.classes.strays_in(answer)}

    def stray_faults(self) -> dict[str, str]:
        """Each such name, by what to say of it."""
        return {
            f"Some of your labels are {name!r}, which is not a class. They are not used"
            + ", and there is no score" * (name in self.strays["score"])
            + ", until you move them to one or bring that class back.": name
            for name in sorted(set().union(*self.strays.values()))
        }

    def _labels_on(self, sheet: LabelSheet) -> dict[int, Label]:
        """By row, oldest first."""
        answers, classes = set(sheet.answers.values()), self.classes
        labels = {each: classes.read(each) for each in answers if not classes.strays_in(each)}
        rows = index_in(np.array(list(sheet.answers), int), self.rows.places).tolist()
        pairs = zip(rows, sheet.answers.values(), strict=True)
        return {row: labels[answer] for row, answer in pairs if row >= 0 and answer in labels}

    def given(self, sheet: str) -> dict[int, Label]:
        return {row: label for row, label in self.labels[sheet].items() if label != SKIPPED}

    def faults(self) -> list[str]:
        """Why a command would not now find what the page shows."""
        until = "Until that is mended, the page shows the file as it was, and won't write to it."
        faults = [f"{file.problem} {until}" for file in self._watched if file.problem]
        faults += self.stray_faults()
        if stamps(self.inputs.paths) != self.input_stamps:
            faults.append(
                "The table has changed on disk. Start the workbench again to read it: the labels "
                "will follow their rows."
            )
        return faults

    @property
    def choices(self) -> Choices:
        """Setup's, but for what the command was given."""
        chosen, inputs = self.notes.choices, self.inputs
        return replace(
            chosen,
            id=inputs.id_column or chosen.id,
            known=None if inputs.positives else chosen.known,
            negatives=None if inputs.negatives else chosen.negatives,
            embeddings=inputs.embedding_model or chosen.embeddings,
        )

    def has_lists(self, choices: Choices) -> bool:
        return any([self.inputs.positives, self.inputs.negatives, choices.known, choices.negatives])

    def lacks_list_class(self, choices: Choices, classes: Classes) -> bool:
        """Only a column that lists each row's classes needs none."""
        is_file = self.inputs.positives or self.inputs.negatives
        may_be_tags = classes.multilabel and choices.positive is None and not is_file
        return self.has_lists(choices) and choices.positive not in classes.names and not may_be_tags

    @property
    def is_set_up(self) -> bool:
        return bool(self.classes.values) and not self.lacks_list_class(self.choices, self.classes)

    def put_label(self, sheet: str, row: int, label: Label | None, was: Label | None) -> None:
        if not 0 <= row < len(self.rows):
            raise WeaklyError("There is no such row. Reload the page.")
        label = None if label is None else self.classes.checked(label)
        if (held := self.labels[sheet].get(row)) == label:
            return
        if held != was:
            raise WeaklyError("That row's label was changed elsewhere, so yours was not written.")
        if held is None and self.rows.is_reserved[row] != (sheet == "score"):
            raise WeaklyError("That row belongs to the other queue: none both teaches and scores.")
        answer = None if label is None else self.classes.written(label)
        self.sheets[sheet].put(int(self.rows.places[row]), self.rows.frame[row], answer)
