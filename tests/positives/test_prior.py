import numpy as np
import pytest

from weakly.positives.calibration import best_threshold, fit_curve
from weakly.positives.posterior import hidden_share


def draw(seed, n_known, share=0.3, gap=3.0, n_unlabeled=5000):
    """Unit Gaussians `gap` apart, and the flags of the known positives."""
    known = np.arange(n_known + n_unlabeled) < n_known
    positive = np.arange(len(known)) < n_known + share * n_unlabeled
    return np.random.default_rng(seed).normal(gap * positive), known


@pytest.mark.parametrize(("n_known", "widest"), [(50, 0.35), (500, 0.1)])
def test_the_interval_covers_the_share(n_known, widest):
    share, low, high = np.transpose([hidden_share(*draw(seed, n_known)) for seed in range(200)])
    assert ((low <= 0.3) & (high >= 0.3)).mean() >= 0.9
    assert (high - low).mean() < widest
    assert ((low <= share) & (share <= high)).all()


def test_a_lucky_cut_seldom_sets_the_share():
    shares = np.array([hidden_share(*draw(seed, 100))[0] for seed in range(200)])
    assert (shares < 0.8 * 0.3).mean() < 0.05


def test_tied_scores_are_not_split():
    known = np.arange(1100) < 100
    assert hidden_share(np.zeros(1100), known)[0] == 1
    assert hidden_share(1.0 * (np.arange(1100) < 300), known)[0] == pytest.approx(0.2, abs=0.01)


def test_calibration_recovers_bayes_rule():
    scores, known = draw(0, 5000, gap=2.0, n_unlabeled=20_000)
    slope, intercept = fit_curve(scores, known, 0.3, np.ones(len(known)))
    assert (slope, intercept) == pytest.approx((2, np.log(0.3 / 0.7) - 2), abs=0.15)


def test_the_threshold_maximises_expected_f1():
    proba = np.random.default_rng(0).beta(1, 3, 200)

    def f1(cut):
        return 2 * proba[proba > cut].sum() / (proba.sum() + (proba > cut).sum())

    assert f1(best_threshold(proba, np.ones(200))) == pytest.approx(max(map(f1, proba)))
