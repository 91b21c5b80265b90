"""The class shares: their guess, their interval, and what labels and answers do to them."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, log_loss

import weakly as wk
from weakly.training.shares.guess import rest_share


def readings(seed, shares, n=2000):
    """Each class raises a column of its own, and has a loose rule on it."""
    random, k = np.random.default_rng(seed), len(shares)
    truth = random.choice(k, n, p=shares)
    X = random.normal(size=(n, k)) + 2.5 * np.eye(k)[truth]
    rules = [{"name": f"r{c}", "label": c, "when": f"column_{c} > 1.3"} for c in range(k)]
    return pl.DataFrame(X), truth, {"rules": wk.Rules(rules), "linear": True}


def holds(model, truth):
    shares, (low, high) = (
        np.bincount(truth, minlength=3) / len(truth),
        model.class_balance_interval_.T,
    )
    return (low - 0.002 <= shares) & (shares <= high + 0.002)


def answered(fitted, table, truth, settings):
    model, answers = fitted(table, None, settings), {}
    for _ in range(3):
        rows = wk.suggest_rows(model, table, 10)["rows"]
        answers |= {row["index"]: int(truth[row["index"]]) for row in rows}
        model = fitted(table, None, settings, answers=answers)
    return model


@pytest.mark.parametrize("shares", [(0.03, 0.47, 0.5), (0.9, 0.05, 0.05), (0.5, 0.5, 0), (1, 0, 0)])
def test_thirty_answers_settle_a_guess(shares, fitted):
    table, truth, settings = readings(0, shares)
    guess, asked = fitted(table, None, settings), answered(fitted, table, truth, settings)
    assert [each.summary()["class_balance_basis"] for each in (guess, asked)] == ["guess", "labels"]
    errors = [np.abs(each.class_balance_ - shares).sum() / 2 for each in (guess, asked)]
    assert errors[1] < min(errors[0] + 0.01, 0.1)
    widths = [np.ptp(each.class_balance_interval_, axis=1).mean() for each in (guess, asked)]
    assert widths[1] < 0.25 < widths[0]
    for model in guess, asked:
        assert model.predict_proba(table).mean(axis=0) == pytest.approx(
            model.class_balance_, abs=0.01
        )


def test_intervals_from_random_labels_hold_the_truth(fitted):
    held = []
    for seed in range(12):
        table, truth, settings = readings(seed, np.random.default_rng(seed).dirichlet([1] * 3), 600)
        held += [holds(fitted(table, [*truth[:60], *[None] * 540], settings), truth)]
    assert np.mean(held) > 0.85


def test_shares_that_are_given_or_counted_have_no_doubt(fitted):
    table, truth, settings = readings(0, (0.2, 0.3, 0.5), 300)
    given = fitted(table, None, settings | {"label_model": wk.LabelModel([0.2, 0.3, 0.5])})
    counted = fitted(table, truth, settings)
    for model, shares in (given, [0.2, 0.3, 0.5]), (counted, np.bincount(truth) / 300):
        assert pytest.approx(np.array([shares, shares])) == model.class_balance_interval_.T


def test_a_prior_for_one_of_three_classes_leaves_the_others_a_guess(fitted):
    table, truth, settings = readings(0, (0.2, 0.3, 0.5))
    known = (truth == 0) & (np.arange(2000) % 3 == 0)
    model = fitted(table, None, settings | {"prior": 0.2, "pos_label": 0}, positives=known)
    assert model.summary()["class_balance_basis"] == "guess"
    assert model.class_balance_interval_[0] == pytest.approx(0.2)
    assert np.ptp(model.class_balance_interval_[1]) > 0.2


def test_answers_on_mistakes_alone_are_named_and_do_no_harm(fitted):
    table, truth, settings = readings(0, (0.3, 0.3, 0.4))
    alone = fitted(table, None, settings)
    wrong = np.flatnonzero(alone.predict(table) != truth)[:30]
    model = fitted(table, None, settings, answers={int(row): int(truth[row]) for row in wrong})
    assert "less often than chance" in str(model.warnings_)
    assert model.score(table, truth) > alone.score(table, truth) - 0.02


@pytest.mark.parametrize("shares", [(0.03,), (0.4,), (0.1, 0.1, 0.05), (0.3, 0.3, 0.4)])
def test_the_rest_is_what_the_descriptions_leave(shares):
    random, k, rest = np.random.default_rng(0), len(shares), max(1 - sum(shares), 0)
    truth = random.choice(k + 1, 4000, p=[*shares, rest])
    likeness = random.normal(size=(4000, k)) + 3.5 * np.eye(k + 1, k)[truth]
    assert rest_share(likeness, np.zeros((4000, k), bool)) == pytest.approx(rest, abs=0.02)


def test_a_complete_keyword_outweighs_the_shape_of_the_cosines():
    random = np.random.default_rng(0)
    truth, near = random.random(3000) < 0.02, random.random(3000) < 0.4
    likeness = (random.normal(size=3000) + 4 * near * ~truth + 8 * truth)[:, None]
    assert rest_share(likeness, np.zeros((3000, 1), bool)) < 0.7
    assert rest_share(likeness, truth[:, None]) == pytest.approx(0.98, abs=0.02)


def test_rules_for_a_rare_class_match_their_own_majority(fitted):
    random = np.random.default_rng(1)
    truth = random.random(4000) < 0.03
    X = random.normal(size=(4000, 3)) + 3 * truth[:, None] * (random.random((4000, 3)) < 0.8)
    votes = np.select([X > 3, X < -0.2], [1, 0], -1)
    model = fitted(X, votes=wk.Votes.from_matrix(votes, [0, 1]))
    majority = (votes == 1).sum(axis=1) > (votes == 0).sum(axis=1)
    assert f1_score(truth, model.predict(X)) > f1_score(truth, majority) - 0.05


def test_rules_do_not_turn_a_bound_into_an_estimate(fitted):
    random = np.random.default_rng(0)
    truth = random.random(4000) < 0.12
    table = pl.DataFrame({"a": random.normal(size=4000) + 0.8 * truth})
    cases = [{"when": "a > 1", "label": 1}, {"when": "a < 0.3", "label": 0}]
    settings = {"rules": wk.Rules([{"name": "a", "cases": cases}])}
    model = fitted(table, None, settings, positives=truth & (random.random(4000) < 0.4))
    assert model.summary()["positives"]["prior_kind"] == "at most"
    assert model.prior_interval_[0] < truth.mean() < model.prior_interval_[1]


def test_a_table_past_the_sample_size_is_calibrated_on_rows_left_out(fitted):
    def noisy(seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(1000, 300))
        return X, (X[:, 0] + random.logistic(size=1000) > 0) * 1

    new, truth = noisy(1)
    whole, sampled = (
        log_loss(truth, fitted(*noisy(0), {"sample_size": n, "linear": True}).predict_proba(new))
        for n in (1000, 950)
    )
    assert sampled < whole + 0.02


def test_an_own_end_model_is_scored_out_of_fold(fitted):
    random = np.random.default_rng(0)
    coins = wk.Votes.from_matrix(random.integers(2, size=(600, 1)), [0, 1])
    forest = RandomForestClassifier(20, random_state=0)
    model = fitted(random.normal(size=(600, 5)), None, {"end_model": forest}, votes=coins)
    assert model.summary()["rules"][0]["estimated_precision"] == pytest.approx(0.5, abs=0.05)


def test_rules_that_are_always_right_are_not_thought_weak(fitted):
    random, k = np.random.default_rng(0), 8
    truth = random.integers(k, size=1200)
    texts = [
        " ".join(f"c{c}w{word}" for word in random.integers(15, size=3))
        + " ".join(f" any{word}" for word in random.integers(200, size=8))
        for c in truth
    ]
    rules = [{"name": f"r{c}", "label": c, "keywords": [f"c{c}w0"]} for c in range(k)]
    model = fitted(pl.DataFrame({"text": texts}), None, {"rules": wk.Rules(rules, column="text")})
    assert min(each["estimated_precision"] for each in model.summary()["rules"]) > 0.85
