import re
import warnings
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact
from sklearn.preprocessing import OneHotEncoder

import weakly as wk
from weakly.predictor.drift.check import MIN_ROWS, check_drift
from weakly.predictor.drift.columns import Proportion, largest_difference

SHARE = "The predictions have changed"


def table_of(n, seed):
    """The class depends on the columns up to `note`."""
    random = np.random.default_rng(seed)
    words = np.array([f"w{each}" for each in range(300)])
    age, is_keen = random.integers(18, 90, n), random.random(n) < 0.3
    towns = np.array([f"town{each}" for each in random.integers(0, 300, n)], object)
    table = pl.DataFrame(
        {
            "income": random.lognormal(10, 1, n).round(),
            "age": pl.Series(age).scatter(np.arange(0, n, 10), None),
            "last": random.choice(["None", "Failure", "Success"], n, p=[0.78, 0.16, 0.06]),
            "town": np.where(random.random(n) < 0.05, "Rome", towns).tolist(),
            "member": random.random(n) < 0.3,
            "stage": random.choice([1, 2, 3], n, p=[0.6, 0.3, 0.1]),
            "owner": np.where(age + random.normal(0, 20, n) > 53.5, "yes", "no"),
            "note": [
                " ".join([*words[random.zipf(1.5, 8) % 300], "keen" if keen else "cold"])
                for keen in is_keen
            ],
            "noise": random.normal(size=n),
            "job": random.choice(["Clerk", "Cook", "Nurse"], n),
            "joined": np.datetime64("2020-01-01") + random.integers(0, 900, n),
            "mail": [f"p{seed}x{each // 2}@example.test" for each in range(n)],
        }
    )
    points = pl.sum_horizontal(
        pl.col("income").log() - 10,
        (pl.col("age") - 54) / 20,
        8 * ((pl.col("last") == "Success") | (pl.col("town") == "Rome")),
        2 * (pl.col("member") + (pl.col("stage") == 2).cast(int) + (pl.col("owner") == "yes")),
        2 * pl.col("note").str.contains("keen"),
    )
    return table.with_columns(buys=points > 7)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table, path = table_of(3000, 0), tmp_path_factory.mktemp("drift") / "model"
    X = table.drop("buys")
    wk.WeakClassifier(features=X.columns, linear=True).fit(X, table["buys"]).save(path)
    return wk.load(path)


@pytest.fixture(scope="module")
def new():
    return table_of(2000, 1)


@contextmanager
def collected_warnings():
    messages = []
    with warnings.catch_warnings(record=True, action="always") as given:
        yield messages
    messages += [str(each.message) for each in given]


def changed(model, table):
    with collected_warnings() as messages:
        model.predict_proba(table)
    return messages


def named(model, table):
    return [each for each in changed(model, table) if not each.startswith(SHARE)]


def swapped(name, one, other):
    return pl.col(name).replace([one, other], [other, one])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pl.col("income") * 100, "of its values are above"),
        (pl.col("age").replace(list(range(70, 90)), -999), "of its values are below 18"),
        (pl.lit(None).alias("age"), "100% of its cells are blank, against 10%"),
        (pl.lit(None).alias("owner"), "100% of its cells are blank, against 0%"),
        (pl.col("last").replace("Success", "Won"), "as if 'success' had become 'won'"),
        (pl.col("last").replace("Success", None), "as if 'success' had become blank"),
        (pl.col("last") + "s", "100% of its values are new ('"),
        (pl.col("town").replace("Rome", "Roma"), "as if 'rome' had become 'roma'"),
        (~pl.col("member"), "as if 'true' and 'false' were swapped"),
        (swapped("stage", 1, 3), "as if '3' and '1' were swapped"),
        (swapped("owner", "yes", "no"), "it goes against the other columns"),
        (pl.lit(" ").alias("note"), "100% of its cells are blank, against 0%"),
        (pl.col("note").str.replace_all(r"(\w+)", "x${1}"), "hold no familiar word"),
        (pl.col("note").str.head(10), "characters long"),
    ],
)
def test_a_change_that_moves_predictions_is_named(model, new, column, message):
    (warning,) = named(model, new.with_columns(column))
    assert warning.startswith(f"Column {column.meta.output_name()!r} has changed")
    assert message in warning


@pytest.mark.parametrize(
    "column",
    [pl.col("last").replace("Success", "Won"), pl.col("income") / 100, ~pl.col("member")],
)
def test_the_rows_said_to_move_are_those_that_did(model, new, column):
    with collected_warnings() as messages:
        before, after = model.predict(new), model.predict(new.with_columns(column))
    assert "class True might" in messages[0]
    said = dict(re.findall(r"(gain|lose) (\d+)", messages[0]))
    moved = (before & ~after).sum(), (after & ~before).sum()
    assert [int(said.get(x, 0)) for x in ("gain", "lose")] == pytest.approx(moved, rel=0.15, abs=3)


def test_the_fitted_table_and_fresh_samples_are_quiet(model):
    table = table_of(12_000, 2)
    repeated = table[:400].sample(10_000, with_replacement=True, seed=0)
    batches = [table.slice(n * draw, n) for n in (30, 100, 300) for draw in range(8)]
    assert not any(changed(model, x) for x in [table_of(3000, 0), table, repeated, *batches])


def test_what_does_no_harm_is_quiet(model, new):
    table = new.with_columns(
        pl.col("last").str.to_uppercase(),
        (pl.col("income") * 1.05).cast(pl.Float32),
        pl.col("stage").cast(pl.Float64),
        pl.col("job").replace("Cook", "Chef"),
        noise=None,
        mail=None,
        joined=date(2021, 1, 1),
    )
    assert changed(model, table) == []
    assert changed(model, table.head(MIN_ROWS - 1).with_columns(income=0)) == []


def test_addresses_that_repeat_have_not_drifted_from_themselves():
    texts = [f"{('lunch', 'prize')[i % 2]} w{i % 17} x{i % 29} for you" for i in range(300)]
    table = pl.DataFrame({"text": texts, "mail": [f"p{i % 150}@x.test" for i in range(300)]})
    model = wk.WeakClassifier(features=table.columns).fit(table, np.arange(300) % 2)
    assert changed(model, table) == []


def test_the_share_of_rows_picked_is_watched_where_no_column_shows_a_change():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 2000))
    fitted = pl.DataFrame({"a": a, "b": 0.8 * a + 0.6 * b})
    model = wk.WeakClassifier().fit(fitted, fitted["a"] + fitted["b"] + noise / 4 > 2.5)
    joined_wrongly = fitted.with_columns(pl.col("b").shuffle(0))
    with pytest.warns(wk.WeaklyWarning, match=f"{SHARE}: .* get class True.* weakly count"):
        picked = model.predict_table(joined_wrongly)["predicted"].mean()
    parts = model.predictor_, model.fit_summary_, model.predictor_.encoder.open(joined_wrongly)
    with collected_warnings():
        (change,) = check_drift(*parts)
    assert change["column"] == "predicted" and change["found"] == pytest.approx(picked)
    assert change["fitted"] == pytest.approx(model.predict(fitted).mean())
    assert check_drift(*parts, allow_shift=True) == []


def test_a_change_that_moves_only_the_top_rows():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"a": random.normal(size=4000), "gain": random.exponential(size=4000)})
    is_high = (table["a"] > 0).to_numpy()
    table = table.with_columns(gain=pl.col("gain") * pl.Series(table["a"] > 1))
    chance = np.where(is_high, 0.7, 0.02) + 0.29 * (table["gain"] > 0).to_numpy()
    model = wk.WeakClassifier(linear=True).fit(table, random.random(4000) < chance)
    blank = table.with_columns(gain=pl.lit(None, pl.Float64))
    model.predict_table(blank)
    with pytest.warns(wk.WeaklyWarning, match="'gain' has changed.*of the top rows"):
        model.predict_table(blank, top=100)


def test_a_class_that_is_only_ranked_is_watched_too(model, new):
    never = model.with_decision(threshold=1 - 1e-12, pos_label=True)
    with pytest.warns(wk.WeaklyWarning, match="'member'.* the probabilities of class True"):
        assert not never.predict(new.with_columns(~pl.col("member"))).any()


def test_a_large_sorted_table_is_sampled_throughout(model, in_blocks):
    table, parts = table_of(9000, 4).sort("last", "income"), (model.predictor_, model.fit_summary_)
    assert check_drift(*parts, in_blocks(table, 130)) == []
    renamed = table.with_columns(pl.col("last").replace("Success", "Won"))
    with collected_warnings():
        assert [x["column"] for x in check_drift(*parts, in_blocks(renamed, 130))] == ["last"]


def test_changes_that_matter_only_together_share_a_warning():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(2000, 150)))
    model = wk.WeakClassifier(linear=True).fit(table, table.sum_horizontal() > 0)
    (warning,) = named(model, table.with_columns(pl.nth(range(20)) * 0))
    assert "Without that and the changes in 'column_" in warning


def test_many_changes_share_a_warning():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 12)))
    model = wk.WeakClassifier(linear=True).fit(table, table.sum_horizontal() > 0)
    messages = named(model, table * 100)
    assert len(messages) == 9 and messages[-1].startswith("4 more of the columns")


def test_your_own_transformer_is_given_no_cells_but_yours(new):
    X, y = new.select("last"), (new["last"] != "None") | (new["stage"] == 3)
    model = wk.WeakClassifier(transformer=OneHotEncoder(handle_unknown="ignore")).fit(X, y)
    (warning,) = named(model, X.with_columns(pl.col("last").replace("Success", "Won")))
    assert warning.endswith("as if 'success' had become 'won'.")


def test_a_missing_value_is_one_however_it_is_spelt(tmp_path):
    table = table_of(400, 5).with_columns(
        pl.when(pl.int_range(400) % 4 > 0)
        .then(pl.col("job", "town"))
        .otherwise(pl.lit("NA"))
        .name.keep()
    )
    table.write_csv(tmp_path / "table.csv")
    for fitted, new in ((tmp_path / "table.csv", table), (table, tmp_path / "table.csv")):
        model = wk.WeakClassifier(features=["job", "town"]).fit(fitted, table["job"] == "NA")
        assert changed(model, new) == []


@pytest.mark.parametrize(("version", "is_checked"), [("v1", False), ("v2", True)])
def test_models_of_earlier_releases(version, is_checked):
    folder = Path(__file__).parents[1] / "model_files" / version
    model, rows = wk.load(folder / "labels.weakly"), pl.read_parquet(folder / "rows.parquet")
    rows = rows.sample(100, with_replacement=True, seed=0)
    name = next(name for name, how in model.columns_.items() if how == "number")
    messages = changed(model, rows.with_columns(pl.col(name) * 100 + 1e4))
    assert any(each.startswith(f"Column {name!r}") for each in messages) == is_checked


def test_a_difference_is_beyond_chance_as_by_fishers_test():
    for hits in range(0, 41, 2):
        table = [[12, 200 - 12], [hits, 100 - hits]]
        p = 2 * min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
        found = largest_difference([[12], [200]], [Proportion("", hits, 100)], 1e-4)
        assert (found is not None) == (p < 1e-4)
