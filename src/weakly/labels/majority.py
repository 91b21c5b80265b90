"""Majority vote."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.labels.base import VoteModel
from weakly.labels.em import VoteBlock, total
from weakly.labels.scores import TINY, Scorer, as_table
from weakly.names import UNKNOWN
from weakly.storage import stored
from weakly.votes import VoteSchema


@stored("MajorityVote", "schema_", "classes_", "n_features_in_", "class_balance_")
class MajorityVote(VoteModel):
    """Each class's share of a row's votes. A vote against a class is split among the others.

    A row with no vote gets `class_balance_`: the mean of the shares, with true labels in place of
    their rows' shares.
    """

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        sizes = total(blocks, partial(_class_totals, self._scorer(schema)), len(schema.classes))
        self.class_balance_ = (sizes + TINY) / (sizes + TINY).sum()

    def _scorer(self, schema: VoteSchema) -> Scorer:
        k, credit = len(schema.classes), np.ones(len(schema))
        if schema.against.any():
            credit = as_table(credit, schema.label, k)
            credit[schema.against] = (1 - credit[schema.against]) / (k - 1)
        return Scorer(schema.label, credit, np.zeros(k))

    def _to_probabilities(self, scores: NDArray) -> NDArray:
        scores[:, ~scores.any(axis=0)] = self.class_balance_[:, None]
        return scores / scores.sum(axis=0)


def _class_totals(scorer: Scorer, block: VoteBlock) -> NDArray:
    known = block.y != UNKNOWN
    voted = scorer(block.votes) @ (
        (block.counted & ~known) / np.maximum(np.diff(block.votes.indptr), 1)
    )
    return voted + np.bincount(block.y[block.counted & known], minlength=len(voted))
