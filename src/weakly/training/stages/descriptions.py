"""How near each row is, in meaning, to the description of each class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from weakly.base import constants
from weakly.base.errors import quoted, warn
from weakly.dataset.sample import Sample
from weakly.models.matrix import Matrix


@dataclass(frozen=True)
class Descriptions:
    """A class's logit is the most that a row's cosine to one of its texts exceeds the usual."""

    section: slice  # of the features: the embedding
    vectors: NDArray  # dimensions × texts
    baseline: NDArray  # for each text: some are near to every row
    label: NDArray  # each text's class
    is_bare: NDArray  # True on classes with no text, whose logit is 0

    def __call__(self, X: Matrix) -> NDArray:
        rises = X.dense[:, self.section] @ self.vectors - self.baseline
        best = np.tile(np.where(self.is_bare, 0, -np.inf).astype(rises.dtype), (len(rises), 1))
        np.maximum.at(best.T, self.label, rises.T)
        return best / constants.DESCRIPTION_TEMPERATURE


def fit_descriptions(sample: Sample) -> Descriptions:
    target, encoder = sample.target, sample.encoded.encoder
    embed, section = encoder.embedder, encoder.sections["embedding"]
    assert embed is not None
    texts = [(code, text) for code, each in target.descriptions.items() for text in each]
    label = np.array([code for code, _ in texts])
    hints = embed(target.keywords)[label]  # zero for a class with none
    vectors = normalize(embed(text for _, text in texts) + constants.KEYWORD_WEIGHT * hints).T
    cosines = sample.features.dense[sample.uniform, section] @ vectors
    baseline = np.quantile(cosines, constants.UNRELATED_QUANTILE, axis=0).astype(np.float32)

    codes = np.arange(len(target.classes))
    is_otherwise, is_bare = codes == target.otherwise, ~np.isin(codes, label)
    if bare := [target.classes[code] for code in codes[is_bare & ~is_otherwise]]:
        warn(
            f"{quoted(bare)} has no description, so it starts from the rows that fit no other. "
            "Describe it, or name it as `otherwise`."
        )
    return Descriptions(section, vectors, baseline, label, is_bare)
