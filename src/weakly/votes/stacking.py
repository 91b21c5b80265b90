"""Blocks of votes, one below another."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from scipy import sparse

from weakly.votes.votes import Votes


def stack(pieces: Sequence[Votes]) -> Votes:
    if len(pieces) == 1:
        return pieces[0]
    schema = reduce(add, (votes.schema for votes in pieces))
    pieces = [votes.on(schema) for votes in pieces]
    soft = any(votes.has_probabilities for votes in pieces)
    strengths = sparse.vstack([votes.strengths for votes in pieces], "csr") if soft else None
    return Votes(sparse.vstack([votes.matrix for votes in pieces], "csr"), schema, None, strengths)
