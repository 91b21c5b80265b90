"""The meaning of a row's text, as features."""

import zlib
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import constants
from weakly.base.storage import stored
from weakly.base.words import LETTER, simplified
from weakly.embeddings import Embedder

_WORD = rf"{LETTER}*\p{{L}}{LETTER}*"  # with a letter, and perhaps digits
_CONSONANT = "[b-df-hj-np-tv-z]"
_SYLLABLES = rf"^(s?{_CONSONANT}?[hlrw]?[aeiouy]{{1,2}}([lmnrs]?{_CONSONANT}h?)?)+s?$"


@stored("Embedding", "columns embedder known_words")
@dataclass(frozen=True)
class Embedding:
    """One vector of length 1 for a row's text, which is its cells in `columns`, a line each.

    A text is unread, and gets zeros, if it is blank or gibberish: if the embedding model knows
    hardly any of it, and most of its words are neither the table's own, as "PS5" may be, nor
    pronounceable, as "kebab" is.
    """

    kind: ClassVar[str] = "embedding"
    columns: list[str]  # from the shortest to the longest, as a title comes before its article
    embedder: Embedder
    # Hashes of the words that the table's readable texts repeat. With None, as in version 2 files,
    # no text is gibberish.
    known_words: NDArray | None = field(default=None, repr=False)

    @classmethod
    def fit_encode(
        cls, columns: list[str], embedder: Embedder, frame: pl.DataFrame
    ) -> tuple[Self, NDArray]:
        embedding = cls(columns, embedder)
        vectors, familiarity = embedder.read(texts := embedding.texts(frame))
        readable = texts.filter(familiarity >= constants.GIBBERISH_FAMILIARITY).unique()
        words = _words(readable).list.unique().explode().drop_nulls()
        repeated = _hashes(words.filter(words.is_duplicated()).unique())
        embedding = replace(embedding, known_words=np.unique(repeated))
        return embedding, embedding._without_gibberish(texts, vectors, familiarity)

    @property
    def column(self) -> str:
        return self.columns[-1]

    @property
    def width(self) -> int:
        return self.embedder.width

    def encode(self, frame: pl.DataFrame) -> NDArray:
        texts = self.texts(frame)
        return self._without_gibberish(texts, *self.embedder.read(texts))

    def names(self, frame: pl.DataFrame) -> list[str]:
        return [f"meaning of {' and '.join(self.columns)}"] * self.width

    def texts(self, frame: pl.DataFrame) -> pl.Series:
        cells = zip(*(frame[name].cast(pl.String).to_list() for name in self.columns), strict=True)
        return pl.Series(["\n".join(filter(None, row)) for row in cells], dtype=pl.String)

    def _without_gibberish(
        self, texts: pl.Series, vectors: NDArray, familiarity: NDArray
    ) -> NDArray:
        rows = np.flatnonzero((familiarity < constants.GIBBERISH_FAMILIARITY) & vectors.any(axis=1))
        if self.known_words is not None and len(rows):
            words = _words(texts.gather(rows))
            counts = words.list.len().to_numpy().astype(int)
            words = words.explode().drop_nulls()
            is_known = np.isin(_hashes(words), self.known_words) | _are_pronounceable(words)
            n_known = np.bincount(np.arange(len(rows)).repeat(counts), is_known, len(rows))
            vectors[rows[n_known <= counts / 2]] = 0
        return vectors


def _words(texts: pl.Series) -> pl.Series:
    return simplified(texts).str.extract_all(_WORD)


def _are_pronounceable(words: pl.Series) -> NDArray:
    """Any word in another script is taken to be."""
    plain = words.str.normalize("NFD").str.replace_all(r"\p{M}", "")
    has_syllables = plain.str.contains(_SYLLABLES) & ~plain.str.contains("[aeiouy]{4}|q[^u]")
    return (has_syllables | ~plain.str.contains("[a-z]")).to_numpy()


def _hashes(words: pl.Series) -> NDArray:
    return np.array([zlib.crc32(word.encode()) for word in words], np.uint32)
