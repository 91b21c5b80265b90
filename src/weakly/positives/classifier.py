"""The default classifier for positives alone: score, count the hidden positives, calibrate."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from weakly.base.constants import FOLDS
from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.features import TableEncoder
from weakly.features.leakage import KnownClasses
from weakly.features.screening import CONSTANT, giveaways, screen
from weakly.models.folds import deal
from weakly.positives.blend import Blend, cross_fit
from weakly.positives.calibration import best_threshold
from weakly.positives.known import PositivesClassifier, check_counts, known_flags
from weakly.positives.members import Lists
from weakly.positives.posterior import SAMPLINGS, ScoredList, Share, if_unlisted
from weakly.positives.scores import check_prior, from_rates
from weakly.tables import as_frame


@stored(
    "PUClassifier",
    "classes_ n_features_in_ encoder_ models_ weights_ intercept_ threshold_ prior_ "
    "prior_interval_ sampling_ estimates_",
)
class PUClassifier(PositivesClassifier):
    """A classifier from known positives and unlabeled rows, with nothing to tune.

    It assumes that the known positives are a random sample of the positives and, unless `prior` is
    given, that the rows it scores highest are all positive.

    Parameters
    ----------
    estimator : estimator, optional
        A scikit-learn classifier, to use in place of the blend of built-in models.
    prior : float, optional
        The share of positives among the rows of X, known ones included, if you know it.
    random_state : int, RandomState or None, default=0
        Draws the folds and the samples of rows.

    Attributes
    ----------
    prior_ : float
        The share of positives among the rows of X.
    prior_interval_ : tuple of float
        Its 95% interval.
    threshold_ : float
        The probability above which `predict` calls a row positive. It maximises expected F1.
    estimates_ : dict
        Out-of-fold estimates of the true "precision", "recall" and "f1".
    sampling_ : str
        How the known positives are assumed to have been drawn, in words.
    unlabeled_proba_ : ndarray
        For each row of X, the out-of-fold probability that it is positive, given that it is not
        listed; 1 on the listed rows.
    ranking_ : ndarray
        The indices of the unlabeled rows of X, likeliest first.
    encoder_ : transformer or None
        What turns a raw table into a matrix.
    models_ : list
        The blend's members.
    weights_ : ndarray
        The weight of each member's log odds in the logit of P(y = 1 | x).
    intercept_ : float
        What that logit adds to their weighted sum.
    """

    def __init__(
        self, estimator: Any = None, *, prior: float | None = None, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.prior = prior
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, positives: Any = None) -> Self:
        """Learn from `X`, a raw table or a matrix, and from `y`, `positives` or both.

        `y` is true or 1 on the known positives among the rows of `X`. `positives` holds further
        positive rows, which are not in `X` and don't count toward `prior_`.
        """
        X, external = self._encode_for_fit(X, positives)
        n_rows = X.shape[0]
        if y is None and positives is not None:
            y = np.zeros(n_rows, dtype=int)
        self.classes_, listed = known_flags(y, n_rows)
        X = _stacked(X, external)
        known = np.append(listed, np.ones(X.shape[0] - n_rows, dtype=bool))
        check_counts(known.sum(), (~known).sum(), FOLDS)
        if self.prior is not None:
            check_prior(self.prior, listed.mean())

        random, ones = check_random_state(self.random_state), np.ones(len(known))
        turn = np.argsort(np.lexsort((random.random(len(known)), known)))
        fitted = cross_fit(
            X, Lists(known * 1, ones), deal(turn, known, FOLDS), random, self.estimator
        )
        scored = ScoredList(fitted.out_of_fold, known, ones, listed.mean(), turn)
        return self.fit_scores(fitted.blend, scored, np.arange(len(known)) < n_rows)

    def fit_scores(self, blend: Blend, scored: ScoredList, in_table: NDArray) -> Self:
        """The rest of a fit, from a blend and its out-of-fold scores: count, calibrate and cut."""
        known, listed = scored.known, scored.known[in_table]
        self.sampling_ = SAMPLINGS[bool(listed.any()), not in_table.all()]
        share = scored.share(scored.beats_chance())
        if self.prior is not None:
            share = Share(*[float(self.prior)] * 3)
        self.prior_, self.prior_interval_ = share.value, (share.low, share.high)
        slope, self.intercept_ = scored.curve(self.prior_)
        self.models_, self.weights_ = blend.models, slope * blend.weights

        proba = expit(slope * scored.scores + self.intercept_)
        self.threshold_ = best_threshold(proba[in_table], scored.weight[in_table])
        hidden = if_unlisted(proba[in_table], scored.listed_share / self.prior_)
        self.unlabeled_proba_ = np.where(listed, 1, hidden)
        order = np.argsort(-scored.scores[in_table], kind="stable")
        self.ranking_ = order[~listed[order]]
        recall, called = (proba[known] > self.threshold_).mean(), proba[in_table] > self.threshold_
        self.estimates_ = from_rates(recall, called.mean(), self.prior_)
        if called.all() or not called.any():
            warn(
                f"{'Every' if called[0] else 'No'} row is predicted positive. "
                "Give the share of positives if you know it, or add features that tell more."
            )
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """P(y = 0 | x) and P(y = 1 | x), for rows drawn like those of the fit's `X`."""
        check_is_fitted(self)
        X = matrix(self, X, reset=False) if self.encoder_ is None else self.encoder_.transform(X)
        logits = np.full(X.shape[0], self.intercept_)
        if len(logits):
            logits += Blend(self.models_, self.weights_)(X)
        return np.column_stack([expit(-logits), expit(logits)])

    def predict(self, X: Any) -> NDArray:
        """The positive class where its probability exceeds `threshold_`."""
        positive = self.predict_proba(X)[:, 1] > self.threshold_
        return self.classes_[positive.astype(int)]

    def _encode_for_fit(self, X: Any, positives: Any) -> tuple[Any, Any]:
        self.encoder_ = None
        if _is_table(X):
            self.encoder_, X, external = _encode_table(self, X, positives)
            return X, external
        X = matrix(self, X, reset=True)
        return X, None if positives is None else matrix(self, positives, reset=False)


def _is_table(X: Any) -> bool:
    is_columns = isinstance(X, dict) and not sparse.issparse(X)  # a DOK matrix is a dict too
    return is_columns or any(hasattr(X, mark) for mark in ("iloc", "schema"))


def _encode_table(model: Any, X: Any, positives: Any) -> tuple[Any, Any, Any]:
    """An encoder fitted on the usable columns of `X`, and both tables as matrices."""
    table = as_frame(X)
    model.n_features_in_ = table.width
    model.feature_names_in_ = np.array(table.columns, dtype=object)
    positives = None if positives is None else as_frame(positives)
    if positives is not None and not positives.height:
        positives = None
    skipped = screen(
        table, KnownClasses((), np.full(table.height, UNKNOWN), np.zeros(table.height, bool))
    )
    if ids := [name for name, reason in skipped.items() if reason != CONSTANT]:
        warn(f"Left out, as row ids or as types that are no feature: {quoted(ids)}.")
    if positives is not None:
        skipped |= giveaways(table, positives)
    if len(skipped) == table.width:
        raise WeaklyError("No column is left to learn from.")
    encoder = TableEncoder()
    encoded = encoder.fit_transform(table[[name for name in table.columns if name not in skipped]])
    external = None if positives is None else encoder.transform(positives)
    return encoder, encoded, external


def matrix(model: BaseEstimator, X: Any, reset: bool) -> Any:
    """`X` as floats, dense or CSR, checked against the fit's width unless this is the fit."""
    floats, fewest = [np.float64, np.float32], int(reset)
    return validate_data(
        model, X, accept_sparse="csr", dtype=floats, reset=reset, ensure_min_samples=fewest
    )


def _stacked(X: Any, external: Any) -> Any:
    if external is None:
        return X
    if sparse.issparse(X) or sparse.issparse(external):
        return sparse.vstack([sparse.csr_array(X), sparse.csr_array(external)], format="csr")
    return np.vstack([X, external])
