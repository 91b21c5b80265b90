"""How many of a table's top rows truly have their class."""

from typing import Any

from weakly.advice.model import FittedModel
from weakly.base.errors import WeaklyError
from weakly.classifier import WeakClassifier
from weakly.dataset.classes import labels_reader
from weakly.predictor.figures import Hits, figures_of_list
from weakly.predictor.scores import scores_of_table
from weakly.predictor.table import predictions


def expected_hits(
    model: WeakClassifier,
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
    model : WeakClassifier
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
    fitted = FittedModel.of(model)
    table = fitted.predictor.encoder.open(X, client)
    labels = labels_reader(y, fitted.classes, table, fitted.numbering, X)
    made = predictions(*fitted[:2], table, top, pos_label=pos_label, skip_known=skip_known)
    if made.top is None or made.target is None:
        raise WeaklyError("`top` must be a number of rows, 1 or more, not None.")
    scores = scores_of_table(*fitted[:2], table, labels, skip_known)
    return figures_of_list(*fitted[:2], scores, made.target, made.top.scores, table.height)[1]
