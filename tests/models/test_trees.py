import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from weakly.models import BoostedTrees


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_walk_matches_scikit_learn(n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 4)).round(1)
    y = np.digitize(X[:, 0] * X[:, 1] + random.normal(size=5000) / 3, [0, 1][: n_classes - 1])
    ours = BoostedTrees(20).fit(X[:600], y[:600])
    theirs = HistGradientBoostingClassifier(
        max_iter=20, max_depth=6, max_leaf_nodes=16, l2_regularization=1.0
    ).fit(X[:600], y[:600])
    X[-50:, ours.features_[0, 0, 0]] = ours.thresholds_[0, 0, 0]
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-12)


@pytest.mark.parametrize("soft", [[[0.2, 0.8], [0.7, 0.3]], [[0.2, 0, 0.8], [0.7, 0, 0.3]]])
def test_soft_labels_are_learnt(soft):
    group = np.arange(200) % 2
    model = BoostedTrees().fit(group[:, None], np.array(soft)[group])
    assert model.predict_proba([[0], [1]]) == pytest.approx(np.array(soft), abs=0.01)


def test_wide_sparse_input_keeps_telling_words_and_numbers():
    random = np.random.default_rng(0)
    numbers, word = random.normal(size=(800, 2)), random.random((800, 1)) < 0.2
    y = (numbers.prod(axis=1) > 0) | word[:, 0]
    noise = sparse.random_array((800, 5000), density=0.01, rng=0)
    X = sparse.hstack([numbers, noise, word], format="csr")
    assert BoostedTrees(40).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


def test_too_few_rows_to_split_gives_the_class_balance():
    model = BoostedTrees(3).fit([[0], [1], [2], [3]], [0, 1, 1, 1])
    assert model.predict_proba([[9]]) == pytest.approx(np.array([[0.25, 0.75]]))


def test_damaged_arrays_raise_rather_than_loop():
    X = np.arange(100.0)[:, None]
    model = BoostedTrees(3).fit(X, X[:, 0] > 50)
    model.features_[:] = 10**9
    with pytest.raises(IndexError):
        model.predict(X)
