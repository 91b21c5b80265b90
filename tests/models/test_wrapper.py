import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from weakly import LinearProbabilityModel, SoftLabelClassifier, SoftLogisticRegression


def problem(n_classes, n_rows=300):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    soft = softmax(X @ random.normal(size=(3, n_classes)) / 2, axis=1)
    return X, soft, random.uniform(0.5, 2, n_rows)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("estimator", "native"),
    [
        (LogisticRegression(tol=1e-8), SoftLogisticRegression()),
        (SoftLogisticRegression(), SoftLogisticRegression()),
        (Ridge(), LinearProbabilityModel()),
    ],
)
def test_wrapped_linear_models_match_ours(n_classes, estimator, native):
    X, soft, weights = problem(n_classes)
    wrapped = SoftLabelClassifier(estimator).fit(X, soft, weights).predict_proba(X)
    assert wrapped == pytest.approx(native.fit(X, soft, weights).predict_proba(X), abs=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearDiscriminantAnalysis(),
        KNeighborsRegressor(),
        GridSearchCV(LogisticRegression(), {"C": [1, 10]}, scoring="neg_log_loss"),
        GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {}),
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_estimators_without_weights_or_with_folds(estimator):
    X, soft, weights = problem(3, n_rows=3000)
    proba = SoftLabelClassifier(estimator).fit(X, soft, weights).predict_proba(X)
    assert np.abs(proba - soft).mean() < 0.03


def test_an_estimator_without_probabilities():
    X, soft, _ = problem(3)
    assert SoftLabelClassifier(LinearSVC()).fit(X, soft).score(X, soft.argmax(axis=1)) > 0.9


def test_transformers_see_each_row_once():
    texts = ["win cash", "see you", "win now", "you there"]
    pipeline = make_pipeline(TfidfVectorizer(), make_pipeline(LogisticRegression()))
    model = SoftLabelClassifier(pipeline).fit(texts, [[0.1, 0.9], [1, 0], [0.2, 0.8], [1, 0]])
    assert model.transformer_[0].idf_ == pytest.approx(TfidfVectorizer().fit(texts).idf_)
    proba = model.predict_proba(["win", "you"])
    assert proba[0, 1] > proba[1, 1]


def test_early_stopping_does_not_validate_on_copies():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(600, 5)), random.choice([0.1, 0.9], 600)
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    model = SoftLabelClassifier(trees).fit(X, np.column_stack([1 - noise, noise]))
    fitted = model.estimators_[0]
    assert fitted.validation_score_[0] == pytest.approx(-np.log(2), abs=0.01)
    assert fitted.validation_score_.max() < -0.6
    assert fitted.n_iter_ < 30


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_tables_and_class_names_pass_through(frame):
    X = frame({"a": [0.0, 0.1, 5.0, 5.1]})
    model = SoftLabelClassifier(LogisticRegression()).fit(X, ["ham", "ham", "spam", "spam"])
    assert model.predict(X).tolist() == ["ham", "ham", "spam", "spam"]
    assert model.feature_names_in_.tolist() == ["a"]
