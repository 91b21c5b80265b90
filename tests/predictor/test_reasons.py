from itertools import permutations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import weakly as wk
from weakly.models import BoostedTrees, Forest
from weakly.predictor.contributions import class_scores, contributions
from weakly.predictor.reasons import against_rivals, explainable, explained


def amounts_of(model, table, pairs=1):
    predictor = model.predictor_
    X = predictor.encoder(table)
    proba = predictor.probabilities(X)
    contrast = against_rivals(predictor, proba, predictor.decision(proba))
    rows = explainable(predictor.encoder, model.fit_summary_.profile, X)
    return rows, contrast, contributions(predictor, rows, contrast, pairs).toarray()


def assert_adds_up(model, table):
    rows, contrast, amounts = amounts_of(model, table)
    scores, base = (class_scores(model.predictor_, X) for X in (rows.X, rows.average_row))
    np.testing.assert_allclose(
        amounts.sum(axis=1), ((scores - base) * contrast).sum(axis=1), atol=1e-3
    )


@pytest.mark.parametrize(
    "end_model",
    [
        None,
        BoostedTrees(10),
        wk.LinearProbabilityModel(),
        RandomForestClassifier(5, min_samples_leaf=10, random_state=0),
    ],
    ids=["default", "trees", "ridge", "forest"],
)
def test_amounts_add_up_to_the_score(end_model, customers, tickets):
    for table, y in ((customers[:300], "truth"), (tickets, "team")):
        assert_adds_up(wk.WeakClassifier(end_model=end_model).fit(table, y), table[:20])


def test_amounts_of_unread_text_add_up(tickets, embedder):
    model = wk.WeakClassifier(embeddings=True).fit(tickets[:90], "team")
    assert_adds_up(model, pl.DataFrame({"text": ["", "?.", "xqzv", "My parcel is late"]}))


def test_amounts_of_a_blend_add_up(listed, prospects):
    assert_adds_up(listed, prospects[:50])


def test_amounts_of_a_short_lists_blend_add_up(customers, tickets):
    for table, y in ((customers, "truth"), (tickets, "team")):
        is_first = table[y] == table[y].min()
        known = is_first & (is_first.cum_sum() <= 60)
        model = wk.WeakClassifier().fit(table.drop(y), positives=known)
        assert any(isinstance(each, Forest) for each in model.end_model_.models)
        is_unclipped = model.predict_proba(table).min(axis=1) > 1e-4
        assert_adds_up(model, table.filter(is_unclipped)[:50])


def test_amounts_are_shapley_values_or_near_them(customers, prospects):
    """Against every order of the four columns."""
    stumps = BoostedTrees(30, max_depth=1)
    for end_model, error in (
        (LogisticRegression(), 1e-5),
        (stumps, 1e-5),
        (BoostedTrees(30), 0.35),
    ):
        model = wk.WeakClassifier(end_model=end_model).fit(customers, "truth")
        rows, contrast, amounts = amounts_of(model, prospects[:50])
        exact = np.zeros(amounts.shape)
        for order in permutations(np.unique(rows.group)):
            mixes = [np.isin(rows.group, order[:n]) for n in range(5)]
            path = [
                class_scores(model.predictor_, np.where(m, rows.X, rows.average)) for m in mixes
            ]
            exact[:, order] += np.diff((np.array(path) * contrast).sum(axis=2), axis=0).T / 24
        assert np.abs(amounts - exact).sum() < error * np.abs(exact).sum()


def test_reasons_name_the_columns_that_matter(listed, prospects):
    top = listed.predict_table(prospects, top=300, reasons=2)
    assert top["reason_1"].str.contains(r"^(size = \d\.\d+|plan = gold)$").all()
    assert (
        top.filter(plan="gold")
        .select((pl.col("reason_1") + pl.col("reason_2")).str.contains("gold").mean())
        .item()
        > 0.9
    )


def test_reasons_are_words_of_the_row(router):
    texts = {"text": ["Hello, please refund my money", "the app crashes", None]}
    table = router.predict_table(texts, reasons=20)
    assert table["reason_1"][0] == "text: refund"
    assert "crashes" in table["reason_1"][1] + table["reason_2"][1]
    words = " ".join(each[6:] for each in table.select("^reason_.*$").row(0) if each).split()
    assert len(words) == len(set(words))
    assert table["reason_1"][2] is None and table["reason_20"].is_null().all()


def test_a_rows_reasons_do_not_depend_on_the_other_rows(customers, prospects, in_blocks):
    forest = RandomForestClassifier(3, min_samples_leaf=20, random_state=0)
    model = wk.WeakClassifier(end_model=forest).fit(customers, "truth")
    whole = model.predict_table(in_blocks(prospects[:1000]), reasons=3)
    assert_frame_equal(model.predict_table(prospects[800:803], reasons=3), whole[800:803])


def test_a_users_transformer_names_its_features(tickets):
    model = wk.WeakClassifier(transformer=TfidfVectorizer()).fit(tickets, "team")
    assert model.predict_table({"text": ["a refund"]}, reasons=1)["reason_1"][0] == "refund"


def test_missing_values_and_dates_are_reasons():
    day = pl.date(2026, 1, 1) + pl.duration(days=pl.int_range(200))
    table = pl.select(
        day=day, income=pl.when(pl.int_range(200) % 3 > 0).then(pl.int_range(200) % 7)
    )
    for y, reason in (
        (table["income"].is_null(), "income is missing"),
        (np.arange(200) < 60, "day = 2026-01-01"),
    ):
        model = wk.WeakClassifier(features=["day", "income"]).fit(table, y)
        assert model.predict_table(table[:1], reasons=1)["reason_1"][0] == reason


def test_one_row_is_explained_as_in_bulk(router, tickets, customers):
    trees = wk.WeakClassifier(end_model=BoostedTrees(20)).fit(customers, "truth")
    for model, table, is_linear in ((router, tickets[:1], True), (trees, customers[2:3], False)):
        predictor, (rows, contrast, _) = model.predictor_, amounts_of(model, table)
        found = explained(predictor, model.fit_summary_.profile, table, rows.X, contrast[0])
        total = found.base + sum(each["amount"] for each in found.features)
        assert total == pytest.approx(np.log(model.predict_proba(table)[0]) @ contrast[0], abs=1e-4)
        assert found.linear == is_linear
        first = max(found.features, key=lambda each: each["amount"])
        assert first["name"] in model.predict_table(table, reasons=1)["reason_1"][0]
