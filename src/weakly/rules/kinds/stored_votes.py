"""Rules whose votes stand in the table already, such as another model's output."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.names import canonical, class_code, class_finder, is_null, split_labels
from weakly.rules.cells import Frame
from weakly.rules.vote_column import VoteColumn, as_probabilities, completed, independent
from weakly.rules.voter import Voter, codes_in, codes_of, text_at, texts_in
from weakly.tables import Table, View

_JUST_ABOVE_CHANCE = 1.001


class VotesIn(Voter):
    keys = ("votes_in", "abstain", "confidence_in")
    reads_votes = True

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.column, self.classes = text_at(keys, "votes_in"), classes
        self.confidence = text_at(keys, "confidence_in") if "confidence_in" in keys else None
        self.columns = {self.column: "verbatim"}
        if self.confidence is not None:
            self.columns[self.confidence] = "number"
        abstain = keys.get("abstain", [])
        self.abstain = abstain if isinstance(abstain, list) else [abstain]

    def views(self, table: Table, conventions: Mapping[str, str]) -> Mapping[str, View]:
        wanted = dict(self.columns or {})
        if self.multilabel and table.field(self.column).in_list:
            wanted[self.column] = "any"  # "verbatim" would want one value of the list's objects
        return table.view(wanted, self.strings, conventions).by_column()

    def vote(self, frame: Frame) -> NDArray:
        if self.multilabel:
            return self._several(frame)
        codes = codes_of(frame[self.column].values, self.classes, frame.start, self.abstain)
        if self.confidence is None:
            return codes
        k = len(self.classes)
        given = _numbers(frame, [self.confidence])
        confidence = completed(given, [0], 2, frame.start + np.arange(frame.height))[:, :1]
        # A lower confidence would make the class that was named the least likely.
        confidence = confidence.clip(_JUST_ABOVE_CHANCE / k)
        named = as_probabilities(codes, k)
        return named * confidence + (1 - named) * (1 - confidence) / (k - 1)

    def _several(self, frame: Frame) -> NDArray:
        """A cell is a whole answer, so it votes against the classes that it leaves out."""
        find, silent = class_finder(self.classes), set(map(canonical, self.abstain))
        proba = np.full((frame.height, len(self.classes)), np.nan, np.float32)
        first_with: dict[str, int] = {}  # so that each distinct cell is read once
        cells = frame[self.column].values.to_list()
        first = [first_with.setdefault(repr(cell), row) for row, cell in enumerate(cells)]
        for row in first_with.values():
            names = _names_in(cells[row], self.classes)
            if names is None or canonical(cells[row]) in silent:
                continue
            if len(names) != 1 or canonical(names[0]) not in silent:
                proba[row] = 0
                proba[row, codes_in(names, self.classes, find, frame.start + row)] = 1
        if self.confidence is None:
            return proba[first]
        rows = frame.start + np.arange(frame.height)
        confidence = independent(_numbers(frame, [self.confidence]), rows)
        return 0.5 + (proba[first] - 0.5) * confidence  # which makes it each vote's strength


class ProbabilitiesIn(Voter):
    keys = ("probabilities_in", "label")
    reads_votes = True

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        given, self.k = keys["probabilities_in"], len(classes)
        if isinstance(given, str) and "label" in keys:
            given = {keys["label"]: given}
        elif isinstance(given, list | tuple) and len(given) == self.k and "label" not in keys:
            given = dict(zip(classes, given, strict=True))
        elif not isinstance(given, Mapping) or "label" in keys:
            raise WeaklyError(
                f'`probabilities_in` gives a column for each class, as in {{ "{classes[0]}" = "p" '
                f"}}, or a list of {self.k} in the order of `classes`, or one column and a `label`."
            )
        self.sources = texts_in(list(given.values()), "`probabilities_in`")
        self.named = [class_code(name, classes) for name in given]
        if len(set(self.named)) < len(self.named):
            raise WeaklyError("`probabilities_in` names a class twice.")
        self.columns = dict.fromkeys(self.sources, "number")

    def as_multilabel(self) -> Self:
        other = super().as_multilabel()
        other.says = [*self.named, *(self.k + code for code in self.named)]
        return other

    def vote(self, frame: Frame) -> NDArray | VoteColumn:
        given, rows = _numbers(frame, self.sources), frame.start + np.arange(frame.height)
        if self.multilabel:
            return VoteColumn.by_class(independent(given, rows), self.named, self.k)
        return completed(given, self.named, self.k, rows)


def _names_in(cell: Any, classes: Sequence[Any]) -> list[Any] | None:
    if isinstance(cell, str):
        return split_labels(cell, classes)
    if not isinstance(cell, list):
        return None if is_null(cell) else [cell]
    while any(isinstance(item, list) for item in cell):  # as a field in a list of objects gives
        cell = [name for item in cell for name in (item if isinstance(item, list) else [item])]
    return cell


def _numbers(frame: Frame, names: Sequence[str]) -> NDArray:
    return np.column_stack([frame[name].values.cast(pl.Float64).to_numpy() for name in names])
