"""The teacher: all that is known about a row, as one soft label for the end model to learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone

from weakly.models import BoostedTrees, SoftLogisticRegression
from weakly.names import UNKNOWN
from weakly.training.correction import Correction, calibrate, centred_logits, learn_correction
from weakly.training.rows import Rows, Sample
from weakly.votes import VoteSchema

FOLDS = 3
DRAFT_C, FINAL_C = 1.5, 3.0  # strong penalties spread weight from a trigger to its company
DRAFT_POWER, FINAL_POWER = 10, 3  # flat labels teach the label model's doubts, not the classes
VOTES_POWER = 1.0  # the label model's say in a row's label, where the draft has ½
LABEL_WEIGHT = 5  # a true label or known positive, in rows labelled by rules
LIST_PRECISION = 0.9  # of rules that vote for one class only, which the votes can't show


def sharpened(proba: NDArray, power: float) -> NDArray:
    return softmax(power * np.log(proba.clip(1e-12)), axis=1)


def logits_of(model: Any, X: Any) -> NDArray:
    return centred_logits(model.predict_proba(X))


def cross_fit(model: Any, X: Any, targets: NDArray, order: NDArray) -> tuple[NDArray, list[Any]]:
    """Each row's logits from a model that never saw it, and those models."""
    weight = targets.sum(axis=1)
    stratum = np.where(weight > 0, targets.argmax(axis=1), -1)
    fold = np.empty(len(order), int)
    fold[order[np.argsort(stratum[order], kind="stable")]] = np.arange(len(order)) % FOLDS
    if np.count_nonzero(weight) < 2 * FOLDS:  # too few to hold any out
        fold[:] = -1
    logits, models = np.zeros(targets.shape), []
    for held in np.unique(fold):
        train = ((fold != held) | (held < 0)) & (weight > 0)
        models.append(fitted(clone(model), X[train], targets[train]))
        logits[fold == held] = logits_of(models[-1], X[fold == held])
    return logits, models


def fitted(model: Any, X: Any, targets: NDArray) -> Any:
    weight = targets.sum(axis=1)
    return model.fit(X, targets / weight[:, None], sample_weight=weight)


@dataclass
class Teacher:
    """Joins the label model's opinion of a row with a draft classifier's, then corrects both."""

    n_classes: int
    positive: int | None  # the class of known positives
    label_model: Any = None
    schema: VoteSchema | None = None
    default: int | None = None  # the class of rows with no vote, if there is one
    is_list: bool = False  # whether the rules only list rows of some classes, and miss others

    def fit(self, X: Any, sample: Sample, order: NDArray, may_use_trees: bool) -> "Teacher":
        """`order` shuffles the sample's rows."""
        rows, X = sample.rows, _filled(X)
        self.drafts: list[Any] = []
        self.uses_trees, self.correction = False, None
        self.shares = np.full(self.n_classes, 1 / self.n_classes)
        if self.label_model is not None:
            self._fit_drafts(X, sample, order, may_use_trees and not sparse.issparse(X))
        unknown = (rows.y == UNKNOWN) & ~rows.listed
        if unknown.any() and not unknown.all():
            views = [view[order] for view in self._views(X, rows)]
            y, listed, random = (each[order] for each in (rows.y, rows.listed, sample.random))
            logits = self._first_logits(X, rows)[order]
            self.correction = learn_correction(
                logits,
                views,
                y,
                listed,
                random,
                self.positive,
                picked=bool(self.drafts and rows.chosen.any()),
            )
        self.shares = np.average(self.beliefs(X, rows), axis=0, weights=sample.weight).clip(1e-6)
        return self

    def beliefs(self, X: Any, rows: Rows) -> NDArray:
        """The probability of each class, given all that is known."""
        X = _filled(X)
        logits = self._first_logits(X, rows)
        if self.correction is not None:
            logits = self.correction(logits, *self._views(X, rows))
        beliefs = softmax(logits, axis=1)
        known = self._known_class(rows)
        beliefs[known >= 0] = known[known >= 0, None] == np.arange(self.n_classes)
        return beliefs

    def targets(self, X: Any, rows: Rows) -> NDArray:
        """For the default end model: firm labels, which give rare classes the benefit of doubt."""
        firm = sharpened(self.beliefs(X, rows) / np.sqrt(self.shares), FINAL_POWER)
        return firm * np.where(self._known_class(rows) >= 0, LABEL_WEIGHT, 1)[:, None]

    def plain_targets(self, X: Any, rows: Rows) -> NDArray:
        """For a user's end model: the label model's own labels, where nothing betters them."""
        beliefs = self.beliefs(X, rows)
        if self.correction is None and self.label_model is not None:
            voted = rows.covered & (self._known_class(rows) < 0)
            beliefs[voted] = self._opinion(rows)[voted]
        return beliefs

    def _known_class(self, rows: Rows) -> NDArray:
        return np.where((rows.y == UNKNOWN) & rows.listed, self.positive or 0, rows.y)

    def _views(self, X: Any, rows: Rows) -> list[Any]:
        if rows.votes is None or self.schema is None:
            return [X]
        return [X, rows.votes.on(self.schema).matrix]

    def _opinion(self, rows: Rows) -> NDArray:
        """The label model's probabilities, with the default class on rows that have no vote."""
        proba = self.label_model.predict_proba(rows.votes)
        if self.default is not None:
            if self.is_list:
                proba[:, self.default] = 0
                proba *= LIST_PRECISION / proba.sum(axis=1, keepdims=True).clip(1e-12)
                proba[:, self.default] = 1 - LIST_PRECISION
            proba[~rows.covered] = np.arange(self.n_classes) == self.default
        return proba

    def _fit_drafts(self, X: Any, sample: Sample, order: NDArray, may_use_trees: bool) -> None:
        rows = sample.rows
        if self.is_list:
            self.visible = _beside_triggers(X, rows.covered)
            X = X[:, self.visible]
        weight = np.where(rows.covered | (self.default is not None), sample.weight, 0)
        targets = sharpened(self._opinion(rows), DRAFT_POWER) * weight[:, None]
        logits, self.drafts = cross_fit(
            SoftLogisticRegression(DRAFT_C, tol=1e-4), X, targets, order
        )
        # Trees only copy the rules, so they serve only where a line can't follow those.
        if may_use_trees and (missed := _missed(logits, targets)) > 0.2:
            by_trees, trees = cross_fit(BoostedTrees(), X, targets, order)
            if _missed(by_trees, targets) < missed / 3:
                logits, self.drafts, self.uses_trees = by_trees, trees, True
        self.calibration: Correction = calibrate(logits, targets)
        self.held_out = (rows.place, logits)
        self.draft_shares = targets.sum(axis=0).clip(1e-6) / weight.sum()

    def _first_logits(self, X: Any, rows: Rows) -> NDArray:
        """Before any true label or known positive has a say."""
        if not self.drafts:
            return np.zeros((len(rows.y), self.n_classes))
        X = X[:, self.visible] if self.is_list else X
        draft = np.mean([logits_of(model, X) for model in self.drafts], axis=0)
        places, held_out = self.held_out
        at = np.searchsorted(places, rows.place).clip(max=len(places) - 1)
        seen = places[at] == rows.place
        draft[seen] = held_out[at[seen]]
        draft = self.calibration(draft)
        opinion = centred_logits(self._opinion(rows).clip(1e-3))
        joint = draft / 2 + VOTES_POWER * opinion
        if self.is_list:  # the list misses rows: judge those as if it were as long as the rest
            draft -= np.log(self.draft_shares) / 2
        voted = rows.covered | (self.default is not None and not self.is_list)
        logits = np.where(voted[:, None], joint, draft)
        return logits - logits.mean(axis=1, keepdims=True)


def _beside_triggers(X: Any, covered: NDArray) -> NDArray:
    """The features that also occur on rows with no vote. The rest would only rebuild the list."""
    visible = np.flatnonzero(abs(X[~covered]).sum(axis=0))
    return visible if len(visible) else np.arange(X.shape[1])


def _filled(X: Any) -> Any:
    """A user's transformer may leave NaN for their end model, which our own models can't take."""
    return X if sparse.issparse(X) else np.nan_to_num(X)


def _missed(logits: NDArray, targets: NDArray) -> float:
    """The share of its rows that an average class loses, with the classes weighted evenly."""
    totals = targets.sum(axis=0).clip(1e-6)
    guess = (logits - np.log(totals)).argmax(axis=1)
    lost = (targets * (guess[:, None] != np.arange(len(totals)))).sum(axis=0)
    return float(np.mean((lost / totals)[totals >= 10])) if (totals >= 10).any() else 0.0
