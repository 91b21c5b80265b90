"""All that the report shows, as plain data."""

from typing import Any

import numpy as np

from weakly import progress
from weakly.advice import verdict
from weakly.advice.data import EvaluationData
from weakly.advice.evaluation import evaluation
from weakly.advice.influence import top_features
from weakly.advice.rule_table import pairs, rule_table
from weakly.classifier import WeakClassifier
from weakly.errors import collected_warnings
from weakly.training.summary import describe

_BINS = 20


def overview(
    model: WeakClassifier, X: Any, y: Any, by: Any, positives: Any, pos_label: Any, votes: Any
) -> dict[str, Any]:
    with collected_warnings() as warnings:
        data = EvaluationData(model, X, y, votes, positives)
        evaluated, sample = evaluation(data, by, pos_label), data.sample
    progress.begin("Summing up")
    return {
        "verdict": _unscored(data, evaluated) + evaluated["verdict"],
        "rows": data.table.height,
        "sample": len(sample.proba),
        "covered": data.counts.covered if data.has_votes else None,
        "warnings": list(dict.fromkeys([*data.summary.warnings, *warnings])),
        "model": describe(data.predictor, data.summary),
        "evaluation": evaluated,
        "rules": rule_table(data) if data.has_votes else [],
        "pairs": None if sample.rows.votes is None else pairs(sample.rows.votes),
        "spread": _spread(data),
        "class_balance": _balance(data),
        "top_features": top_features(data.model, sample),
        "grid": _grid(data.predictor.end_model),
    }


def _unscored(data: EvaluationData, evaluated: dict[str, Any]) -> list[str]:
    model: Any = data.model
    rows, _, proba, _ = data.sample
    if evaluated["scores"] or evaluated["positives"] or not rows.covered.any():
        return []
    agrees = (
        model.summary.label_model.predict(rows.votes)
        == model.predictor.classes[model.predictor.decision(proba)]
    )
    return verdict.of_votes(data.counts.covered / data.table.height, agrees[rows.covered].mean())


def _spread(data: EvaluationData) -> dict[str, Any]:
    """Rows by twentieths of probability: one class's of two, or else the likeliest class's."""
    (rows, _, proba, _), model = data.sample, data.model
    found: dict[str, Any] = {"class": None, "threshold": None}
    stated = proba.max(axis=1)
    if len(data.classes) == 2:
        found = {"class": data.classes[1], "threshold": model.predictor.decision.threshold}
        stated = proba[:, 1]
    for key, mask in ("covered", rows.covered), ("uncovered", ~rows.covered):
        found[key] = np.histogram(stated[mask].clip(0, 1), _BINS, (0, 1))[0].tolist()
    return found


def _balance(data: EvaluationData) -> list[dict[str, Any]]:
    proba = data.sample.proba
    predicted = np.bincount(data.predictor.decision(proba), minlength=proba.shape[1]) / len(proba)
    shares = zip(data.classes, proba.mean(axis=0).tolist(), predicted.tolist(), strict=True)
    return [{"class": name, "estimated": mean, "predicted": share} for name, mean, share in shares]


def _grid(end_model: Any) -> dict[str, Any] | None:
    if not hasattr(end_model, "rhos_"):
        return None
    return {
        "rhos": end_model.rhos_.tolist(),
        "l2s": end_model.l2s_.tolist(),
        "scores": [[None if np.isnan(x) else x for x in row] for row in end_model.scores_.tolist()],
        "rho": end_model.rho_,
        "l2": end_model.l2_,
    }
