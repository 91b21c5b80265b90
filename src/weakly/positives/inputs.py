"""From the user's table or matrix, and further positives, to one matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import UNKNOWN


def is_table(X: Any) -> bool:
    is_columns = isinstance(X, dict) and not sparse.issparse(X)  # a DOK matrix is a dict too
    return is_columns or any(hasattr(X, mark) for mark in ("iloc", "schema"))


def encode_table(model: Any, X: Any, positives: Any) -> tuple[Any, Any, Any]:
    """An encoder fitted on the usable columns of `X`, and both tables as matrices."""
    from weakly.features import TableEncoder
    from weakly.features.leakage import KnownClasses
    from weakly.features.screening import CONSTANT, giveaways, screen
    from weakly.tables import as_frame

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


def stacked(X: Any, external: Any) -> Any:
    if external is None:
        return X
    if sparse.issparse(X) or sparse.issparse(external):
        return sparse.vstack([sparse.csr_array(X), sparse.csr_array(external)], format="csr")
    return np.vstack([X, external])
