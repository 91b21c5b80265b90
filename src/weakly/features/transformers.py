"""A user's own scikit-learn transformer in place of the default encoder."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from weakly.base.errors import WeaklyError, first_line, quoted


def transformed(transformer: Any, frame: pl.DataFrame, as_pandas: bool) -> Any:
    """A dense or CSR matrix, from a fitted transformer or "passthrough"."""
    if isinstance(transformer, str):
        return _numbers(frame)
    X = transformer.transform(as_expected(transformer, frame, as_pandas))
    return sparse.csr_array(X) if sparse.issparse(X) else getattr(X, "to_numpy", lambda: X)()


def as_expected(transformer: Any, frame: pl.DataFrame, as_pandas: bool) -> Any:
    """A user's transformer gets the sort of table that they gave, and a vectorizer gets texts."""
    if _takes_texts(transformer):
        if frame.width > 1:
            raise WeaklyError(
                f"A vectorizer takes one column, not {quoted(frame.columns)}. Name it in "
                "`features`, or use a ColumnTransformer."
            )
        return frame.to_series().cast(pl.String).fill_null("").to_list()
    return frame.to_pandas() if as_pandas else frame


def frozen_columns(transformer: Any) -> list[str] | None:
    """The columns of a transformer that is already fitted, which it must get again."""
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    if isinstance(transformer, FrozenEstimator) and hasattr(transformer, "feature_names_in_"):
        return list(transformer.feature_names_in_)
    return None


def _takes_texts(transformer: Any) -> bool:
    if isinstance(transformer, FrozenEstimator):
        return _takes_texts(transformer.estimator)
    if isinstance(transformer, Pipeline):
        steps = (step for _, step in transformer.steps if step not in (None, "passthrough"))
        return _takes_texts(next(steps, None))
    if isinstance(transformer, FeatureUnion):  # all its members get the same input
        return any(_takes_texts(member) for _, member in transformer.transformer_list)
    has_tags = hasattr(transformer, "__sklearn_tags__")
    return has_tags and not get_tags(transformer).input_tags.two_d_array


def _numbers(frame: pl.DataFrame) -> Any:
    try:
        if not any(dtype.is_nested() for dtype in frame.dtypes):
            return frame.cast(pl.Float64).to_numpy()
        return np.column_stack([np.array(values.to_list(), float) for values in frame])
    except (pl.exceptions.PolarsError, ValueError) as error:
        raise WeaklyError(f"'passthrough' needs numbers: {first_line(error)}") from error
