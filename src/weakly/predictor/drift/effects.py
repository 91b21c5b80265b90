"""What other cells in some columns would do to the predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.features import Encoder, TableEncoder
from weakly.predictor.predictor import AnyPredictor

_ROWS_PART = 0.1  # the rows that a class gains or loses, as a part of its size
_LEAST_ROWS, _LEAST_SHARE = 5, 0.02  # and they are five, or in a small table 2% of it
_PROBABILITY_PART = 0.25  # for a class that is ranked, though seldom or never picked
_LEAST_TOP, _TOP_PART = 30, 0.25  # rows of a list that are compared, and the part that matters


class Shortlist(NamedTuple):
    """A list of the rows that are likeliest to be one class."""

    target: int
    n_rows: int


def outcome_names(predictor: AnyPredictor) -> list[str]:
    """Of the columns of `outcomes`. With several labels a row, there is no last one."""
    return [*(f"class {name!r}" for name in predictor.classes.tolist()), "'undecided'"]


def can_try(encoder: Encoder, column: str) -> bool:
    """Embedding is dear, and a user's own transformer may refuse cells that are not the user's."""
    is_embedded = encoder.embedding is not None and column in encoder.embedding.columns
    return isinstance(encoder.transformer, TableEncoder) and not is_embedded


@dataclass
class ScoredSample:
    """Rows that are encoded at most once, so that trying other cells costs only their columns."""

    predictor: AnyPredictor
    typed: pl.DataFrame
    n_rows: int  # of the table that they were drawn from

    @cached_property
    def X(self) -> Any:
        return self.predictor.encoder(self.typed)

    @cached_property
    def proba(self) -> NDArray:
        return self.predictor.probabilities(self.X)

    def effect(self, columns: list[pl.Series], top: Shortlist | None = None) -> str | None:
        """What these columns would do in place of the rows' own, if that matters."""
        proba = self.predictor.probabilities(self._encoded({each.name: each for each in columns}))
        names = outcome_names(self.predictor)
        n, (before, after) = len(proba), map(self.predictor.outcomes, (self.proba, proba))
        sizes, new_sizes, lost, gained = (
            rows.sum(axis=0) for rows in (before, after, before & ~after, after & ~before)
        )
        parts = (gained + lost) / np.maximum(sizes, new_sizes).clip(1)
        parts[gained + lost < min(_LEAST_ROWS, 1 + _LEAST_SHARE * n)] = 0
        if parts[code := parts.argmax()] >= _ROWS_PART:
            rows = {"gain": gained[code] * self.n_rows / n, "lose": lost[code] * self.n_rows / n}
            moves = [f"{verb} {float(f'{x:.2g}'):,.0f}" for verb, x in rows.items() if x]
            return f"{names[code]} might {' and '.join(moves)} rows"
        expected = np.maximum(proba.sum(axis=0), self.proba.sum(axis=0)).clip(_LEAST_ROWS)
        parts = np.abs(proba - self.proba).sum(axis=0) / expected
        if parts[code := parts.argmax()] >= _PROBABILITY_PART:
            return f"the probabilities of {names[code]} might differ by {parts[code]:.0%}"
        if top is not None:
            size = max(round(n * top.n_rows / self.n_rows), min(_LEAST_TOP, n // 2))
            old, new = (np.argsort(-p[:, top.target])[:size] for p in (self.proba, proba))
            if (part := len(np.setdiff1d(old, new)) / size) >= _TOP_PART:
                return f"{part:.0%} of the top rows might be others"
        return None

    def _encoded(self, cells: dict[str, pl.Series]) -> Any:
        encoder, X, pieces, done = self.predictor.encoder, self.X, [], 0
        spans = [span for span in encoder.spans if span.kind != "embedding"]
        for part, span in zip(encoder.transformer.parts_, spans, strict=True):
            if span.column in cells:
                pieces += [X[:, done : span.start], part.encode(cells[span.column].to_frame())]
                done = span.stop
        pieces.append(X[:, done:])
        if sparse.issparse(X):
            return sparse.hstack([*map(sparse.csr_array, pieces)], "csr")
        return np.hstack(pieces)
