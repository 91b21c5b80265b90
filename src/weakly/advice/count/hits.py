"""How many of a table's top rows truly have their class."""

from typing import Any

from weakly.advice.model import FittedModel, FittedMultiLabel, fitted_model, is_multilabel
from weakly.base.errors import WeaklyError
from weakly.base.names import YES
from weakly.estimator import TableClassifier
from weakly.predictor.cuts.by_class import Cuts
from weakly.predictor.cuts.figures import Hits, figures_of_list
from weakly.predictor.cuts.scores import scores_of_table
from weakly.predictor.decision import Choice
from weakly.predictor.table import Predictions, predictions
from weakly.tables import Reader, Table


def expected_hits(
    model: TableClassifier,
    X: Any,
    y: Any = None,
    *,
    top: int,
    pos_label: Any = None,
    skip_known: bool = False,
    client: Any = None,
) -> Hits:
    """Estimate how many of the rows that `predict_table(X, top=)` lists truly have their class.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
        Fitted.
    X : table
        The whole table, and not the list.
    y : array-like or str, optional
        True labels of random rows of `X`, to judge by in place of the fit's own.
    top : int
        The length of the list.
    pos_label : class, optional
        The class that it ranks by, as in `predict_table`.
    skip_known : bool, default False
        Pass over the rows whose class the fit was given.
    client : distributed.Client, optional
        A Dask client, whose workers then read and score the rows.

    Returns
    -------
    dict
        Plain data, with the keys that docs/decisions.md lists.
    """
    fitted = fitted_model(model)
    table = fitted.predictor.encoder.open(X, client)
    labels = fitted.labels_reader(y, table, X)
    made = predictions(fitted.predictor, fitted.summary, table, top, 0, pos_label, skip_known)
    return figures_of_top(model, table, labels, made, skip_known)[1]


def figures_of_top(
    model: Any, table: Table, labels: Reader | None, made: Predictions, skip_known: bool
) -> tuple[Choice | None, Hits]:
    """The record of the model's cut, if any, with the list's figures; and the list's hits."""
    if made.top is None or (code := made.target) is None:
        raise WeaklyError("`top` must be a number of rows, 1 or more, not None.")
    if not is_multilabel(model):
        fitted = FittedModel.of(model)[:2]
        scores = scores_of_table(*fitted, table, labels, skip_known)
        return figures_of_list(*fitted, scores, code, made.top.scores, table.height)
    cuts = Cuts(*FittedMultiLabel.of(model)[:2])
    scores = cuts.scores([code], table, labels, skip_known)[code]
    choice, hits = figures_of_list(*cuts.member(code), scores, YES, made.top.scores, table.height)
    name = cuts.predictor.classes[code].item()
    return choice and choice | {"class": name}, hits | {"class": name}
