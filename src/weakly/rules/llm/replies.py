"""What a chat completion says, with the model's reasoning set aside."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

# Many chat templates write the opening tag themselves, so only the closing one is sure to come.
_REASONING = re.compile(
    r""".*(?: </(?:\w+:)?(?:think|thinking|thought|reasoning)> | \[/THINK\] | <channel\|>
    | <\|channel\|>final.{0,30}?<\|message\|> | assistantfinal )  # gpt-oss, with and without marks
    | \s*<\|channel\|>analysis.*?<\|end\|>""",
    re.S | re.X,
)
_OPENING = re.compile(r"\s*(<(\w+:)?(think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|?>)")
_SPECIAL_TOKEN = rb"<[^<>\s]+>"


class Token(NamedTuple):
    text: bytes  # it may hold part of a character
    logprob: float
    alternatives: list[tuple[bytes, float]]  # the likeliest others in its place; texts may repeat


class Reply(NamedTuple):
    text: str  # what follows any reasoning
    tokens: tuple[Token, ...] = ()  # from the text's start; none without log-probabilities
    reasoned: bool = False
    is_cut_off: bool = False
    is_filtered: bool = False  # by the server, or by the model's own refusal

    @classmethod
    def of(cls, completion: Any) -> "Reply":
        """From a response's JSON. One of another shape raises what Python raises of it."""
        choice = completion["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        content = message.get("content") or ""
        reasoned = bool(message.get("reasoning_content") or message.get("reasoning"))
        if isinstance(content, list):
            texts = [each["text"] for each in content if each.get("type", "text") == "text"]
            content, reasoned = "".join(texts), reasoned or len(texts) < len(content)
        if reasoning := _REASONING.match(content):
            # A model whose reasoning is turned off may still write the empty pair of tags.
            reasoned |= not re.fullmatch(r"\s*(<think>)?\s*</think>", reasoning[0])
            content = content[reasoning.end() :]
        elif _OPENING.match(content):
            content, reasoned = "", True
        text = content.strip().encode(errors="replace")
        is_cut_off = ending in ("length", "model_length") or (reasoned and not text)
        return cls(
            text.decode(),
            _from_start_of(text, _tokens(choice)),
            reasoned or (is_cut_off and not text),  # OpenAI's models hide their reasoning
            is_cut_off,
            ending == "content_filter" or bool(message.get("refusal")),
        )


def _tokens(choice: Any) -> list[Token]:
    try:
        return [_token(each) for each in choice["logprobs"]["content"]]
    except (AttributeError, LookupError, TypeError, ValueError):  # the server gives none
        return []


def _token(entry: Any) -> Token:
    text, logprob = _bytes(entry), float(entry["logprob"])
    listed = [(_bytes(each), float(each["logprob"])) for each in entry.get("top_logprobs") or ()]
    if alike := [each for each in listed if each[0] == text]:
        listed.remove(min(alike, key=lambda each: abs(each[1] - logprob)))
    return Token(text, logprob, listed)


def _bytes(entry: Any) -> bytes:
    return bytes(list(entry.get("bytes") or ())) or entry["token"].encode()


def _from_start_of(text: bytes, tokens: list[Token]) -> tuple[Token, ...]:
    """The tokens that spell `text`, the first of them cut to start with it.

    Servers that take reasoning or a code fence out of the text leave it in the tokens. Reasoning
    may hold the same words, so only the tokens' end can be the text.
    """
    spelt = b"".join(token.text for token in tokens)
    start = spelt.rfind(text)
    if start < 0 or re.search(rb"\w", re.sub(_SPECIAL_TOKEN, b"", spelt[start + len(text) :])):
        if not text.startswith(spelt.lstrip()):
            return ()
        start = len(spelt) - len(spelt.lstrip())  # there are only the first few
    return tokens_from(start, tokens)


def tokens_from(start: int, tokens: Sequence[Token]) -> tuple[Token, ...]:
    """Without the first `start` bytes. A token that is cut shares the cut with its alternatives."""
    for at, token in enumerate(tokens):
        if start < len(token.text):
            cut = token.text[:start]
            others = [(text.removeprefix(cut), logprob) for text, logprob in token.alternatives]
            return (Token(token.text[start:], token.logprob, others), *tokens[at + 1 :])
        start -= len(token.text)
    return ()
