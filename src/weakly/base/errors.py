"""The one error and the one warning that users see, and helpers that word them."""

import difflib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from itertools import compress, islice
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
D = TypeVar("D")


class WeaklyError(ValueError):
    """Input that `weakly` can't use. The message names the cause."""


class WeaklyWarning(UserWarning):
    """A result that needs care. The message says what to do about it."""


_collected: ContextVar[tuple[list[str], ...]] = ContextVar("collected", default=())
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """The messages of the warnings given meanwhile, which are shown all the same."""
    messages: list[str] = []
    token = _collected.set((*_collected.get(), messages))
    try:
        yield messages
    finally:
        _collected.reset(token)


def warn(message: str) -> None:
    """Give a warning, once for as long as warnings are being collected."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    is_new = [message not in messages for messages in _collected.get()]
    for messages in compress(_collected.get(), is_new):
        messages.append(message)
    if all(is_new):
        warnings.warn(message, WeaklyWarning, stacklevel=3)


def naming_warnings(names: Sequence[object], results: Iterator[D]) -> list[D]:
    """Take a result for each name. A warning comes once, with its names unless all gave it."""
    taken, whose = [], dict[str, list[object]]()
    for name in names:
        token = _held.set(held := list[str]())
        try:
            taken.append(next(results))
        finally:
            _held.reset(token)
        for message in dict.fromkeys(held):
            whose.setdefault(message, []).append(name)
    for message, own in whose.items():
        warn(message if len(own) == len(names) else f"For {quoted(own)}: {message}")
    return taken


def quietly(function: Callable[P, D], *arguments: P.args, **keywords: P.kwargs) -> D:
    """Call it, and drop its warnings."""
    token = _held.set([])
    try:
        return function(*arguments, **keywords)
    finally:
        _held.reset(token)


def quoted(names: Iterable[object], limit: int = 8) -> str:
    """The first few names, quoted, for a message."""
    shown = [repr(str(name)) for name in islice(names, limit + 1)]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")


def nearest(name: object, valid: Iterable[object]) -> str:
    """The sentence that follows a misspelt name: the closest valid one, or else the choices."""
    choices = {str(choice).casefold(): str(choice) for choice in valid}
    if close := difflib.get_close_matches(str(name).casefold()[:100], choices, n=1):
        return f"Did you mean {choices[close[0]]!r}?"
    return f"Choose from {quoted(choices.values())}."


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise WeaklyError(
            f"This needs the {extra!r} extra. In weakly's folder, run: pip install '.[{extra}]'"
        ) from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def with_warnings(function: Callable[P, D]) -> Callable[P, D]:
    """Add the warnings that it gives to its result's "warnings"."""

    @wraps(function)
    def run(*arguments: P.args, **keywords: P.kwargs) -> D:
        with collected_warnings() as messages:
            result: Any = function(*arguments, **keywords)
        result["warnings"] = list(dict.fromkeys([*result["warnings"], *messages]))
        return result

    return run
