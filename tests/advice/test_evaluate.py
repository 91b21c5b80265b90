import json
from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

import weakly as wk


def test_reference_figures(ridge_model, cancer):
    scores = wk.evaluate(ridge_model, cancer, "Class")["scores"]
    assert scores["confusion"] == [[435, 9], [23, 216]]
    assert scores["accuracy_interval"] == approx([0.9345, 0.9677], abs=5e-5)
    assert scores["mcnemar_p"] == approx(0.02156, abs=5e-6)
    assert scores["no_information_p"] < 2e-16
    overall = {"accuracy": 0.9531, "kappa": 0.8956, "no_information_rate": 0.6501}
    overall["balanced_accuracy"] = 0.9417
    assert {key: scores[key] for key in overall} == approx(overall, abs=5e-5)
    benign = {
        "sensitivity": 0.9797,
        "specificity": 0.9038,
        "positive_predictive_value": 0.9498,
        "negative_predictive_value": 0.9600,
        "prevalence": 0.6501,
        "detection_rate": 0.6369,
        "detection_prevalence": 0.6706,
    }
    assert {key: scores["per_class"][0][key] for key in benign} == approx(benign, abs=5e-5)


def test_three_classes_against_scikit_learn(ticket_model, unseen_tickets):
    result = wk.evaluate(ticket_model, unseen_tickets, "team")
    truth, guess = unseen_tickets["team"].to_list(), ticket_model.predict(unseen_tickets)
    proba, scores = ticket_model.predict_proba(unseen_tickets), result["scores"]
    test = stats.binomtest(int((guess == truth).sum()), 300)
    expected = {
        "kappa": metrics.cohen_kappa_score(truth, guess),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
        "macro_f1": metrics.f1_score(truth, guess, average="macro"),
        "auc": metrics.roc_auc_score(truth, proba, multi_class="ovr"),
        "brier": metrics.brier_score_loss(truth, proba),
    }
    assert {key: scores[key] for key in expected} == approx(expected)
    assert scores["confusion"] == metrics.confusion_matrix(truth, guess).tolist()
    assert scores["accuracy_interval"] == approx(list(test.proportion_ci()))
    assert sum(each["rows"] for each in result["calibration"]) == 300
    assert json.loads(json.dumps(result, allow_nan=False)) == result


def test_baselines_are_scored_on_all_rows(ticket_model, ticket_rules, unseen_tickets):
    votes, truth = ticket_rules.apply(unseen_tickets), unseen_tickets["team"].to_numpy()
    right = wk.MajorityVote().fit(votes).predict(votes) == truth
    own = ticket_model.predict(unseen_tickets) == truth
    _, label_model, majority = wk.evaluate(ticket_model, unseen_tickets, "team")["comparison"]
    assert not votes.covered.all()
    assert majority["accuracy"] == approx(right.mean())
    assert majority["p"] == approx(stats.binomtest(sum(own & ~right), sum(own != right)).pvalue)
    assert label_model["accuracy"] == approx(ticket_model.label_model_.score(votes, truth))


@pytest.mark.filterwarnings("ignore:The model predicts")
def test_says_when_it_loses_to_the_votes():
    signal, noise = np.random.default_rng(0).normal(size=(2, 300))
    table = pl.DataFrame({"signal": signal, "noise": noise})
    cases = [{"when": "signal > 0", "label": 1}, {"when": "signal <= 0", "label": 0}]
    model = wk.WeakClassifier(wk.Rules([{"name": "a", "cases": cases}]), features="noise")
    with pytest.warns(wk.WeaklyWarning):
        verdict = wk.evaluate(model.fit(table), table.drop("signal"), signal > 0)["verdict"]
    assert "loses" not in " ".join(verdict)  # without the rules' column there is no comparison
    assert "loses to majority vote" in " ".join(wk.evaluate(model, table, signal > 0)["verdict"])


def test_slices(ticket_model, unseen_tickets):
    table = unseen_tickets.with_columns(size=pl.col("text").str.len_chars())
    table = table.with_columns(long=pl.when(pl.col("size") > 40).then(pl.col("size") > 90))
    slices = wk.evaluate(ticket_model, table, "team", by=["size", "LONG", "parcel"])["slices"]
    right = ticket_model.predict(table) == table["team"].to_numpy()
    found = {(each["by"], each["value"]): each for each in slices}
    for key, rows in {
        ("long", "True"): table["size"] > 90,
        ("long", "(missing)"): table["size"] <= 40,
        ("rule parcel", "votes"): table["text"].str.contains("parcel"),
    }.items():
        assert (found[key]["rows"], found[key]["accuracy"]) == (rows.sum(), right[rows].mean())
    quartiles = [each["rows"] for each in slices if each["by"] == "size"]
    assert len(quartiles) == 4 and sum(quartiles) == 300


def test_labels_beyond_the_fits_sample_are_never_scored(tickets):
    model = wk.WeakClassifier(sample_size=100).fit(tickets, "team")
    with pytest.raises(wk.WeaklyError, match="fitted on all 800"):
        wk.evaluate(model, tickets, "team")


def test_a_changed_column_is_named(ridge_model, cancer):
    with pytest.warns(wk.WeaklyWarning, match="'Mitoses' has changed"):
        result = wk.evaluate(ridge_model, cancer.with_columns(pl.col("Mitoses") * 100), "Class")
    assert "'Mitoses' has changed" in result["warnings"][-1]


def test_fitted_labels_are_never_scored(ticket_rules, tickets):
    some = [team if row % 8 == 3 else None for row, team in enumerate(tickets["team"])]
    model = wk.WeakClassifier(ticket_rules, ignore="team").fit(tickets, some)
    half = [team if row % 2 else None for row, team in enumerate(tickets["team"])]
    result = wk.evaluate(model, tickets, half)
    assert result["left_out"] == approx(100, abs=3)
    assert result["scores"]["rows"] == 400 - result["left_out"]
    with pytest.raises(wk.WeaklyError, match="fitted on all 100 labelled rows"):
        wk.evaluate(model, tickets, some)


def test_fitted_positives_give_the_out_of_fold_estimates(bug_model, tickets, known_bugs):
    found = wk.evaluate(bug_model, tickets, positives=known_bugs)["positives"]
    assert (found["source"], found["left_out"]) == ("out of fold", known_bugs.sum())
    assert found["recall"] == bug_model.estimates_["recall"]


@pytest.mark.filterwarnings("ignore:The predictions have changed")  # on the bugs alone
def test_held_out_positives(tickets, known_bugs, unseen_tickets):
    bug_model = wk.WeakClassifier(pos_label="bug", prior=(tickets["team"] == "bug").mean())
    bug_model.fit(tickets.drop("team"), positives=known_bugs)
    bugs = unseen_tickets.filter(team="bug")
    found = wk.evaluate(bug_model, tickets, positives=bugs)["positives"]
    called = bug_model.predict(tickets) == "bug"
    assert found["source"] == "held out"
    assert found["recall"] == approx(np.mean(bug_model.predict(bugs) == "bug"), abs=0.02)
    assert found["precision"] == approx((tickets["team"].filter(called) == "bug").mean(), abs=0.1)


def test_votes_made_elsewhere(ticket_rules, tickets):
    votes = ticket_rules.apply(tickets)
    model = wk.WeakClassifier(ignore="team").fit(tickets, votes=votes)
    assert len(wk.evaluate(model, tickets, "team", votes=votes.to_matrix())["comparison"]) == 3
    with pytest.warns(wk.WeaklyWarning, match="holds no rules"):
        assert wk.evaluate(model, tickets, "team")["comparison"] == []


def test_blocks_change_nothing(ticket_model, unseen_tickets, tmp_path, monkeypatch):
    monkeypatch.setattr("weakly.tables.files.LARGE_BYTES", 0)
    for number, part in enumerate(unseen_tickets.iter_slices(70)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    parts, whole = (
        wk.evaluate(ticket_model, table, "team", by="team") for table in (tmp_path, unseen_tickets)
    )
    assert parts["verdict"] == whole["verdict"]
    assert [s["confusion"] for s in parts["slices"]] == [s["confusion"] for s in whole["slices"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to score"),
        ({"y": "taem"}, "Did you mean 'team'"),
        ({"y": "text"}, "is not a class"),
        ({"y": ["bug"]}, "has 1 rows"),
        ({"by": "team"}, "need true labels"),
        ({"y": "team", "by": "parcle"}, "Did you mean 'parcel'"),
        ({"positives": [True] * 800}, "pos_label"),
    ],
)
def test_bad_input(ticket_model, tickets, arguments, message):
    with pytest.raises(wk.WeaklyError, match=message):
        wk.evaluate(ticket_model, tickets, **arguments)


@pytest.mark.filterwarnings("ignore:Column 'b' has changed")
def test_copies_are_left_out_and_equal_fresh_rows_are_scored():
    def table(seed):
        random = np.random.default_rng(seed)
        X = pl.DataFrame(random.integers(4, size=(400, 3)), list("abc"))
        return X.with_columns(y=X["a"] + random.normal(size=400) > 1.5)

    fitted = table(0).with_columns(y=pl.when(pl.int_range(400) % 3 == 0).then("y"))
    model = wk.WeakClassifier(linear=True).fit(fitted, "y")
    for same in fitted.drop_nulls(), fitted.reverse(), fitted.filter(pl.col("b") > 1):
        with pytest.raises(wk.WeaklyError, match="fitted on all"):
            wk.evaluate(model, same, "y")
    assert wk.evaluate(model, table(1), "y")["scores"]["rows"] == 400


def test_cuts_and_undecided_rows(ticket_model, unseen_tickets):
    model, truth = copy(ticket_model), unseen_tickets["team"].to_numpy()
    proba, is_right = model.predict_proba(unseen_tickets), model.predict(unseen_tickets) == truth
    confidence = proba[
        np.arange(300), np.searchsorted(model.classes_, model.predict(unseen_tickets))
    ]
    decision = replace(model.predictor_.decision, min_confidence=float(np.median(confidence)))
    model.predictor_ = replace(model.predictor_, decision=decision)
    result = wk.evaluate(model, unseen_tickets, "team", pos_label="bug")
    decided = confidence >= decision.min_confidence
    assert result["decided"]["accuracy"] == approx(is_right[decided].mean())
    assert result["confidence"][-1]["accuracy"] == result["scores"]["accuracy"]
    point = result["cuts"]["points"][10]
    assert point["precision"] == approx(np.mean(truth[proba[:, 1] >= point["threshold"]] == "bug"))
    assert not wk.explain(model, unseen_tickets, int(confidence.argmin()))["decided"]


def buyers(share, n=2400):
    """A table, who buys, and a list of six in ten of them."""
    random = np.random.default_rng(1)
    buys = random.random(n) < share
    table = pl.DataFrame({"spend": random.normal(1.6 * buys), "age": random.normal(size=n)})
    return table, buys, buys & (random.random(n) < 0.6)


def labels_on(rows, truth):
    return np.where(rows, truth.astype(int), None).tolist()


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize("share", [0.04, 0.25, 0.9])
@pytest.mark.parametrize("given", ["mask", "rows", "shuffled", "with labels"])
def test_a_random_sample_keeps_its_known_positives(share, given):
    table, buys, known = buyers(share)
    drawn, fitted = np.arange(2400) % 2 == 0, (np.arange(2400) < 200) & (given == "with labels")
    model = wk.WeakClassifier(linear=True).fit(
        table,
        labels_on(fitted, buys) if fitted.any() else None,
        positives=table.filter(known) if given == "rows" else known,
    )
    labelled = table.with_columns(y=pl.Series(labels_on(drawn, buys)))
    result = wk.evaluate(model, labelled.reverse() if given == "shuffled" else labelled, "y")
    found, scored = result["scores"]["per_class"][1], drawn & ~fitted
    assert found["rows"] == buys[scored].sum()
    assert result["left_out"] == (drawn & fitted).sum()
    precision = metrics.precision_score(buys[scored], model.predict(table)[scored])
    assert found["positive_predictive_value"] == approx(precision, abs=0.05)
    assert "no random sample" not in " ".join(result["verdict"])


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
def test_known_positives_that_were_learnt_by_heart_earn_nothing():
    random = np.random.default_rng(0)
    table, truth = random.normal(size=(300, 200)), random.random(300) < 0.3
    model = wk.WeakClassifier(linear=True).fit(table, positives=truth)
    model = model.with_decision(threshold=float(np.median(model.predict_proba(table)[:, 1])))
    recall = wk.evaluate(model, table, truth)["scores"]["per_class"][1]["sensitivity"]
    assert recall < metrics.recall_score(truth, model.predict(table)) - 0.15
    assert recall == approx(model.predict(random.normal(size=(2000, 200))).mean(), abs=0.15)


def test_a_list_that_was_pasted_among_the_labels_is_left_out():
    table, buys, known = buyers(0.25)
    model = wk.WeakClassifier(linear=True).fit(table, positives=known)
    result = wk.evaluate(model, table, labels_on(known | (np.arange(2400) < 300), buys))
    assert result["left_out"] == known.sum()
    assert "no random sample" in result["verdict"][-1]
    only_known = labels_on(known & (np.arange(2400) < 300), buys)
    assert wk.evaluate(model, table, only_known)["scores"] is None


def test_any_other_label_is_the_class_of_the_rest(bug_model, unseen_tickets):
    is_bug = (unseen_tickets["team"] == "bug").to_numpy()
    scores = wk.evaluate(bug_model, unseen_tickets, np.where(is_bug, "bug", "fine"))["scores"]
    assert scores["accuracy"] == np.mean((bug_model.predict(unseen_tickets) == "bug") == is_bug)
