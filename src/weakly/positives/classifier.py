"""The default classifier for positives alone: score, count the hidden positives, calibrate."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from weakly.errors import WeaklyError, warn
from weakly.positives import scores as pu_scores
from weakly.positives.blend import FOLDS, cross_fit
from weakly.positives.calibration import best_threshold, calibrate
from weakly.positives.inputs import encode_table, is_table, matrix, stacked
from weakly.positives.known import check_counts, known_flags
from weakly.positives.members import log_odds, members
from weakly.positives.prior import hidden_share
from weakly.storage import stored

SAMPLINGS = {  # by whether any known positives are in the table, and whether any are outside it
    (True, False): "the known positives are rows of the table, a random sample of its positives",
    (False, True): "the known positives are not in the table, and are drawn like its positives",
    (
        True,
        True,
    ): "some known positives are rows of the table, and all are drawn like its positives",
}


@stored(
    "PUClassifier",
    "classes_",
    "n_features_in_",
    "encoder_",
    "models_",
    "weights_",
    "intercept_",
    "threshold_",
    "prior_",
    "prior_interval_",
    "sampling_",
    "estimates_",
)
class PUClassifier(ClassifierMixin, BaseEstimator):
    """A classifier from known positives and unlabeled rows, with nothing to tune.

    It assumes that the known positives are a random sample of the positives and, unless `prior` is
    given, that the rows it scores highest are all positive.

    Parameters
    ----------
    estimator : A scikit-learn classifier, to use in place of the blend of linear models and trees.
    prior : The share of positives among the rows of X, known ones included, if you know it.
    random_state : Draws the folds and the samples of rows.

    Attributes
    ----------
    prior_, prior_interval_ : The share of positives among the rows of X, and its 95% interval.
    threshold_ : `predict` calls a row positive above this probability. It maximises expected F1.
    estimates_ : Out-of-fold estimates of the true "precision", "recall" and "f1".
    sampling_ : How the known positives are assumed to have been drawn, in words.
    unlabeled_proba_ : For each row of X, the out-of-fold probability that it is positive, given
        that it is not listed; 1 on the listed rows.
    ranking_ : The indices of the unlabeled rows of X, likeliest first.
    encoder_ : What turns a raw table into a matrix, or None.
    models_, weights_, intercept_ : The logit of P(y = 1 | x) is the intercept plus the weighted
        sum of the models' log odds.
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
        X, further = self._encode_for_fit(X, positives)
        n_rows = X.shape[0]
        if y is None and positives is not None:
            y = np.zeros(n_rows, dtype=int)
        self.classes_, listed = known_flags(y, n_rows)
        X = stacked(X, further)
        known = np.append(listed, np.ones(X.shape[0] - n_rows, dtype=bool))
        check_counts(known.sum(), (~known).sum(), FOLDS)
        self._check_prior(listed)
        self.sampling_ = SAMPLINGS[bool(listed.any()), len(known) > n_rows]

        random = check_random_state(self.random_state)
        self.models_, weights, scores = cross_fit(members(self.estimator), X, known, random)
        share = self._fit_prior(scores, known, listed)
        slope, intercept = calibrate(scores, known, share)
        # Putting the listed rows back among the positives multiplies the odds by all over hidden.
        unhiding = np.log1p(listed.sum() / (share * (~listed).sum()))
        self.weights_, self.intercept_ = slope * weights, float(intercept + unhiding)
        proba = expit(slope * scores + self.intercept_)
        self.threshold_ = best_threshold(proba[:n_rows])

        self.unlabeled_proba_ = np.where(listed, 1, expit(slope * scores[:n_rows] + intercept))
        order = np.argsort(-scores[:n_rows], kind="stable")
        self.ranking_ = order[~listed[order]]
        called = proba > self.threshold_
        self.estimates_ = pu_scores.from_rates(
            called[known].mean(), called[:n_rows].mean(), self.prior_
        )
        if called[:n_rows].all() or not called[:n_rows].any():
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
            for model, weight in zip(self.models_, self.weights_, strict=True):
                logits += weight * log_odds(model, X)
        return np.column_stack([expit(-logits), expit(logits)])

    def predict(self, X: Any) -> NDArray:
        """The positive class where its probability exceeds `threshold_`."""
        positive = self.predict_proba(X)[:, 1] > self.threshold_
        return self.classes_[positive.astype(int)]

    def _encode_for_fit(self, X: Any, positives: Any) -> tuple[Any, Any]:
        self.encoder_ = None
        if is_table(X):
            self.encoder_, X, further = encode_table(self, X, positives)
            return X, further
        X = matrix(self, X, reset=True)
        return X, None if positives is None else matrix(self, positives, reset=False)

    def _check_prior(self, listed: NDArray) -> None:
        if self.prior is None:
            return
        pu_scores.check_prior(self.prior)
        if self.prior < listed.mean() - 1e-9:
            raise WeaklyError(
                f"prior is {self.prior:g}, but the known positives alone are "
                f"{listed.mean():.3g} of the rows."
            )

    def _fit_prior(self, scores: NDArray, known: NDArray, listed: NDArray) -> float:
        """Set the share of positives among all rows, and return that among the unlabeled ones."""
        seen, telling = float(listed.mean()), _beats_chance(scores, known)
        if self.prior is None:
            shares = hidden_share(scores, known)
            self.prior_, low, high = (float(seen + (1 - seen) * share) for share in shares)
            low = low if telling else seen  # no cut is pure, so the data give no lower bound
        else:
            self.prior_ = low = high = float(self.prior)
        self.prior_interval_ = low, high
        half_a_row = 0.5 / (~listed).sum()  # keeps the logits finite
        return float(np.clip((self.prior_ - seen) / (1 - seen), half_a_row, 1 - half_a_row))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags


def _beats_chance(scores: NDArray, known: NDArray) -> bool:
    """Whether the AUC is three standard errors above a half. Warns if not."""
    auc = pu_scores.auc(scores, known)
    error = np.sqrt((len(known) + 1) / (12 * known.sum() * (~known).sum()))
    if auc > 0.5 + 3 * error:
        return True
    warn(
        f"The known positives can't be told from the other rows (out-of-fold AUC {auc:.2f}), "
        "so neither the predictions nor the share of positives mean much. "
        "Add features that tell more, or more known positives."
    )
    return False
