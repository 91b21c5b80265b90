"""Free text as TF-IDF of hashed terms, so that any block can be encoded without a word list."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.storage import stored
from weakly.base.words import TOKEN, simplified
from weakly.compute.threads import threaded
from weakly.features.terms import BITS, STEM, Terms, batches, spellings, terms_of

MAX_TERMS = 2**17


def tokenised(texts: pl.Series) -> list[Terms]:
    return list(threaded(partial(terms_of, stems=True), batches(texts)))


def document_counts(found: Iterable[Terms]) -> sparse.csr_array:
    """How many of the texts hold each bucket, as one sparse row. Adds up over blocks."""
    held = np.concatenate([_distinct(each.row, each.bucket, BITS)[1] for each in found])
    buckets, counts = np.unique(held, return_counts=True)
    return sparse.csr_array((counts, buckets, [0, len(buckets)]), shape=(1, 2**BITS))


def _distinct(row: NDArray, column: NDArray, bits: int) -> tuple[NDArray, NDArray, NDArray]:
    """The distinct (row, column) in order, and how often each occurs. Columns are below 2**bits."""
    fits = int(row.max(initial=0)).bit_length() + bits <= 32  # which sorts twice as fast
    key: NDArray = row.astype(np.uint32 if fits else np.uint64)
    key = key << bits | column
    key.sort()
    changes = np.ones(len(key) + 1, bool)
    np.not_equal(key[1:], key[:-1], out=changes[1:-1])
    bounds = changes.nonzero()[0]
    key = key.take(bounds[:-1])
    return key >> bits, (key & (2**bits - 1)).astype(np.int32), bounds[1:] - bounds[:-1]


@stored("Text", "column buckets idf stems")
@dataclass(frozen=True)
class Text:
    """One column of text. Each row is scaled to length 1."""

    kind: ClassVar[str] = "text"
    column: str
    buckets: NDArray
    idf: NDArray
    stems: bool = False  # version 1 files have none

    @classmethod
    def fit(cls, column: str, counts: sparse.csr_array, n_rows: int) -> "Text":
        # A term seen once can only be memorised, unless the table is too small to repeat any.
        usable = np.flatnonzero(counts.data >= (2 if n_rows > 200 else 1))
        kept = usable[np.lexsort((counts.indices[usable], -counts.data[usable]))][:MAX_TERMS]
        idf = np.log((1 + n_rows) / (1 + counts.data[kept])) + 1
        return cls(column, counts.indices[kept].astype(np.int32), idf.astype(np.float32), True)

    @property
    def width(self) -> int:
        return len(self.buckets)

    def encode(self, frame: pl.DataFrame) -> sparse.csr_array:
        texts = batches(frame[self.column])
        return _stacked(list(threaded(self._encode_batch, texts)))

    def encode_terms(self, found: Iterable[Terms]) -> sparse.csr_array:
        """The same, for texts that are already tokenised."""
        return _stacked(list(threaded(self._tf_idf, found)))

    def names(self, frame: pl.DataFrame) -> list[str]:
        """Each feature's term as it occurs in `frame`, or "" where it doesn't."""
        names = [""] * self.width
        for batch in batches(frame[self.column])[::-1]:
            places, features = self._look_up(terms_of(batch, self.stems).bucket)
            features, first = np.unique(features, return_index=True)
            spelt = spellings(batch, self.stems)
            for feature, place in zip(features.tolist(), places[first].tolist(), strict=True):
                names[feature] = spelt[place]
        return names

    def aliases(self, texts: pl.Series) -> pl.DataFrame:
        """The `word` of each `row` that a `name` stands for: a stem (refu…) or a shape (00000)."""
        tokens = simplified(texts).str.extract_all(TOKEN)
        words, word = tokens.to_frame("word").with_row_index("row").explode("word"), pl.col("word")
        stems = words.filter(word.str.len_chars() >= STEM)
        shapes = words.filter(word.str.contains(r"\d"))
        return pl.concat(
            [
                stems.with_columns(name=word.str.head(STEM) + "…"),
                shapes.with_columns(name=word.str.replace_all(r"\d", "0")),
            ]
        )

    def _terms(self, batch: pl.Series) -> Terms:
        return terms_of(batch, self.stems)

    def _encode_batch(self, batch: pl.Series) -> sparse.csr_array:
        return self._tf_idf(self._terms(batch))

    def _tf_idf(self, terms: Terms) -> sparse.csr_array:
        places, features = self._look_up(terms.bucket)
        row, feature, counts = _distinct(
            terms.row.take(places), features, (self.width - 1).bit_length()
        )
        indptr = row.searchsorted(np.arange(terms.n_rows + 1, dtype=row.dtype)).astype(np.int32)
        values = (1 + np.log(counts.astype(np.float32))) * self.idf.take(feature)
        sizes = indptr[1:] - indptr[:-1]
        lengths = np.sqrt(np.add.reduceat(values * values, indptr[:-1][sizes > 0]))
        values /= lengths.repeat(sizes[sizes > 0])
        return sparse.csr_array((values, feature, indptr), shape=(terms.n_rows, self.width))

    def _look_up(self, buckets: NDArray) -> tuple[NDArray, NDArray]:
        """The places of the buckets that are features, and those features."""
        bits, before, feature_at = self._index
        word = (buckets >> 5).astype(np.intp)
        from_here = bits.take(word) >> (buckets & 31)
        places = (from_here & 1).astype(bool).nonzero()[0]
        rank = before.take(word.take(places) + 1) - np.bitwise_count(from_here.take(places))
        return places, feature_at.take(rank)

    @cached_property
    def _index(self) -> tuple[NDArray, NDArray, NDArray]:
        """A bit for each bucket, the bits set before each word of them, and features by rank.

        At 1.5 MB it stays in the processor's cache, where a plain table of 16 MB would not.
        """
        bits = np.zeros(2**BITS // 32, np.uint32)
        np.bitwise_or.at(bits, self.buckets >> 5, np.uint32(1) << (self.buckets & 31).astype("u4"))
        before = np.concatenate([[0], np.bitwise_count(bits).cumsum()]).astype(np.int32)
        return bits, before, self.buckets.argsort().astype(np.uint32)


def _stacked(matrices: list[sparse.csr_array]) -> sparse.csr_array:
    return matrices[0] if len(matrices) == 1 else sparse.vstack(matrices, "csr")
