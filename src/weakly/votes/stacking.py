"""Blocks of votes, joined."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from scipy import sparse

from weakly.votes.votes import Votes


def stack(pieces: Sequence[Votes]) -> Votes:
    if len(pieces) == 1:
        return pieces[0]
    schema = reduce(add, (votes.schema for votes in pieces))
    return Votes(sparse.vstack([votes.on(schema).matrix for votes in pieces], "csr"), schema)
