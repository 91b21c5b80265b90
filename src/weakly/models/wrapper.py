"""Soft labels for any scikit-learn classifier or regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import UNKNOWN, as_list, class_finder
from weakly.base.storage import stored
from weakly.models.targets import SoftClassifier, as_targets, clipped, repeated, softmax
from weakly.models.trees import telling_columns

MAX_DENSE_COLUMNS = 1000
_ROWS_AT_ONCE = 10_000  # made dense to predict


@stored("SoftLabelClassifier", "classes_ transformer_ estimators_ seen_ columns_")
class SoftLabelClassifier(SoftClassifier):
    """Train a scikit-learn classifier, regressor or pipeline on soft labels.

    - A regressor learns each class's probability, and its predictions are clipped.
    - A classifier sees each row once for each class, weighted by that class's probability.
    - A classifier that takes no `sample_weight` sees each row once, with a label drawn from the
      soft one. So does one that splits the rows itself (early stopping, `cv`), which would
      otherwise validate on copies of its training rows.
    - A pipeline's transformers are fitted first, on each row once, with its likeliest class.

    Without `sample_weight`, an estimator sees a row with probability in proportion to its weight.
    Without `predict_proba`, its `decision_function` is taken for logits, which is not calibrated.
    One that refuses a sparse matrix gets the 1,000 columns that differ most between the classes.

    Parameters
    ----------
    estimator : estimator
        The classifier, regressor or pipeline, which is cloned.
    class_names : sequence, optional
        The names of the columns of soft labels, for a `class_weight` that is keyed by name.
    random_state : int, RandomState or None, default=0
        Draws rows and labels, for the estimators that need it.

    Attributes
    ----------
    transformer_ : Pipeline or None
        The pipeline's fitted steps before the last.
    estimators_ : list
        The fitted classifier, or the regressors: one for each class, or one for two.
    """

    seen_: NDArray | None = None  # the classes that a classifier was shown, numbered from 0 for it
    columns_: NDArray | None = None  # those made dense, if the estimator needs that

    def __init__(self, estimator: Any, *, class_names: Any = None, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.class_names = class_names
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = _indexable(X)
        self.classes_, targets = as_targets(y, sample_weight, _length(X))
        self.columns_ = None
        try:
            self._fit(X, targets)
        except (TypeError, ValueError) as error:
            # Tried first, as many estimators take sparse input with no tag to say so.
            if not (sparse.issparse(X) and "sparse" in str(error).lower()):
                raise
            self.columns_ = telling_columns(X, targets, MAX_DENSE_COLUMNS)
            self._fit(X[:, self.columns_].toarray(), targets)
        return self

    def _fit(self, X: Any, targets: NDArray) -> None:
        steps, last = _unrolled(clone(self.estimator))
        self.transformer_ = Pipeline(steps) if steps else None
        if self.transformer_ is not None:
            X = _indexable(self.transformer_.fit_transform(X, targets.argmax(axis=1)))

        random = check_random_state(self.random_state)
        weights = targets.sum(axis=1)
        floor = 0 if _is_weighted(last) else random.uniform(0, weights.max(), len(weights))
        rows = np.flatnonzero(weights > floor)
        weights, shares = weights[rows], targets[rows] / weights[rows, None]
        if isinstance(last, SoftClassifier):
            fits = [(rows, shares, weights)]
        elif is_regressor(last):
            outputs = shares.T[1:] if len(self.classes_) == 2 else shares.T
            fits = [(rows, share, weights) for share in outputs]
        elif _is_weighted(last) and not _splits_rows(last):
            fits = [repeated(targets)]
        else:
            drawn = (shares.cumsum(axis=1)[:, :-1] <= random.uniform(size=(len(rows), 1))).sum(1)
            fits = [(rows, drawn, weights)]
        self.seen_ = None
        if not (isinstance(last, SoftClassifier) or is_regressor(last)):
            # XGBoost wants its classes numbered with no gap.
            ((rows, labels, weights),) = fits
            self.seen_, labels = np.unique(labels, return_inverse=True)
            fits = [(rows, labels, weights)]
            names = self.classes_ if self.class_names is None else self.class_names
            _renumber_class_weights(last, as_list(names), self.seen_.tolist())
        self.estimators_ = [_fitted(clone(last), X, *fit) for fit in fits]

    def predict_proba(self, X: Any) -> NDArray:
        check_is_fitted(self, "estimators_")
        if self.columns_ is None:
            return self._probabilities(X)
        X = sparse.csr_array(X)[:, self.columns_]
        starts = range(0, X.shape[0], _ROWS_AT_ONCE)
        return np.vstack([self._probabilities(X[i : i + _ROWS_AT_ONCE].toarray()) for i in starts])

    def _probabilities(self, X: Any) -> NDArray:
        if self.transformer_ is not None:
            X = self.transformer_.transform(X)
        first = self.estimators_[0]
        if is_regressor(first):
            return clipped(np.column_stack([each.predict(X) for each in self.estimators_]))
        if hasattr(first, "predict_proba"):
            seen = first.predict_proba(X)
        else:
            logits = first.decision_function(X)
            seen = softmax(logits.reshape(len(logits), -1))
        proba = np.zeros((len(seen), len(self.classes_)))
        proba[:, first.classes_ if self.seen_ is None else self.seen_] = seen
        return proba

    @property
    def n_features_in_(self) -> int:
        return (self.transformer_ or self.estimators_[0]).n_features_in_

    @property
    def feature_names_in_(self) -> NDArray:
        return (self.transformer_ or self.estimators_[0]).feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.input_tags.sparse = True
        return tags


def _unrolled(estimator: Any) -> tuple[list[tuple[str, Any]], Any]:
    """The transformers of a pipeline, however nested, and its last step."""
    steps = []
    while isinstance(estimator, Pipeline):
        steps += [step for _, step in estimator.steps[:-1]]
        estimator = estimator.steps[-1][1]
    return [(str(number), step) for number, step in enumerate(steps)], estimator


def _renumber_class_weights(estimator: Any, names: list[Any], seen: list[int]) -> None:
    """Key each `class_weight` by the numbers that the estimator gets in place of `names`."""
    find = class_finder(names)
    for parameter, weights in estimator.get_params().items():
        if parameter.rpartition("__")[2] != "class_weight" or not isinstance(weights, dict):
            continue
        by_code = {}
        for key, weight in weights.items():
            code = find(key)
            if code in (None, UNKNOWN):
                if key not in range(len(names)):  # a class's place will do too
                    raise WeaklyError(
                        f"class_weight: {key!r} is not a class. {nearest(key, names)}"
                    )
                code = key
            by_code[code] = weight
        renumbered = {number: by_code.get(code, 1) for number, code in enumerate(seen)}
        estimator.set_params(**{parameter: renumbered})


def _is_weighted(estimator: Any) -> bool:
    if hasattr(estimator, "refit"):  # a search hands weights on to what it tunes
        estimator = getattr(estimator, "estimator", estimator)
    return has_fit_parameter(estimator, "sample_weight")


def _splits_rows(estimator: Any) -> bool:
    """Whether the estimator, or one inside it, may hold out some of its training rows."""
    parts = [estimator, *estimator.get_params().values()]
    for settings in (part.get_params(deep=False) for part in parts if hasattr(part, "fit")):
        if "cv" in settings or settings.get("early_stopping", settings.get("n_iter_no_change")):
            return True
    return False


def _fitted(estimator: Any, X: Any, rows: NDArray, y: NDArray, weights: NDArray) -> Any:
    weighted = _is_weighted(estimator) and (weights != 1).any()
    return estimator.fit(
        _safe_indexing(X, rows), y, **{"sample_weight": weights} if weighted else {}
    )


def _indexable(X: Any) -> Any:
    return X.tocsr() if sparse.issparse(X) else indexable(X)[0]


def _length(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)
