"""What the rules said about each row, stored sparsely."""

from weakly.votes.evidence import Evidence, summarize
from weakly.votes.schema import VoteSchema
from weakly.votes.votes import Votes

__all__ = ["Evidence", "VoteSchema", "Votes", "summarize"]
