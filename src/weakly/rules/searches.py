"""Rules that search a column of text: keywords and patterns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.errors import WeaklyError, warn
from weakly.rules import patterns, prefilter
from weakly.rules.voters import LABEL_KEYS, Voter, text_at, vote_code
from weakly.tables import kind_of
from weakly.words import simplified


class Shortlist(NamedTuple):
    """The rows on which a search could match."""

    rows: NDArray
    texts: pl.Series  # of all the rows
    letters: str | None

    def matching(self, pattern: str) -> pl.Expr | NDArray:
        if not len(self.rows):
            return self.rows
        rows = pl.lit(pl.Series(self.rows))
        texts = pl.lit(self.texts).gather(rows)
        return rows.filter(texts.str.contains(patterns.narrowed(pattern, self.letters)))


class Search(Voter):
    needs: prefilter.Needs

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        if keys.get("column") is None:
            raise WeaklyError("it has no `column` to search. Name one here, or for all rules.")
        self.column = text_at(keys, "column")
        self.columns = {self.column: "prose"}
        self.says = [vote_code(keys, classes)]

    def prepared(self, texts: pl.Series) -> pl.Series:
        """The text to search. Rules of one kind on one column share it."""
        return texts

    def hits(self, shortlist: Shortlist, first_row: int) -> pl.Expr | NDArray:
        """The rows that match."""
        raise NotImplementedError


class Keywords(Search):
    keys = ("keywords", "column", *LABEL_KEYS)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(keys, classes)
        words = [keys["keywords"]] if isinstance(keys["keywords"], str) else keys["keywords"]
        if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
            raise WeaklyError("`keywords` must be a list of words, each in quotes.")
        self.strings = words
        phrases = simplified(pl.Series(words, dtype=pl.String)).str.strip_chars()
        self.pattern = patterns.keywords_pattern(phrases)
        longest = {max(phrase.split(), key=len, default="") for phrase in phrases}
        self.needs = prefilter.selective([longest])

    def prepared(self, texts: pl.Series) -> pl.Series:
        return simplified(texts)

    def hits(self, shortlist: Shortlist, first_row: int) -> pl.Expr | NDArray:
        return shortlist.matching(self.pattern)


class Pattern(Search):
    keys = ("pattern", "column", *LABEL_KEYS)

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(keys, classes)
        pattern = patterns.composed(text_at(keys, "pattern"))
        self.fast = patterns.for_polars(pattern)
        if self.fast is None:
            self.slow = patterns.for_python(pattern)
            warn(
                f"Rule {keys['name']!r} runs on a slower path, row by row in Python: its pattern "
                "uses look-around, a back-reference or something else that Polars lacks."
            )
        self.needs = prefilter.needs_of(pattern)

    def hits(self, shortlist: Shortlist, first_row: int) -> pl.Expr | NDArray:
        if self.fast is not None:
            return shortlist.matching(self.fast)
        found = []
        for row, text in zip(shortlist.rows, shortlist.texts.gather(shortlist.rows), strict=True):
            try:
                if text is not None and self.slow.search(text, timeout=patterns.SECONDS_A_ROW):
                    found.append(row)
            except TimeoutError:
                raise WeaklyError(
                    f"its pattern took over {patterns.SECONDS_A_ROW:g} seconds on row "
                    f"{first_row + row + 1}. Avoid nested repeats such as (a+)+."
                ) from None
        return np.array(found, dtype=int)


def shortlists(searches: Mapping[int, Search], frame: pl.DataFrame) -> dict[int, Shortlist]:
    groups: dict[tuple[type, str], list[int]] = {}
    for j, search in searches.items():
        groups.setdefault((type(search), search.column), []).append(j)
    lists, everywhere = {}, np.arange(frame.height)
    for (_, column), group in groups.items():
        if kind_of(frame[column].dtype) == "other":
            raise WeaklyError(f"Column {column!r} holds {frame[column].dtype}: no text to search.")
        texts = searches[group[0]].prepared(frame[column].cast(pl.String))
        letters = patterns.letters_in(texts)
        found = prefilter.candidates(texts, [searches[j].needs for j in group])
        for j, rows in zip(group, found, strict=True):
            lists[j] = Shortlist(everywhere if rows is None else rows, texts, letters)
    return lists
