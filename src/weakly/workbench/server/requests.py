"""What the page can ask for is a set of actions, whose parameters are the keys of a request."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from weakly.base.errors import WeaklyError
from weakly.base.watched_file import ChangedElsewhere
from weakly.compute import progress
from weakly.workbench.session.session import Session

Action = Callable[..., Any]

_RETRIES = 3
_ACTIONS: dict[str, Action] = {}
_QUESTIONS: set[str] = set()


def action(function: Action) -> Action:
    """It names what it changes and what the page saw there, so it is safe to try again."""
    _ACTIONS[function.__name__] = function
    return function


def question(function: Action) -> Action:
    """It changes nothing, so it stops when the page no longer waits for it."""
    _QUESTIONS.add(function.__name__)
    return action(function)


def perform(session: Session, name: str, arguments: Any, has_left: Callable[[], bool]) -> Any:
    if name not in _ACTIONS or not isinstance(arguments, dict):
        raise WeaklyError("There is no such request.")
    signature = inspect.signature(_ACTIONS[name])
    try:
        signature.bind(session, **arguments)
    except TypeError as error:
        raise WeaklyError(f"The request is malformed: {error}.") from None
    for key, value in arguments.items():
        if key in signature.parameters and not isinstance(
            value, signature.parameters[key].annotation
        ):
            raise WeaklyError(f"The request's {key!r} is of the wrong type.")
    with (
        suppress(progress.Stopped),
        progress.stopped_when(lambda: name in _QUESTIONS and has_left()),
    ):
        for _ in range(_RETRIES):
            with suppress(ChangedElsewhere):
                return _ACTIONS[name](session, **arguments) or {}
        return _ACTIONS[name](session, **arguments) or {}
    return {}
