"""From a score and a list of known positives to the share of positives, and their probability."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, softmax
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from weakly.base import constants
from weakly.base.errors import warn
from weakly.positives import scores as pu_scores
from weakly.positives.calibration import fit_curve

SAMPLINGS = {  # by whether any known positives are in the table, and whether any are outside it
    (True, False): "the known positives are rows of the table, a random sample of its positives",
    (False, True): "the known positives are not in the table, and are drawn like its positives",
    (
        True,
        True,
    ): "some known positives are rows of the table, and all are drawn like its positives",
}
SAMPLING_BY = "a positive's chance of being known depends on {} alone"
RISK = 0.01  # of each count's exact bound; small, because the best of many cuts is taken
Z = 1.96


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
        """The lower end falls as the classes overlap, since even the top rows are then not pure."""
        seen = self.listed_share
        value, low, high = hidden_share(self.scores, self.known, self.weight, self.design_effect)
        low *= self.separation(value) if is_telling else 0
        return Share(*(float(seen + (1 - seen) * each) for each in (value, low, high)))

    def separation(self, hidden: float) -> float:
        """From 0 to 1. Were the classes apart, only the hidden share would keep the AUC under 1."""
        gini = 2 * roc_auc_score(self.known, self.scores, sample_weight=self.weight) - 1
        return float(np.clip(gini / max(1 - hidden, 1e-9), 0, 1))

    def curve(self, share: float, usual_slope: float | None = None) -> tuple[float, float]:
        """The slope and intercept that turn a score into the logit of P(positive | x)."""
        hidden = self._hidden(share)
        slope, intercept = fit_curve(self.scores, self.known, hidden, self.weight, usual_slope)
        return slope, intercept + self.listed_logit(share)

    def listed_logit(self, share: float) -> float:
        """What the listed rows add to the log odds: the log of all positives over hidden ones."""
        seen = self.listed_share
        return float(np.log1p(seen / (self._hidden(share) * (1 - seen))))

    def _hidden(self, share: float) -> float:
        seen, half_a_row = self.listed_share, 0.5 / (~self.known).sum()  # keeps the logits finite
        return float(np.clip((share - seen) / (1 - seen), half_a_row, 1 - half_a_row))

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


def hidden_share(
    scores: NDArray, known: NDArray, weight: NDArray | None = None, design_effect: float = 1
) -> tuple[float, float, float]:
    """The share of positives among the unlabeled rows, and the ends of its 95% interval.

    Above any cut in the score lie a share p of the known positives, and so of the hidden ones. If a
    share u of the unlabeled rows lies there too, at most u / p of those are positive, and exactly
    that if no negative scores so high. A high cut is purer but noisier, so the one with the least
    upper confidence bound is best (best bin estimation: Garg et al., 2021). As it may have won by
    luck, the estimate is a mean over the cuts that nearly tie with it.
    Rows count `design_effect` times less than independent ones would.
    """
    weight = np.ones(len(scores)) if weight is None else weight
    cuts = np.unique(scores[known])
    n_known, hits = _count_from(cuts, scores[known], weight[known], design_effect)
    n_others, others = _count_from(cuts, scores[~known], weight[~known], design_effect)
    # Each cut lies on a known positive, which is therefore no evidence: hence the added ones.
    ratios = (others + 1) / (n_others + 1) / (hits / (n_known + 1))
    most_others = betaincinv(others + 1, (n_others - others).clip(1e-9), 1 - RISK)
    bounds = most_others / betaincinv(hits, n_known - hits + 1, RISK).clip(1e-300)
    best = bounds.argmin()
    doubt = max(np.log(bounds[best] / ratios[best]), 1e-9)
    nearness = softmax(-np.log(bounds) / (constants.NEAR_TIE * doubt))

    # Negatives above the best cut raise its ratio, so the lower end also asks a purer cut.
    errors = np.sqrt(1 / hits - 1 / (n_known + 1) + 1 / (others + 1) - 1 / (n_others + 1))
    purer = np.abs(hits - hits[best] / 2).argmin()
    low = (ratios * np.exp(-Z * errors))[[best, purer]].min()
    share = min(nearness @ ratios, bounds[best], 1)
    return float(share), float(min(low, share)), float(min(bounds[best], 1))


def _count_from(
    cuts: NDArray, scores: NDArray, weight: NDArray, effect: float
) -> tuple[float, NDArray]:
    """How many rows there are, and at or above each cut. Uneven weights count for fewer (Kish)."""
    order = np.argsort(scores)
    weight = weight[order] * weight.sum() / (weight @ weight) / effect
    above = np.append(weight[::-1].cumsum()[::-1], 0)
    return float(above[0]), above[np.searchsorted(scores[order], cuts)]
