import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import StandardScaler

import weakly as wk


def test_a_refit_reuses_the_features_and_ends_near_a_whole_fit(notes):
    data = notes(0)
    labels = np.where(np.arange(1500) < 60, data.truth, None)
    model = wk.WeakClassifier(data.rules(range(8), range(8)), warm_start=True).fit(data.table)
    encoder = model.transformer_
    for n_rules, y in (9, None), (9, labels), (9, np.where(np.arange(1500) < 61, data.truth, None)):
        rules = data.rules(range(n_rules), range(n_rules))
        model.set_params(rules=rules).fit(data.table, y)
        whole = wk.WeakClassifier(rules).fit(data.table, y)
        assert model.transformer_ is encoder
        assert (
            np.abs(model.predict_proba(data.table) - whole.predict_proba(data.table)).mean() < 0.03
        )


def test_another_table_is_fitted_afresh(notes):
    first, second = notes(0, 400), notes(1, 400)
    rules = first.rules(range(12), range(20))
    warm = wk.WeakClassifier(rules, warm_start=True).fit(first.table).fit(second.table)
    cold = wk.WeakClassifier(rules).fit(second.table)
    assert np.array_equal(warm.predict_proba(first.table), cold.predict_proba(first.table))


def test_a_refit_that_fails_changes_nothing(shoppers):
    data = shoppers(0, 300)
    model = wk.WeakClassifier(linear=True).fit(data.table, data.truth * 1)
    before = model.summary(), model.predict_proba(data.table).tolist()
    with pytest.raises(wk.WeaklyError, match="Too few"):
        model.fit(data.table[["u"]], positives=np.arange(300) < 2)
    assert (model.summary(), model.predict_proba(data.table).tolist()) == before


def test_another_frozen_transformer_is_not_taken_for_the_last(shoppers):
    data, model = shoppers(0, 300), wk.WeakClassifier(linear=True, warm_start=True)
    for scale in 1, 100:
        scaler = StandardScaler().fit(data.table * scale)
        model.set_params(transformer=FrozenEstimator(scaler)).fit(data.table, data.truth * 1)
        assert np.array_equal(model.transformer_.scale_, scaler.scale_)


def test_a_refit_screens_the_columns_against_its_own_labels(shoppers, fitted):
    data = shoppers(0, 300)
    table, y = data.table.with_columns(outcome=data.truth * 1), data.truth * 1
    model = fitted(table, [0, 1] + [None] * 298, {"linear": True, "warm_start": True})
    assert not any("outcome" in each for each in model.warnings_)
    with pytest.warns(wk.WeaklyWarning, match="outcome"):
        model.fit(table, y)
