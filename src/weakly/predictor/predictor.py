"""What a fit makes, and a model file holds: all that it takes to go from a row to its class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.storage import stored
from weakly.features import Encoder
from weakly.models.calibration import Calibration, centred_logits
from weakly.models.targets import softmax
from weakly.predictor.decision import Decision
from weakly.tables import Block, Table
from weakly.tables.types.view import View


@stored("Predictor", "classes", "encoder", "end_model", "calibration", "decision")
@dataclass(frozen=True)
class Predictor:
    classes: NDArray  # sorted
    encoder: Encoder
    end_model: Any
    calibration: Calibration | None
    decision: Decision

    def probabilities(self, X: Any) -> NDArray:
        """Rows × classes, from encoded rows."""
        proba = self.end_model.predict_proba(X)
        if self.calibration is not None:
            proba = softmax(self.calibration(centred_logits(proba), X))
        proba = np.array(proba, dtype=float, order="C")
        return proba / proba.sum(axis=1, keepdims=True)  # single precision leaves sums a little off

    def scorer(self, table: Table) -> Callable[[Block], NDArray]:
        """Gives the probabilities of any block of `table`."""
        return partial(self._score, self.encoder.view(table))

    def _score(self, view: View, block: Block) -> NDArray:
        if not block.frame.height:
            return np.empty((0, len(self.classes)))
        return self.probabilities(self.encoder(view(block.frame)))
