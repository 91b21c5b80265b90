"""With the real embedding model, on the example tickets."""

import numpy as np
import polars as pl
import pytest

import weakly as wk

pytestmark = pytest.mark.usefixtures("embedder")
DESCRIPTIONS = {
    "billing": "Payments, refunds and invoices",
    "bug": ["The app crashes", "An error message appears"],
    "delivery": "A parcel is late, lost or damaged",
}


@pytest.fixture(scope="module")
def tickets(examples):
    return pl.read_csv(examples / "tickets.csv")[["text", "team"]].head(400)


def accuracy(model, tickets):
    return model.score(tickets, tickets["team"])


def test_descriptions_alone_give_a_classifier_that_can_be_saved(tickets, tmp_path):
    model = wk.WeakClassifier(wk.Rules([], descriptions=DESCRIPTIONS)).fit(tickets[["text"]])
    assert accuracy(model, tickets) > 0.85
    model.save(tmp_path / "m")
    assert np.array_equal(wk.load(tmp_path / "m").predict(tickets), model.predict(tickets))


def test_otherwise_takes_the_rows_that_fit_no_description(tickets):
    described = {name: DESCRIPTIONS[name] for name in ("billing", "delivery")}
    rules = wk.Rules([], descriptions=described, otherwise="bug")
    assert accuracy(wk.WeakClassifier(rules).fit(tickets[["text"]]), tickets) > 0.75


def test_an_otherwise_with_no_rows_takes_few(tickets):
    rules = wk.Rules([], descriptions=DESCRIPTIONS, otherwise="other")
    assert accuracy(wk.WeakClassifier(rules).fit(tickets[["text"]]), tickets) > 0.8


def test_descriptions_join_every_other_source(tickets, fitted):
    table, team, first = tickets[["text"]], tickets["team"], np.arange(400) < 80
    alone = accuracy(
        fitted(table, None, {"rules": wk.Rules([], descriptions=DESCRIPTIONS)}), tickets
    )
    keyed = [{"name": "refund", "label": "billing", "keywords": ["refund"]}]
    rules = wk.Rules(keyed, descriptions=DESCRIPTIONS, column="text")
    settings = {"rules": rules, "pos_label": "bug", "sample_size": 300}
    known = (team == "bug").to_numpy() & (np.arange(400) % 3 == 0)
    model = fitted(table, team.set(pl.Series(~first), None), settings, positives=known)
    assert accuracy(model, tickets) > alone - 0.02
    assert model.prior_ == pytest.approx((team == "bug").mean(), abs=0.06)


def test_a_model_for_positives_alone_does_not_ignore_descriptions(tickets):
    rules, table = wk.Rules([], descriptions={"bug": "A crash", "rest": "A bill"}), tickets[:120]
    model = wk.WeakClassifier(rules, pos_label="bug", end_model=wk.LeeLiuClassifier())
    with pytest.raises(wk.WeaklyError, match="known positives alone"):
        model.fit(table[["text"]], positives=table["team"] == "bug")
