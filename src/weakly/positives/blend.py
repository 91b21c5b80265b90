"""Cross-fitting: a score for each row from models that never saw it."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.model_selection import StratifiedKFold

from weakly.models import SoftLogisticRegression
from weakly.positives.members import Member, log_odds
from weakly.positives.scores import auc

FOLDS = 5
AUC_NOISE = 0.2  # about the standard error of an AUC, times the root of the number of positives
NEGLIGIBLE = 0.01  # a weight that is not worth a member's time at prediction


def cross_fit(
    members: list[tuple[Member, float]], X: Any, known: NDArray, random: RandomState
) -> tuple[list[Any], NDArray, NDArray]:
    """Models, the weights of their log odds in the blend, and each row's out-of-fold score.

    A member's weight falls by a factor e for each standard error that its AUC lies behind: with
    few positives the blend is an average, and with many it is a choice. New rows are scored by
    the folds' own models, since one refitted on all rows would score on another scale.
    """
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=random).split(known, known))
    models, scores = [], np.empty((len(members), len(known)))
    for train, test in folds:
        seen, unseen = X[train], X[test]
        for number, (member, _) in enumerate(members):
            models.append(member(seen, known[train], random))
            scores[number, test] = log_odds(models[-1], unseen)
    leads = np.array([auc(each, known) for each in scores]) * np.sqrt(known.sum()) / AUC_NOISE
    weights = softmax(leads + np.log([weight for _, weight in members]))
    weights[weights < NEGLIGIBLE] = 0
    weights /= scores.std(axis=1).clip(1e-6)
    return *_merged(models, np.tile(weights, FOLDS) / FOLDS), weights @ scores


def _merged(models: list[Any], weights: NDArray) -> tuple[list[Any], NDArray]:
    """The same sum in fewer models: the linear ones as one."""
    pairs = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
    linear = [pair for pair in pairs if isinstance(pair[0], SoftLogisticRegression)]
    kept = [pair for pair in pairs if pair not in linear]
    if linear:
        total = linear[0][0]
        total.coef_ = sum(weight * model.coef_ for model, weight in linear)
        total.intercept_ = sum(weight * model.intercept_ for model, weight in linear)
        kept.insert(0, (total, 1.0))
    return [model for model, _ in kept], np.array([weight for _, weight in kept])
