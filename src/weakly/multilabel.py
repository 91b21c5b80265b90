"""The same job as `WeakClassifier`, where a row may have any number of the classes."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from weakly.base.disk import StrPath
from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.dataset.known import Arguments
from weakly.dataset.label_sets import label_matrix
from weakly.estimator import TableClassifier, from_fit
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary, describe_multilabel
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.training.multilabel import fit_multilabel


@stored("WeakMultiLabelClassifier", predictor="predictor_", fit_summary="fit_summary_")
class WeakMultiLabelClassifier(TableClassifier):
    """A classifier for a raw table whose rows may have several classes, or none.

    It learns from the same sources as `WeakClassifier`, and predicts from the features alone.

    Parameters
    ----------
    rules : Rules, optional
        The rules and the descriptions. A vote for one class says nothing against another.
    features, ignore, transformer, embeddings : optional
        As for `WeakClassifier`.
    label_model, end_model : estimator, optional
        As for `WeakClassifier`. Each class gets its own copy, which learns yes or no.
    classes : list, optional
        The classes, where no rules name them, in the order of an indicator matrix's columns.
    class_balance : mapping, optional
        For any of the classes, the share of rows that have it. They need not sum to 1.
    id_column, listed_by, linear, sample_size, random_state, warm_start : optional
        As for `WeakClassifier`.
    """

    predictor_: MultiLabelPredictor
    fit_summary_: MultiLabelSummary

    thresholds_ = from_fit("predictor_.thresholds")

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        features: Any = None,
        ignore: Any = None,
        transformer: Any = None,
        embeddings: bool | StrPath = False,
        label_model: Any = None,
        end_model: Any = None,
        classes: Any = None,
        class_balance: Any = None,
        id_column: str | None = None,
        listed_by: Any = None,
        linear: bool = False,
        sample_size: int = 50_000,
        random_state: Any = 0,
        warm_start: bool = False,
    ) -> None:
        self.rules = rules
        self.features = features
        self.ignore = ignore
        self.transformer = transformer
        self.embeddings = embeddings
        self.label_model = label_model
        self.end_model = end_model
        self.classes = classes
        self.class_balance = class_balance
        self.id_column = id_column
        self.listed_by = listed_by
        self.linear = linear
        self.sample_size = sample_size
        self.random_state = random_state
        self.warm_start = warm_start

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        positives: Any = None,
        negatives: Any = None,
        answers: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        client: Any = None,
    ) -> Self:
        """Learn from a table and whatever is known of its rows.

        Any argument that has one value a row may also be the name of a column of `X`.

        Parameters
        ----------
        X : table
            A pandas, Polars or Arrow table, a `LazyFrame`, or a path or glob.
        y : array-like, optional
            The classes of a random sample of rows: a list for each, which is empty if it has none
            and null if it is unlabeled. Or an indicator matrix, or the names of a column a class.
        positives, negatives : mapping or array-like, optional
            By class, the rows known to have it or to lack it, as for `WeakClassifier`. Or lists of
            classes as in `y`, where a class that is left out is just not known.
        answers : dict or array-like, optional
            The classes of rows that were not picked at random: by row number, or as `y` is.
        groups, sample_weight, client : optional
            As for `WeakClassifier`.

        Returns
        -------
        WeakMultiLabelClassifier
            Itself, fitted.
        """
        given = Arguments(X, y, None, positives, negatives, answers, groups, sample_weight, client)
        return self._fit_by(partial(fit_multilabel, Settings.of(self, multilabel=True), given))

    def predict(self, X: Any) -> NDArray:
        """An indicator matrix, rows × `classes_`: 1 where a probability exceeds `thresholds_`."""
        proba = self.predict_proba(X)
        return self.predictor_.decide(proba).astype(int)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled rows that get exactly their classes, as in scikit-learn."""
        truth = label_matrix(y, self.classes_.tolist(), X, self.classes)
        is_known = truth != UNKNOWN
        weights = is_known.any(axis=1) * (1 if sample_weight is None else np.asarray(sample_weight))
        is_right = ((self.predict(X) == truth) | ~is_known).all(axis=1)
        return float(np.average(is_right, weights=weights))

    def summary(self) -> dict[str, Any]:
        """What the fit used and found, as plain data."""
        check_is_fitted(self)
        return describe_multilabel(self.predictor_, self.fit_summary_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags
