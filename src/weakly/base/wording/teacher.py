"""What a fast model says of its teacher."""

from collections.abc import Iterator, Mapping
from typing import Any

from weakly.base.errors import quoted
from weakly.base.wording.figures import percent


def of_teacher(teacher: Mapping[str, Any] | None) -> Iterator[str]:
    """What a summary's "teacher" comes to."""
    if teacher is None:
        return
    yield (
        f"This is a fast model, and every figure is its own. Its teacher read "
        f"{teacher['embedded_rows']:,} rows with {teacher['embedding_model']}."
    )
    by_class = {name: x for name, x in teacher["agreement_by_class"].items() if x is not None}
    if by_class:
        least = min(by_class, key=by_class.__getitem__)
        yield (
            f"Out of fold, it agrees with its teacher on {percent(teacher['agreement'])} of the "
            f"labels, and least on {quoted([least])} ({percent(by_class[least])})."
        )
