"""A linear map of a model's logits z:  scale · z + bias + X @ weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.storage import stored


@stored("Calibration", "scale", "bias", "weights")
@dataclass(frozen=True)
class Calibration:
    scale: float
    bias: NDArray  # one for each class
    weights: NDArray | None = None  # features × classes

    def __call__(self, logits: NDArray, X: Any = None) -> NDArray:
        return self.scale * logits + self.bias + (0 if self.weights is None else X @ self.weights)


def centred_logits(proba: NDArray) -> NDArray:
    logs = np.log(proba.clip(1e-7))
    return logs - logs.mean(axis=1, keepdims=True)
