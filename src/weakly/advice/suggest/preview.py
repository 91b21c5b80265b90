"""What a rule that is still a draft would do, beside the other rules and the labels so far."""

from collections.abc import Mapping
from typing import Any, TypedDict

from weakly.base.metrics import ratio
from weakly.base.names import class_codes
from weakly.votes import Votes
from weakly.votes.summary import count_rules


class Agreement(TypedDict):
    labelled: int  # a rule's votes on labelled rows
    correct: int


class Preview(Agreement):
    hits: int
    coverage: float
    newly_covered: int
    conflicts: int | None
    precision: float | None


def preview_rule(
    draft: Votes, others: Votes | None, labels: Mapping[int, Any], has_class: bool = True
) -> Preview:
    """From one rule's votes, and labels by row. A search with no class is never right or wrong."""
    (name,), hits = draft.names, draft.covered
    overlap, n_hits, n_conflicts = hits & (others.covered if others else False), int(hits.sum()), 0
    if has_class and others and overlap.any():
        figures = Votes.join([draft[overlap], others[overlap]]).summary()
        n_conflicts = round(figures["conflict"][0] * overlap.sum())
    counts = agreement(draft, labels if has_class else {})[name]
    return Preview(
        hits=n_hits,
        coverage=n_hits / len(hits),
        newly_covered=n_hits - int(overlap.sum()),
        conflicts=n_conflicts if has_class else None,
        **counts,
        precision=ratio(counts["correct"], counts["labelled"]),
    )


def agreement(votes: Votes | None, labels: Mapping[int, Any]) -> dict[str, Agreement]:
    """By rule, from labels by row."""
    if votes is None:
        return {}
    y = class_codes(labels.values(), votes.classes, "The labels")
    counts = count_rules(votes[list(labels)].matrix, votes.schema, y)[3]
    return {name: Agreement(labelled=int(n[3]), correct=int(n[4])) for name, n in counts.items()}
