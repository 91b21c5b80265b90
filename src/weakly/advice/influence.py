"""What each feature does to a model's scores, found by setting features to zero.

Zero is an absent word or category, and a number at its mean. It works on any model, and for a
linear one it gives exactly weight × value.
"""

from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weakly.advice.data import ScoredRows
from weakly.advice.model import FittedModel
from weakly.models import LinearProbabilityModel
from weakly.models.linear import linear_scores

_PAIRS = 16  # of opposite orders in which a row's features are put in
_CELLS = 4_000_000  # of the rows that are scored at once
_CLASSES, _SHORTLIST, _SHOWN, _ROWS = 12, 32, 8, 200


class Effect(TypedDict):
    column: str | None
    name: str
    effect: float


TopFeatures = TypedDict("TopFeatures", {"class": Any, "features": list[Effect]})


def unit(model: FittedModel) -> str:
    is_ridge = (
        isinstance(model.predictor.end_model, LinearProbabilityModel)
        and model.predictor.calibration is None
    )
    return "probability" if is_ridge else "log odds"


def class_scores(model: FittedModel, X: Any, dense: bool) -> NDArray:
    """Rows × classes, in the model's `unit`. Only the differences within a row mean anything."""
    X = X.toarray() if dense else X
    if unit(model) == "probability":  # unclipped, so that it is linear
        scores = linear_scores(model.predictor.end_model, X)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
    logs = np.log(model.predictor.probabilities(X).clip(1e-15))
    return logs - logs.mean(axis=1, keepdims=True)


def feature_names(model: FittedModel, rows: pl.DataFrame, width: int) -> list[tuple[Any, str]]:
    """Each feature's column, if that is known, and its name."""
    named = model.predictor.encoder.describe(rows)
    return named or [(None, f"feature {number}") for number in range(width)]


class Parts(NamedTuple):
    """`base` plus `amounts` is a row's score."""

    base: float
    features: NDArray
    amounts: NDArray
    linear: bool


def parts(model: FittedModel, x: Any, contrast: NDArray) -> Parts:
    """Shapley values of the one row `x` for `class_scores @ contrast`, from a sample of orders."""
    row, dense = sparse.csr_array(x, dtype=float), not sparse.issparse(x)
    size, random = row.nnz, np.random.default_rng(0)

    def totals(order: NDArray, counts: NDArray) -> NDArray:
        """The score with only the first few features of `order`, for each of `counts`."""
        taken = np.concatenate([np.sort(order[:count]) for count in counts])
        cells = row.data[taken], row.indices[taken], np.append(0, counts.cumsum()).astype(np.int32)
        return (
            class_scores(model, sparse.csr_array(cells, (len(counts), x.shape[1])), dense)
            @ contrast
        )

    runs = np.array_split(np.arange(size + 1), size**2 // _CELLS + 1)
    walks = []
    for _ in range(int(np.clip(_CELLS // (size**2 + 1), 1, _PAIRS))):
        shuffled = random.permutation(size)
        for order in shuffled, shuffled[::-1]:
            path = np.concatenate([totals(order, counts) for counts in runs])
            walks.append(np.diff(path)[np.argsort(order)])
    linear = bool(np.allclose(walks, walks[0], atol=1e-5))
    return Parts(float(path[0]), row.indices, np.mean(walks, axis=0), linear)


def top_features(model: FittedModel, sample: ScoredRows) -> list[TopFeatures]:
    """For the commonest classes, the features that raise its score most, with how much they do.

    A feature's effect is the standard deviation, over all rows, of what it adds to the score.
    """
    X, dense = sparse.csr_array(sample.X, dtype=float), not sparse.issparse(sample.X)
    n_rows, by_column, scores = X.shape[0], X.tocsc(), class_scores(model, X, dense)
    variance = (X.power(2).mean(axis=0) - X.mean(axis=0) ** 2).clip(1e-9)
    is_vector = np.zeros(X.shape[1], bool)  # one of a vector's numbers means nothing to a reader
    for span in model.predictor.encoder.spans:
        is_vector[span.start : span.stop] = span.kind in ("embedding", "vector")
    random, found = np.random.default_rng(0), []
    for code in np.sort(np.argsort(-model.summary.class_balance, kind="stable")[:_CLASSES]):
        own = scores[:, code]
        together = np.nan_to_num(X.T @ (own - own.mean()) / np.sqrt(variance))
        together[is_vector] = -np.inf
        effects = {}
        for feature in np.argsort(-together, kind="stable")[: min(_SHORTLIST, np.sum(~is_vector))]:
            holders = by_column[:, [feature]].indices
            if len(rows := random.permutation(holders)[:_ROWS]):
                without = X[rows]
                values = without.data[without.indices == feature]
                without.data[without.indices == feature] = 0
                added = own[rows] - class_scores(model, without, dense)[:, code]
                share = len(holders) / n_rows
                rises = np.mean(added * values) > share * added.mean() * values.mean()
                spread = share * np.mean(added**2) - (share * added.mean()) ** 2
                if rises and spread > 1e-12:
                    effects[int(feature)] = float(np.sqrt(spread))
        found.append((code, sorted(effects.items(), key=lambda each: -each[1])))

    # A hashed term is named from a row that holds it.
    witnesses = [by_column[:, [j]].indices[0] for _, best in found for j, _ in best]
    names = feature_names(model, sample.rows.features[np.unique([0, *witnesses])], X.shape[1])
    return [
        {
            "class": model.predictor.classes[code].item(),
            "features": [
                {"column": names[j][0], "name": names[j][1], "effect": e}
                for j, e in best
                if not names[j][1].endswith("…")  # a stem repeats its word
            ][:_SHOWN],
        }
        for code, best in found
    ]
