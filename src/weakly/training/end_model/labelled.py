"""What any end model learns from, and how its out-of-fold scores are made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weakly.base import constants
from weakly.base.errors import warn
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.encoded import EncodedBlock
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.models.calibration import Calibration, bias_for_shares, centred_logits
from weakly.models.linear import Batch
from weakly.models.targets import softmax
from weakly.predictor.summary import ClassShares
from weakly.training.soft_labels import Labeller, SoftLabels

T = TypeVar("T")


class EndModel(NamedTuple):
    model: Any
    calibration: Calibration | None
    out_of_fold: NDArray  # the sample's probabilities
    fits: tuple[Any, ...] = ()  # of each fold and then of all rows, for a refit to start from
    if_unread: Calibration | None = None


@dataclass(frozen=True)
class LabelledSample:
    """The sample with its soft labels.

    A fold's model learns soft labels that were made without that fold's known rows. So its scores
    on that fold are as a new row's would be.
    """

    sample: Sample
    soft: SoftLabels
    label_model: Any = None  # if given, a row with a vote keeps this model's own probabilities
    temperature: float = 1.0  # of the targets; a calibration undoes it

    @classmethod
    def for_default(cls, sample: Sample, soft: SoftLabels) -> Self:
        is_student = sample.encoded.teacher is not None
        return cls(sample, soft, None, constants.STUDENT_TEMPERATURE if is_student else 1.0)

    def training_set(self, X: Any, held: int | None) -> tuple[Any, NDArray]:
        """Features and targets, without the fold `held` if the table can spare it."""
        targets, kept = self.targets(held), self._kept(held)
        return (X, targets) if kept.all() else (X[kept], targets[kept])

    def targets(self, held: int | None) -> NDArray:
        """Of all the sample's rows, with no weight on those that `training_set` leaves out."""
        sample, rows, by_fold = self.sample, self.sample.rows, self.soft.by_fold
        logits = self.soft.logits if held is None or held >= len(by_fold) else by_fold[held]
        proba = _by_votes(self.label_model, self.soft.labeller.proba(logits, rows), rows)
        weight = np.where(rows.external, 1, sample.weight) * self._kept(held)
        return tempered(proba, self.temperature) * weight[:, None].astype(proba.dtype)

    def _kept(self, held: int | None) -> NDArray:
        kept = self.sample.fold != held
        return kept | (np.count_nonzero(self.sample.weight[kept]) < 10)

    def held_out(self) -> NDArray:
        """What the out-of-fold scores should match, weighted to stand for the table."""
        proba = self.soft.labeller.proba(self.soft.held_out(self.sample), self.sample.rows)
        return proba * self.sample.weight[:, None].astype(proba.dtype)

    def all_rows(self, is_scaled: bool) -> Callable[[ArrayLike], Blocks[Batch]]:
        """Gives the whole table's features and targets in blocks, less the rows at some places."""
        parts = self.sample.encoded.block_encoder, self.soft.labeller, self.label_model
        blocks = batches(self.sample, partial(_batch, *parts, self.temperature, is_scaled))
        return lambda places: blocks.map(partial(_without, places))


def cross_fit(
    sample: Sample, fit: Callable[[int], Any], score: Callable[[Any, NDArray], NDArray]
) -> NDArray:
    """Each row's `score(model, rows)`, from the model that `fit(held)` made without its fold."""
    parts = []
    for held in range(sample.n_folds):
        model, rows = fit(held), sample.fold == held
        parts += [score(model, rows)] if rows.any() else []
    return np.concatenate(parts)[np.argsort(np.argsort(sample.fold, kind="stable"))]


def with_shares(fitted: EndModel, sample: Sample, shares: ClassShares, scale: float) -> EndModel:
    """With its logits scaled, and shifted so that its mean probabilities are the shares.

    The shift is set out of fold, as for new rows. But given shares hold on the table itself.
    """
    was = fitted.calibration or Calibration(1.0, np.zeros(len(shares.value)))
    logits = scale * centred_logits(fitted.out_of_fold)
    shift = bias_for_shares(logits, shares.value, sample.weight)
    out_of_fold = softmax(logits + shift)
    if shares.basis == "given":
        logits = scale * was(centred_logits(fitted.model.predict_proba(sample.encoded.X)))
        shift = bias_for_shares(logits, shares.value, sample.weight)
    calibration = Calibration(scale * was.scale, scale * was.bias + shift)
    return fitted._replace(calibration=calibration, out_of_fold=out_of_fold)


def batches(sample: Sample, batch: Callable[[Rows], T]) -> Blocks[T]:
    progress.begin("Encoding rows")
    blocks = sample.target.blocks.map(batch).keep()
    progress.begin("Fitting the end model")
    return blocks


def warn_if_sampled(sample: Sample) -> None:
    if not sample.is_whole:
        warn(
            f"The end model can't learn a block at a time, so it learnt from a sample of "
            f"{len(sample.fold):,} of {sample.target.counts.in_table:,} rows. "
            "See --sample-size and --linear."
        )


def tempered(proba: NDArray, temperature: float) -> NDArray:
    if temperature == 1:
        return proba
    powers = proba ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)


def _batch(
    encode: Callable[[Rows], EncodedBlock],
    labeller: Labeller,
    label_model: Any,
    temperature: float,
    is_scaled: bool,
    rows: Rows,
) -> tuple[Any, NDArray, NDArray]:
    block = encode(rows)
    rows = block.taken(rows)
    proba = _by_votes(label_model, labeller(block.for_labeller, rows), rows)
    targets = tempered(proba, temperature) * rows.own_weight[:, None].astype(proba.dtype)
    return block.scaled if is_scaled else block.X, targets, rows.place


def _without(places: ArrayLike, block: tuple[Any, NDArray, NDArray]) -> Batch:
    X, targets, place = block
    return X, targets * ~np.isin(place, places)[:, None]


def _by_votes(label_model: Any, proba: NDArray, rows: Rows) -> NDArray:
    if label_model is None:
        return proba
    return np.where(rows.covered[:, None], label_model.predict_proba(rows.votes), proba)
