import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import CategoricalNB

import weakly as wk


def test_confusions_are_recovered(sim):
    confusions = [0.5 * np.eye(3) + 0.5 * sim.random.dirichlet([0.5] * 3, 3) for _ in range(5)]
    rules = [np.hstack([0.8 * confusion, np.full((3, 1), 0.2)]) for confusion in confusions]
    matrix, _, posterior = sim.draw(rules, 20_000, (0.5, 0.3, 0.2))
    model = wk.DawidSkene().fit(matrix)
    assert_allclose(model.class_balance_, [0.5, 0.3, 0.2], atol=0.02)
    assert np.abs(model.predict_proba(matrix) - posterior).mean() < 0.01


def test_with_all_labels_it_is_naive_bayes(sim):
    matrix, y, _ = sim.draw([sim.voter(0.7, 1, 3)] * 3, 200, (0.5, 0.3, 0.2))
    expected = CategoricalNB(alpha=0.5).fit(matrix, y).predict_proba(matrix)
    assert_allclose(wk.DawidSkene(smoothing=0.5).fit(matrix, y).predict_proba(matrix), expected)


def test_rules_for_one_class_warn(sim):
    with pytest.warns(wk.WeaklyWarning) as caught:
        wk.DawidSkene().fit(sim.topical(100)[0])
    assert "Use LabelModel" in str(caught[0].message)
