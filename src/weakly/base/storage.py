"""How a class says what a model file holds of it."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

C = TypeVar("C", bound=type)


class StoredType(NamedTuple):
    name: str  # of the type, in files
    cls: type
    attributes: dict[str, str]  # by the name of their field in files


STORED_TYPES: dict[str, StoredType] = {}


def stored(name: str, fields: str = "", /, **renamed: str) -> Callable[[C], C]:
    """Let a class into model files, under a name and with fields that never change.

    `fields`, with spaces between them, are named as their attributes are. `renamed` maps a field to
    its attribute. An estimator's parameters are always stored. Any other class is built by a call.
    """

    def register(cls: C) -> C:
        STORED_TYPES[name] = StoredType(
            name, cls, {field: field for field in fields.split()} | renamed
        )
        return cls

    return register
