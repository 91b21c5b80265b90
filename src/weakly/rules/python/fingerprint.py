"""A function's identity from one process to the next, for the disk cache."""

import dis
import hashlib
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

_PLAIN = (str, bytes, int, float, complex, PurePath, type(None))
_READS = ("LOAD_GLOBAL", "LOAD_DEREF")
_MUTATORS = {"add", "append", "appendleft", "extend", "insert", "pop", "setdefault", "update"}


def of_function(function: Any) -> str:
    """Changes with its code, its defaults, and the plain data and nearby functions that it names.

    Comments and its place in the file make no difference. Nor does data that the function itself
    changes, such as a counter. Of any other object, only the type counts.
    """
    return hashlib.sha256(repr(_Walk().described(function)).encode()).hexdigest()


class _Walk:
    def __init__(self) -> None:
        self.entered: dict[int, Any] = {}
        self.module: str | None = None  # of the first function: helpers from others are not read

    def described(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return value
        if id(value) in self.entered:  # it holds or calls itself
            return "..."
        self.entered[id(value)] = value
        try:
            return self._parts(value)
        finally:
            if not isinstance(value, FunctionType):
                del self.entered[id(value)]

    def _parts(self, value: Any) -> Any:
        match value:
            case list() | tuple():
                return [self.described(item) for item in value]
            case set() | frozenset():
                return sorted(repr(self.described(item)) for item in value)
            case dict():
                return sorted(repr(self.described(item)) for item in value.items())
            case re.Pattern():
                return value.pattern, value.flags
            case CodeType():
                return value.co_code, value.co_names, self.described(value.co_consts)
            case partial():
                return self.described([value.func, value.args, value.keywords])
            case MethodType():
                return self.described([value.__func__, getattr(value.__self__, "__dict__", None)])
            case FunctionType():
                return self._function(value)
        if self.module is None:  # a wrapper or callable object that stands for the rule
            call = getattr(type(value), "__call__", None)  # noqa: B004 (its code is wanted)
            inner = getattr(value, "__wrapped__", None) or getattr(value, "_f", None)
            if isinstance(inner or call, FunctionType):
                state = getattr(value, "_resources", None) if inner else vars(value)
                return self.described([inner or call, state])
        return type(value).__qualname__

    def _function(self, function: FunctionType) -> Any:
        self.module = self.module or function.__module__
        if function.__module__ != self.module:
            return function.__module__, function.__qualname__
        code, scope = function.__code__, dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                scope[name] = cell.cell_contents
            except ValueError:  # not assigned yet
                continue
        named = [(name, scope.get(name)) for name in sorted(_constants_read(code))]
        return self.described([code, function.__defaults__, function.__kwdefaults__, named])


def _constants_read(code: CodeType) -> set[str]:
    """The outer names that the code reads, less those that it assigns to, or into, or adds to."""
    instructions = list(_instructions(code))
    # `counts[key] = …` and `calls.append` start where their name does.
    changes = {
        _start(each)
        for each in instructions
        if each.opname == "STORE_SUBSCR"
        or (each.opname in ("LOAD_ATTR", "LOAD_METHOD") and each.argval in _MUTATORS)
    }
    reads = [each for each in instructions if each.opname in _READS]
    changed = {each.argval for each in reads if _start(each) in changes}
    changed |= {e.argval for e in instructions if e.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    return {each.argval for each in reads} - changed


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _start(instruction: dis.Instruction) -> Any:
    return instruction.positions and (
        instruction.positions.lineno,
        instruction.positions.col_offset,
    )
