"""The decision, and every figure that a fit reports: from the end model's out-of-fold scores."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base import constants, metrics
from weakly.base.errors import quoted
from weakly.base.names import UNKNOWN, YES
from weakly.compute.arrays import index_in
from weakly.dataset.known_rows import KnownRows, Origin
from weakly.dataset.rows import Rows
from weakly.dataset.sample import Sample
from weakly.positives import PUClassifier
from weakly.positives.blend import Blend
from weakly.positives.calibration import best_threshold
from weakly.positives.known import PositivesClassifier
from weakly.positives.posterior import SAMPLING_BY, SAMPLINGS
from weakly.predictor.decision import Decision
from weakly.predictor.summary import ClassShares
from weakly.training.diagnostics import checks
from weakly.training.diagnostics.listing import by_segment, recall_doubt
from weakly.training.end_model.labelled import EndModel
from weakly.training.sources import Combined
from weakly.training.stages.votes import LabelModelFit

STORED_CELLS = 20_000  # of random rows' out-of-fold probabilities, which the summary keeps
_FLAT = 0.05  # a range of probabilities


def choose_decision(
    fitted: EndModel, sample: Sample, positive: int | None, power: float
) -> Decision:
    """`positive` is the class to cut for the best F1, if there are two.

    Otherwise each class is weighted by its share to minus this `power`.
    """
    proba, model = fitted.out_of_fold.astype(float), fitted.model
    even = Decision(np.full(proba.shape[1], 1 / proba.shape[1]))
    if positive is not None and proba.shape[1] == 2 and sample.rows.listed.any():
        if isinstance(model, PUClassifier):
            return even.with_threshold(positive, model.threshold_)
        if not isinstance(model, PositivesClassifier):
            return even.with_threshold(positive, best_threshold(proba[:, positive], sample.weight))
    # Between the fewest errors and equal recall for every class, on the log scale.
    weights = sample.mean(proba).clip(1e-4) ** -power
    return Decision(weights / weights.sum())


def choose_cut(fitted: EndModel, sample: Sample, shares: ClassShares) -> Decision:
    """For one of several labels a row: the cut with the best expected F1, within reason."""
    proba, share = fitted.out_of_fold[:, YES].astype(float), shares.value[YES]
    cut = max(best_threshold(proba, sample.weight), constants.LEAST_CUT)
    # F1 would have a class on all rows if they can't be told apart, or if most rows have it.
    if np.ptp(proba) < _FLAT:
        cut = 0.5
    elif share > 0.5 and shares.basis != "guess":
        cut = max(cut, np.quantile(proba, 1 - share, weights=sample.weight, method="inverted_cdf"))
    return Decision(np.ones(2)).with_threshold(YES, cut)


def of_positives(
    sample: Sample, combined: Combined, shares: ClassShares, positive: int, is_picked: NDArray
) -> dict[str, Any]:
    """The fields of a `FitSummary` on the known positives."""
    rows, evidence = sample.rows, combined.evidence
    is_labelled = checks.random_labels(sample)
    by_labels = is_labelled & (sample.labels == positive)
    if evidence.is_stated:
        kind = "given"
    elif shares.basis == "labels" or (evidence.by_list is None and evidence.n_labels):
        kind = "estimate"
    elif evidence.by_list is not None:
        kind = "at most"
    else:
        return {}
    is_biased = evidence.by_list is None and by_labels.any()
    known = by_labels if is_biased else by_labels | (rows.listed & (sample.list_label > 0))
    if not known.any():
        return {}
    places = (rows.listed & ~rows.external).any(), (rows.listed & rows.external).any()
    found: dict[str, Any] = {
        "prior": float(shares.value[positive]),
        "prior_interval": tuple(shares.interval[positive].tolist()),
        "prior_kind": kind,
        "sampling": "the labels are a random sample of the rows"
        if is_biased
        else SAMPLINGS[places],
    }
    weights = known * rows.own_weight
    if listing := combined.list_scores and combined.list_scores.listing:
        propensity = listing.at_share(shares.value[positive])
        found |= {"propensity": propensity, "listing": by_segment(listing, propensity)}
        if not is_biased:
            # A positive stands for all that were as likely to be known, by the list or a label.
            by_label = sample.mean(is_labelled) * propensity.unlisted(rows.features)
            weights = weights / (propensity(rows.features) + by_label).clip(1e-9)
            found["listing_doubt"] = recall_doubt(listing, propensity, is_picked)
            found["sampling"] = SAMPLING_BY.format(quoted(propensity.columns))
    return found | {"recall_weights": weights[rows.is_known].astype(np.float32)}


def table_proba(proba: NDArray, sample: Sample) -> NDArray:
    """Of random rows, each drawn as often as its weight says."""
    n = min(sample.uniform.sum(), STORED_CELLS // proba.shape[1] + 1)
    weight = sample.rows.own_weight * sample.uniform
    return proba[sample.drawn(weight, n) if weight.any() else []].astype(np.float32)


def ranked(
    fitted: EndModel, sample: Sample, combined: Combined, positive: int, copies: NDArray
) -> dict[str, NDArray]:
    """The table's rows of unknown class, likeliest positives first. `copies` are known ones too."""
    rows, labeller, proba = sample.rows, combined.soft.labeller, fitted.out_of_fold
    chance = labeller.if_unlisted(np.log(proba.clip(1e-30), dtype=float), rows)[:, positive]
    is_known = rows.is_known | copies
    is_positive = np.where(rows.y == UNKNOWN, rows.listed, rows.y == positive)
    listed_hashes = sample.encoded.hashes[rows.listed]
    is_positive |= copies & np.isin(sample.encoded.hashes, listed_hashes)
    order = np.argsort(-chance, kind="stable")
    order = order[~is_known[order]]
    if isinstance(fitted.model, Blend):
        # A fold's model lacks a fifth of a short list. So the saved model sets the order, and each
        # place in it keeps its out-of-fold chance.
        logits, by_place = combined.soft.logits[order], chance[order]
        order = order[np.argsort(logits[:, 1 - positive] - logits[:, positive], kind="stable")]
        chance[order] = by_place
    return {
        "unlabeled_proba": np.where(is_known, is_positive, chance)[~rows.external],
        "ranking": order,
    }


def known_rows(proba: NDArray, sample: Sample) -> KnownRows:
    """Those of the sample come first. The end model learns from the others too."""
    rows, hashes, known = sample.rows, sample.encoded.hashes, sample.rows.is_known
    target = sample.target
    distinct, sizes = np.unique(hashes, return_counts=True)
    parts = [_entries(rows.take(known), hashes[known], proba[known], target.positive)]
    parts[0][-1][sample.labels[known] == UNKNOWN] = Origin.LIST
    told = (rows.y != UNKNOWN).sum(), rows.listed.sum(), rows.negative.sum()
    if told != (target.counts.labelled, target.counts.listed, target.counts.negatives):
        entries = partial(_unsampled, target.unsampled, proba.shape[1], target.positive)
        parts += filter(None, target.blocks.map(entries))
    hashes, places, proba, labels, origins = map(np.concatenate, zip(*parts, strict=True))
    is_repeated = np.isin(hashes, distinct[sizes > 1])
    return KnownRows(hashes, places, is_repeated, labels, origins, proba.astype(np.float32))


def _unsampled(
    unsampled: NDArray, n_classes: int, positive: int | None, rows: Rows
) -> list[NDArray]:
    places, hashes = unsampled
    at = index_in(rows.place, places.astype(rows.place.dtype))
    is_wanted = rows.is_known & (at >= 0)
    if not is_wanted.any():
        return []
    rows, hashes = rows.take(is_wanted), hashes[at[is_wanted]]
    return _entries(rows, hashes, np.full((len(hashes), n_classes), np.nan, np.float32), positive)


def _entries(rows: Rows, hashes: NDArray, proba: NDArray, positive: int | None) -> list[NDArray]:
    # A known negative is taken for the likeliest other class.
    other = np.where(np.arange(proba.shape[1]) == positive, -1, np.nan_to_num(proba)).argmax(axis=1)
    labels = np.select([rows.y != UNKNOWN, rows.listed], [rows.y, positive or 0], other)
    origins = np.select(
        [rows.y == UNKNOWN, rows.chosen], [Origin.LIST, Origin.ANSWER], Origin.LABEL
    )
    return [hashes, rows.place, proba, labels, origins]


def with_precisions(
    label_fit: LabelModelFit, proba: NDArray, sample: Sample
) -> list[dict[str, Any]]:
    """Each rule's summary, with the mean probability that its votes are right."""
    assert sample.rows.votes is not None
    schema, y = label_fit.logits.schema, sample.rows.y
    proba = np.where((y != UNKNOWN)[:, None], y[:, None] == np.arange(proba.shape[1]), proba)
    cast = sample.rows.votes.on(schema).matrix.tocoo()
    chance = proba[cast.row, schema.label[cast.col]]
    right = np.where(schema.against[cast.col], 1 - chance, chance)
    rule, weight, n = schema.rule[cast.col], sample.weight[cast.row], len(schema.names)
    estimates = map(
        metrics.ratio, np.bincount(rule, weight * right, n), np.bincount(rule, weight, n)
    )
    return [
        row | {"estimated_precision": p}
        for row, p in zip(label_fit.summary, estimates, strict=True)
    ]
