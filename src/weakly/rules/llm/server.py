"""Calls to an OpenAI-compatible server, through the official client."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from weakly.base.errors import WeaklyError, require
from weakly.rules.llm.language_model import count_from
from weakly.rules.llm.replies import Reply, Token

RETRIES = 4  # by the client, which backs off and heeds Retry-After
_TRIAL_ROWS = 3  # if the server refuses all of these, the fault is not in a row
_SPARE_TOKENS = 8  # for what may stand before an answer, such as "The class is"


class Server:
    def __init__(self, url: str, model: str, instructions: str, choices: Sequence[str]) -> None:
        self.openai = require("openai", "llm")
        self.model, self.instructions = model, instructions
        longest = max(len(choice.encode()) for choice in choices)  # a token is a byte or more
        short = {"temperature": 0, "max_tokens": longest + _SPARE_TOKENS}
        # From the most useful options to none. The first that the server accepts serves all calls.
        self.options: list[dict[str, Any]] = [
            *(short | {"logprobs": True, "top_logprobs": count} for count in (20, 5)),
            short,
            {},
        ]
        self.address = re.sub(r"(?<=//)[^/]*@|\?.*", "", url)  # fit to print
        self.seconds = count_from("WEAKLY_LLM_TIMEOUT", 60)
        try:
            self.client = self.openai.OpenAI(
                base_url=url, api_key=_key() or "none", timeout=self.seconds, max_retries=RETRIES
            )
        except Exception:  # the error is the HTTP library's, and may quote a password
            raise WeaklyError(f"{self.address} is not a valid address.") from None

    def replies(self, messages: Sequence[str]) -> Iterator[tuple[str, Reply | str]]:
        """Each message with its reply, or with why it was refused, as they come."""
        with self.client:
            for done, message in enumerate(messages, 1):
                reply, options = self._negotiate(message)
                if isinstance(reply, Reply):
                    yield message, reply
                    break
                if done == _TRIAL_ROWS:
                    raise WeaklyError(f"{self.address} refused the first {done} calls: {reply}")
                yield message, reply
            # Its threads are daemons, so Ctrl-C does not wait for a slow server.
            with ThreadPool(count_from("WEAKLY_LLM_CONCURRENCY", 8)) as pool:
                yield from pool.imap_unordered(partial(self._paired, options), messages[done:])

    def _negotiate(self, message: str) -> tuple[Reply | str, dict[str, Any]]:
        for options in self.options:
            if isinstance(reply := self._call(options, message), Reply):
                break
        return reply, options

    def _paired(self, options: dict[str, Any], message: str) -> tuple[str, Reply | str]:
        return message, self._call(options, message)

    def _call(self, options: dict[str, Any], message: str) -> Reply | str:
        messages = [
            {"role": "system", "content": self.instructions},
            {"role": "user", "content": message},
        ]
        # No error is chained, as its text may quote the key.
        try:
            completion = self.client.chat.completions.create(
                model=self.model, messages=messages, **options
            )
            return _reply(completion.choices[0])
        except self.openai.APITimeoutError:
            fault = f"did not answer in {self.seconds} seconds (WEAKLY_LLM_TIMEOUT)."
        except self.openai.APIConnectionError:
            fault = "can't be reached. Is the server running?"
        except self.openai.APIStatusError as error:
            fault = _explained(error)
            if error.status_code in (400, 403, 413, 422):  # the options, or this row
                return f"it {fault}"
        except (self.openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            return "its reply was no chat completion."
        raise WeaklyError(f"{self.address} {fault}")


def _reply(choice: Any) -> Reply | str:
    text = choice.message.content or ""
    if not isinstance(text, str):
        raise TypeError(text)
    if choice.finish_reason == "length" and not re.sub(r"(?s)<think>.*", "", text).strip():
        return "it ran out of tokens before it answered."  # as a model that reasons first does
    try:
        tokens = [
            Token(
                str(each.token),
                float(each.logprob),
                {str(other.token): float(other.logprob) for other in each.top_logprobs or ()},
            )
            for each in choice.logprobs.content
        ]
    except (AttributeError, TypeError, ValueError):  # the server gives none
        tokens = []
    return Reply(text, tokens)


def _key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def _explained(error: Any) -> str:
    hints = {
        401: " Check the key in OPENAI_API_KEY.",
        404: " Check the model's name, and the address, which usually ends in /v1.",
        429: " Wait, or lower WEAKLY_LLM_CONCURRENCY.",
    }
    said = str(error.body.get("message", "") if isinstance(error.body, dict) else error.body or "")
    if error.status_code == 401:  # servers quote part of a wrong key
        said = ""
    said = " ".join((said.replace(_key(), "…") if _key() else said).split())[:200]
    detail = f" ({said})" if said else ""
    return f"gave status {error.status_code}{detail}.{hints.get(error.status_code, '')}"
