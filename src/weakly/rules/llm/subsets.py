"""Which of its choices a reply names, where it may name several or none.

A choice that is left out gets a vote against it. So a list that can't be read whole is no answer.
"""

import json
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.rules.llm.choices import Names, starts
from weakly.rules.llm.replies import Reply

_FINAL = re.compile(r"\n[*# ]*(final )?answer[* ]*:", re.I)
_JSON = re.compile(r"""(?:^|:|```\w*)\s*(\{\s*"|\[)""", re.M)
_KEY = re.compile(r"answers?|class(es)?|labels?|categor(y|ies)|topics?|tags?", re.I)
_NEGATION = re.compile(r"\b(not|no|none|never|except|exclud\w+)\b|n['’]t", re.I)
_BULLET = re.compile(r"\s*(\d+[.)]|[-*+•–—])\s+(\[x\]\s+)?(?=\S)", re.I)
_BLANK = re.compile(r"\s*(```\w*|[][]|</?\w+>)?\s*")
_NONE = re.compile(r"(none( of (these|them|the above))?( appl(y|ies))?)[*`\"' \]]*($|[.!])", re.I)
_CLOSING = r"""(?:[*`"'”’»\]} ]|</\w+>)*"""
_OPENING = r"""[*`"'“‘„«\[ ]*"""
# After a name: a remark in brackets, then perhaps a verdict, as in "bug: no".
_AFTER = re.compile(
    rf"""{_CLOSING} (?:\( (?!no\b|not\b) [^()]* \))? {_CLOSING}
    (?: (?::|->|[-–—=→])\W* (?: (?P<no>no|false|not\ applicable|n/a) | yes|true ) {_CLOSING}
    (?=$|[,;.!(]|[-–—]\ ) (?:\([^()]*\))? )?""",
    re.I | re.X,
)
_BETWEEN = re.compile(rf"(?:[,;|/&+、] ?|and\b ?|\d+[.)] )+{_OPENING}", re.I)
_END = re.compile(rf"(?:[.!:]|[-–—] ){_OPENING}")


class Subset(NamedTuple):
    choices: frozenset[int]
    is_final: bool = True


class Subsets(Names):
    gives_probabilities = False  # a list's tokens say little of the names that it leaves out

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": super().schema, "maxItems": len(self.names)}

    @property
    def longest(self) -> int:
        return len(self.names) * (super().longest + len('"", '))

    @property
    def none(self) -> str:
        """What the model is to say where no choice applies."""
        return "[]" if self.opening("none") is not None else "none"

    def answer_in(self, reply: Reply) -> Subset | None:
        text = reply.text
        text = text[max((line.end() for line in _FINAL.finditer(text)), default=0) :]
        if (value := _json_in(text)) is not None:
            found = self._in_json(value)
        else:  # a list that was cut off may lack some
            found = None if reply.is_cut_off else self._in_prose(text)
        return None if found is None else Subset(frozenset(found))

    def probabilities(self, reply: Reply) -> NDArray:
        """1 for each choice that it names and 0 for the others, or all NaN if it is no answer."""
        if (answer := self.answer_in(reply)) is None:
            return np.full(len(self.names), np.nan)
        return np.isin(np.arange(len(self.names)), list(answer.choices)).astype(float)

    def _in_json(self, value: Any) -> list[int] | None:
        """A list, an object with one under a key such as "labels", or true or false by choice."""
        if isinstance(value, dict):
            fields = [each for key, each in value.items() if _KEY.fullmatch(key)]
            fields = fields or [each for each in value.values() if isinstance(each, list)]
            if all(isinstance(each, bool) for each in value.values()):
                fields = [[key for key, each in value.items() if each]]
                if self._in_json(list(value)) is None:
                    return None
            return self._in_json(fields[0]) if len(fields) == 1 else None
        found: list[int] = []
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, str | int) or (named := self._run(str(item))) is None:
                return None
            found += named
        return found

    def _in_prose(self, text: str) -> list[int] | None:
        """Lines of names, which a heading may open and an explanation may follow."""
        found: list[int] | None = None
        for line in text.splitlines():
            if _BLANK.fullmatch(line):
                continue
            named = self._in_line(line, may_lead_in=found is None)
            if named is not None:
                found = (found or []) + named
            elif found is not None:
                is_item = _BULLET.match(line) or not re.search(r"[.:!。：]", line)
                return None if is_item else found  # such an item may be a choice misspelt
            elif not line.rstrip("* ").endswith(":") or _NEGATION.search(line):
                return None
        return found

    def _in_line(self, line: str, may_lead_in: bool) -> list[int] | None:
        # Past the bullet first, as a class may be a number.
        places = [bullet.end()] if (bullet := _BULLET.match(line)) else []
        for start in (*places, *starts(line)):
            lead_in = line[places[0] if places else 0 : start]
            if re.search(r"\w", lead_in) and (not may_lead_in or _NEGATION.search(lead_in)):
                break
            if (named := self._run(line[start:])) is not None:
                return named
        return None

    def _run(self, text: str) -> list[int] | None:
        """The names that open a text, up to its end or to a mark such as a full stop."""
        text, found, settled = self.plain(text), [], None
        while (choice := self.opening(text)) is not None:
            after = _AFTER.match(text, len(self.spellings[choice]))
            assert after
            found += [] if after["no"] else [choice]
            text = text[after.end() :]
            if not (mark := _BETWEEN.match(text)) and (mark := _END.match(text)):
                settled = list(found)
            if not (text := text[mark.end() :] if mark else text):
                return found
            if not mark:
                return settled
        return [] if not found and _NONE.match(text) else settled


def _json_in(text: str) -> Any:
    """The list or object that a reply opens with, after any lead-in. None if there is none."""
    if not (match := _JSON.search(text)):
        return None
    lead_in = text[: match.start(1)]
    if _NEGATION.search(lead_in) or re.search(
        r"\w", lead_in.rpartition(":")[2].replace("json", "")
    ):
        return None
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, match.start(1))[0]
    except (ValueError, RecursionError):
        return None
