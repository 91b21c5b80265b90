"""An evaluation in a few sentences, the most important first."""

from collections.abc import Iterator
from typing import Any

from weakly.errors import quoted

_LEVEL = 0.05  # of the tests
_WIDE = 0.2  # an interval of accuracy that says too little


def verdict(result: dict[str, Any]) -> list[str]:
    sentences: list[str] = []
    if result["scores"]:
        sentences += _of_scores(result["scores"])
        sentences += _of_comparison(result["comparison"])
    if result["positives"]:
        sentences += _of_positives(result["positives"])
    if not sentences and result["left_out"]:
        return [
            f"The model was fitted on all {result['left_out']:,} labelled rows, so they can't "
            "score it. Label other rows, drawn at random."
        ]
    if result["left_out"]:
        sentences.append(
            f"Left out: {result['left_out']:,} labelled rows that the model was fitted on. "
            "Unless those were drawn at random, the rest are no random sample either."
        )
    return sentences or [
        "There is nothing to score the model by. Give true labels for a random sample of rows "
        "(--labels), or known positives that it was not fitted on."
    ]


def of_votes(coverage: float, agreement: float) -> list[str]:
    """What can be said with no true label."""
    return [
        f"The rules vote on {coverage:.1%} of the rows, and the classifier agrees with their "
        f"verdict on {agreement:.1%} of those.",
        "That is no measure of accuracy, as the rules may be wrong.",
    ]


def _of_scores(scores: dict[str, Any]) -> Iterator[str]:
    low, high = scores["accuracy_interval"]
    yield (
        f"The classifier is right on {scores['accuracy']:.1%} of {scores['rows']:,} labelled rows "
        f"(95% interval {low:.1%} to {high:.1%})."
    )
    if scores["no_information_rate"] == 1:
        yield "Those rows are all of one class. If they are known positives, pass them as such."
    elif scores["no_information_p"] >= _LEVEL:
        how = "not clearly better" if scores["accuracy"] > scores["no_information_rate"] else None
        yield (
            f"That is {how or 'no better'} than always guessing the commonest class "
            f"({scores['no_information_rate']:.1%})."
        )
    if missed := [each["class"] for each in scores["per_class"] if each["sensitivity"] == 0]:
        yield f"It finds no row of {quoted(missed)}. Add rules or labels for each such class."
    if high - low > _WIDE:
        yield "So few labels tell little. Label more rows, drawn at random."


def _of_comparison(comparison: list[dict[str, Any]]) -> Iterator[str]:
    if not comparison:
        return
    own, *others = comparison
    losses = [loss for other in others if (loss := _loss(own, other))]
    yield from losses
    if losses:
        yield "Check that its features include what the rules read, or use the label model alone."
    else:
        figures = " and ".join(f"{_named(each)} ({each['accuracy']:.1%})" for each in others)
        clearly = all(each["p"] < _LEVEL for each in others)
        yield f"It {'beats' if clearly else 'is at least level with'} {figures}."


def _loss(own: dict[str, Any], other: dict[str, Any]) -> str | None:
    for key, measure, slack in ("accuracy", "accuracy", 0), ("macro_f1", "macro F1", 0.01):
        if other[key] > own[key] + slack:
            doubt = ", which could be chance" * (key == "accuracy" and other["p"] >= _LEVEL)
            figures = f"{own[key]:.1%} against {other[key]:.1%}"
            return f"It loses to {_named(other)} on {measure}: {figures}{doubt}."
    return None


def _named(baseline: dict[str, Any]) -> str:
    return baseline["model"].replace("label", "the label")


def _of_positives(found: dict[str, Any]) -> Iterator[str]:
    where = "out of fold in the fit" if found["source"] == "out of fold" else "held out"
    yield (
        f"The classifier finds {found['recall']:.1%} of {found['known']:,} known positives "
        f"({where}). If {found['prior']:.1%} of all rows are positive, its precision is about "
        f"{found['precision']:.1%}."
    )
    yield "That holds only if the known positives are a random sample of all positives."
    if found["source"] == "held out" and found["left_out"]:
        yield f"Left out: {found['left_out']:,} known positives that the model was fitted on."
