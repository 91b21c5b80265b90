"""Which language model the prompts go to. Only the user says so, never a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from weakly.base.errors import WeaklyError

DEFAULT_ROWS = 500


@dataclass(frozen=True)
class LanguageModel:
    """The key is no part of this: it is read from the environment for each run of calls."""

    url: str | None = field(default=None, repr=False)  # it may hold a password
    model: str | None = None
    rows: int = DEFAULT_ROWS  # the most that each prompt asks about
    # When calls are made: by `Rules.prepare`, also by `Rules.reader`, or by neither.
    ask: Literal["fit", "always", "never"] = "fit"

    @staticmethod
    def current(url: Any = None, model: Any = None, rows: Any = None) -> "LanguageModel":
        """From these arguments, then the running command's flags, then the environment."""
        base = _from_flags.get() or LanguageModel(
            os.environ.get("OPENAI_BASE_URL") or None,
            os.environ.get("WEAKLY_LLM_MODEL") or None,
            count_from("WEAKLY_LLM_ROWS", DEFAULT_ROWS),
        )
        if rows is not None and not (hasattr(rows, "__index__") and rows >= 1):
            raise WeaklyError(f"`llm_rows` must be a whole number, 1 or more, not {rows!r}.")
        if url is not None and not str(url).lower().startswith(("http://", "https://")):
            raise WeaklyError("A language model's address starts with http:// or https://.")
        return replace(base, url=url or base.url, model=model or base.model, rows=rows or base.rows)

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = _from_flags.set(self)
        try:
            yield
        finally:
            _from_flags.reset(token)


_from_flags: ContextVar[LanguageModel | None] = ContextVar("language_model", default=None)


def count_from(variable: str, default: int) -> int:
    setting = os.environ.get(variable) or str(default)
    if not setting.isdecimal() or not int(setting):
        raise WeaklyError(f"{variable} must be a whole number, 1 or more, not {setting!r}.")
    return int(setting)
