"""The class shares, their interval and its basis, from all that a fit was told.

The guess is the prior. Labels and answers update it through the model  softmax(a·z + b)  of a
row's class given its logits z. That holds however rows were picked, so long as it was not for their
class. A list then bounds its own class's share.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from weakly.base import constants
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.base.wording import SETTLING_ANSWERS
from weakly.dataset.sample import Sample
from weakly.models.calibration import CalibrationPosterior, bias_for_shares, margin, softened
from weakly.models.targets import softmax
from weakly.positives.posterior import Share, Z
from weakly.positives.scores import check_prior
from weakly.predictor.summary import ClassShares
from weakly.training.shares.guess import Guess
from weakly.training.soft_labels import with_chance

DRAWS, DRAWN_ROWS = 400, 1000  # from the posterior, and on which each draw's shares are taken
LOG_ODDS = np.linspace(-12, 12, 2401)  # of a share: the grid on which two beliefs are multiplied


class ShareEvidence(NamedTuple):
    """All that bears on the shares. A fit adds to it as its stages run."""

    balance: NDArray | None  # every class's share, as the user gave it
    prior: float | None  # the positive class's, likewise
    labels: NDArray  # of the rows that were not picked for their class; else UNKNOWN
    guess: Guess | None = None
    by_list: Share | None = None  # what a list says of the share of its class

    @classmethod
    def of(cls, sample: Sample) -> "ShareEvidence":
        """What the user stated. Of two classes, the share of positives gives the balance."""
        target = sample.target
        prior, balance, positive = target.prior, target.balance, target.positive
        if prior is None or positive is None:
            return cls(balance, None, sample.labels)
        check_prior(prior, sample.mean(sample.rows.listed))
        if balance is not None and abs(balance[positive] - prior) > 0.02:
            raise WeaklyError(
                f"prior is {prior:g}, but the class balance gives {balance[positive]:g}."
            )
        if len(target.classes) == 2:
            balance = np.where(np.arange(2) == positive, prior, 1 - prior).clip(1e-9)
        return cls(balance, prior, sample.labels)

    @property
    def is_stated(self) -> bool:
        return self.balance is not None or self.prior is not None

    @property
    def n_labels(self) -> int:
        return int((self.labels != UNKNOWN).sum())

    def basis(self, sample: Sample) -> str:
        if self.balance is not None:
            return "given"
        if self.n_labels >= SETTLING_ANSWERS or (sample.rows.y != UNKNOWN).all():
            return "labels"
        # Of more classes, a list says nothing of how the others divide the rest.
        is_listed = self.by_list is not None and len(sample.target.classes) == 2
        return "known positives" if is_listed else "guess"


def estimate_shares(evidence: ShareEvidence, logits: NDArray, sample: Sample) -> ClassShares:
    """`logits` only rank the rows, and must not have seen a row's own class."""
    if (balance := evidence.balance) is not None:
        return ClassShares(balance, np.column_stack([balance, balance]), "given")
    value, draws = _by_labels(evidence, logits, sample)
    code, told = sample.list_class, evidence.by_list
    if evidence.prior is not None:
        code, told = sample.target.positive, Share(*[evidence.prior] * 3)
    elif told is not None and evidence.n_labels:
        told = _product(Share(float(value[code]), *_interval(draws)[code]), told)
    elif told is not None and evidence.guess is not None:
        # A list's errors are mostly bias, so any share inside its interval is as likely as another.
        inside = float(np.clip(value[code], told.low, told.high))
        # But the guess at one of several labels is the rougher, and gets only half the say.
        told = told._replace(
            value=(inside + told.value) / 2 if sample.target.multilabel else inside
        )
    interval = _interval(draws)
    if told is not None and code is not None:
        value = with_chance(np.log(value.clip(1e-12))[None], code, np.array([told.value]))[0]
        among_others = _interval(with_chance(np.log(draws.clip(1e-12)), code, np.zeros(DRAWS)))
        interval = among_others * [1 - told.high, 1 - told.low]
        interval[code] = told.low, told.high
    interval = np.column_stack([interval[:, 0].clip(max=value), interval[:, 1].clip(min=value)])
    return ClassShares(value, interval, evidence.basis(sample))


def _by_labels(evidence: ShareEvidence, logits: NDArray, sample: Sample) -> tuple[NDArray, NDArray]:
    """The estimate from the guess and the labels, and draws from its posterior."""
    rows, n_classes = sample.rows, logits.shape[1]
    # Rows of known class count as they are, and the model speaks for the others.
    known = np.eye(n_classes)[rows.y] * (rows.y != UNKNOWN)[:, None]
    if (positive := sample.target.positive) is not None:
        on_list = (rows.listed | rows.negative) & (rows.y == UNKNOWN)
        known[on_list] = with_chance(logits[on_list], positive, rows.listed[on_list])
    counted, unknown = sample.mean(known), sample.weight * ~rows.is_known
    if not unknown.any():
        return counted, np.tile(counted, (DRAWS, 1))

    models = _models(evidence, logits, known, sample)
    odds = special.softmax([posterior.log_evidence for _, posterior in models])
    modes = [unknown @ softmax(posterior.mode(z)) / unknown.sum() for z, posterior in models]
    random, drawn, draws = np.random.default_rng(0), sample.drawn(unknown, DRAWN_ROWS), []
    for (z, posterior), mode, n in zip(models, modes, random.multinomial(DRAWS, odds), strict=True):
        # The drawn rows give only the change from the mode, so that their own noise cancels.
        at_mode = softmax(posterior.mode(z[drawn])).mean(axis=0).clip(1e-12)
        draws += [*(mode * posterior.drawn_means(z[drawn], n, random).clip(1e-12) / at_mode)]
    # Rows of one probability still differ by chance, which matters where few are left.
    n_rows, part = max(round(unknown.sum()), 1), unknown.sum() / sample.weight.sum()
    counts = random.multinomial(n_rows, draws / np.sum(draws, axis=1, keepdims=True))
    return counted + part * odds @ modes, counted + part * counts / n_rows


def _models(
    evidence: ShareEvidence, logits: NDArray, known: NDArray, sample: Sample
) -> list[tuple[NDArray, CalibrationPosterior]]:
    """Priors that are equally likely: the logits of each, and their calibration by the labels."""
    rows, n_classes = sample.rows, logits.shape[1]
    guess = evidence.guess or Guess(np.full(n_classes, 1 / n_classes), np.zeros(n_classes, bool))
    is_labelled = (evidence.labels != UNKNOWN) & ~rows.listed & ~rows.negative
    # A list takes its rows out of their class's share.
    is_left = is_labelled | (sample.list_label == 0)
    left = np.maximum(guess.value - sample.mean(known * ~is_left[:, None]), guess.value / 10) + 1e-9
    left /= left.sum()

    # Uneven weights count for fewer rows (Kish), and a few labels may all be flukes.
    weight = sample.weight[is_labelled]
    trust = 1 - constants.FLUKES / max(len(weight), constants.FLUKES)
    targets = known[is_labelled] * (trust * weight * weight.sum() / (weight @ weight or 1))[:, None]

    def at_guess(z: NDArray) -> NDArray:
        return z + bias_for_shares(z, left, sample.weight * is_left)

    def model(z: NDArray, scale_sd: float, bias_sd: Any) -> tuple[NDArray, CalibrationPosterior]:
        return z, CalibrationPosterior.of(z[is_labelled], targets, scale_sd, bias_sd, np.log(left))

    logits, stretch = at_guess(logits), 1.0
    if rows.chosen[is_labelled].any() and trust:
        # Answers on close calls alone can move the line between classes, but not far-off rows.
        # Nor can they tell the scale, so its prior narrows.
        stretch = max(1.0, constants.REACH * margin(logits) / max(margin(logits[is_labelled]), 0.1))
    soft, scale_sd = at_guess(stretch * softened(logits)), constants.SHARE_SCALE_SD / stretch**3
    sds = (np.where(guess.takes_rest, constants.REST_SD, sd) for sd in constants.SHARE_SDS)
    models = [model(soft, scale_sd, each) for each in sds]
    if evidence.guess is not None:  # labels that bear the sources out should change nothing
        models += 2 * [model(logits, *constants.SOUND_SDS)]
    return models


def _interval(draws: NDArray) -> NDArray:
    return np.quantile(draws, (0.025, 0.975), axis=0).T


def _product(*beliefs: Share) -> Share:
    """Of independent beliefs about one share, each normal in the log odds on either side."""
    log_density = np.zeros(len(LOG_ODDS))
    for belief in beliefs:
        value, low, high = special.logit(np.clip(belief, 1e-5, 1 - 1e-5))
        sd = np.where(value > LOG_ODDS, value - low, high - value).clip(0.01) / Z
        log_density -= ((LOG_ODDS - value) / sd) ** 2 / 2
    ends = np.interp((0.025, 0.975), special.softmax(log_density).cumsum(), LOG_ODDS)
    return Share(*special.expit([LOG_ODDS[log_density.argmax()], *ends]).tolist())
