"""From probabilities to a class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weakly.storage import stored


@stored("Decision", "weights", "min_confidence", "cut")
@dataclass(frozen=True)
class Decision:
    """Picks the class whose probability times its weight is highest.

    Of three or more classes, one may have a cut: it is picked just where its probability exceeds
    that. With two, the weights say the same.
    """

    weights: NDArray  # one for each class
    min_confidence: float = 0.0  # a row whose class is less likely than this is left undecided
    cut: tuple[int, float] | None = None  # a class's code, and its threshold

    def __call__(self, proba: NDArray) -> NDArray:
        """Each row's class, as a code, whether or not the row is `decided`."""
        weighted = proba * self.weights
        if self.cut is not None:
            code, threshold = self.cut
            weighted[:, code] = np.where(proba[:, code] > threshold, np.inf, -np.inf)
        return weighted.argmax(axis=1)

    def confidence(self, proba: NDArray) -> NDArray:
        """The probability of each row's class."""
        return proba[np.arange(len(proba)), self(proba)]

    def decided(self, proba: NDArray) -> NDArray:
        return self.confidence(proba) >= self.min_confidence

    @property
    def threshold(self) -> float:
        """With two classes, the probability above which a row gets the second."""
        return float(self.weights[0] / self.weights.sum())

    def threshold_for(self, code: int) -> float | None:
        """The probability above which a row gets this class, if nothing else has a say."""
        if len(self.weights) == 2:
            return float(self.weights[1 - code] / self.weights.sum())
        return self.cut[1] if self.cut and self.cut[0] == code else None

    def with_threshold(self, code: int, threshold: float) -> Self:
        if len(self.weights) > 2:
            return replace(self, cut=(code, threshold))
        return replace(self, weights=np.where(np.arange(2) == code, 1 - threshold, threshold))
