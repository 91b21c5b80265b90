"""With a short list and no rules, the list's own blend is the end model.

Another model can learn only what the soft labels show on the table's rows, and too few of those
lie near a short list to show the shape of the top scores.
"""

import numpy as np

from weakly.base import constants
from weakly.base.names import UNKNOWN
from weakly.models import SoftLogisticRegression
from weakly.models.linear import store
from weakly.models.targets import softmax
from weakly.positives.blend import merged
from weakly.training.end_model.labelled import EndModel, LabelledSample
from weakly.training.stages.correction import Correction
from weakly.training.stages.lists import ListStage


def blend_as_end_model(labelled: LabelledSample) -> EndModel | None:
    """The soft labels as a model of the features, if a short list is most of what is known."""
    sample, labeller = labelled.sample, labelled.soft.labeller
    n_labels = np.bincount(sample.labels[sample.labels != UNKNOWN], minlength=2)
    if (
        labeller.n_classes != 2
        or labeller.propensity is not None  # its segments are no features
        or not sample.encoded.scaler.is_identity  # its members don't take the encoder's rows
        # Labels add only a linear term to the blend, and trees would make more of many.
        or not 2 * n_labels.min() <= np.count_nonzero(sample.list_label) <= constants.SHORT_LIST
    ):
        return None
    line = np.zeros((sample.features.shape[1] + 1, 1))  # with the intercept last
    match labeller.stages:
        case [ListStage() as stage] if not n_labels.any():
            scale = 1.0
        case [ListStage() as stage, Correction() as by_labels]:
            scale = by_labels.calibration.scale
            line[by_labels.columns] = np.diff(by_labels.weights)
            line[-1] = np.diff(by_labels.calibration.bias)
        case _:
            return None
    scale *= 1 if stage.list_class else -1
    line[-1] += scale * stage.intercept
    store(added := SoftLogisticRegression(), line)
    added.classes_ = np.arange(2)
    weights = np.append(1, scale * stage.slope * stage.blend.weights)
    model = merged([added, *stage.blend.models], weights)
    return EndModel(model, None, softmax(labelled.soft.held_out(sample)))
