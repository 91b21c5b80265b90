"""The flags that mark known positives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import is_null


class PositivesClassifier(ClassifierMixin, BaseEstimator):
    """Learns two classes, from flags on the known positives."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags


def known_flags(y: Any, n_rows: int) -> tuple[NDArray, NDArray]:
    """The two classes, and whether each row is a known positive. A null is not.

    As everywhere in scikit-learn, of two values other than 0 and 1 the greater is the positive.
    """
    if y is None:
        raise WeaklyError("This model requires y to be passed, but the target y is None.")
    values = column_or_1d(np.asarray(y), warn=True)
    if len(values) != n_rows:
        raise WeaklyError(f"X has {n_rows:,} rows, but y has {len(values):,}.")
    if values.dtype == bool:
        return np.array([False, True]), values
    if values.dtype.kind in "fO":
        nulls = np.fromiter(map(is_null, values), bool)
        if not nulls.all() and set(values[~nulls]) <= {0, 1}:
            values = np.where(nulls, 0, values).astype(int)
    check_classification_targets(check_array(values, ensure_2d=False, dtype=None, input_name="y"))
    classes = np.unique(values)
    if set(classes.tolist()) <= {0, 1}:
        return np.array([0, 1], dtype=values.dtype), values == 1
    if len(classes) != 2:
        raise WeaklyError(
            "Only binary classification is supported: y is true or 1 on known positives, and "
            f"false or 0 elsewhere. It holds {len(classes)} class(es): {quoted(classes)}."
        )
    return classes, values == classes[1]


def check_counts(n_known: float, n_unlabeled: float, folds: int = 1, note: str = "") -> None:
    """Refuse data without both kinds of row in every fold."""
    if not n_known:
        raise WeaklyError("No row is a known positive, so there is only one class to learn from.")
    if not n_unlabeled:
        raise WeaklyError(
            "Every row is a known positive, so there is only one class to learn from. "
            "Add the unlabeled rows."
        )
    for count, kind in (n_known, "known positives"), (n_unlabeled, "unlabeled rows"):
        if folds > 1 and count < folds:
            raise WeaklyError(
                f"Too few {kind} to cross-validate: {count:g}, where {folds} folds need "
                f"at least {folds}.{note}"
            )
