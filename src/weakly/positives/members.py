"""The models that tell known rows from unlabeled ones.

Only the order of their scores matters, so each may weigh and sample the kinds of row as it likes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from weakly.base import constants
from weakly.models import BoostedTrees, Forest, SoftLabelClassifier, SoftLogisticRegression
from weakly.models.matrix import column_units


class Lists(NamedTuple):
    """Rows that were picked for their class, among unlabeled ones."""

    label: NDArray  # 1 on known positives, −1 on known negatives, else 0
    weight: NDArray

    def take(self, rows: NDArray) -> "Lists":
        return Lists(self.label[rows], self.weight[rows])

    def sample(self, random: RandomState, fewest: int, most: int) -> NDArray:
        """At most `most` known rows, and `fewest` to `most` unlabeled ones if there are enough."""
        known = random.permutation(np.flatnonzero(self.label))[:most]
        wanted = np.clip(constants.UNLABELED_PER_KNOWN * len(known), fewest, max(fewest, most))
        return np.append(known, random.permutation(np.flatnonzero(self.label == 0))[:wanted])

    def targets(self, known_weight: float = 1.0) -> NDArray:
        """Each known row has its class, and faces one row's worth of unlabeled ones as the other.

        The odds of the two labels then rise with P(positive | x), and the penalty fades as the
        lists grow. `known_weight` scales the known rows' side.
        """
        known = np.column_stack([self.label < 0, self.label > 0]) * self.weight[:, None]
        unlabeled = (self.label == 0) * self.weight
        return known_weight * known + np.outer(unlabeled / unlabeled.sum(), known.sum(axis=0)[::-1])


Member = Callable[[Any, Lists, RandomState], Any]  # fits a model


def members_for(X: Any, lists: Lists, estimator: Any = None) -> list[tuple[Member, float]]:
    """Each member, with its weight in a tie: the linear models share one family's."""
    if estimator is not None:
        return [(partial(wrapped, estimator), 1)]
    lines = [(partial(linear, C), 1 / len(constants.LIST_CS)) for C in constants.LIST_CS]
    if sparse.issparse(X) and np.count_nonzero(lists.label) > constants.LONG_LIST:
        return [*lines, (trees, 1)]
    return [*lines, (trees, 0.5), (forest, 1.5)]


def linear(C: float, X: Any, lists: Lists, random: RandomState) -> SoftLogisticRegression:
    rows = lists.sample(random, fewest=10_000, most=15_000)
    scale = 1 / column_units(X := X[rows])
    model = SoftLogisticRegression(C, tol=1e-3)
    model.fit_targets(X @ sparse.diags_array(scale), lists.take(rows).targets())
    model.coef_ *= scale
    return model


def trees(X: Any, lists: Lists, random: RandomState) -> BoostedTrees:
    rows = lists.sample(random, fewest=2_000, most=6_000)
    model = BoostedTrees(
        60,
        max_leaf_nodes=int(np.clip(np.sqrt(np.count_nonzero(lists.label[rows])) / 1.5, 4, 24)),
        min_samples_leaf=int(np.clip(len(rows) // 20, 2, 30)),
        l2_regularization=10.0,
        max_features=float(np.clip(2 / X.shape[1], 0.2, 1)),
        max_columns=64,
        random_state=random.randint(2**31 - 1),
    )
    return model.fit_targets(X[rows], lists.take(rows).targets())


def forest(X: Any, lists: Lists, random: RandomState) -> Forest:
    """With light known rows, one of them can't fill a wide leaf: it takes several to agree."""
    rows = lists.sample(random, fewest=6_000, most=6_000)
    return Forest.fit(
        X[rows],
        lists.take(rows).targets(constants.FOREST_KNOWN_WEIGHT),
        n_estimators=40,
        min_samples_leaf=3,
        max_leaf_nodes=128,
        random_state=random.randint(2**31 - 1),
    )


def wrapped(estimator: Any, X: Any, lists: Lists, random: RandomState) -> SoftLabelClassifier:
    rows = lists.sample(random, fewest=2_000, most=len(lists.label))
    return SoftLabelClassifier(estimator).fit(X[rows], lists.label[rows] > 0)


def log_odds(model: Any, X: Any) -> NDArray:
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return logit(0.999 * model.predict_proba(X)[:, 1] + 0.0005)
