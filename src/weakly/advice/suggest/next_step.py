"""The one thing most worth doing next, in the loop of writing rules and labelling rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from weakly.advice.suggest.preview import Agreement
from weakly.base.errors import quoted
from weakly.base.metrics import exact_interval
from weakly.base.wording import GUESS, SETTLING_ANSWERS, counted

_FIRST_CHECKS, _FIRST_SAMPLE, _GOOD_SAMPLE, _ENOUGH_ANSWERS = 20, 30, 100, 50  # labels
_LOW_COVERAGE = 0.5


class Progress(NamedTuple):
    """How far the work has come."""

    fit: str  # "empty" with nothing to learn from, "failed", or anything else
    unheard: Sequence[str]  # the classes with no vote, description or label
    agreement: Mapping[str, Agreement]  # by rule
    coverage: float | None  # of the rules; None if there are none, or descriptions reach the rest
    n_answers: int
    n_scoring: int  # labels of random rows
    left: Mapping[str, int]  # the rows that wait in "teach", "score" and "ranking"
    is_saved: bool
    is_guess: bool  # whether the fit had to guess the class shares


class Step(NamedTuple):
    why: str
    what: str
    task: str  # a short name for it


def next_step(now: Progress) -> Step:
    return Step(*next(_steps(now)))


def _steps(now: Progress) -> Iterator[tuple[str, str, str]]:
    if now.fit == "failed":
        yield "The last fit failed.", "See why", "model"
    if now.fit == "empty":
        yield "There is nothing to learn from yet.", "Write a rule", "write"
    if now.unheard:
        yield f"Nothing speaks for {quoted(now.unheard, 3)} yet.", "Write a rule", "write"
    for name, counts in now.agreement.items():
        # Labelled rows tend to be hard, so only a clear majority counts against a rule.
        if exact_interval(counts["correct"], counts["labelled"])[1] < 0.5:
            why = f"Most of your labels disagree with the rule {name!r}."
            yield why, "See those rows", "mistakes"
    if now.left["ranking"] and now.n_answers < _FIRST_CHECKS:
        yield "The model has ranked the unlabeled rows.", "Check the likeliest", "ranking"
    needs_rules = now.coverage is not None and now.coverage < _LOW_COVERAGE and not now.n_answers
    more = min(SETTLING_ANSWERS - now.n_answers, now.left["teach"])
    if now.is_guess and more > 0 and not needs_rules:
        yield GUESS, f"Teach the model {counted(more, 'row')}", "teach"
    if (more := min(_FIRST_SAMPLE - now.n_scoring, now.left["score"])) > 0:
        why = "The score is still rough." if now.n_scoring else "The model has no score yet."
        yield why, f"Label {counted(more, 'random row')}", "score"
    if needs_rules and now.coverage is not None:
        why = f"{1 - now.coverage:.0%} of the rows have no vote."
        yield why, "See suggested rules", "suggestions"
    if now.left["teach"] and now.n_answers < _ENOUGH_ANSWERS:
        yield "A few labels on well-chosen rows often help most.", "Teach the model", "teach"
    if now.left["score"] and now.n_scoring < _GOOD_SAMPLE:
        yield "More random rows would narrow the score's interval.", "Label some", "score"
    if not now.is_saved:
        why = "If the score will do, you are done." if now.n_scoring else "No row is left to score."
        yield why, "Save the model", "save"
    yield "All is saved. To go further, read the rows that the model doubts.", "See them", "doubt"
