"""The options of a request, and finding out which of them a server accepts."""

import re
from collections.abc import Callable, Collection
from typing import Any

from weakly.rules.llm.choices import Choices
from weakly.rules.llm.client import Client, Failure
from weakly.rules.llm.replies import Reply
from weakly.rules.llm.subsets import Subsets

_SPARE_TOKENS = 32  # for a lead-in, or for JSON in a code fence
_NAMED_BY = {
    "system": r"\broles?\b|(system|developer)\W+(message|prompt|instruction)",
    "logprobs": r"log_?probs",
    "temperature": r"temperature",
    "limit": r"max_(completion_)?tokens",
    "constraint": r"response_format|json_schema",
}
# Each option's forms, from the best. The first is the one to send, and an option may have none.
Forms = dict[str, list[dict[str, Any]]]
Send = Callable[[Forms, bool], Reply | Failure]


class Options:
    """An option is given up only for a call that succeeds without it, and never once it has worked.

    So neither an outage nor a bad row costs other rows an option.
    """

    def __init__(self, client: Client, instructions: str, choices: Choices | Subsets) -> None:
        self.client, self.instructions = client, instructions
        limit = choices.longest + _SPARE_TOKENS  # a token is ≥ 1 byte
        counts = (20, 5) if choices.gives_probabilities else ()
        self.forms: Forms = {
            "system": [{}],
            "logprobs": [{"logprobs": True, "top_logprobs": count} for count in counts],
            "temperature": [{"temperature": 0}],
            "limit": [{"max_tokens": limit}, {"max_completion_tokens": limit}],
            "constraint": [{"response_format": _constraint(choices.schema)}],
        }
        self.settled: set[str] = set()

    def has(self, option: str) -> bool:
        return bool(self.forms[option])

    def call(self, message: str, without: Collection[str], turns: int) -> Reply | Failure:
        def send(forms: Forms, is_trial: bool) -> Reply | Failure:
            return self.client.call(self._request(message, forms), turns, is_trial)

        wanted = {name: forms for name, forms in self.forms.items() if name not in without}
        untried = [name for name in wanted if name not in self.settled]
        forms, result = wanted, send(wanted, bool(untried))
        while _may_be_refusal(result) and (name := _named(result, untried)) and forms[name]:
            forms = forms | {name: forms[name][1:]}
            result = send(forms, True)
        if _may_be_refusal(result) and untried:
            forms, result = _added_one_by_one(send, wanted, untried)
        if isinstance(result, Reply):
            self.forms = self.forms | {name: forms[name] for name in untried}
            self.settled |= set(untried)
        return result

    def _request(self, message: str, forms: Forms) -> dict[str, Any]:
        if forms["system"]:
            said = [("system", self.instructions), ("user", message)]
        else:
            said = [("user", f"{self.instructions}\n\n{message}")]
        options = {key: value for each in forms.values() if each for key, value in each[0].items()}
        return options | {"messages": [{"role": role, "content": text} for role, text in said]}


def _constraint(answer: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema, the one constraint that servers share. OpenAI's must describe an object."""
    schema = {
        "type": "object",
        "properties": {"answer": answer},
        "required": ["answer"],
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": schema},
    }


def _may_be_refusal(result: Reply | Failure) -> bool:
    return isinstance(result, Failure) and result.kind in ("refused", "error")


def _named(result: Reply | Failure, options: list[str]) -> str | None:
    """The one option that an error names. An error that quotes the request names them all."""
    body = result.body if isinstance(result, Failure) else ""
    named = [name for name, pattern in _NAMED_BY.items() if re.search(pattern, body, re.I)]
    return named[0] if len(named) == 1 and named[0] in options else None


def _added_one_by_one(
    send: Send, wanted: Forms, untried: list[str]
) -> tuple[Forms, Reply | Failure]:
    """Starts with none of the untried options, and keeps the best form of each that works."""
    forms: Forms = wanted | {name: [] for name in untried}
    if isinstance(reply := send(forms, False), Failure):
        return forms, reply
    for name in untried:
        for skipped in range(len(wanted[name])):
            more = forms | {name: wanted[name][skipped:]}
            result = send(more, True)
            if isinstance(result, Failure) and result.kind == "error":
                # Status 500 is the option's fault only if it comes again after a call that works.
                if isinstance(check := send(forms, False), Failure):
                    return forms, check
                result = send(more, True)
            if isinstance(result, Reply):
                forms, reply = more, result
                break
            if not _may_be_refusal(result):
                return forms, result
    return forms, reply
