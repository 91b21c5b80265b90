"""From probabilities to a class."""

from dataclasses import dataclass, replace
from typing import Any, NotRequired, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.storage import stored


class NewShare(TypedDict):
    """A class's share of a table whose shares are not the fitted one's. None with no class."""

    prior: float | None
    prior_interval: list[float] | None
    is_guess: bool  # whether its rows differ in more than their shares


# What a user asked of a decision, and what it should give. docs/decisions.md explains the keys.
Choice = TypedDict(
    "Choice",
    {
        "rule": str,
        "class": Any,
        "threshold": float | None,
        "min_confidence": float,
        "basis": str,
        "labels": int,
        "at_most": bool,
        "decided": float | None,
        "share": float | None,
        "precision": float | None,
        "precision_interval": list[float] | None,
        "recall": float | None,
        "new_table": NotRequired[NewShare | None],  # older files lack it
    },
)


@stored("Decision", "weights min_confidence cut choice")
@dataclass(frozen=True)
class Decision:
    """Picks the class whose probability times its weight is highest.

    Of three or more classes, one may have a cut: it is picked just where its probability exceeds
    that. With two, the weights say the same.
    """

    weights: NDArray  # one for each class
    min_confidence: float = 0.0  # a row whose class is less likely than this is left undecided
    cut: tuple[int, float] | None = None  # a class's code, and its threshold
    choice: Choice | None = None  # None for the fit's own decision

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

    def named(self, proba: NDArray, classes: NDArray) -> NDArray:
        """Each row's class, and None where it is not decided."""
        names = classes[self(proba)]
        if self.min_confidence:
            names = names.astype(object)
            names[~self.decided(proba)] = None
        return names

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

    def weighted(self, weights: Any) -> Self:
        """With the user's own weights, in place of any cut."""
        found = np.asarray(weights)
        is_shaped = found.shape == self.weights.shape and found.dtype.kind in "iuf"
        if not (is_shaped and np.isfinite(found).all() and found.min() >= 0 and found.any()):
            raise WeaklyError(
                f"decision_weights_ takes {len(self.weights)} numbers, one for each class, with "
                f"none below 0 and one above it, not {weights!r}."
            )
        return replace(self, weights=found.astype(float), cut=None, choice=None)
