import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor

from weakly.models import Forest
from weakly.positives.members import Lists, members_for


@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
def test_the_walk_matches_scikit_learn(as_matrix):
    random = np.random.default_rng(0)
    X = random.normal(size=(9000, 4)).round(1)
    y, weight = X[:600, 0] * X[:600, 1] > 0.5, random.uniform(1, 3, 600)
    settings = {"n_estimators": 10, "min_samples_leaf": 3, "random_state": 0}
    ours = Forest.fit(as_matrix(X[:600]), np.c_[~y, y] * weight[:, None], **settings)
    theirs = ExtraTreesRegressor(max_features="sqrt", **settings).fit(X[:600], y, weight)
    assert ours.decision_function(as_matrix(X)) ** 2 == pytest.approx(theirs.predict(X), abs=1e-6)


def test_every_member_prefers_the_known_rows_that_weigh_more():
    random = np.random.RandomState(0)
    X = np.append(random.uniform(-1, 1, 1000), random.normal([-0.8, 0.8], 0.1, (40, 2)))[:, None]
    label = (np.arange(1080) >= 1000) * 1
    for side in -1, 1:
        lists = Lists(label, np.where(label & (side * X[:, 0] < 0), 0.1, 1))
        for member, _ in members_for(X, lists):
            model = member(X, lists, random)
            near = side * np.linspace(0.7, 0.9, 20)[:, None]
            assert model.decision_function(near).mean() > model.decision_function(-near).mean()
