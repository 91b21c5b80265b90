"""How good a model is, by true labels or by known positives. Fitted rows are never scored."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.advice import statistics
from weakly.advice.slices import slices
from weakly.advice.survey import Survey
from weakly.advice.verdict import verdict
from weakly.classifier import WeakClassifier
from weakly.errors import WeaklyError
from weakly.labels import MajorityVote
from weakly.positives import scores as pu_scores
from weakly.tables.sheet import KEY
from weakly.tables.view import matching
from weakly.training import checks
from weakly.training.classes import settle_classes
from weakly.training.columns import as_names
from weakly.votes import Votes, VoteSchema

_COMPARED = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "brier")


def evaluate(
    model: WeakClassifier,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    positives: Any = None,
    pos_label: Any = None,
    votes: Any = None,
) -> dict[str, Any]:
    """Score `model` on the table `X`. docs/advice.md lists the keys of the result.

    y : True labels, null where unknown, or the name of their column.
    by : Columns or rules, by name, whose groups of rows are also scored apart.
    positives : Known positives: a mask, its column's name, or a table of further rows.
    pos_label : Their class, if the fit named none.
    votes : `Votes` on the rows of `X`, for a model that was fitted with `votes`.
    """
    if by and y is None:
        raise WeaklyError("Scores by slice need true labels: pass --labels, or `y`.")
    survey = Survey(model, X, y, votes, positives)
    result = evaluation(survey, by, pos_label)
    if result["scores"] is None and result["positives"] is None:
        raise WeaklyError(result["verdict"][0])
    return result


def evaluation(survey: Survey, by: Any = None, pos_label: Any = None) -> dict[str, Any]:
    result: dict[str, Any] = {"classes": survey.classes, "rows": survey.table.height}
    result |= {"left_out": 0, "scores": None, "comparison": [], "slices": [], "calibration": []}
    if survey.census.labelled:
        result |= _by_labels(survey, as_names(by))
    result["positives"] = _by_positives(survey, pos_label)
    return {"verdict": verdict(result)} | result


def _by_labels(survey: Survey, by: list[str]) -> dict[str, Any]:
    if matching(KEY, survey.table.columns):
        raise WeaklyError(
            "This is a sheet from `weakly suggest rows`. Its rows were picked for being hard, so "
            "a score on them would mislead. Label a random sample, and evaluate on that."
        )
    truth, index, proba, votes = survey.labelled
    left_out = survey.census.labelled - len(truth)
    if not len(truth):
        return {"left_out": left_out}
    predicted, score = (
        survey.model.predictor_.decision(proba),
        partial(statistics.scores, classes=survey.classes),
    )
    own = score(truth, predicted, proba)
    comparison = []
    if votes is not None:
        comparison.append({"model": "classifier", **{k: own[k] for k in _COMPARED}, "p": None})
        for name, guessed, chances in _baselines(survey, votes):
            theirs = score(truth, guessed, chances)
            p = statistics.paired_p(predicted == truth, guessed == truth)
            comparison.append({"model": name, **{k: theirs[k] for k in _COMPARED}, "p": p})
    return {
        "left_out": left_out,
        "scores": own,
        "comparison": comparison,
        "slices": [
            {"by": name, "value": value, **score(truth[here], predicted[here], proba[here])}
            for name, value, here in slices(by, survey.table, index, votes)
            if here.any()
        ],
        "calibration": statistics.calibration(truth, proba),
    }


def _baselines(survey: Survey, votes: Votes) -> Iterator[tuple[str, NDArray, NDArray]]:
    """Each one's name, predictions and probabilities, from the votes alone."""
    model: Any = survey.model
    majority = MajorityVote().fit_blocks(survey.evidence)
    default = _default_class(model.label_model_.schema_, survey.classes)
    for name, voter in ("label model", model.label_model_), ("majority vote", majority):
        predicted = np.searchsorted(model.classes_, voter.predict(votes))
        proba = voter.predict_proba(votes)
        if default is not None:
            predicted[~votes.covered] = default
            proba[~votes.covered] = np.arange(len(survey.classes)) == default
        yield name, predicted, proba


def _default_class(schema: VoteSchema, classes: list[Any]) -> int | None:
    """What a row with no vote is taken for: `otherwise`, or the one class that has no rule."""
    silent = checks.silent_classes(schema, np.ones(len(schema)))
    if schema.otherwise is None and len(silent) != 1:
        return None
    return classes.index(silent[0] if schema.otherwise is None else schema.otherwise)


def _by_positives(survey: Survey, pos_label: Any) -> dict[str, Any] | None:
    model = survey.model
    listed = survey.further or survey
    n_listed = listed.table.height if survey.further else survey.census.listed
    if n_listed:
        named = model.pos_label_ if pos_label is None else pos_label
        positive = settle_classes(survey.classes, named, has_positives=True)[1]
        known = listed.unseen(lambda rows: rows.listed | (listed is not survey)).proba
        if len(known) and positive is not None:
            return _held_out(survey, known, positive) | {"left_out": n_listed - len(known)}
    if model.estimates_ is None:
        return None
    return {
        "class": model.pos_label_,
        "source": "out of fold",
        "known": model.fit_summary_.counts.listed,
        "prior": model.prior_,
        "prior_interval": list(model.prior_interval_),
        **model.estimates_,
        **dict.fromkeys(["recall_interval", "auc"]),
        "left_out": n_listed,
    }


def _held_out(survey: Survey, known: NDArray, positive: int) -> dict[str, Any]:
    """Estimates from the probabilities of known positives that the fit never saw."""
    model, sample = survey.model, survey.sample
    is_own = model.prior_ is not None and survey.classes[positive] == model.pos_label_
    prior = model.prior_ if is_own else float(model.class_balance_[positive])
    found, called = (
        model.predictor_.decision(proba) == positive for proba in (known, sample.proba)
    )
    scores = np.append(known[:, positive], sample.proba[~sample.rows.listed, positive])
    return {
        "class": survey.classes[positive],
        "source": "held out",
        "known": len(known),
        "prior": prior,
        "prior_interval": list(model.prior_interval_) if is_own else None,
        **pu_scores.from_rates(found.mean(), called.mean(), prior),
        "recall_interval": statistics.exact_interval(found.sum(), len(found)),
        "auc": statistics.auc(scores, np.arange(len(scores)) < len(known)),
    }
