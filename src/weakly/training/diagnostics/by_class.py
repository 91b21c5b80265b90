"""Warnings of a multi-label fit. Each names all the classes that it is true of."""

from collections.abc import Sequence

import numpy as np

from weakly.base.errors import quoted, warn
from weakly.dataset.sample import Target
from weakly.predictor.multilabel import MultiLabelPredictor
from weakly.predictor.summary import FitSummary
from weakly.training.diagnostics.checks import NEARLY_ALL


def check_classes(
    predictor: MultiLabelPredictor, summaries: Sequence[FitSummary], whole: Target
) -> None:
    classes, rows = predictor.classes, whole.sampled
    is_told = ((rows.y == 1) | rows.listed).any(axis=0)
    is_told[[*whole.descriptions, *([] if whole.otherwise is None else [whole.otherwise])]] = True
    if rows.votes is not None:
        schema = rows.votes.schema
        is_told[schema.label[(rows.votes.counts() > 0) & ~schema.against]] = True
    if not is_told.all():
        warn(
            f"Nothing shows what {quoted(classes[~is_told])} looks like. Give each such class a "
            "description, a rule that votes for it, or a few rows that have it."
        )
    proba = np.column_stack(
        [each.table_proba[:, 1] for each in summaries if each.table_proba is not None]
    )
    called = predictor.decide(proba).mean(axis=0)
    if (is_unused := is_told & (called == 0)).any():
        warn(
            f"The model gives {quoted(classes[is_unused])} to no row, or nearly none. If the table "
            "has such rows, add rules or labels for them."
        )
    shares = np.array([each.shares.value[1] for each in summaries])
    if (is_everywhere := (called >= NEARLY_ALL) & (1 - called < (1 - shares) / 4)).any():
        warn(
            f"The model gives {quoted(classes[is_everywhere])} to nearly every row, as it can "
            "hardly tell which rows have it. Check the features, or add rules or labels."
        )
