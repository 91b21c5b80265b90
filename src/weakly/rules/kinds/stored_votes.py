"""Rules whose votes stand in the table already, such as another model's output."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.names import class_code
from weakly.rules.cells import Frame
from weakly.rules.vote_column import as_probabilities, completed
from weakly.rules.voter import Voter, codes_of, text_at, texts_in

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

    def vote(self, frame: Frame) -> NDArray:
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

    def vote(self, frame: Frame) -> NDArray:
        rows = frame.start + np.arange(frame.height)
        return completed(_numbers(frame, self.sources), self.named, self.k, rows)


def _numbers(frame: Frame, names: Sequence[str]) -> NDArray:
    return np.column_stack([frame[name].values.cast(pl.Float64).to_numpy() for name in names])
