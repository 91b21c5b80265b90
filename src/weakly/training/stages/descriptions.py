"""How near each row is, in meaning, to the description of each class."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from weakly.base import constants
from weakly.base.errors import quoted, warn
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample, Target
from weakly.models.matrix import Matrix


@dataclass(frozen=True)
class Descriptions:
    """A class's logit is the most that a row's cosine to one of its texts exceeds the usual."""

    section: slice  # of the features: the embedding
    vectors: NDArray  # dimensions × texts
    baseline: NDArray  # for each text: some are near to every row
    label: NDArray  # each text's class
    is_bare: NDArray  # True on classes with no text, whose logit is 0
    temperature: float

    def __call__(self, X: Matrix) -> NDArray:
        rises = X.dense[:, self.section] @ self.vectors - self.baseline
        best = np.tile(np.where(self.is_bare, 0, -np.inf).astype(rises.dtype), (len(rises), 1))
        np.maximum.at(best.T, self.label, rises.T)
        return best / self.temperature

    def silent(self, X: Matrix, rows: Rows) -> NDArray:
        """True on rows with no vote, and a text that is blank or gibberish."""
        return ~X.dense[:, self.section].any(axis=1) & ~rows.covered

    def informed(self, sample: Sample) -> Sample:
        """With no weight on silent rows, which are all alike and would take over some class."""
        kept = ~self.silent(sample.features, sample.rows)
        if not (sample.weight * sample.uniform)[kept].any():
            return sample
        return replace(sample, weight=sample.weight * kept, uniform=sample.uniform & kept)


def fit_descriptions(sample: Sample, target: Target) -> Descriptions:
    encoder = sample.encoded.encoder
    embed, section = encoder.embedder, encoder.sections["embedding"]
    assert embed is not None
    texts = [(code, text) for code, each in target.descriptions.items() for text in each]
    label = np.array([code for code, _ in texts])
    hints = embed(target.keywords)[label]  # zero for a class with none
    vectors = normalize(embed(text for _, text in texts) + constants.KEYWORD_WEIGHT * hints).T
    rows = sample.features.dense[sample.uniform, section]
    cosines = (rows[rows.any(axis=1)] if rows.any() else rows) @ vectors
    baseline = np.quantile(cosines, constants.UNRELATED_QUANTILE, axis=0).astype(np.float32)

    codes = np.arange(len(target.classes))
    is_otherwise, is_bare = codes == target.otherwise, ~np.isin(codes, label)
    bare = [target.classes[code] for code in codes[is_bare & ~is_otherwise]]
    if bare and not target.multilabel:
        warn(
            f"{quoted(bare)} has no description, so it starts from the rows that fit no other. "
            "Describe it, or name it as `otherwise`."
        )
    temperature = constants.DESCRIPTION_TEMPERATURE * embed.spread
    return Descriptions(section, vectors, baseline, label, is_bare, temperature)
