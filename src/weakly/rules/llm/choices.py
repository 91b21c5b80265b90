"""Which of its choices a reply names, and with what probability for each."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.names import canonical
from weakly.rules.llm.replies import Reply, Token, tokens_from

YES_OR_NO = ("yes", "no")
_MOST_LEAD_INS = 30  # each mark and space counts as one
_ANSWER = r"answer|class|label|category"
_LEAD_IN = re.compile(
    r"""```\w*\n | [\s*_`"'“‘„«\[(\#>•] | <\w+> | \\boxed\{ | \\text\{  # decoration
    | [-+–—]\s | \d+[.)]\s  # a bullet or a number
    | (i\ think\ )?((the|this|it)(\ \w+){0,3}?\ (is|belongs\ (to|in))\b:? | it['’]s\b)
    | (an?|about)\s
    | (?![^:\n]*(\bnot|n['’]t|\breason\w*)\b)  # then any few words up to "as" or a colon
      ([\w '’]{0,30}(classif|categori|label)[\w ]{0,30}?\ as\b:? | \w[\w ,.!'’*]{0,60}[:：])""",
    re.I | re.X,
)
_LAST_LINE = re.compile(rf"\n[*# ]*(final )?({_ANSWER})[* ]*:(?=\s*.*\Z)", re.I)
_JSON = re.compile(r"""([^{]*([:\n]|```\w*))? *\{\s*["']""")
_FIELD = re.compile(
    r"""["'](\w[^"']*)["'] \s*:\s* (?:\[\s*(?=[^,]*\]))?  # a value may be in a list of one
    ("(?:[^"\\]|\\.)*" | '[^']*' | [\w.+-]+(?=\s*[,}\]]))""",
    re.X,
)
_ANOTHER = re.compile(r"\W*?(?:,|/|\bor\b|\band\b|-|\d\.)\W*(.*)")
_DENIED = re.compile(
    r"""[*`"' ]* ( \? | (is|does)(n['’]t|\ not)\b | (:|->|[-–—=→])\W*(no|false)\W*([\n,;]|$) )""",
    re.I | re.X,
)
_WAVERS = re.compile(r"\b(hm+|wait|actually|let me|on second thought)\b", re.I)
_FULL_STOP = re.compile(r"""[*`"']*([.!\n]| [-–—(])""")


class Answer(NamedTuple):
    choice: int
    start: int  # of its name in the reply's text
    is_final: bool = True  # False if the reply was cut off where it might have turned


class Names:
    """The choices that a model is given, and what an answer with one of them takes."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.reads_loosely = len(set(map(_loose, names)) - {""}) == len(names)  # not US and us
        self.spellings = [self.plain(name) for name in names]

    @property
    def schema(self) -> dict[str, Any]:
        """Of an answer in JSON."""
        return {"type": "string", "enum": self.names}

    @property
    def longest(self) -> int:
        """The most bytes in an answer."""
        return max(len(name.encode()) for name in self.names)

    def plain(self, text: str) -> str:
        return _loose(text) if self.reads_loosely else " ".join(text.split())

    def opening(self, text: str) -> int | None:
        """The choice with the longest name that opens a plain text."""
        found = [
            name
            for name in self.spellings
            if text.startswith(name) and not re.match(r"[^\W_]|\.0*[1-9]", text[len(name) :])
        ]
        return self.spellings.index(max(found, key=len)) if found else None


class Choices(Names):
    gives_probabilities = True

    def answer_in(self, reply: Reply) -> Answer | None:
        if _JSON.match(reply.text):
            return self._in_json(reply.text)
        return self._in_prose(reply.text, reply.is_cut_off)

    def probabilities(self, reply: Reply) -> NDArray:
        """One for each choice, or all NaN if the reply is none of them."""
        if (answer := self.answer_in(reply)) is None:
            return np.full(len(self.names), np.nan)
        tokens = tokens_from(len(reply.text[: answer.start].encode()), reply.tokens)
        with np.errstate(all="ignore"):
            masses = self._masses(tokens, answer.choice)
        if not (np.isfinite(masses).all() and masses[answer.choice] > 0):
            masses = np.arange(len(self.names)) == answer.choice
        return masses / masses.sum()

    def _in_json(self, text: str) -> Answer | None:
        """The only choice among the values, of which those under a key such as "label" go first."""
        fields = list(_FIELD.finditer(text))
        keyed = [field for field in fields if re.fullmatch(_ANSWER, field[1], re.I)]
        starts = {}
        for field in keyed or fields:
            if (value := self.plain(_unquoted(field[2]))) in self.spellings:
                starts[self.spellings.index(value)] = field.start(2) + (field[2][0] in "\"'")
        return Answer(*starts.popitem()) if len(starts) == 1 else None

    def _in_prose(self, text: str, is_cut_off: bool) -> Answer | None:
        """The first name that ends a clause, or else the first that opens one.

        Lead-ins are skipped one at a time, as a class's own name may look like one.
        """
        first = None
        for start in starts(text):
            plain = self.plain(text[start:])
            if (choice := self.opening(plain)) is None:
                continue
            length = len(self.spellings[choice])
            rest = re.sub(r"<[^<>]*>", "", plain[length:])
            if self._lists_another(rest, choice) or _DENIED.match(text, start + length):
                return None
            if is_cut_off:  # it may be reasoning, as in "First guess: billing. But"
                is_final = bool(_FULL_STOP.match(text, start + length)) and not _WAVERS.search(rest)
                return None if re.search(r"\w", text[:start]) else Answer(choice, start, is_final)
            may_be_bullet = re.fullmatch(r"\d+\.", plain[: length + 1])
            if not re.search(r"\w", rest) or (re.match(r"\W*[.,!]", rest) and not may_be_bullet):
                return Answer(choice, start)
            first = first or Answer(choice, start)
        return first

    def _lists_another(self, rest: str, choice: int) -> bool:
        """As after "billing" in "billing or bug", but not after "yes" in "yes, no doubt"."""
        listed = _ANOTHER.match(rest)
        if not listed or (other := self.opening(listed[1])) in (None, choice):
            return False
        return not re.match(r" (?!or\b|and\b)[^\W\d]", listed[1][len(self.spellings[other]) :])

    def _masses(self, tokens: Sequence[Token], choice: int) -> NDArray:
        """Follows the name's tokens until they can mean only that choice.

        Each token that was passed over on the way gives P(the name so far) × P(that token) to the
        choices that it could have led to, in equal parts. So names may start alike.
        """
        masses, so_far, reach = np.zeros(len(self.names)), b"", 1.0
        rivals = [other for other in range(len(self.names)) if other != choice]
        for token in tokens:
            own, step = np.exp(min(token.logprob, 0)), np.zeros(len(self.names))
            for text, logprob in token.alternatives:
                # llama.cpp spells the token that ends a reply as nothing.
                if meant := self._could_mean(so_far + (text or b"\0")):
                    step[meant] += np.exp(min(logprob, 0)) / len(meant)
            scale = 1.0
            listed = [logprob for _, logprob in token.alternatives]
            if token.logprob < max(listed, default=-np.inf):
                # A constraint forced this token, and servers give the probabilities from before it.
                least = np.exp(min(listed))
                if own <= least or not step[rivals].any():  # the list ends too soon to compare
                    unlisted = [other for other in rivals if not step[other]]
                    step[unlisted] = min(own, least) / 2  # halfway to the most that they can be
                scale = 1 / (own + step.sum())
            masses += reach * scale * step
            so_far, reach = so_far + token.text, reach * scale * own
            rivals = [other for other in self._could_mean(so_far) if other != choice]
            if not rivals:
                break
        masses[choice] += reach
        return masses

    def _could_mean(self, start: bytes) -> list[int]:
        """The choices whose names may start so. It may end inside a character."""
        spelt = start.decode(errors="surrogateescape")
        for text in map(self.plain, (spelt, spelt.lstrip(" \n*`\"'"))):
            head = text.encode(errors="surrogateescape")
            longer = [
                at for at, name in enumerate(self.spellings) if name.encode().startswith(head)
            ]
            if head and longer:
                return longer
            if (whole := self.opening(text)) is not None:
                return [whole]
        return []


def _loose(text: str) -> str:
    return canonical(text.replace("_", " "))


def _unquoted(value: str) -> str:
    try:
        return json.loads(value, strict=False) if value[0] == '"' else value.strip("'")
    except ValueError:
        return value


def starts(text: str) -> Iterator[int]:
    """Where a name may stand: after a closing "Answer:", at the start, and after each lead-in."""
    for start in (*(line.end() for line in _LAST_LINE.finditer(text)), 0):
        for _ in range(_MOST_LEAD_INS):
            if not text[start : start + 1].isspace():
                yield start
            if not (lead_in := _LEAD_IN.match(text, start)):
                break
            start = lead_in.end()
