"""What the rules said about each row, stored sparsely."""

from weakly.votes.ballot import Ballot
from weakly.votes.summary import summarize
from weakly.votes.votes import Evidence, Votes

__all__ = ["Ballot", "Evidence", "Votes", "summarize"]
