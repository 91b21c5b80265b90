"""What the terminal shows. A user's text is shown as typed: never as markup or control codes."""

import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from weakly.base.wording import percent as percent
from weakly.compute import progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
out, err = Console(**_PLAIN), Console(stderr=True, **_PLAIN)


def escape_unprintable() -> None:
    """Where the locale lacks a character, show its escape, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def plain(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value)), style)


def say(message: str, style: str = "") -> None:
    out.print(plain(message, style), soft_wrap=True)


def tell(message: str, style: str = "", end: str = "\n") -> None:
    """For the person at the keyboard, wherever the results go."""
    err.print(plain(message, style), soft_wrap=True, end=end)


def show_warning(message: object, *_: Any, **__: Any) -> None:
    err.print(plain("warning: ", "yellow") + plain(message), soft_wrap=True)


def show_error(message: str) -> None:
    err.print(plain("error: ", "bold red") + plain(message), soft_wrap=True)


def show_json(data: Any) -> None:
    print(json.dumps(_jsonable(data), indent=2, allow_nan=False))


def _jsonable(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are text, and the rest figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, header in enumerate(headers):
        table.add_column(
            plain(header), justify="left" if place < left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(plain, row))
    out.print(table, width=None if out.is_terminal else 200)


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on standard error, if someone is watching it."""
    parts = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    quiet = not sys.stderr.isatty()
    with Progress(*parts, console=err, transient=True, disable=quiet, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)

        def watcher(step: str, done: int, total: int) -> None:
            # A bar that reached its total would stop the clock, though more steps follow.
            bar.update(task, description=step, completed=done, total=total + 1e-9 if total else 1)

        with progress.watched_by(watcher):
            yield
