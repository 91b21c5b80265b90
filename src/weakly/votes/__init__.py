"""What the rules said about each row, stored sparsely."""

from weakly.votes.schema import VoteSchema
from weakly.votes.summary import summarize
from weakly.votes.votes import Evidence, Votes

__all__ = ["Evidence", "VoteSchema", "Votes", "summarize"]
