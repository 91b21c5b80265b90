import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from weakly.training.correction import _Examples, calibrate, learn_correction


def test_calibration_recovers_a_known_scale_and_bias():
    logits = np.random.default_rng(0).normal(size=(5000, 3))
    found = calibrate(logits, softmax(2.5 * logits + [1, 0, -1], axis=1))
    assert found.scale == pytest.approx(2.5, abs=0.01)
    np.testing.assert_allclose(found.bias, [1, 0, -1], atol=0.01)


def test_the_gradient_agrees_with_finite_differences():
    random = np.random.default_rng(0)
    role = np.repeat([0, 1, 2], 4)
    truth = np.eye(3)[random.integers(3, size=12)] * (role == 0)[:, None]
    examples = _Examples(random.normal(size=(12, 3)), None, truth, role == 1, role == 2, 1)
    at = random.normal(size=36)
    numeric = approx_fprime(at, lambda x: examples.loss(x.reshape(12, 3), 5)[0], 1e-7)
    np.testing.assert_allclose(examples.loss(at.reshape(12, 3), 5)[1].ravel(), numeric, atol=1e-5)
    numeric = approx_fprime(at, lambda x: examples.drift(x.reshape(12, 3))[0], 1e-7)
    np.testing.assert_allclose(examples.drift(at.reshape(12, 3))[1].ravel(), numeric, atol=1e-5)


@pytest.mark.parametrize(("missed", "least", "most"), [(0, 0, 0.3), (3, 2, 4)])
def test_features_correct_only_what_the_labels_show_to_be_wrong(missed, least, most):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 5))
    y = (random.logistic(size=2000) < 2 * X[:, 0] + missed * X[:, 1]).astype(int)
    y[200:] = -1
    logits, none = X[:, :1] * [-1, 1], np.zeros(2000, bool)
    (weights,) = learn_correction(logits, [X], y, none, ~none, None).weights
    assert least <= abs(weights[1, 1] - weights[1, 0]) <= most
