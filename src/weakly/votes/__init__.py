"""What the rules said about each row, stored sparsely."""

from weakly.votes.evidence import Evidence, stack, summarize
from weakly.votes.schema import VoteSchema
from weakly.votes.votes import Votes
