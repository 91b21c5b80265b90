"""Rows as the page shows them, with what the rules matched."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from weakly.advice.examples import Matcher
from weakly.base.wording import as_text
from weakly.rules.voter import Span
from weakly.votes import Votes
from weakly.workbench.fitting.opinion import Opinion
from weakly.workbench.fitting.votes import FileVotes
from weakly.workbench.project.classes import Classes, Label
from weakly.workbench.project.rows import WorkingRows

Marker = tuple[Collection[str], Matcher]  # the columns that a rule reads, and its matcher

_OF_A_VECTOR = 60  # characters that are shown of such a cell, which few would read


@dataclass(frozen=True)
class Snapshot:
    """The work at one moment. It never changes, so a slow search can use it with no lock."""

    rows: WorkingRows
    classes: Classes
    features: list[str]
    id_column: str | None
    votes: FileVotes
    markers: dict[str, Marker]  # by rule
    labels: dict[int, Label]  # those that teach, and skips. The sample's show only in its queue
    y: NDArray  # the same as codes, with those of the table's own column
    opinion: Opinion | None

    def without_rule(self, name: str | None) -> "Snapshot":
        return replace(self, votes=self.votes.without(name)) if name else self

    def with_rule(self, draft: Votes, marker: Marker) -> "Snapshot":
        (name,) = draft.names
        votes = replace(self.votes, parts=self.votes.parts | {name: draft})
        return replace(self, votes=votes, markers=self.markers | {name: marker})

    def columns(self, markers: Sequence[Marker] = ()) -> list[dict[str, str]]:
        """Those of `markers`, then the features and whatever else the rules read."""
        first = [name for columns, _ in markers for name in columns]
        read = {name for columns, _ in self.markers.values() for name in columns}
        rest = [name for name in self.rows.kinds if name in read or name in self.features]
        return [
            {"name": name, "kind": self.rows.kinds[name], "range": self.rows.ranges.get(name, "")}
            for name in dict.fromkeys([*first, *rest])
        ]

    def plain(self, row: int, columns: list[dict[str, str]], length: int) -> dict[str, Any]:
        """With no hint of its class."""
        return self._row(row, columns, [], length) | {"votes": []}

    def annotated(
        self, row: int, columns: list[dict[str, str]], length: int, markers: Sequence[Marker] = ()
    ) -> dict[str, Any]:
        """Unless `markers` are given, it is marked by the rules that vote on it."""
        votes = self._votes_on(row)
        markers = markers or [self.markers[vote["rule"]] for vote in votes]
        return self._row(row, columns, markers, length) | {
            "votes": votes,
            "label": self.labels.get(row),
            "table_label": None if row in self.labels else self.classes.label_of(self.y[row]),
            "is_reserved": bool(self.rows.is_reserved[row]) and row not in self.labels,
            **(self.opinion.guess_on(row) if self.opinion else {}),
        }

    def _votes_on(self, row: int) -> list[dict[str, str]]:
        if (votes := self.votes.joined) is None:
            return []
        schema, matrix = votes.schema, votes.matrix
        return [
            {"rule": schema.names[schema.rule[j]]}
            | vote(schema.classes[schema.label[j]], bool(schema.against[j]))
            for j in matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
        ]

    def _row(
        self, row: int, columns: list[dict[str, str]], markers: Sequence[Marker], length: int
    ) -> dict[str, Any]:
        values, cells, is_cut = self.rows.frame.row(row, named=True), [], False
        for column in columns:
            name, room = column["name"], _OF_A_VECTOR if column.get("kind") == "other" else length
            text = as_text(values[name])
            spans = [at for read, find in markers if name in read for at in find(text)]
            cells.append(pieces(text, spans, room) if text else None)
            is_cut |= len(text) > room
        key = self.id_column
        return {
            "row": row,
            "number": int(self.rows.places[row]) + 1,
            "id": f"{key} {as_text(values[key])}" if key and key in values else None,
            "cells": cells,
            "is_cut": is_cut,
        }


def vote(name: Any, is_against: bool) -> dict[str, str]:
    return {"class": str(name), "says": "not " * is_against + str(name)}


def pieces(text: str, spans: Sequence[Span | Sequence[int]], length: int) -> list[str]:
    """Unmarked and marked text by turns, cut to `length` so as to keep the first match."""
    ordered = sorted((start, end) for start, end in spans if end > start)
    is_late = bool(ordered) and len(text) > length and ordered[0][1] > length * 3 // 4
    first = max(ordered[0][0] - length // 4, 0) if is_late else 0
    last, edges = min(first + length, len(text)), [first]
    for start, end in ordered:
        if (start := max(start, edges[-1])) < (end := min(end, last)):
            edges += [start, end]
    cut = [text[start:end] for start, end in zip(edges, [*edges[1:], last], strict=True)]
    cut[0] = "…" * (first > 0) + cut[0]
    cut[-1] += "…" * (last < len(text))
    return cut
