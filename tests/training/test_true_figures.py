"""What a fit reports is true of the model that it gives, as judged on new rows."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import weakly as wk

RULES = wk.Rules(
    [{"name": "u", "cases": [{"when": "u > 1.5", "label": 1}, {"when": "u < 0", "label": 0}]}]
)


def warned(model, words):
    return any(words in each for each in model.warnings_)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rules": RULES, "linear": True},
        {"end_model": KNeighborsClassifier(3)},  # in sample, it would find nearly every known row
        {"end_model": wk.LeeLiuClassifier()},
        {"end_model": wk.PUClassifier(LogisticRegression()), "pos_label": "buys"},
        {"linear": True, "sample_size": 1500},
    ],
    ids=repr,
)
def test_precision_and_recall(settings, shoppers, fitted):
    data, new = shoppers(0, 3000), shoppers(1, 6000)
    model = fitted(data.table, None, settings | {"prior": 0.25}, positives=data.known)
    called = model.predict(new.table) == model.pos_label_
    assert model.estimates_["recall"] == pytest.approx(recall_score(new.truth, called), abs=0.08)
    assert model.estimates_["precision"] == pytest.approx(
        precision_score(new.truth, called), abs=0.08
    )
    assert model.summary()["positives"]["prior_kind"] == "given"


def test_a_line_is_not_credited_with_what_trees_could_do(fitted):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.uniform(-1, 1, (2000, 2)), ["u", "v"])
    truth = (table["u"] * table["v"] > 0.2).to_numpy()
    known = truth & (random.random(2000) < 0.4)
    for is_linear, least, most in (True, 0, 0.4), (False, 0.8, 1):
        model = fitted(table, None, {"linear": is_linear, "prior": truth.mean()}, positives=known)
        assert least < precision_score(truth, model.predict(table)) <= most
        assert least < model.estimates_["precision"] <= most


@pytest.mark.parametrize("tie", ["groups", "id", "copies"])
def test_rows_that_belong_together_do_not_vouch_for_each_other(tie, fitted):
    random = np.random.default_rng(0)
    owner = np.arange(500).repeat(5)
    noise = random.normal(size=(500, 6))[owner] + (tie != "copies") * random.normal(
        0, 0.01, (2500, 6)
    )
    table, known = pl.DataFrame(noise), owner % 12 == 0
    if tie == "id":
        table = table.with_columns(owner=owner)
    settings = {"id_column": "owner" if tie == "id" else None, "linear": True}
    model = fitted(
        table, None, settings, positives=known, groups=owner if tie == "groups" else None
    )
    assert warned(model, "can't be told")
    assert roc_auc_score(known, model.fit_summary_.out_of_fold[:, 1]) < 0.62


def test_few_distinct_rows_are_not_taken_for_copies(fitted):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"u": random.random(2000) < 0.3, "v": random.random(2000) < 0.5})
    truth = (table["u"] & table["v"]).to_numpy()
    model = fitted(table, positives=truth & (random.random(2000) < 0.3))
    assert model.estimates_["recall"] == 1
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.03)


def test_a_wrong_label_does_not_reach_its_own_score(notes, fitted):
    data = notes(0)
    labels = np.where(np.arange(1500) < 100, data.truth, None)
    flipped = labels.copy()
    flipped[0] = 1 - flipped[0]
    settings = {"rules": data.rules(range(6), range(6))}
    right, wrong = (fitted(data.table, y, settings) for y in (labels, flipped))
    moved = np.ptp([each.predict_proba(data.table[0])[0, 1] for each in (right, wrong)])
    assert np.ptp([each.fit_summary_.known.proba[0, 1] for each in (right, wrong)]) < moved / 4


def test_labels_overrule_a_biased_list(shoppers, fitted):
    data = shoppers(0, 3000)
    table = data.table.with_columns(noticed=data.random.normal(size=3000))
    known = data.truth & (table["noticed"] > 0.6).to_numpy()
    labels = np.where(np.arange(3000) < 300, data.truth * 1, None)
    alone, both = (fitted(table, y, {"linear": True}, positives=known) for y in (None, labels))
    assert alone.summary()["positives"]["prior_kind"] == "at most"
    assert warned(both, "biased")
    assert both.prior_interval_[0] < 0.25 < both.prior_interval_[1]
    assert both.prior_ == pytest.approx(0.25, abs=0.04)
    assert data.truth[both.ranking_[:400]].mean() > data.truth[alone.ranking_[:400]].mean() + 0.2
    assert both.ranking_.min() >= 300
    assert not warned(fitted(table, labels, {"linear": True}, positives=data.known), "biased")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_date_that_predicts_listing(is_late, shoppers, fitted):
    data = shoppers(0)
    days = data.random.integers(360, size=2000)
    table = data.table.with_columns(
        day=pl.Series([date(2025, 1, 1) + timedelta(int(d)) for d in days])
    )
    model = fitted(table, None, {"linear": True}, positives=data.known & ~(is_late & (days > 260)))
    assert warned(model, "date in 'day'") == is_late


def test_further_positives_that_are_rows_of_the_table(shoppers, fitted):
    data, other = shoppers(0), shoppers(1)
    model = fitted(data.table, None, {"linear": True}, positives=data.table.filter(data.known))
    assert warned(model, "also rows of the table")
    assert not data.known[model.ranking_].any()
    model = fitted(data.table, None, {"linear": True}, positives=other.table.filter(other.known))
    assert model.warnings_ == []


def test_nearly_one_class_warns_unless_that_is_known(shoppers, fitted):
    cases = [{"when": "u > 3.2", "label": 1}, {"when": "TRUE", "label": 0}]
    table, settings = shoppers(0).table, {"rules": wk.Rules([{"name": "u", "cases": cases}])}
    assert warned(fitted(table, None, settings), "predicts 0 on 9")
    settings["label_model"] = wk.LabelModel(class_balance=[0.99, 0.01])
    assert not warned(fitted(table, None, settings), "predicts 0")


def test_every_known_row_is_remembered_beyond_the_sample(shoppers, fitted):
    data = shoppers(0)
    model = fitted(data.table, data.truth * 1, {"sample_size": 200, "linear": True})
    with pytest.raises(wk.WeaklyError, match="fitted on all 2,000"):
        wk.evaluate(model, data.table, data.truth * 1)


def test_the_command_says_what_kind_each_figure_is(shoppers, weakly, tmp_path):
    data = shoppers(0, 800)
    no = ~data.truth & (np.arange(800) < 40)
    more = {"yes": data.known, "no": no, "home": np.arange(800) // 2, "count": np.full(800, 2)}
    data.table.with_columns(**more).write_csv(tmp_path / "t.csv")
    fit = ["fit", tmp_path / "t.csv", "--known", "yes", "--negatives", "no", "--linear"]
    fit += ["--group", "home", "--weight", "count", "-o", tmp_path / "m"]
    printed = weakly(*fit, "--ranked", tmp_path / "r.csv").out
    assert "Share of positives: about" in printed
    assert "precision about" in printed and "it is at most" in printed
    assert len(pl.read_csv(tmp_path / "r.csv")) == 800 - data.known.sum() - no.sum()
    assert "Share of positives: 25.0% (as given)" in weakly(*fit, "--prior", 0.25).out
    summary = json.loads(weakly(*fit, "--json").out)
    assert (summary["known_negatives"], list(summary["columns"])) == (no.sum(), ["u", "v", "w"])


@pytest.mark.parametrize(("sample_size", "weight"), [(300, 1.0), (50_000, 0.2)])
def test_random_labels_count_by_their_weight(shoppers, fitted, sample_size, weight):
    """A sample favours listed rows, and so can the user's weights. Neither is bias in the list."""
    data = shoppers(0, 3000)
    weights = np.where(data.truth, weight, 1)
    y = np.where(np.arange(3000) < 2500, data.truth * 1, None)
    settings = {"linear": True, "sample_size": sample_size}
    model = fitted(data.table, y, settings, positives=data.known, sample_weight=weights)
    low, high = model.prior_interval_
    assert low < np.average(data.truth, weights=weights) < high < low + 0.1
    assert not model.warnings_


def test_the_share_does_not_follow_the_settings_of_an_own_end_model(shoppers, fitted):
    data = shoppers(0, 600)
    timid, bold = (
        fitted(data.table, None, {"end_model": wk.LeeLiuClassifier(rho)}, positives=data.known)
        for rho in (0.5, 0.95)
    )
    assert timid.prior_ == bold.prior_ == bold.class_balance_[1]
    means = [each.predict_proba(data.table)[:, 1].mean() for each in (timid, bold)]
    assert means[0] < timid.prior_ < means[1]
