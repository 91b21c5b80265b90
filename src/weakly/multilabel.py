"""The same job as `WeakClassifier`, where a row may have any number of the classes."""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, as_list, class_code
from weakly.base.storage import stored
from weakly.dataset.known import Arguments
from weakly.dataset.labels.sets import as_label_sets, label_matrix
from weakly.estimator import TableClassifier
from weakly.predictor.cuts.by_class import Cuts, options_by_class
from weakly.predictor.decision import Choice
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
        The classes, in the order of an indicator matrix's columns and of `classes_`. By default
        they are those of the rules or labels, sorted.
    class_balance : mapping, optional
        For any of the classes, the share of rows that have it. They need not sum to 1.
    id_column, listed_by, linear, fast, sample_size, random_state, warm_start : optional
        As for `WeakClassifier`.
    """

    predictor_: MultiLabelPredictor
    fit_summary_: MultiLabelSummary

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
        fast: bool = False,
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
        self.fast = fast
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

    def predict_proba(self, X: Any) -> NDArray:
        """The probability of each class, rows × `classes_`. A row's need not sum to 1."""
        return super().predict_proba(X)[:, self._order]

    def predict(self, X: Any) -> NDArray:
        """An indicator matrix, rows × `classes_`: 1 where a probability exceeds `thresholds_`."""
        proba = super().predict_proba(X)
        return self.predictor_.decide(proba)[:, self._order].astype(int)

    def with_decision(
        self,
        X: Any = None,
        y: Any = None,
        *,
        min_precision: Any = None,
        threshold: Any = None,
        false_positive_cost: Any = None,
        false_negative_cost: Any = None,
        pos_label: Any = None,
        skip_known: bool = False,
    ) -> Self:
        """Copy the model, and change the cuts of some or all of the copy's classes.

        Parameters
        ----------
        X, y : table and labels, optional
            Rows, and true labels of a random part of them, to judge by in place of the fit's own.
        min_precision : float or mapping, optional
            Cut where this share of the rows that get a class truly have it. Where it is asked of
            several classes, one that can't reach it goes to no row, with a warning.
        threshold : float or mapping, optional
            Cut at this probability.
        false_positive_cost, false_negative_cost : float or mapping, optional
            Cut where the expected cost is least. If only one is given, the other is 1.
        pos_label : class, optional
            The one class that a number is for, and not all. A mapping names its own classes.
        skip_known : bool, default False
            Meet `min_precision` on the rows of `X` of which the fit was not told that class.

        Returns
        -------
        WeakMultiLabelClassifier
            Its `decision_` says what to expect of each class, and `save` keeps the cuts.
        """
        check_is_fitted(self)
        classes, cuts = self.predictor_.classes.tolist(), Cuts(self.predictor_, self.fit_summary_)
        options = options_by_class(
            classes,
            pos_label,
            min_precision=min_precision,
            threshold=threshold,
            false_positive_cost=false_positive_cost,
            false_negative_cost=false_negative_cost,
        )
        table = labels = None
        if X is not None:
            table = self._open(X)
            if y is not None:
                sets = as_label_sets(y, table, X)
                labels = sets.labels(classes, self.classes, self.predictor_.otherwise)
        elif y is not None or skip_known:
            raise WeaklyError("Labels and skip_known need their rows: pass `X` too.")
        model, scores = copy(self), cuts.scores(options, table, labels, skip_known)
        model.predictor_, model.fit_summary_ = cuts.chosen(options, scores)
        return model

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled rows that get exactly their classes, as in scikit-learn."""
        check_is_fitted(self)
        classes, otherwise = self.predictor_.classes.tolist(), self.predictor_.otherwise
        truth = label_matrix(y, classes, X, self.classes, otherwise)[:, self._order]
        is_known = truth != UNKNOWN
        weights = is_known.any(axis=1) * (1 if sample_weight is None else np.asarray(sample_weight))
        is_right = ((self.predict(X) == truth) | ~is_known).all(axis=1)
        return float(np.average(is_right, weights=weights))

    def summary(self) -> dict[str, Any]:
        """What the fit used and found, as plain data."""
        check_is_fitted(self)
        return describe_multilabel(self.predictor_, self.fit_summary_)

    @property
    def _order(self) -> list[int]:
        """The code of each of `classes_`: metrics pair our columns with those of the user's `y`."""
        classes = self.predictor_.classes.tolist()
        named = classes if self.classes is None else as_list(self.classes)
        return [class_code(name, classes, "`classes`") for name in named]

    @property
    def classes_(self) -> NDArray:
        classes = self.predictor_.classes[self._order]
        if len(classes) > 2:
            return classes
        # scikit-learn's scorers take up to two `classes_` for one yes/no target, and keep only one
        # column of `predict_proba`. They count the classes by this note, which is their own cache.
        return classes.view(np.dtype(classes.dtype, metadata={"unique": np.tile(classes, 3)}))

    @property
    def end_models_(self) -> list[Any]:
        """For each of `classes_`, its fitted end model of no and yes."""
        return [self.predictor_.heads[code].end_model for code in self._order]

    @property
    def class_balance_(self) -> NDArray:
        return self.fit_summary_.shares.value[self._order]

    @property
    def class_balance_interval_(self) -> NDArray:
        return self.fit_summary_.shares.interval[self._order]

    @property
    def decision_(self) -> dict[Any, Choice | None]:
        """By class, what `with_decision` expects of its cut, or None if that did not set it."""
        return Cuts(self.predictor_, self.fit_summary_).records()

    @property
    def thresholds_(self) -> NDArray:
        """For each of `classes_`, its cut. Set them all, or some with a mapping."""
        thresholds = self.predictor_.thresholds[self._order]
        thresholds.flags.writeable = False  # a change to this copy would change nothing
        return thresholds

    @thresholds_.setter
    def thresholds_(self, thresholds: Any) -> None:
        classes = self.classes_.tolist()
        if not hasattr(thresholds, "items"):
            values = np.asarray(thresholds, object)
            if values.shape not in ((), (len(classes),)) or thresholds is None:
                raise WeaklyError(
                    f"thresholds_ takes {len(classes)} numbers, one for each class, or one for "
                    f"all, or a mapping by class, not {thresholds!r}."
                )
            thresholds = dict(zip(classes, np.broadcast_to(values, len(classes)), strict=True))
        self.predictor_, self.fit_summary_ = Cuts(self.predictor_, self.fit_summary_).at(thresholds)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags
