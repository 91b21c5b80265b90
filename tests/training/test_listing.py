"""Biased lists, drawn with chances that the tests know."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

import weakly as wk
from weakly.features.segments import Segments


def customers(n, seed, share=0.3):
    """Older ones are likelier to be positive, and the region says nothing."""
    random = np.random.default_rng(seed)
    truth = random.random(n) < share
    table = pl.DataFrame(
        {
            "spend": random.normal(size=n) + 3 * truth,
            "age": (45 + 10 * random.normal(size=n) + 5 * truth).round(),
            "region": random.choice(["north", "south", "west"], n),
        }
    )
    return table, truth, random.random(n)


def by_age(table, truth, luck):
    return truth & (luck < np.where(table["age"] > 50, 0.5, 0.1))


def chance_at(model, **cells):
    return model.fit_summary_.propensity(pl.DataFrame(cells))


@pytest.fixture(scope="module")
def fitted():
    table, truth, luck = customers(12_000, 0)
    known = by_age(table, truth, luck)
    return wk.WeakClassifier(listed_by=["age"]).fit(table, positives=known), table, truth, known


@pytest.fixture(scope="module")
def later():
    return customers(4000, 1)


def test_the_model_the_share_and_the_recall_allow_for_the_bias(fitted, later):
    (model, table, truth, known), (new, actual, _) = fitted, later
    plain = wk.WeakClassifier().fit(table, positives=known)
    called, found = model.predict(new), model.summary()["positives"]
    assert f1_score(actual, called) > 0.85 > f1_score(actual, plain.predict(new)) + 0.15
    assert found["prior_interval"][0] < truth.mean() < found["prior_interval"][1]
    assert found["prior"] == pytest.approx(truth.mean(), abs=0.05)
    assert found["estimates"]["recall"] == pytest.approx(called[actual].mean(), abs=0.06)
    assert chance_at(model, age=[35, 65]) == pytest.approx([0.1, 0.5], rel=0.3)


def test_the_segments_add_up_to_the_table_and_its_positives(fitted):
    model, table, _, known = fitted
    segments = pl.DataFrame(model.summary()["positives"]["listing"])
    assert segments["known"].sum() == known.sum()
    assert segments["rows"].sum() == pytest.approx(1)
    positives = (segments["known"] / segments["chance"]).sum()
    assert positives == pytest.approx(model.prior_ * len(table), rel=1e-3)


def test_an_unlisted_row_is_likelier_where_few_get_listed(fitted):
    model, table, truth, known = fitted
    for rows in table["age"] <= 50, table["age"] > 50:
        unlisted = rows.to_numpy() & ~known
        expected = pytest.approx(truth[unlisted].mean(), abs=0.05)
        assert model.unlabeled_proba_[unlisted].mean() == expected
        assert wk.soft_labels(model, table)["p_1"].to_numpy()[unlisted].mean() == expected


def test_held_out_positives_are_weighted_too(fitted):
    new, actual, luck = customers(20_000, 2)
    strict = fitted[0].with_decision(threshold=0.97)  # which favours the old, as the list does
    found = wk.evaluate(strict, new, positives=by_age(new, actual, luck))["positives"]
    assert found["recall"] == pytest.approx(strict.predict(new)[actual].mean(), abs=0.03)


def test_a_random_list_is_found_to_be_one(later):
    table, truth, luck = later
    model = wk.WeakClassifier(listed_by=["age", "region"])
    segments = model.fit(table, positives=truth & (luck < 0.3)).summary()["positives"]["listing"]
    assert {each["column"] for each in segments} == {"age", "region"}
    assert [each["chance"] for each in segments] == pytest.approx([0.3] * len(segments), abs=0.08)


def test_positives_are_found_where_none_is_ever_listed(later):
    (table, truth, luck), (new, actual, _) = customers(3000, 3), later
    known = truth & (luck < 0.4) & (table["region"] != "west").to_numpy()
    with pytest.warns(wk.WeaklyWarning, match="'region' is 'west'. It is a guess"):
        model = wk.WeakClassifier(listed_by="region").fit(table, positives=known)
    west = (new["region"] == "west").to_numpy()
    assert f1_score(actual[west], model.predict(new)[west]) > 0.85
    assert chance_at(model, region=["north", "west"]) == pytest.approx([0.4, 0], abs=0.08)


def test_a_range_with_no_positives_is_not_taken_for_an_unlisted_one(later):
    table, truth, luck = customers(3000, 6)
    known = truth & (luck < np.where(table["spend"] > 3, 0.5, 0.1))
    with pytest.warns(wk.WeaklyWarning, match="they hold no positives.*--ignore"):
        model = wk.WeakClassifier(listed_by=["spend"]).fit(table, positives=known)
    assert model.summary()["positives"]["listing"][0]["chance"] is None
    assert model.predict(later[0])[later[0]["spend"].to_numpy() < 0].mean() < 0.01


@pytest.mark.parametrize("setting", ["ignore", "time_column"])
def test_a_list_that_stops_at_a_date_which_is_no_feature(later, setting):
    table, truth, luck = customers(3000, 4)
    day = np.arange(3000) // 10
    table = table.with_columns(day=pl.Series([date(2024, 1, 1) + timedelta(int(d)) for d in day]))
    model = wk.WeakClassifier(listed_by=["day"], linear=True, **{setting: "day"})
    with pytest.warns(wk.WeaklyWarning, match="'day' is 'over 2024-0"):
        model.fit(table, positives=truth & (luck < 0.4) & (day < 150))
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.05)
    assert f1_score(later[1], model.predict(later[0])) > 0.85


@pytest.mark.parametrize("share", [0.04, 0.7])
def test_a_rare_or_dominant_class_in_a_table_past_the_sample(share):
    table, truth, luck = customers(12_000, 5, share)
    model = wk.WeakClassifier(listed_by=["age"], sample_size=3000, linear=True)
    model.fit(table, positives=by_age(table, truth, luck))
    assert model.prior_interval_[0] < share < model.prior_interval_[1]
    assert f1_score(truth, model.predict(table)) > 0.65 + share / 4


def test_labels_that_bear_the_bias_out_raise_no_alarm(fitted):
    _, table, truth, known = fitted
    labels = [int(each) if row < 400 else None for row, each in enumerate(truth)]
    with pytest.warns(wk.WeaklyWarning, match="biased.*--listed-by"):
        wk.WeakClassifier().fit(table, labels, positives=known)
    model = wk.WeakClassifier(listed_by=["age"]).fit(table, labels, positives=known)
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.03)


def test_further_positives_from_another_table(fitted, later):
    (_, table, truth, _), further = fitted, later[0].filter(by_age(*later))
    model = wk.WeakClassifier(listed_by=["age"]).fit(table, positives=further)
    plain = wk.WeakClassifier().fit(table, positives=further)
    assert f1_score(truth, model.predict(table)) > f1_score(truth, plain.predict(table)) + 0.05
    assert model.fit_summary_.propensity.unlisted(table) == pytest.approx(1)
    with pytest.raises(wk.WeaklyError, match="depends on 'age', which the known positives lack"):
        model.fit(table, positives=further.drop("age"))


def test_what_is_refused(fitted):
    _, table, truth, known = fitted
    notes = table.with_columns(note=pl.format("called about order {}", pl.int_range(len(table))))
    notes = notes.with_columns(known=known)
    for settings, given, message in [
        ({"listed_by": ["agee"]}, {"positives": known}, "Did you mean 'age'"),
        ({"listed_by": ["age"]}, {"y": truth}, "there are none"),
        ({"listed_by": ["known"]}, {"positives": "known"}, "it marks the positives"),
        ({"listed_by": ["known"]}, {"positives": known}, "apart from all other rows"),
        ({"listed_by": ["note"]}, {"positives": known}, "not free text"),
        ({"listed_by": ["age"], "end_model": wk.PUClassifier()}, {"positives": known}, "random"),
    ]:
        with pytest.raises(wk.WeaklyError, match=message):
            wk.WeakClassifier(features=["spend"], **settings).fit(notes, **given)


def test_the_command_names_the_flag_and_then_shows_the_chances(fitted, weakly, tmp_path):
    _, table, _, known = fitted
    data, path, page = tmp_path / "t.csv", tmp_path / "m.weakly", tmp_path / "r.html"
    table.rename({"age": "<b>age"}).with_columns(known=known).write_csv(data)
    fit = "fit", data, "--known", "known", "-o", path
    assert "--listed-by" in weakly(*fit).out
    said = " ".join(weakly(*fit, "--listed-by", "<b>age").out.split())
    assert "is known, by <b>age: up to" in said
    assert "--listed-by" not in said
    assert json.dumps(wk.load(path).summary()["positives"]["listing"], allow_nan=False) != "null"
    wk.write_report(wk.load(path), data, path=page)
    assert "&lt;b&gt;age</bdi>: <bdi>up to" in page.read_text("utf-8")


def test_segments_of_numbers_levels_and_blanks():
    numbers = pl.DataFrame({"n": [1.0, 1.0, 2.0, 3.0, None]})
    ranges = Segments.fit(numbers["n"], np.ones(5))
    assert [ranges.name(i, i) for i in ranges(numbers)] == [
        *["up to 1"] * 2,
        "over 1, up to 2",
        "over 2",
        "blank",
    ]
    levels = Segments.fit(pl.Series("c", ["a", "b", "b", None]), np.ones(4))
    found = levels(pl.DataFrame({"c": [" B", "z", None]}))
    assert [levels.name(i, i) for i in found] == ["b", *["other or blank"] * 2]
