"""The models that `PUClassifier` blends. Each learns to tell known rows from unlabeled ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import clone

from weakly.models import BoostedTrees, SoftLabelClassifier, SoftLogisticRegression

Member = Callable[[Any, NDArray, np.random.RandomState], Any]  # X, known, random: a fitted model


def members(estimator: Any) -> list[Member]:
    return [linear, trees] if estimator is None else [partial(wrapped, estimator)]


def linear(X: Any, known: NDArray, random: np.random.RandomState) -> SoftLogisticRegression:
    return SoftLogisticRegression(0.1, tol=1e-3).fit(X, known, _balanced(known))


def trees(X: Any, known: NDArray, random: np.random.RandomState) -> BoostedTrees:
    return BoostedTrees(40, max_leaf_nodes=8, random_state=random.randint(2**31)).fit(X, known)


def wrapped(estimator: Any, X: Any, known: NDArray, random: np.random.RandomState) -> Any:
    return SoftLabelClassifier(clone(estimator), random_state=random.randint(2**31)).fit(X, known)


def log_odds(model: Any, X: Any) -> NDArray:
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return logit(model.predict_proba(X)[:, 1].clip(1e-3, 1 - 1e-3))


def _balanced(known: NDArray) -> NDArray:
    return np.where(known, 1, known.sum() / (~known).sum())
