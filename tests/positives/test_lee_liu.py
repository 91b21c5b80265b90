import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from weakly import LeeLiuClassifier, LeeLiuClassifierCV, WeaklyError, WeaklyWarning, pu_scorer
from weakly.compute.blocks import Blocks

random = np.random.default_rng(0)
TRUTH = random.random(600) < 0.4
X = random.normal(size=(600, 4)) + 1.5 * TRUTH[:, None]
KNOWN = TRUTH & (random.random(600) < 0.3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("rho", "l2"), [("auto", 1e-4), (0.6, 0.01)])
def test_coefficients_match_scikit_learn(form, fit_intercept, rho, l2):
    ours = LeeLiuClassifier(rho, l2, fit_intercept).fit(form(X), KNOWN)
    rho = 1 - KNOWN.mean() if rho == "auto" else rho
    theirs = LogisticRegression(C=1 / (l2 * len(X)), fit_intercept=fit_intercept, tol=1e-10)
    theirs.fit(X, KNOWN, np.where(KNOWN, rho, 1 - rho))
    assert ours.rho_ == pytest.approx(rho)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-4)


def test_the_fit_is_where_j_is_flat():
    def j(coef):
        h = expit(X @ coef)
        return -np.where(KNOWN, 0.8 * np.log(h), 0.2 * np.log(1 - h)).mean() + 0.05 * coef @ coef

    coef = LeeLiuClassifier(0.8, 0.1, fit_intercept=False).fit(X, KNOWN).coef_[0]
    assert approx_fprime(coef, j) == pytest.approx(np.zeros(4), abs=1e-5)


def test_blocks_give_the_same_fit():
    order = np.argsort(KNOWN)
    blocks = Blocks([(X[rows], KNOWN[rows]) for rows in np.split(order, [0, 100, 590])])
    whole = LeeLiuClassifier().fit(X, KNOWN)
    assert LeeLiuClassifier().fit_blocks(blocks).coef_ == pytest.approx(whole.coef_)


@pytest.mark.parametrize("scoring", ["lee_liu", "neg_c_prime", "auc", pu_scorer("f1", prior=0.4)])
def test_the_grid_matches_cold_fits(scoring):
    rhos, l2s, folds = [0.9, 0.5, 0.8], [1e-3, 0.1], StratifiedKFold(3)
    ours = LeeLiuClassifierCV(rhos, l2s, scoring=scoring, cv=folds, tol=1e-8).fit(X, KNOWN)
    scorer = pu_scorer(scoring) if isinstance(scoring, str) else scoring
    grid = {"rho": rhos, "l2": l2s}
    search = GridSearchCV(LeeLiuClassifier(tol=1e-8), grid, scoring=scorer, cv=folds)
    with pytest.warns(WeaklyWarning, match="No row"):
        search.fit(X, KNOWN)
    assert ours.scores_.T.ravel() == pytest.approx(search.cv_results_["mean_test_score"])
    assert ours.scores_[rhos.index(ours.rho_), l2s.index(ours.l2_)] == ours.scores_.max()
    refit = LeeLiuClassifier(ours.rho_, ours.l2_).fit(X, KNOWN)
    assert ours.coef_ == pytest.approx(refit.coef_, abs=1e-4)


@pytest.mark.parametrize("scoring", ["lee_liu", "balanced_accuracy"])
def test_the_default_grid_finds_the_hidden_positives(scoring):
    assert LeeLiuClassifierCV(scoring=scoring).fit(X, KNOWN).score(X, TRUTH) > 0.88


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (LeeLiuClassifier(), np.zeros(600), "No row is a known positive"),
        (LeeLiuClassifier(), np.ones(600), "Every row is a known positive"),
        (LeeLiuClassifier(), np.arange(600) % 3, "Only binary"),
        (LeeLiuClassifier(rho=1), KNOWN, "rho must"),
        (LeeLiuClassifier(l2=-1), KNOWN, "l2 must"),
        (LeeLiuClassifierCV(), np.arange(600) < 4, "Too few known positives"),
        (LeeLiuClassifierCV(rhos=[]), KNOWN, "rhos must"),
        (LeeLiuClassifierCV(scoring="leeliu"), KNOWN, "Did you mean 'lee_liu'"),
        (LeeLiuClassifierCV(scoring="f1"), KNOWN, "needs the share"),
    ],
)
def test_clear_errors(model, y, message):
    with pytest.raises(WeaklyError, match=message):
        model.fit(X, y)
