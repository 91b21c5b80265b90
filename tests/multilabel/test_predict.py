import json
import pickle
import warnings
from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.tables import Block, Table

quietly = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")


def in_blocks(frame, size):
    blocks = [Block(frame.slice(start, size), start) for start in range(0, len(frame), size)]
    return Table(Blocks.of(Block(frame.clear(), 0), *blocks), frame.schema, len(frame))


@pytest.fixture
def files(ticket_model, new_tickets, tmp_path):
    ticket_model.save(model := tmp_path / "model.weakly")
    new_tickets.X.write_csv(data := tmp_path / "new.csv")
    return model, data


def test_tables_like_the_fitted_one_raise_no_alarm(ticket_model, tickets, tickets_of):
    for X in (tickets.X, *(tickets_of(400, seed).X for seed in range(2, 6))):
        ticket_model.predict_proba(X)


def test_one_warning_names_the_class_whose_share_has_changed(ticket_model, tickets_of):
    with pytest.warns(wk.WeaklyWarning, match="rows get class 'delivery', against") as caught:
        ticket_model.predict_proba(tickets_of(800, 2, delivery=0.45, bug=0.1).X)
    assert sum("predictions have changed" in str(each.message) for each in caught) == 1


def test_a_column_gone_blank_is_named(ticket_model):
    with pytest.warns(wk.WeaklyWarning) as caught:
        ticket_model.predict_proba(pl.DataFrame({"text": [""] * 200}))
    assert str(caught[0].message).startswith("Column 'text' has changed")


def test_the_command_fails_on_drift(weakly, files, tickets_of, tmp_path):
    (model, data), out = files, tmp_path / "out.csv"
    tickets_of(800, 2, delivery=0.6).X.write_csv(changed := tmp_path / "changed.csv")
    assert weakly("predict", model, changed, "-o", out, "--fail-on-drift").code == 3
    assert not out.exists()
    assert weakly("predict", model, data, "-o", out, "--fail-on-drift").code == 0


def test_a_row_gets_the_classes_above_their_cuts_the_likeliest_first(ticket_model, new_tickets):
    table, classes = ticket_model.predict_table(new_tickets.X), new_tickets.classes
    proba = ticket_model.predict_proba(new_tickets.X)
    assert table.columns == ["text", "predicted", *(f"p_{name}" for name in classes)]
    assert_array_equal(table[:, 2:].to_numpy(), proba)
    cuts = ticket_model.thresholds_
    expected = [[classes[j] for j in np.argsort(-p) if p[j] > cuts[j]] for p in proba]
    assert table["predicted"].to_list() == expected
    assert {0, 1, 2} <= set(map(len, expected))
    assert_array_equal(ticket_model.predict(new_tickets.X), proba > cuts)


@quietly
@pytest.mark.parametrize("end_model", [None, DecisionTreeRegressor(max_depth=3, random_state=0)])
def test_probabilities_are_the_members_own_on_numbers_too(end_model):
    X = np.random.default_rng(0).normal(size=(300, 30))
    model = wk.WeakMultiLabelClassifier(linear=True, end_model=end_model).fit(X, X[:, :3] > 0.5)
    predictor = model.predictor_
    table = predictor.encoder.open(X)
    features, proba = predictor.score(predictor.encoder.view(table)(table.blocks.first().frame))
    assert_array_equal(proba.T, [each.probabilities(features)[:, 1] for each in predictor.members])
    assert_array_equal(model.predict_proba(X[7:8]), proba[7:8])
    assert model.predict_table(X[:9])["predicted"].dtype == pl.List(pl.Int64)
    with pytest.raises(wk.WeaklyError, match="WeakMultiLabelClassifier is expecting 30"):
        model.predict(X[:, :2])


@pytest.mark.parametrize("options", [{}, {"top": 9, "pos_label": "bug"}])
def test_blocks_change_nothing(ticket_model, new_tickets, options):
    X = new_tickets.X.head(120)
    whole = ticket_model.predict_table(X, reasons=2, **options)
    parts = ticket_model.predict_table(in_blocks(X, 50), reasons=2, **options)
    assert_frame_equal(whole, parts, check_exact=True)
    assert ticket_model.predict_table(X.clear(), reasons=2, **options).schema == whole.schema


def test_a_cluster_writes_the_same(ticket_model, ticket_rules, new_tickets, tmp_path):
    distributed = pytest.importorskip("distributed")
    X, out = new_tickets.X.with_columns(tags=pl.Series(new_tickets.tags)), tmp_path / "out.parquet"
    X.write_parquet(data := tmp_path / "new.parquet", row_group_size=300)
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, **local) as workers,
        distributed.Client(workers, set_as_default=False) as client,
        warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning),
    ):
        ticket_model.write_predictions(data, out, client=client, reasons=1)
        assert_frame_equal(pl.read_parquet(out), ticket_model.predict_table(X, reasons=1))
        asked = {"y": "tags", "top": 30, "pos_label": "legal"}
        hits = wk.expected_hits(ticket_model, data, client=client, **asked)
        assert hits["hits"] == pytest.approx(wk.expected_hits(ticket_model, X, **asked)["hits"])
        for source in ticket_model, ticket_rules:
            wk.write_soft_labels(source, data, out, "tags", client=client)
            assert_frame_equal(pl.read_parquet(out), wk.soft_labels(source, X, "tags"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_written_lists_read_back_as_labels(ticket_model, new_tickets, tmp_path, suffix):
    X, path = new_tickets.X.head(100), tmp_path / f"out.{suffix}"
    ticket_model.write_predictions(X, path)
    with pytest.warns(wk.WeaklyWarning, match="own columns are kept"):
        read = wk.soft_labels(ticket_model, path, "predicted")
    assert_array_equal(read.select("^p_.*_2$").to_numpy(), ticket_model.predict(X))


def test_each_class_that_a_row_gets_has_its_own_reasons(ticket_model, new_tickets):
    table = ticket_model.predict_table(X := new_tickets.X.head(20), reasons=2)
    for index, row in enumerate(table.iter_rows(named=True)):
        explained = {name for name in new_tickets.classes if row[f"reasons_{name}"] is not None}
        assert explained == set(row["predicted"])
        for name in row["predicted"] if index < 4 else ():
            features = wk.explain(ticket_model, X, index, pos_label=name)["per_class"][0][
                "features"
            ]
            best = max(features, key=lambda each: each["amount"])
            assert row[f"reasons_{name}"][0] == f"text: {best['name']}"
            assert len(row[f"reasons_{name}"]) == 2


def test_the_top_rows_of_a_class(ticket_model, new_tickets):
    X = new_tickets.X.with_row_index("row")
    top = ticket_model.predict_table(X, top=60, pos_label="legal", reasons=1)
    order = np.argsort(-ticket_model.predict_proba(X)[:, 3], kind="stable")[:60]
    assert top["row"].to_list() == order.tolist()
    assert [name for name in top.columns if "reasons" in name] == ["reasons_legal"]
    assert top["reasons_legal"].null_count() == 0
    hits = wk.expected_hits(ticket_model, X, new_tickets.tags, top=60, pos_label="legal")
    low, high = hits["hits_interval"]
    assert (hits["class"], hits["labels"]) == ("legal", 800)
    assert low <= new_tickets.truth[order, 3].sum() <= high < 45
    with pytest.raises(wk.WeaklyError, match="Say which of 'billing', 'bug'"):
        ticket_model.predict_table(X, top=5)
    with pytest.raises(wk.WeaklyError, match="Did you mean 'legal'"):
        ticket_model.predict_table(X, top=5, pos_label="legl")


@quietly
def test_known_rows_are_skipped_by_class_and_one_class_needs_no_name(tickets):
    X, is_bug = tickets.X.with_row_index("row").head(500), tickets.truth[:500, 1] == 1
    y = np.where(np.arange(500)[:, None] < [100, 250], tickets.truth[:500, :2], -1)
    model = wk.WeakMultiLabelClassifier(features=["text"], classes=["billing", "bug"]).fit(X, y)
    for name, n_known in ("billing", 100), ("bug", 250):
        rows = model.predict_table(X, top=500, pos_label=name, skip_known=True)["row"]
        assert sorted(rows) == list(range(n_known, 500))
    alone = wk.WeakMultiLabelClassifier(features=["text"]).fit(
        X, [["bug"] * int(x) for x in is_bug]
    )
    assert is_bug[alone.predict_table(X, top=10)["row"]].all()


def test_the_command_writes_what_the_library_gives(weakly, files, ticket_model, new_tickets):
    (model, data), out = files, files[0].with_name("out.parquet")
    assert weakly("predict", model, data, "-o", out, "--reasons", 1).out.startswith("Wrote 800")
    assert_frame_equal(pl.read_parquet(out), ticket_model.predict_table(new_tickets.X, reasons=1))
    run = weakly("predict", model, data, "-o", out, "--top", 7, "--pos-label", "bug", "--json")
    result = json.loads(run.out)
    assert (result["top"]["class"], result["top"]["rows"]) == ("bug", 7)
    assert result["decision"] == dict.fromkeys(new_tickets.classes)


@quietly
@pytest.mark.parametrize(
    ("classes", "as_pandas"),
    [(["z", "a", "m"], False), (["late", "bug"], True), ([1, 2], False), (None, True)],
)
def test_scikit_learn_scores_it_as_we_would_by_hand(tickets, classes, as_pandas):
    """With two classes, this fails if its scorers stop reading the note on `classes_`."""
    X, y = tickets.X.head(160), tickets.truth[:160, : len(classes or "ab")]
    X = X.to_pandas() if as_pandas else X
    model = make_pipeline(FunctionTransformer(), wk.WeakMultiLabelClassifier(classes=classes))
    names = "f1_micro", "f1_macro", "f1_samples", "average_precision", "roc_auc"
    train, test = next(KFold(2).split(y))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # rows with no class
        found = cross_validate(
            model,
            X,
            y,
            cv=[(train, test)],
            scoring=names,
            return_estimator=True,
            error_score="raise",
        )
        fitted = found["estimator"][0]
        proba, predicted = fitted.predict_proba(X[:80]), fitted.predict(X[:80])
        expected = [metrics.f1_score(y[test], predicted, average=name[3:]) for name in names[:3]]
        report = metrics.classification_report(
            y[test], predicted, target_names=fitted.classes_, output_dict=True
        )
    expected += [
        f(y[test], proba) for f in (metrics.average_precision_score, metrics.roc_auc_score)
    ]
    assert_allclose([found[f"test_{name}"][0] for name in names], expected)
    assert expected[-1] > 0.9  # so the columns are in the order of y's
    assert fitted.classes_.tolist() == (classes or [0, 1])
    assert [report[name]["support"] for name in fitted.classes_] == y[test].sum(axis=0).tolist()
    assert fitted.score(X[:80], y[test]) == metrics.accuracy_score(y[test], predicted)
    assert_allclose(fitted[-1].class_balance_, y[train].mean(axis=0), atol=0.1)
    assert_array_equal(proba > fitted[-1].thresholds_, predicted)


@quietly
def test_searches_and_predictions_out_of_fold(tickets):
    X, y = tickets.X.head(160), tickets.truth[:160, :2]
    model = wk.WeakMultiLabelClassifier(classes=["late", "bug"])
    proba = cross_val_predict(model, X, y, cv=2, method="predict_proba")
    assert_array_equal(proba[:80], clone(model).fit(X[80:], y[80:]).predict_proba(X[:80]))
    search = GridSearchCV(model, {"linear": [True]}, cv=2, scoring="average_precision").fit(X, y)
    halves = (metrics.average_precision_score(y[s], proba[s]) for s in (np.s_[:80], np.s_[80:]))
    assert search.best_score_ == pytest.approx(sum(halves) / 2)
    assert metrics.get_scorer("roc_auc")(search, X, y) > 0.9


def test_pickled_and_saved_models_predict_the_same(ticket_model, new_tickets, files):
    expected = ticket_model.predict_proba(new_tickets.X)
    for model in pickle.loads(pickle.dumps(ticket_model)), wk.load(files[0]):
        assert_array_equal(model.predict_proba(new_tickets.X), expected)


@quietly
def test_a_file_opens_with_its_embedding_model(embedder, tickets, tmp_path):
    X, path = tickets.X.head(80), tmp_path / "model.weakly"
    model = wk.WeakMultiLabelClassifier(embeddings=True).fit(X, tickets.truth[:80, :3])
    model.save(path)
    loaded = wk.load(path, embeddings=True)
    assert loaded.predictor_.members[0].encoder is loaded.predictor_.encoder
    X = pl.concat([X.head(5), pl.DataFrame({"text": [""]})])
    assert_frame_equal(loaded.predict_table(X, reasons=1), model.predict_table(X, reasons=1))
    assert {each["class"] for each in wk.explain(loaded, X)["nearest"]} <= {0, 1, 2}


@pytest.mark.parametrize("damage", ["a head too few", "heads swapped", "a summary too few"])
def test_a_damaged_file_fails_at_load(ticket_model, tmp_path, damage):
    model, heads = copy(ticket_model), ticket_model.predictor_.heads
    if "summary" in damage:
        model.fit_summary_ = replace(model.fit_summary_, members=model.fit_summary_.members[1:])
    else:
        heads = heads[::-1] if "swapped" in damage else heads[1:]
        model.predictor_ = replace(model.predictor_, heads=heads)
    model.save(path := tmp_path / "model.weakly")
    with pytest.raises(wk.WeaklyError, match=r"damaged.*don't match its classes"):
        wk.load(path)


def test_a_frame_whose_columns_are_not_sorted(tickets):
    X, y = tickets.X[:200], pl.DataFrame(tickets.truth[:200, [1, 0]], ["bug", "billing"])
    with pytest.warns(wk.WeaklyWarning, match=r"pass classes=list\(y.columns\)"):
        wk.WeakMultiLabelClassifier().fit(X, y)
    model = wk.WeakMultiLabelClassifier(classes=list(y.columns)).fit(X, y)
    assert (model.predict(X) == y.to_numpy()).mean() > 0.9
