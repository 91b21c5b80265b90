"""Cross-fitting: a score for each row from models that never saw it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold

from weakly.positives.members import Member, log_odds

FOLDS = 5


def cross_fit(
    members: list[Member], X: Any, known: NDArray, random: np.random.RandomState
) -> tuple[list[Any], NDArray, NDArray]:
    """Models, the weights of their log odds in the blend, and each row's out-of-fold score."""
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=random).split(known, known))
    models, scores = [], np.empty((len(members), len(known)))
    for member, out_of_fold in zip(members, scores, strict=True):
        for train, test in folds:
            models.append(member(X[train], known[train], random))
            out_of_fold[test] = log_odds(models[-1], X[test])
    weights = np.full(len(members), 1 / len(members))
    return models, weights.repeat(FOLDS) / FOLDS, weights @ scores
