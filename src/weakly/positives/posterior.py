"""From a score and a list of known positives to the share of positives, and their probability."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from weakly.base.errors import WeaklyError, warn
from weakly.positives import scores as pu_scores
from weakly.positives.calibration import fit_curve
from weakly.positives.prior import hidden_share

SAMPLINGS = {  # by whether any known positives are in the table, and whether any are outside it
    (True, False): "the known positives are rows of the table, a random sample of its positives",
    (False, True): "the known positives are not in the table, and are drawn like its positives",
    (
        True,
        True,
    ): "some known positives are rows of the table, and all are drawn like its positives",
}


class Share(NamedTuple):
    """Of positives among all rows of the table, with its 95% interval."""

    value: float
    low: float
    high: float


class ScoredList(NamedTuple):
    """Known positives and unlabeled rows, scored out of fold."""

    scores: NDArray
    known: NDArray
    weight: NDArray
    listed_share: float  # of the table's rows
    group: NDArray  # equal on rows that belong together

    @property
    def design_effect(self) -> float:
        """How many known rows tell as much as one independent row: the variance of their groups'
        summed ranks, over that of the ranks."""
        ranks = rankdata(self.scores[self.known]) - (self.known.sum() + 1) / 2
        sums = np.bincount(np.unique(self.group[self.known], return_inverse=True)[1], ranks)
        return max(float(sums @ sums / max(ranks @ ranks, 1e-9)), 1.0)

    def share(self, is_telling: bool) -> Share:
        """If the scores are not telling, no cut is pure, and the data give no lower bound."""
        seen = self.listed_share
        hidden = hidden_share(self.scores, self.known, self.weight, self.design_effect)
        value, low, high = (float(seen + (1 - seen) * each) for each in hidden)
        return Share(value, low if is_telling else seen, high)

    def curve(self, share: float, usual_slope: float | None = None) -> tuple[float, float]:
        """The slope and intercept that turn a score into the logit of P(positive | x)."""
        seen, half_a_row = self.listed_share, 0.5 / (~self.known).sum()  # keeps the logits finite
        hidden = float(np.clip((share - seen) / (1 - seen), half_a_row, 1 - half_a_row))
        slope, intercept = fit_curve(self.scores, self.known, hidden, self.weight, usual_slope)
        # Putting the listed rows back among the positives multiplies the odds by all over hidden.
        return slope, float(intercept + np.log1p(seen / (hidden * (1 - seen))))

    def beats_chance(self) -> bool:
        """Whether the AUC is three standard errors above a half. Warns if not."""
        known, auc = self.known, pu_scores.auc(self.scores, self.known)
        variance = self.design_effect * (len(known) + 1) / (12 * known.sum() * (~known).sum())
        if auc > 0.5 + 3 * np.sqrt(variance):
            return True
        warn(
            f"The known positives can't be told from the other rows (out-of-fold AUC {auc:.2f}), "
            "so neither the predictions nor the share of positives mean much. "
            "Add features that tell more, or more known positives."
        )
        return False


def if_unlisted(proba: NDArray, listing: float) -> NDArray:
    """P(positive | x, not listed), from P(positive | x), if the share `listing` is listed."""
    listing = min(listing, 1 - 1e-6)
    return (1 - listing) * proba / (1 - listing * proba)


def check_prior(prior: float, listed_share: float) -> None:
    pu_scores.check_prior(prior)
    if prior < listed_share - 1e-9:
        raise WeaklyError(
            f"prior is {prior:g}, but the known positives alone are {listed_share:.3g} of the rows."
        )
