import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

from weakly import PUClassifier, WeaklyError, WeaklyWarning


def gaussians(seed, n_rows=2000):
    """Rows, true classes, and known flags on 40% of the positives. The share is 0.3."""
    random = np.random.default_rng(seed)
    truth = random.random(n_rows) < 0.3
    X = random.normal(size=(n_rows, 4)) + 1.5 * truth[:, None]
    return X, truth, truth & (random.random(n_rows) < 0.4)


X, TRUTH, KNOWN = gaussians(0)
NEW, NEW_TRUTH, _ = gaussians(1)


def quick(**settings):
    return PUClassifier(LogisticRegression(), **settings)


@pytest.fixture(scope="module")
def model():
    return PUClassifier().fit(X, KNOWN)


def test_probabilities_are_near_those_of_bayes_rule(model):
    proba = model.predict_proba(NEW)
    exact = expit(1.5 * NEW.sum(axis=1) - 4.5 + np.log(0.3 / 0.7))
    assert np.abs(proba[:, 1] - exact).mean() < 0.05
    assert proba.sum(axis=1) == pytest.approx(1)
    assert (model.predict(NEW) == (proba[:, 1] > model.threshold_)).all()


def test_the_share_and_the_estimated_f1(model):
    low, high = model.prior_interval_
    assert low < TRUTH.mean() < high < low + 0.15
    assert model.prior_ == pytest.approx(TRUTH.mean(), abs=0.04)
    actual = f1_score(NEW_TRUTH, model.predict(NEW))
    assert model.estimates_["f1"] == pytest.approx(actual, abs=0.05)


def test_the_ranking_puts_hidden_positives_first(model):
    assert sorted(model.ranking_) == np.flatnonzero(~KNOWN).tolist()
    assert TRUTH[model.ranking_[:200]].mean() > 0.95
    assert (np.diff(model.unlabeled_proba_[model.ranking_]) <= 0).all()
    assert (model.unlabeled_proba_[KNOWN] == 1).all()
    assert model.unlabeled_proba_.mean() == pytest.approx(model.prior_)


def test_units_do_not_matter_and_fits_repeat(model):
    units = [1024, 1, 1 / 1024, 1]
    rescaled = PUClassifier().fit(X * units, KNOWN).predict_proba(NEW * units)
    assert rescaled == pytest.approx(model.predict_proba(NEW), abs=1e-6)


def test_trees_take_over_where_no_line_will_do():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (2000, 3))
    truth = X[:, 0] * X[:, 1] > 0
    assert PUClassifier().fit(X, truth & (random.random(2000) < 0.3)).score(X, truth) > 0.9


@pytest.mark.parametrize(("y", "sampling"), [(None, "not in the table"), (KNOWN, "some known")])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_further_positives_do_not_count_toward_the_share(y, sampling, form):
    model = quick().fit(form(X), y, positives=NEW[NEW_TRUTH])
    assert model.prior_ == pytest.approx(TRUTH.mean(), abs=0.04)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(TRUTH.mean(), abs=0.04)
    assert len(model.unlabeled_proba_) == len(X)
    assert sampling in model.sampling_


@pytest.mark.parametrize("prior", [0.2, 0.5])
def test_a_given_share_is_used(prior):
    model = quick(prior=prior).fit(X, KNOWN)
    assert model.prior_interval_ == (prior, prior)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(prior, abs=0.02)


def test_a_list_that_holds_every_positive():
    model = quick().fit(X, TRUTH)
    assert model.prior_ == pytest.approx(TRUTH.mean(), abs=0.02)
    assert model.score(NEW, NEW_TRUTH) > 0.92


def test_an_estimator_with_coarse_scores():
    assert PUClassifier(KNeighborsClassifier(25)).fit(X, KNOWN).score(NEW, NEW_TRUTH) > 0.9


def test_null_means_unlabeled():
    expected = quick().fit(X, KNOWN).prior_
    for y in np.where(KNOWN, 1, np.nan), pl.Series([True if flag else None for flag in KNOWN]):
        assert quick().fit(X, y).prior_ == expected


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_raw_tables(frame):
    notes = np.where(X[:, 1] > 0.75, "asked to close the account", "all is well here").tolist()
    columns = {"id": range(len(X)), "spend": X[:, 0], "visits": X[:, 2], "note": notes}
    with pytest.warns(WeaklyWarning, match="row ids.*'id'"):
        model = quick().fit(frame(columns), KNOWN)
    assert model.score(frame(dict(reversed(columns.items()))), TRUTH) > 0.85
    assert model.predict_proba(pl.DataFrame(columns).head(0)).shape == (0, 2)


def test_a_column_that_only_one_file_fills_is_left_out():
    table = pl.DataFrame(X).with_columns(closed=pl.when(pl.int_range(2000) < 3).then(7.0))
    positives = pl.DataFrame(NEW[NEW_TRUTH]).with_columns(closed=7.0)
    with pytest.warns(WeaklyWarning, match="'closed'.*gives the answer away"):
        model = quick().fit(table, positives=positives)
    assert model.prior_ == pytest.approx(TRUTH.mean(), abs=0.04)


@pytest.mark.parametrize("features", [NEW, np.zeros((2000, 1))])
def test_useless_features_warn(features):
    with pytest.warns(WeaklyWarning) as caught:
        model = quick().fit(features, KNOWN)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "can't be told" in messages
    assert "Every row is predicted positive" in messages
    assert model.prior_interval_[0] < TRUTH.mean() < model.prior_interval_[1]


@pytest.mark.parametrize(
    ("prior", "y", "message"),
    [
        (None, None, "requires y"),
        (None, np.zeros(2000), "No row is a known positive"),
        (None, np.ones(2000), "Every row is a known positive"),
        (None, np.arange(2000) < 4, "Too few known positives"),
        (None, np.arange(2000) > 3, "Too few unlabeled rows"),
        (None, KNOWN[:10], "2,000 rows, but y has 10"),
        (0.01, KNOWN, "known positives alone are"),
        (30, KNOWN, "at most 1"),
    ],
)
def test_clear_errors(prior, y, message):
    with pytest.raises(WeaklyError, match=message):
        PUClassifier(prior=prior).fit(X, y)
