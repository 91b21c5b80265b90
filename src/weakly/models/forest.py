"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), kept as plain arrays.

They are too deep to pad, so nodes point to their children. A walk takes at most `DEEPEST` steps,
whatever the arrays hold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.storage import stored
from weakly.models.trees import CELLS_AT_ONCE, telling_columns

DEEPEST = 40
MOST_COLUMNS = 200


@stored("Forest", "columns roots features thresholds children values")
@dataclass(frozen=True)
class Forest:
    """For two classes. A row's score is the root of the mean value of the leaves that it reaches.

    Those values are shares, most of them near 0, and the root evens out their noise.
    """

    columns: NDArray  # of X, that the trees may split on
    roots: NDArray  # each tree's first node
    features: NDArray  # a row goes right where its value in `columns[feature]` …
    thresholds: NDArray  # … exceeds this
    children: NDArray  # nodes × 2: how far ahead the left and the right one lie; 0 at a leaf
    values: NDArray  # at a leaf, the second class's share of its targets

    @classmethod
    def fit(cls, X: Any, targets: NDArray, **settings: Any) -> Self:
        """Every row must have some weight. The settings are scikit-learn's."""
        from sklearn.ensemble import ExtraTreesRegressor  # slow to load, and only for a fit

        columns, weight = telling_columns(X, targets, MOST_COLUMNS), targets.sum(axis=1)
        grown = ExtraTreesRegressor(max_depth=DEEPEST, max_features="sqrt", **settings)
        grown.fit(_narrowed(X, columns), targets[:, 1] / weight, weight)
        trees = [each.tree_ for each in grown.estimators_]

        def joined(name: str) -> NDArray:
            return np.concatenate([getattr(tree, name).ravel() for tree in trees])

        place = np.concatenate([np.arange(tree.node_count) for tree in trees])
        ahead = (
            np.column_stack([joined("children_left"), joined("children_right")]) - place[:, None]
        )
        return cls(
            columns,
            np.flatnonzero(place == 0),
            joined("feature").clip(0).astype(np.int32),
            joined("threshold").astype(np.float32),
            ahead.clip(0).astype(np.int32),
            np.where(ahead[:, 0] > 0, 0, joined("value").clip(0)).astype(np.float32),
        )

    def decision_function(self, X: Any) -> NDArray:
        shares = [self._reached(block, self.roots).mean(axis=1) for block in self._blocks(X)]
        return np.sqrt(np.concatenate(shares))

    def amounts(self, X: Any, average: NDArray) -> NDArray:
        """Rows × `columns`: what the splits on each add to the score of the `average` row.

        A split is credited with what it changes if those below it are answered as for that row.
        """
        row = _narrowed(average[None], self.columns)
        values, parts = self._reached(row, np.arange(len(self.values)))[0], []
        for block in self._blocks(X):
            changes = np.zeros(block.size)
            for _, cell, before, after in self._steps(block, self.roots):
                changes += np.bincount(cell, values[after] - values[before], block.size)
            parts.append(changes.reshape(block.shape) / len(self.roots))
        amounts, start = np.concatenate(parts), values[self.roots].mean()
        roots = np.sqrt(start) + np.sqrt((start + amounts.sum(axis=1)).clip(0))
        return amounts / roots.clip(1e-9)[:, None]  # √b − √a = (b − a) / (√a + √b)

    def _blocks(self, X: Any) -> Iterator[NDArray]:
        step = max(1, CELLS_AT_ONCE // len(self.roots))
        for start in range(0, max(1, X.shape[0]), step):
            yield _narrowed(X[start : start + step], self.columns)

    def _reached(self, X: NDArray, starts: NDArray) -> NDArray:
        """Rows × starts: the value of the leaf where each walk ends."""
        nodes = np.tile(starts, len(X))
        for walks, _, _, after in self._steps(X, starts):
            nodes[walks] = after
        return self.values[nodes].reshape(len(X), len(starts)).astype(float)

    def _steps(self, X: NDArray, starts: NDArray) -> Iterator[tuple[NDArray, ...]]:
        """Every row walks from every start. Each step gives the walks that still go on, the cells
        that they read, and their nodes before and after."""
        cells, children = X.ravel(), self.children.ravel()
        nodes, walks = np.tile(starts, len(X)), np.arange(len(X) * len(starts))
        row_starts = np.repeat(np.arange(len(X)) * X.shape[1], len(starts))
        for _ in range(DEEPEST):
            cell = row_starts + self.features.take(nodes)
            ahead = children.take(2 * nodes + (cells.take(cell) > self.thresholds.take(nodes)))
            yield walks, cell, nodes, (after := nodes + ahead)
            if not len(going := np.flatnonzero(ahead != 0)):
                return
            walks, row_starts, nodes = walks.take(going), row_starts.take(going), after.take(going)


def _narrowed(X: Any, columns: NDArray) -> NDArray:
    X = X[:, columns]
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, np.float32)
