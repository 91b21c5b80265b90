"""The latest fit: how far it is, how good, and what it says of itself."""

from collections.abc import Iterator
from typing import Any

from weakly.base import wording
from weakly.workbench.fitting.jobs import Fitted, Order
from weakly.workbench.session.session import Session
from weakly.workbench.views.remedies import Remedies

_MOST_MOVES = 100


def fit_of(session: Session, order: Order, reworded: Remedies) -> dict[str, Any]:
    fitted, failed = session.fitted, session.failed
    if order.job is None:
        return {"phase": "empty"}
    if fitted and not fitted.is_draft and (fitted.job, fitted.sample) == (order.job, order.sample):
        return {"phase": "current"}
    if failed and failed.order == order:
        return {"phase": "failed", "error": reworded(failed.error, else_setup=True)}
    return {"phase": "working", "step": session.step}


def model_of(fitted: Fitted, reworded: Remedies) -> dict[str, Any]:
    opinion, job, scores = fitted.opinion, fitted.job, fitted.scores
    summary, time = opinion.summary, opinion.summary.get("time")
    return {
        "rules": len(job.rules),
        "labels": len(job.answers),
        "table_labels": job.choices.labels and max(summary["labels"] - len(job.answers), 0),
        "descriptions": len((job.document or {}).get("descriptions", ())),
        "has_positives": bool(summary["known_positives"]),
        "has_negatives": bool(summary["known_negatives"]),
        "weight": job.choices.weight,
        "is_draft": fitted.is_draft,
        "scores": scores,
        "figures": fitted.figures,
        "by_class": fitted.by_class,
        "headline": wording.headline(scores) if scores and not opinion.multilabel else [],
        "verdict": list(map(reworded, fitted.verdict)),
        "warnings": [reworded(each, else_setup=True) for each in summary["warnings"]],
        "of_teacher": list(wording.of_teacher(summary)),
        "of_lists": list(map(reworded, dict.fromkeys(_of_lists(summary)))),
        "periods": time and [wording.period_note(time), *wording.period_table(time)],
        "shares": list(zip(opinion.classes, opinion.shares, strict=True)),
        "balance": _balance(summary, reworded),
        "changed": None if opinion.before is None else int(opinion.changed.sum()),
        "moves": opinion.moves[:_MOST_MOVES],
    }


def _balance(summary: dict[str, Any], reworded: Remedies) -> dict[str, Any]:
    basis, classes = summary["class_balance_basis"], summary["classes"]
    bases = [each["basis"] for each in summary.get("per_class", ())] or [basis] * len(classes)
    return {
        "kind": wording.basis_word(basis),
        "basis": basis,
        "bases": bases,
        "shares": list(summary["class_balance"].values()),
        "intervals": list(summary["class_balance_interval"].values()),
        "guess": reworded(wording.guess(basis, "workbench")),
    }


def _of_lists(summary: dict[str, Any]) -> Iterator[str]:
    """What the shares rest on, where known positives have a say in them."""
    for own in summary.get("per_class") or [summary]:
        if found := own["positives"]:
            yield wording.assumption({"class_balance_basis": own.get("basis")} | own)
            lines = [
                *wording.chances_of_listing(found["listing"] or []),
                *wording.share_doubt(found),
            ]
            yield from (f"{own['class']}: {line}" if "class" in own else line for line in lines)
