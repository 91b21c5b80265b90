"""One count of all classes, from each one's count as yes or no."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from weakly.advice.multilabel.verdict import named
from weakly.base.names import YES

_WAYS = {
    "audit": "by true labels",
    "fit": "as in the fit, with no labels",
    "changed shares": "by the model's scores, with no labels",
}


def joined(counts: Sequence[Any], classes: list[Any]) -> Any:
    """Of tables or of segments. Each class has its own basis and labels, as some may lack any."""
    whole = counts[0] | {
        "labels": max(each["labels"] for each in counts),
        "basis": Counter(each["basis"] for each in counts).most_common(1)[0][0],
        "classes": [
            each["classes"][YES] | {"class": name, "basis": each["basis"], "labels": each["labels"]}
            for name, each in zip(classes, counts, strict=True)
        ],
    }
    if "segments" in whole:
        segments = zip(*(each["segments"] for each in counts), strict=True)
        whole |= {"multilabel": True, "segments": [joined(each, classes) for each in segments]}
    return whole


def remarks(count: Any) -> Iterator[str]:
    """What the verdict on the whole count leaves unsaid of some classes."""
    classes = count["classes"]
    guessed = [each["class"] for each in classes if each["kind"] == "guess"]
    if 0 < len(guessed) < len(classes):
        yield f"The guesses are those for {named(guessed)}."
    for basis, way in _WAYS.items():
        names = [each["class"] for each in classes if each["basis"] == basis]
        if names and basis != count["basis"]:
            yield f"Counted {way}: {named(names)}."
    if any(each["basis"] == "changed shares" for each in classes):
        yield "The rows that lack a class must look as they did too, though others' shares change."
    yield "A row may have several classes or none, so the shares need not sum to 1."
