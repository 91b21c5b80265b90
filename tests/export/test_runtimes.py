"""ONNX Runtime and the three databases give the model's own probabilities and classes."""

from copy import copy
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.models import BoostedTrees, Forest
from weakly.models.calibration import Calibration

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")  # the rows drift by design

ODD = [
    "it's",
    'say "hi"',
    "back\\",
    "\\'); DROP TABLE data; --",
    "/* a",
    "two\nlines",
    "100%s ? $1 :x {}",
    "ünï 日本 🙂",
]


def changed(model, **fields):
    model = copy(model)
    model.predictor_ = replace(model.predictor_, **fields)
    return model


@pytest.fixture(
    scope="module",
    params=[
        (2, None),
        (4, None),
        (2, BoostedTrees(15, min_samples_leaf=5)),
        (3, BoostedTrees(40, max_depth=3)),
        (2, wk.LinearProbabilityModel()),
        (3, wk.LinearProbabilityModel()),
    ],
    ids=lambda each: f"{each[0]}-{type(each[1]).__name__}",
)
def fitted(request, table_of):
    n_classes, end_model = request.param
    table = table_of(request.param_index, n_classes=n_classes)
    return wk.WeakClassifier(end_model=end_model).fit(table, "label")


def test_each_end_model(fitted, agrees, new_rows):
    assert len(set(agrees(fitted, new_rows))) > 1


@pytest.fixture(scope="module", params=[None, wk.PUClassifier(), wk.LeeLiuClassifier()], ids=str)
def from_positives(request, table_of):
    table = table_of(1)
    known = (table["label"] == "a").to_numpy() & (np.arange(len(table)) % 4 == 0)
    model = wk.WeakClassifier(end_model=request.param, classes=["a", "b"], pos_label="a")
    model.fit(table.drop("label"), positives=known)
    if request.param is None:
        assert {BoostedTrees, Forest} <= set(map(type, model.end_model_.models))
    return model


def test_known_positives(from_positives, agrees, new_rows):
    assert set(agrees(from_positives, new_rows)) == {"a", "b"}


@pytest.fixture(scope="module", params=[None, BoostedTrees(10)], ids=["linear", "trees"])
def multilabel(request, table_of):
    classes = ['z"\\', "it's", "never"]
    flags = [table_of(0)["label"] == "a", table_of(0)["visits"] > 1]
    y = [
        [name for name, has in zip(classes, row, strict=False) if has]
        for row in zip(*flags, strict=True)
    ]
    y[::40] = [["never"]] * 10
    model = wk.WeakMultiLabelClassifier(classes=classes, end_model=request.param)
    model.fit(table_of(0).drop("label"), y)
    model.thresholds_ = [0.3, 0.4, 1]
    return model


def test_several_labels_a_row(multilabel, agrees, new_rows):
    assert set(map(len, agrees(multilabel, new_rows))) == {0, 1, 2}


def test_decisions(model, agrees, new_rows):
    weighted = copy(model)
    weighted.decision_weights_ = [1, 0, 4]
    cut = model.with_decision(threshold=0.1, pos_label="b")
    unsure = model.with_decision(min_confidence=0.8)
    both = model.with_decision(threshold=0.3, pos_label="a", min_confidence=0.6)
    found = [agrees(each, new_rows) for each in (model, weighted, cut, unsure, both)]
    assert len(set(map(tuple, found))) == 5
    assert None in found[3]


@pytest.mark.parametrize("classes", [[3, 10], [False, True]], ids=str)
def test_classes_keep_their_type(classes, table_of, agrees, new_rows):
    table = table_of(2)
    y = [classes[each == "a"] for each in table["label"]]
    model = wk.WeakClassifier(linear=True).fit(table.drop("label"), y)
    decided = model.with_decision(threshold=0.3, min_confidence=0.6)
    assert set(agrees(decided, new_rows)) == {*classes, None}


@pytest.mark.parametrize("end_model", [None, BoostedTrees(5)], ids=["linear", "trees"])
def test_a_rare_class_and_an_absent_one(end_model, table_of, agrees, new_rows):
    table = table_of(3)
    table = table.with_columns(table["label"].scatter([0, 1], "rare"))
    model = wk.WeakClassifier(classes=["a", "absent", "b", "rare"], end_model=end_model)
    agrees(model.fit(table, "label"), new_rows)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_huge_logits(n_classes, table_of, agrees):
    """They overflow exp(), and meet the calibration's floor."""
    table = table_of(4, n_classes=n_classes).select("visits", "label")
    model = wk.WeakClassifier(linear=True).fit(table, "label")
    model.end_model_.coef_ = np.array([[-4000.0], [0], [4000]])[-(n_classes**2 // 3) :]
    rows = pl.DataFrame({"visits": [0, 1, 5, 1000]})
    for scale in 0.1, 80:
        agrees(changed(model, calibration=Calibration(scale, np.arange(n_classes) / 3)), rows)
    agrees(changed(model, calibration=None), rows)


def test_a_value_on_a_threshold_goes_the_models_way(agrees):
    """Single precision puts many raw values exactly on a threshold, and they all go left."""
    table = pl.DataFrame({"x": np.arange(200.0)})
    trees = BoostedTrees(3, max_depth=1, learning_rate=1)
    model = wk.WeakClassifier(features=["x"], end_model=trees).fit(table, table["x"] >= 150)
    feature = model.transformer_.transform(pl.DataFrame({"x": [149.0]}))[0, 0]
    model.end_model_.thresholds_[:] = feature
    rows = pl.DataFrame({"x": 149 + np.arange(-200, 200) * 1e-7})
    found = agrees(model, rows)
    assert not found[200] and found[-1]


def test_every_month_and_weekday_of_four_centuries(agrees, model, new_rows):
    days = [date(year, 3, 1) - timedelta(d) for year in range(1800, 2200, 4) for d in (0, 1, 2)]
    days += [date(1967, 1, 1) + timedelta(d) for d in range(800)]
    agrees(model, new_rows[50].drop("born").join(pl.DataFrame({"born": days}), how="cross"))


def test_dates_with_a_time_zone(agrees, model, new_rows):
    zoned = pl.col("sent").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata")
    agrees(model, new_rows[25:].with_columns(zoned))


@pytest.fixture(scope="module", params=[None, BoostedTrees(5)], ids=["linear", "trees"])
def odd(request):
    random = np.random.default_rng(0)
    ours = ["v0", "t", "t0", "data", "numbered", "select", "é" * 40, "^a.*$", "*"]
    values = [each.replace(" ", "_") for each in ODD] + ["A", "a", "NA"]
    table = pl.DataFrame({name: random.choice(values, 300) for name in ODD[:4]})
    table = table.hstack([pl.Series(name, random.normal(size=300)) for name in ODD[4:] + ours])
    y = [ODD[values.index(each) % 8] for each in table[ODD[0]]]
    model = wk.WeakClassifier(features=table.columns, end_model=request.param)
    return model.fit(table, y), table


def test_odd_names_and_values(odd, agrees):
    assert set(agrees(*odd)) == set(ODD)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_backslashes_where_postgres_reads_them_as_escapes(odd, exported, postgres, database):
    model, table = odd
    postgres.execute("SET standard_conforming_strings = off")
    try:
        _, found = database(exported(model, ".sql").read_bytes().decode(), table)
    finally:
        postgres.execute("RESET standard_conforming_strings")
    assert [row[-9] for row in found] == model.predict(table).tolist()


@pytest.fixture(scope="module")
def large():
    """More terms in a sum, and deeper trees, than SQLite would take as they come."""
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": np.arange(60.0), "y": random.normal(size=60)})
    y = np.arange(60) % 2
    model = wk.WeakClassifier(features=["x", "y"], linear=True).fit(table, y)
    stumps = BoostedTrees(1100, max_depth=1, min_samples_leaf=2)
    stumps.fit(X := model.transformer_.transform(table), y)
    nodes = np.arange(79)  # each split has a leaf on its left, and the next split on its right
    children = np.where((nodes % 2 == 0) & (nodes < 78), [[1], [2]], 0).T
    thresholds, values = X[nodes // 2, 0], random.random(79)
    ladder = Forest(np.arange(2), np.zeros(1, int), 0 * nodes, thresholds, children, values)
    blend = wk.positives.blend.Blend([stumps, ladder], np.ones(2))
    return changed(model, end_model=blend, calibration=None), table


def test_many_trees_and_deep_ones(large, agrees):
    agrees(*large)
