"""Which rows a prompt asks about, when it can't ask about all.

The choice depends on the rows' cells alone: not on their order, the prompt or other rules. So
editing any of those costs no new choice, and a larger budget only adds rows.
"""

import hashlib
import heapq
import json
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.words import TOKEN, simplified

POOL = 3000  # distinct rows, drawn by their hashes, from which to choose
_MOST_CHARACTERS = 8000  # of a cell


def cells_for_prompt(texts: list[pl.Series]) -> pl.DataFrame:
    cut = (each.fill_null("").str.strip_chars().str.head(_MOST_CHARACTERS) for each in texts)
    return pl.DataFrame({str(place): each for place, each in enumerate(cut)})


def cell_hashes(cells: pl.DataFrame) -> NDArray:
    """The same on any machine, as model files hold them."""
    digests = (hashlib.sha256(json.dumps(row).encode()).digest()[:8] for row in cells.iter_rows())
    return np.frombuffer(b"".join(digests), "<u8")


@dataclass(frozen=True)
class RowPool:
    """The distinct rows with the lowest hashes, which are a random sample. Blocks' pools add."""

    rows: pl.DataFrame  # the cells, `hash` and `copies`, in the order of the hashes
    size: int

    @classmethod
    def of(cls, cells: pl.DataFrame, budget: int) -> "RowPool":
        cells = cells.filter(pl.any_horizontal(pl.all() != ""))
        rows = cells.with_columns(hash=pl.Series(cell_hashes(cells)), copies=pl.lit(1, pl.Int64))
        return cls(rows.clear(), max(POOL, budget + 1)) + cls(rows, 0)

    def __add__(self, other: "RowPool") -> "RowPool":
        rows = pl.concat([self.rows, other.rows])
        rows = rows.group_by(pl.exclude("copies")).agg(pl.sum("copies"))
        return RowPool(rows.sort("hash").head(self.size), self.size)

    def choose(self, budget: int) -> pl.DataFrame:
        """The cells of up to `budget` rows."""
        cells = self.rows.drop("hash", "copies")
        if budget >= min(len(cells), POOL):
            return cells.head(budget)
        texts = cells.head(POOL).select(pl.concat_str(pl.all(), separator=" ")).to_series()
        return cells[_representatives(texts, self.rows["copies"].to_numpy()[:POOL], budget)]


def _representatives(texts: pl.Series, copies: NDArray, count: int) -> list[int]:
    """Greedy facility location: maximises Σᵢ copiesᵢ · max over chosen j of cosine(i, j).

    A row's gain only falls as others are chosen, so a stale gain bounds it (Minoux's lazy greedy).
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = simplified(texts).str.extract_all(TOKEN).to_list()
    tfidf = TfidfVectorizer(analyzer=lambda each: each or [""], sublinear_tf=True, dtype=np.float32)
    vectors = tfidf.fit_transform(words)
    cosines = (vectors @ vectors.T).toarray()
    nearest = np.zeros(len(texts), np.float32)
    bounds = [(-np.inf, row) for row in range(len(texts))]
    chosen: list[int] = []
    while len(chosen) < count:
        _, row = heapq.heappop(bounds)
        loss = -float((cosines[row] - nearest).clip(0) @ copies)
        if bounds and (loss, row) > bounds[0]:
            heapq.heappush(bounds, (loss, row))
        else:
            chosen.append(row)
            np.maximum(nearest, cosines[row], out=nearest)
    return chosen
