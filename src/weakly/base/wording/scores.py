"""Scores against labels, and estimates from known positives."""

from collections.abc import Mapping, Sequence
from typing import Any

from weakly.base.wording.figures import about, figure, interval, p_value, percent, title, within
from weakly.base.wording.periods import LATER
from weakly.base.wording.shares import basis_word, share_ends

BY_POSITIVES = "Estimated from known positives, and not measured on labels"
PER_CLASS = (
    "sensitivity",
    "specificity",
    "positive_predictive_value",
    "negative_predictive_value",
    "f1",
    "auc",
    "prevalence",
    "detection_rate",
    "detection_prevalence",
)
COMPARED = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "brier")
SET_SCORES = ("micro_f1", "macro_f1", "precision", "recall", "exact_match", "hamming_loss")


def overall(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        ("accuracy", figure(scores, "accuracy")),
        ("95% interval", interval(scores["accuracy_interval"])),
        ("no-information rate", figure(scores, "no_information_rate")),
        ("p, accuracy above that rate", p_value(scores["no_information_p"])),
        ("Cohen's κ", figure(scores, "kappa")),
        ("p, McNemar", p_value(scores["mcnemar_p"])),
        *((title(k), figure(scores, k)) for k in ("balanced_accuracy", "macro_f1", "auc", "brier")),
    ]


def is_uneven(scores: Mapping[str, Any]) -> bool:
    """Whether the commonest class is so common that accuracy is mostly about it."""
    counts = [each["rows"] for each in scores["per_class"] if each["rows"]]
    return len(counts) > 1 and max(counts) > 2 * (sum(counts) - max(counts)) / (len(counts) - 1)


def rarest(scores: Mapping[str, Any]) -> int:
    counts = [each["rows"] for each in scores["per_class"]]
    return counts.index(min(counts))


def headline(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The figures that suit the class balance."""
    if is_uneven(scores) and len(scores["per_class"]) == 2:
        rare = scores["per_class"][rarest(scores)]
        return [
            (f"recall of {rare['class']}", figure(rare, "sensitivity")),
            (f"precision of {rare['class']}", figure(rare, "positive_predictive_value")),
            ("AUC", figure(scores, "auc")),
        ]
    first = "macro_f1" if is_uneven(scores) else "accuracy"
    return [(title(key), figure(scores, key)) for key in (first, "balanced_accuracy", "auc")]


def estimates(found: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Of an evaluation's "positives"."""
    new, share = found["new_table"], about(found["prior"], share_ends(found))
    if found["prior_kind"] == "given":
        share = f"{percent(found['prior'])} (given)"
    where = "in its later periods" if found["source"] == LATER else "there"
    rows = [
        (f"known positives, {found['source']}", f"{found['known']:,}"),
        ("recall", percent(found["recall"]) + within(found["recall_interval"])),
        ("share of positives in the fitted table", share),
        (f"precision {where}", about(found["precision"], found["precision_interval"])),
        (f"F1 {where}", about(found["f1"], found["f1_interval"])),
    ]
    if new:
        rows.append(("predicted positive in this table", percent(new["predicted"])))
    if new and new["prior"] is not None:
        here = about(new["prior"], new["prior_interval"])
        rows.append(("share of positives here, if only that changed", here))
    if found["auc"] is not None:
        rows.append(("AUC, known against unlabeled", figure(found, "auc")))
    return rows


def positives_table(found: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Of a multi-label evaluation's "positives"."""
    rows = [
        [
            *(each["class"], f"{each['known']:,} {each['source']}"),
            percent(each["recall"]) + within(each["recall_interval"]),
            f"{percent(each['prior'])} ({basis_word(each['share_basis'])})",
            about(each["precision"], each["precision_interval"]),
        ]
        for each in found
    ]
    return ["class", "known positives", "recall", "share", "precision"], rows


def at_shares(points: Sequence[Any], shares: Sequence[float]) -> list[Any]:
    """Of a curve's points, the first that reaches each of these shares of the rows."""
    found = (next(at for at, p in enumerate(points) if p["share"] >= s - 1e-9) for s in shares)
    return [points[at] for at in dict.fromkeys(found)]


def cut_table(cuts: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            *(percent(each["share"]), f"{each['threshold']:.3f}"),
            *(percent(each["precision"]), percent(each["recall"]), f"{each['lift']:.1f}×"),
        ]
        for each in at_shares(cuts["points"], (0.02, 0.06, 0.1, 0.2, 0.3, 0.5, 1))
    ]
    return ["top rows", "cut", "precision", "recall", "lift"], rows


def confidence_table(points: Sequence[Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [percent(each["share"]), f"{each['min_confidence']:.3f}", percent(each["accuracy"])]
        for each in at_shares(points, (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1))
    ]
    return ["rows decided", "least confidence", "accuracy"], rows
