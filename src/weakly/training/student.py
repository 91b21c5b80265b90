"""The end model: taught by the teacher or by known positives alone, then calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone

from weakly import progress
from weakly.blocks import Blocks
from weakly.errors import WeaklyError
from weakly.models import BoostedTrees, SoftLabelClassifier, SoftLogisticRegression
from weakly.models.targets import SoftClassifier
from weakly.names import UNKNOWN
from weakly.positives import LeeLiuClassifier, LeeLiuClassifierCV, PUClassifier
from weakly.training.correction import Correction, calibrate, centred_logits, learn_correction
from weakly.training.rows import Rows, Sample
from weakly.training.teacher import FINAL_C, Teacher, cross_fit, fitted, logits_of

FOR_POSITIVES = (PUClassifier, LeeLiuClassifier, LeeLiuClassifierCV)


@dataclass
class Material:
    """What a student can learn from: all the rows, and a sample of them encoded."""

    blocks: Blocks[Rows]
    encode: Callable[[pl.DataFrame], Any]
    sample: Sample
    X: Any
    order: NDArray  # shuffles the sample, in a way that doesn't depend on the order of the table
    is_whole: bool  # whether the sample is the whole table
    seed: int

    def encoded(self, target: Callable[[Any, Rows], Any]) -> Blocks[tuple[Any, Any]]:
        progress.begin("Encoding rows")
        blocks = self.blocks.map(partial(_encoded, self.encode, target)).keep()
        progress.begin("Fitting the end model")
        return blocks


def _encoded(encode: Callable[..., Any], target: Callable[..., Any], rows: Rows) -> tuple[Any, Any]:
    X = encode(rows.features)
    return X, target(X, rows)


class Student(NamedTuple):
    model: Any
    correction: Correction | None
    saw_all_rows: bool
    decision_weights: NDArray | None  # None: by the classes' shares
    positives: PUClassifier | None = None
    ranked: tuple[Any, Any] = (None, None)  # as its `unlabeled_proba_` and `ranking_`


def default_model(trees: bool = False) -> Any:
    return BoostedTrees() if trees else SoftLogisticRegression(FINAL_C, tol=1e-4)


def from_teacher(given: Any, teacher: Teacher, material: Material) -> Student:
    if isinstance(given, FOR_POSITIVES):
        raise WeaklyError(
            f"{type(given).__name__} learns from known positives alone, with no rules."
        )
    X, sample = material.X, material.sample
    if given is None:
        model, target = default_model(teacher.uses_trees), teacher.targets
    else:
        model = clone(given) if isinstance(given, SoftClassifier) else SoftLabelClassifier(given)
        target = teacher.plain_targets
    targets = target(X, sample.rows)
    streams = hasattr(model, "fit_blocks")
    if streams:
        model.fit_blocks(material.encoded(target))
    elif material.is_whole and given is not None:
        model.fit(X, targets)
    else:
        fitted(model, X, targets * np.where(sample.rows.extra, 1, sample.weight)[:, None])
    if given is not None:
        return Student(model, None, streams or material.is_whole, np.ones(teacher.n_classes))

    progress.begin("Calibrating")
    if streams and not material.is_whole:  # among so many rows, any one has little say in its own
        logits = logits_of(model, X)
    else:
        logits = cross_fit(default_model(teacher.uses_trees), X, targets, material.order)[0]
    correction = calibrate(logits, teacher.beliefs(X, sample.rows) * sample.weight[:, None])
    return Student(model, correction, streams or material.is_whole, None)


def from_positives(
    given: Any, positive: int, prior: float | None, linear: bool, material: Material
) -> Student:
    """The model's second column is the positive class. The correction is in the same order."""
    X, (rows, _, random), order = material.X, material.sample, material.order
    even = np.ones(2)
    if isinstance(given, LeeLiuClassifier) and not isinstance(given, LeeLiuClassifierCV):
        model = clone(given).fit_blocks(material.encoded(lambda X, rows: rows.listed))
        return Student(model, None, True, even)
    if isinstance(given, LeeLiuClassifierCV):
        return Student(clone(given).fit(X, rows.listed * 1), None, material.is_whole, even)

    if isinstance(given, PUClassifier):
        model = clone(given) if prior is None else clone(given).set_params(prior=prior)
    else:
        model = PUClassifier(given, prior=prior, random_state=material.seed)
    inside, further = order[random[order]], order[(rows.listed & ~random)[order]]
    model.fit(X[inside], rows.listed[inside] * 1, positives=X[further] if len(further) else None)
    hidden = np.empty(len(inside))
    hidden[np.argsort(np.argsort(inside))] = model.unlabeled_proba_
    weights = np.array([model.threshold_, 1 - model.threshold_])
    student = Student(
        model, None, material.is_whole, weights, model, (hidden, inside[model.ranking_])
    )

    if given is None and (linear or (sparse.issparse(X) and not material.is_whole)):
        # No sample holds all the words, so for text a linear model goes on to learn from every row.
        listing = rows.listed[inside].mean() / model.prior_
        relearnt = default_model().fit_blocks(material.encoded(partial(_unmasked, model, listing)))
        student = student._replace(model=relearnt, saw_all_rows=True)
    if (rows.y != UNKNOWN).any():
        y = np.where(rows.y == UNKNOWN, UNKNOWN, rows.y == positive)[order]
        logits, none = logits_of(student.model, X)[order], np.zeros(len(y), bool)
        correction = learn_correction(logits, [X[order]], y, none, random[order], None)
        student = student._replace(correction=correction, decision_weights=None)
    return student


def _unmasked(model: PUClassifier, listing: float, X: Any, rows: Rows) -> NDArray:
    """The chance that each row is positive, given whether it is listed."""
    p = model.predict_proba(X)[:, 1]
    chance = np.where(rows.listed, 1, (1 - listing) * p / (1 - listing * p).clip(1e-12))
    return np.column_stack([1 - chance, chance]) * ~rows.extra[:, None]


def probabilities(model: Any, correction: Correction | None, X: Any) -> NDArray:
    proba = model.predict_proba(X)
    return proba if correction is None else softmax(correction(centred_logits(proba), X), axis=1)
