"""Learning several labels a row from each source, with a dominant, a rare and an absent class."""

from copy import deepcopy

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.features import Encoder
from weakly.models import BoostedTrees
from weakly.models.matrix import Matrix
from weakly.training.end_model import joint

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
PRESENT = slice(0, 4)


def f1_by_class(model, table):
    return f1_score(table.truth, model.predict(table.X), average=None, zero_division=1)


def keywords(**words):
    return [{"name": name, "label": name, "keywords": each} for name, each in words.items()]


def test_each_class_is_a_logistic_regression(monkeypatch):
    monkeypatch.setattr(joint, "TOL", 1e-4)
    random = np.random.default_rng(0)
    X, weight = random.normal(size=(300, 4)), random.random((300, 3))
    y = random.random((300, 3)) < expit(X[:, :3] + np.array([2, 0, -2]))
    targets = np.hstack([~y * weight, y * weight]).astype(np.float32)
    blocks = Blocks.of((Matrix.of(X, dtype=np.float32), targets))
    found = joint._Solver.of(blocks).fit(blocks, 0.5, None)
    for code in range(3):
        peer = LogisticRegression(C=0.5, tol=1e-8).fit(X, y[:, code], weight[:, code])
        assert found[:, code] == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=0.01)


def test_keywords_alone_give_no_less_than_themselves(tickets, new_tickets, ticket_rules):
    model = wk.WeakMultiLabelClassifier(ticket_rules).fit(tickets.X)
    hits = wk.Rules([each.keys for each in ticket_rules.definitions], column="text")
    hits = hits.apply(new_tickets.X).to_matrix() >= 0
    own = f1_score(new_tickets.truth, hits, average=None, zero_division=1)
    assert (f1_by_class(model, new_tickets) >= own - 0.01).all()
    assert model.summary()["class_balance_basis"] == "guess"
    assert [each for each in model.warnings_ if "Nothing shows what 'press' looks like" in each]
    assert not [each for each in model.warnings_ if ": no" in each or ": yes" in each]


def test_keywords_that_are_complete_stay_nearly_perfect(tickets, new_tickets):
    words = {"billing": "invoice charged payment receipt", "legal": "lawyer court sue lawsuit"}
    rules = wk.Rules(keywords(**{n: w.split() for n, w in words.items()}), column="text")
    predicted = wk.WeakMultiLabelClassifier(rules).fit(tickets.X).predict(new_tickets.X)
    assert f1_score(new_tickets.truth[:, [0, 3]], predicted, average=None).min() > 0.95


@pytest.mark.parametrize("has_rules", [True, False])
def test_labels_give_each_share(tickets, new_tickets, ticket_rules, has_rules):
    model = wk.WeakMultiLabelClassifier(
        ticket_rules if has_rules else None, classes=tickets.classes
    )
    model.fit(tickets.X, tickets.tags[:200] + [None] * 1000)
    shares, (low, high) = tickets.truth.mean(axis=0), model.class_balance_interval_.T
    assert model.class_balance_ == pytest.approx(shares, abs=0.05)
    assert ((low - 0.01 <= shares) & (shares <= high + 0.01)).all()
    assert {each["basis"] for each in model.summary()["per_class"]} == {"labels"}
    assert (f1_by_class(model, new_tickets) > [0.95, 0.9, 0.9, 0.6, 0.99]).all()


def test_true_information_does_no_harm(tickets, new_tickets, ticket_rules):
    def score(y=None, class_balance=None, **given):
        model = wk.WeakMultiLabelClassifier(ticket_rules, class_balance=class_balance)
        return f1_by_class(model.fit(tickets.X, y, **given), new_tickets).mean()

    some = tickets.truth * (np.random.default_rng(0).random(tickets.truth.shape) < 0.3)
    told = [
        *(score(tickets.tags[:n] + [None] * (1200 - n)) for n in (1, 5, 30)),
        score(answers=dict(enumerate(tickets.tags[:20]))),
        score(class_balance=dict(zip(tickets.classes, tickets.truth.mean(axis=0), strict=True))),
        score(positives=some),
        score(positives={"bug": some[:, 1] == 1}),
        score(negatives={"bug": (tickets.truth[:, 1] == 0) & (np.arange(1200) < 100)}),
    ]
    assert min(told) > score() - 0.02


def test_a_vote_against_counts_against_its_own_class_alone(tickets, new_tickets):
    rules = keywords(bug=["crash", "error"], delivery=["parcel", "late"])
    against = {"name": "solved", "not_label": "bug", "keywords": ["solved"]}
    X = tickets.X.with_columns(pl.col("text") + pl.Series([" solved", "", "", ""] * 300))
    solved = new_tickets.X.with_columns(pl.col("text") + " solved")
    before, after = (
        wk.WeakMultiLabelClassifier(wk.Rules(each, column="text")).fit(X).predict_proba(solved)
        for each in (rules, [*rules, against])
    )
    has = new_tickets.truth[:, [1, 2]] == 1
    assert after[has[:, 0], 0].mean() < before[has[:, 0], 0].mean() - 0.1
    assert after[has[:, 1], 1].mean() == pytest.approx(before[has[:, 1], 1].mean(), abs=0.05)


def test_a_voter_on_a_few_rows_speaks_for_the_others(tickets, new_tickets):
    X = tickets.X.with_columns(guess=pl.Series(tickets.tags[:200] + [None] * 1000))
    rules = wk.Rules([{"name": "guess", "votes_in": "guess"}], tickets.classes, multilabel=True)
    model = wk.WeakMultiLabelClassifier(rules).fit(X)
    assert model.class_balance_ == pytest.approx(tickets.truth.mean(axis=0), abs=0.1)
    assert (f1_by_class(model, new_tickets)[[0, 1, 2, 4]] > 0.85).all()


def test_incomplete_tags_are_known_positives(tickets, new_tickets):
    random = np.random.default_rng(0)
    tags = [[name for name in row if random.random() < 0.4] for row in tickets.tags]
    X = tickets.X.with_columns(tags=pl.Series(tags))
    model = wk.WeakMultiLabelClassifier(classes=tickets.classes).fit(X, positives="tags")
    assert model.skipped_ == {"tags": "marks the positives"}
    assert model.class_balance_[PRESENT] == pytest.approx(tickets.truth.mean(0)[PRESENT], abs=0.07)
    assert (f1_by_class(model, new_tickets) > 0.8).all()


def test_a_list_of_further_rows_is_of_its_class_alone(tickets, new_tickets, tickets_of):
    further = tickets_of(40, 2, legal=1).X
    model = wk.WeakMultiLabelClassifier(classes=tickets.classes)
    y = np.where((np.arange(1200) < 200)[:, None] & (np.arange(5) != 3), tickets.truth, np.nan)
    model.fit(tickets.X, y, positives={"legal": further})
    assert [each["known_positives"] for each in model.summary()["per_class"]] == [0, 0, 0, 40, 0]
    assert (f1_by_class(model, new_tickets) > 0.8).all()


def test_given_shares_hold_on_the_table(tickets, ticket_rules):
    model = wk.WeakMultiLabelClassifier(ticket_rules, class_balance={"bug": 0.3, "press": 0.25})
    proba = model.fit(tickets.X).predict_proba(tickets.X)
    assert proba.mean(axis=0)[[1, 4]] == pytest.approx([0.3, 0.25], abs=0.005)
    assert not model.predict(tickets.X)[:, 4].any()
    with pytest.raises(wk.WeaklyError, match="maps any of the classes"):
        model.set_params(class_balance={"bug": 30}).fit(tickets.X)


def test_a_class_that_most_rows_have_is_not_given_to_all(tickets_of, ticket_rules):
    table = tickets_of(1200, 0, billing=0.9)
    model = wk.WeakMultiLabelClassifier(ticket_rules, class_balance={"billing": 0.9}).fit(table.X)
    assert model.predict(table.X)[:, 0].mean() == pytest.approx(0.9, abs=0.03)


def test_a_class_with_every_vote_against_it_has_no_share(tickets):
    rules = wk.Rules([{"name": "guess", "votes_in": "guess"}], tickets.classes, multilabel=True)
    model = wk.WeakMultiLabelClassifier(rules).fit(
        tickets.X.with_columns(guess=pl.Series(tickets.tags))
    )
    assert model.class_balance_ == pytest.approx(tickets.truth.mean(axis=0), abs=0.01)


def test_otherwise_is_the_class_of_rows_with_no_other(tickets, new_tickets):
    words = {"billing": "invoice charged payment receipt", "bug": "crash error freezes broken"}
    voted = keywords(**{name: each.split() for name, each in words.items()})
    rules = wk.Rules(voted, ["billing", "bug", "other"], column="text", otherwise="other")
    predicted = wk.WeakMultiLabelClassifier(rules).fit(tickets.X).predict(new_tickets.X)
    assert f1_score(~new_tickets.truth[:, :2].any(axis=1), predicted[:, 2]) > 0.8


def test_descriptions_alone_find_classes_that_share_a_row(examples, embedder):
    rules = wk.Rules.from_toml(examples / "messages.toml")
    model = wk.WeakMultiLabelClassifier(wk.Rules(descriptions=rules.descriptions))
    test = pl.read_csv(examples / "messages_test.csv")
    predicted = model.fit(examples / "messages.csv").predict(test)
    truth = np.array([[name in tags for name in model.classes_] for tags in test["tags"]])
    assert f1_score(truth, predicted, average="macro") > 0.55
    assert predicted.sum(axis=1).max() > 1
    assert not predicted[~truth.any(axis=1)].any()
    assert not model.predict({"text": ["", "xq zzkj wvq"]}).any()


def test_numbers_get_trees_where_a_line_would_fail():
    random = np.random.default_rng(0)
    X = pl.DataFrame(random.normal(size=(1500, 2)), ["a", "b"])
    truth = np.column_stack([X["a"].abs() < 0.5, X["b"] > 1])
    model = wk.WeakMultiLabelClassifier().fit(X[:1000], truth[:1000])
    assert isinstance(model.predictor_.heads[0].end_model, BoostedTrees)
    assert f1_score(truth[1000:], model.predict(X[1000:]), average=None).min() > 0.95


@pytest.mark.parametrize(
    "settings",
    [
        {"end_model": LogisticRegression(C=100)},
        {"end_model": wk.SoftLogisticRegression(C=100), "sample_size": 400},
        {"transformer": TfidfVectorizer()},
        {"label_model": wk.MajorityVote()},
        {"label_model": wk.LabelModel(class_balance={"billing": 0.7})},
        {"sample_size": 400},
    ],
    ids=lambda each: "+".join(each),
)
def test_other_parts_may_stand_in(tickets, new_tickets, ticket_rules, settings):
    model = wk.WeakMultiLabelClassifier(ticket_rules, **settings)
    model.fit(tickets.X, tickets.tags[:200] + [None] * 1000)
    assert (f1_by_class(model, new_tickets) > [0.9, 0.9, 0.9, 0.5, 0.99]).all()


def test_weights_count_in_the_shares(tickets):
    weight = 1 + 4 * tickets.truth[:, 1]
    model = wk.WeakMultiLabelClassifier().fit(tickets.X, tickets.truth, sample_weight=weight)
    assert model.class_balance_ == pytest.approx(np.average(tickets.truth, 0, weight), abs=1e-3)


def test_scores_out_of_fold_have_not_seen_their_labels(tickets):
    noise = np.random.default_rng(0).random((1200, 3)) < 0.3
    X = tickets.X.with_columns(pl.col("text") + " n" + (pl.int_range(1200) // 2).cast(pl.String))
    y = np.where(np.arange(1200)[:, None] % 2, np.nan, noise)
    for summary in wk.WeakMultiLabelClassifier().fit(X, y).fit_summary_.members:
        known = summary.known
        assert roc_auc_score(known.labels, known.proba[:, 1]) < 0.57


@pytest.mark.parametrize("sample_size", [50_000, 400])
def test_rows_are_encoded_once_for_all_classes(tickets, ticket_rules, monkeypatch, sample_size):
    encoded, encode = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda e, x: encoded.append(len(x)) or encode(e, x))
    y = tickets.tags[:600] + [None] * 600
    wk.WeakMultiLabelClassifier(ticket_rules, sample_size=sample_size).fit(tickets.X, y)
    assert sum(encoded) <= (0 if sample_size > 1200 else 1200 + 600)


def test_a_fit_changes_no_argument_and_a_refit_agrees(tickets, ticket_rules):
    y = sparse.csr_array(tickets.truth)
    rules = wk.Rules([each.keys for each in ticket_rules.definitions], column="text")
    model, before = wk.WeakMultiLabelClassifier(rules, warm_start=True), deepcopy(y)
    first = model.fit(tickets.X, y).predict_proba(tickets.X)
    assert not rules.multilabel
    assert not (y != before).nnz
    assert np.array_equal(model.fit(tickets.X, y).predict_proba(tickets.X), first)


def test_a_single_label_fit_names_this_one(tickets, ticket_rules):
    with pytest.raises(wk.WeaklyError, match="WeakMultiLabelClassifier"):
        wk.WeakClassifier().fit(tickets.X, tickets.tags)
    with pytest.raises(wk.WeaklyError, match="WeakMultiLabelClassifier"):
        wk.WeakClassifier(ticket_rules).fit(tickets.X)


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize("seed", range(3))
def test_numbers_with_a_class_of_one_row_and_an_absent_one(seed):
    X = np.random.default_rng(seed).normal(size=(300, 2))
    y = np.column_stack([X[:, 0] > 0, X[:, 1] > 0.5, np.arange(300) == 3, np.zeros(300)])
    model = wk.WeakMultiLabelClassifier(classes=list("abcd")).fit(X, y.astype(int))
    assert np.mean(model.predict(X) == y) > 0.97
