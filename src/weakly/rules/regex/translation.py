"""A pattern as `re` parses it, written out so that another engine matches the same texts.

There are two: Polars', which takes linear time, and `regex`, which has all that `re` has and can
be given a time limit. `re._parser` is private, so a test compares all three on generated patterns.
"""

import re
from re import _parser as sre  # type: ignore[attr-defined]
from typing import Any

from weakly.rules.regex.alphabet import Alphabet, escaped

_CATEGORIES = {
    **{sre.CATEGORY_DIGIT: r"\d", sre.CATEGORY_SPACE: r"\s", sre.CATEGORY_WORD: r"\w"},
    **{sre.CATEGORY_NOT_DIGIT: r"\D", sre.CATEGORY_NOT_SPACE: r"\S", sre.CATEGORY_NOT_WORD: r"\W"},
}
_REPEATS = {sre.MAX_REPEAT: "", sre.MIN_REPEAT: "?", sre.POSSESSIVE_REPEAT: "+"}
_CHARACTER_FLAGS = re.IGNORECASE.value | re.DOTALL.value | re.ASCII.value
_MULTILINE, _ASCII = re.MULTILINE.value, re.ASCII.value
_EMPTY_TEXT_HAS_NON_BOUNDARY = bool(re.search(r"\B", ""))  # from Python 3.14


class NeedsBacktracking(Exception):
    """Polars' engine lacks something that the pattern uses."""


class Translation:
    """Written once, with a gap for each class of characters, which a block's alphabet fills."""

    def __init__(self, tree: Any, backtracks: bool) -> None:
        self.backtracks, self._has_boundary = backtracks, False
        self._gaps: dict[tuple[str, int], str] = {}  # names, by a class's source and flags
        self._exceptions: set[str] = set()
        self._template = self._sequence(tree, tree.state.flags, is_last=True)

    def pattern(self, alphabet: Alphabet) -> str:
        return self._template % {name: alphabet.members(*gap) for gap, name in self._gaps.items()}

    def exceptions(self, alphabet: Alphabet) -> str | None:
        """A pattern that finds the texts on which Polars may differ from `re`."""
        disputed = [alphabet.disputed] if self._has_boundary and alphabet.disputed else []
        return "|".join([*sorted(self._exceptions), *disputed]) or None

    def _gap(self, source: str, flags: int) -> str:
        return f"%({self._gaps.setdefault((source, flags), str(len(self._gaps)))})s"

    def _sequence(self, items: Any, flags: int, is_last: bool = False) -> str:
        """`is_last` says that nothing in the whole pattern follows."""
        return "".join(
            self._item(operator, argument, flags, is_last and place == len(items))
            for place, (operator, argument) in enumerate(items, 1)
        )

    def _item(self, operator: Any, argument: Any, flags: int, is_last: bool) -> str:
        if operator in (sre.LITERAL, sre.NOT_LITERAL, sre.ANY, sre.IN):
            return self._gap(_source(operator, argument), flags & _CHARACTER_FLAGS)
        if operator is sre.AT:
            return self._anchor(argument, flags, is_last)
        if operator is sre.BRANCH:
            return f"(?:{'|'.join(self._sequence(each, flags, is_last) for each in argument[1])})"
        if operator is sre.SUBPATTERN:
            number, added, removed, items = argument
            flags &= ~sre.TYPE_FLAGS if added & sre.TYPE_FLAGS else ~0
            opening = "(" if number and self.backtracks else "(?:"
            return f"{opening}{self._sequence(items, (flags | added) & ~removed, is_last)})"
        if operator in _REPEATS and (self.backtracks or operator is not sre.POSSESSIVE_REPEAT):
            low, high, items = argument
            counts = f"{{{low},{'' if high == sre.MAXREPEAT else high}}}"
            return f"(?:{self._sequence(items, flags)}){counts}{_REPEATS[operator]}"
        if not self.backtracks:
            raise NeedsBacktracking
        return self._backtracking(operator, argument, flags)

    def _backtracking(self, operator: Any, argument: Any, flags: int) -> str:
        if operator in (sre.ASSERT, sre.ASSERT_NOT):
            direction, items = argument
            opening = "<" * (direction < 0) + ("=" if operator is sre.ASSERT else "!")
            return f"(?{opening}{self._sequence(items, flags)})"
        if operator is sre.ATOMIC_GROUP:
            return f"(?>{self._sequence(argument, flags)})"
        if operator is sre.GROUPREF:
            case = ("ai" if flags & _ASCII else "i") if flags & re.IGNORECASE else ""
            return f"(?{case}:\\g<{argument}>)"
        if operator is sre.GROUPREF_EXISTS:
            number, *branches = argument
            yes, no = (self._sequence(each or [], flags) for each in branches)
            return f"(?({number}){yes}|{no})"
        return {sre.FAILURE: "(?!)"}[operator]

    def _anchor(self, where: Any, flags: int, is_last: bool) -> str:
        if where in (sre.AT_BOUNDARY, sre.AT_NON_BOUNDARY):
            return self._boundary(where is sre.AT_BOUNDARY, flags)
        if where in (sre.AT_BEGINNING, sre.AT_END) and flags & _MULTILINE:
            return "(?m:^)" if where is sre.AT_BEGINNING else "(?m:$)"
        if where in (sre.AT_BEGINNING, sre.AT_BEGINNING_STRING):
            return r"\A"
        if self.backtracks:
            return r"(?=\n?\Z)" if where is sre.AT_END else r"\Z"
        if where is sre.AT_END:  # it also matches before a final line break
            if is_last:
                return r"\n?\z"
            self._exceptions.add(r"\n\z")
        return r"\z"

    def _boundary(self, is_wanted: bool, flags: int) -> str:
        if self.backtracks:
            word = self._gap(r"\w", flags & _ASCII)
            boundary = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
            if is_wanted:
                return f"(?:{boundary})"
            return f"(?!{boundary})" + r"(?!\A\Z)" * (not _EMPTY_TEXT_HAS_NON_BOUNDARY)
        if flags & _ASCII:
            self._exceptions.add("[^[:ascii:]]")
        else:
            self._has_boundary = True
        if not is_wanted:
            self._exceptions.add(r"\A\z")
        return r"\b" if is_wanted else r"\B"


def _source(operator: Any, argument: Any) -> str:
    """One character's worth of a pattern, in `re`'s syntax again."""
    if operator is sre.IN:
        return f"[{''.join(_source(*item) for item in argument)}]"
    if operator is sre.RANGE:
        return "-".join(escaped(chr(end)) for end in argument)
    if operator is sre.CATEGORY:
        return _CATEGORIES[argument]
    if operator in (sre.LITERAL, sre.NOT_LITERAL):
        character = escaped(chr(argument))
        return character if operator is sre.LITERAL else f"[^{character}]"
    return {sre.ANY: ".", sre.NEGATE: "^"}[operator]
