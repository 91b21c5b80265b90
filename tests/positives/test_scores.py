from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

from weakly import WeaklyError, pu_scorer
from weakly.positives.scores import rate_intervals

random = np.random.default_rng(0)
TRUTH = random.random(200_000) < 0.3
KNOWN = TRUTH & (random.random(len(TRUTH)) < 0.2)


def score(name, said, known, prior=None):
    """Of a model that says of each row what `said` holds."""
    model = SimpleNamespace(classes_=[0, 1], predict=np.asarray, decision_function=np.asarray)
    return pu_scorer(name, prior=prior)(model, said, known)


def estimate(said, known, prior):
    return {name: score(name, said, known, prior) for name in ("precision", "recall", "f1")}


def guess(misses, false_alarms):
    return TRUTH ^ (random.random(len(TRUTH)) < np.where(TRUTH, misses, false_alarms))


@pytest.mark.parametrize("noise", [(0.8, 0), (0.4, 0.2)])
def test_c_prime_ranks_classifiers_as_c_does(noise):
    noisy = guess(*noise)
    rates = [(0.3, 0.3), (0, 0.1), (0.4, 0), (0.1, 0.1), (0.1, 0.7), (0.5, 0.5), (0.7, 0.6)]
    classifiers = [guess(*pair) for pair in rates]
    c = np.array([(~h[TRUTH]).mean() + h[~TRUTH].mean() for h in classifiers])
    observed = np.array([-score("neg_c_prime", h, noisy) for h in classifiers])
    assert observed.argsort().tolist() == c.argsort().tolist()
    factor = TRUTH[noisy].mean() - TRUTH[~noisy].mean()
    assert 1 - observed == pytest.approx(factor * (1 - c), abs=0.015)


def test_estimates_match_the_scores_on_true_labels():
    h = guess(0.25, 0.15)
    precision, recall = precision_score(TRUTH, h), recall_score(TRUTH, h)
    expected = {"precision": precision, "recall": recall, "f1": f1_score(TRUTH, h)}
    assert estimate(h, KNOWN, TRUTH.mean()) == pytest.approx(expected, abs=0.01)
    assert score("lee_liu", h, KNOWN) == pytest.approx(precision * recall / TRUTH.mean(), rel=0.02)


def test_auc_is_the_true_one_diluted_by_hidden_positives():
    scores, hidden = TRUTH + random.normal(size=len(TRUTH)), TRUTH[~KNOWN].mean()
    expected = hidden / 2 + (1 - hidden) * roc_auc_score(TRUTH, scores)
    assert score("auc", scores, KNOWN) == pytest.approx(expected, abs=0.01)


def test_edges():
    assert score("lee_liu", [0, 0], [0, 1]) == 0
    assert estimate([0, 0], [0, 1], 0.5) == {"precision": 0, "recall": 0, "f1": 0}
    assert estimate([0, 0, 0, 1], [0, 0, 0, 1], 0.9)["precision"] == 1
    with pytest.raises(WeaklyError, match="No row is a known"):
        score("neg_c_prime", [0, 1], [0, 0])
    with pytest.raises(WeaklyError, match="share of positives"):
        pu_scorer("f1", prior=30)


@pytest.mark.parametrize("prior", [0.02, 0.3, 0.9])
def test_the_intervals_hold_the_true_rates_19_times_in_20(prior):
    random, recall, false_rate = np.random.default_rng(0), 0.7, 0.05
    called = prior * recall + (1 - prior) * false_rate
    hits = prior * recall
    truth = {"recall": recall, "precision": hits / called, "f1": 2 * hits / (prior + called)}
    held = []
    for _ in range(200):
        found, taken, seen = random.binomial([60, 3000, 400], [recall, called, prior])
        ends = stats.binomtest(seen, 400).proportion_ci()
        got = rate_intervals(found / 60, 60, taken / 3000, 3000, max(seen, 1) / 400, ends)
        held.append(
            [got[f"{k}_interval"][0] <= p <= got[f"{k}_interval"][1] for k, p in truth.items()]
        )
    assert np.mean(held, axis=0).min() > 0.92
    assert got["recall_interval"] == pytest.approx(stats.binomtest(found, 60).proportion_ci())
    assert np.ptp(got["f1_interval"]) < 0.5
