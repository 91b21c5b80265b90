"""For each format version, a function from a stored part to that part in today's format.

Parts are migrated from the inside out, so a part's fields are already built.
"""

from typing import Any

import numpy as np

from weakly.dataset.known_rows import KnownRows
from weakly.dataset.rows import RowCounts
from weakly.features import Encoder
from weakly.models.calibration import Calibration
from weakly.predictor.decision import Decision
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import ClassShares, FitSummary

Fields = dict[str, Any]


def from_version_1(kind: str, fields: Fields) -> tuple[str, Fields]:
    if "ballot_" in fields:
        fields["schema_"] = fields.pop("ballot_")
    if kind == "Correction":
        return "Calibration", fields | {"weights": next(iter(fields["weights"]), None)}
    if kind == "WeakClassifier":
        parameters = {name: value for name, value in fields.items() if not name.endswith("_")}
        return kind, parameters | {"predictor": _predictor(fields), "fit_summary": _summary(fields)}
    return {"Ballot": "VoteSchema"}.get(kind, kind), fields


def _predictor(old: Fields) -> Predictor:
    encoder = Encoder(
        old["input_columns_"],
        old["kinds_"],
        old["meaningful_"],
        old["transformer_"],
        old["from_pandas_"],
    )
    calibration = old["correction_"]
    if old["flipped_"]:  # the end model's two classes are the other way round
        was = calibration or Calibration(1.0, np.zeros(2))
        weights = None if was.weights is None else was.weights[:, ::-1]
        calibration = Calibration(-was.scale, was.bias[::-1], weights)
    decision = Decision(old["decision_weights_"])
    return Predictor(old["classes_"], encoder, old["end_model_"], calibration, decision)


def _summary(old: Fields) -> FitSummary:
    none, no_proba = np.empty(0, int), np.empty((0, len(old["classes_"])))
    is_given = old["prior"] is not None or getattr(old["end_model"], "prior", None) is not None
    fields = {
        "counts": RowCounts(
            old["n_rows_"], old["n_covered_"], old["n_labels_"], old["n_positives_"]
        ),
        "n_sampled": old["n_sampled_"],
        "skipped": old["skipped_"],
        "label_model": old["label_model_"],
        "rules": old["rule_summary_"],
        "class_balance": old["class_balance_"],
        "warnings": old["warnings_"],
        "known": KnownRows(old["fitted_marks_"], none, none.astype(bool), none, none, no_proba),
        "pos_label": old["pos_label_"],
        "prior": old["prior_"],
        "prior_interval": old["prior_interval_"],
        "prior_kind": None if old["prior_"] is None else "given" if is_given else "at most",
        "sampling": old["sampling_"],
        "estimates": old["estimates_"],
        "balance_is_given": is_given,
    }
    return FitSummary(**from_version_2("FitSummary", fields)[1])


def from_version_2(kind: str, fields: Fields) -> tuple[str, Fields]:
    if kind == "FitSummary":
        value = fields.pop("class_balance")
        if fields.pop("balance_is_given"):
            fields["shares"] = ClassShares(value, np.column_stack([value, value]), "given")
        else:  # the file does not say how well they are known
            basis = "guess" if fields["prior"] is None else "known positives"
            basis = "labels" if fields["counts"].labelled >= 30 else basis
            fields["shares"] = ClassShares(value, np.tile([0.0, 1.0], (len(value), 1)), basis)
    return kind, fields


MIGRATIONS = {1: from_version_1, 2: from_version_2, 3: lambda kind, fields: (kind, fields)}
