"""What known positives and negatives add to the soft labels: one class's odds against the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from weakly.base import constants
from weakly.compute import progress
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.folds import out_of_fold
from weakly.models.matrix import Matrix
from weakly.positives.blend import Blend, cross_fit
from weakly.positives.members import Lists, members
from weakly.positives.posterior import ScoredList, Share
from weakly.training.soft_labels import SoftLabels


@dataclass(frozen=True)
class ListStage:
    """The listed class's log odds become slope · (blend + kept · what they were) + intercept."""

    list_class: int
    blend: Blend
    kept: float
    slope: float
    intercept: float

    def __call__(self, logits: NDArray, X: Matrix, rows: Rows) -> NDArray:
        return self.revised(
            logits, self.blend(X.joined()) + self.kept * _odds(logits, self.list_class)
        )

    def revised(self, logits: NDArray, score: NDArray) -> NDArray:
        logits = logits.copy()
        logits[:, self.list_class] += (
            self.slope * score + self.intercept - _odds(logits, self.list_class)
        )
        return logits


@dataclass(frozen=True)
class ListFit:
    soft: SoftLabels
    share: Share | None  # of the positives, as far as their own list can tell
    scores: NDArray  # out of fold


def is_long_enough(sample: Sample) -> bool:
    """Whether every fold holds rows of one list, and unlabeled ones to tell them from."""
    is_unlabeled = sample.uniform & (sample.list_label == 0) & (sample.weight > 0)
    spans = (len(np.unique(sample.fold[rows])) for rows in (_main_list(sample), is_unlabeled))
    return min(spans) == sample.n_folds


def learn_from_lists(
    soft: SoftLabels, sample: Sample, share: float | None, is_firm: bool, seed: int
) -> ListFit:
    """`share` is what the listed class is thought to have. Unless `is_firm`, it may move."""
    progress.begin("Learning from the known rows")
    rows, list_class, list_label = sample.rows, sample.list_class, sample.list_label
    assert list_class is not None
    # In an order of their own, so that the order of the table can't change what members draw.
    order, X = np.argsort(sample.group, kind="stable"), sample.features.joined()
    weight = rows.own_weight * (sample.uniform | (list_label != 0))
    weight /= weight[weight > 0].mean()
    earlier = _odds(soft.logits, list_class)[order] if soft.labeller.stages else None
    lists, random = Lists(list_label, weight).take(order), np.random.RandomState(seed)
    odds = _earlier_odds(list_label, soft.shares(sample)[list_class])
    fitted = cross_fit(members(X), X[order], lists, sample.fold[order], random, earlier, odds)
    by_fold = fitted.by_fold[:, np.argsort(order)]
    scores = out_of_fold(by_fold, sample.fold)

    # A list of negatives is one of positives, with the score and the share turned round.
    known = _main_list(sample)
    sign = int(list_label[known][0])
    used = known | (sample.uniform & (weight > 0))
    scored = ScoredList(
        sign * scores[used], known[used], weight[used], sample.mean(known), sample.group[used]
    )
    bound = scored.share(share is not None or scored.beats_chance())
    own = bound.value if share is None else share if sign > 0 else 1 - share
    is_random = (rows.listed | rows.is_negative)[known].all()  # unlike answers
    if is_random and not is_firm:
        # Overlap only raises the list's estimate, so that counts against a higher share. But its
        # error is relative, and for a common class would swamp the share of the rest.
        most = bound.high * (bound.value / bound.high) ** (1 - own) ** 2
        own = float(np.clip(own, bound.low, most))
    as_sharp = None if earlier is None else earlier.std() / (scores.std() or 1)
    slope, intercept = scored.curve(own, as_sharp)
    stage = ListStage(list_class, fitted.blend, fitted.earlier_weight, slope, sign * intercept)
    logits = stage.revised(soft.logits, by_fold.mean(axis=0))
    soft = soft.then(stage, logits, [stage.revised(soft.logits, each) for each in by_fold])
    return ListFit(soft, bound if is_random and sign > 0 else None, scores)


def _earlier_odds(list_label: NDArray, share: float) -> float:
    """The unlabeled rows are much like a list of their commonest class, which so teaches little."""
    rows = (list_label > 0).sum() * (1 - share) ** 2 + (list_label < 0).sum() * share**2
    return 1 + constants.EARLIER_ROWS / max(rows, 1e-3)


def _main_list(sample: Sample) -> NDArray:
    """The rows that set the scale: the first of these that spans the folds."""
    rows, list_label = sample.rows, sample.list_label
    choices = [
        rows.listed & (list_label > 0),
        rows.is_negative & (list_label < 0),
        list_label > 0,
        list_label < 0,
    ]
    return max(choices, key=lambda each: len(np.unique(sample.fold[each])))


def _odds(logits: NDArray, list_class: int) -> NDArray:
    return logits[:, list_class] - logsumexp(np.delete(logits, list_class, axis=1), axis=1)
