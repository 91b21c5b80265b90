"""Corrections to a model's logits z, learnt from labels:  scale · z + bias + features @ weights."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from weakly.models.logistic import log_loss

SPREADS = (0, 1, 2, 4, 8, 16)  # the logits that features may add, as standard deviations
MAX_EXAMPLES = 1000  # of labels and of known positives; the end model still gets them all
_BACKGROUND, _DIRECTIONS, _FOLDS = 1000, 300, 5
ANCHOR = 10  # the fewest labels that the first beliefs are worth, against rows that are not random
INERTIA = 2.0  # the log odds, before any label is seen, that no correction is needed
HOLD = 20  # labels for each known positive, where they are kept from moving the class balance
SHIFT_COST = 0.1  # the log-likelihood that each known positive must gain, to move it
_HOPELESS = 5.0  # a spread whose held-out log-likelihood trails by this ends the search
SCALE_SD, BIAS_SD = 0.5, 1.0


@dataclass(frozen=True)
class Correction:
    scale: float
    bias: NDArray
    weights: list[NDArray] = field(default_factory=list)  # columns × classes, for each view

    def __call__(self, logits: NDArray, *views: Any) -> NDArray:
        added = sum(view @ weights for view, weights in zip(views, self.weights, strict=False))
        return self.scale * logits + self.bias + added


def centred_logits(proba: NDArray) -> NDArray:
    logs = np.log(proba.clip(1e-7))
    return logs - logs.mean(axis=1, keepdims=True)


def calibrate(logits: NDArray, targets: NDArray) -> Correction:
    """The scale and bias that best predict `targets`, whose rows sum to their weights."""

    def cost(x: NDArray) -> tuple[float, NDArray]:
        loss, slopes = log_loss((1 + x[0]) * logits + x[1:], targets)
        return loss + 0.05 * x @ x, np.append(np.vdot(slopes, logits), slopes.sum(axis=0)) + 0.1 * x

    k = logits.shape[1]
    # The floor keeps a few unlucky held-out rows from turning the model around.
    bounds = [(-0.75, None), *[(None, None)] * k]
    x = minimize(cost, np.zeros(1 + k), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Correction(1 + float(x[0]), x[1:])


class _Examples(NamedTuple):
    """Labelled rows, known positives, and background rows that stand for the whole table."""

    logits: NDArray
    features: NDArray
    truth: NDArray  # one-hot on labelled rows, else zero
    listed: NDArray
    background: NDArray
    positive: int

    def take(self, mask: NDArray) -> "_Examples":
        return self._replace(**{name: getattr(self, name)[mask] for name in self._fields[:-1]})

    def loss(self, logits: NDArray, anchor: float = 0) -> tuple[float, NDArray]:
        """Minus the log-likelihood, and its derivative in each logit.

        A known positive is a draw from the table in proportion to p(x), its chance of being
        positive, so it has likelihood p(x) / mean(p). That says nothing of the overall level
        of p, which `anchor` ties to the first beliefs.
        """
        targets = self.truth.copy()
        if not self.background.any():
            return log_loss(logits, targets)
        targets[self.listed, self.positive] += 1
        targets[self.background] += (
            anchor * softmax(self.logits[self.background], axis=1) / self.background.sum()
        )
        loss, slopes = log_loss(logits, targets)
        logs = log_softmax(logits[self.background], axis=1)
        share = softmax(logs[:, self.positive])
        toward = np.eye(logits.shape[1])[self.positive] - np.exp(logs)
        slopes[self.background] += self.listed.sum() * share[:, None] * toward
        log_mean = np.logaddexp.reduce(logs[:, self.positive]) - np.log(len(logs))
        return loss + self.listed.sum() * log_mean, slopes

    def drift(self, logits: NDArray) -> tuple[float, NDArray]:
        """The divergence of the class balance from the first beliefs', and its derivative."""
        proba = softmax(logits, axis=1) * (self.background / self.background.sum())[:, None]
        first = softmax(self.logits[self.background], axis=1).mean(axis=0)
        ratio = first / proba.sum(axis=0).clip(1e-12)
        pull = (softmax(logits, axis=1) @ ratio)[:, None] - ratio
        return float(first @ np.log(ratio)), proba * pull


def _fit(examples: _Examples, spread: float, hold: float) -> Correction:
    """The likeliest correction under normal priors that are centred on changing nothing.

    The first beliefs' class balance is worth `hold` labels.
    """
    k = examples.logits.shape[1]
    width = examples.features.shape[1] if spread else 0
    features, anchor = examples.features[:, :width], max(ANCHOR, examples.listed.sum())

    def unpack(x: NDArray) -> Correction:
        weights = np.zeros((examples.features.shape[1], k))
        weights[:width] = spread * x[1 + k :].reshape(width, k)
        return Correction(1 + SCALE_SD * float(x[0]), BIAS_SD * x[1 : 1 + k], [weights])

    def cost(x: NDArray) -> tuple[float, NDArray]:
        logits = unpack(x)(examples.logits, examples.features)
        loss, slopes = examples.loss(logits, anchor)
        if hold:
            drift, pull = examples.drift(logits)
            loss, slopes = loss + hold * drift, slopes + hold * pull
        gradient = [
            [SCALE_SD * np.vdot(slopes, examples.logits)],
            BIAS_SD * slopes.sum(axis=0),
            spread * (features.T @ slopes).ravel(),
        ]
        return loss + x @ x / 2, np.concatenate(gradient) + x

    start, stop = np.zeros(1 + k + width * k), {"gtol": 1e-3, "maxiter": 200}
    return unpack(minimize(cost, start, jac=True, method="L-BFGS-B", options=stop).x)


def _folds(examples: _Examples) -> Iterator[tuple[_Examples, _Examples]]:
    """Training and test examples. Both have the background."""
    fold = np.where(examples.background, -1, np.arange(len(examples.logits)) % _FOLDS)
    for held in np.unique(fold[fold >= 0]):
        # The background would push down any direction that only held-out examples span.
        span = np.linalg.qr(examples.features[(fold != held) & ~examples.background].T).Q
        narrowed = examples._replace(features=examples.features @ span)
        yield narrowed.take(fold != held), narrowed.take((fold == held) | examples.background)


def _averaged(examples: _Examples) -> Correction:
    """No change and the fits at each spread, weighted by their held-out likelihood."""
    folds, k = list(_folds(examples)), examples.logits.shape[1]
    fits = [Correction(1.0, np.zeros(k), [np.zeros((examples.features.shape[1], k))])]
    losses = [sum(test.loss(test.logits)[0] for _, test in folds) - INERTIA]
    # Known positives always gain a little from a rarer class, so a shift must gain more than that.
    n = int(examples.listed.sum())
    for hold, cost in {HOLD * n: 0, 0: SHIFT_COST * n}.items():
        best = np.inf
        for spread in SPREADS:
            tried = ((_fit(train, spread, hold), test) for train, test in folds)
            loss = sum(test.loss(fit(test.logits, test.features))[0] for fit, test in tried)
            if loss > best + _HOPELESS:
                break
            best = min(best, loss)
            fits.append(_fit(examples, spread, hold))
            losses.append(loss + cost)
    trust = softmax(-np.array(losses))
    scale, bias, weights = (
        np.tensordot(trust, parts, 1) for parts in zip(*map(astuple, fits), strict=True)
    )
    return Correction(float(scale), bias, list(weights))


def learn_correction(
    logits: NDArray,
    views: Sequence[Any],
    y: NDArray,
    listed: NDArray,
    random: NDArray,
    positive: int | None,
    picked: bool = False,
) -> Correction:
    """Fit a correction at each of SPREADS, and average them by their held-out likelihood.

    `views` are matrices about the same rows, such as features and votes. `y` is negative where
    unknown, and `random` marks a uniform sample. The rows come in a shuffled order. Labels that
    were `picked` may all be of one odd sort, so like known positives they get a background.
    """
    labelled = np.flatnonzero(y >= 0)[:MAX_EXAMPLES]
    known = np.flatnonzero(listed & (y < 0))[:MAX_EXAMPLES]
    background = np.flatnonzero(random)[: _BACKGROUND if len(known) or picked else 0]
    rows, n_seen = np.concatenate([labelled, known, background]), len(labelled) + len(known)
    role = np.repeat([0, 1, 2], [len(labelled), len(known), len(background)])

    # The weights lie in the span of the examples, so a few hundred coordinates replace the columns.
    kernels = [_Kernel(view, rows[:n_seen], random) for view in views]
    similarity = np.sum([kernel.to(rows) for kernel in kernels], axis=0)
    sizes, directions = np.linalg.eigh(similarity[:n_seen])
    kept = np.flatnonzero(sizes > 1e-6)[-_DIRECTIONS:]
    basis = directions[:, kept] / np.sqrt(sizes[kept])

    truth = (y[rows, None] == np.arange(logits.shape[1])) & (role == 0)[:, None]
    examples = _Examples(
        logits[rows], similarity @ basis, truth * 1.0, role == 1, role == 2, positive or 0
    )
    fit = _averaged(examples)
    weights = [kernel.weights(basis @ fit.weights[0]) for kernel in kernels]
    shift = sum(kernel.mean @ each for kernel, each in zip(kernels, weights, strict=True))
    return Correction(fit.scale, fit.bias - shift, weights)


class _Kernel:
    """Inner products with the examples, centred, and scaled so that a typical row has length 1."""

    def __init__(self, view: Any, examples: NDArray, random: NDArray) -> None:
        self.view = view
        self.examples = view[examples].astype(float)
        table = view[random].astype(float)
        self.mean = np.asarray(table.mean(axis=0)).ravel()
        self.variance = max((table * table).sum() / table.shape[0] - self.mean @ self.mean, 1e-6)

    def to(self, rows: NDArray) -> NDArray:
        others = self.view[rows].astype(float)
        products = others @ self.examples.T
        products = products.toarray() if sparse.issparse(products) else products
        products -= (others @ self.mean)[:, None] + self.examples @ self.mean
        return (products + self.mean @ self.mean) / self.variance

    def weights(self, dual: NDArray) -> NDArray:
        return (self.examples.T @ dual - np.outer(self.mean, dual.sum(axis=0))) / self.variance
