import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.labels import class_shares
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.pairs import Pairs, dense
from weakly.votes import Evidence


def independent_rules(sim, kind):
    if kind == "voters":
        return [sim.voter(a, 0.6) for a in (0.95, 0.8, 0.7, 0.65, 0.5, 0.3)], (0.7, 0.3)
    if kind == "three voters":
        return [sim.voter(a, 0.9, 4) for a in (0.9, 0.7, 0.5)], (0.4, 0.3, 0.2, 0.1)
    if kind == "voters who abstain by class":
        return [sim.voter(0.8, c) for c in [(0.7, 0.2), (0.3, 0.6), (0.5, 0.2)] * 2], (0.5, 0.5)
    if kind == "a rare class":
        rules = [sim.detector(1, hit, 0.01) for hit in (0.3, 0.4, 0.5, 0.6)]
        return [*rules, sim.detector(0, 0.5, 0.1), sim.detector(0, 0.3, 0.2)], (0.95, 0.05)
    if kind == "rules for one class":
        return [sim.detector(1, hit, 0.05) for hit in (0.3, 0.4, 0.5, 0.6, 0.7)], (0.7, 0.3)
    rules = [sim.detector(j % 3, 0.2 + j / 20, 0.1 - j / 100, 3) for j in range(9)]
    return [*rules, sim.voter(0.7, 0.5, 3)], (0.5, 0.3, 0.2)


@pytest.mark.parametrize(
    "kind",
    [
        "voters",
        "three voters",
        "voters who abstain by class",
        "a rare class",
        "rules for one class",
        "both kinds",
    ],
)
def test_independent_rules_get_nearly_the_best_answer(sim, kind):
    rules, balance = independent_rules(sim, kind)
    matrix, y, best = sim.draw(rules, 20_000, balance)
    model = wk.LabelModel().fit(matrix)
    assert np.abs(model.predict_proba(matrix) - best).mean() < 0.02
    assert model.score(matrix, y) > (best.argmax(axis=1) == y).mean() - 0.005
    assert_allclose(model.class_balance_, balance, atol=0.02)
    right = (matrix == y[:, None]).sum(axis=0) / (matrix >= 0).sum(axis=0)
    assert_allclose(model.precision_, right, atol=0.04)
    assert (model.dependencies_, model.undetermined_) == ([], {})


def test_rules_that_follow_topics_get_a_weighted_vote(sim, monkeypatch):
    matrix, y = sim.topical(5000)
    model = wk.LabelModel().fit(matrix)
    assert not model.trust_.any()
    assert model.score(matrix, y) > wk.MajorityVote().fit(matrix).score(matrix, y) - 0.02
    monkeypatch.setattr("weakly.labels.constants.LACK_OF_FIT_ALLOWED", np.inf)
    credulous = wk.LabelModel().fit(matrix)
    assert credulous.trust_.all()
    ours, theirs = (log_loss(y, fit.predict_proba(matrix)) for fit in (model, credulous))
    assert ours < theirs - 0.02


@pytest.mark.parametrize("name", ["youtube", "trec", "semeval", "domainnet"])
def test_real_rules_beat_majority_vote(shared_data, name):
    table = pl.read_parquet(shared_data / "rules" / name / "train.parquet")
    votes, y = wk.Votes.from_matrix(table.select("^lf_.*$")), table["label"].to_numpy()
    ours, majority = (
        model.fit(votes).score(votes[votes.covered], y[votes.covered])
        for model in (wk.LabelModel(), wk.MajorityVote())
    )
    assert ours > majority + 0.03


@pytest.mark.parametrize("n_rows", [300, 3000])
def test_rules_for_two_classes_among_many_are_detectors(sim, n_rows):
    tables = [
        sim.detector(j % 10, 0.4, 0.01, 10) + sim.detector((3 * j + 1) % 10, 0.4, 0.01, 10)
        for j in range(20)
    ]
    matrix, y, best = sim.draw(tables, n_rows, [0.1] * 10)
    assert wk.LabelModel().fit(matrix).score(matrix, y) > (best.argmax(axis=1) == y).mean() - 0.05


def test_batches_of_voters_are_not_taken_for_classes(sim):
    matrix, y, _ = sim.draw([sim.voter(0.65, 1)] * 16, 3000)
    matrix[:1500, :8] = matrix[1500:, 8:] = -1
    model = wk.LabelModel().fit(matrix)
    assert model.score(matrix, y) > 0.78
    assert model.dependencies_ == []


@pytest.mark.parametrize("kind", ["voters", "both kinds", "topical"])
@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-9), (0.05, 0.02)])
def test_copies_count_once(sim, kind, noise, tolerance):
    rules, balance = independent_rules(sim, kind)
    matrix = sim.topical(5000)[0] if kind == "topical" else sim.draw(rules, 5000, balance).matrix
    copied = np.column_stack([matrix, sim.near_copies(matrix[:, 2], 5, noise)])
    before, model = wk.LabelModel().fit(matrix).predict_proba(matrix), wk.LabelModel().fit(copied)
    assert np.abs(model.predict_proba(copied) - before).mean() < tolerance
    group = [2, *range(matrix.shape[1], copied.shape[1])]
    assert model.dependencies_ == [[f"rule_{rule}" for rule in group]]


def test_a_lone_vote_counts_but_tells_no_precision():
    matrix = np.repeat([[0, -1, -1], [-1, 1, -1], [-1, -1, -1]], [300, 3, 100], axis=0)
    model = wk.LabelModel().fit(matrix)
    assert model.predict([[0, -1, -1], [-1, 1, -1], [-1, -1, 1]]).tolist() == [0, 1, 1]
    assert np.isnan(model.precision_).all()
    assert model.undetermined_["rule_2"] == "never fires"
    assert "too few" in model.undetermined_["rule_0"]
    assert_allclose(model.predict_proba([[-1, -1, -1]])[0], model.class_balance_, atol=0.01)


def test_rows_without_a_vote():
    matrix, silent = [[0, -1], [-1, 1], [-1, -1], [-1, -1]], [[-1, -1]]
    assert wk.LabelModel().fit(wk.Votes.from_matrix(matrix, list("xyz"))).predict(silent) == "z"
    votes = wk.Votes.from_codes(np.array(matrix), ["a", "b"], ["x", "y"], otherwise="y")
    assert wk.LabelModel().fit(votes).predict(silent) == "y"
    model = wk.LabelModel(otherwise="x").fit(votes)
    assert model.predict(silent) == "x"
    assert model.class_balance_[0] > 0.6


def test_stated_precision_settles_a_conflict():
    codes = np.array([[0, 1], [0, -1], [-1, 1]] * 10)
    votes = wk.Votes.from_codes(codes, ["a", "b"], [0, 1], precision={"a": 0.99, "b": 0.7})
    assert wk.LabelModel().fit(votes).predict(votes[0]) == 0
    assert wk.LabelModel(precision={"a": 0.55}).fit(votes).predict(votes[0]) == 1


def test_votes_against_a_class(sim):
    rules = [sim.detector(j % 3, 0.5, 0.05, 3) for j in range(6)] + [sim.detector(0, 0.02, 0.6, 3)]
    matrix, y, best = sim.draw(rules, 10_000, (0.4, 0.3, 0.3))
    matrix[matrix[:, 6] == 0, 6] = 3
    votes = wk.Votes.from_codes(matrix, list("abcdefg"), range(3))
    model = wk.LabelModel().fit(votes)
    assert np.abs(model.predict_proba(votes) - best).mean() < 0.02
    assert model.precision_[6] == pytest.approx((y[matrix[:, 6] == 3] != 0).mean(), abs=0.02)
    alone = wk.Votes.from_codes(np.array([[3], [-1]]), ["g"], range(3))
    assert wk.LabelModel().fit(alone).predict_proba(alone)[0, 0] < 0.1


def test_a_given_balance_is_the_mean_probability(sim):
    matrix, _ = sim.topical(3000)
    model = wk.LabelModel(class_balance={1: 0.2, 0: 0.8}).fit(matrix)
    assert_allclose(model.class_balance_, [0.8, 0.2])
    assert_allclose(model.predict_proba(matrix).mean(axis=0), [0.8, 0.2], atol=0.005)


@pytest.mark.parametrize("source", ["labels", "positives"])
def test_known_rows_expose_a_bad_rule(sim, source):
    rules = [sim.detector(1, 0.7, 0.02), sim.detector(1, 0.1, 0.4)]
    matrix, y, best = sim.draw(rules, 5000, (0.7, 0.3))
    some = sim.random.random(5000) < 0.1
    known = {"y": np.where(some, y, None)} if source == "labels" else {"positives": some & (y == 1)}
    before, after = wk.LabelModel().fit(matrix), wk.LabelModel().fit(matrix, **known)
    assert before.predict([[-1, 1]]) == 1
    assert after.predict([[-1, 1], [1, -1]]).tolist() == [0, 1]
    assert np.abs(after.predict_proba(matrix) - best).mean() < 0.08
    assert abs(after.class_balance_[1] - 0.3) < abs(before.class_balance_[1] - 0.3) / 2


@pytest.mark.parametrize(
    "balance",
    [
        pd.Series(list("bbbba")).value_counts(normalize=True),
        pl.Series(list("bbbba")).value_counts(normalize=True, sort=True),
        pd.Series([0.2, 0.8]),
        {"B": 0.8, "a": 0.2},
    ],
)
def test_a_balance_is_read_by_name(balance):
    votes = wk.Votes.from_matrix([[0], [1]], ["b", "a"])
    assert_allclose(wk.LabelModel(balance).fit(votes).class_balance_, [0.2, 0.8])


def test_numbered_classes_are_names_too():
    assert_allclose(class_shares(pd.Series({1: 0.8, 0: 0.2}), [0, 1]), [0.2, 0.8])
    with pytest.raises(wk.WeaklyError, match="summing to 1"):
        class_shares(pd.Series(list("bba")).value_counts(), ["a", "b"])


@pytest.mark.parametrize("kind", ["voters", "a rare class", "topical"])
def test_true_information_does_not_hurt(sim, kind):
    rules, balance = independent_rules(sim, kind)
    matrix, y = sim.topical(3000) if kind == "topical" else sim.draw(rules, 3000, balance)[:2]
    some = np.arange(3000) < 200
    blind, *informed = (
        log_loss(y[~some], model.predict_proba(matrix[~some]))
        for model in (
            wk.LabelModel().fit(matrix),
            wk.LabelModel().fit(matrix, np.where(some, y, None)),
            wk.LabelModel().fit(matrix, positives=some & (y == 1)),
            wk.LabelModel(np.bincount(y) / 3000).fit(matrix),
        )
    )
    assert max(informed) < blind + 0.01


def test_a_large_table_is_sampled_unless_a_rule_is_rare(sim):
    accuracy = [0.9, 0.8, 0.7, 0.6]
    matrix, y, _ = sim.draw([sim.voter(a, 0.7) for a in accuracy], 150_000, (0.7, 0.3))
    model = wk.LabelModel().fit(matrix, positives=(y == 1) & (np.arange(len(y)) % 10 == 0))
    assert_allclose(model.precision_, accuracy, atol=0.01)
    assert_allclose(model.class_balance_, [0.7, 0.3], atol=0.01)
    rare = np.where(np.arange(len(y)) < 2, y, -1)
    assert not wk.LabelModel().fit(np.column_stack([matrix, rare])).undetermined_


@pytest.mark.parametrize("coverage", [0.02, 0.8])  # the sparse product, and the dense one
def test_pairs_by_brute_force(sim, coverage):
    codes = np.where(
        sim.random.random((400, 60)) < coverage, sim.random.integers(6, size=(400, 60)), -1
    )
    votes = wk.Votes.from_codes(codes, list(map(str, range(60))), range(3))
    block = VoteBlock(votes.matrix, np.full(400, -1), np.zeros(400, bool), np.ones(400, bool))
    pairs = Pairs.of(
        Blocks.of(block.take(np.arange(3)), block.take(np.arange(3, 400))), votes.schema
    )
    both = (codes[:, :, None] >= 0) & (codes[:, None] >= 0)
    assert_allclose(dense(pairs.overlap), both.sum(axis=0))
    assert_allclose(
        dense(pairs.agreement), (both & (codes[:, :, None] == codes[:, None])).sum(axis=0)
    )


def test_thousands_of_rules_fit_in_little_memory(sim):
    matrix, y, _ = sim.draw([sim.voter(0.6, 0.3)] * 2000, 600)
    votes = wk.Votes.from_matrix(matrix)
    tracemalloc.start()
    model, peak = wk.LabelModel().fit(votes), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert model.score(votes, y) == 1


def test_a_thousand_classes_need_no_square_table():
    random = np.random.default_rng(0)
    y, accuracy = random.integers(1000, size=3000), np.array([0.9, 0.7, 0.5, 0.3])
    guesses = random.integers(1000, size=(3000, 4))
    votes = wk.Votes.from_matrix(np.where(random.random((3000, 4)) < accuracy, y[:, None], guesses))
    tracemalloc.start()
    model = wk.LabelModel().fit(votes)
    predicted, peak = model.predict(votes), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # rows × classes alone would take 24 MB
    assert (predicted == y).mean() > 0.92
    assert_allclose(model.precision_, accuracy, atol=0.05)


def test_copies_are_found_across_blocks_of_any_size(sim):
    matrix = sim.draw([sim.voter(a, 0.9) for a in np.linspace(0.6, 0.8, 6)], 5000).matrix
    matrix[:, 5] = matrix[:, 4]
    small = Blocks(
        [Evidence(wk.Votes.from_matrix(part)) for part in np.split(matrix, range(1, 10))]
    )
    whole, parts = wk.LabelModel().fit(matrix), wk.LabelModel().fit_blocks(small)
    assert whole.dependencies_ == parts.dependencies_ == [["rule_4", "rule_5"]]
    assert_allclose(whole.weights_, parts.weights_, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": {"rule0": 0.9}}, "Did you mean 'rule_0'"),
        ({"precision": 90}, "at most 1"),
        ({"otherwise": "spma"}, "Did you mean 'spam'"),
        ({"class_balance": {"ham": 1.0}}, "a share above 0 for each"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(wk.WeaklyError, match=message):
        wk.LabelModel(**options).fit(wk.Votes.from_matrix([[0], [1]], ["ham", "spam"]))
