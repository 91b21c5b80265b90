"""Every argument of a fit has its effect, or is refused or warned of."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weakly as wk

LINEAR = {"linear": True}


def test_negatives_alone_mirror_positives_alone(shoppers, fitted):
    data = shoppers(0)
    by_positives = fitted(data.table, None, LINEAR, positives=data.known)
    by_negatives = fitted(data.table, None, LINEAR, negatives=data.known)
    difference = by_negatives.predict_proba(data.table)[:, ::-1] - by_positives.predict_proba(
        data.table
    )
    assert np.abs(difference).mean() < 0.02


def test_negatives_as_a_mask_as_ids_and_as_further_rows(shoppers, fitted):
    data, other = shoppers(0, 800), shoppers(1, 100)
    table, no = data.table.with_row_index("key"), ~data.truth & (np.arange(800) < 100)
    settings = LINEAR | {"id_column": "key"}
    marked, by_id, external = (
        fitted(table, None, settings, positives=data.known, negatives=each)
        for each in (
            no,
            table.filter(no)[["key"]],
            other.table.filter(~other.truth).with_columns(key=-1),
        )
    )
    assert np.array_equal(marked.predict_proba(table), by_id.predict_proba(table))
    assert (marked.unlabeled_proba_[no] == 0).all()
    assert external.summary()["known_negatives"] == (~other.truth).sum()
    assert len(external.ranking_) == 800 - data.known.sum()


def test_answers_by_row_number_as_a_list_and_as_a_column(notes, fitted):
    data = notes(0, 500)
    answers = [int(each) if row % 10 == 0 else None for row, each in enumerate(data.truth)]
    by_number = {row: each for row, each in enumerate(answers) if each is not None}
    settings, table = {"rules": data.rules(range(4), range(4))}, data.table
    expected = fitted(table, None, settings, answers=by_number).predict_proba(table)
    for rows, given in (table, answers), (table.with_columns(said=pl.Series(answers)), "said"):
        assert np.array_equal(
            fitted(rows, None, settings, answers=given).predict_proba(table), expected
        )


def test_weights_move_the_model_and_its_figures_but_their_unit_does_not(shoppers, fitted):
    data = shoppers(1)
    weight = np.where(data.truth, 3.0, 1.0)
    labels = np.where(np.arange(2000) < 400, data.truth * 1, None)
    for given in {"y": labels}, {"positives": data.known}:
        small, large = (
            fitted(data.table, settings=LINEAR, sample_weight=s * weight, **given)
            for s in (1, 1024)
        )
        assert small.class_balance_[1] == pytest.approx(0.5, abs=0.07)
        assert small.predict_proba(data.table) == pytest.approx(large.predict_proba(data.table))


def test_a_row_of_no_weight_teaches_nothing(shoppers, fitted):
    data = shoppers(0)
    is_wrong = np.arange(2000) < 1200
    labels = (data.truth ^ is_wrong) * 1
    model = fitted(data.table, labels, LINEAR, sample_weight=1.0 * ~is_wrong)
    assert model.score(data.table, data.truth * 1) > 0.88


@pytest.mark.parametrize("end_model", [None, LogisticRegression()], ids=repr)
def test_a_class_balance_holds_with_no_rules_and_for_any_end_model(end_model, shoppers, fitted):
    data = shoppers(0)
    settings = {"label_model": wk.LabelModel(class_balance=[0.6, 0.4]), "end_model": end_model}
    model = fitted(data.table, np.where(np.arange(2000) < 80, data.truth * 1, None), settings)
    assert model.predict_proba(data.table).mean(axis=0) == pytest.approx([0.6, 0.4], abs=0.005)
    assert model.summary()["class_balance_is_given"]


def test_a_prior_and_a_list_hold_for_one_of_three_classes(fitted):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=1500)
    table = pl.DataFrame(random.normal(size=(1500, 3)) + 3 * np.eye(3)[truth], ["u", "v", "w"])
    rules = wk.Rules([{"name": c, "label": c, "when": f"{c} > 3"} for c in "uv"], list("uvw"))
    settings = LINEAR | {"rules": rules, "pos_label": "w", "prior": 0.33}
    model = fitted(table, None, settings, positives=(truth == 2) & (random.random(1500) < 0.2))
    assert model.predict_proba(table)[:, 2].mean() == pytest.approx(0.33, abs=0.005)
    assert (model.predict(table) == np.array(list("uvw"))[truth]).mean() > 0.93


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"label_model": wk.MajorityVote()}, "label model is not used"),
        ({"end_model": LogisticRegression(), "linear": True}, "no effect on your own"),
    ],
)
def test_a_setting_with_no_effect_is_named(settings, warning, shoppers):
    data = shoppers(0, 200)
    with pytest.warns(wk.WeaklyWarning, match=warning):
        wk.WeakClassifier(**settings).fit(data.table, data.truth * 1)


FIRST = np.arange(200) < 30


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({}, {"negatives": FIRST}, "Row 1 is both"),
        ({}, {"negatives": np.zeros(200, bool)}, "no known negatives"),
        ({}, {"negatives": ~FIRST}, "Every row is on a list"),
        ({}, {"groups": ["a"] * 200}, "one group"),
        ({}, {"groups": np.arange(200) // 15}, "Too few known positives.*2"),
        ({}, {"groups": [1, 2]}, "2 rows, but the table has 200"),
        ({}, {"sample_weight": np.arange(200) - 1}, "weight on row 1 is -1"),
        ({}, {"sample_weight": np.zeros(200)}, "weight is zero"),
        ({}, {"answers": {"seven": 1}}, "names row 'seven'"),
        ({"prior": 0.1}, {}, "known positives alone are"),
        ({"prior": 0.5, "label_model": wk.LabelModel([0.8, 0.2])}, {}, "balance gives 0.2"),
        ({"classes": [0, 1, 2]}, {"votes": wk.Votes.from_matrix([[0], [1]] * 100)}, "given as"),
    ],
)
def test_refusals(settings, given, message, shoppers):
    with pytest.raises(wk.WeaklyError, match=message):
        wk.WeakClassifier(**settings).fit(shoppers(0, 200).table, positives=FIRST, **given)


@pytest.mark.parametrize("n", [10, 14, 70])
def test_five_known_and_five_unlabeled_rows_are_enough(shoppers, fitted, n):
    for seed in range(2):
        model = fitted(shoppers(seed, n).table, None, LINEAR, positives=np.arange(n) >= 5)
        assert len(model.ranking_) == 5


def test_too_little_to_learn_from_is_refused_with_its_cause(shoppers, fitted):
    data = shoppers(0, 300)
    with pytest.raises(wk.WeaklyError, match="a weight above zero"):
        fitted(data.table, positives=data.known, sample_weight=1.0 - data.known)
    with pytest.raises(wk.WeaklyError, match="rows of one group, count as one"):
        fitted(data.table, positives=data.known, groups=np.arange(300) % 3)


@pytest.mark.parametrize("transformer", ["passthrough", FunctionTransformer(sparse.csr_array)])
def test_nan_from_a_transformer_needs_an_end_model_that_takes_it(shoppers, fitted, transformer):
    data, settings = shoppers(0, 300), {"transformer": transformer}
    X, y = data.table.to_numpy().copy(), np.where(np.arange(300) < 60, data.truth * 1, None)
    X[::7, 0] = np.nan
    with pytest.raises(wk.WeaklyError, match="hold NaN"):
        fitted(X, y, settings)
    settings["end_model"] = make_pipeline(SimpleImputer(), LogisticRegression())
    assert fitted(X, y, settings).score(X, data.truth * 1) > 0.8
