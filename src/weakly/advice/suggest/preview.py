"""What a rule that is still a draft would do, beside the other rules and the labels so far."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.base.metrics import ratio
from weakly.base.names import UNKNOWN
from weakly.votes import Votes
from weakly.votes.summary import count_rules, judged_and_right


class Agreement(TypedDict):
    labelled: int  # a rule's votes on labelled rows
    correct: int


class Preview(Agreement):
    hits: int
    coverage: float
    newly_covered: int
    conflicts: int | None
    precision: float | None


def preview_rule(draft: Votes, others: Votes | None, y: NDArray, has_class: bool = True) -> Preview:
    """From one rule's votes. A search with no class is never right or wrong."""
    (name,), hits = draft.names, draft.covered
    overlap, n_hits, n_conflicts = hits & (others.covered if others else False), int(hits.sum()), 0
    if has_class and others and overlap.any():
        figures = Votes.join([draft[overlap], others[overlap]]).summary()
        n_conflicts = round(figures["conflict"][0] * overlap.sum())
    counts = agreement(draft, y)[name] if has_class else Agreement(labelled=0, correct=0)
    return Preview(
        hits=n_hits,
        coverage=n_hits / len(hits),
        newly_covered=n_hits - int(overlap.sum()),
        conflicts=n_conflicts if has_class else None,
        **counts,
        precision=ratio(counts["correct"], counts["labelled"]),
    )


def agreement(votes: Votes | None, y: NDArray) -> dict[str, Agreement]:
    """By rule. `y` holds each row's code, or is rows × classes, with UNKNOWN for no label."""
    if votes is None:
        return {}
    rows = np.flatnonzero(is_labelled(y))
    totals = count_rules(votes[rows].matrix, votes.schema, y[rows])
    pairs = zip(votes.names, *(each.tolist() for each in judged_and_right(totals)), strict=True)
    return {name: Agreement(labelled=n, correct=right) for name, n, right in pairs}


def is_labelled(y: NDArray) -> NDArray:
    return (y != UNKNOWN).reshape(len(y), -1).any(axis=1)


def contradicted_rows(votes: Votes, y: NDArray) -> NDArray:
    """The rows with a vote that their label says is wrong."""
    cast, schema = votes.matrix.tocoo(), votes.schema
    label = schema.label[cast.col]
    truth = y[cast.row, label] if schema.multilabel else y[cast.row]
    has_class = truth == (1 if schema.multilabel else label)
    return np.unique(cast.row[(truth != UNKNOWN) & (has_class == schema.against[cast.col])])
