"""With a time column, figures come from later rows than those learnt from."""

import json
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import weakly as wk

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
TIMED = {"time_column": "month", "linear": True}
RULES = [{"name": "a", "label": 1, "when": "x0 > 2"}, {"name": "b", "label": 0, "when": "x0 < 0"}]


def history(seed=0, moves=False, months=range(5), n=500, shares=(0.2,) * 6):
    """If the concept moves, each month's positives stand out in a column of that month's own."""
    random, month = np.random.default_rng(seed), np.repeat(months, n)
    truth = random.random(len(month)) < np.array(shares)[month]
    X = random.normal(size=(len(month), 6))
    X[np.arange(len(month)), month * moves] += (5 if moves else 2.5) * truth
    table = pl.DataFrame(X, [f"x{i}" for i in range(6)]).with_columns(month=month)
    known, is_labelled = truth & (random.random(len(X)) < 0.5), random.random(len(X)) < 0.3
    labels = [int(each) if is_so else None for each, is_so in zip(truth, is_labelled, strict=True)]
    return SimpleNamespace(table=table, truth=truth, known=known, labels=labels, month=month)


@pytest.fixture(scope="module")
def moving(fitted):
    data = history(moves=True)
    return data, fitted(data.table, settings={"time_column": "month"}, positives=data.known)


@pytest.fixture(scope="module")
def steady(fitted):
    data = history()
    return data, fitted(data.table, settings=TIMED, positives=data.known)


def spans(model):
    return [(each["first"], each["last"]) for each in model.summary()["time"]["periods"]]


def test_random_folds_flatter_a_moving_concept_and_later_rows_do_not(moving):
    (data, model), future = moving, history(1, True, [5], 3000)
    recall = model.predict(future.table.drop("month"))[future.truth].mean()
    time = model.summary()["time"]
    assert time["random_folds"]["recall"] > recall + 0.5
    assert model.estimates_["recall"] == time["later"]["recall"] == pytest.approx(recall, abs=0.1)
    assert "recall" in time["far_below"]

    found = wk.evaluate(model, data.table)
    assert found["positives"]["recall"] == model.estimates_["recall"]
    assert found["positives"]["known"] == data.known[data.month > 0].sum()
    assert "far worse on later rows" in " ".join(found["verdict"])
    assert "out of fold" not in " ".join(found["verdict"]) + model._html_repr()


def test_a_cut_promises_the_precision_of_later_rows(moving):
    (_, model), future = moving, history(1, True, [5], 3000)
    promised = model.with_decision(threshold=model.threshold_).decision_["precision"]
    delivered = future.truth[model.predict(future.table) == 1].mean()
    assert (
        max(promised, delivered) < 0.4 < 0.7 < model.summary()["time"]["random_folds"]["precision"]
    )


def test_where_nothing_moves_the_figures_hold_next_month(steady):
    (_, model), future = steady, history(1, False, [5], 5000)
    called, time = model.predict(future.table) == 1, model.summary()["time"]
    for key, true in ("recall", called[future.truth]), ("precision", future.truth[called]):
        low, high = time["later"][f"{key}_interval"]
        assert low < true.mean() < high
    assert (time["far_below"], model.warnings_) == ([], [])


def test_the_model_is_that_with_the_column_ignored(moving, fitted):
    data, model = moving
    plain = fitted(data.table, None, {"ignore": "month"}, positives=data.known)
    np.testing.assert_array_equal(model.predict_proba(data.table), plain.predict_proba(data.table))
    assert model.summary()["time"]["random_folds"]["f1"] == pytest.approx(plain.estimates_["f1"])
    assert (model.skipped_["month"], plain.summary()["time"]) == ("holds the time", None)
    assert wk.suggest_fixes(model, data.table) == wk.suggest_fixes(plain, data.table)


def test_a_period_is_scored_as_a_fit_on_the_earlier_rows_would_with_its_own_cut(fitted):
    data = history(shares=[0.04, 0.04, 0.04, 0.5, 0.5])
    own = {"transformer": "passthrough"}  # an encoder would differ, by the rows that it saw
    model = fitted(data.table, data.truth * 1, TIMED | own)
    early, now = data.month < 3, data.month == 3
    then = fitted(
        data.table.filter(early).drop("month"), data.truth[early] * 1, own | {"linear": 1}
    )
    called, period = then.predict(data.table.filter(now)), model.summary()["time"]["periods"][3]
    assert period["accuracy"] == pytest.approx(np.mean(called == data.truth[now]), abs=0.005)
    assert period["recall"] == pytest.approx(called[data.truth[now]].mean(), abs=0.005)
    assert period["predicted"][1] == pytest.approx(called.mean(), abs=0.005)


def test_figures_follow_a_new_decision_and_are_saved(steady, tmp_path):
    _, model = steady
    model.with_decision(threshold=0.9).save(tmp_path / "m.weakly")
    strict = wk.load(tmp_path / "m.weakly")
    later = strict.summary()["time"]["later"]
    assert later["recall"] < model.estimates_["recall"] - 0.1
    assert later["recall"] == pytest.approx(strict.decision_["recall"], abs=0.05)
    json.dumps(strict.summary(), allow_nan=False)


@pytest.mark.parametrize("stops", [False, True], ids=["the share rises", "the list stops"])
def test_precision_allows_for_each_periods_share(fitted, stops):
    shares = [0.2] * 6 if stops else [0.03, 0.03, 0.1, 0.4, 0.4]
    data = history(n=600, shares=shares)
    known = data.known & (data.month < (3 if stops else 5))
    model = fitted(data.table, None, TIMED | {"prior": data.truth.mean()}, positives=known)
    time = model.summary()["time"]
    for each in time["later"], *time["periods"][1 : -1 if stops else None]:
        here = (data.month >= each["first"]) & (data.month <= each["last"])
        assert each["prior"] == pytest.approx(data.truth[here].mean(), abs=0.04)
    same = model.with_decision(threshold=model.threshold_).decision_
    assert same["precision"] == pytest.approx(time["later"]["precision"], abs=0.02)
    assert (time["periods"][-1]["precision"] is None) == stops
    assert "commoner at some times in 'month'" in " ".join(model.warnings_)


def test_rules_alone_check_nothing_and_may_read_the_time(fitted):
    rules = wk.Rules([{"name": "late", "label": 1, "when": "month > 1 and x0 > 1.5"}, RULES[1]])
    model = fitted(history(n=200).table, None, TIMED | {"rules": rules})
    assert "month" not in model.columns_
    assert [each["recall"] for each in model.summary()["time"]["periods"]] == [None] * 5
    assert "Nothing has checked" in model._html_repr()
    assert not any("late" in each and "never" in each for each in model.warnings_)


def test_a_period_with_nothing_before_it_to_learn_from_joins_the_first(fitted):
    rules = wk.Rules([each | {"when": each["when"] + " and month > 1"} for each in RULES])
    model = fitted(history(n=200).table, None, TIMED | {"rules": rules})
    assert spans(model) == [(0, 2), (3, 3), (4, 4)]


def test_three_classes_of_which_one_comes_late_under_your_own_end_model(fitted):
    data = history(n=200)
    y = np.where((data.month == 4) & (data.table["x1"].to_numpy() > 0), 2, data.truth)
    model = fitted(data.table, y, {"time_column": "month", "end_model": LogisticRegression()})
    time = model.summary()["time"]
    assert time["periods"][-1]["per_class"][2]["recall"] == 0
    assert time["periods"][-1]["accuracy"] < 0.6 < time["periods"][-2]["accuracy"]
    assert wk.evaluate(model, data.table, y)["verdict"][0].startswith("By 800 labels of later rows")


def test_weights_count_in_the_figures(fitted):
    data = history(n=300)
    is_wrong = np.arange(1500) % 3 == 0
    y, weight = (data.truth ^ is_wrong) * 1, np.where(is_wrong, 1e-3, 1)
    model = fitted(data.table, y, TIMED, sample_weight=weight)
    assert model.summary()["time"]["later"]["accuracy"] > 0.85


def test_no_fit_sees_the_group_of_a_row_that_it_scores(fitted):
    random = np.random.default_rng(0)
    person, y = np.tile(np.arange(100), 12), np.tile(random.integers(2, size=100), 12)
    X = np.column_stack([np.eye(100)[person], random.normal(size=1200)])
    table = pl.DataFrame(X).with_columns(month=np.repeat([0, 1, 2], 400))
    alone, grouped = (fitted(table, y, TIMED, groups=each) for each in (None, person))
    assert alone.summary()["time"]["later"]["accuracy"] > 0.8
    assert grouped.summary()["time"]["later"]["accuracy"] < 0.65


def test_a_large_table_on_a_cluster(fitted, tmp_path):
    distributed = pytest.importorskip("distributed")
    data, path = history(moves=True, n=1000), tmp_path / "t.parquet"
    months = pl.format("2024-0{}", pl.col("month") + 1).alias("month")
    data.table.with_columns(months, known=data.known).write_parquet(path, row_group_size=1000)
    settings = TIMED | {"sample_size": 1500}
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        time = fitted(path, None, settings, positives="known", client=client).summary()["time"]
    assert [each["rows"] for each in time["periods"]] == pytest.approx([1000] * 5, rel=0.15)
    assert time["later"]["recall"] < 0.3 < 0.6 < time["random_folds"]["recall"]


@pytest.mark.parametrize(
    ("form", "first"),
    [
        ("%Y-%m-%d", "2023-01"),
        ("%d/%m/%Y 09:30", "2023-01"),
        ("%Y-%m", "2023-01"),
        ("%m/%d/%Y", "2023-01"),
        ("%b %Y", "2023-01"),
        ("%m/%Y", "2023-01"),
        ("%Y%m", 202301),
        ("%j", 1),
    ],
)
def test_times_as_people_save_them(fitted, tmp_path, form, first):
    data = history(n=72)
    days = [(date(2023, 1, 1) + timedelta(day)).strftime(form) for day in range(360)]
    table = data.table.with_columns(month=pl.Series(days), y=data.truth * 1).reverse()
    table.write_csv(tmp_path / "t.csv")
    found = spans(fitted(tmp_path / "t.csv", "y", TIMED))
    assert (found[0][0], len(found)) == (first, 5)
    assert found == sorted(found) == spans(fitted(table, "y", TIMED))


def test_blank_times_are_learnt_from_and_not_scored(fitted):
    data = history(n=200)
    table = data.table.with_columns(pl.col("month").replace(2, None))
    model = fitted(table, data.truth * 1, TIMED)
    assert "20.0% of the rows have no time in 'month'" in " ".join(model.warnings_)
    assert model.summary()["time"]["later"]["labels"] == 600


def test_further_positives_need_their_times(fitted):
    data, other = history(0, True, range(3), 300), history(1, True, range(3), 300)
    positives = other.table.filter(other.known)
    assert fitted(data.table, None, TIMED, positives=positives).estimates_["recall"] < 0.3
    for given, message in [
        (positives.drop("month"), "No known positive has a time"),
        (positives.with_columns(month=date(2024, 1, 1)), "only one has dates"),
        (positives.with_columns(pl.col("month") - 9), "No time in 'month' has 10 known rows"),
    ]:
        with pytest.raises(wk.WeaklyError, match=message):
            fitted(data.table, None, TIMED, positives=given)


@pytest.mark.parametrize(
    ("month", "settings", "message"),
    [
        (pl.lit(3), {}, "holds one time only"),
        (pl.lit(None), {}, "holds no time"),
        (pl.lit("soon"), {}, "a month such as 2024-03 or a number, but 'month' holds 'soon'"),
        (pl.format("2024-{}", pl.col("month") + 9), {}, "months, but has '2024-13' on row 161"),
        (pl.col("month") > 2, {}, "must be a date or a number"),
        (pl.col("month"), {"features": ["x0", "month"]}, "can't be a feature: it holds the time"),
        (pl.col("month"), {"time_column": "mnth"}, "Did you mean 'month'"),
        (pl.col("month"), {"time_column": ["month"]}, "the name of one column"),
        (pl.int_range(200).clip(0, 1), {}, "No time in 'month' has 10 known rows"),
    ],
)
def test_bad_times_are_named(fitted, month, settings, message):
    data = history(n=40)
    with pytest.raises(wk.WeaklyError, match=message):
        fitted(data.table.with_columns(month=month), data.truth * 1, TIMED | settings)


def test_labels_from_the_times_that_were_learnt_may_flatter(moving):
    (data, model), future = moving, history(1, True, [5])
    found = wk.evaluate(model, data.table, data.labels)
    assert "may flatter" in found["warnings"][-1] and "far worse" in found["verdict"][-1]
    assert "flatter" not in " ".join(wk.evaluate(model, future.table, future.labels)["warnings"])
    with pytest.warns(wk.WeaklyWarning, match="may flatter"):
        model.with_decision(data.table, data.labels, threshold=0.5)


def test_a_date_that_tells_the_list_points_to_the_flag(fitted):
    data = history(n=200)
    table = data.table.with_columns(month=pl.date(2024, pl.col("month") + 1, 1))
    model = fitted(table, None, {"linear": True}, positives=data.known & (data.month < 2))
    assert "(--time)" in " ".join(model.warnings_)


def test_the_command_shows_the_periods_and_predicts_without_the_time(weakly, tmp_path, monkeypatch):
    data = history(n=100)
    monkeypatch.chdir(tmp_path)
    data.table.with_columns(known=data.known).write_csv("t.csv")
    data.table.drop("month").write_csv("next.csv")
    line = "fit t.csv --known known --time month --linear -o m.weakly"
    out = weakly(*line.split()).out
    assert "Estimated, on later rows" in out and "random folds" in out
    assert "random folds" in weakly("evaluate", "m.weakly", "t.csv").out
    assert weakly("predict", "m.weakly", "next.csv", "-o", "p.csv").code == 0


def test_the_report_shows_the_periods(moving, page, tmp_path):
    data, model = moving
    wk.write_report(model, data.table, path=tmp_path / "r.html")
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto((tmp_path / "r.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    names = page.locator("#periods tbody th").all_inner_texts()
    assert names == [*"01234", "all later", "random folds"]
