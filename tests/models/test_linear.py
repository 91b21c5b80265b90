from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from weakly import LinearProbabilityModel, SoftLogisticRegression, WeaklyError, WeaklyWarning
from weakly.compute.blocks import Blocks
from weakly.models.linear import cost
from weakly.models.logistic import log_loss
from weakly.models.ridge import squared_loss

MODELS = [LinearProbabilityModel, partial(SoftLogisticRegression, tol=1e-8)]


def problem(n_classes, n_rows=300, n_columns=5):
    random = np.random.default_rng(0)
    X = random.normal(1, 1, (n_rows, n_columns)) * (random.random((n_rows, n_columns)) < 0.6)
    soft = softmax(X[:, :5] @ random.normal(size=(5, n_classes)), axis=1)
    return X, soft, random.uniform(0, 2, n_rows)


@pytest.mark.parametrize("loss", [log_loss, squared_loss])
@pytest.mark.parametrize(("n_classes", "n_outputs"), [(2, 1), (3, 3)])
def test_gradients_match_finite_differences(loss, n_classes, n_outputs):
    X, soft, weights = problem(n_classes)
    at = partial(cost, Blocks.of((X, soft * weights[:, None])), loss, 3.0, weights.sum())
    point = np.random.default_rng(1).normal(size=(6, n_outputs))
    numeric = approx_fprime(point.ravel(), lambda flat: at(flat.reshape(point.shape))[0])
    assert at(point)[1].ravel() == pytest.approx(numeric, abs=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("n_classes", "n_columns"), [(2, 5), (4, 5), (2, 320)])
def test_logistic_matches_scikit_learn_on_repeated_rows(form, fit_intercept, n_classes, n_columns):
    X, soft, weights = problem(n_classes, n_columns=n_columns)
    ours = SoftLogisticRegression(0.3, fit_intercept, tol=1e-8).fit(form(X), soft, weights)
    theirs = LogisticRegression(C=0.3, fit_intercept=fit_intercept, solver="newton-cg", tol=1e-10)
    labels = np.tile(np.arange(n_classes), len(X))
    theirs.fit(X.repeat(n_classes, axis=0), labels, (soft * weights[:, None]).ravel())
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-5)
    assert ours.predict_proba(form(X)) == pytest.approx(theirs.predict_proba(X), abs=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("n_classes", "n_columns"), [(2, 5), (3, 5), (2, 1100)])
def test_ridge_matches_scikit_learn(form, fit_intercept, n_classes, n_columns):
    X, soft, weights = problem(n_classes, n_columns=n_columns)
    ours = LinearProbabilityModel(20.0, fit_intercept).fit(form(X), soft, weights)
    theirs = Ridge(20.0, fit_intercept=fit_intercept).fit(X, soft, weights)
    assert ours.coef_ == pytest.approx(theirs.coef_[-len(ours.coef_) :], abs=1e-5)
    proba = ours.predict_proba(5 * X)
    assert proba.min() == 0
    assert proba.sum(axis=1) == pytest.approx(1)


def test_ridge_without_a_penalty_survives_repeated_and_constant_columns():
    X, soft, _ = problem(2)
    padded = np.column_stack([X, X[:, 0], np.ones(len(X))])
    expected = LinearProbabilityModel(0).fit(X, soft).predict_proba(X)
    actual = LinearProbabilityModel(0).fit(padded, soft).predict_proba(padded)
    assert actual == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_a_hundred_thousand_sparse_columns(model):
    X = sparse.random_array((500, 100_000), density=2e-4, rng=0, dtype=np.float32, format="csr")
    y = np.arange(500) % 2
    assert model().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_partitioning_does_not_matter(model, form):
    X, soft, weights = problem(3)
    X, weights[:20] = form(X.astype(np.float32)), 0
    targets = soft * weights[:, None]
    cuts = [slice(0, 0), slice(0, 20), slice(20, 21), slice(21, 300)]
    blocks = Blocks([(X[cut], targets[cut]) for cut in cuts], spill=True).keep()
    whole = model().fit(X, soft, weights).predict_proba(X)
    assert model().fit_blocks(blocks).predict_proba(X) == pytest.approx(whole, abs=1e-6)


def test_unscaled_correlated_columns_take_few_passes():
    X, soft, _ = problem(2)
    raw = X.cumsum(axis=1) * [1, 1e3, 1e6, 10, 1] + [0, 0, 1e9, 2000, 0]
    model = SoftLogisticRegression(C=1e6).fit(raw, soft)
    assert model.n_iter_ < 25
    assert model.predict_proba(raw) == pytest.approx(soft, abs=1e-3)


def test_a_warm_start_resumes():
    X, soft, _ = problem(3)
    model = SoftLogisticRegression(warm_start=True)
    assert model.fit(X, soft).n_iter_ > 5
    assert model.fit(X, soft).n_iter_ == 1
    assert model.fit(X[:, :2], soft).coef_.shape == (3, 2)


def test_stopping_early_warns():
    X, soft, _ = problem(3)
    with pytest.warns(WeaklyWarning, match="not converged"):
        SoftLogisticRegression(max_iter=2).fit(X, soft)


@pytest.mark.parametrize("model", MODELS)
def test_a_class_with_no_weight_gets_no_probability(model):
    X, soft, _ = problem(2)
    proba = model().fit(X, np.column_stack([soft, np.zeros(len(X))])).predict_proba(X)
    assert proba[:, 2].max() < 1e-4


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[0.5, 0.9], [0.5, 0.5]], "probabilities"),
        ([[-0.5, 1.5], [0.5, 0.5]], "probabilities"),
        (["a", "a"], "one class"),
        ([0, 1, 0], "2 rows, but y has 3"),
    ],
)
def test_bad_labels_are_refused(model, y, message):
    with pytest.raises(WeaklyError, match=message):
        model().fit([[0], [1]], y)
