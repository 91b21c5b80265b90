import warnings
from datetime import date

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.predictor import drift


def table_of(n, seed):
    random = np.random.default_rng(seed)
    words = np.array([f"w{each}" for each in range(300)])
    return pl.DataFrame(
        {
            "income": random.lognormal(10, 1, n).round(),
            "gains": np.where(random.random(n) < 0.1, random.lognormal(8, 1, n), 0),
            "age": pl.Series(random.integers(18, 90, n)).scatter(np.arange(0, n, 10), None),
            "job": random.choice(["Clerk", "Cook", "Nurse"], n),
            "town": [f"town{each}" for each in random.integers(0, 150, n)],
            "member": random.random(n) < 0.3,
            "joined": np.datetime64("2020-01-01") + random.integers(0, 900, n),
            "note": [" ".join(words[random.zipf(1.5, 12) % 300]) for _ in range(n)],
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table, path = table_of(1000, 0), tmp_path_factory.mktemp("drift") / "model"
    wk.WeakClassifier(features=table.columns).fit(table, table["income"] > 30_000).save(path)
    return wk.load(path)


def changed(model, table):
    with warnings.catch_warnings(record=True, action="always") as given:
        model.predict_proba(table)
    return [str(each.message) for each in given]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pl.col("income") * 100, "of its values are above"),
        (pl.col("gains") / 100, "of its values other than 0 are above"),
        (pl.col("age").replace(list(range(18, 26)), -999), "of its values are below 18"),
        (pl.lit(None).alias("age"), "100% of its cells are blank, against 10%"),
        (pl.lit(" ").alias("note"), "100% of its cells are blank, against 0%"),
        (pl.lit(None, pl.Date).alias("joined"), "100% of its cells are blank"),
        (pl.col("job").replace("Cook", "Chef"), "values are"),
        (pl.col("job") + "s", "100% of its values are new ('"),
        (pl.col("town") + "x", "100% of its cells hold no familiar word"),
        (~pl.col("member"), "of its values are '"),
        (pl.col("note").str.replace_all("w", "v"), "hold no familiar word"),
        (pl.col("note").str.head(10), "characters long"),
    ],
)
def test_a_changed_column_is_named(model, column, message):
    (warning,) = changed(model, table_of(300, 1).with_columns(column))
    assert warning.startswith(f"Column {column.meta.output_name()!r} has changed")
    assert message in warning


def test_fresh_samples_are_quiet(model):
    table, profile = table_of(20_000, 2), model.fit_summary_.profile
    assert changed(model, table) == []
    for n in (30, 100, 300):
        assert not any(profile.changes(table.slice(n * draw, n)) for draw in range(15))


def test_what_does_no_harm_is_quiet(model):
    table = table_of(500, 3).with_columns(
        pl.col("job").str.to_uppercase(),
        pl.col("income") * 1.05,
        pl.col("gains").cast(pl.Float32),
        joined=date(2030, 1, 1),
    )
    assert changed(model, table) == []
    assert changed(model, table.head(drift.MIN_ROWS - 1).with_columns(income=0)) == []


def test_a_large_sorted_table_is_sampled_throughout(model, in_blocks):
    table, encoder = table_of(9000, 4).sort("income"), model.predictor_.encoder
    with pytest.warns(wk.WeaklyWarning, match="'job'"):
        found = drift.check(
            model.fit_summary_.profile, encoder, in_blocks(table.with_columns(job=pl.lit("?!")), 60)
        )
    assert [change["column"] for change in found] == ["job"]


def test_many_changes_share_a_warning():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 12)))
    model = wk.WeakClassifier().fit(table, table["column_0"] > 0)
    messages = changed(model, table * 100)
    assert len(messages) == 9 and messages[-1].startswith("4 more of the columns")


def test_a_missing_value_is_one_however_it_is_spelt(tmp_path):
    table = table_of(400, 5).with_columns(
        pl.when(pl.int_range(400) % 4 > 0)
        .then(pl.col("job", "town"))
        .otherwise(pl.lit("NA"))
        .name.keep()
    )
    table.write_csv(tmp_path / "table.csv")
    for fitted, new in ((tmp_path / "table.csv", table), (table, tmp_path / "table.csv")):
        model = wk.WeakClassifier(features=["job", "town"]).fit(fitted, table["job"] == "Cook")
        assert changed(model, new) == []
