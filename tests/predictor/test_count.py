"""Counts, and decisions on a table whose shares have changed, against simulations."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import optimize
from scipy.special import expit, logit

import weakly as wk
from weakly.base.metrics import exact_interval
from weakly.predictor.audit import audited_shares
from weakly.predictor.cuts import scores
from weakly.predictor.prior_shift import PriorShift

# A changed share moves the columns too, and the warnings of that have their own tests.
pytestmark = pytest.mark.filterwarnings(
    "ignore:(?!The share of '.*' in this table is|The labelled|Some values):weakly.WeaklyWarning"
)
FILES = Path(__file__).parent.parent / "model_files"


def draw(n, shares, seed, apart=2.0):
    """Each class but the first raises a column of its own. A number is the second's share."""
    random, shares = np.random.default_rng(seed), np.atleast_1d(shares)
    shares = np.append(1 - shares.sum(), shares)
    truth = random.choice(len(shares), n, p=shares)
    X = random.normal(size=(n, len(shares))) + apart * np.eye(len(shares))[truth]
    return pl.DataFrame(X[:, 1:]).with_columns(truth=truth)


def first(table, n):
    return [label if row < n else None for row, label in enumerate(table["truth"])]


def fit(table, n_labels, listed=0.0):
    known = (table["truth"] == 1).to_numpy() & (np.arange(len(table)) % 100 < 100 * listed)
    return wk.WeakClassifier(linear=True).fit(
        table.drop("truth"),
        first(table, n_labels) if n_labels else None,
        positives=known if listed else None,
    )


def holds(found, table):
    return all(
        each["interval"][0] <= (table["truth"] == each["class"]).mean() <= each["interval"][1]
        for each in found["classes"]
    )


@pytest.fixture(scope="module")
def fitted():
    return draw(2000, 0.2, 0)


@pytest.fixture(scope="module")
def model(fitted):
    return fit(fitted, 400, 0.4)


@pytest.fixture(scope="module")
def fallen():
    return draw(8000, 0.04, 1)


def test_a_table_filtered_by_a_feature_is_not_taken_for_a_changed_share():
    def people(seed):
        table = draw(4000, 0.25, seed, apart=1.2)
        return table.with_columns(
            age=np.random.default_rng(seed + 1).normal(size=4000) + table["truth"]
        )

    model, new = fit(people(10), 600), people(20)
    assert wk.count(model, new)["classes"][1]["kind"] == "estimate"
    old = new.filter(pl.col("age") > 0.5)
    found = wk.count(model, old)
    assert found["classes"][1]["kind"] == "guess"
    assert "more than their class shares" in found["verdict"][-1]
    assert holds(found, old)
    with pytest.warns(wk.WeaklyWarning, match="precision are guesses"):
        strict = model.with_decision(old, min_precision=0.7)
    assert old["truth"].filter(strict.predict(old) == 1).mean() > 0.65


@pytest.mark.parametrize("share", [0, 0.03, 0.2, 0.7, 1])
def test_a_changed_share_is_counted_without_labels(model, share):
    table = draw(4000, share, 2)
    found = wk.count(model, table)
    positive = found["classes"][1]
    assert positive["share"] == pytest.approx(table["truth"].mean(), abs=0.03)
    assert holds(found, table) and np.ptp(positive["interval"]) < 0.15
    assert positive["class"] == 1 and positive["rows"] == round(4000 * positive["share"])
    assert found["basis"] == "changed shares" and "assumes" in found["verdict"][0]


def test_the_estimate_is_the_likeliest_share(model, fallen):
    shift, proba = PriorShift.of(model.predictor_, model.fit_summary_), model.predict_proba(fallen)
    ratios = shift.posterior(proba, np.array([0.5, 0.5]))
    best = optimize.minimize_scalar(lambda s: -np.log(ratios @ [1 - s, s]).sum(), bounds=(0, 1))
    assert shift.likeliest(proba)[1] == pytest.approx(best.x, abs=0.001)


def test_the_fits_own_doubt_widens_the_interval(fitted):
    table = draw(4000, 0.3, 3)
    few, many = (wk.count(fit(fitted, n), table) for n in (60, 2000))
    assert np.ptp(few["classes"][1]["interval"]) > 2 * np.ptp(many["classes"][1]["interval"])
    assert holds(few, table)


def test_a_dominant_class_that_is_gone():
    table = draw(3000, 0, 5, apart=3)
    assert holds(wk.count(fit(draw(2000, 0.9, 4, apart=3), 300), table), table)


def test_many_classes_of_which_one_is_absent():
    model, table = fit(draw(1500, [0.2] * 4, 6, 3), 600), draw(3000, [0, 0.02, 0.2, 0.6], 7, 3)
    for y in None, first(table, 200):
        found = wk.count(model, table, y)
        shares = [each["share"] for each in found["classes"]]
        assert shares == pytest.approx([0.18, 0, 0.02, 0.2, 0.6], abs=0.04)
        assert sum(shares) == pytest.approx(1) and holds(found, table)


def test_the_fitted_table_has_the_fits_shares(model, fitted):
    found = wk.count(model, fitted)
    assert found["basis"] == "fit"
    assert [each["interval"] for each in found["classes"]] == model.class_balance_interval_.tolist()


def test_a_guess_and_a_bound_are_called_so(router, tickets, fitted, fallen):
    guessed = wk.count(router, tickets)
    assert {each["kind"] for each in guessed["classes"]} == {"guess"}
    assert "is a guess" in guessed["verdict"][-1]
    assert "guess" not in str(wk.count(router, tickets, "team"))
    bounded = wk.count(fit(fitted, 0, 0.4), fallen)
    assert [each["kind"] for each in bounded["classes"]] == ["at least", "at most"]
    assert "only from above" in bounded["verdict"][-1]


@pytest.mark.parametrize(
    ("share", "apart", "most"), [(0, 3, 1), (0.01, 3, 1), (0.3, 0, 1), (0.3, 3, 0.7)]
)
def test_an_audit_covers_and_is_no_wider_than_alone(share, apart, most):
    random, covered, widths = np.random.default_rng(0), [], []
    for _ in range(150):
        truth = (random.random(2000) < share).astype(int)
        p = expit(3 * (random.normal(size=2000) + apart * truth) - 4.5 + logit(0.2))
        proba = np.column_stack([1 - p, p])
        low, high = audited_shares(proba, proba[:100], truth[:100], 2000).interval[1]
        covered.append(low <= truth.mean() <= high)
        widths.append((high - low) / np.ptp(exact_interval(truth[:100].sum(), 100)))
    assert np.mean(covered) > 0.92 and np.mean(widths) < most + 1e-6


def test_an_audit_needs_no_assumption(model):
    table = draw(4000, 0.2, 8).with_columns(pl.col("column_0") + 1.5)
    assert not holds(wk.count(model, table), table)
    found = wk.count(model, table, first(table, 300))
    assert holds(found, table) and (found["basis"], found["labels"]) == ("audit", 300)
    exact = wk.count(model, table, "truth")["classes"][1]
    assert exact["rows_interval"] == [table["truth"].sum()] * 2


def test_labels_of_picked_rows_get_a_warning(model, fallen):
    ranked = fallen.sort("column_0", descending=True)
    with pytest.warns(wk.WeaklyWarning, match="don't look drawn at random"):
        wk.count(model, ranked, first(ranked, 50))


@pytest.fixture(scope="module")
def months():
    return pl.concat(
        draw(1500, share, month).with_columns(day=date(2026, month, 5), name=pl.lit(f"m{month}"))
        for month, share in [(1, 0.05), (2, 0.5)]
    )


@pytest.mark.parametrize(
    ("by", "values"), [("day", ["2026-01", "2026-02"]), ("name", ["m1", "m2"])]
)
def test_each_month_has_its_own_share(model, months, by, values):
    found = wk.count(model, months, by=by)["segments"]
    assert [each["value"] for each in found] == values
    assert [each["classes"][1]["share"] for each in found] == pytest.approx([0.05, 0.5], abs=0.04)
    assert all(map(holds, found, months.partition_by(by)))


def test_a_segment_that_goes_with_a_feature_is_no_changed_share(model):
    table = draw(4000, 0.1, 9).with_columns(high=pl.col("column_0") > 1).sort("high")
    found, parts = wk.count(model, table, by="high")["segments"], table.partition_by("high")
    assert {each["basis"] for each in found} == {"probabilities"}
    assert found[1]["classes"][1]["share"] == pytest.approx(parts[1]["truth"].mean(), abs=0.08)
    assert all(map(holds, found, parts)) and not holds(wk.count(model, parts[1]), parts[1])


def test_a_segment_with_labels_is_audited(model, months):
    with pytest.warns(wk.WeaklyWarning, match="far fewer labels"):
        found = wk.count(model, months, first(months, 100), by="day")["segments"]
    assert [(each["basis"], each["labels"]) for each in found] == [
        ("audit", 100),
        ("changed shares", 0),
    ]


def test_blocks_give_what_one_frame_does(model, months, in_blocks):
    table = months.with_columns(name=pl.when(pl.int_range(3000) > 0).then("name"))
    whole = wk.count(model, table, by="name")
    assert wk.count(model, in_blocks(table), by="name") == whole
    assert [each["value"] for each in whole["segments"]] == ["m1", "m2", None]


def test_a_table_that_is_only_sampled(model, in_blocks):
    table = draw(300_000, 0.05, 10)
    assert holds(wk.count(model, in_blocks(table, 70_000)), table)
    table = draw(300_000, 0.2, 10)
    hits = wk.expected_hits(model, in_blocks(table, 70_000), top=300)
    low, high = hits["hits_interval"]
    assert low <= model.predict_table(table, top=300)["truth"].sum() <= high < low + 45


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_older_model_file_counts_and_says_how_little_it_knows(version):
    rows = pl.read_parquet(FILES / version / "rows.parquet")
    model, truth = wk.load(FILES / version / "labels.weakly"), (rows["label"] == "spam").mean()
    found = wk.count(model, pl.concat([rows, rows]), by="city")
    assert found["classes"][1]["share"] == pytest.approx(truth, abs=0.15)
    assert found["classes"][1]["kind"] == "guess" and "older model file" in found["verdict"][-1]


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (0, {}, "has no rows"),
        (5, {"y": [None] * 5}, "No row has a label"),
        (5, {"by": "trut"}, "trut"),
        (5, {"by": ["truth"]}, "one column"),
        (600, {"by": "column_0"}, "over 500 values"),
    ],
)
def test_bad_input(model, fallen, rows, arguments, message):
    with pytest.raises(wk.WeaklyError, match=message):
        wk.count(model, fallen[:rows], **arguments)


def test_evaluate_gives_the_same_share(model, fallen):
    new, counted = wk.evaluate(model, fallen)["positives"]["new_table"], wk.count(model, fallen)
    assert new["prior"] == pytest.approx(counted["classes"][1]["share"], abs=1e-4)
    assert new["prior_interval"] == pytest.approx(counted["classes"][1]["interval"], abs=1e-4)


def delivered(model, table):
    return table["truth"].filter(model.predict(table) == 1).mean()


def test_a_precision_allows_for_the_tables_share(model, fallen):
    assert delivered(model.with_decision(min_precision=0.6), fallen) < 0.35
    with pytest.warns(wk.WeaklyWarning, match="The share of 1 in this table") as caught:
        strict = model.with_decision(fallen, min_precision=0.6)
    low, high = strict.decision_["precision_interval"]
    assert (
        "assuming" in str(caught[0].message) and max(low, 0.55) < delivered(strict, fallen) < high
    )
    audited = model.with_decision(fallen, first(fallen, 2000), min_precision=0.6)
    assert delivered(audited, fallen) > 0.55


def test_no_precision_is_promised_where_the_class_is_absent(model):
    with pytest.warns(wk.WeaklyWarning), pytest.raises(wk.WeaklyError, match="No cut gives"):
        model.with_decision(draw(4000, 0, 11), min_precision=0.9)


@pytest.mark.parametrize(("n_labels", "listed"), [(400, 0.4), (400, 0), (0, 0.4)])
def test_the_hits_of_a_list(fitted, fallen, n_labels, listed):
    model = fit(fitted, n_labels, listed)
    for table, skip in (fallen, False), (fitted, True):
        hits = wk.expected_hits(model, table, top=200, skip_known=skip)
        truth = model.predict_table(table, top=200, skip_known=skip)["truth"].sum()
        assert hits["hits_interval"][0] <= truth <= hits["hits_interval"][1]
        if n_labels:  # a list alone says little of the share
            assert hits["hits"] == pytest.approx(truth, abs=40)
        assert (hits["new_table"] is None) == (table is fitted)


def test_a_list_too_short_to_hold_a_known_positive(fitted, monkeypatch):
    monkeypatch.setattr(scores, "_RANDOM_ROWS", 50_000)
    hits = wk.expected_hits(fit(fitted, 0, 0.1), draw(50_000, 0.2, 12), top=20)
    assert hits["hits"] > 17


class TestCommands:
    @pytest.fixture(autouse=True)
    def folder(self, model, fallen, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        model.save("model")
        fallen.write_csv("new.csv")

    def test_count(self, weakly, model, months):
        months.with_columns(audit=pl.when(pl.int_range(3000) % 10 == 0).then("truth")).write_csv(
            "months.csv"
        )
        line = ["count", "model", "months.csv", "--labels", "audit", "--by", "day"]
        found = json.loads(weakly(*line, "--json").out)
        assert found == wk.count(model, "months.csv", "audit", by="day") and holds(found, months)
        said = weakly(*line).out
        assert "2026-02" in said and f"{found['classes'][1]['share']:.1%}" in said

    def test_top_says_how_many_hits_to_expect(self, weakly, model):
        hits = wk.expected_hits(model, "new.csv", top=100)
        line = ["predict", "model", "new.csv", "--top", 100, "-o", "a.csv"]
        assert json.loads(weakly(*line, "--json").out)["top"] == hits
        assert f"expect about {hits['hits']:.0f} of them" in weakly(*line).out

    @pytest.mark.filterwarnings("default::weakly.WeaklyWarning")
    def test_a_cut_is_chosen_and_judged_for_the_table(self, weakly, model):
        model.with_decision(min_precision=0.6).save("cut")
        for line in ["cut", "new.csv"], ["model", "new.csv", "--min-precision", 0.6]:
            said = weakly("predict", *line, "-o", "a.csv", "--json")
            low, high = json.loads(said.out)["decision"]["precision_interval"]
            assert low < pl.read_csv("a.csv").filter(predicted=1)["truth"].mean() < high
            assert ("The saved cut" in said.err) == (line[0] == "cut")

    @pytest.mark.parametrize(
        "more",
        [
            ["-o", "a.csv", "--top", 5, "--save", "other"],
            ["-o", "a.csv", "--json"],
            ["-o", "-"],
            ["-o", "a.csv", "--min-precision", 0.99],
        ],
    )
    def test_fail_on_drift_writes_and_prints_nothing(self, weakly, fallen, tmp_path, more):
        fallen.with_columns(pl.col("column_0") - 20).write_csv("new.csv")
        Path("a.csv").write_text("last month")
        said = weakly("predict", "model", "new.csv", "--fail-on-drift", *more)
        assert (said.code, said.out) == (3, "") and "nothing was written" in said.err
        assert sorted(each.name for each in tmp_path.iterdir()) == ["a.csv", "model", "new.csv"]
        assert Path("a.csv").read_text() == "last month"

    def test_fail_on_drift_lets_a_like_table_through(self, weakly):
        draw(1000, 0.2, 13).write_csv("new.csv")
        said = weakly("predict", "model", "new.csv", "--fail-on-drift", "-o", "a.csv")
        assert not said.code and len(pl.read_csv("a.csv")) == 1000
