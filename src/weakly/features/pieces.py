"""Free text as TF-IDF of an embedding model's word pieces: the features of a fast model."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import constants
from weakly.base.storage import stored
from weakly.base.words import LETTER
from weakly.embeddings import Tokenizer
from weakly.features.terms import Terms, batches
from weakly.features.text import Text, document_counts

COMMON_PIECES = 2**15  # vocabularies list the commonest first; an English one has about so many


@stored("Pieces", "column buckets idf tokenizer")
@dataclass(frozen=True)
class Pieces(Text):
    """Its `buckets` are the pieces' own numbers."""

    tokenizer: Tokenizer = field(kw_only=True)

    @classmethod
    def of(cls, texts: pl.Series, tokenizer: Tokenizer, with_unseen: bool) -> Self:
        """The pieces of `texts`, and perhaps the common ones that only other texts may have."""
        counts = document_counts(map(partial(_pieces, tokenizer), batches(texts)))
        pieces = np.union1d(counts.indices, np.arange(min(len(tokenizer), COMMON_PIECES)))
        pieces = pieces if with_unseen else counts.indices
        pieces = pieces[[bool(each) for each in tokenizer.spelt(pieces.tolist())]]
        held = counts[:, pieces].toarray()[0].clip(constants.RAREST_PIECE)
        idf = np.log(1 + len(texts) / held)
        return cls(texts.name, pieces.astype(np.int32), idf.astype("f4"), tokenizer=tokenizer)

    @cached_property
    def spellings(self) -> pl.Series:
        return pl.Series(self.tokenizer.spelt(self.buckets.tolist()), dtype=pl.String)

    def names(self, frame: pl.DataFrame) -> list[str]:
        """A piece that goes on with a word is named as in "…ing"."""
        return self.spellings.str.replace(rf"^({LETTER})", "…$1").str.strip_chars().to_list()

    def aliases(self, texts: pl.Series) -> pl.DataFrame:
        """The `word` of each `row` that each piece is part of."""
        tokens = texts.str.extract_all(rf"{LETTER}+(?:['’]{LETTER}+)*")
        words = tokens.to_frame("word").with_row_index("row").explode("word").drop_nulls()
        # Some tokenizers know a word only with the space before it.
        found = self.tokenizer((" " + words["word"]).to_list())
        places, features = self._look_up(np.fromiter(chain.from_iterable(found), np.uint32))
        words = words[np.arange(len(found)).repeat([*map(len, found)])[places]]
        names = pl.Series(self.names(words), dtype=pl.String).gather(features)
        return words.with_columns(pl.col("word").str.to_lowercase(), name=names)

    def _terms(self, batch: pl.Series) -> Terms:
        return _pieces(self.tokenizer, batch)


def _pieces(tokenizer: Tokenizer, batch: pl.Series) -> Terms:
    found = tokenizer(batch.fill_null("").to_list())
    row: NDArray = np.arange(len(found), dtype=np.uint16).repeat([*map(len, found)])
    return Terms(len(found), row, np.fromiter(chain.from_iterable(found), np.uint32, len(row)))
