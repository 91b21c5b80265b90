"""The flags that name a language model, for every command that applies rules."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Annotated, Any

from typer import Option


def _flag(name: str, kind: Any, metavar: str, help: str, **limits: Any) -> inspect.Parameter:
    option = Option(metavar=metavar, help=help, rich_help_panel="Prompts", **limits)
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=None, annotation=Annotated[kind | None, option])


_FLAGS = [
    _flag("llm_url", str, "URL", "An OpenAI-compatible server. Its key goes in OPENAI_API_KEY."),
    _flag("llm_model", str, "NAME", "The language model that answers prompts."),
    _flag("llm_rows", int, "N", "The most rows that each prompt asks about: 500 if unset.", min=1),
]


def with_flags(command: Callable[..., None], saved_model: bool = False) -> Callable[..., None]:
    """Add the flags. Rules that are made while the command runs take them up.

    A saved model's prompts are asked again only if a flag gives an address or a budget.
    """

    @wraps(command)
    def run(*, llm_url: Any, llm_model: Any, llm_rows: Any, **arguments: Any) -> None:
        from weakly.rules import LanguageModel

        llm = LanguageModel.current(llm_url, llm_model, llm_rows)
        if saved_model and (llm_url or llm_rows):
            llm = replace(llm, ask="always")
        with llm.as_current():
            command(**arguments)

    own = inspect.signature(command).parameters.values()
    parameters = [*(each.replace(kind=each.KEYWORD_ONLY) for each in own), *_FLAGS]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
