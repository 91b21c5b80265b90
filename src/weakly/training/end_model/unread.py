"""Probabilities for rows whose text is blank or gibberish, and so has no embedding.

A model that has seen few such rows gives them any class, and is sure of it. So they get a
calibration of their own, which leaves them the class shares but for what else is known of them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base import constants
from weakly.dataset.sample import Sample
from weakly.models.calibration import centred_logits, fit_calibration
from weakly.models.targets import softmax
from weakly.training.end_model.labelled import EndModel, LabelledSample

_IMITATIONS = 500


def allowing_for_unread(fitted: EndModel, labelled: LabelledSample) -> EndModel:
    """It is fitted to the table's unread rows, and to imitations that are worth a few more."""
    sample, wanted = labelled.sample, labelled.held_out()
    unread = sample.encoded.unread
    drawn = sample.drawn(sample.weight, _IMITATIONS)
    imitated = centred_logits(fitted.model.predict_proba(_imitations(sample, drawn)))
    imitated = imitated if fitted.calibration is None else fitted.calibration(imitated)
    classes = wanted[drawn] / wanted[drawn].sum(axis=1, keepdims=True)
    logits = centred_logits(fitted.out_of_fold)
    if_unread = fit_calibration(
        np.vstack([centred_logits(softmax(imitated)), logits[unread]]),
        np.vstack([classes * constants.UNREAD_PRIOR_ROWS / _IMITATIONS, wanted[unread]]),
    )
    out_of_fold = np.where(unread[:, None], softmax(if_unread(logits)), fitted.out_of_fold)
    return fitted._replace(out_of_fold=out_of_fold, if_unread=if_unread)


def _imitations(sample: Sample, rows: NDArray) -> NDArray | sparse.csr_array:
    """Those rows with no embedding and the terms of other rows. Their other columns still count."""
    X, sections = sample.encoded.X, sample.encoded.encoder.sections
    own, others = np.zeros((2, X.shape[1]), X.dtype)
    own[sections["columns"]] = others[sections["terms"]] = 1
    partners = np.roll(rows, len(rows) // 2)
    return X[rows] @ sparse.diags_array(own) + X[partners] @ sparse.diags_array(others)
