import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from weakly.models.calibration import CalibrationPosterior, bias_for_shares, fit_calibration
from weakly.models.folds import deal, out_of_fold

LOGITS = np.random.default_rng(0).normal(1, 2, size=(4000, 3))


def test_a_known_scale_and_bias_are_recovered():
    found = fit_calibration(LOGITS, softmax(2.5 * LOGITS + [1, 0, -1], axis=1))
    assert found.scale == pytest.approx(2.5, abs=0.02)
    assert found.bias - found.bias.mean() == pytest.approx([1, 0, -1], abs=0.02)


def test_the_priors_give_what_a_general_optimiser_finds():
    logits, targets = LOGITS[:12], np.eye(3)[np.arange(12) % 3]

    def revised(x):
        return logits + x[0] * (logits - logits.mean(axis=0)) + x[1:]

    def cost(x):
        penalty = (x[0] / 0.2) ** 2 + (x[1:] / 0.7) @ (x[1:] / 0.7)
        return penalty / 2 - np.vdot(targets, log_softmax(revised(x), axis=1))

    expected = revised(minimize(cost, np.zeros(4)).x)
    assert fit_calibration(logits, targets, 0.2, 0.7)(logits) == pytest.approx(expected, abs=0.01)


def test_the_posterior_is_near_that_of_importance_sampling():
    random, logits = np.random.default_rng(1), LOGITS[:60] / 2
    targets = random.multinomial(1, softmax(logits + np.array([0.5, 0, 0]), axis=1))
    prior = random.normal(size=(40_000, 1, 4)) * [0.3, 0.5, 0.5, 0.5]
    revised = (1 + prior[..., :1]) * logits + prior[..., 1:]
    likelihood = np.exp((targets * log_softmax(revised, axis=2)).sum(axis=(1, 2)))
    posterior = CalibrationPosterior.of(logits, targets, 0.3, 0.5, centre=np.zeros(3))
    assert posterior.log_evidence == pytest.approx(np.log(likelihood.mean()), abs=0.1)
    means, weights = softmax(revised, axis=2).mean(axis=1), likelihood / likelihood.max()
    drawn = posterior.drawn_means(logits, 4000, random)
    assert drawn.mean(axis=0) == pytest.approx(np.average(means, 0, weights), abs=0.01)
    assert np.cov(drawn.T) == pytest.approx(np.cov(means.T, aweights=weights), rel=0.15)


def test_logits_that_point_the_wrong_way_are_dropped_and_not_turned_round():
    targets = softmax(-LOGITS + np.log([0.6, 0.3, 0.1]), axis=1)
    found = fit_calibration(LOGITS, targets)
    assert found.scale == 0
    assert softmax(found.bias) == pytest.approx(targets.mean(axis=0), abs=0.005)


@pytest.mark.parametrize("sharpness", [0, 1, 10])
def test_a_bias_gives_the_wanted_shares(sharpness):
    weight, shares = np.random.default_rng(1).random(4000), np.array([0.9, 0.09, 0.01])
    logits = sharpness * LOGITS
    proba = softmax(logits + bias_for_shares(logits, shares, weight), axis=1)
    assert np.average(proba, axis=0, weights=weight) == pytest.approx(shares, abs=0.003)


def test_folds_keep_groups_whole_and_share_out_the_scarce_ones():
    group = np.random.default_rng(0).integers(2**60, size=200).repeat(3)
    is_scarce = np.arange(600) % 60 == 0
    fold = deal(group, is_scarce, 5)
    assert (fold[::3] == fold.reshape(200, 3).T).all()
    assert np.bincount(fold[is_scarce]).tolist() == [2] * 5
    assert (out_of_fold(np.arange(5)[:, None] * np.ones(600), fold) == fold).all()
