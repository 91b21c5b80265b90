"""What the workbench keeps that no other file has a place for: columns, and past scores."""

import json
from typing import Any

from weakly.base.disk import WatchedFile
from weakly.base.errors import WeaklyError

_TYPES: dict[str, Any] = {
    "features": list | None,  # None leaves the choice to the library
    "known": str | None,  # the column that marks known positives
    "positive": str | None,  # their class
    "history": list | None,
}
_POINT = {"recipe", "rules", "labels", "accuracy", "interval", "rows"}
_LABELS_A_POINT = 10  # of the history, where each label would otherwise make one
_MOST_POINTS = 40


def _is_ours(values: Any) -> bool:
    return (
        isinstance(values, dict)
        and all(isinstance(values.get(key), kind) for key, kind in _TYPES.items())
        and all(isinstance(p, dict) and p.keys() == _POINT for p in values.get("history") or ())
    )


class Notes(WatchedFile):
    def parse(self, content: bytes | None) -> None:
        values = json.loads(content or "{}")
        if not _is_ours(values):
            raise WeaklyError("the workbench did not write this. Delete it: it holds no labels.")
        self.values = {key: values.get(key) for key in _TYPES}

    def update(self, **values: Any) -> None:
        if (changed := self.values | values) != self.values:
            self.write(json.dumps(changed, indent=1).encode())
            self.values = changed

    def record(self, point: dict[str, Any]) -> None:
        """Add a fit's score. It replaces the last if only a label or two lie between them."""

        def stage(each: dict[str, Any]) -> tuple[str, int]:
            return each["recipe"], -(-each["labels"] // _LABELS_A_POINT)

        history = self.values["history"] or []
        if history and stage(history[-1]) == stage(point):
            history = history[:-1]
        self.update(history=[*history, point][-_MOST_POINTS:])
