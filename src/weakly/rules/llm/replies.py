"""From a language model's reply to a probability for each choice that it had."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.names import canonical

YES_OR_NO = ("yes", "no")
_DECORATION = r"[\s*`\"'“‘]*"
_LEAD_IN = r"(answer|class|label)\W*:|(the|this)( \w+){0,2} is( an?(?= ))?\b:?"
_PREAMBLE = re.compile(
    rf"^\s*(<think>.*?(</think>|\Z))?{_DECORATION}({_LEAD_IN})?{_DECORATION}", re.I | re.S
)


class Token(NamedTuple):
    text: str
    logprob: float
    alternatives: dict[str, float]  # the likeliest tokens in its place, with their logprobs


class Reply(NamedTuple):
    text: str
    tokens: list[Token]  # empty if the server gives no log-probabilities


def probabilities(reply: Reply, choices: Sequence[str]) -> NDArray:
    """One for each of `choices`, or all NaN if the reply is none of them."""
    spellings = [_plain(choice) for choice in choices]
    choice = _choice_in(reply.text, spellings)
    if choice is None:
        return np.full(len(choices), np.nan)
    masses = _masses(reply.tokens, spellings, choice)
    if not (np.isfinite(masses).all() and masses[choice] > 0):
        masses = np.arange(len(choices)) == choice
    return masses / masses.sum()


def _plain(text: str) -> str:
    return canonical(_PREAMBLE.sub("", text).replace("_", " "))


def _starts_with(text: str, spelling: str) -> bool:
    return text.startswith(spelling) and not text[len(spelling) : len(spelling) + 1].isalnum()


def _choice_in(text: str, spellings: Sequence[str]) -> int | None:
    """The choice that the reply opens with, unless it goes on as in "billing or bug"."""
    text = _plain(text)
    opening = [spelling for spelling in spellings if _starts_with(text, spelling)]
    if not opening:
        return None
    longest = max(opening, key=len)
    rest = re.match(r"\W*?(?:,|/|\bor\b|\band\b)\W*(.*)", text[len(longest) :])
    if rest and any(rest[1].rstrip(".") == other for other in spellings if other != longest):
        return None
    return spellings.index(longest)


def _masses(tokens: Sequence[Token], spellings: Sequence[str], choice: int) -> NDArray:
    """Follows the reply until it can mean only that choice.

    Each token that was passed over on the way gives P(the reply so far) × P(that token) to the
    choices that it could have led to, in equal parts. So names may start alike.
    """
    masses, so_far, logprob = np.zeros(len(spellings)), "", 0.0
    for token in tokens:
        if not _could_mean(so_far, spellings):  # still in a preamble
            masses, logprob = np.zeros(len(spellings)), 0.0
        for text, its_logprob in token.alternatives.items():
            if text != token.text and (meant := _could_mean(so_far + text, spellings)):
                masses[meant] += np.exp(min(logprob + its_logprob, 0)) / len(meant)
        so_far, logprob = so_far + token.text, logprob + token.logprob
        if _could_mean(so_far, spellings) == [choice]:
            break
    masses[choice] += np.exp(min(logprob, 0))
    return masses


def _could_mean(start: str, spellings: Sequence[str]) -> list[int]:
    text = _plain(start)
    longer = [at for at, each in enumerate(spellings) if text and each.startswith(text)]
    whole = None if longer else _choice_in(start, spellings)
    return longer if whole is None else [whole]
