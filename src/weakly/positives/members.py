"""The models that `PUClassifier` blends. Each learns to tell known rows from unlabeled ones.

Only the order of their scores matters, so each may weigh and sample the two kinds as it likes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from weakly.models import BoostedTrees, SoftLabelClassifier, SoftLogisticRegression

Member = Callable[[Any, NDArray, RandomState], Any]  # from X and its known flags, a fitted model
UNLABELED_PER_KNOWN = 4  # more add little: the known positives are the scarce side


def members(estimator: Any) -> list[tuple[Member, float]]:
    """Each member, with its weight in a tie. Linear models and trees get half each."""
    if estimator is not None:
        return [(partial(wrapped, estimator), 1)]
    return [(partial(linear, 0.01), 0.25), (partial(linear, 1.0), 0.25), (trees, 0.5)]


def linear(C: float, X: Any, known: NDArray, random: RandomState) -> SoftLogisticRegression:
    X, known = _sample(X, known, random, fewest=10_000, most=15_000)
    scale = 1 / _units(X)
    model = SoftLogisticRegression(C, tol=1e-3)
    model.fit(X @ sparse.diags_array(scale), known, _balanced(known))
    model.coef_ *= scale
    return model


def trees(X: Any, known: NDArray, random: RandomState) -> BoostedTrees:
    X, known = _sample(X, known, random, fewest=2_000, most=6_000)
    model = BoostedTrees(
        60,
        max_leaf_nodes=int(np.clip(np.sqrt(known.sum()) / 1.5, 4, 24)),
        min_samples_leaf=int(np.clip(len(known) // 20, 2, 30)),
        l2_regularization=10.0,
        max_features=float(np.clip(2 / X.shape[1], 0.2, 1)),
        max_columns=64,
        random_state=random.randint(2**31 - 1),
    )
    return model.fit(X, known, _balanced(known))


def wrapped(estimator: Any, X: Any, known: NDArray, random: RandomState) -> SoftLabelClassifier:
    X, known = _sample(X, known, random, fewest=2_000, most=len(known))
    return SoftLabelClassifier(estimator).fit(X, known)


def log_odds(model: Any, X: Any) -> NDArray:
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return logit(0.999 * model.predict_proba(X)[:, 1] + 0.0005)


def _sample(
    X: Any, known: NDArray, random: RandomState, fewest: int, most: int
) -> tuple[Any, NDArray]:
    """At most `most` rows of each kind, and of the unlabeled ones `fewest`, if there are enough."""
    n_unlabeled = np.clip(UNLABELED_PER_KNOWN * known.sum(), fewest, max(fewest, most))
    rows = np.append(
        random.permutation(np.flatnonzero(known))[:most],
        random.permutation(np.flatnonzero(~known))[:n_unlabeled],
    )
    return X[rows], known[rows]


def _balanced(known: NDArray) -> NDArray:
    """Weights that total the same on both kinds, so that the penalty fades as positives grow."""
    return np.where(known, 1, known.sum() / (~known).sum())


def _units(X: Any) -> NDArray:
    """What to divide each column by, so that one penalty suits all.

    Rare flags and words are not standardised: that would blow them up.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        return np.sqrt(X.power(2).sum(axis=0) / X.count_nonzero(axis=0).clip(1)).clip(1)
    low, high = X.min(axis=0), X.max(axis=0)
    two_valued = np.all((low == X) | (high == X), axis=0)
    units = np.where(two_valued, high - low, X.std(axis=0, dtype=np.float64))
    return np.where(units > 0, units, 1)
