"""The class shares of a new table, from its scores alone (Saerens et al., 2002).

If each class's rows look as they did, only the prior has changed. With fitted shares π₀ and
probabilities p, a row's posterior under new shares π is  q ∝ p · π / π₀,  and the likeliest π is
the one that equals the mean of q.

That is only as good as π₀ and p. So it is solved again at either end of each fitted share's
interval, and of the logits' scale. The changes, and chance, add in quadrature.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

from weakly.base.metrics import effective_rows
from weakly.dataset.known_rows import Origin
from weakly.models.calibration import Calibration, bias_for_shares, centred_logits
from weakly.models.targets import softmax
from weakly.positives.posterior import Z
from weakly.predictor.drift.mixture import Mixture
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary

ASSUMPTION = "each class's rows look as they did in the fitted table"
BELIED = "the rows differ from the fitted ones in more than their class shares"
SCALE_SD = 0.3  # of the log of the logits' scale, before any known row has checked it
SHAPE_SD = 0.05  # added to that however many have, since a scale can't mend every curve
SEGMENT_SD = 0.4  # in logits: how far probabilities that are right overall are off in one segment
_LEVEL, _LEAST_ROWS, _LEAST_CHANGE = 0.01, 30, 0.05  # of the test for a shift
_LEAST_SHARE = 1e-5
_PRIOR_ROWS = 10  # known rows of each class that a fit with none is taken to be worth


class Shares(NamedTuple):
    value: NDArray
    interval: NDArray  # classes × 2, at 95%
    is_guess: bool = False  # if the table's features belie the assumption

    def reaching(self, shares: NDArray) -> "Shares":
        """With each interval stretched to hold these too."""
        low, high = self.interval.T
        return self._replace(
            interval=np.column_stack([low.clip(max=shares), high.clip(min=shares)])
        )


class _Fit(NamedTuple):
    """One account of the fitted table: its shares, and the calibration that goes with them."""

    shares: NDArray
    calibration: Calibration

    def likelihoods(self, logits: NDArray) -> NDArray:
        return softmax(self.calibration(logits)) / self.shares


@dataclass(frozen=True)
class PriorShift:
    """Estimates the shares of a table from `proba`, the scores of random rows of its `n_rows`."""

    best: _Fit
    ends: list[_Fit]  # at either end of the scale's interval, and then of each share's, if known
    n_fitted: int  # rows
    n_known: float = 0  # of the class that has the fewest
    mixture: Mixture | None = None

    @classmethod
    def of(cls, predictor: Predictor, summary: FitSummary) -> Self:
        shares, n_fitted = _normalised(summary.shares.value), summary.n_sampled
        n_fitted = n_fitted or summary.counts.in_table
        if summary.table_proba is None or not len(summary.table_proba):  # a version 1 file
            return cls(_Fit(shares, Calibration(1.0, 0 * shares)), [], n_fitted)
        logits = centred_logits(summary.table_proba.astype(float))
        # A calibrated model's mean probabilities are its shares, so any gap is the kept rows' luck.
        is_calibrated = predictor.calibration is not None
        luck = _normalised(softmax(logits).mean(axis=0)) / shares if is_calibrated else 1

        def fit(shares: NDArray, log_scale: float) -> _Fit:
            scaled = np.exp(log_scale) * logits
            bias = bias_for_shares(scaled, _normalised(shares * luck), np.ones(len(logits)))
            found = _normalised(_normalised(softmax(scaled + bias).mean(axis=0)) / luck)
            return _Fit(found, Calibration(np.exp(log_scale), bias))

        proba, labels, weights = _typical_rows(predictor, summary)
        known, own = centred_logits(proba.astype(float)), (np.arange(len(labels)), labels)

        def cost(log_scale: float) -> float:
            likelihoods = fit(shares, log_scale).likelihoods(known)[own].clip(1e-3)
            return (log_scale / SCALE_SD) ** 2 / 2 - weights @ np.log(likelihoods)

        found = optimize.minimize_scalar(cost, bounds=(-2, 2), options={"xatol": 0.01})
        curvature = (cost(found.x - 0.1) - 2 * found.fun + cost(found.x + 0.1)) / 0.1**2
        reach = Z * np.hypot(max(curvature, SCALE_SD**-2) ** -0.5, SHAPE_SD)
        ends = [fit(shares, found.x + each) for each in (-reach, reach)]
        for code in _free_classes(shares):
            ends += [fit(_with(shares, code, e), found.x) for e in summary.shares.interval[code]]
        n_known = np.bincount(labels, weights, len(shares)).min()
        mixture = summary.profile.mixture if summary.profile else None
        return cls(fit(shares, found.x), ends, n_fitted, n_known, mixture)

    def shares(self, proba: NDArray, residuals: NDArray, n_rows: int) -> Shares:
        """If the rows' features have changed too, the shares lie between two accounts.

        Were the rows picked for their features alone, their probabilities would hold as they are.
        """
        shifted = self._shifted(proba, n_rows)
        if self.mixture is None or self.mixture.explains(residuals):
            return shifted
        as_they_are = self.posterior(proba, self.best.shares).mean(axis=0)
        low, high = special.expit(np.add.outer([-SEGMENT_SD, SEGMENT_SD], log_odds(as_they_are)))
        value = (shifted.value + as_they_are) / 2
        return shifted.reaching(low).reaching(high)._replace(value=value, is_guess=True)

    def _shifted(self, proba: NDArray, n_rows: int) -> Shares:
        logits, value = centred_logits(proba), self.likeliest(proba)
        if not self.ends:
            return Shares(value, np.tile([0.0, 1.0], (len(value), 1)))
        ends = [_likeliest(each.likelihoods(logits), each.shares, value) for each in self.ends]
        # n known rows can't rule out that one in n of their class looks like another.
        slack = Z * (value - self.best.shares) / (self.n_known + _PRIOR_ROWS)
        ends += [value - slack, value + slack]
        # Chance moves the mean of q, and the estimate moves further as q follows it. That is taken
        # with one more row of each class, so that the interval holds for a class that seems absent.
        likelihoods = self.best.likelihoods(logits)
        inside = _likeliest(likelihoods, np.ones(len(value)), self.best.shares)
        q = np.vstack([_posterior(likelihoods, inside), np.eye(len(value))])
        gain = q.sum(axis=0)[:, None] * np.linalg.inv(q.T @ q)
        variance = np.diag(gain @ _luck(q) @ gain.T) * (1 / len(proba) + 1 / self.n_fitted)
        return _around(value, ends, variance + _unseen(value, len(proba), n_rows))

    def of_parts(self, table: NDArray, of_table: Shares) -> Callable[[NDArray, int], Shares]:
        """Gives the shares of rows that were picked for their features from a `table` of scores.

        Their probabilities hold as they are, once those allow for the whole table's shares.
        """
        whole, moves = of_table.value, []
        logits = log_odds(self.posterior(table, whole))
        for code in _free_classes(whole):
            shifts = [_shift_to(end, logits[:, code]) for end in of_table.interval[code]]
            shifts += [-Z * SEGMENT_SD, Z * SEGMENT_SD]
            moves += [np.exp(each * (np.arange(len(whole)) == code)) for each in shifts]

        def shares(proba: NDArray, n_rows: int) -> Shares:
            q, logits = self.posterior(proba, whole), centred_logits(proba)
            scaled = [(each.likelihoods(logits), _normalised(whole)) for each in self.ends[:2]]
            ends = [_posterior(*each).mean(axis=0) for each in scaled + [(q, by) for by in moves]]
            value, n = q.mean(axis=0), len(q)
            variance = np.diag(_luck(q)) / n + _unseen(value, n, n_rows)
            return _around(value, ends, variance)

        return shares

    def likeliest(self, proba: NDArray) -> NDArray:
        prior = self.best.shares
        return _likeliest(self.best.likelihoods(centred_logits(proba)), prior, prior)

    def posterior(self, proba: NDArray, shares: NDArray) -> NDArray:
        return _posterior(self.best.likelihoods(centred_logits(proba)), _normalised(shares))


def has_shifted(summary: FitSummary, proba: NDArray, n_models: int) -> bool:
    """Whether some class's mean probability is beyond chance, and far enough to matter.

    The models that are tested on one table share the level, as each one's classes do.
    """
    if (fitted := summary.table_proba) is None or min(len(proba), len(fitted)) < _LEAST_ROWS:
        return False
    before, both = fitted.mean(axis=0, dtype=float), np.vstack([fitted, proba])
    error = both.std(axis=0) * np.sqrt(1 / len(fitted) + 1 / len(proba))
    by_chance = stats.norm.isf(_LEVEL / 2 / (len(before) - 1) / n_models) * error
    least = np.maximum(by_chance, _LEAST_CHANGE * np.minimum(before, 1 - before))
    return bool((np.abs(proba.mean(axis=0) - before) > least).any())


def log_odds(shares: NDArray) -> NDArray:
    return special.logit(np.clip(shares, _LEAST_SHARE, 1 - _LEAST_SHARE))


def _shift_to(share: float, logits: NDArray) -> float:
    """What to add to log odds so that their mean probability is `share`."""
    wanted = np.clip(share, _LEAST_SHARE, 1 - _LEAST_SHARE)
    return optimize.brentq(lambda b: special.expit(logits + b).mean() - wanted, -30, 30, xtol=1e-3)


def _free_classes(shares: NDArray) -> range:
    """Of two classes, one's share gives the other's."""
    return range(len(shares) if len(shares) > 2 else 1)


def _typical_rows(predictor: Predictor, summary: FitSummary) -> tuple[NDArray, NDArray, NDArray]:
    """The known rows that stand for their class: out-of-fold scores, classes and weights."""
    known = summary.known
    weights = (known.origins == Origin.LABEL).astype(float)
    if (listed := summary.recall_weights) is not None:
        weights[known.labels == predictor.classes.tolist().index(summary.pos_label)] = 0
        weights[: len(listed)] += listed / listed.sum() * effective_rows(listed)
    usable = (weights > 0) & ~np.isnan(known.proba).any(axis=1)
    return known.proba[usable], known.labels[usable], weights[usable]


def _likeliest(likelihoods: NDArray, prior: NDArray, shares: NDArray) -> NDArray:
    """By Newton's method from `shares`, as EM crawls where classes overlap.

    `prior` holds the rows, or parts of a row, that are added to each class to keep it above 0.
    """
    for _ in range(200):
        q = _posterior(likelihoods, shares)
        gradient = q.sum(axis=0) + prior - (len(q) + prior.sum()) * shares
        step = np.linalg.solve(q.T @ q + np.diag(prior), gradient)  # as a part of each share
        if gradient @ step < 1e-6:
            break
        shares = shares * (1 + step / max(1, -step.min() / 0.9))
        shares /= shares.sum()
    return shares


def _posterior(likelihoods: NDArray, shares: NDArray) -> NDArray:
    return likelihoods * shares / (likelihoods @ shares)[:, None]


def _luck(q: NDArray) -> NDArray:
    """The covariance of a row's class, given its probabilities."""
    return np.diag(q.mean(axis=0)) - q.T @ q / len(q)


def _unseen(shares: NDArray, n_scored: int, n_rows: int) -> NDArray:
    """The variance that comes of scoring only some rows, and that of half a row either way."""
    return shares * (1 - shares) * max(1 / n_scored - 1 / n_rows, 0) + (0.5 / n_scored) ** 2


def _around(value: NDArray, ends: list[NDArray], variance: NDArray) -> Shares:
    gaps, chance = np.array(ends) - value, Z**2 * variance.clip(0)
    down, up = (np.sqrt((np.maximum(s * gaps, 0) ** 2).sum(axis=0) + chance) for s in (-1, 1))
    return Shares(value, np.column_stack([value - down, value + up]).clip(0, 1))


def _with(shares: NDArray, code: int, share: float) -> NDArray:
    """One class's share changed, and the others in proportion."""
    others = _normalised(np.delete(shares, code))
    return _normalised(np.insert(others * (1 - share), code, share))


def _normalised(shares: NDArray) -> NDArray:
    shares = shares.clip(_LEAST_SHARE)
    return shares / shares.sum()
