"""The class that a cut, a budget or a lift is about."""

from typing import Any

from weakly.errors import WeaklyError, nearest, quoted
from weakly.names import UNKNOWN, class_finder
from weakly.predictor import Predictor
from weakly.training.summary import FitSummary


def target_class(predictor: Predictor, summary: FitSummary, pos_label: Any = None) -> int | None:
    """The code of `pos_label`, else the known positives' class, else of two 1 or the rarer."""
    classes = predictor.classes.tolist()
    name = summary.pos_label if pos_label is None else pos_label
    if name is not None:
        if (code := class_finder(classes)(name)) in (None, UNKNOWN):
            raise WeaklyError(f"{name!r} is not a class. {nearest(name, classes)}")
        return code
    if len(classes) > 2:
        return None
    return 1 if classes == [0, 1] else int(summary.class_balance[1] <= summary.class_balance[0])


def required(target: int | None, predictor: Predictor, purpose: str) -> int:
    if target is None:
        raise WeaklyError(
            f"Say which of {quoted(predictor.classes)} {purpose} is for: pos_label, or --pos-label."
        )
    return target
