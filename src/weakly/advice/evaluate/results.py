"""What `evaluate` returns. The fields are the JSON keys of docs/advice.md."""

from typing import Any, TypedDict

from weakly.advice.evaluate.curves import Cut, Decided
from weakly.advice.evaluate.estimates import Estimates
from weakly.advice.evaluate.statistics import CalibrationBin, ConfusedPair, Scores


class Slice(Scores):
    by: str
    value: str


class ModelScores(TypedDict):
    model: str
    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    auc: float | None
    brier: float
    p: float | None  # that its accuracy is the classifier's
    macro_f1_p: float | None


class Abstention(TypedDict):
    min_confidence: float
    share: float  # of the rows, that get a class
    accuracy: float | None  # on those


Cuts = TypedDict("Cuts", {"class": Any, "threshold": float | None, "points": list[Cut]})


class Evaluation(TypedDict):
    verdict: list[str]
    warnings: list[str]
    classes: list[Any]
    rows: int
    left_out: int
    scores: Scores | None
    comparison: list[ModelScores]
    slices: list[Slice]
    calibration: list[CalibrationBin]
    confused: list[ConfusedPair]
    cuts: Cuts | None
    confidence: list[Decided]
    decided: Abstention | None
    positives: Estimates | None
    time: dict[str, Any] | None  # as in the fit's summary
