"""One call to an OpenAI-compatible server, through the official client."""

import json
import os
import random
import re
from time import sleep
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from weakly.base.errors import WeaklyError, require
from weakly.rules.llm.language_model import count_from
from weakly.rules.llm.replies import Reply

RETRIES = 4
_LONGEST_PAUSE = 120  # seconds
_HINTS = {
    401: " Check the key in OPENAI_API_KEY.",
    404: " Check the model's name, and the address, which usually ends in /v1.",
    429: " Wait, or lower WEAKLY_LLM_CONCURRENCY.",
}
_TOO_LONG = re.compile(r"context[ _](length|size|window)", re.I)


class Failure(NamedTuple):
    """Why one call has no reply. A fault that would fail every call is raised instead."""

    # "refused" may be the fault of the row or of an option. So may "error", which is status 500,
    # or that may be an outage.
    kind: Literal["row", "refused", "error", "timeout"]
    reason: str  # fit to print, after "it"
    body: str = ""  # may hold secrets


_FILTERED = Failure("row", "filtered the reply, or the model declined to give one.")


class Client:
    def __init__(self, url: str, model: str) -> None:
        self.openai, self.model = require("openai", "llm"), model
        self.address = re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)  # fit to print
        self.seconds = count_from("WEAKLY_LLM_TIMEOUT", 60)
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        try:
            parts = urlsplit(url)
            query = dict(parse_qsl(parts.query, keep_blank_values=True))
            is_azure = "api-version" in query
            self.session = self.openai.OpenAI(
                base_url=parts._replace(query="", fragment="").geturl(),
                api_key=key or "none",
                default_query=query,
                default_headers={"api-key": key} if key and is_azure else None,
                # A redirect to another host would take that header with it.
                http_client=self.openai.DefaultHttpxClient(follow_redirects=not is_azure),
                max_retries=0,  # its own retries would repeat time-outs and refusals too
            )
        except Exception:  # the error is the HTTP library's, and may quote a password
            raise WeaklyError(f"{self.address} is not a valid address.") from None
        self.secrets = [key, parts.password, *(each for each in query.values() if len(each) > 5)]

    def call(self, request: dict[str, Any], turns: int, is_trial: bool) -> Reply | Failure:
        """Waits for as long as `turns` calls may take. A trial repeats status 500 only once."""
        # No error is chained, as its text may quote the key.
        for retry in range(RETRIES + 1):
            headers = {}
            try:
                response = self.session.chat.completions.with_raw_response.create(
                    model=self.model, timeout=self.seconds * turns, **request
                )
                reply = Reply.of(json.loads(response.content))
                return _FILTERED if reply.is_filtered else reply
            except self.openai.APITimeoutError:
                reason = f"did not answer in {self.seconds} seconds (WEAKLY_LLM_TIMEOUT)."
                return Failure("timeout", reason)
            except self.openai.APIConnectionError:
                reason = "can't be reached. Is the server running?"
            except self.openai.APIStatusError as error:
                status, headers = error.status_code, error.response.headers
                reason, body = self._explained(status, error.body), str(error.body)
                if status in (400, 403, 413, 422, 501):
                    return _refusal(reason, body)
                if status == 500 and _TOO_LONG.search(body):
                    return Failure("row", reason)
                if status == 500 and retry >= (1 if is_trial else RETRIES):
                    return Failure("error", reason, body)
                if status < 500 and status not in (408, 409, 429):
                    break
            except (self.openai.APIError, AttributeError, LookupError, TypeError, ValueError):
                return Failure("refused", "sent something that is no chat completion.")
            if retry < RETRIES:
                sleep(_pause(retry, headers))
        raise WeaklyError(f"{self.address} {reason}")

    def _explained(self, status: int, body: Any) -> str:
        if isinstance(body, dict):
            body = body.get("message") or body.get("detail")
        said = "" if status == 401 else str(body or "")  # servers quote part of a wrong key
        said = re.sub(r"\?\S+=\S*", "", said)
        for secret in filter(None, self.secrets):
            said = said.replace(secret, "…")
        detail = f" ({' '.join(said.split())[:200]})" if said else ""
        return f"gave status {status}{detail}.{_HINTS.get(status, '')}"


def _refusal(reason: str, body: str) -> Reply | Failure:
    if "output limit was reached" in body:  # OpenAI's word for reasoning that was cut off
        return Reply("", reasoned=True, is_cut_off=True)
    return Failure("row" if _TOO_LONG.search(body) else "refused", reason, body)


def _pause(retry: int, headers: Any) -> float:
    """The seconds that the server asks for, or else exponential backoff with jitter."""
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return min(float(headers[name]) * unit, _LONGEST_PAUSE)
    return 2**retry * random.SystemRandom().uniform(0.4, 0.6)
