"""Models as JSON. Only the types listed here are ever built from a file."""

import inspect
import io
import math
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from weakly import limits
from weakly.model_file import foreign
from weakly.rules import Rules

# A type's name in files never changes, wherever its class moves.
_MODULES = {
    "classifier": ["WeakClassifier"],
    "features.encoder": ["TableEncoder"],
    "features.plain": ["Category", "Number"],
    "features.text": ["Text"],
    "labels": ["DataProgramming", "DawidSkene", "LabelModel", "MajorityVote"],
    "models": [
        "BoostedTrees",
        "LinearProbabilityModel",
        "SoftLabelClassifier",
        "SoftLogisticRegression",
    ],
    "positives": ["LeeLiuClassifier", "LeeLiuClassifierCV", "PUClassifier"],
    "training.correction": ["Correction"],
    "votes": ["Ballot"],
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}
_PER_ROW = ("unlabeled_proba_", "ranking_")  # about the fitted rows, which a model file never holds


def _type_named(name: str) -> Any:
    return getattr(import_module(f"weakly.{_MODULE_OF[name]}"), name)


class Writer:
    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}

    def node(self, value: Any) -> Any:
        name = type(value).__name__
        if isinstance(value, np.generic):
            return self.node(value.item())
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Rules):
            document = value._to_document()
            return document and {"type": "Rules", "value": self.node(document)}
        if name in _MODULE_OF and type(value) is _type_named(name):
            state = value._asdict() if hasattr(value, "_asdict") else vars(value)
            kept = {key: self.node(item) for key, item in state.items() if key not in _PER_ROW}
            return {"type": name, "value": kept}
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


class Reader:
    def __init__(self, members: Mapping[str, bytes], trusted: Collection[str]) -> None:
        self.unread = dict(members)  # each is read once, so a small file can't fill the memory
        self.trusted = trusted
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
        if kind in _MODULE_OF:
            return _build(
                _type_named(kind), {k: self.value(v, depth + 1) for k, v in content.items()}
            )
        content = self.value(content, depth + 1)
        if kind == "Rules":
            return Rules._from_document(content)
        if kind == "objects":
            return np.array(content, dtype=object)
        return {"float": float, "tuple": tuple, "dict": dict}[kind](content)


def _build(cls: Any, state: dict[str, Any]) -> Any:
    if not issubclass(cls, BaseEstimator):
        return cls(**state)
    # Through the constructor, so that a parameter added since the file was saved gets its default.
    parameters = inspect.signature(cls).parameters
    model = cls(**{key: value for key, value in state.items() if key in parameters})
    if clash := [key for key in state if key not in parameters and hasattr(cls, key)]:
        raise ValueError(f"{clash[0]} is not a field of {cls.__name__}")
    vars(model).update(state)
    return model
