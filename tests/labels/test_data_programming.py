import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import weakly as wk


def test_breast_cancer_reference(examples):
    table = pl.read_csv(examples / "breast_cancer.csv", null_values=["NA", ""]).drop_nulls()
    cuts = {
        "Cl.thickness": (6, 3),
        "Cell.size": (5, 2),
        "Bare.nuclei": (6, 3),
        "Normal.nucleoli": (7, 0),
        "Mitoses": (3, 1),
    }
    cells, (high, low) = table.select(cuts.keys()).to_numpy(), np.array(list(cuts.values())).T
    matrix = np.select([cells >= high, cells <= low], [1, 0], -1)
    votes = wk.Votes.from_matrix(matrix, ["benign", "malignant"])
    model = wk.DataProgramming().fit(votes)
    assert_allclose(model.accuracy_, [0.9259, 0.9896, 0.9378, 0.9645, 0.8110], atol=5e-5)
    assert_allclose(model.coverage_, [0.6969, 0.8682, 0.9283, 0.1669, 0.9488], atol=5e-5)
    assert model.log_likelihood_ == pytest.approx(-2393.321, abs=5e-4)
    assert wk.LabelModel().fit(votes).score(votes, table["Class"]) > 0.95


@pytest.mark.parametrize("balance", [(0.7, 0.3), (0.4, 0.3, 0.2, 0.05, 0.05)])
def test_parameters_are_recovered(sim, balance):
    alpha, beta = [0.9, 0.8, 0.7, 0.6, 0.35], [0.3, 0.9, 0.5, 0.7, 0.6]
    rules = [sim.voter(a, b, len(balance)) for a, b in zip(alpha, beta, strict=True)]
    model = wk.DataProgramming("learn").fit(sim.draw(rules, 20_000, balance).matrix)
    assert_allclose(model.accuracy_, alpha, atol=0.02)
    assert_allclose(model.coverage_, beta, atol=0.02)
    assert_allclose(model.class_balance_, balance, atol=0.02)


@pytest.mark.parametrize("k", [2, 5])
def test_posteriors_and_likelihood_by_brute_force(sim, k):
    balance = softmax(np.arange(k) / 3)
    matrix, y, _ = sim.draw([sim.voter(a, 0.7, k) for a in (0.6, 0.7, 0.8)], 300, balance)
    labelled = np.arange(300) < 20
    listed = (y == 1) & (sim.random.random(300) < 0.4)
    model = wk.DataProgramming(class_balance=balance)
    model.fit(matrix, np.where(labelled, y, None), positives=listed, pos_label=1)

    joint = np.tile(balance, (300, 1))
    for column, alpha, beta in zip(matrix.T, model.accuracy_, model.coverage_, strict=True):
        joint *= sim.voter(alpha, beta, k).T[column]
    assert_allclose(model.predict_proba(matrix), joint / joint.sum(axis=1, keepdims=True), 1e-5)

    possible = ~(labelled | listed)[:, None] | (np.arange(k) == y[:, None])

    def likelihood(c):
        chance = np.where(np.arange(k) == 1, np.where(listed, c, 1 - c)[:, None], 1)
        return np.log((joint * chance * possible).sum(axis=1)).sum()

    best = max(map(likelihood, np.linspace(0.2, 0.7, 500)))
    assert model.log_likelihood_ == pytest.approx(best, abs=1e-3)


@pytest.mark.filterwarnings("ignore:The label model was still changing")
@pytest.mark.parametrize("model", [wk.DataProgramming("learn"), wk.DawidSkene(smoothing=0)])
def test_em_never_loses_likelihood(sim, model):
    matrix = sim.draw([sim.voter(0.6, 0.6, 3)] * 4, 400, (0.6, 0.3, 0.1)).matrix
    path = [model.set_params(max_iter=n).fit(matrix).log_likelihood_ for n in range(1, 25)]
    assert np.diff(path).min() > -1e-7
    assert path[-1] > path[0] + 1


def test_two_rules_warn_and_a_silent_one_has_no_accuracy(sim):
    matrix = sim.draw([sim.voter(0.8, 0.7)] * 2 + [sim.voter(0.8, 0)], 200).matrix
    with pytest.warns(wk.WeaklyWarning, match="fewer than three"):
        assert np.isnan(wk.DataProgramming().fit(matrix).accuracy_).tolist() == [False, False, True]


@pytest.mark.parametrize("dependencies", ["auto", [["rule_0", "rule_4"], ["rule_4", "rule_5"]]])
@pytest.mark.parametrize("noise", [0.1, 0.3])
def test_joint_tables_beat_independence(sim, dependencies, noise):
    rules = [sim.voter(accuracy, 0.8) for accuracy in (0.65, 0.8, 0.75, 0.8)]
    matrix, y, best = sim.draw(rules, 6000)
    matrix = np.column_stack([matrix, sim.near_copies(matrix[:, 0], 2, noise)])
    plain, joint = wk.DataProgramming(), wk.DataProgramming(dependencies=dependencies)
    assert joint.fit(matrix).dependencies_ == [["rule_0", "rule_4", "rule_5"]]
    assert joint.score(matrix, y) > plain.fit(matrix).score(matrix, y) + 0.02
    assert joint.log_likelihood_ > plain.log_likelihood_
    assert np.abs(joint.predict_proba(matrix) - best).mean() < 0.02
    assert_allclose(joint.accuracy_[:4], [0.65, 0.8, 0.75, 0.8], atol=0.03)
    silent, row = joint.predict_proba(np.vstack([np.full(6, -1), matrix[0]]))
    assert_allclose(softmax(np.log(silent) + sum(joint.explain(matrix[:1]).values())), row)


def test_independent_rules_are_not_grouped(sim):
    matrix = sim.draw([sim.voter(a, 0.8) for a in np.linspace(0.6, 0.95, 8)], 5000).matrix
    assert wk.DataProgramming(dependencies="auto").fit(matrix).dependencies_ == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_balance": "learnt"}, "Did you mean 'learn'"),
        ({"class_balance": [0.5, 0.2]}, "summing to 1"),
        ({"dependencies": ["rule_0", "rule_1"]}, "list of lists"),
        ({"dependencies": [["rule_0", "rule1"]]}, "Did you mean 'rule_1'"),
        ({"dependencies": [[f"rule_{i}" for i in range(10)]]}, "too many"),
        ({"max_iter": 0}, "max_iter"),
    ],
)
def test_bad_options_are_named(sim, options, message):
    with pytest.raises(wk.WeaklyError, match=message):
        wk.DataProgramming(**options).fit(sim.draw([sim.voter(0.8, 0.7)] * 10, 50).matrix)
