"""The one thing most worth doing next, from the state that the page shows."""

from collections.abc import Iterator
from typing import Any

from weakly.base.errors import quoted
from weakly.base.metrics import exact_interval

_FIRST_CHECKS, _FIRST_SAMPLE, _GOOD_SAMPLE, _ENOUGH_ANSWERS = 20, 30, 100, 50  # labels
_LOW_COVERAGE = 0.5


def next_step(state: dict[str, Any], unheard: list[str], open_queues: set[str]) -> dict[str, str]:
    """`unheard` are the classes that nothing speaks for, and `open_queues` have rows left."""
    why, what, where = next(_steps(state, unheard, open_queues))
    return {"why": why, "what": what, "where": where}


def _steps(
    state: dict[str, Any], unheard: list[str], open_queues: set[str]
) -> Iterator[tuple[str, str, str]]:
    labels, rules = state["labels"], [rule for rule in state["rules"] if rule["enabled"]]
    if state["fit"]["phase"] == "failed":
        yield "The last fit failed.", "See why", "model"
    if state["fit"]["phase"] == "empty":
        yield "There is nothing to learn from yet.", "Write a rule", "explore/write"
    if unheard:
        yield f"Nothing speaks for {quoted(unheard, 3)} yet.", "Write a rule", "explore/write"
    for rule in rules:
        # Labelled rows tend to be hard, so only a clear majority counts against a rule.
        if rule.get("labelled") and exact_interval(rule["correct"], rule["labelled"])[1] < 0.5:
            why = f"Most of your labels disagree with the rule {rule['name']!r}."
            yield why, "See those rows", "explore/mistakes"
    if "ranking" in open_queues and labels["teach"] < _FIRST_CHECKS:
        yield "The model has ranked the unlabeled rows.", "Check the likeliest", "label/ranking"
    if "score" in open_queues and labels["score"] < _FIRST_SAMPLE:
        more = _FIRST_SAMPLE - labels["score"]
        why = "The score is still rough." if labels["score"] else "The model has no score yet."
        yield why, f"Label {more} random row{'s' * (more > 1)}", "label/score"
    is_described = any(each["description"] for each in state["settings"]["classes"])
    if rules and not is_described and state["coverage"] < _LOW_COVERAGE and labels["teach"] == 0:
        yield (
            f"{1 - state['coverage']:.0%} of the rows have no vote.",
            "See suggested rules",
            "explore/suggestions",
        )
    if "teach" in open_queues and labels["teach"] < _ENOUGH_ANSWERS:
        yield "A few labels on well-chosen rows often help most.", "Teach the model", "label/teach"
    if "score" in open_queues and labels["score"] < _GOOD_SAMPLE:
        yield "More random rows would narrow the score's interval.", "Label some", "label/score"
    if state["save"]["phase"] != "saved":
        yield "If the score will do, you are done.", "Save the model", "save"
    yield (
        "All is saved. To go further, read the rows that the model doubts.",
        "See them",
        "explore/doubt",
    )
