"""Whether a table differs from the fitted one in more than its class shares.

A change of shares reweights each row by a linear function of its probabilities. So what is left of
a feature, after regressing it on those, keeps its mean of 0. Older or richer rows move that mean.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from weakly.base.storage import stored

_MOST_FEATURES, _TELLING = 16, 0.01  # and the part of its variance that the classes must explain
_LEVEL, _LEAST_SHIFT = 1e-3, 0.15  # in standard deviations


@stored("Mixture", "features by_class sds n_rows")
class Mixture(NamedTuple):
    features: NDArray  # the places of the dense ones that go most with the classes
    by_class: NDArray  # classes × features: their regression on the probabilities
    sds: NDArray
    n_rows: int

    @classmethod
    def fit(cls, X: NDArray, proba: NDArray) -> Self:
        proba = proba.astype(float)
        by_class = np.linalg.pinv(proba, 1e-12) @ X
        of_fit = (by_class * (np.cov(proba.T, ddof=0) @ by_class)).sum(axis=0)
        explained = of_fit / X.var(axis=0).clip(1e-12)
        best = np.argsort(-explained, kind="stable")[:_MOST_FEATURES]
        best = best[(explained[best] >= _TELLING) & (np.ptp(X[:, best], axis=0) > 0)]
        return cls(best, by_class[:, best], X[:, best].std(axis=0, dtype=float), len(X))

    def residuals(self, X: Any, proba: NDArray) -> NDArray:
        if not len(proba):
            return np.empty((0, len(self.features)), np.float32)
        left = (_dense(X[:, self.features]) - proba @ self.by_class) / self.sds
        return left.astype(np.float32)

    def explains(self, residuals: NDArray) -> bool:
        if not residuals.size:
            return True
        error = residuals.std(axis=0).clip(1) * np.sqrt(1 / len(residuals) + 1 / self.n_rows)
        by_chance = stats.norm.isf(_LEVEL / 2 / len(self.features)) * error
        return bool((np.abs(residuals.mean(axis=0)) <= by_chance.clip(_LEAST_SHIFT)).all())


def _dense(X: Any) -> NDArray:
    X = X.toarray() if sparse.issparse(X) else X
    return np.nan_to_num(np.asarray(X, float), posinf=0, neginf=0)
