import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import softmax

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.labels.core.block import VoteBlock
from weakly.labels.pooling import Likelihood
from weakly.votes import Evidence


class Panel:
    """Voters that see the class through Gaussian noise, and the best scores given their votes."""

    def __init__(self, balance=(1 / 3,) * 3, n_rows=3000):
        self.random, self.k = np.random.default_rng(1), len(balance)
        self.y, self.prior = self.random.choice(self.k, n_rows, p=balance), np.log(balance)
        self.best, self.voters = np.tile(self.prior, (n_rows, 1)), {}

    def add(self, signal, temperature=1, coverage=1):
        noise = self.random.normal(size=self.best.shape)
        evidence = signal * (signal * np.eye(self.k)[self.y] + noise)
        voted = self.random.random((len(self.y), 1)) < coverage
        self.best += voted * evidence
        proba = softmax(temperature * (evidence + self.prior), axis=1)
        self.voters[f"v{len(self.voters)}"] = np.where(voted, proba, np.nan)
        return self

    def votes(self, *accuracies):
        """With a plain rule of each accuracy."""
        parts = [wk.Votes.from_probabilities(self.voters, range(self.k))]
        for accuracy in accuracies:
            wrong = self.random.random(len(self.y)) > accuracy
            said = (self.y + wrong * self.random.integers(1, self.k, len(wrong))) % self.k
            self.best += np.log(accuracy * (self.k - 1) / (1 - accuracy)) * np.eye(self.k)[said]
            parts.append(wk.Votes.from_matrix(said[:, None], range(self.k), names=[accuracy]))
        return wk.Votes.join(parts)

    def regret(self, model, votes):
        return (self.best.argmax(axis=1) == self.y).mean() - model.score(votes, self.y)


@pytest.mark.parametrize("balance", [(0.5, 0.5), (0.8, 0.15, 0.05), (0.2,) * 5])
@pytest.mark.parametrize("coverage", [1, 0.6])
def test_temperatures_are_recovered(balance, coverage):
    panel = Panel(balance)
    for signal, temperature in (1.5, 1), (1.2, 0.2), (1, 1), (0.6, 15):
        panel.add(signal, temperature, coverage)
    model = wk.LabelModel().fit(votes := panel.votes())
    assert_allclose(list(model.temperature_.values()), [1, 0.2, 1, 15], rtol=0.3)
    assert panel.regret(model, votes) < 0.01
    assert np.abs(model.predict_proba(votes) - softmax(panel.best, axis=1)).mean() < 0.02


@pytest.mark.parametrize("balance", [(0.5, 0.5), (0.8, 0.15, 0.05)])
def test_of_two_voters_the_surer_need_not_win(balance):
    panel = Panel(balance).add(1.5).add(0.6, temperature=15)
    votes = panel.votes()
    assert panel.regret(wk.LabelModel().fit(votes), votes) < 0.02
    assert panel.regret(wk.MajorityVote().fit(votes), votes) > 0.05


def test_beside_plain_rules():
    panel = Panel().add(1.2, temperature=6, coverage=0.5)
    votes = panel.votes(0.75, 0.6)
    model = wk.LabelModel().fit(votes)
    assert panel.regret(model, votes) < 0.01
    assert model.temperature_ == {"v0": pytest.approx(6, rel=0.2)}
    for row in range(6):
        scores = model.intercept_ + sum(model.explain(votes[row]).values())
        assert_allclose(softmax(scores), model.predict_proba(votes[row])[0])


def test_a_lone_voter_is_believed_until_labels_say_otherwise():
    panel = Panel().add(1.5, temperature=4)
    votes = panel.votes()
    assert_allclose(wk.LabelModel().fit(votes).predict_proba(votes), panel.voters["v0"], atol=0.01)
    model = wk.LabelModel().fit(votes, np.where(np.arange(3000) < 300, panel.y, None))
    assert model.temperature_["v0"] == pytest.approx(4, rel=0.25)


def test_a_given_balance_corrects_a_voter_that_assumed_even_classes():
    panel = Panel((0.9, 0.1))
    panel.prior = 0
    votes = panel.add(1).votes()
    assert panel.regret(wk.LabelModel([0.9, 0.1]).fit(votes), votes) < 0.005
    assert panel.regret(wk.LabelModel().fit(votes), votes) > 0.1


def test_a_copy_confirms_nothing():
    panel = Panel().add(1.5).add(1).add(0.6, temperature=10)
    before = wk.LabelModel().fit(votes := panel.votes()).predict_proba(votes)
    panel.voters["copy"] = panel.voters["v2"]
    after = wk.LabelModel().fit(votes := panel.votes()).predict_proba(votes)
    assert np.abs(after - before).mean() < 0.005


@pytest.mark.parametrize("form", ["probabilities", "graded"])
@pytest.mark.parametrize("k", [2, 12])
def test_detectors_count_more_the_surer_they_are(k, form):
    random = np.random.default_rng(0)
    y, eye = random.integers(k, size=2000), np.eye(k)
    strength = (0.1 * (2 * eye[y] + random.normal(size=(2000, k)))).clip(0, 1)
    voters = {
        c: np.where(s[:, None] > 0, 1 / k + np.outer(s, eye[c] - 1 / k), np.nan)
        for c, s in enumerate(strength.T)
    }
    votes = wk.Votes.from_probabilities(voters, range(k))
    if form == "graded":
        plain = wk.Votes.from_matrix(np.where(strength > 0, np.arange(k), -1))
        votes = wk.Votes(plain.matrix, plain.schema, None, sparse.csr_array(strength))
    model, covered = wk.LabelModel().fit(votes), votes.covered
    assert (
        model.score(votes[covered], y[covered])
        > (strength.argmax(axis=1) == y)[covered].mean() - 0.02
    )
    row = votes[covered][0]
    assert_allclose(
        softmax(model.intercept_ + sum(model.explain(row).values())), model.predict_proba(row)[0]
    )
    assert_allclose(wk.MajorityVote().fit(votes).class_balance_, 1 / k, atol=0.03)


def test_voters_that_each_see_their_own_mix_of_classes():
    random = np.random.default_rng(0)
    mixes = np.array([[0.7, 0.25, 0.05], [0.05, 0.25, 0.7]])
    who = np.arange(4000) % 2
    y = (random.random((4000, 1)) > mixes.cumsum(axis=1)[who]).sum(axis=1)
    proba = softmax(np.eye(3)[y] + random.normal(size=(4000, 3)) + np.log(mixes[who]), axis=1)
    voters = {v: np.where(who[:, None] == v, proba, np.nan) for v in range(2)}
    votes = wk.Votes.from_probabilities(voters, range(3))
    assert np.abs(wk.LabelModel().fit(votes).predict_proba(votes) - proba).mean() < 0.02


def test_the_gradient_by_finite_differences():
    panel = Panel(n_rows=60).add(1).add(1, 3, 0.5).add(1, 0.5, 0.7)
    votes, row = panel.votes(0.7), np.arange(60)
    y = np.where(row < 20, panel.y, -1)
    sample = VoteBlock(votes.matrix, y, row < 8, (row % 5 > 0) | (y < 0), votes.strengths)
    scores, spread = panel.random.normal(size=(3, 60)), np.full(len(votes.schema), 0.7)
    group = np.array([0, 1, 0])
    loss = Likelihood(sample, votes.schema, votes.names[:3], group, scores, spread).loss
    point = panel.random.normal(size=3 + 2 * 2 * 3 + len(votes.schema) + 3) / 2
    assert_allclose(loss(point)[1], approx_fprime(point, lambda x: loss(x)[0]), atol=1e-5)


def test_blocks_and_the_order_of_classes_change_nothing():
    panel = Panel(n_rows=500).add(1.5, coverage=0.7).add(1, 5)
    votes = panel.votes(0.7)
    expected = wk.LabelModel().fit(votes).predict_proba(votes)
    blocks = Blocks(
        [Evidence(votes[rows]) for rows in np.split(np.arange(500), [0, 1, 200])], spill=True
    )
    assert_allclose(wk.LabelModel().fit_blocks(blocks).predict_proba(votes), expected, atol=1e-3)
    turned = {name: proba[:, ::-1] for name, proba in panel.voters.items()}
    plain = wk.Votes.from_matrix(votes.to_matrix()[:, 2:], range(3), names=[0.7])
    turned = wk.Votes.join([wk.Votes.from_probabilities(turned, [2, 1, 0]), plain])
    assert_allclose(wk.LabelModel().fit(turned).predict_proba(votes), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore:.* counts only the likeliest class")
@pytest.mark.filterwarnings("ignore:Most votes come from rules for one class")
@pytest.mark.filterwarnings("ignore:With fewer than three overlapping rules")
@pytest.mark.filterwarnings("ignore:The fit saw no rule 'd'")
def test_any_probabilities_give_probabilities(model, seed):
    random = np.random.default_rng(seed)
    n, k = random.choice([1, 3, 80]), random.choice([2, 3, 6])

    def drawn(names):
        voters = {}
        for name in names:
            proba = softmax(random.choice([0, 0.1, 1, 500]) * random.normal(size=(n, k)), axis=1)
            if random.random() < 0.3:  # yes or no
                proba[:, 1:] = proba[:, 1:].mean(axis=1, keepdims=True)
            voters[name] = np.where(random.random((n, 1)) < random.choice([0.3, 1]), proba, np.nan)
        return wk.Votes.from_probabilities(voters, range(k))

    votes, y = drawn("abc"), np.where(random.random(n) < 0.2, random.integers(k, size=n), None)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        model.fit(votes, y, positives=random.random(n) < 0.2, pos_label=1)
    plain = wk.Votes.from_codes(random.integers(-1, 2 * k, (20, 2)), ["c", "a"], range(k))
    for new in votes, drawn("bd"), plain, votes[:0]:
        assert_allclose(model.predict_proba(new).sum(axis=1), np.ones(len(new)))


def test_majority_vote_averages():
    panel = Panel(n_rows=20).add(1).add(1, 5)
    model = wk.MajorityVote().fit(votes := panel.votes())
    assert_allclose(model.predict_proba(votes), sum(panel.voters.values()) / 2, atol=1e-6)
    assert_allclose(model.explain(votes[3])["v1"], panel.voters["v1"][3], atol=1e-6)


@pytest.mark.parametrize("kind", [wk.DawidSkene, wk.DataProgramming])
def test_the_other_models_say_that_they_count_the_likeliest_class(kind):
    votes = Panel(n_rows=300).add(1.5).add(1.5).add(1.5).votes()
    with pytest.warns(wk.WeaklyWarning, match="only the likeliest class"):
        model = kind().fit(votes)
    matrix = votes.to_matrix()
    assert_allclose(model.predict_proba(votes), kind().fit(matrix).predict_proba(matrix))


def test_a_classifier_takes_them_and_its_file_keeps_what_was_learnt(tmp_path):
    panel = Panel(n_rows=600).add(1.5).add(1, 5)
    sure = np.where(panel.y == 0, panel.random.uniform(0.4, 1, 600), np.nan)
    panel.voters["detector"] = np.column_stack([sure, *[(1 - sure) / 2] * 2])
    votes, X = panel.votes(0.7), pl.DataFrame({"x": panel.y + panel.random.normal(size=600) / 4})
    model = wk.WeakClassifier().fit(X, votes=votes)
    model.save(tmp_path / "m.weakly")
    loaded = wk.load(tmp_path / "m.weakly").label_model_
    assert loaded.temperature_["v1"] > 3
    assert_allclose(loaded.predict_proba(votes), model.label_model_.predict_proba(votes))
