"""What rules that search a column of text have in common, and the simplest of them: keywords."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import WeaklyError
from weakly.base.words import LETTER, simplified, visible
from weakly.rules.cells import Cells, Frame, Searchable
from weakly.rules.regex import prefilter
from weakly.rules.regex.alphabet import Alphabet
from weakly.rules.voter import LABEL_KEYS, Voter, column_at, vote_code


class Shortlist(NamedTuple):
    """The rows on which a search could match."""

    rows: NDArray
    texts: pl.Series  # of all the block's rows
    alphabet: Alphabet
    start: int  # the block's place in the table

    def matching(self, pattern: str) -> pl.Expr:
        rows = pl.lit(pl.Series(self.rows))
        if not len(self.rows):  # which saves compiling the pattern
            return rows
        return rows.filter(pl.lit(self.texts).gather(rows).str.contains(pattern))

    def split(self, pattern: str) -> tuple["Shortlist", "Shortlist"]:
        """The rows that match, and the others."""
        found = self.texts.gather(self.rows).str.contains(pattern).fill_null(False).to_numpy()
        return self._replace(rows=self.rows[found]), self._replace(rows=self.rows[~found])


class Search(Voter):
    needs: prefilter.Needs

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.column = column_at(keys)
        self.columns = {self.column: "prose"}
        self.says = [vote_code(keys, classes)]

    def searchable(self, cells: Cells) -> Searchable:
        raise NotImplementedError

    def hits(self, shortlist: Shortlist) -> pl.Expr | NDArray:
        """The rows that match, ascending."""
        raise NotImplementedError


class Keywords(Search):
    keys = ("keywords", "column", *LABEL_KEYS)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(keys, classes)
        words = [keys["keywords"]] if isinstance(keys["keywords"], str) else keys["keywords"]
        if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
            raise WeaklyError("`keywords` must be a list of words, each in quotes.")
        limits.check("keywords in a rule", len(words))
        self.strings = words
        phrases = simplified(visible(pl.Series(words, dtype=pl.String))).str.strip_chars()
        if phrases.is_empty() or (phrases == "").any():
            raise WeaklyError("`keywords` needs one or more words, none of them blank.")
        bodies = phrases.str.escape_regex().str.replace_all(r"\s+", r"\s+")
        # Only an end that is a letter or digit can run into a neighbour: `c++` and `$5` have one.
        ends = zip(
            phrases.str.contains(f"^{LETTER}"), phrases.str.contains(f"{LETTER}$"), strict=True
        )
        self.bodies: dict[tuple[bool, bool], list[str]] = {}
        for body, guarded in zip(bodies, ends, strict=True):
            self.bodies.setdefault(guarded, []).append(body)
        longest = {max(phrase.split(), key=len, default="") for phrase in phrases}
        self.needs = prefilter.selective([longest])

    def searchable(self, cells: Cells) -> Searchable:
        return cells.for_keywords

    def hits(self, shortlist: Shortlist) -> pl.Expr:
        edge = shortlist.alphabet.polars_members(f"[^{LETTER}]")
        return shortlist.matching(
            "|".join(
                f"(?:^|{edge})" * start + f"(?:{'|'.join(bodies)})" + f"(?:{edge}|$)" * end
                for (start, end), bodies in self.bodies.items()
            )
        )


def shortlists(searches: Mapping[str, Search], frame: Frame) -> dict[str, Shortlist]:
    """Searches of one kind on one column share a scan of it."""
    groups: dict[tuple[type, str], list[str]] = {}
    for name, search in searches.items():
        groups.setdefault((type(search), search.column), []).append(name)
    lists, everywhere = {}, np.arange(frame.height, dtype=np.int32)
    for (_, column), names in groups.items():
        texts, alphabet = searches[names[0]].searchable(frame[column])
        # For one rule of keywords, the scan costs several times the search that it would spare.
        is_alone = len(names) == 1 and isinstance(searches[names[0]], Keywords)
        found = prefilter.candidates(texts, [[] if is_alone else searches[n].needs for n in names])
        for name, rows in zip(names, found, strict=True):
            lists[name] = Shortlist(
                everywhere if rows is None else rows, texts, alphabet, frame.start
            )
    return lists
