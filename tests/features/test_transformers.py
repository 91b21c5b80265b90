import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer, StandardScaler

import weakly as wk


def union():
    return make_union(TfidfVectorizer(), CountVectorizer(analyzer="char"))


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize(
    "transformer",
    [TfidfVectorizer(), union(), make_pipeline("passthrough", union(), Normalizer())],
)
def test_vectorizers_get_texts(messages, transformer, freeze, tmp_path):
    table = messages.select("text")
    # A frozen one keeps the vocabulary of its own fit, on other rows.
    reference = transformer.fit(table["text"].to_list()[: 5 if freeze else None])
    model = wk.WeakClassifier(transformer=FrozenEstimator(reference) if freeze else transformer)
    model.fit(table, messages["truth"]).save(tmp_path / "model")
    encoder = wk.load(tmp_path / "model").predictor_.encoder
    assert (encoder(table) != reference.transform(table["text"].to_list())).nnz == 0
    assert encoder.has_text and encoder.dense_width == 0


def test_a_frozen_transformer_gets_its_own_columns_in_its_own_order(cancer):
    table = cancer.drop_nulls().to_pandas()
    names = ["Mitoses", "Id", "Cell.size"]
    for fitted in (StandardScaler(), make_column_transformer((StandardScaler(), names[:2]))):
        frozen = FrozenEstimator(fitted.fit(table[names]))
        model = wk.WeakClassifier(transformer=frozen, linear=True).fit(table, "Class")
        encoder = model.predictor_.encoder
        assert list(model.columns_) == names
        assert encoder(cancer.drop_nulls()) == pytest.approx(fitted.transform(table[names]))
        assert not encoder.has_text


@pytest.mark.parametrize(
    "end_model",
    [
        HistGradientBoostingClassifier(max_iter=5),
        GaussianNB(),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
)
def test_end_models_that_refuse_sparse_input_learn_from_text(messages, end_model, monkeypatch):
    monkeypatch.setattr("weakly.models.wrapper.MAX_DENSE_COLUMNS", 50)
    table = messages.select("text")
    model = wk.WeakClassifier(end_model=end_model).fit(table[:400], messages["truth"][:400])
    assert len(model.end_model_.columns_) == 50
    assert model.score(table[400:], messages["truth"][400:]) > 0.9


X = np.random.default_rng(0).normal(size=(200, 2))
NAMES = np.array(["bug", "billing", "other"])
CODES = np.random.default_rng(1).integers(3, size=200)


def test_class_weights_by_name_are_scikit_learns():
    weighted = LogisticRegression(class_weight={"bug": 5, "other": 0.5}, tol=1e-9)
    hard = wk.SoftLabelClassifier(weighted).fit(X, NAMES[CODES])
    soft = wk.SoftLabelClassifier(weighted, class_names=NAMES).fit(X, np.eye(3)[CODES])
    expected = weighted.fit(X, NAMES[CODES]).predict_proba(X)
    assert hard.predict_proba(X) == pytest.approx(expected, abs=1e-5)
    assert soft.predict_proba(X)[:, [1, 0, 2]] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(wk.WeaklyError, match=r"'bugs' is not a class\. Did you mean 'bug'"):
        wk.SoftLabelClassifier(LogisticRegression(class_weight={"bugs": 2})).fit(X, NAMES[CODES])


def test_the_fit_tells_an_end_model_the_names_of_the_classes():
    end_model = LogisticRegression(class_weight={"other": 50})
    with pytest.warns(wk.WeaklyWarning, match="predicts 'other' on every row"):
        model = wk.WeakClassifier(end_model=end_model).fit(X, NAMES[CODES])
    assert model.predict_proba(X)[:, list(model.classes_).index("other")].min() > 0.9


@pytest.mark.integration
def test_xgboost_learns_when_a_class_has_no_row():
    import xgboost

    codes = 2 * (X[:, 0] > 0)
    model = wk.SoftLabelClassifier(xgboost.XGBClassifier(n_estimators=5, n_jobs=1))
    proba = model.fit(X, np.eye(3)[codes]).predict_proba(X)
    assert (proba.argmax(axis=1) == codes).mean() > 0.98
    assert not proba[:, 1].any()
