"""How good a multi-label model is, by true labels or known positives, and never in sample."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.advice.data import check_not_picked
from weakly.advice.evaluate.estimates import estimates
from weakly.advice.evaluate.slices import slices
from weakly.advice.multilabel import statistics
from weakly.advice.multilabel.data import MultiLabelData
from weakly.advice.multilabel.results import (
    AllScores,
    ClassResult,
    ModelScores,
    MultiLabelEvaluation,
    Slice,
)
from weakly.advice.multilabel.verdict import verdict
from weakly.base.names import as_names
from weakly.votes import Votes


def evaluation(data: MultiLabelData, by: Any = None) -> MultiLabelEvaluation:
    result = MultiLabelEvaluation(
        multilabel=True,
        verdict=[],
        warnings=list(data.summary.warnings),
        classes=data.classes,
        rows=data.table.height,
        left_out=0,
        scores=None,
        comparison=[],
        slices=[],
        confused=[],
        positives=[],
    )
    if data.counts.labelled:
        check_not_picked(data.table)
        result["left_out"] = data.labelled.left_out
        if len(data.labelled.rows.y):
            _add_scores(result, data, as_names(by))
    for code, name in enumerate(data.classes):
        # The fit's own estimate is weaker than a score by labels, and would be mistaken for one.
        is_scored = result["scores"] and result["scores"]["per_class"][code]["rows"]
        is_listed = data.summary.members[code].estimates or data.is_listed(code)
        found = estimates(data.of_class(code)) if is_listed else None
        if found and (found["source"] == "held out" or not is_scored):
            found["class"] = name
            result["positives"].append(found)
    result["verdict"] = verdict(result)
    if result["scores"] and (n_known := data.labelled.out_of_fold):
        result["verdict"].append(
            f"Scored out of fold: {n_known:,} labelled rows, of which the fit was given a class."
        )
    return result


def predicted_by_rules(votes: Votes) -> NDArray:
    """Rows × classes: True where more votes are for a class than against it."""
    schema = votes.schema
    cells = np.arange(len(schema)), schema.label
    signs = sparse.csr_array((schema.sign, cells), (len(schema), len(schema.classes)))
    return (votes.matrix @ signs > 0).toarray()


def _add_scores(result: MultiLabelEvaluation, data: MultiLabelData, by: list[str]) -> None:
    place, proba, _, truth, _, votes = data.labelled.rows
    predicted, thresholds = data.predictor.decide(proba), data.predictor.thresholds.tolist()
    columns = zip(data.classes, thresholds, truth.T, predicted.T, proba.T, strict=True)
    per_class = [
        ClassResult(**statistics.class_scores(*each), rules_f1=None, rules_p=None)
        for each in columns
    ]
    own = statistics.scores(truth, predicted)
    result["scores"] = AllScores(**own, per_class=per_class)
    result["confused"] = statistics.confused(truth, predicted, data.classes)
    result["slices"] = [
        Slice(by=name, value=value, **statistics.scores(truth[at], predicted[at]))
        for name, value, at in slices(by, data.table, place, votes)
        if at.any()
    ]
    if votes is None:
        return
    by_rules = predicted_by_rules(votes)
    micro, macro, *tests = statistics.paired_f1(truth, by_rules, predicted)
    result["comparison"] = [
        ModelScores(model="classifier", **own, micro_f1_p=None, macro_f1_p=None),
        ModelScores(
            model="rules",
            **statistics.scores(truth, by_rules),
            micro_f1_p=micro["p"] if micro else None,
            macro_f1_p=macro["p"] if macro else None,
        ),
    ]
    for each, test in zip(per_class, tests, strict=True):
        if test:
            each["rules_f1"], each["rules_p"] = test["old"], test["p"]
