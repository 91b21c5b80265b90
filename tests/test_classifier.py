from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import weakly as wk


def accuracy(model, table, truth="truth"):
    return (model.predict(table) == table[truth].to_numpy()).mean()


@pytest.fixture(scope="module")
def cancer_model(cancer, cancer_rules):
    return wk.WeakClassifier(cancer_rules).fit(cancer)


@pytest.fixture(scope="module")
def blobs():
    """Two clouds, of which the rarer is 30% of the rows."""
    random = np.random.default_rng(0)
    truth = (random.random(1500) < 0.3).astype(int)
    a, b, c = random.normal(size=(3, 1500)) + 2.2 * truth
    return pl.DataFrame({"a": a, "b": b, "c": c, "truth": truth})


def test_the_published_ridge_result(cancer, cancer_rules):
    complete = cancer.drop_nulls()
    model = wk.WeakClassifier(
        cancer_rules,
        transformer="passthrough",
        label_model=wk.DataProgramming(),
        end_model=wk.LinearProbabilityModel(alpha=1, fit_intercept=False),
    ).fit(complete)
    assert model.label_model_.log_likelihood_ == pytest.approx(-2393.321, abs=5e-4)
    matrix = confusion_matrix(complete["Class"], model.predict(complete))
    assert matrix.tolist() == [[435, 9], [23, 216]]


def test_the_default_beats_it_without_the_id_or_the_class(cancer, cancer_model):
    assert accuracy(cancer_model, cancer.drop_nulls(), "Class") >= 0.953
    assert cancer_model.skipped_ == {"Id": "is a row id", "Class": "holds the class names"}
    assert list(cancer_model.columns_) == cancer.columns[1:-1]


def test_any_sort_of_table_and_any_order_gives_the_same_model(cancer, cancer_rules, cancer_model):
    expected = cancer_model.predict_proba(cancer)
    document = cancer_rules.to_document()
    backwards = wk.Rules(document["rule"][::-1], document["classes"][::-1])
    for rules, table in [
        (cancer_rules, pd.DataFrame(cancer.to_dicts())),
        (cancer_rules, pa.table(cancer)),
        (cancer_rules, cancer.lazy()),
        (backwards, cancer.sample(fraction=1, shuffle=True, seed=1)),
    ]:
        proba = wk.WeakClassifier(rules).fit(table).predict_proba(cancer)
        np.testing.assert_allclose(proba, expected, atol=2e-3)


@pytest.mark.filterwarnings("ignore:Column 'Mitoses' has changed")
def test_tables_to_predict_on(cancer, cancer_model):
    expected = cancer_model.predict_proba(cancer)
    changed = cancer.select(pl.col(cancer.columns[-2:0:-1]).name.to_uppercase(), day=date.today())
    assert np.array_equal(cancer_model.predict_proba(changed), expected)
    np.testing.assert_allclose(cancer_model.predict_proba(cancer[5]), expected[5:6], atol=1e-6)
    assert cancer_model.predict(cancer.clear()).shape == (0,)
    for nothing in (None, pl.lit(None, pl.String), float("nan")):
        assert np.isfinite(cancer_model.predict_proba(cancer.with_columns(Mitoses=nothing))).all()
    with pytest.raises(wk.WeaklyError, match="no column 'Mitoses'"):
        cancer_model.predict(cancer.drop("Mitoses"))
    for retyped in (pl.lit("many"), date.today()):
        with pytest.raises(wk.WeaklyError, match="'Mitoses' should hold numbers"):
            cancer_model.predict(cancer.with_columns(Mitoses=retyped))


def test_features_label_the_rows_that_rules_miss(messages, message_rules):
    model = wk.WeakClassifier(message_rules).fit(messages)
    missed = messages.filter(~message_rules.apply(messages).covered)
    assert len(missed) > 200
    assert accuracy(model, missed) > 0.95


def test_votes_made_elsewhere_stand_in_for_rules(messages, message_rules):
    by_votes = wk.WeakClassifier().fit(messages, votes=message_rules.apply(messages))
    by_rules = wk.WeakClassifier(message_rules).fit(messages)
    assert np.array_equal(by_votes.predict_proba(messages), by_rules.predict_proba(messages))


def test_rules_for_one_class_are_an_incomplete_list(messages):
    rules = wk.Rules(
        [{"name": "r", "label": "spam", "keywords": ["prize", "cash"]}],
        ["ham", "spam"],
        column="text",
    )
    with pytest.warns(wk.WeaklyWarning, match="No rule votes for 'ham'"):
        model = wk.WeakClassifier(rules).fit(messages)
    by_rule = (rules.apply(messages).covered == (messages["truth"] == "spam").to_numpy()).mean()
    assert accuracy(model, messages) > by_rule + 0.05


def test_trees_step_in_where_a_line_cannot_follow_the_rules(blobs):
    cases = [{"when": "a BETWEEN -0.5 AND 1.5", "label": 1}, {"when": "TRUE", "label": 0}]
    model = wk.WeakClassifier(wk.Rules([{"name": "band", "cases": cases}]), ignore="truth").fit(
        blobs
    )
    assert accuracy(model, blobs.with_columns(truth=pl.col("a").is_between(-0.5, 1.5))) > 0.95


@pytest.mark.parametrize("source", ["y", "answers", "positives"])
def test_labels_and_positives_correct_biased_rules(blobs, source):
    cases = [{"when": "a > 0.3", "label": 1}, {"when": "TRUE", "label": 0}]
    model = wk.WeakClassifier(wk.Rules([{"name": "eager", "cases": cases}]), ignore="truth")
    first, truth = np.arange(len(blobs)) < 150, blobs["truth"]
    given = {
        "y": truth.set(pl.Series(~first), None),
        "answers": dict(enumerate(truth[:150])),
        "positives": first & (truth == 1).to_numpy(),
    }
    alone = accuracy(model.fit(blobs), blobs[150:])
    corrected = accuracy(model.fit(blobs, **{source: given[source]}), blobs[150:])
    assert 1 - corrected < 0.6 * (1 - alone)


def test_labels_alone(messages):
    some = messages.with_columns(pl.when(pl.int_range(pl.len()) < 60).then("truth"))
    assert accuracy(wk.WeakClassifier().fit(some, "truth"), messages[60:]) > 0.95


def test_positives_marked_in_the_table_or_listed_by_id(blobs):
    table = blobs.drop("truth").with_row_index("key")
    known = (blobs["truth"] == 1) & (table["key"] % 3 == 0)
    marked = wk.WeakClassifier().fit(table, positives=known)
    assert accuracy(marked, blobs) > 0.93
    assert marked.prior_ == pytest.approx(blobs["truth"].mean(), abs=0.05)
    assert not known[marked.ranking_].any()
    assert blobs["truth"][marked.ranking_[:200]].mean() > 0.95
    assert (marked.unlabeled_proba_[known.to_numpy()] == 1).all()
    by_id = wk.WeakClassifier(id_column="key", pos_label="churn")
    by_id.fit(table, positives=table.filter(known).select("key"))
    assert by_id.classes_.tolist() == ["churn", "not churn"]
    assert np.allclose(by_id.predict_proba(blobs)[:, ::-1], marked.predict_proba(blobs), atol=1e-3)
    assert np.array_equal(by_id.predict(blobs) == "churn", marked.predict(blobs) == 1)


def test_further_positives_do_not_count_and_give_nothing_away(blobs):
    table, external = blobs[:700].drop("truth"), blobs[700:].filter(truth=1).drop("truth", "c")
    with pytest.warns(wk.WeaklyWarning, match="Only one of the two tables fills 'c'"):
        model = wk.WeakClassifier().fit(table, positives=external)
    assert list(model.columns_) == ["a", "b"]
    low, high = model.prior_interval_
    assert low < blobs["truth"][:700].mean() < high < 0.4  # with the further ones it would be 0.46
    assert "not in the table" in model.sampling_


class OwnLabelModel:
    def fit(self, votes):
        pass

    def predict_proba(self, votes):
        counts = np.stack([(votes.to_matrix() == c).sum(axis=1) for c in (0, 1)], axis=1) + 0.1
        return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    "parts",
    [
        {"label_model": OwnLabelModel()},
        {"transformer": TfidfVectorizer(), "end_model": LogisticRegression(C=10)},
        {"transformer": make_column_transformer((TfidfVectorizer(), "text")), "end_model": Ridge()},
        {"label_model": wk.MajorityVote(), "end_model": RandomForestClassifier(20, random_state=0)},
    ],
)
def test_a_users_own_parts(messages, message_rules, parts):
    assert accuracy(wk.WeakClassifier(message_rules, **parts).fit(messages), messages) > 0.9


def test_missing_values_may_pass_through_to_a_users_model(cancer, cancer_rules):
    forest = RandomForestClassifier(10, random_state=0)
    model = wk.WeakClassifier(cancer_rules, transformer="passthrough", end_model=forest)
    assert accuracy(model.fit(cancer), cancer, "Class") > 0.9


@pytest.mark.filterwarnings("ignore:.* ha(s|ve) changed")  # the rows are in order of time
def test_grid_search_scores_on_the_labels_that_are_known(cancer, cancer_rules):
    y = [each if row % 4 == 0 else None for row, each in enumerate(cancer["Class"])]
    grid = {"label_model": [wk.MajorityVote(), wk.LabelModel()]}
    folds = [(np.arange(400), np.arange(400, 699))]
    search = GridSearchCV(wk.WeakClassifier(cancer_rules), grid, cv=folds, error_score="raise")
    assert search.fit(cancer, y).best_score_ > 0.9


def test_a_sample_is_announced_where_the_end_model_needs_one(messages, message_rules):
    model = wk.WeakClassifier(message_rules, end_model=LogisticRegression(), sample_size=100)
    with pytest.warns(wk.WeaklyWarning, match=r"a sample of 1\d\d of 600 rows"):
        model.fit(messages)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {}, "nothing to learn from"),
        ({}, {"positives": [False] * 600}, "no known positives"),
        ({}, {"positives": [True] * 600}, "(?i)all|every"),
        ({}, {"positives": [True] * 2 + [False] * 598}, "(?i)too few|at least"),
        ({}, {"positives": [True] * 3}, "3 rows, but the table has 600"),
        ({}, {"positives": [4, 17]}, "must be a mask"),
        ({}, {"y": ["a"] * 600}, "1 class"),
        ({"rules": True}, {"y": [-1] * 600}, "-1 on row 1 is not a class"),
        ({"rules": True}, {"positives": [True, False] * 300}, "pos_label"),
        ({"rules": True, "features": ["txet"]}, {}, "Did you mean 'text'"),
        ({"rules": True, "ignore": "text"}, {}, "No column is left"),
    ],
)
def test_bad_arguments(messages, message_rules, settings, arguments, message):
    rules = message_rules if settings.get("rules") else None
    with pytest.raises(wk.WeaklyError, match=message):
        wk.WeakClassifier(**settings | {"rules": rules}).fit(messages, **arguments)


def test_a_tiny_table_follows_its_rules():
    table = {"text": ["win a prize", "prize for you", "lunch today", "late lunch", "see you"]}
    rules = [
        {"name": w, "keywords": [w], "label": c} for w, c in (("prize", "spam"), ("lunch", "ham"))
    ]
    model = wk.WeakClassifier(wk.Rules(rules, column="text")).fit(table)
    assert model.predict(table)[:4].tolist() == ["spam", "spam", "ham", "ham"]


@pytest.mark.filterwarnings("ignore:The model predicts . on every row")
@parametrize_with_checks(
    [wk.WeakClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows change the encoding's "
        "scales, and the unit of the weights is not meant to change the penalty"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
