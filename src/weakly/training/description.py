"""A fitted `WeakClassifier` as plain data."""

import math
from typing import Any


def describe(model: Any) -> dict[str, Any]:
    classes = model.classes_.tolist()
    positives = None
    if model.prior_ is not None:
        positives = {
            "class": model.pos_label_,
            "prior": model.prior_,
            "prior_interval": list(model.prior_interval_),
            "sampling": model.sampling_,
            "estimates": model.estimates_,
        }
    return {
        "classes": classes,
        "rows": model.n_rows_,
        "sample": model.n_sampled_,
        "covered": model.n_covered_,
        "labels": model.n_labels_,
        "known_positives": model.n_positives_,
        "columns": model.columns_,
        "skipped": model.skipped_,
        "rules": _rules(model),
        "class_balance": dict(zip(classes, model.class_balance_.tolist(), strict=True)),
        "decision_weights": dict(zip(classes, model.decision_weights_.tolist(), strict=True)),
        "positives": positives,
        "warnings": model.warnings_,
    }


def _rules(model: Any) -> list[dict[str, Any]]:
    rules = model.rule_summary_ or []
    if not hasattr(model.label_model_, "precision_"):
        return rules
    estimates = (
        None if math.isnan(each) else each for each in model.label_model_.precision_.tolist()
    )
    return [row | {"estimated_precision": each} for row, each in zip(rules, estimates, strict=True)]
