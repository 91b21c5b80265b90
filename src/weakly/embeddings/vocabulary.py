"""How much of a text a model knows as words, and how much it can only spell out.

An English model takes "delivery" as one piece, "Lieferung" as three and "xqzvk" as five.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import constants
from weakly.base.words import LETTER, UNSPACED, simplified

_WORD = rf"{LETTER}{{2,}}|[{UNSPACED}\p{{Extended_Pictographic}}]"
_SPELT, _KNOWN = 2.0, 3.5  # letters a piece, at which a word counts for nothing and in full
_MOST_CHARACTERS = 2000  # of a text, which are enough to tell
_MULTILINGUAL = 100_000  # pieces; one language takes 30,000 to 50,000
# Common in English, and seldom words of another language.
_ENGLISH = r"(?i)\b(the|and|of|to|for|with|from|you|your|my|it|this|that|not|is|are|have|how)\b"
_FEW = 4  # texts, which say too little of a language


class Vocabulary(NamedTuple):
    split: Callable[[list[str]], list[list[int]]]  # texts into their pieces
    unknown: int | None  # the piece that stands for any other
    size: int

    @property
    def is_multilingual(self) -> bool:
        return self.size >= _MULTILINGUAL

    def familiarity(self, texts: list[str]) -> NDArray:
        """For each text, the share of its letters that are in known words. 0 if it has no word.

        The cache holds it beside the text's vector, so a change here changes the cache's format.
        """
        starts = simplified(pl.Series(texts).str.head(_MOST_CHARACTERS))
        words = starts.str.extract_all(_WORD).to_frame("word").with_row_index().explode("word")
        word = pl.col("word")  # numbers, codes and a key that is held down are none
        is_one_key = (word.str.strip_chars(word.str.head(1)) == "") & (word.str.len_chars() > 2)
        words = words.filter(~word.str.contains(r"\d"), ~is_one_key)
        if words.is_empty():
            return np.zeros(len(texts))
        # Some tokenizers know a word only with the space before it.
        pieces = self.split((" " + words["word"]).to_list())
        counts = np.array([len(each) or np.inf for each in pieces])
        letters = words["word"].str.normalize("NFD").str.len_chars().to_numpy()
        known = np.interp(letters / counts, [_SPELT, _KNOWN], [0, 1])
        known[(counts == 1) | (letters == 1)] = 1
        known[[self.unknown in each for each in pieces]] = 0
        # In bytes, since a character of Chinese says as much as several letters.
        rows, sizes = words["index"].to_numpy(), words["word"].str.len_bytes().to_numpy()
        total = np.bincount(rows, sizes, len(texts))
        return np.bincount(rows, sizes * known, len(texts)) / total.clip(1)


def seem_foreign(texts: list[str], familiarity: NDArray) -> bool:
    """Whether clearly more than a few texts are in a language that the model does not know."""
    unfamiliar = np.flatnonzero(familiarity < constants.FOREIGN_FAMILIARITY)
    # English may be unfamiliar too, for its jargon, but it keeps its "the" and "of".
    starts = pl.Series([texts[row][:_MOST_CHARACTERS] for row in unfamiliar], dtype=pl.String)
    n_words, n_english = (starts.str.count_matches(each) for each in (r"\p{L}{3,}", _ENGLISH))
    n_foreign = (n_english < n_words * constants.ENGLISH_WORD_SHARE).sum()
    return n_foreign > max(constants.FOREIGN_SHARE * len(texts) + len(texts) ** 0.5, _FEW)
