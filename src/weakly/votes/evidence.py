"""The blocks that label models are fitted to."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import NDArray
from scipy import sparse

from weakly.compute.blocks import Blocks
from weakly.votes.summary import RuleCounts, count_rules, rule_table
from weakly.votes.votes import Votes

if TYPE_CHECKING:
    import polars as pl


class Evidence(NamedTuple):
    """A block of rows, with all that is known of their classes. Codes index the votes' classes."""

    votes: Votes
    # Codes of true labels, else UNKNOWN. With several labels a row, rows × classes: 1, 0, UNKNOWN.
    y: NDArray | None = None
    listed: NDArray | None = None  # the positive class's code on known positives, else UNKNOWN
    counted: NDArray | None = None  # False on rows that are no random sample of the table


def summarize(blocks: Blocks[Evidence]) -> "pl.DataFrame":
    """`Votes.summary` of all the blocks, in one pass."""
    return rule_table(blocks.sum(_count))


def _count(block: Evidence) -> RuleCounts:
    return count_rules(block.votes.matrix, block.votes.schema, block.y)


def stack(pieces: Sequence[Votes]) -> Votes:
    if len(pieces) == 1:
        return pieces[0]
    schema = reduce(add, (votes.schema for votes in pieces))
    pieces = [votes.on(schema) for votes in pieces]
    soft = any(votes.has_probabilities for votes in pieces)
    strengths = sparse.vstack([votes.strengths for votes in pieces], "csr") if soft else None
    return Votes(sparse.vstack([votes.matrix for votes in pieces], "csr"), schema, None, strengths)
