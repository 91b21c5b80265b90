"""How good a model is, by true labels or by known positives. No row is scored in sample."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.advice.data import EvaluationData, check_not_picked, check_remembered
from weakly.advice.evaluate import curves, statistics
from weakly.advice.evaluate.estimates import estimates
from weakly.advice.evaluate.paired import macro_f1_p, mcnemar_p
from weakly.advice.evaluate.results import Evaluation, ModelScores, Slice
from weakly.advice.evaluate.slices import slices
from weakly.advice.evaluate.verdict import verdict
from weakly.advice.multilabel import evaluation as multilabel
from weakly.advice.multilabel.data import MultiLabelData, data_for
from weakly.advice.multilabel.results import MultiLabelEvaluation
from weakly.base import metrics
from weakly.base.errors import WeaklyError, with_warnings
from weakly.base.names import as_names
from weakly.base.wording import of_periods
from weakly.classifier import WeakClassifier
from weakly.dataset.known_rows import Origin
from weakly.labels import MajorityVote
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.predictor.cuts.choice import target_class
from weakly.predictor.periods import check_later
from weakly.predictor.summary import by_period
from weakly.votes import Votes

_POINTS = 50  # on a curve


@with_warnings
def evaluate(
    model: WeakClassifier | WeakMultiLabelClassifier,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    positives: Any = None,
    pos_label: Any = None,
    id_column: str | None = None,
    votes: Any = None,
) -> Evaluation | MultiLabelEvaluation:
    """Score a model by true labels or known positives, and never on a row that it learnt.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
        Fitted. With several labels a row, `y` and `positives` are as in its fit.
    X : table
        A data frame or a path.
    y : array-like or str, optional
        True labels, null where unknown, or the name of their column.
    by : str or list of str, optional
        Columns or rules whose groups of rows are also scored apart.
    positives : array-like, str or table, optional
        Known positives: a mask, its column's name, or a table of their ids or of further rows.
    pos_label : class, optional
        Their class, if the fit named none, and the class that the cuts are for.
    id_column : str, optional
        Matches a table of positives to `X`. By default its only column, or the fit's id.
    votes : Votes, optional
        On the rows of `X`, for a model that was fitted with `votes`.

    Returns
    -------
    dict
        Plain data, with the keys that docs/advice.md lists.
    """
    if by and y is None:
        raise WeaklyError("Scores by slice need true labels: pass --labels, or `y`.")
    data = data_for(model, X, y, votes, positives, id_column, pos_label)
    result = (
        multilabel.evaluation(data, by)
        if isinstance(data, MultiLabelData)
        else evaluation(data, by)
    )
    if not (result["scores"] or result["positives"] or _is_backtested(result)):
        raise WeaklyError(result["verdict"][0])
    return result


def evaluation(data: EvaluationData, by: Any = None) -> Evaluation:
    result = Evaluation(
        verdict=[],
        warnings=list(data.summary.warnings),
        classes=data.classes,
        rows=data.table.height,
        left_out=0,
        scores=None,
        comparison=[],
        slices=[],
        calibration=[],
        confused=[],
        cuts=None,
        confidence=[],
        decided=None,
        positives=estimates(data),
        time=by_period(data.predictor, data.summary),
    )
    origins, is_random = data.summary.known.origins, False
    if data.counts.labelled:
        check_not_picked(data.table)
        result["left_out"] = len(data.labelled.left_out)
        is_random = len(origins) > 0 and (origins[data.labelled.left_out] == Origin.LABEL).all()
        if len(data.labelled.truth):
            _add_scores(result, data, as_names(by))
            _add_decisions(result, data)
    if data.counts.labelled or data.n_positives:
        check_remembered(data.summary)
    result["verdict"] = verdict(result, is_random)
    if result["scores"] and (n_known := data.labelled.n_out_of_fold):
        result["verdict"].append(
            f"Scored out of fold: {n_known:,} labelled rows whose class the fit was given."
        )
    _add_periods(result, data)
    return result


def _is_backtested(result: Mapping[str, Any]) -> bool:
    """Whether labels of later rows scored the model in its fit."""
    return bool(result.get("time") and result["time"]["later"]["labels"])


def _add_periods(result: Evaluation, data: EvaluationData) -> None:
    """The backtest's verdict, unless later rows have scored the saved model itself."""
    found = result["positives"]
    is_scored = result["scores"] or (found and found["source"] == "held out")
    if is_scored and check_later(data.summary.backtest, data.table):
        return
    if _is_backtested(result) and not (is_scored or found):
        result["verdict"] = []  # it said that nothing can score the model
    result["verdict"] += of_periods(result["time"])


def _add_scores(result: Evaluation, data: EvaluationData, by: list[str]) -> None:
    (truth, place, proba, votes, *_), classes = data.labelled, data.classes
    predicted = data.predictor.decision(proba)
    result["scores"] = scores = statistics.scores(truth, predicted, proba, classes)
    result["calibration"] = statistics.calibration(truth, proba)
    result["confused"] = statistics.confused_pairs(np.array(scores["confusion"]), classes)
    result["slices"] = [
        Slice(
            by=name, value=value, **statistics.scores(truth[at], predicted[at], proba[at], classes)
        )
        for name, value, at in slices(by, data.table, place, votes)
        if at.any()
    ]
    if votes is not None:
        models = [("classifier", predicted, proba), *_baselines(data, votes)]
        result["comparison"] = [_compared(truth, predicted, classes, *each) for each in models]


def _add_decisions(result: Evaluation, data: EvaluationData) -> None:
    (truth, _, proba, *_), decision = data.labelled, data.predictor.decision
    is_right, confidence = decision(proba) == truth, decision.confidence(proba)
    result["confidence"] = curves.by_confidence(confidence, is_right, _POINTS)
    if decision.min_confidence:
        decided = decision.decided(proba)
        result["decided"] = {
            "min_confidence": decision.min_confidence,
            "share": float(decided.mean()),
            "accuracy": metrics.ratio(is_right[decided].sum(), decided.sum()),
        }
    target = target_class(data.predictor, data.summary, data.pos_label)
    if target is not None and (truth == target).any():
        result["cuts"] = {
            "class": data.classes[target],
            "threshold": decision.threshold_for(target),
            "points": curves.by_cut(proba[:, target], truth == target, _POINTS),
        }


def _compared(
    truth: NDArray, own: NDArray, classes: list[Any], name: str, predicted: NDArray, proba: NDArray
) -> ModelScores:
    scores, is_own = statistics.scores(truth, predicted, proba, classes), predicted is own
    hits = own == truth, predicted == truth
    return ModelScores(
        model=name,
        accuracy=scores["accuracy"],
        balanced_accuracy=scores["balanced_accuracy"],
        macro_f1=scores["macro_f1"],
        auc=scores["auc"],
        brier=scores["brier"],
        p=None if is_own else mcnemar_p(*(np.sum(each[own != predicted]) for each in hits)),
        macro_f1_p=None if is_own else macro_f1_p(truth, own, predicted),
    )


def _baselines(data: EvaluationData, votes: Votes) -> Iterator[tuple[str, NDArray, NDArray]]:
    """Each one's name, predictions and probabilities, from the votes alone."""
    label_model, majority = data.summary.label_model, MajorityVote().fit_blocks(data.evidence)
    default = getattr(label_model, "schema_", majority.schema_).default_class()
    for name, model in ("label model", label_model), ("majority vote", majority):
        proba = np.array(model.predict_proba(votes), float)
        predicted = predicted_by_votes(model, votes, data.predictor.classes)
        if default is not None:
            predicted[~votes.covered] = data.classes.index(default)
            proba[~votes.covered] = np.arange(len(data.classes)) == data.classes.index(default)
        yield name, predicted, proba


def predicted_by_votes(label_model: Any, votes: Votes, classes: NDArray) -> NDArray:
    """As codes. A user's own label model may have only `predict_proba`."""
    if hasattr(label_model, "schema_"):
        return np.searchsorted(classes, label_model.predict(votes))
    return np.argmax(label_model.predict_proba(votes), axis=1)
