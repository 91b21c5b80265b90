"""From votes and weights to probabilities, a run of rows at a time.

Weights are columns × classes, or one number a column, which goes to the class that the column
names; that form stays small at thousands of classes. Scores are laid out classes × rows, because
NumPy is slow at reducing over a short last axis.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.votes import VoteSchema
from weakly.votes.schema import places

TINY = 1e-12
MAX_TABLE = 1 << 20  # the most cells, columns × classes, that are worth keeping apart
_CELLS_AT_ONCE = 1 << 17  # of scores: they then stay in the processor's cache
_FEW_CLASSES = 3  # up to here, SciPy multiplies faster by one class at a time


class Scorer(NamedTuple):
    """A class's score is its intercept plus a weight for each vote cast."""

    label: NDArray  # per column, the class that it names
    weights: NDArray
    intercept: NDArray
    uncovered: NDArray | None = None  # the scores of a row with no vote, if not the intercept
    # Functions of the votes and their strengths, if some have any.
    grading: Any = None  # gives the votes, each with a factor on its weight
    pool: Any = None  # gives scores to add

    def times(self, factor: float) -> "Scorer":
        return Scorer(self.label, factor * self.weights, factor * self.intercept)

    def plus(self, other: "Scorer") -> "Scorer":
        weights = other.weights
        if self.weights.ndim == 2:
            weights = as_table(weights, self.label, len(self.intercept))
        return self._replace(
            weights=self.weights + weights, intercept=self.intercept + other.intercept
        )

    def levelled(self) -> "Scorer":
        """The same probabilities, with no weights for the first class, which saves its products."""
        if self.weights.ndim == 1 and len(self.intercept) > _FEW_CLASSES:
            return self
        table = as_table(self.weights, self.label, len(self.intercept))
        return self._replace(weights=table - table[:, :1])

    def shifted(self, shift: NDArray) -> "Scorer":
        """With `shift` added to the scores of every row."""
        uncovered = None if self.uncovered is None else self.uncovered + shift
        return self._replace(intercept=self.intercept + shift, uncovered=uncovered)

    def __call__(
        self, votes: sparse.csr_array, strengths: sparse.csr_array | None = None
    ) -> NDArray:
        k, weights, plain = len(self.intercept), self.weights, votes
        strengths = votes if strengths is None else strengths
        if self.grading is not None:
            votes = self.grading(votes, strengths)
        if weights.ndim == 1 and k > _FEW_CLASSES:
            cells = own_cells(votes, self.label)
            scores = np.bincount(cells, weights[votes.indices] * votes.data, k * votes.shape[0])
            scores = scores.astype(float, copy=False).reshape(k, -1)
        elif k > _FEW_CLASSES:
            scores = np.ascontiguousarray((votes @ weights).T)
        else:
            scores = np.zeros((k, votes.shape[0]))
            for row, column in zip(scores, as_table(weights, self.label, k).T, strict=True):
                if column.any():  # see `levelled`
                    row[:] = votes @ column
        scores += self.intercept[:, None]
        if self.pool is not None:
            scores += self.pool(plain, strengths)
        if self.uncovered is not None:
            scores[:, np.flatnonzero(np.diff(votes.indptr) == 0)] = self.uncovered[:, None]
        return scores


def chunks(votes: sparse.csr_array, n_classes: int) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Runs of rows whose scores are small."""
    return runs(votes, max(_CELLS_AT_ONCE // n_classes, 256))


def runs(
    votes: sparse.csr_array, step: int, dtype: type = float
) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Runs of rows, as matrices of ones: at least one, even of no rows."""
    ones: NDArray = np.ones(0, dtype)
    for start in range(0, max(votes.shape[0], 1), step):
        indptr = votes.indptr[start : start + step + 1]
        indices = votes.indices[indptr[0] : indptr[-1]]
        if len(ones) < len(indices):
            ones = np.ones(len(indices), dtype)
        parts = ones[: len(indices)], indices, indptr - indptr[0]
        yield slice(start, start + step), sparse.csr_array(parts, (len(indptr) - 1, votes.shape[1]))


def normalize(scores: NDArray) -> NDArray:
    """Turn scores into probabilities in place, and return the log of each row's divisor."""
    top = scores.max(axis=0)
    scores -= top
    np.exp(scores, out=scores)
    total = scores.sum(axis=0)
    scores /= total
    return top + np.log(total)


def softmax(scores: NDArray) -> NDArray:
    """The probabilities alone, in place. Two classes then need half of the exponentials."""
    if len(scores) != 2:
        normalize(scores)
        return scores
    odds = np.exp(np.minimum(scores[1] - scores[0], 700))
    np.reciprocal(1 + odds, out=scores[0])
    np.multiply(odds, scores[0], out=scores[1])
    return scores


def column_sums(votes: sparse.csr_array, values: NDArray) -> NDArray:
    """Columns × classes: the sum of `values` (classes × rows) over each column's votes."""
    by_column = votes.T
    if len(values) > _FEW_CLASSES:
        return by_column @ values.T
    return np.array([by_column @ row for row in values]).T


def own_sums(votes: sparse.csr_array, values: NDArray, label: NDArray) -> NDArray:
    """`column_sums`, for just the class that each column names."""
    if len(values) > _FEW_CLASSES:
        return np.bincount(votes.indices, values.ravel()[own_cells(votes, label)], len(label))
    return own(column_sums(votes, values), label)


def own_cells(votes: sparse.csr_array, label: NDArray) -> NDArray:
    """For each vote, the place of its class and row in flattened scores."""
    return label[votes.indices] * votes.shape[0] + vote_rows(votes)


def vote_rows(votes: sparse.csr_array) -> NDArray:
    """The row of each vote."""
    return np.repeat(np.arange(votes.shape[0]), np.diff(votes.indptr))


def own(table: NDArray, label: NDArray) -> NDArray:
    """Each column's entry under the class that it names."""
    return table[np.arange(len(label)), label]


def as_table(weights: NDArray, label: NDArray, n_classes: int) -> NDArray:
    if weights.ndim == 2:
        return weights
    table = np.zeros((len(label), n_classes))
    table[np.arange(len(label)), label] = weights
    return table


def centred(weights: NDArray, label: NDArray) -> NDArray:
    """The same evidence, shifted so that the classes which a column doesn't name average 0."""
    if weights.ndim == 1:
        return weights
    rest = (weights.sum(axis=1) - own(weights, label)) / (weights.shape[1] - 1)
    return weights - rest[:, None]


def carried_over(weights: NDArray, fitted: VoteSchema, schema: VoteSchema) -> NDArray:
    """Centred weights on another schema's columns.

    A vote that the fit never saw weighs as its rule's other votes do, or else as a typical one.
    """
    column = fitted.find(schema)
    if (column >= 0).all():
        return weights[column]
    size = fitted.sign * (weights if weights.ndim == 1 else own(weights, fitted.label))
    typical = np.median(size) if len(size) else 1.0
    said = np.bincount(fitted.rule, minlength=len(fitted.names))
    by_rule = np.where(said, fitted.by_rule(size) / np.maximum(said, 1), typical)
    result = np.append(by_rule, typical)[places(schema.names, fitted.names)][schema.rule]
    result *= schema.sign
    if weights.ndim == 2:
        result = as_table(result, schema.label, weights.shape[1])
    result[column >= 0] = weights[column[column >= 0]]
    return result
