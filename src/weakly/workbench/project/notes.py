"""What the workbench keeps that no other file has a place for: Setup's choices, and past work."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any

from weakly.base.errors import WeaklyError
from weakly.base.watched_file import WatchedFile

_POINT = {"recipe", "rules", "labels", "accuracy", "interval", "rows"}
_SAVED = {"work", "files", "verdict"}
_LABELS_A_POINT = 10  # of the history, where each label would otherwise make one
_MOST_POINTS = 40


@dataclass(frozen=True)
class Choices:
    """Those of Setup that a rules file can't hold. Most name a column."""

    features: list | None = None  # None leaves the choice to the library
    labels: str | None = None
    known: str | None = None  # marks the known positives
    negatives: str | None = None
    positive: str | None = None  # the class of those two
    listed_by: list | None = None
    id: str | None = None
    group: str | None = None
    weight: str | None = None
    time: str | None = None
    balance: dict | None = None  # the known share of each class
    embeddings: str | bool | None = None  # True, or "multilingual"

    @property
    def with_a_role(self) -> list[str]:
        """The columns that are no features, as the fit reads them for another reason."""
        named = self.labels, self.known, self.negatives, self.id, self.group, self.weight, self.time
        return [name for name in named if name is not None]

    @property
    def is_sound(self) -> bool:
        kinds: dict[str, Any] = {each.name: each.type for each in fields(self)}
        return (
            all(isinstance(getattr(self, name), kind) for name, kind in kinds.items())
            and self.embeddings in (None, True, "multilingual")  # a file can fetch no other model
            and all(isinstance(n, str) for n in [*(self.features or ()), *(self.listed_by or ())])
            and all(isinstance(share, int | float) for share in (self.balance or {}).values())
        )


class Notes(WatchedFile):
    def parse(self, content: bytes | None) -> None:
        values = json.loads(content or "{}")
        if not (isinstance(values, dict) and _is_ours(values)):
            raise WeaklyError("the workbench did not write this. Delete it: it holds no labels.")
        self.values, self.choices = values, _choices_in(values)
        self.history = [{"figures": [_accuracy_of(p)]} | p for p in values.get("history") or ()]
        self.saved: dict[str, Any] | None = values.get("saved")  # what the last Save was made from

    def with_choices(self, choices: Choices) -> bytes:
        return _as_bytes(self.values | asdict(choices))

    def update(self, **values: Any) -> None:
        self.replace(_as_bytes(self.values | values))

    def record(self, point: dict[str, Any]) -> None:
        """Add a fit's score. It replaces the last if only a label or two lie between them."""

        def stage(each: dict[str, Any]) -> tuple[str, int]:
            return each["recipe"], -(-each["labels"] // _LABELS_A_POINT)

        history = self.history
        if history and stage(history[-1]) == stage(point):
            history = history[:-1]
        self.update(history=[*history, point][-_MOST_POINTS:])


def _choices_in(values: dict[str, Any]) -> Choices:
    return Choices(**{each.name: values.get(each.name) for each in fields(Choices)})


def _is_ours(values: dict[str, Any]) -> bool:
    def has(record: Any, keys: set[str]) -> bool:
        return isinstance(record, dict) and record.keys() >= keys

    history, saved = values.get("history") or [], values.get("saved")
    return (
        _choices_in(values).is_sound
        and isinstance(history, list)
        and all(has(point, _POINT) for point in history)
        and (saved is None or has(saved, _SAVED))
    )


def _accuracy_of(point: dict[str, Any]) -> dict[str, Any]:
    """All that a point of a version 1 file holds."""
    value, interval = point["accuracy"], point["interval"]
    return {"measure": "accuracy", "of": None, "value": value, "interval": interval}


def _as_bytes(values: dict[str, Any]) -> bytes:
    given = {key: value for key, value in values.items() if value is not None}
    return json.dumps(given, indent=1).encode()
