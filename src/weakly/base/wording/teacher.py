"""What a fast model says of its teacher."""

from collections.abc import Iterator, Mapping
from typing import Any

from weakly.base.errors import quoted
from weakly.base.wording.figures import percent

_FEW_ROWS = 50  # on which agreement says nothing


def of_teacher(summary: Mapping[str, Any]) -> Iterator[str]:
    """What a classifier's `summary()` says of it, if the model is a fast one."""
    if (teacher := summary["teacher"]) is None:
        return
    yield (
        f"This is a fast model, and every figure is its own. Its teacher read "
        f"{teacher['embedded_rows']:,} rows with {teacher['embedding_model']}."
    )
    by_class = {name: x for name, x in teacher["agreement_by_class"].items() if x is not None}
    if teacher["compared_rows"] < _FEW_ROWS or not by_class:
        yield "Too few rows have a class to tell how often it agrees with its teacher."
        return
    least, what = (
        min(by_class, key=by_class.__getitem__),
        "the labels of " * ("per_class" in summary),
    )
    yield (
        f"It agrees with its teacher on {percent(teacher['agreement'])} of {what}"
        f"{teacher['compared_rows']:,} held-out rows, and least on class {quoted([least])} "
        f"({percent(by_class[least])}). That is not its accuracy."
    )
