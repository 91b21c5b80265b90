"""What a fit makes, and a model file holds: all that it takes to go from a row to its class."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.storage import stored
from weakly.features import Encoder
from weakly.models.calibration import Calibration, centred_logits
from weakly.models.targets import softmax
from weakly.predictor.decision import Decision


class AnyPredictor(Protocol):
    """What the predictors of one label a row and of several have in common."""

    @property
    def classes(self) -> NDArray: ...
    @property
    def encoder(self) -> Encoder: ...
    def probabilities(self, X: Any) -> NDArray: ...
    def score(self, typed: pl.DataFrame) -> tuple[Any, NDArray]: ...
    def outcomes(self, proba: NDArray) -> NDArray: ...


@stored("Predictor", "classes encoder end_model calibration decision if_unread")
@dataclass(frozen=True)
class Predictor:
    classes: NDArray  # sorted
    encoder: Encoder
    end_model: Any
    calibration: Calibration | None
    decision: Decision
    if_unread: Calibration | None = None  # follows the other on rows whose text has no embedding

    def probabilities(self, X: Any, unread: NDArray | None = None) -> NDArray:
        """Rows × classes, from encoded rows. `unread` is the encoder's mask, if it is at hand."""
        return self.calibrated(self.end_model.predict_proba(X), X, unread)

    def calibrated(self, proba: NDArray, X: Any, unread: NDArray | None = None) -> NDArray:
        """From the end model's own probabilities."""
        proba = np.ascontiguousarray(proba)  # so all rows sum alike
        if self.calibration is not None:
            proba = softmax(self.calibration(centred_logits(proba), X))
        proba = np.array(proba, dtype=float)
        if self.if_unread is not None:
            rows = self.encoder.unread(X) if unread is None else unread
            proba[rows] = softmax(self.if_unread(centred_logits(proba[rows])))
        return proba / proba.sum(axis=1, keepdims=True)  # single precision leaves sums a little off

    def score(self, typed: pl.DataFrame) -> tuple[Any, NDArray]:
        """The rows' features and probabilities. With no rows, the features are None."""
        if not typed.height:
            return None, np.empty((0, len(self.classes)))
        return (X := self.encoder(typed)), self.probabilities(X)

    def outcomes(self, proba: NDArray) -> NDArray:
        """True where a row gets a class. A last column, after the classes, is for the undecided."""
        codes = np.where(self.decision.decided(proba), self.decision(proba), proba.shape[1])
        return codes[:, None] == np.arange(proba.shape[1] + 1)
