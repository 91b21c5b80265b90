"""A score that ranks rows by their chance of being positive, cross-fitted on the known ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.special import expit, softmax

from weakly.base import constants
from weakly.base.storage import stored
from weakly.models import SoftLogisticRegression
from weakly.models.folds import out_of_fold
from weakly.positives.members import Lists, log_odds, members_for
from weakly.positives.scores import auc

NEGLIGIBLE = 0.01  # a weight that is not worth a member's time at prediction


@stored("Blend", "models weights")
@dataclass(frozen=True)
class Blend:
    """A weighted sum of models' log odds."""

    models: list[Any]
    weights: NDArray

    def __call__(self, X: Any) -> NDArray:
        score = np.zeros(X.shape[0])
        for model, weight in zip(self.models, self.weights, strict=True):
            score += weight * log_odds(model, X)
        return score

    def predict_proba(self, X: Any) -> NDArray:
        """For a blend whose weights make it the second class's log odds."""
        return expit(np.outer(self(X), [-1, 1]))


class CrossFit(NamedTuple):
    blend: Blend  # the mean of the folds' models: one refitted on all rows would have another scale
    earlier_weight: float  # add this much of the earlier score to the blend's
    by_fold: NDArray  # folds × rows: the whole score, from models that never saw that fold
    out_of_fold: NDArray  # each row's, from its own fold's


def cross_fit(
    X: Any,
    lists: Lists,
    fold: NDArray,
    random: RandomState,
    estimator: Any = None,
    earlier: NDArray | None = None,
    earlier_odds: float = 1.0,
) -> CrossFit:
    """Blend the members, and any `earlier` score, one made without the lists.

    A score's weight falls by a factor e for each standard error that its AUC lies behind: with few
    known rows the blend is an average, and with many it is a choice. In a tie the earlier score
    outweighs all members by `earlier_odds`. Rows of weight 0 are only scored.
    """
    members, n_folds, used = members_for(X, lists, estimator), fold.max() + 1, lists.weight > 0
    models, scores = [], np.zeros((len(members) + 1, n_folds, len(fold)))
    for held in range(n_folds):
        train = used & (fold != held)
        seen = X[train], lists.take(train)
        for number, (member, _) in enumerate(members):
            models.append(member(*seen, random))
            scores[number, held] = log_odds(models[-1], X)
    ties = [weight for _, weight in members]
    if earlier is None:
        scores = scores[:-1]
    else:
        scores[-1], ties = earlier, [*ties, earlier_odds * sum(ties)]

    held_out, label = [out_of_fold(each, fold)[used] for each in scores], lists.label[used]
    leads = np.array([_separation(each, label) for each in held_out]) / constants.AUC_NOISE
    weights = softmax(leads + np.log(ties))
    weights[weights < NEGLIGIBLE] = 0
    weights /= np.std(held_out, axis=1).clip(1e-6)
    blend = merged(models, np.tile(weights[: len(members)], n_folds) / n_folds)
    earlier_weight = 0.0 if earlier is None else float(weights[-1])
    by_fold = np.tensordot(weights, scores, 1)
    return CrossFit(blend, earlier_weight, by_fold, out_of_fold(by_fold, fold))


def _separation(scores: NDArray, label: NDArray) -> float:
    """The lists' mean AUC against the unlabeled rows, times the root of their length."""
    total = 0.0
    for sign in set(label) - {0}:
        rows = label != -sign
        total += auc(sign * scores[rows], label[rows] == sign) * (label == sign).sum()
    return total / np.sqrt(np.count_nonzero(label))


def merged(models: list[Any], weights: NDArray) -> Blend:
    """The same sum in fewer models: the linear ones as one."""
    pairs = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
    linear = [pair for pair in pairs if isinstance(pair[0], SoftLogisticRegression)]
    kept = [pair for pair in pairs if not isinstance(pair[0], SoftLogisticRegression)]
    if linear:
        total = linear[0][0]
        total.coef_ = sum(weight * model.coef_ for model, weight in linear)
        total.intercept_ = sum(weight * model.intercept_ for model, weight in linear)
        kept.insert(0, (total, 1.0))
    return Blend([model for model, _ in kept], np.array([weight for _, weight in kept]))
