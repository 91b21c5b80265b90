import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer

import weakly as wk


def total(result):
    return result["base"] + sum(each["amount"] for each in result["features"])


def log_odds(model, table, result):
    proba = dict(zip(model.classes_, model.predict_proba(table)[result["index"]], strict=True))
    return np.log(proba[result["predicted"]] / proba[result["rival"]])


def test_words_add_up_to_the_log_odds(ticket_model):
    table = pl.DataFrame({"text": ["hello", "An error: the parcel has no tracking number"]})
    result = wk.explain(ticket_model, table, 1)
    assert result["predicted"] == ticket_model.predict(table)[1] == "delivery"
    assert result["linear"] and total(result) == approx(log_odds(ticket_model, table, result))
    amounts = {each["name"]: each["amount"] for each in result["features"]}
    assert amounts["parcel"] > 0 > amounts["error"]
    votes = [(each["rule"], each["vote"], each["weight"] > 0) for each in result["votes"]]
    assert votes == [
        ("error", "bug", True),
        *((r, "delivery", True) for r in ("parcel", "tracking")),
    ]


def test_ridge_parts_are_weight_times_value(ridge_model, cancer):
    result, row = wk.explain(ridge_model, cancer, 5), cancer.drop("Class")[5]
    products = 2 * ridge_model.end_model_.coef_[0] * row.to_numpy()[0]  # of p − (1 − p)
    assert (result["predicted"], result["unit"]) == ("malignant", "probability")
    amounts = {each["name"]: each["amount"] for each in result["features"]}
    assert amounts == approx(dict(zip(row.columns, products, strict=True)))
    alpha = dict(zip(ridge_model.rules.names, ridge_model.label_model_.accuracy_, strict=True))
    for vote in result["votes"]:
        assert vote["weight"] == approx(np.log(alpha[vote["rule"]] / (1 - alpha[vote["rule"]])))


def test_a_forest_on_a_users_own_features(ticket_rules, tickets):
    forest = RandomForestClassifier(10, max_depth=8, min_samples_leaf=10, random_state=0)
    model = wk.WeakClassifier(ticket_rules, transformer=CountVectorizer(), end_model=forest)
    table = pl.DataFrame({"text": ["a refund of the invoice for the parcel"]})
    result = wk.explain(model.fit(tickets.drop("team")), table)
    assert not result["linear"] and total(result) == approx(log_odds(model, table, result))
    assert {"invoice", "parcel"} < {each["name"] for each in result["features"]}


def test_a_rule_that_reads_other_rows():
    table, x = pl.DataFrame({"x": np.linspace(0, 1, 50)}), pl.col("x")
    sides = [wk.rule(x > x.mean(), name="high", label=1), wk.rule(x < 0.2, name="low", label=0)]
    result = wk.explain(wk.WeakClassifier(wk.Rules(sides)).fit(table), table, 49)
    assert [each["rule"] for each in result["votes"]] == ["high"]


def test_positives_alone(bug_model):
    table = pl.DataFrame({"text": ["the app crashes with an error after the update", None]})
    result = wk.explain(bug_model, table)
    assert (result["predicted"], result["votes"]) == ("bug", None)
    assert total(result) == approx(log_odds(bug_model, table, result))
    assert wk.explain(bug_model, table, 1)["features"] == []


@pytest.mark.parametrize("index", [-1, 800, "1"])
def test_no_such_row(ticket_model, tickets, index):
    with pytest.raises(wk.WeaklyError, match="no such row"):
        wk.explain(ticket_model, tickets, index)


def test_another_kind_of_model(tickets):
    with pytest.raises(wk.WeaklyError, match="not LabelModel"):
        wk.explain(wk.LabelModel(), tickets)


def test_the_threshold_is_the_one_applied(bug_model, tickets):
    proba = bug_model.predict_proba(tickets)[:, 0]
    called = bug_model.predict(tickets) == "bug"
    result = wk.explain(bug_model, tickets, int(called.argmax()))
    assert result["predicted"] == "bug"
    assert proba[~called].max() <= result["threshold"] <= proba[called].min()
