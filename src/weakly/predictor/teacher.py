"""What a fast model keeps of its teacher, and how often the two agree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.metrics import ratio
from weakly.base.storage import stored
from weakly.embeddings import Embedder


@stored("Teacher", "embedder n_rows predicted")
class Teacher(NamedTuple):
    embedder: Embedder  # for `similar_to` and a refit; no prediction needs it
    n_rows: int  # that were embedded
    predicted: NDArray  # out of fold, the classes of the rows of the summary's `table_proba`

    def describe(self, ours: NDArray, theirs: NDArray, classes: Sequence[Any]) -> dict[str, Any]:
        """`ours` and `theirs` are rows × classes: True where the student or teacher gives one.

        Agreement is the F1 of one's labels against the other's. Over all classes, with one label a
        row, that is the share of rows on which they agree.
        """
        both, either = 2 * (ours & theirs).sum(axis=0), np.sum([ours, theirs], axis=(0, 1))
        return {
            "embedding_model": self.embedder.name,
            "embedded_rows": self.n_rows,
            "compared_rows": len(ours),
            "agreement": ratio(both.sum(), either.sum()),
            "agreement_by_class": dict(zip(classes, map(ratio, both, either), strict=True)),
        }
