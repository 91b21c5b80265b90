"""How a set of voters turns a block of a table into `Votes`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line
from weakly.rules.cells import Frame, LazyColumn
from weakly.rules.kinds.prompts import Prompt
from weakly.rules.kinds.searches import shortlists
from weakly.rules.memory import remembered
from weakly.rules.vote_column import VoteColumn, as_votes
from weakly.rules.voter import Voter
from weakly.tables import Block, View
from weakly.votes import Votes, stack

# These two bound the memory in use.
_ROWS_AT_ONCE = 250_000
_CELLS_AT_ONCE = 20_000_000  # rows × rules


@contextmanager
def blaming(who: str) -> Iterator[None]:
    try:
        yield
    except (WeaklyError, pl.exceptions.PolarsError) as error:
        raise WeaklyError(f"{who}: {first_line(error)}") from error


@dataclass(frozen=True)
class VoteReader:
    """Gives the votes on any block of one table. It never asks a language model."""

    voters: Mapping[str, Voter]
    classes: Sequence[Any]
    views: Mapping[str, Mapping[str, View]]  # by rule, then by the column that it gets
    is_part: bool  # whether the table has other blocks
    precision: dict[str, float]
    otherwise: Any
    default: int | None  # the class that rows with no vote are taken for, if the rules imply one
    multilabel: bool
    kept: dict[Any, LazyColumn] | None = None  # typed columns, for the next rules on the same table

    def __call__(self, block: Block) -> Votes:
        height = block.frame.height
        can_split = all(voter.row_by_row for voter in self.voters.values())
        step = _ROWS_AT_ONCE if can_split else max(height, 1)
        pieces = (
            Block(block.frame.slice(start, step), block.start + start)
            for start in range(0, max(height, 1), step)
        )
        return stack([self._votes(piece) for piece in pieces])

    def _frames(self, block: Block) -> dict[str, Frame]:
        """Each rule's cells. Rules that read a column alike share it."""
        kept, frames = {} if self.kept is None else self.kept, {}
        place = block.start, block.frame.height
        for rule, views in self.views.items():
            for view in views.values():
                if (view.key, place) not in kept:
                    kept[view.key, place] = LazyColumn(view(block.frame).to_series())
            frames[rule] = Frame({name: kept[v.key, place] for name, v in views.items()}, *place)
        return frames

    def _votes(self, block: Block) -> Votes:
        frames, height = self._frames(block), block.frame.height
        keys = {
            name: (voter.fingerprint, self.otherwise, self.is_part, frames[name].digest())
            for name, voter in self.voters.items()
            if voter.fingerprint is not None
        }
        columns = {name: remembered.get(keys.get(name)) for name in self.voters}
        lacking = {name: self.voters[name] for name, held in columns.items() if held is None}
        for name, column in self._computed(lacking, frames, height):
            columns[name] = column
            if name in keys:
                remembered.put(keys[name], column)
        budgeted = {
            name: voter
            for name, voter in self.voters.items()
            if isinstance(voter, Prompt) and voter.replies.left_rows_out
        }
        if budgeted and self.default is not None:
            _cast_default(self.default, budgeted, columns, frames, height)
        says = {name: voter.says for name, voter in self.voters.items()}
        votes = as_votes(columns, height, self.classes, says)
        schema = replace(
            votes.schema,
            precision=self.precision,
            otherwise=None if budgeted or self.multilabel else self.otherwise,
            multilabel=self.multilabel,
        )
        return votes.with_schema(schema)

    def _computed(
        self, voters: dict[str, Voter], frames: Mapping[str, Frame], height: int
    ) -> Iterator[tuple[str, VoteColumn]]:
        lists = shortlists({voter: frames[name] for name, voter in voters.items()})
        names, step = list(voters), _CELLS_AT_ONCE // max(height, 1) + 1
        for start in range(0, len(names), step):
            results: dict[str, Any] = {}
            for name in names[start : start + step]:
                with blaming(f"Rule {name!r}"):
                    frame = replace(frames[name], shortlists=lists)
                    results[name] = self._checked_vote(voters[name], frame)
            results |= _evaluated({n: r for n, r in results.items() if isinstance(r, pl.Expr)})
            for name, result in results.items():
                if isinstance(result, VoteColumn):
                    yield name, result
                else:
                    yield name, voters[name].as_column(self._with_otherwise(result), height)

    def _with_otherwise(self, votes: NDArray) -> NDArray:
        """With several labels a row, an answer of no class is a vote for `otherwise`."""
        if not self.multilabel or self.otherwise is None or votes.ndim < 2:
            return votes
        votes, is_none = votes.copy(), (votes < 0.5).all(axis=1)
        votes[is_none, self.classes.index(self.otherwise)] = 1 - votes[is_none].max(axis=1)
        return votes

    def _checked_vote(self, voter: Voter, frame: Frame) -> Any:
        """Refuse a rule such as `x > x.mean()`, whose votes would change with the partitioning."""
        votes = voter.vote(frame)
        if voter.row_by_row or not self.is_part or voter.seems_row_by_row(frame, votes):
            return votes
        raise WeaklyError(
            "its vote on a row depends on other rows, but this table is read a block at a time. "
            "Compute that figure first, and write it into the rule."
        )


def _evaluated(expressions: dict[str, pl.Expr]) -> dict[str, NDArray]:
    try:
        lists = pl.select(e.implode().alias(str(j)) for j, e in enumerate(expressions.values()))
    except pl.exceptions.PolarsError:
        for name, expression in expressions.items():  # again, one by one, to name the rule
            with blaming(f"Rule {name!r}"):
                pl.select(expression)
        raise
    return {name: each[0].to_numpy() for name, each in zip(expressions, lists, strict=True)}


def _cast_default(
    default: int,
    budgeted: Mapping[str, Prompt],
    columns: dict[str, VoteColumn],
    frames: Mapping[str, Frame],
    height: int,
) -> None:
    """Where a prompt said no and no rule votes, make that prompt vote for the default class.

    Under a budget, most rows with no vote were just not asked about, and say nothing of it.
    """
    is_open = np.ones(height, bool)
    for column in columns.values():
        is_open[column.rows] = False
    for name, prompt in budgeted.items():
        if prompt.says:
            columns[name] |= prompt.noes(frames[name], default, is_open)
