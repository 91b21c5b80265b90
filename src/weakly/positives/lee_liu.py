"""Lee and Liu's weighted logistic regression (2003).

With s = 1 on the known positives and h = σ(coef · x + intercept), it minimises over all n rows

    J = −(1/n) Σ [ρ·s·log h + (1 − ρ)(1 − s)·log(1 − h)] + (Λ/2)‖coef‖²
"""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import StratifiedKFold, check_cv

from weakly.base.errors import WeaklyError, warn
from weakly.base.storage import stored
from weakly.compute.blocks import Blocks
from weakly.models.linear import Batch, Moments, checked, linear_scores
from weakly.models.logistic import WIDEST, fit_logistic
from weakly.models.targets import softmax
from weakly.positives.known import PositivesClassifier, check_counts, known_flags
from weakly.positives.scores import NAMES, pu_scorer

ODDS_FACTORS = (0.25, 0.5, 0.7, 1, 1.4, 2, 4)  # the default ρs, as multiples of Lee and Liu's odds
L2S = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


class _LeeLiu(PositivesClassifier):
    classes_: NDArray
    coef_: NDArray
    intercept_: NDArray

    def decision_function(self, X: Any) -> NDArray:
        return linear_scores(self, X)[:, 0]

    def predict_proba(self, X: Any) -> NDArray:
        """1 − h and h. The weights bend h: for P(y = 1 | x), use `PUClassifier`."""
        return softmax(linear_scores(self, X))

    def predict(self, X: Any) -> NDArray:
        """The positive class where h > 0.5."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]


@stored("LeeLiuClassifier", "classes_ n_features_in_ coef_ intercept_ n_iter_ rho_")
class LeeLiuClassifier(_LeeLiu):
    """Logistic regression of known positives, weighted ρ, against all other rows, weighted 1 − ρ.

    Parameters
    ----------
    rho : float or "auto", default="auto"
        ρ, between 0 and 1. "auto" is Lee and Liu's: the share of rows that are unlabeled.
    l2 : float, default=1e-4
        Λ, the strength of the penalty on `coef_`.
    fit_intercept : bool, default=True
        Whether to add an intercept, which is not penalised.
    tol : float, default=1e-5
        The size of the gradient at which to stop, whatever the columns' units.
    max_iter : int, default=1000
        The most passes over the data.
    warm_start : bool, default=False
        Whether to start from the last fit, if that had the same shape.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        As in `SoftLogisticRegression`.
    n_iter_ : int
        The passes made.
    rho_ : float
        The ρ used.
    """

    def __init__(
        self,
        rho: float | str = "auto",
        l2: float = 1e-4,
        fit_intercept: bool = True,
        *,
        tol: float = 1e-5,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.rho = rho
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any) -> Self:
        """`y` is true or 1 on the known positives."""
        X = checked(self, X)
        classes, known = known_flags(y, X.shape[0])
        self.fit_blocks(Blocks.of((X, known)))
        self.classes_ = classes
        _warn_of_one_class(self, X)
        return self

    def fit_blocks(self, blocks: Blocks[Batch]) -> Self:
        """Fit on `(X, known)` pairs. They are read many times: `keep` any that are costly."""
        if self.rho != "auto" and (isinstance(self.rho, str) or not 0 < self.rho < 1):
            raise WeaklyError(f"rho must be 'auto' or between 0 and 1, not {self.rho!r}.")
        if not 0 <= self.l2 < np.inf:
            raise WeaklyError(f"l2 must be 0 or more, not {self.l2!r}.")
        n_known, n_rows = blocks.sum(_counts)
        check_counts(n_known, n_rows - n_known)
        self.rho_ = 1 - n_known / n_rows if self.rho == "auto" else float(self.rho)
        weighted = blocks.map(partial(_weighted, self.rho_))
        moments = Moments.of(weighted, self.fit_intercept, WIDEST)
        fit_logistic(self, weighted, moments, penalty=self.l2 * n_rows)
        self.classes_ = np.arange(2)
        return self


@stored(
    "LeeLiuClassifierCV",
    "classes_ n_features_in_ coef_ intercept_ n_iter_ rho_ l2_ rhos_ l2s_ scores_",
)
class LeeLiuClassifierCV(_LeeLiu):
    """`LeeLiuClassifier`, with ρ and Λ chosen together by stratified cross-validation.

    Parameters
    ----------
    rhos : sequence of float, optional
        The values of ρ to try. By default, seven around Lee and Liu's.
    l2s : sequence of float, optional
        The values of Λ to try. By default, the powers of ten from 0.1 down to 0.000001.
    scoring : str or callable, default="lee_liu"
        A name that `pu_scorer` takes, or else any scikit-learn scorer or its name.
    cv : int or splitter, default=5
        The number of folds, or a scikit-learn splitter.
    fit_intercept : bool, default=True
        Whether to add an intercept, which is not penalised.
    tol : float, default=1e-5
        As in `LeeLiuClassifier`.
    max_iter : int, default=1000
        The most passes over the data in each fit.
    random_state : int, RandomState or None, default=0
        Shuffles the rows into folds.

    Attributes
    ----------
    rhos_, l2s_, scores_ : ndarray
        The grid, and its mean held-out scores: ρs × Λs.
    rho_, l2_ : float
        The best pair. Of equals, the greatest Λ, and then the ρ nearest Lee and Liu's.
    coef_, intercept_ : ndarray
        Those of the best pair, fitted on all rows.
    n_iter_ : int
        The passes that this last fit made.
    """

    def __init__(
        self,
        rhos: Any = None,
        l2s: Any = None,
        *,
        scoring: Any = "lee_liu",
        cv: Any = 5,
        fit_intercept: bool = True,
        tol: float = 1e-5,
        max_iter: int = 1000,
        random_state: Any = 0,
    ) -> None:
        self.rhos = rhos
        self.l2s = l2s
        self.scoring = scoring
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """`y` is true or 1 on the known positives."""
        X = checked(self, X)
        self.classes_, known = known_flags(y, X.shape[0])
        folds = check_cv(self.cv)
        if isinstance(self.cv, int | np.integer):
            folds = StratifiedKFold(self.cv, shuffle=True, random_state=self.random_state)
        check_counts(known.sum(), (~known).sum(), folds.get_n_splits(X, known))
        odds = np.array(ODDS_FACTORS) * (~known).sum() / known.sum()
        self.rhos_ = _axis("rhos", odds / (1 + odds) if self.rhos is None else self.rhos)
        self.l2s_ = _axis("l2s", L2S if self.l2s is None else self.l2s)
        grids = [self._score_grid(X, known, *fold) for fold in folds.split(X, known)]
        self.scores_ = np.mean(grids, axis=0)
        if np.isnan(self.scores_).all():
            raise WeaklyError("The scorer returned NaN for every ρ and Λ.")

        best = np.nonzero(self.scores_ >= np.nanmax(self.scores_) - 1e-12)
        rhos, l2s = self.rhos_[best[0]], self.l2s_[best[1]]
        first = np.lexsort([np.abs(rhos - (~known).mean()), -l2s])[0]
        self.rho_, self.l2_ = float(rhos[first]), float(l2s[first])
        model = self._model().set_params(rho=self.rho_, l2=self.l2_)
        model.fit_blocks(Blocks.of((X, known)))
        self.coef_, self.intercept_, self.n_iter_ = model.coef_, model.intercept_, model.n_iter_
        _warn_of_one_class(self, X)
        return self

    def _model(self) -> LeeLiuClassifier:
        return LeeLiuClassifier(
            fit_intercept=self.fit_intercept, tol=self.tol, max_iter=self.max_iter, warm_start=True
        )

    def _score_grid(self, X: Any, known: NDArray, train: NDArray, test: NDArray) -> NDArray:
        """One fold's scores. The path snakes, so that each fit starts from a neighbour's."""
        scorer, model = _scorer(self.scoring), self._model()
        blocks, held_out = Blocks.of((X[train], known[train])), (X[test], known[test].astype(int))
        scores = np.empty((len(self.rhos_), len(self.l2s_)))
        rows = np.argsort(self.rhos_)
        for column in np.argsort(-self.l2s_):
            for row in rows:
                model.rho, model.l2 = self.rhos_[row], self.l2s_[column]
                scores[row, column] = scorer(model.fit_blocks(blocks), *held_out)
            rows = rows[::-1]
        return scores


def _scorer(scoring: Any) -> Any:
    """Our names come first: scikit-learn's "f1" would take every unlabeled row for a negative."""
    if isinstance(scoring, str) and (scoring in NAMES or scoring not in get_scorer_names()):
        return pu_scorer(scoring)
    return get_scorer(scoring)


def _axis(name: str, values: Any) -> NDArray:
    axis = np.array(values, dtype=float, ndmin=1)
    if axis.ndim != 1 or not len(axis):
        raise WeaklyError(f"{name} must be a list of one or more numbers.")
    return axis


def _counts(block: Batch) -> tuple[int, int]:
    return int(np.count_nonzero(block[1])), len(block[1])


def _weighted(rho: float, block: Batch) -> Batch:
    X, known = block
    return X, np.where(np.asarray(known, dtype=bool)[:, None], [0, rho], [1 - rho, 0])


def _warn_of_one_class(model: _LeeLiu, X: Any) -> None:
    positive = X @ model.coef_[0] + model.intercept_[0] > 0
    if positive.all():
        warn("Every row is predicted positive. Lower rho or l2, or add features that tell more.")
    elif not positive.any():
        warn("No row is predicted positive. Raise rho, lower l2, or add features that tell more.")
