"""All that the report shows, as plain data."""

from typing import Any, TypedDict

import numpy as np

from weakly.advice.data import EvaluationData
from weakly.advice.evaluate import verdict
from weakly.advice.evaluate.estimates import fitted_interval, fitted_share, share_kind
from weakly.advice.evaluate.evaluation import evaluation, predicted_by_votes
from weakly.advice.evaluate.results import Evaluation
from weakly.advice.evaluate.slices import slices
from weakly.advice.explain.rule_table import RulePairs, RuleRow, pairs, rule_table
from weakly.advice.explain.top_features import TopFeatures, top_features
from weakly.base.names import as_names
from weakly.compute import progress
from weakly.predictor.summary import describe

_BINS = 20

Spread = TypedDict(
    "Spread",
    {"class": Any, "threshold": float | None, "covered": list[int], "uncovered": list[int]},
)
Balance = TypedDict(
    "Balance",
    {
        "class": Any,
        "estimated": float,
        "predicted": float,
        "fitted": float,
        "fitted_interval": list[float],
        "fitted_kind": str,
    },
)


class Group(TypedDict):
    by: str
    value: str
    rows: int  # of the sample
    predicted: list[float]  # each class's share of them
    confidence: float  # the mean probability of the class predicted


class Grid(TypedDict):
    rhos: list[float]
    l2s: list[float]
    scores: list[list[float | None]]
    rho: float
    l2: float


class Overview(TypedDict):
    verdict: list[str]
    rows: int
    sample: int
    covered: int | None
    warnings: list[str]
    model: dict[str, Any]
    evaluation: Evaluation
    rules: list[RuleRow]
    pairs: RulePairs | None
    spread: Spread
    class_balance: list[Balance]
    groups: list[Group]
    top_features: list[TopFeatures]
    grid: Grid | None


def overview(data: EvaluationData, by: Any = None) -> Overview:
    """With the fit's warnings alone: the caller collects those of this table."""
    evaluated, sample = evaluation(data, by), data.sample
    progress.begin("Summing up")
    return Overview(
        verdict=_unscored(data, evaluated) + evaluated["verdict"],
        rows=data.table.height,
        sample=len(sample.proba),
        covered=data.counts.covered if data.has_votes else None,
        warnings=list(data.summary.warnings),
        model=describe(data.predictor, data.summary),
        evaluation=evaluated,
        rules=rule_table(data) if data.has_votes else [],
        pairs=None if sample.rows.votes is None else pairs(sample.rows.votes),
        spread=_spread(data),
        class_balance=_balance(data),
        groups=_groups(data, as_names(by)) if by else [],
        top_features=top_features(data.model, sample),
        grid=_grid(data.predictor.end_model),
    )


def _unscored(data: EvaluationData, evaluated: Evaluation) -> list[str]:
    rows, predictor = data.sample.rows, data.predictor
    if (
        evaluated["scores"]
        or evaluated["positives"]
        or rows.votes is None
        or not rows.covered.any()
    ):
        return []
    by_votes = predicted_by_votes(data.summary.label_model, rows.votes, predictor.classes)
    agrees = (by_votes == predictor.decision(data.sample.proba))[rows.covered]
    return verdict.of_votes(data.counts.covered / data.table.height, agrees.mean())


def _spread(data: EvaluationData) -> Spread:
    """Rows by twentieths of probability: one class's of two, or else the likeliest class's."""
    proba, covered, is_binary = data.sample.proba, data.sample.rows.covered, len(data.classes) == 2
    stated = (proba[:, 1] if is_binary else proba.max(axis=1)).clip(0, 1)
    return {
        "class": data.classes[1] if is_binary else None,
        "threshold": data.predictor.decision.threshold if is_binary else None,
        "covered": np.histogram(stated[covered], _BINS, (0, 1))[0].tolist(),
        "uncovered": np.histogram(stated[~covered], _BINS, (0, 1))[0].tolist(),
    }


def _balance(data: EvaluationData) -> list[Balance]:
    proba = data.sample.proba
    predicted = np.bincount(data.predictor.decision(proba), minlength=proba.shape[1]) / len(proba)
    return [
        {
            "class": name,
            "estimated": float(proba[:, code].mean()),
            "predicted": float(predicted[code]),
            "fitted": fitted_share(data, code),
            "fitted_interval": fitted_interval(data, code),
            "fitted_kind": share_kind(data, code),
        }
        for code, name in enumerate(data.classes)
    ]


def _groups(data: EvaluationData, by: list[str]) -> list[Group]:
    """What is predicted on each slice, which takes no labels."""
    rows, proba, decision = data.sample.rows, data.sample.proba, data.predictor.decision
    predicted, confidence = decision(proba), decision.confidence(proba)
    return [
        Group(
            by=name,
            value=value,
            rows=int(here.sum()),
            predicted=(
                np.bincount(predicted[here], minlength=len(data.classes)) / here.sum()
            ).tolist(),
            confidence=float(confidence[here].mean()),
        )
        for name, value, here in slices(by, data.table, rows.place, rows.votes)
        if here.any()
    ]


def _grid(end_model: Any) -> Grid | None:
    if not hasattr(end_model, "rhos_"):
        return None
    return Grid(
        rhos=end_model.rhos_.tolist(),
        l2s=end_model.l2s_.tolist(),
        scores=[[None if np.isnan(x) else x for x in row] for row in end_model.scores_.tolist()],
        rho=end_model.rho_,
        l2=end_model.l2_,
    )
