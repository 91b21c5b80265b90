"""Which row to label next. All the work was done beforehand, so none of this waits for a fit."""

from collections.abc import Iterable, Iterator

from weakly.workbench.fitting.jobs import Opinion, RowsToLabel
from weakly.workbench.project.project import Project

SHEET_OF = {"teach": "teach", "ranking": "teach", "score": "score"}


class Queues:
    def __init__(self, project: Project) -> None:
        self.project, self.rows = project, project.rows
        self.batch: RowsToLabel | None = None
        self.latest: RowsToLabel | None = None

    def offer(self, rows: RowsToLabel) -> None:
        """A batch is spread over the table only as a whole, so a label alone doesn't end it."""
        self.latest = rows
        if self.batch is None or self.batch.job.recipe != rows.job.recipe:
            self.batch = rows

    def next(self, queue: str, opinion: Opinion | None) -> tuple[int, str | None] | None:
        """The row, and the reason for it."""
        # Without its known positives, the scoring sample would be short of their class.
        known = set(opinion.known.tolist()) if opinion and queue != "score" else set()
        done = known.union(*self.project.labels.values())

        def waiting(rows: Iterable[int]) -> Iterator[int]:
            is_reserved, is_sample = self.rows.is_reserved, queue == "score"
            return (int(row) for row in rows if is_reserved[row] == is_sample and row not in done)

        if queue == "score":
            reserved = self.rows.shuffled[: self.rows.is_reserved.sum()]
            return next(((row, None) for row in waiting(reserved)), None)
        if queue == "ranking":
            ranking = () if opinion is None or opinion.ranking is None else opinion.ranking
            return next(((row, "the likeliest positive left") for row in waiting(ranking)), None)
        for batch in filter(None, (self.batch, self.latest)):
            for row in waiting(batch.reasons):
                self.batch = batch
                return row, batch.reasons[row]
        why = "at random, until the model has picked more" if opinion else "at random: no model yet"
        return next(((row, why) for row in waiting(self.rows.shuffled[::-1])), None)
