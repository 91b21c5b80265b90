"""Warnings about what a fit was told and what it made, each with its remedy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from weakly.base.errors import warn
from weakly.base.metrics import effective_rows
from weakly.base.names import UNKNOWN
from weakly.base.wording import SETTLING_ANSWERS
from weakly.dataset.sample import Sample
from weakly.models.targets import softmax
from weakly.positives.posterior import Share
from weakly.tables import matching
from weakly.training.stages.lists import ListScores
from weakly.training.stages.votes import VoteLogits

LEVEL = 1e-3  # of the tests
LOW_COVERAGE, HIGH_COVERAGE = 0.2, 0.8
UNEVEN = 0.8  # the votes' effective number of classes, on a scale from one class to all
NEARLY_ALL = 0.95

_ASK = (
    "If you know the classes' shares, give them (--class-balance), "
    f"or answer some rows (--ask {SETTLING_ANSWERS})."
)


def check_guess(vote_logits: VoteLogits, sample: Sample) -> None:
    """Warns where shares that were guessed from the votes may be far off."""
    if vote_logits.is_stated or sample.target.votes_are_sampled:
        return
    classes, (logits, voted) = sample.target.classes, vote_logits(sample.rows)
    coverage, counts = sample.mean(voted), (sample.weight * voted) @ softmax(logits)
    if vote_logits.otherwise is not None:
        name = classes[vote_logits.otherwise]
        warn(
            f"No rule votes for {name!r}, so rows with no vote are taken to be mostly that, and "
            f"the rules as an incomplete list of the rest. {_ASK}"
        )
    elif coverage < LOW_COVERAGE:
        warn(
            f"The rules cover only {coverage:.1%} of the rows, and the rest are taken to have "
            f"much the same mix of classes. Add broader rules (weakly suggest rules). {_ASK}"
        )
    elif coverage < HIGH_COVERAGE and np.expm1(stats.entropy(counts)) < UNEVEN * (len(classes) - 1):
        warn(
            f"{classes[counts.argmin()]!r} gets {counts.min() / counts.sum():.1%} of the votes, "
            f"and is taken to be about as rare on the {1 - coverage:.0%} of rows with no vote. "
            f"Votes can't tell a rare class from one with narrow rules. {_ASK}"
        )


def random_labels(sample: Sample) -> NDArray:
    return (sample.labels != UNKNOWN) & ~sample.rows.chosen


def label_counts(sample: Sample, code: int) -> tuple[int, int]:
    """How many random labels are of this class, of how many. Uneven weights count for fewer (Kish).

    The weights matter even if the user gave none: a large table's sample favours listed rows.
    """
    weight = sample.weight * random_labels(sample)
    if weight.any():
        weight = weight * weight.sum() / (weight @ weight)
    return round(weight[sample.labels == code].sum()), round(weight.sum())


def is_list_biased(share: Share | None, list_scores: ListScores, sample: Sample) -> bool:
    """Whether random labels find more positives than the list allows, or others. Warns if so."""
    if share is None or not sample.rows.listed.any() or sample.list_class is None:
        return False
    scores = list_scores.fitted.out_of_fold
    found = random_labels(sample) & (sample.labels == sample.list_class)
    if not found.any():
        return False
    n_found, n_labels = label_counts(sample, sample.list_class)
    unlisted, listed = scores[found & ~sample.rows.listed], scores[sample.rows.listed]
    if (listing := list_scores.listing) is not None:  # only a bias that it doesn't allow for
        weight = listing.weights() * listing.known
        listed = scores[sample.drawn(weight, round(effective_rows(weight)))]
    p_more = stats.binom.sf(n_found - 1, n_labels, share.high)
    p_other = stats.mannwhitneyu(listed, unlisted, alternative="greater")[1] if len(unlisted) else 1
    if min(p_more, p_other) > LEVEL:
        return False
    why = "the positives among the random labels are unlike them"
    if p_more <= LEVEL:
        why = (
            f"by them at most {share.high:.1%} of the rows are positive, but "
            f"{n_found / n_labels:.1%} of the random labels are"
        )
    of_which = f" of {sample.target.classes[sample.list_class]!r}" * sample.target.multilabel
    warn(
        f"The known positives{of_which} are biased: {why}. The estimates follow the labels. "
        "Name all the columns on which listing depends, if you know them (--listed-by)."
    )
    return True


def check_dates(sample: Sample) -> None:
    """A list that was made some time ago lacks the latest rows, whatever their class."""
    rows = sample.rows
    for name in sample.encoded.encoder.kinds:
        is_date = rows.features[name].dtype in (pl.Date, pl.Datetime)
        if not is_date or name in sample.target.listed_by:
            continue
        if _is_list_uneven(sample, rows.features[name].dt.epoch("s").cast(pl.Float64).to_numpy()):
            warn(
                f"The date in {name!r} predicts which rows are known positives. If that is only "
                "because the list covers some of the time, the model will miss positives at other "
                "dates: say so (--listed-by) and name the column as the time (--time), or keep to "
                "the rows of the list's period."
            )


def check_list_times(sample: Sample, column: str) -> None:
    """The same for the time column, which is no feature, and so can mislead only the figures."""
    assert sample.rows.time is not None
    if not matching(column, sample.target.listed_by) and _is_list_uneven(sample, sample.rows.time):
        warn(
            f"The known positives are commoner at some times in {column!r} than at others. If that "
            "is because the list covers only some of the time, or lags, a period's precision may "
            "be far off: say so (--listed-by), or label random rows (--labels)."
        )


def _is_list_uneven(sample: Sample, when: NDArray) -> bool:
    listed = sample.rows.listed
    # One row of each group, as the others are no further evidence.
    firsts = np.unique(sample.group + listed, return_index=True)[1]
    firsts = firsts[~np.isnan(when[firsts]) & (sample.uniform | listed)[firsts]]
    known, others = (when[firsts[listed[firsts] == each]].astype(float) for each in (True, False))
    return bool(len(known) and len(others) and stats.ks_2samp(known, others).pvalue < LEVEL)


def copies_of_external(sample: Sample) -> NDArray:
    """The table's rows that external positives or negatives merely repeat. Warns of any."""
    rows, hashes = sample.rows, sample.encoded.hashes
    _, counts = np.unique(hashes[~rows.external], return_counts=True)
    by_chance = (counts[counts > 1].sum() + 1) / (counts.sum() + 1)
    n_copies = np.isin(hashes[rows.external], hashes[~rows.external]).sum()
    if stats.binom.sf(n_copies - 1, rows.external.sum(), by_chance) > LEVEL:
        return np.zeros(len(hashes), bool)
    warn(
        f"At least {n_copies:,} of the {rows.external.sum():,} further known rows are also rows of "
        "the table. Name the column that matches them (--id), or mark them in the table."
    )
    return ~rows.external & np.isin(hashes, hashes[rows.external])


def check_predictions(called: NDArray, expected: NDArray | None, classes: Sequence[Any]) -> None:
    """`called` is the share of rows that each class gets, and `expected` any known share."""
    top = int(called.argmax())
    is_expected = expected is not None and 1 - called[top] > (1 - expected[top]) / 4
    if called[top] >= NEARLY_ALL and not is_expected:
        rows = "every row" if called[top] > 1 - 1e-9 else f"{called[top]:.1%} of the rows"
        warn(
            f"The model predicts {classes[top]!r} on {rows}. If the other classes are not so rare, "
            "add rules or labels for them, and check that the features can tell them apart."
        )
