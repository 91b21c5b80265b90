"""All that the report shows, as plain data."""

from typing import Any

import numpy as np

from weakly import progress
from weakly.advice import verdict
from weakly.advice.evaluation import evaluation
from weakly.advice.influence import top_features
from weakly.advice.rule_table import pairs, rule_table
from weakly.advice.survey import Survey
from weakly.classifier import WeakClassifier
from weakly.errors import collected_warnings

_BINS = 20


def overview(
    model: WeakClassifier, X: Any, y: Any, by: Any, positives: Any, pos_label: Any, votes: Any
) -> dict[str, Any]:
    with collected_warnings() as warnings:
        survey = Survey(model, X, y, votes, positives)
        evaluated, sample = evaluation(survey, by, pos_label), survey.sample
    progress.begin("Summing up")
    return {
        "verdict": _unscored(survey, evaluated) + evaluated["verdict"],
        "rows": survey.table.height,
        "sample": len(sample.proba),
        "covered": survey.census.covered if survey.has_votes else None,
        "warnings": list(dict.fromkeys([*model.warnings_, *warnings])),
        "model": model.summary(),
        "evaluation": evaluated,
        "rules": rule_table(survey) if survey.has_votes else [],
        "pairs": None if sample.rows.votes is None else pairs(sample.rows.votes),
        "spread": _spread(survey),
        "class_balance": _balance(survey),
        "top_features": top_features(model, sample),
        "grid": _grid(model.end_model_),
    }


def _unscored(survey: Survey, evaluated: dict[str, Any]) -> list[str]:
    model: Any = survey.model
    rows, _, proba, _ = survey.sample
    if evaluated["scores"] or evaluated["positives"] or not rows.covered.any():
        return []
    agrees = (
        model.label_model_.predict(rows.votes) == model.classes_[model.predictor_.decision(proba)]
    )
    return verdict.of_votes(
        survey.census.covered / survey.table.height, agrees[rows.covered].mean()
    )


def _spread(survey: Survey) -> dict[str, Any]:
    """Rows by twentieths of probability: one class's of two, or else the likeliest class's."""
    (rows, _, proba, _), model = survey.sample, survey.model
    found: dict[str, Any] = {"class": None, "threshold": None}
    stated = proba.max(axis=1)
    if len(survey.classes) == 2:
        found = {"class": survey.classes[1], "threshold": model.threshold_}
        stated = proba[:, 1]
    for key, mask in ("covered", rows.covered), ("uncovered", ~rows.covered):
        found[key] = np.histogram(stated[mask].clip(0, 1), _BINS, (0, 1))[0].tolist()
    return found


def _balance(survey: Survey) -> list[dict[str, Any]]:
    proba = survey.sample.proba
    predicted = np.bincount(
        survey.model.predictor_.decision(proba), minlength=proba.shape[1]
    ) / len(proba)
    shares = zip(survey.classes, proba.mean(axis=0).tolist(), predicted.tolist(), strict=True)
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
