"""`get_feature_names_out`."""

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import weakly as wk
from weakly.features import TableEncoder


def test_each_name_is_that_of_its_feature(model, table_of):
    table, names = table_of(0), model.get_feature_names_out().tolist()
    X = model.transformer_.transform(table)
    assert len(set(names)) == len(names) == model.end_model_.coef_.shape[1]
    for name, wanted in {
        "city = Oslo": table["city"] == "Oslo",
        "size is missing": table["size"].is_null(),
        "born month = 2": table["born"].dt.month() == 2,
    }.items():
        assert X[:, names.index(name)].tolist() == wanted.fill_null(False).to_list()
    assert model.transformer_.get_feature_names_out().tolist() == names


def test_terms_are_spelt_from_rows(messages, message_rules):
    model = wk.WeakClassifier(message_rules).fit(messages.select("text"))
    bare, names = model.get_feature_names_out(), model.get_feature_names_out(X=messages)
    assert bare.tolist() == [f"text[{n}]" for n in range(model.end_model_.coef_.shape[1])]
    weights = dict(zip(names, model.end_model_.coef_[0], strict=True))
    assert weights["text: prize"] > 0 > weights["text: lunch"]
    few = model.transformer_.get_feature_names_out(X=pl.DataFrame({"text": ["cash"]}))
    assert "text: cash" in few and ((few == bare) | (few == names)).all()


def test_no_two_names_are_alike():
    table = {"a": ["b", "c"], "a = b": [1, 2], "a = b (2)": [3, 4], "v": [[1.0, 2], [3.0, 5]]}
    names = make_pipeline(TableEncoder()).fit(pl.DataFrame(table)).get_feature_names_out()
    assert names.tolist() == ["a = b", "a = c", "a = b (2)", "a = b (2) (2)", "v[0]", "v[1]"]


def test_several_labels_and_a_transformer_of_the_users_own(table_of):
    table = table_of(0).select("visits")
    y = [["many"] if each > 2 else [] for each in table["visits"]]
    model = wk.WeakMultiLabelClassifier(transformer=StandardScaler()).fit(table, y)
    assert model.get_feature_names_out().tolist() == ["visits"]
    model.set_params(transformer=FunctionTransformer(np.asarray)).fit(table, y)
    with pytest.raises(wk.WeaklyError, match="no names"):
        model.get_feature_names_out()


def test_the_encoder_still_gives_a_matrix_where_frames_are_the_default(messages):
    with sklearn.config_context(transform_output="polars"):
        assert TableEncoder().fit_transform(messages).format == "csr"
