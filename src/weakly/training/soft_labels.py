"""Soft labels: all that is known of a row's class, built up by one source after another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weakly.base.names import UNKNOWN
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.calibration import bias_for_shares
from weakly.models.folds import out_of_fold
from weakly.models.matrix import Matrix
from weakly.models.targets import softmax
from weakly.positives.propensity import Propensity

Stage = Callable[[NDArray, Matrix, Rows], NDArray]  # revises the logits of any block of rows


@dataclass(frozen=True)
class Labeller:
    """Gives any block its soft labels. It holds parameters and no rows, so it can travel."""

    n_classes: int
    positive: int | None
    stages: tuple[Stage, ...] = ()
    unlisted_bias: NDArray | float = 0.0  # what it says of a row's class that it is on no list
    propensity: Propensity | None = None  # of a biased list, which says more in some segments

    def __call__(self, X: Matrix, rows: Rows) -> NDArray:
        logits = np.zeros((X.shape[0], self.n_classes), np.float32)
        for stage in self.stages:
            logits = stage(logits, X, rows)
        return self.proba(logits, rows)

    def proba(self, logits: NDArray, rows: Rows) -> NDArray:
        """Probabilities, given also what is known of each row itself."""
        proba, on_list = self.if_unlisted(logits, rows), rows.listed | rows.negative
        if self.positive is not None:
            proba[on_list] = with_chance(logits[on_list], self.positive, rows.listed[on_list])
        is_labelled = rows.y != UNKNOWN
        proba[is_labelled] = rows.y[is_labelled, None] == np.arange(self.n_classes)
        return proba

    def if_unlisted(self, logits: NDArray, rows: Rows) -> NDArray:
        return softmax(logits + self.segment_bias(rows) + self.unlisted_bias)

    def segment_bias(self, rows: Rows) -> NDArray | float:
        if self.propensity is None:
            return 0.0
        is_positive = np.arange(self.n_classes) == self.positive
        return np.outer(np.log(self.propensity.unlisted(rows.features)), is_positive).astype("f4")


def with_chance(logits: NDArray, code: int, chance: NDArray) -> NDArray:
    """Probabilities in which one class has this chance, and the others keep their proportions."""
    others = softmax(np.where(np.arange(logits.shape[1]) == code, -np.inf, logits))
    others *= 1.0 - chance[:, None]
    others[:, code] = chance
    return others


@dataclass(frozen=True)
class SoftLabels:
    """A labeller, and its logits on the sample."""

    labeller: Labeller
    logits: NDArray
    by_fold: list[NDArray]  # for each fold, the logits had no row of that fold been known

    @classmethod
    def blank(cls, sample: Sample, n_classes: int, positive: int | None) -> Self:
        logits = np.zeros((len(sample.fold), n_classes), np.float32)
        return cls(Labeller(n_classes, positive), logits, [logits] * sample.n_folds)

    def then(self, stage: Stage, logits: NDArray, by_fold: list[NDArray] | None = None) -> Self:
        """After one more stage. One that saw no known row gives the same in every fold."""
        labeller = replace(self.labeller, stages=(*self.labeller.stages, stage))
        return type(self)(labeller, logits, by_fold or [logits] * len(self.by_fold))

    def held_out(self, sample: Sample) -> NDArray:
        """Each row's logits, from stages that did not know its class."""
        return out_of_fold(self.by_fold, sample.fold)

    def shares(self, sample: Sample) -> NDArray:
        return sample.mean(softmax(self.held_out(sample)))

    def allowing_for_lists(self, sample: Sample) -> Self:
        """A list takes its rows out of the rest, which keep only what is left of each share."""
        picked, logits = sample.list_label != 0, self.held_out(sample)
        taken = (sample.weight * picked) @ self.labeller.proba(logits, sample.rows)
        left = (sample.weight @ softmax(logits) - taken).clip(0.5)
        logits += self.labeller.segment_bias(sample.rows)
        bias = bias_for_shares(logits, left / left.sum(), sample.weight * ~picked)
        return replace(self, labeller=replace(self.labeller, unlisted_bias=bias))
