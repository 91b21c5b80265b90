"""The rows whose class the fit was told, so that no score is ever reported on them in sample."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.storage import stored
from weakly.training.rows import row_hashes, splitmix64


class Source(IntEnum):
    """How the fit came to know a row's class."""

    LABEL = 0  # the row was drawn at random, and labelled
    ANSWER = 1  # it was picked for its features, and labelled
    LIST = 2  # it was picked for its class: a known positive or negative


@stored("KnownRows", "hashes", "places", "is_repeated", "labels", "sources", "proba")
@dataclass(frozen=True)
class KnownRows:
    """One entry a row. Version 1 files hold only `hashes`, and the rest is then empty."""

    hashes: NDArray  # of the encoded features; in version 1, of the place too if is_repeated
    places: NDArray  # in the fitted table
    is_repeated: NDArray  # whether another row of the fit's sample has the same features
    labels: NDArray  # the given class, as a code
    sources: NDArray  # a `Source`
    proba: NDArray  # rows × classes, out of fold; NaN on rows outside the fit's sample

    def recognise(self, X: Any, places: NDArray) -> NDArray:
        """Which of these encoded rows are known: by their features or, if repeated, their place."""
        marks = self.hashes
        if len(self.places):
            marks = np.where(self.is_repeated, marks ^ splitmix64(self.places), marks)
        hashes = row_hashes(X)
        return np.isin(hashes, marks) | np.isin(hashes ^ splitmix64(places), marks)
