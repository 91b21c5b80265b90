"""Training labels for another model: from a fitted classifier, or from rules alone."""

from typing import Any, TypedDict

import polars as pl

from weakly.advice import labelling
from weakly.advice.labelling import Labelling
from weakly.advice.model import (
    FittedModel,
    check_no_votes,
    fitted_model,
)
from weakly.advice.multilabel import labelling as several
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.compute import progress
from weakly.dataset.labels.classes import warn_of_order
from weakly.labels import LabelModel
from weakly.rules import Rules
from weakly.tables import check_output, open_table, write_table


class Written(TypedDict):
    rows: int
    covered: int
    given: int


def soft_labels(
    model: Any, X: Any, y: Any = None, *, votes: Any = None, label_model: Any = None
) -> pl.DataFrame:
    """Label each row of a table, to train another model on.

    Parameters
    ----------
    model : WeakClassifier, WeakMultiLabelClassifier or Rules
        A fitted classifier labels by features, votes and every class that it was given. Rules
        label by a label model alone, which knows nothing of a row with no vote.
    X : table or path
        The rows to label.
    y : array-like or str, optional
        True labels, null where unknown, or the name of their column.
    votes : Votes, optional
        The votes on `X`, for a classifier that was fitted with `votes`.
    label_model : estimator, optional
        With rules, in place of `LabelModel()`.

    Returns
    -------
    polars.DataFrame
        The columns of `X`, `predicted`, one `p_<class>` each and `covered`. A classifier adds
        `confidence` and `given`. With several labels a row, `predicted` is a list, there is no
        `confidence`, and `covered` and `given` are true if they are of any class.
    """
    blocks = _labelling(model, X, y, votes, label_model, None).blocks()
    return pl.concat(block.frame for block in blocks)


def write_soft_labels(
    model: Any,
    X: Any,
    path: StrPath,
    y: Any = None,
    *,
    votes: Any = None,
    label_model: Any = None,
    client: Any = None,
) -> Written:
    """Write what `soft_labels` gives to a file, a block at a time.

    Parameters
    ----------
    model, X : object
        As for `soft_labels`.
    path : str or path
        The file, or a folder for Parquet parts.
    y, votes, label_model : object, optional
        As for `soft_labels`.
    client : distributed.Client, optional
        Its workers then read and write the rows.

    Returns
    -------
    dict
        The numbers of `rows`, of those `covered` by a vote, and of those whose class was `given`.
    """
    made = _labelling(model, X, y, votes, label_model, client, path)
    covered, given = made.labels.sum(lambda each: (each.covered.sum(), each.given.sum()))
    progress.begin("Writing labels")
    write_table(made.blocks(), path)
    return Written(rows=made.table.height, covered=int(covered), given=int(given))


def _labelling(
    model: Any, X: Any, y: Any, votes: Any, label_model: Any, client: Any, path: StrPath = "-"
) -> Labelling:
    if isinstance(model, Rules):
        if votes is not None:
            raise WeaklyError("Give rules or votes, not both.")
        warn_of_order(y, X, "y")
        table = open_table(X, [*model.columns, *[y] * isinstance(y, str)], None, client)
        check_output(path, table.files)
        label_model = LabelModel() if label_model is None else label_model
        if not hasattr(label_model, "fit_blocks"):
            raise WeaklyError(
                "`label_model` must be one of weakly's. Fit your own on rules.apply(X)."
            )
        by_rules = several.by_rules if model.multilabel else labelling.by_rules
        return by_rules(model, table, y, label_model)
    if label_model is not None:
        raise WeaklyError("A fitted model has its own label model. Choose another in the fit.")
    fitted = fitted_model(model)
    table = fitted.predictor.encoder.open(X, client)
    check_output(path, table.files)
    if isinstance(fitted, FittedModel):
        return labelling.by_classifier(fitted, table, X, y, votes)
    check_no_votes(votes)
    return several.by_classifier(fitted, table, X, y)
