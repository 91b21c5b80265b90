"""Gradient-boosted trees, grown by scikit-learn and kept as plain arrays.

Each tree is padded to a complete one, in which node i has the children 2i + 1 and 2i + 2. With no
pointers to follow, a walk ends after as many steps as the tree is deep, whatever the arrays hold.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored
from weakly.compute.threads import at_most
from weakly.models.targets import SoftClassifier, as_targets, repeated, softmax

LEVELS = 255  # the most values in a column that scikit-learn takes as they are
IMPOSSIBLE = -30.0  # the logit of a class that no row has
THREADED_ROWS = 50_000  # on fewer, threads mostly wait for each other, above all on a busy machine
CELLS_AT_ONCE = 2**16  # rows × trees in one walk: what stays in the processor's cache


@stored("BoostedTrees", "classes_ n_features_in_ columns_ features_ thresholds_ leaves_ intercept_")
class BoostedTrees(SoftClassifier):
    """Boosted trees on soft or ordinary labels. Settings are as in scikit-learn's own.

    The trees need dense columns, and pay for each, so they get only the `max_columns` most telling.

    Attributes
    ----------
    columns_ : ndarray
        The columns of X that the trees may split on.
    features_, thresholds_ : ndarray of shape (outputs, rounds, splits)
        A row goes right where its value in `columns_[feature]` exceeds the threshold. Two classes
        have one output.
    leaves_ : ndarray of shape (outputs, rounds, splits + 1)
        What each leaf adds to its output's logit.
    intercept_ : ndarray
        Each output's logit before any tree.
    """

    def __init__(
        self,
        n_rounds: int = 100,
        *,
        learning_rate: float = 0.1,
        max_depth: int = 6,
        max_leaf_nodes: int = 16,
        min_samples_leaf: int = 20,
        l2_regularization: float = 1.0,
        max_features: float = 1.0,
        max_columns: int = 200,
        random_state: Any = 0,
    ) -> None:
        self.n_rounds = n_rounds
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_columns = max_columns
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        from sklearn.ensemble import HistGradientBoostingClassifier  # slow to load

        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32])
        self.classes_, targets = as_targets(y, sample_weight, X.shape[0])
        self.columns_ = telling_columns(X, targets, self.max_columns)
        rows, codes, weights = repeated(targets)
        if len(np.unique(codes)) < 2:
            raise WeaklyError("Only one class has any weight. Two are needed.")
        settings = self.get_params()
        settings["max_iter"] = settings.pop("n_rounds")
        del settings["max_columns"]
        # Early stopping would validate on copies of the rows that it trains on.
        grown = HistGradientBoostingClassifier(early_stopping=False, **settings)
        threads = 1 if len(rows) < THREADED_ROWS else None
        with at_most(threads, "openmp"):
            grown.fit(_coarsened(self._narrowed(X))[rows], codes, weights)
        self._copy_trees(grown)
        return self

    def decision_function(self, X: Any) -> NDArray:
        logits = self._logits(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict_proba(self, X: Any) -> NDArray:
        return softmax(self._logits(X))

    def _narrowed(self, X: Any) -> NDArray:
        X = X[:, self.columns_]
        return X.toarray() if sparse.issparse(X) else X

    def _copy_trees(self, grown: Any) -> None:
        # scikit-learn has no public view of these trees. A test compares our walk with its own.
        rounds, baseline = grown._predictors, grown._baseline_prediction.ravel()
        depth = max(tree.get_max_depth() for trees in rounds for tree in trees)
        n_outputs = 1 if len(self.classes_) == 2 else len(self.classes_)
        outputs = [0] if n_outputs == 1 else grown.classes_[-len(baseline) :]
        self.intercept_ = np.full(n_outputs, IMPOSSIBLE)
        self.intercept_[grown.classes_ % n_outputs] = 0
        self.intercept_[outputs] = baseline
        self.leaves_ = np.zeros((n_outputs, len(rounds), 2**depth))
        self.thresholds_ = np.zeros((n_outputs, len(rounds), 2**depth - 1))
        self.features_ = np.zeros(self.thresholds_.shape, dtype=np.int32)
        for number, trees in enumerate(rounds):
            for output, tree in zip(outputs, trees, strict=True):
                at = output, number
                self.features_[at], self.thresholds_[at], self.leaves_[at] = _padded(
                    tree.nodes, depth
                )

    def _logits(self, X: Any) -> NDArray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False, ensure_min_samples=0)
        logits = np.tile(self.intercept_, (X.shape[0], 1))
        step = max(1, CELLS_AT_ONCE // max(1, self.leaves_.shape[1]))
        for start in range(0, X.shape[0], step):
            rows = self._narrowed(X[start : start + step])
            for output in range(len(self.intercept_)):
                forest = self.features_[output], self.thresholds_[output], self.leaves_[output]
                logits[start : start + step, output] += _walk(rows, *forest)
        return logits


def _walk(X: NDArray, features: NDArray, thresholds: NDArray, leaves: NDArray) -> NDArray:
    """For each row, the sum of the leaves that it reaches."""
    n_trees, n_splits = features.shape
    cells, row_starts = X.ravel(), np.arange(len(X))[:, None] * X.shape[1]
    tree_starts = np.arange(n_trees) * n_splits
    nodes = np.zeros((len(X), n_trees), dtype=np.intp)
    for _ in range(n_splits.bit_length()):
        at = nodes + tree_starts
        nodes = 2 * nodes + 1 + (cells.take(row_starts + features.take(at)) > thresholds.take(at))
    return leaves[np.arange(n_trees), nodes - n_splits].sum(axis=1)


def _coarsened(X: NDArray) -> NDArray:
    """Each value moved to the nearest of its column's quantiles, so that splits fall between them.

    scikit-learn would do the same, but with weights it takes longer over that than over the trees.
    """
    X = np.array(X, dtype=np.float64, order="F")
    for column in X.T:
        ordered = np.sort(column)
        if np.count_nonzero(np.diff(ordered)) >= LEVELS:
            levels = np.unique(ordered[np.linspace(0, len(column) - 1, LEVELS).astype(int)])
            column[:] = levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, column)]
    return X


def _padded(nodes: NDArray, depth: int) -> tuple[NDArray, NDArray, NDArray]:
    """One of scikit-learn's trees, level by level. A shallow leaf stands for both its children."""
    level, splits = np.zeros(1, dtype=np.intp), np.zeros(0, dtype=np.intp)
    for _ in range(depth):
        splits = np.append(splits, level)
        children = np.column_stack([nodes["left"][level], nodes["right"][level]])
        level = np.where(nodes["is_leaf"][level, None], level[:, None], children).ravel()
    return nodes["feature_idx"][splits], nodes["num_threshold"][splits], nodes["value"][level]


def telling_columns(X: Any, targets: NDArray, most: int) -> NDArray:
    """The columns that differ most between classes, the well-filled ones first.

    A well-filled column is a number, not a word, and may matter only together with another.
    """
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    X = sparse.csr_array(X, dtype=np.float64)
    totals = targets.sum(axis=0)
    sums, squares = X.T @ targets, X.power(2).T @ targets.sum(axis=1)
    level = sums.sum(axis=1) ** 2 / totals.sum()
    between = (sums**2 / totals.clip(1e-12)).sum(axis=1) - level
    explained = between / (squares - level).clip(1e-12)
    filled = X.count_nonzero(axis=0) > X.shape[0] / 2
    return np.sort(np.argsort(-explained - filled, kind="stable")[:most])
