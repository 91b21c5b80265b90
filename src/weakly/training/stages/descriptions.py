"""How near each row is, in meaning, to the description of each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from weakly.base import constants
from weakly.base.errors import quoted, warn
from weakly.base.names import UNKNOWN, class_finder
from weakly.dataset.columns import as_names
from weakly.dataset.read import TrainingData
from weakly.dataset.sample import Sample
from weakly.models.matrix import Matrix
from weakly.rules import Rules


@dataclass(frozen=True)
class Descriptions:
    """A class's logit is the most that a row's cosine to one of its texts exceeds the usual."""

    vectors: NDArray  # dimensions × texts
    baseline: NDArray  # for each text: some are near to every row
    label: NDArray  # each text's class
    floor: NDArray  # for each class: −∞, or for one that takes the rows that fit no text, its level

    def __call__(self, X: Matrix) -> NDArray:
        rises = X.dense[:, : len(self.vectors)] @ self.vectors - self.baseline
        best = np.tile(self.floor, (len(rises), 1))
        np.maximum.at(best.T, self.label, rises.T)
        return best / constants.DESCRIPTION_TEMPERATURE


def fit_descriptions(rules: Rules, data: TrainingData, sample: Sample) -> Descriptions:
    assert data.embedder is not None
    classes: list[Any] = data.classes
    texts = [(classes.index(c), text) for c, each in rules.descriptions.items() for text in each]
    label = np.array([code for code, _ in texts])
    hints = data.embedder(_keywords(rules, classes))[label]  # zero for a class with none
    vectors = normalize(
        data.embedder([text for _, text in texts]) + constants.KEYWORD_WEIGHT * hints
    ).T
    cosines = sample.features.dense[sample.uniform, : len(vectors)] @ vectors
    baseline, peak = np.quantile(cosines, constants.COSINE_QUANTILES, axis=0).astype(np.float32)
    is_rest = [name == rules.otherwise or name not in rules.descriptions for name in classes]
    bare = [
        name
        for name, rest in zip(classes, is_rest, strict=False)
        if rest and name != rules.otherwise
    ]
    if bare:
        warn(
            f"{quoted(bare)} has no description, so it starts from the rows that fit no other. "
            "Describe it, or name it as `otherwise`."
        )
    level = constants.OTHERWISE_LEVEL * (peak - baseline).mean()
    floor = np.where(is_rest, level, -np.inf).astype(np.float32)
    return Descriptions(vectors, baseline, label, floor)


def _keywords(rules: Rules, classes: list[Any]) -> list[str]:
    """Each class's keywords as one text, since they too say what it is about."""
    find, words = class_finder(classes), [set[str]() for _ in classes]
    for each in rules.definitions:
        if "keywords" in each.keys and (code := find(each.keys.get("label"))) not in (
            None,
            UNKNOWN,
        ):
            words[code] |= set(as_names(each.keys["keywords"]))
    return [", ".join(sorted(each)) for each in words]
