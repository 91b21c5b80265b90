import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import f1_score, precision_score, recall_score

import weakly as wk
from weakly.advice.evaluate.paired import macro_f1_p


def customers(seed, n, share, gap=1.2):
    random = np.random.default_rng(seed)
    truth = random.random(n) < share
    return pl.DataFrame(random.normal(size=(n, 3)) + gap * truth[:, None], list("abc")), truth


def test_a_rare_class_leads_with_recall_and_precision():
    """The votes call nearly every row 0, which is more accurate and finds almost nothing."""
    (X, truth), (new, new_truth) = customers(0, 2000, 0.11, 0.55), customers(1, 3000, 0.11, 0.55)
    rules = wk.Rules([{"name": "a", "when": "a > 3", "label": 1}], [0, 1], otherwise=0)
    model = wk.WeakClassifier(rules, linear=True).fit(X, truth * 1)
    decision = model.predictor_.decision.with_threshold(1, 0.2)
    model.predictor_ = replace(model.predictor_, decision=decision)
    result, predicted = wk.evaluate(model, new, new_truth * 1), model.predict(new)
    own, _, majority = result["comparison"]
    assert majority["accuracy"] > own["accuracy"] and 0.7 < own["auc"] < 0.8
    first, text = result["verdict"][0], " ".join(result["verdict"])
    assert f"recall {recall_score(new_truth, predicted):.1%}" in first
    assert f"precision of {precision_score(new_truth, predicted):.1%}" in first
    assert "On macro F1 it beats" in text
    assert not any(words in text for words in ("guessing", "chance", "loses"))
    shuffled = np.random.default_rng(0).permutation(new_truth) * 1
    assert "not clearly better than chance" in " ".join(
        wk.evaluate(model, new, shuffled)["verdict"]
    )


def test_the_most_confused_pair_is_named():
    random = np.random.default_rng(0)
    y = random.integers(5, size=1200)
    X = pl.DataFrame(6 * np.eye(5)[np.where(y == 4, 3, y)] + random.normal(size=(1200, 5)))
    names = np.array(list("abcde"))[y]
    model = wk.WeakClassifier(linear=True).fit(X[:600], names[:600])
    result = wk.evaluate(model, X[600:], names[600:])
    worst = result["confused"][0]
    wrong = (names[600:] == worst["true"]) & (model.predict(X[600:]) == worst["predicted"])
    assert {worst["true"], worst["predicted"]} == {"d", "e"} and worst["rows"] == wrong.sum()
    assert f"takes '{worst['true']}' for '{worst['predicted']}'" in " ".join(result["verdict"])


def test_the_test_of_macro_f1_against_scipy():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=12)
    first, second = (np.where(random.random(12) < p, truth, 0) for p in (0.9, 0.3))

    def gap(one, other):
        one, other = (
            2 * np.bincount(truth[p == truth], minlength=3) / np.bincount([*truth, *p])
            for p in (one, other)
        )
        return one.mean() - other.mean()

    macro = [f1_score(truth, each, average="macro") for each in (first, second)]
    assert gap(first, second) == approx(macro[0] - macro[1])
    exact = stats.permutation_test((first, second), gap, permutation_type="samples").pvalue
    assert macro_f1_p(truth, first, second) == approx(exact, abs=0.03)


@pytest.fixture(scope="module")
def listed():
    X, truth = customers(0, 3000, 0.2, 1.6)
    return X, truth & (np.random.default_rng(1).random(3000) < 0.4)


def test_a_bound_says_so_and_a_given_share_is_no_estimate(listed, tmp_path):
    X, known = listed
    model = wk.WeakClassifier(linear=True).fit(X, positives=known)
    result = wk.write_report(model, X, path=tmp_path / "report.html")
    found = result["evaluation"]["positives"]
    assert (found["prior_kind"], found["new_table"]) == ("at most", None)
    for text in " ".join(result["verdict"]), (tmp_path / "report.html").read_text():
        assert f"about {model.prior_:.1%}" in text and f"about {found['precision']:.1%}" in text
        assert set(re.findall(r"at most ([\d.]+%)", text)) == {f"{model.prior_interval_[1]:.1%}"}

    elsewhere = wk.evaluate(model, customers(2, 1000, 0.5, 1.6)[0])
    assert elsewhere["positives"]["new_table"]["prior"] is None
    assert "share of positives is not known" in " ".join(elsewhere["verdict"])

    model.set_params(prior=0.2).fit(X, positives=known)
    result = wk.write_report(model, X, path=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "20.0% (as given)" in page and "The given share" in page
    assert "at most" not in page and "estimated share" not in page


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("share", [0.08, 0.5])
def test_a_new_table_gets_its_own_share(listed, share, held_out):
    X, known = listed
    model = wk.WeakClassifier(linear=True, prior=0.2).fit(X, positives=known)
    new, truth = customers(2, 3000, share, 1.6)
    external = customers(3, 400, 1, 1.6)[0] if held_out else None
    result = wk.evaluate(model, new, positives=external)
    found = result["positives"]
    assert found["precision"] == approx(model.estimates_["precision"], abs=0.05)
    assert found["new_table"]["prior"] == approx(truth.mean(), abs=0.03)
    assert "In the fitted table the share of positives is 20.0%" in " ".join(result["verdict"])
