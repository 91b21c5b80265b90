"""What all four label models promise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.labels import BlockLabelModel
from weakly.votes import Evidence

one_sided = pytest.mark.filterwarnings("ignore:Most votes come from rules for one class")
few_rules = pytest.mark.filterwarnings("ignore:With fewer than three overlapping rules")

EXEMPT = {
    "check_classifiers_classes": "a matrix's cells index the classes; the check's X ignores y's",
    "check_classifiers_train": "the same: its X names classes that its y lacks",
    "check_classifiers_one_label": "the votes, not y, set the classes",
    "check_supervised_y_2d": "y of two dimensions is refused, not flattened with a warning",
    "check_positive_only_tag_during_fit": "−1 abstains, but no cell may be lower",
}


@one_sided
def test_estimator_checks(model):
    results = check_estimator(model, expected_failed_checks=EXEMPT, on_fail=None, on_skip=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def mixed(sim, n_rows=600):
    rules = [sim.voter(accuracy, 0.6, 3) for accuracy in (0.6, 0.7, 0.8, 0.9)]
    rules += [sim.detector(label, 0.4, 0.05, 3) for label in range(3)]
    return sim.draw(rules, n_rows, (0.5, 0.3, 0.2))


@pytest.mark.parametrize("seed", range(16))
@one_sided
def test_any_votes_give_probabilities(model, seed):
    random = np.random.default_rng(seed)
    n, m, k = random.choice([1, 2, 9, 200]), random.integers(1, 8), random.choice([2, 3, 7])
    codes = random.integers(k * random.choice([1, 2]), size=(n, m))
    codes = np.where(random.random(m) < 0.4, codes[:1], codes)  # rules that say one thing
    codes[random.random((n, m)) >= random.choice([0, 0.1, 0.6, 1], m)] = -1
    codes = codes[:, random.integers(m, size=m)]  # and copies
    names = list("abcdefg")[:m]
    votes = wk.Votes.from_codes(codes, names, range(k))
    y = np.where(random.random(n) < random.choice([0, 0.3, 1]), random.integers(k, size=n), None)
    positives = random.random(n) < random.choice([0, 0.2, 1])
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        model.fit(votes, y, positives=positives, pos_label=1)
    unseen = wk.Votes.from_codes(random.integers(-1, 2 * k, (30, m)), names, range(k))
    for new in (votes, unseen, votes[:0]):
        proba = model.predict_proba(new)
        assert proba.shape == (len(new), k)
        assert (proba >= 0).all()
        assert_allclose(proba.sum(axis=1), 1)
        assert model.predict(new).shape == (len(new),)
    assert_allclose(model.class_balance_.sum(), 1)


@one_sided
@few_rules
def test_rows_with_no_vote_go_to_otherwise(model):
    codes = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    votes = wk.Votes.from_codes(codes, ["a", "b"], ["x", "y"], otherwise="x")
    assert model.fit(votes).predict(votes).tolist() == list("yyyx")
    assert_allclose(model.predict_proba(votes)[-1], [0.9, 0.1])
    assert isinstance(model, BlockLabelModel)


@few_rules
def test_no_votes_at_all(model):
    assert_allclose(model.fit(np.full((5, 2), -1)).predict_proba([[-1, -1]]), [[0.5, 0.5]])
    assert model.predict([[1, -1], [-1, 0]]).tolist() == [1, 0]


@pytest.mark.parametrize("kind", ["mixed", "topical"])
@one_sided
def test_order_and_names_change_nothing(model, sim, kind):
    matrix = mixed(sim).matrix if kind == "mixed" else sim.topical(2000)[0]
    n, m = matrix.shape
    classes, names = list("abc")[: matrix.max() + 1], np.array(list("stuvwxyz")[:m])
    votes = wk.Votes.from_matrix(matrix, classes, names=names)
    expected = clone(model).fit(votes).predict_proba(votes)

    rows, rules = sim.random.permutation(n), sim.random.permutation(m)
    shuffled = wk.Votes.from_matrix(matrix[rows][:, rules], classes, names=names[rules])
    assert_allclose(model.fit(shuffled).predict_proba(votes), expected, atol=1e-6)
    renamed = wk.Votes.from_matrix(matrix, classes[::-1])
    assert_allclose(model.fit(renamed).predict_proba(renamed)[:, ::-1], expected, atol=1e-6)
    assert model.classes_.tolist() == classes


@pytest.mark.parametrize("kind", ["mixed", "topical"])
@pytest.mark.parametrize("spill", [False, True])
@one_sided
def test_partitions_change_nothing(model, sim, kind, spill):
    matrix, y = mixed(sim)[:2] if kind == "mixed" else sim.topical(600)
    row = np.arange(len(y))
    labels, listed = np.where(row % 20 == 0, y, -1), np.where((row % 7 == 0) & (y == 1), 1, -1)

    def fitted(*cuts):
        blocks = [
            Evidence(
                wk.Votes.from_matrix(matrix[r], range(y.max() + 1)), labels[r], listed[r], r > 30
            )
            for r in np.split(row, cuts)
        ]
        return clone(model).fit_blocks(Blocks(blocks, spill=spill)).predict_proba(matrix)

    assert_allclose(fitted(0, 1, 3, 250, 250), fitted(), atol=1e-5)


def test_uncounted_rows_leave_the_balance_alone(model, sim):
    matrix, y, _ = sim.draw([sim.voter(0.85, 0.9)] * 4, 3000, (0.8, 0.2))
    extra = wk.Votes.from_matrix(matrix[y == 1])
    table = Evidence(wk.Votes.from_matrix(matrix))
    appended = Evidence(extra, None, np.ones(len(extra), int), np.zeros(len(extra), bool))
    alone = model.fit_blocks(Blocks.of(table)).class_balance_
    assert_allclose(model.fit_blocks(Blocks.of(table, appended)).class_balance_, alone, atol=0.02)


def test_votes_and_rules_unseen_in_the_fit_count(model, sim):
    matrix = sim.draw([sim.voter(0.8, 0.7, 3)] * 4, 2000, [1 / 3] * 3).matrix
    matrix[matrix[:, 0] == 2, 0] = -1
    assert model.fit(matrix).predict([[2, -1, -1, -1]]) == [2]
    new = wk.Votes.from_matrix([[-1, 0], [-1, 1]], names=["rule_1", "newcomer"])
    with pytest.warns(wk.WeaklyWarning, match="no rule 'newcomer'"):
        assert_array_equal(model.predict(new), [0, 1])


def test_explanations_add_up(model, sim):
    matrix = mixed(sim).matrix
    row = matrix[np.argmax((matrix >= 0).sum(axis=1))][None]
    parts = model.fit(matrix).explain(row)
    assert list(parts) == [f"rule_{rule}" for rule in np.flatnonzero(row >= 0)]
    total = sum(parts.values())
    total = total if isinstance(model, wk.MajorityVote) else np.exp(total + model.intercept_)
    assert_allclose(total / total.sum(), model.predict_proba(row)[0])


@few_rules
def test_bad_input_is_named(model):
    votes = wk.Votes.from_matrix([[0, 1], [1, 1]], ["ham", "spam"])
    for call, message in [
        (lambda: model.fit(votes[:0]), "no rows"),
        (lambda: model.fit(votes, ["ham", "spma"]), "Did you mean 'spam'"),
        (lambda: model.fit([[0], [1]], [1, -1]), "null where unknown"),
        (lambda: model.fit(votes, positives=[True, False]), "pos_label"),
        (lambda: model.fit(votes, positives=[True], pos_label="spam"), "mask"),
        (lambda: model.fit(votes).predict([[0]]), "one column for each rule"),
        (lambda: model.predict(wk.Votes.from_matrix([[0]], names=["z"])), "no rule 'z'"),
        (lambda: model.predict(wk.Votes.from_matrix([[0, 0]], ["x", "y"])), "no class 'x'"),
        (lambda: model.explain(votes), "one row"),
    ]:
        with pytest.raises(wk.WeaklyError, match=message):
            call()


def test_a_grid_search_takes_votes(sim):
    matrix, y, _ = sim.draw([sim.voter(0.7, 0.5)] * 3, 600, (0.9, 0.1))
    grid = {"class_balance": ["uniform", "learn"]}
    search = GridSearchCV(wk.DataProgramming(), grid, scoring="neg_log_loss", cv=2)
    assert search.fit(wk.Votes.from_matrix(matrix), y).best_params_ == {"class_balance": "learn"}


def test_majority_vote():
    codes = np.array([[0, 0, 1], [0, 1, -1], [3, -1, -1], [-1, -1, -1], [1, 1, 1]])
    votes = wk.Votes.from_codes(codes, list("abc"), list("xyz"))
    shares = np.array([[2 / 3, 1 / 3, 0], [0.5, 0.5, 0], [0, 0.5, 0.5], [0, 1, 0]])
    model = wk.MajorityVote().fit(votes)
    expected = np.insert(shares, 3, shares.mean(axis=0), axis=0)
    assert_allclose(model.predict_proba(votes), expected, atol=1e-9)
    assert model.predict(votes).tolist() == list("xyyyy")  # ties go to the commoner class
