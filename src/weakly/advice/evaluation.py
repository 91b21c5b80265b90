"""How good a model is, by true labels or by known positives. Fitted rows are never scored."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly import metrics
from weakly.advice import statistics
from weakly.advice.data import EvaluationData
from weakly.advice.slices import slices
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
    data = EvaluationData(model, X, y, votes, positives)
    result = evaluation(data, by, pos_label)
    if result["scores"] is None and result["positives"] is None:
        raise WeaklyError(result["verdict"][0])
    return result


def evaluation(data: EvaluationData, by: Any = None, pos_label: Any = None) -> dict[str, Any]:
    result: dict[str, Any] = {"classes": data.classes, "rows": data.table.height}
    result |= {"left_out": 0, "scores": None, "comparison": [], "slices": [], "calibration": []}
    if data.counts.labelled:
        result |= _by_labels(data, as_names(by))
    result["positives"] = _by_positives(data, pos_label)
    return {"verdict": verdict(result)} | result


def _by_labels(data: EvaluationData, by: list[str]) -> dict[str, Any]:
    if matching(KEY, data.table.columns):
        raise WeaklyError(
            "This is a sheet from `weakly suggest rows`. Its rows were picked for being hard, so "
            "a score on them would mislead. Label a random sample, and evaluate on that."
        )
    truth, index, proba, votes = data.labelled
    left_out = data.counts.labelled - len(truth)
    if not len(truth):
        return {"left_out": left_out}
    predicted, score = (
        data.predictor.decision(proba),
        partial(statistics.scores, classes=data.classes),
    )
    own = score(truth, predicted, proba)
    comparison = []
    if votes is not None:
        comparison.append({"model": "classifier", **{k: own[k] for k in _COMPARED}, "p": None})
        for name, guessed, chances in _baselines(data, votes):
            theirs = score(truth, guessed, chances)
            p = metrics.paired_p(predicted == truth, guessed == truth)
            comparison.append({"model": name, **{k: theirs[k] for k in _COMPARED}, "p": p})
    return {
        "left_out": left_out,
        "scores": own,
        "comparison": comparison,
        "slices": [
            {"by": name, "value": value, **score(truth[here], predicted[here], proba[here])}
            for name, value, here in slices(by, data.table, index, votes)
            if here.any()
        ],
        "calibration": statistics.calibration(truth, proba),
    }


def _baselines(data: EvaluationData, votes: Votes) -> Iterator[tuple[str, NDArray, NDArray]]:
    """Each one's name, predictions and probabilities, from the votes alone."""
    model: Any = data.model
    majority = MajorityVote().fit_blocks(data.evidence)
    default = _default_class(model.summary.label_model.schema_, data.classes)
    for name, voter in ("label model", model.summary.label_model), ("majority vote", majority):
        predicted = np.searchsorted(model.predictor.classes, voter.predict(votes))
        proba = voter.predict_proba(votes)
        if default is not None:
            predicted[~votes.covered] = default
            proba[~votes.covered] = np.arange(len(data.classes)) == default
        yield name, predicted, proba


def _default_class(schema: VoteSchema, classes: list[Any]) -> int | None:
    """What a row with no vote is taken for: `otherwise`, or the one class that has no rule."""
    silent = checks.silent_classes(schema, np.ones(len(schema)))
    if schema.otherwise is None and len(silent) != 1:
        return None
    return classes.index(silent[0] if schema.otherwise is None else schema.otherwise)


def _by_positives(data: EvaluationData, pos_label: Any) -> dict[str, Any] | None:
    model = data.model
    known, n_fitted = data.positives
    if len(known) or n_fitted:
        named = model.summary.pos_label if pos_label is None else pos_label
        positive = settle_classes(data.classes, named, has_positives=True)[1]
        if len(known) and positive is not None:
            return _held_out(data, known, positive) | {"left_out": n_fitted}
    if model.summary.estimates is None:
        return None
    return {
        "class": model.summary.pos_label,
        "source": "out of fold",
        "known": model.summary.counts.listed,
        "prior": model.summary.prior,
        "prior_interval": list(model.summary.prior_interval),
        **model.summary.estimates,
        **dict.fromkeys(["recall_interval", "auc"]),
        "left_out": n_fitted,
    }


def _held_out(data: EvaluationData, known: NDArray, positive: int) -> dict[str, Any]:
    """Estimates from the probabilities of known positives that the fit never saw."""
    model, sample = data.model, data.sample
    is_own = model.summary.prior is not None and data.classes[positive] == model.summary.pos_label
    prior = model.summary.prior if is_own else float(model.summary.class_balance[positive])
    found, called = (model.predictor.decision(proba) == positive for proba in (known, sample.proba))
    scores = np.append(known[:, positive], sample.proba[~sample.rows.listed, positive])
    return {
        "class": data.classes[positive],
        "source": "held out",
        "known": len(known),
        "prior": prior,
        "prior_interval": list(model.summary.prior_interval) if is_own else None,
        **pu_scores.from_rates(found.mean(), called.mean(), prior),
        "recall_interval": metrics.exact_interval(found.sum(), len(found)),
        "auc": metrics.auc(scores, np.arange(len(scores)) < len(known)),
    }
