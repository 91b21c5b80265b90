"""Free text as TF-IDF of hashed terms, so that any block can be encoded without a word list."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.storage import stored
from weakly.words import TOKEN, simplified

BITS = 22
MAX_TERMS = 2**17
_START = "^^"  # stands before a text's first word, and is no token itself


class _Terms(NamedTuple):
    """Every occurrence of a term: one word (`first` is -1), or two in a row."""

    row: NDArray
    bucket: NDArray
    first: NDArray
    second: NDArray
    words: pl.Series


def _terms(texts: pl.Series) -> _Terms:
    tokens = simplified(texts.cast(pl.String).fill_null("")).str.extract_all(TOKEN)
    lengths = tokens.list.len().to_numpy().astype(np.int64)
    flat = tokens.filter(lengths > 0).explode().drop_nulls()
    distinct = flat.unique()
    word = flat.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
    row = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)

    # A number's shape (00000) says more than its digits, which seldom come again.
    has_digit = distinct.str.contains(r"\d").to_numpy()
    shapes = distinct.filter(has_digit).str.replace_all(r"\d", "0")
    words = pl.concat([distinct, shapes, pl.Series([_START])])
    numeric = has_digit[word]
    shape = (len(distinct) - 1 + has_digit.cumsum(dtype=np.int32))[word[numeric]]
    previous = np.roll(word, 1)
    previous[np.diff(row, prepend=-1) > 0] = len(words) - 1

    second = np.concatenate([word, shape, word])
    first = np.concatenate([np.full(len(second) - len(word), -1, np.int32), previous])
    # CRC-32 is the same in every process and version, which Polars' own hash is not.
    hashes = np.array([*map(zlib.crc32, words.cast(pl.Binary).to_list()), 0], dtype=np.uint32)
    mixed = (hashes[first] * np.uint32(0x85EBCA6B) + hashes[second]) * np.uint32(0x9E3779B1)
    bucket = (mixed >> (32 - BITS)).astype(np.int32)
    return _Terms(np.concatenate([row, row[numeric], row]), bucket, first, second, words)


def _counts(row: NDArray, column: NDArray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(row), np.float32), (row, column)), shape=shape)


def document_counts(texts: pl.Series) -> sparse.csr_array:
    """How many of the texts hold each bucket, as one sparse row. Adds up over blocks."""
    terms = _terms(texts)
    held = _counts(terms.row, terms.bucket, (len(texts), 2**BITS)).indices
    buckets, counts = np.unique(held, return_counts=True)
    return sparse.csr_array((counts, buckets, [0, len(buckets)]), shape=(1, 2**BITS))


@stored("Text", "column", "buckets", "idf")
@dataclass(frozen=True)
class Text:
    """One column of text. Each row is scaled to length 1."""

    column: str
    buckets: NDArray
    idf: NDArray

    @classmethod
    def fit(cls, column: str, counts: sparse.csr_array, n_rows: int) -> "Text":
        # A term seen once can only be memorised, unless the table is too small to repeat any.
        usable = np.flatnonzero(counts.data >= (2 if n_rows > 200 else 1))
        kept = usable[np.lexsort((counts.indices[usable], -counts.data[usable]))][:MAX_TERMS]
        idf = np.log((1 + n_rows) / (1 + counts.data[kept])) + 1
        return cls(column, counts.indices[kept].astype(np.int32), idf.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.buckets)

    def encode(self, texts: pl.Series) -> sparse.csr_array:
        terms = _terms(texts)
        feature = self._features(terms)
        known = feature >= 0
        matrix = _counts(terms.row[known], feature[known], (len(texts), self.width))
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix

    def names(self, texts: pl.Series) -> list[str]:
        """Each feature's term as it occurs in `texts`, or "" where it doesn't."""
        terms = _terms(texts)
        names, words = [""] * self.width, terms.words.to_list()
        for feature, at in zip(*np.unique(self._features(terms), return_index=True), strict=True):
            if feature >= 0:
                pair = [words[i] for i in (terms.first[at], terms.second[at]) if i >= 0]
                names[feature] = " ".join(pair).replace(_START, "(start)")
        return names

    def _features(self, terms: _Terms) -> NDArray:
        place = np.zeros(2**BITS, np.int32)
        place[self.buckets] = np.arange(1, self.width + 1)
        return place[terms.bucket] - 1
