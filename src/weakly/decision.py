"""From probabilities to a class."""

from dataclasses import dataclass

from numpy.typing import NDArray

from weakly.storage import stored


@stored("Decision", "weights")
@dataclass(frozen=True)
class Decision:
    """Picks the class whose probability times its weight is highest."""

    weights: NDArray  # one for each class; they sum to 1

    def __call__(self, proba: NDArray) -> NDArray:
        """Each row's class, as a code."""
        return (proba * self.weights).argmax(axis=1)

    @property
    def threshold(self) -> float:
        """With two classes, the probability above which a row gets the second."""
        return float(self.weights[0] / self.weights.sum())
