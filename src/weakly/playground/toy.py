"""The toy: a grid of points, their monomials up to degree 3, and the real estimators on them."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, WeaklyWarning
from weakly.positives import LeeLiuClassifier, LeeLiuClassifierCV

COLUMNS, ROWS = 10, 6
FINENESS = 12  # samples of h from one point to the next


def features(columns: NDArray, rows: NDArray) -> NDArray:
    """The ten monomials at each crossing, row by row, in units where the grid spans −1 to 1."""
    x, y = np.meshgrid(2 * columns / (COLUMNS - 1) - 1, 1 - 2 * rows / (ROWS - 1))
    return np.column_stack([(x**i * y**j).ravel() for i in range(4) for j in range(4 - i)])


POINTS = features(np.arange(COLUMNS), np.arange(ROWS))
FIELD = features(*(np.linspace(-0.5, n - 0.5, n * FINENESS + 1) for n in (COLUMNS, ROWS)))


def answer(request: Any) -> dict[str, Any]:
    """The fit for `known` (the points' numbers), `rho` and `l2`. `rho` may be "auto" or "cv"."""
    known, rho, l2 = _settings(request)
    if rho == "cv":
        if min(known.sum(), (~known).sum()) < 3:
            raise WeaklyError("Cross-validation needs three known and three unlabeled points.")
        rhos, l2s = [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98], np.logspace(-1, -5, 5)
        model: Any = LeeLiuClassifierCV(rhos, l2s, cv=3, fit_intercept=False)
    else:
        model = LeeLiuClassifier(rho, l2, fit_intercept=False)
    with warnings.catch_warnings(action="ignore", category=WeaklyWarning):  # the picture shows it
        model.fit(POINTS, known)
    return {
        "rho": model.rho_,
        "l2": getattr(model, "l2_", l2),
        "h": model.predict_proba(POINTS)[:, 1].tolist(),
        "logits": model.decision_function(FIELD).round(4).reshape(ROWS * FINENESS + 1, -1).tolist(),
    }


def _settings(request: Any) -> tuple[NDArray, Any, float]:
    match request:
        case {"known": list(points), "rho": rho, "l2": float(l2) | int(l2)} if (
            all(point in range(len(POINTS)) for point in points)
            and (rho in ("auto", "cv") or isinstance(rho, float))
            and 0 < l2 < 1e6
        ):
            known = np.isin(np.arange(len(POINTS)), points)
        case _:
            raise WeaklyError("Send `known` (a list of point numbers), `rho` and `l2`.")
    if not known.any():
        raise WeaklyError("Click a point to make it a known positive.")
    if known.all():
        raise WeaklyError("Leave at least one point unlabeled.")
    return known, rho, l2
