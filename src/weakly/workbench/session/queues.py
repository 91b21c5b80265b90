"""Which rows to label next. All the work was done beforehand, so none of this waits for a fit."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from weakly.advice.suggest.preview import is_labelled
from weakly.base.errors import WeaklyError
from weakly.workbench.fitting.jobs import RowsToLabel
from weakly.workbench.fitting.opinion import Opinion
from weakly.workbench.project.project import Project

SHEET_OF = {"teach": "teach", "ranking": "teach", "score": "score"}


def sheet_of(queue: str) -> str:
    if queue not in SHEET_OF:
        raise WeaklyError(f"There is no queue {queue!r}.")
    return SHEET_OF[queue]


class Queues:
    def __init__(self, project: Project) -> None:
        self.project, self.rows = project, project.rows
        self.batch: RowsToLabel | None = None
        self.latest: RowsToLabel | None = None
        self.undone: dict[str, list[int]] = {queue: [] for queue in SHEET_OF}  # the latest first

    def offer(self, rows: RowsToLabel) -> None:
        """A batch is spread over the table only as a whole, so a label alone doesn't end it."""
        self.latest = rows
        if self.batch is None or self.batch.job.recipe != rows.job.recipe:
            self.batch = rows

    def n_left(self, queue: str, opinion: Opinion | None) -> int:
        return len(self._rest(queue, opinion, self._is_open(queue, opinion)))

    def next(self, queue: str, opinion: Opinion | None, n: int) -> dict[int, str | None]:
        """The first `n` rows, each with the reason for it."""
        is_open, labelled = self._is_open(queue, opinion), self.project.labels[sheet_of(queue)]
        found: dict[int, str | None] = {r: None for r in self.undone[queue] if r not in labelled}

        def add(rows: Iterable[tuple[int, str | None]]) -> None:
            found.update({row: why for row, why in rows if row not in found})

        why = {"score": None, "ranking": "the likeliest positive left"}.get(queue)
        if queue == "teach":
            if self.batch and not is_open[list(self.batch.reasons)].any():
                self.batch = self.latest
            for batch in filter(None, (self.batch, self.latest)):
                add((row, reason) for row, reason in batch.reasons.items() if is_open[row])
            why = "at random, until the model has picked more"
            why = why if opinion else "at random: no model yet"
        add((row, why) for row in self._rest(queue, opinion, is_open)[: n + len(found)].tolist())
        return dict(islice(found.items(), n))

    def _is_open(self, queue: str, opinion: Opinion | None) -> NDArray:
        project, is_reserved = self.project, self.rows.is_reserved
        is_open = is_reserved.copy() if queue == "score" else ~is_reserved & ~project.is_copy
        is_open[[row for labels in project.labels.values() for row in labels]] = False
        # Without its known positives, the scoring sample would be short of their class.
        if opinion and queue != "score":
            is_open[opinion.known[opinion.known < len(is_open)]] = False
        return is_open & ~is_labelled(project.column_y)

    def _rest(self, queue: str, opinion: Opinion | None, is_open: NDArray) -> NDArray:
        rows = self.rows.shuffled if queue == "score" else self.rows.shuffled[::-1]
        if queue == "ranking":
            has_ranking = opinion and opinion.ranking is not None
            rows = np.asarray(opinion.ranking) if opinion and has_ranking else rows[:0]
        return rows[is_open[rows]]
