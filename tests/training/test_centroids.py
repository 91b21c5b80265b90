import numpy as np
import pytest
from scipy import sparse

from weakly.models.matrix import Matrix
from weakly.training.stages.centroids import FeatureGroup


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_row_is_scored_as_if_it_had_no_target(form):
    random = np.random.default_rng(0)
    X = random.random((30, 8)) * (random.random((30, 8)) < 0.5)
    targets = random.dirichlet(np.ones(3), 30)
    group = FeatureGroup(Matrix.of(form(X)), slice(0, 8), np.ones(30))
    centred = X - X.mean(axis=0)
    precision = group.precision if group.precision.ndim == 2 else np.diag(group.precision)
    likeness = centred @ precision @ centred.T
    scores = group.scores(targets)

    factor = scores.left_out / ((likeness - np.diag(likeness.diagonal())) @ targets)
    assert factor == pytest.approx(np.tile(factor[0], (30, 1)))
    assert X @ scores.weights + scores.bias == pytest.approx(factor * (likeness @ targets))


def test_a_split_matrix_multiplies_as_the_whole_does():
    random = np.random.default_rng(0)
    X, weights, values = random.random((9, 5)), random.random((5, 2)), random.random((9, 2))
    split = Matrix.of(sparse.csr_array(X), dense_width=2)
    assert split @ weights == pytest.approx(X @ weights)
    assert split.transposed_times(values) == pytest.approx(X.T @ values)
    chosen = split[1:4].scaled(np.arange(5.0)).select(np.array([1, 4])).joined().toarray()
    assert chosen == pytest.approx(X[1:4, [1, 4]] * [1, 4])
