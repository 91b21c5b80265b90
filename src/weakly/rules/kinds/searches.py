"""What rules that search a column of text have in common, and the simplest of them: keywords."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import regex
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import WeaklyError
from weakly.base.words import LETTER, simplified, visible
from weakly.rules.cells import Frame, LazyColumn, Searchable, Shortlist
from weakly.rules.regex import prefilter
from weakly.rules.vote_column import VoteColumn
from weakly.rules.voter import LABEL_KEYS, Span, Voter, column_at, vote_code

_LETTER = re.sub(r"\\x\{(\w{4})\}", r"\\u\1", LETTER)  # as the `regex` module spells it
_SPACES = regex.compile(r"\p{White_Space}+")  # Polars' \s


class Search(Voter):
    """Its `vote` gives the rows that match, ascending, from among those on its shortlist."""

    needs_label = True
    needs: prefilter.Needs

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.column = column_at(keys)
        self.columns = {self.column: "prose"}
        self.says = [vote_code(keys, classes)]

    def searchable(self, cells: LazyColumn) -> Searchable:
        return cells.for_patterns

    def as_column(self, votes: NDArray, height: int) -> VoteColumn:
        return VoteColumn(votes.astype(np.int32), np.full(len(votes), self.says[0], np.int16))


class Keywords(Search):
    keys = ("keywords", "column", *LABEL_KEYS)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(keys, classes)
        words = [keys["keywords"]] if isinstance(keys["keywords"], str) else keys["keywords"]
        if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
            raise WeaklyError("`keywords` must be a list of words, each in quotes.")
        limits.check("keywords in a rule", len(words))
        self.strings = self.keywords = words
        phrases = simplified(visible(pl.Series(words, dtype=pl.String))).str.strip_chars()
        self.phrases = phrases.to_list()
        if not (self.phrases and all(self.phrases)):
            raise WeaklyError("`keywords` needs one or more words, none of them blank.")
        self.bodies: dict[tuple[bool, bool], list[str]] = {}
        for phrase in self.phrases:
            # Only an end that is a letter or digit can run into a neighbour: `c++` has one.
            guarded = _is_letter(phrase[0]), _is_letter(phrase[-1])
            body = r"\s+".join(_SPACES.split(pl.escape_regex(phrase)))
            self.bodies.setdefault(guarded, []).append(body)
        longest = {max(phrase.split(), key=len, default="") for phrase in self.phrases}
        self.needs = prefilter.selective([longest])

    def searchable(self, cells: LazyColumn) -> Searchable:
        return cells.for_keywords

    def vote(self, frame: Frame) -> pl.Expr:
        shortlist = frame.shortlists[self]
        edge = shortlist.column.alphabet.polars_members(f"[^{LETTER}]")
        return shortlist.matching(
            "|".join(
                f"(?:^|{edge})" * start + f"(?:{'|'.join(bodies)})" + f"(?:{edge}|$)" * end
                for (start, end), bodies in self.bodies.items()
            )
        )

    def spans(self, text: str) -> list[Span]:
        pieces = list(text.lower())
        if not text.isascii():  # which needs no more, and is spared the time
            pieces = simplified(visible(pl.Series(list(text)))).to_list()
        plain, origin = "".join(pieces), np.repeat(np.arange(len(text)), [len(p) for p in pieces])
        present = [phrase for phrase in self.phrases if phrase.split()[0] in plain]
        found = (match for phrase in present for match in _whole(phrase).finditer(plain))
        return [(int(origin[match.start()]), int(origin[match.end() - 1]) + 1) for match in found]


@lru_cache(maxsize=4096)
def _is_letter(character: str) -> bool:
    return pl.Series([character]).str.contains(LETTER).item()


def _whole(keyword: str) -> regex.Pattern[str]:
    within_a_word = rf"(?<={_LETTER})(?={_LETTER})"
    body = r"\s+".join(map(regex.escape, keyword.split()))
    return regex.compile(rf"(?!{within_a_word}){body}(?!{within_a_word})", regex.V1)


def shortlists(frames: Mapping[Voter, Frame]) -> dict[Search, Shortlist]:
    """Searches of one kind on one column share a scan of it."""
    groups: dict[tuple[type, LazyColumn], list[Search]] = {}
    for voter, frame in frames.items():
        if isinstance(voter, Search):
            groups.setdefault((type(voter), frame[voter.column]), []).append(voter)
    lists = {}
    for (kind, cells), searches in groups.items():
        frame = frames[searches[0]]
        everywhere = np.arange(frame.height, dtype=np.int32)
        column = searches[0].searchable(cells)
        # For one rule of keywords, the scan costs several times the search that it would spare.
        is_alone = len(searches) == 1 and kind is Keywords
        wishes = [[] if is_alone else each.needs for each in searches]
        for search, rows in zip(searches, prefilter.candidates(column.texts, wishes), strict=True):
            lists[search] = Shortlist(everywhere if rows is None else rows, column, frame.start)
    return lists
