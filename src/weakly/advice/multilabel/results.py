"""What `evaluate` returns for a multi-label model. The fields are the JSON keys."""

from typing import Any, TypedDict

from weakly.advice.evaluate.estimates import Estimates
from weakly.advice.evaluate.statistics import ConfusedPair
from weakly.advice.multilabel.statistics import ClassScores, Scores


class ClassResult(ClassScores):
    rules_f1: float | None  # of the rules themselves
    rules_p: float | None  # that it is the classifier's


class AllScores(Scores):
    per_class: list[ClassResult]


class Slice(Scores):
    by: str
    value: str


class ModelScores(Scores):
    model: str  # "classifier" or "rules"
    micro_f1_p: float | None  # that it is the classifier's
    macro_f1_p: float | None


class MultiLabelEvaluation(TypedDict):
    multilabel: bool
    verdict: list[str]
    warnings: list[str]
    classes: list[Any]
    rows: int
    left_out: int  # labelled rows, of which the fit knew a class
    scores: AllScores | None
    comparison: list[ModelScores]
    slices: list[Slice]
    confused: list[ConfusedPair]
    positives: list[Estimates]  # for each class with known positives, unless labels say more
