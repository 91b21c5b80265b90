"""All that the user has made, as it is on disk, and the changes that the page can make to it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from weakly.advice.suggest import rejections
from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import UNKNOWN, canonical, class_finder
from weakly.compute.arrays import index_in
from weakly.dataset.labels.classes import typed_classes
from weakly.rules.classes import checked_classes
from weakly.tables.label_sheet import LabelSheet
from weakly.tables.sheet import ANSWER, SAMPLE_LABEL, SKIPPED
from weakly.workbench.project.files import Files
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.project.notes import Notes
from weakly.workbench.project.rows import WorkingRows
from weakly.workbench.project.rules_file import RulesFile


class Project:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, table = inputs, inputs.table
        self.files = Files.of(table, inputs.rules, inputs.paths)
        self.rules_file, self.notes = RulesFile(self.files.rules), Notes(self.files.notes)
        self.sheets = {
            "teach": LabelSheet(self.files.labels, ANSWER, table),
            "score": LabelSheet(self.files.sample, SAMPLE_LABEL, table),
        }
        self._watched = [self.rules_file, self.notes, *self.sheets.values()]
        for file in self._watched:
            if file.problem:
                raise WeaklyError(file.problem)
        self._stamps = self._stamp_inputs()
        self.rows = WorkingRows(table, [at for each in self.sheets.values() for at in each.answers])
        self.rejected_path = rejections.beside(self.files.model)
        self.revision = 0
        self.classes = self.rules_file.classes
        self.skipped = self.rows.skipped(self.classes)
        self._changed()

    def refresh(self) -> None:
        """Pick up what other programs have written."""
        if sum(file.refresh() for file in self._watched):
            self._changed()

    def _changed(self) -> None:
        self.revision += 1
        if self.classes != self.rules_file.classes:
            self.classes = self.rules_file.classes
            self.skipped = self.rows.skipped(self.classes)
        self.names = [str(each) for each in self.classes]  # as the page knows them
        self.strays: list[str] = []
        find = class_finder(self.classes)
        self.labels = {name: self._labels_on(sheet, find) for name, sheet in self.sheets.items()}

    def _labels_on(self, sheet: LabelSheet, find: Callable[[Any], int | None]) -> dict[int, str]:
        """By row, oldest first: a class's name, or SKIPPED."""
        codes = {answer: find(answer) for answer in set(sheet.answers.values())}
        self.strays += [
            f"{sheet.path}: {answer!r} is not a class. {nearest(answer, self.names)}"
            for answer, code in codes.items()
            if code is None and self.classes
        ]
        rows = index_in(np.array(list(sheet.answers), int), self.rows.places).tolist()
        return {
            row: SKIPPED if code == UNKNOWN else self.names[code]
            for row, code in zip(rows, map(codes.get, sheet.answers.values()), strict=True)
            if row >= 0 and code is not None
        }

    def given(self, sheet: str) -> dict[int, str]:
        return {row: label for row, label in self.labels[sheet].items() if label != SKIPPED}

    def _stamp_inputs(self) -> list[Any]:
        return [path.exists() and path.stat().st_mtime_ns for path in self.inputs.paths]

    def faults(self) -> list[str]:
        """Why a command would not now find what the page shows."""
        until = "Until that is mended, the page shows the file as it was, and won't write to it."
        faults = [f"{file.problem} {until}" for file in self._watched if file.problem] + self.strays
        if self._stamp_inputs() != self._stamps:
            faults.append(
                "The table has changed on disk. Start the workbench again to read it: the labels "
                "will follow their rows."
            )
        return faults

    @property
    def features(self) -> list[str]:
        chosen = self.notes.values["features"]
        left_out = {*self.skipped, self.notes.values["known"], self.inputs.id_column}
        return [n for n in self.rows.kinds if (n in chosen if chosen else n not in left_out)]

    @property
    def has_positives(self) -> bool:
        return bool(self.inputs.positives or self.notes.values["known"])

    @property
    def is_set_up(self) -> bool:
        lacks_their_class = self.has_positives and self.notes.values["positive"] is None
        return bool(self.classes) and not lacks_their_class

    def settings(self) -> dict[str, Any]:
        """What the setup screen shows, and sends back."""
        descriptions = self.rules_file.descriptions()
        otherwise = class_finder(self.classes)(self.rules_file.document.get("otherwise"))
        return {
            "features": self.features,
            "classes": [
                {"name": name, "description": descriptions.get(canonical(name), "")}
                for name in self.names
            ],
            "otherwise": None if otherwise in (None, UNKNOWN) else self.names[otherwise],
            "known": self.notes.values["known"],
            "positive": self.notes.values["positive"],
        }

    def set_up(
        self,
        features: list[str],
        described: list[tuple[str, str]],
        otherwise: str | None,
        known: str | None,
        positive: str | None,
    ) -> None:
        names = [name.strip() for name, _ in described]
        classes = self._classes_named(names)
        by_name = dict(zip(names, classes, strict=True))
        lacks_their_class = (known or self.inputs.positives) and positive is None
        if {otherwise, positive} - {None, *names} or lacks_their_class:
            raise WeaklyError("Choose among the classes that you have listed.")
        if known is not None and (self.inputs.positives or self.rows.kinds.get(known) != "flag"):
            raise WeaklyError(f"Column {known!r} can't mark the known positives.")
        # A column that holds the answers shows itself only once the classes are known.
        unfit = {*(self.rows.skipped(classes).keys() - self.skipped.keys()), known}
        features = [name for name in map(self.rows.table.find, features) if name not in unfit]
        if not features:
            raise WeaklyError("Choose at least one column to read.")
        texts = [name for name in self.rows.text_columns() if name in features]
        self.rules_file.set_classes(
            {each: text.strip() for each, (_, text) in zip(classes, described, strict=True)},
            by_name.get(otherwise or ""),
            next(iter(texts), None),
        )
        try:
            self.notes.update(features=features, known=known, positive=positive)
        finally:
            self._changed()

    def _classes_named(self, names: list[str]) -> list[Any]:
        if len(names) < 2:
            raise WeaklyError("Name two or more classes.")
        for name in set(names) - set(self.names):
            if not name.isprintable() or "," in name or name == SKIPPED or name.startswith("'"):
                raise WeaklyError(
                    f"{name!r} can't be a class: a command or a sheet would misread it."
                )
        find = class_finder(names)
        for sheet in self.sheets.values():
            if used := [each for each in set(sheet.answers.values()) if find(each) is None]:
                raise WeaklyError(f"{sheet.path} has rows labelled {used[0]!r}. Keep that class.")
        if names == self.names:
            return self.classes
        numbers = {str(each): each for each in typed_classes(names)}
        return checked_classes([numbers.get(name, name) for name in names], multilabel=False)

    def put_rule(self, keys: dict[str, Any], was: dict[str, Any] | None) -> None:
        self.rules_file.put(keys, None if was is None else self.rules_file.find(was))
        self._changed()

    def delete_rule(self, was: dict[str, Any]) -> None:
        self.rules_file.delete(self.rules_file.find(was))
        self._changed()

    def put_label(self, sheet: str, row: int, label: str | None, was: str | None) -> None:
        if not 0 <= row < len(self.rows) or label not in (None, SKIPPED, *self.names):
            raise WeaklyError("There is no such row or class. Reload the page.")
        if self.labels[sheet].get(row) != was:
            raise WeaklyError("That row's label was changed elsewhere, so yours was not written.")
        other = self.labels["teach" if sheet == "score" else "score"]
        if was is None and (row in other or self.rows.is_reserved[row] != (sheet == "score")):
            raise WeaklyError("That row belongs to the other queue: none both teaches and scores.")
        self.sheets[sheet].put(int(self.rows.places[row]), self.rows.frame[row], label)
        self._changed()
