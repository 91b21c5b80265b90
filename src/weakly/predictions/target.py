"""The class that a cut, a budget or a lift is about."""

from typing import Any

from weakly.errors import WeaklyError, quoted
from weakly.names import class_code
from weakly.predictor import Predictor
from weakly.training.summary import FitSummary


def target_class(predictor: Predictor, summary: FitSummary, pos_label: Any = None) -> int | None:
    """The code of `pos_label`, else of a saved cut's class, else of the known positives' class.

    Failing those it is 1 of classes 0 and 1, the rarer of any other two, and None of more.
    """
    classes, choice = predictor.classes.tolist(), predictor.decision.choice
    names = pos_label, choice and choice["class"], summary.pos_label
    if (name := next((each for each in names if each is not None), None)) is not None:
        return class_code(name, classes)
    if len(classes) > 2:
        return None
    return 1 if classes == [0, 1] else int(summary.class_balance[1] <= summary.class_balance[0])


def required(target: int | None, predictor: Predictor, purpose: str) -> int:
    if target is None:
        raise WeaklyError(
            f"Say which of {quoted(predictor.classes)} {purpose} is for: pos_label, or --pos-label."
        )
    return target
