"""Rows that were picked for their class, or for being wrong, say nothing of the class shares."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from weakly.base.errors import warn
from weakly.base.names import UNKNOWN
from weakly.dataset.sample import Sample

LEVEL = 0.01  # of the tests


def unpicked_labels(proba: NDArray, sample: Sample) -> NDArray:
    """The labels and answers, less any that seem to have been picked for their class. Warns if so.

    `proba` is what the other sources make of each row.
    """
    rows, classes, labels = sample.rows, sample.target.classes, sample.labels.copy()
    given = labels != UNKNOWN
    is_usual = sample.target.multilabel and not labels[given].any()  # a rare class may not show
    if len(set(labels[given])) == 1 and (rows.y == UNKNOWN).any() and not is_usual:
        code = labels[given][0]
        is_unlikely = sample.mean(proba[:, code]) ** given.sum() < LEVEL
        if given.sum() > 1 and is_unlikely and _look_picked(given, proba[:, code], sample):
            warn(
                f"All {given.sum():,} labels are {classes[code]!r}, which a random sample would "
                "hardly be. They hold for their own rows, and say nothing of how common that class "
                "is. Give rows that were picked for their class as known positives or negatives."
            )
            labels[given] = UNKNOWN
    if (alike := rows.chosen & ~given & (sample.list_label != 0)).any():
        code = rows.y[alike][0]
        if _look_picked(alike, proba[:, code], sample):
            warn(
                f"All {alike.sum():,} answers are {classes[code]!r}, so they are taken to show "
                "what that class looks like, and not how common it is."
            )
        else:
            labels[alike] = code
    answers = rows.chosen & (labels != UNKNOWN)
    if answers.any() and _disagree(proba[answers].argmax(axis=1), labels[answers]):
        warn(
            f"The {answers.sum():,} answers agree with the rules or descriptions less often than "
            "chance would, as if only mistakes were picked. They hold for their own rows, and "
            "correct no others. Answer rows that are right too, or check the rules' labels."
        )
        labels[answers] = UNKNOWN
    return labels


def _disagree(called: NDArray, given: NDArray) -> bool:
    """Whether Cohen's kappa is clearly below 0, which wrong shares alone can't make it."""
    by_chance = np.bincount(given, minlength=called.max() + 1)[called].mean() / len(given)
    return bool(stats.binom.cdf((called == given).sum(), len(given), by_chance) < LEVEL)


def _look_picked(rows: NDArray, chance: NDArray, sample: Sample) -> bool:
    """Rows picked for a class have more of a `chance` of it than the table's, if any row does."""
    mean = sample.mean(chance)
    error = np.sqrt(sample.mean((chance - mean) ** 2) / rows.sum())
    return bool(error < 1e-6 or chance[rows].mean() > mean + error)
