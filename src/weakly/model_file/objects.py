"""Models as JSON. Only the types listed here are ever built from a file."""

import inspect
import io
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from weakly.base import limits
from weakly.base.storage import STORED_TYPES, StoredType
from weakly.model_file import foreign
from weakly.rules import Rules

Migration = Callable[[str, dict[str, Any]], tuple[str, dict[str, Any]]]  # a type and its fields


class ObjectWriter:
    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self.stored_types = {stored.cls: stored for stored in STORED_TYPES.values()}

    def node(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return self.node(value.item())
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Rules):
            document = value.to_document()
            return document and {"type": "Rules", "value": self.node(document | _replies(value))}
        if stored := self.stored_types.get(type(value)):
            fields = {
                field: self.node(getattr(value, attribute))
                for field, attribute in _attributes(stored).items()
                if hasattr(value, attribute)  # an estimator given as a parameter is not fitted
            }
            return {"type": stored.name, "value": fields}
        if type(value) in (list, range, set) or hasattr(value, "to_list"):  # such as pandas' Index
            return [self.node(item) for item in value]
        if type(value) is tuple:
            return {"type": "tuple", "value": self.node(list(value))}
        if type(value) is dict:
            return {"type": "dict", "value": [self.node(list(pair)) for pair in value.items()]}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"type": "objects", "value": self.node(value.tolist())}
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"type": "array", "value": self._member("npy", buffer.getvalue())}
        return {"type": "skops", "value": self._member("skops", foreign.dumps(value))}

    def _member(self, suffix: str, data: bytes) -> str:
        name = f"{len(self.members)}.{suffix}"
        self.members[name] = data
        return name


class ObjectReader:
    def __init__(
        self, members: Mapping[str, bytes], trusted: Collection[str], migrate: Migration
    ) -> None:
        self.unread = dict(members)  # each is read once, so a small file can't fill the memory
        self.trusted, self.migrate = trusted, migrate
        foreign.check([data for name, data in members.items() if name.endswith(".skops")], trusted)

    def value(self, node: Any, depth: int = 0) -> Any:
        limits.check("levels of nesting", depth)
        if isinstance(node, list):
            return [self.value(item, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        kind, content = node["type"], node["value"]
        if kind == "array":
            return np.lib.format.read_array(
                io.BytesIO(self.unread.pop(content)), allow_pickle=False
            )
        if kind == "skops" and content.endswith(".skops"):
            return foreign.loads(self.unread.pop(content), self.trusted)
        if isinstance(content, dict) and kind != "Rules":
            fields = {field: self.value(item, depth + 1) for field, item in content.items()}
            kind, fields = self.migrate(kind, fields)
            return _build(STORED_TYPES[kind], fields)
        content = self.value(content, depth + 1)
        if kind == "Rules":
            return Rules.from_document(content, content.pop("answers", None))
        if kind == "objects":
            return np.array(content, dtype=object)
        return {"float": float, "tuple": tuple, "dict": dict}[kind](content)


def _replies(rules: Rules) -> dict[str, Any]:
    return {"answers": rules.replies} if rules.replies else {}


def _parameters(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters) if issubclass(cls, BaseEstimator) else []


def _attributes(stored: StoredType) -> dict[str, str]:
    return {name: name for name in _parameters(stored.cls)} | stored.attributes


def _build(stored: StoredType, fields: dict[str, Any]) -> Any:
    attributes = _attributes(stored)
    state = {attributes[field]: value for field, value in fields.items()}
    if not issubclass(stored.cls, BaseEstimator):
        return stored.cls(**state)
    if "embeddings" in state:  # a name here would let a file have a refit fetch any model
        state["embeddings"] = bool(state["embeddings"])
    # Through the constructor, so that a parameter added since the file was saved gets its default.
    model = stored.cls(
        **{name: state.pop(name) for name in _parameters(stored.cls) if name in state}
    )
    vars(model).update(state)
    return model
