"""The features that do most for each class, found by setting each to zero.

Zero is an absent word or category, and a number at its mean. It works on any model.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.advice.data import ScoredRows
from weakly.advice.model import FittedModel
from weakly.features import Encoder
from weakly.predictor.contributions import class_scores
from weakly.predictor.predictor import Predictor

_CLASSES, _SHORTLIST, _SHOWN, _ROWS = 12, 32, 8, 200


class Effect(TypedDict):
    column: str | None
    name: str
    effect: float


TopFeatures = TypedDict("TopFeatures", {"class": Any, "features": list[Effect]})


def top_features(model: FittedModel, sample: ScoredRows) -> list[TopFeatures]:
    """For the commonest classes."""
    codes = np.sort(np.argsort(-model.summary.shares.value, kind="stable")[:_CLASSES])
    names = {code: model.classes[code] for code in codes}
    return features_of([(model.predictor, names)], model.predictor.encoder, sample)


def features_of(
    targets: Sequence[tuple[Predictor, dict[int, Any]]], encoder: Encoder, sample: ScoredRows
) -> list[TopFeatures]:
    """For some classes of each model, by code and name: the features that raise its score most.

    A feature's effect is the standard deviation, over all rows, of what it adds to the score.
    """

    def scored(predictor: Predictor, rows: sparse.csr_array) -> NDArray:
        return class_scores(predictor, rows if sparse.issparse(sample.X) else rows.toarray())

    X = sparse.csr_array(sample.X, dtype=float)
    n_rows, by_column = X.shape[0], X.tocsc()
    variance = (X.power(2).mean(axis=0) - X.mean(axis=0) ** 2).clip(1e-9)
    is_vector = np.zeros(X.shape[1], bool)  # one of a vector's numbers means nothing to a reader
    for span in encoder.spans:
        is_vector[span.start : span.stop] = span.kind in ("embedding", "vector")
    random, found = np.random.default_rng(0), []
    classes = (
        (predictor, code, name, scores[:, code])
        for predictor, its in targets
        for scores in [scored(predictor, X)]
        for code, name in its.items()
    )
    for predictor, code, name, own in classes:
        together = np.nan_to_num(X.T @ (own - own.mean()) / np.sqrt(variance))
        together[is_vector] = -np.inf
        effects = {}
        for feature in np.argsort(-together, kind="stable")[: min(_SHORTLIST, np.sum(~is_vector))]:
            holders = by_column[:, [feature]].indices
            if len(rows := random.permutation(holders)[:_ROWS]):
                without = X[rows]
                values = without.data[without.indices == feature]
                without.data[without.indices == feature] = 0
                added = own[rows] - scored(predictor, without)[:, code]
                share = len(holders) / n_rows
                rises = np.mean(added * values) > share * added.mean() * values.mean()
                spread = share * np.mean(added**2) - (share * added.mean()) ** 2
                if rises and spread > 1e-12:
                    effects[int(feature)] = float(np.sqrt(spread))
        found.append((name, sorted(effects.items(), key=lambda each: -each[1])))

    # A hashed term is named from a row that holds it.
    witnesses = [by_column[:, [j]].indices[0] for _, best in found for j, _ in best]
    named = encoder.describe(sample.rows.features[np.unique([0, *witnesses])])
    names = named or [(None, f"feature {number}") for number in range(X.shape[1])]
    return [
        {
            "class": name,
            "features": [
                Effect(column=names[j][0], name=names[j][1], effect=e)
                for j, e in best
                if names[j][1] == names[j][1].strip("…")  # and no part of a word
            ][:_SHOWN],
        }
        for name, best in found
    ]
