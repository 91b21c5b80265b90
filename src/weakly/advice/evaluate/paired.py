"""Whether one of two classifiers is better, on the same labelled rows."""

from collections import Counter
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import UNKNOWN, class_finder
from weakly.base.wording import p_value, percent, title

DRAWS = 4_000
LEVEL = 0.05
UNEVEN = 2  # where a class has this many times another's rows, accuracy hides the smaller one


class Measure(TypedDict):
    old: float
    new: float
    difference: float
    interval: list[float]  # of the difference, at 95%, by the paired bootstrap
    p: float  # two-sided, that the two models are interchangeable


class Paired(TypedDict):
    rows: int
    fixed: int
    broken: int
    measure: str  # the one that the verdict goes by
    better: str | None  # "old" or "new"
    accuracy: Measure
    balanced_accuracy: Measure
    macro_f1: Measure


def classes_of_either(old: list[Any], new: list[Any]) -> list[Any]:
    """The new model's, then any that only the old one has."""
    find = class_finder(new)
    dropped = [name for name in old if find(name) in (None, UNKNOWN)]
    if len(dropped) == len(old):
        raise WeaklyError(f"The models share no class: {quoted(old)} against {quoted(new)}.")
    return new + dropped


def paired(cells: dict[tuple[int, ...], int], n_classes: int, draws: int = DRAWS) -> Paired:
    """From the number of rows with each (true, old, new) class. −1 is no class, which is wrong.

    Accuracy has McNemar's exact test. The other measures have its generalisation, in which the two
    models' answers on each row are swapped at random.
    """
    keys = sorted(cells)  # so that the draws don't depend on how the table is cut into blocks
    (truth, old, new), counts = np.array(keys).T, np.array([cells[key] for key in keys])
    n, random = int(counts.sum()), np.random.default_rng(0)

    def gaps(kept: NDArray, swapped: NDArray) -> NDArray:
        """Measures × draws: the new model's less the old one's."""
        rows, twice = np.hstack([kept, swapped]), np.tile(truth, 2)
        after = _measures(rows, twice, np.append(new, old), n_classes)
        return after - _measures(rows, twice, np.append(old, new), n_classes)

    resampled = random.multinomial(n, counts / n, draws)
    intervals = np.quantile(gaps(resampled, 0 * resampled), [0.025, 0.975], axis=1).T
    before, after = (_measures(counts[None], truth, each, n_classes)[:, 0] for each in (old, new))
    swapped = random.binomial(counts, 0.5, (draws, len(counts)))
    as_far = np.abs(gaps(counts - swapped, swapped)) >= np.abs(after - before)[:, None] - 1e-12
    p = (1 + as_far.sum(axis=1)) / (1 + draws)
    fixed, broken = (int(counts[(old != new) & (each == truth)].sum()) for each in (new, old))
    p[0] = mcnemar_p(fixed, broken)
    accuracy, balanced, f1 = (
        Measure(
            old=float(a), new=float(b), difference=float(b - a), interval=ends.tolist(), p=float(c)
        )
        for a, b, ends, c in zip(before, after, intervals, p, strict=True)
    )
    sizes = np.bincount(truth, counts)
    is_uneven = sizes.max() >= UNEVEN * sizes[sizes > 0].min()
    lead = f1 if is_uneven else accuracy
    return Paired(
        rows=n,
        fixed=fixed,
        broken=broken,
        measure="macro_f1" if is_uneven else "accuracy",
        better=None if lead["p"] >= LEVEL else "new" if lead["difference"] > 0 else "old",
        accuracy=accuracy,
        balanced_accuracy=balanced,
        macro_f1=f1,
    )


def mcnemar_p(fixed: int, broken: int) -> float:
    """Exact and two-sided, from the rows that only the one or the other model gets right."""
    return min(1.0, 2 * float(stats.binom.cdf(min(fixed, broken), fixed + broken, 0.5)))


def macro_f1_p(truth: NDArray, first: NDArray, second: NDArray) -> float:
    """A quicker test, on fewer draws and at most 5,000 of the rows."""
    rows = np.random.default_rng(0).permutation(np.column_stack([truth, first, second]))[:5000]
    return paired(Counter(map(tuple, rows.tolist())), rows.max() + 1, 1000)["macro_f1"]["p"]


def _measures(counts: NDArray, truth: NDArray, said: NDArray, n_classes: int) -> NDArray:
    """Accuracy, balanced accuracy and macro F1, for each row of `counts` (draws × cells)."""

    def by_class(codes: NDArray, is_counted: NDArray) -> NDArray:
        at = np.flatnonzero(is_counted)
        return counts @ sparse.csr_array(
            (np.ones(len(at)), (at, codes[at])), (len(codes), n_classes)
        )

    hits, actual = by_class(truth, said == truth), by_class(truth, truth >= 0)
    either = actual + by_class(said, said >= 0)
    return np.array(
        [
            hits.sum(axis=1) / actual.sum(axis=1),
            (hits / actual.clip(1)).sum(axis=1) / (actual > 0).sum(axis=1),
            (2 * hits / either.clip(1)).sum(axis=1) / (either > 0).sum(axis=1),
        ]
    )


def verdict(test: Paired | None, n_rows: int, changed: int, left_out: int) -> list[str]:
    findings = []
    if test is not None:
        lead = test["macro_f1"] if test["measure"] == "macro_f1" else test["accuracy"]
        findings = [
            f"{finding(test['better'])}: {title(test['measure'])} goes from {percent(lead['old'])} "
            f"to {percent(lead['new'])} (p: {p_value(lead['p'])}).",
            f"Of {test['rows']:,} labelled rows, the new model fixes {test['fixed']:,} and breaks "
            f"{test['broken']:,}.",
        ]
    return framed(findings, test is not None, n_rows, changed, left_out)


def finding(better: str | None) -> str:
    return f"The {better} model is better" if better else "Neither is clearly better"


def framed(
    findings: list[str], is_tested: bool, n_rows: int, changed: int, left_out: int
) -> list[str]:
    """Between how much changed and what the test lacks."""
    said = [f"The models differ on {changed:,} of {n_rows:,} rows ({percent(changed / n_rows)})."]
    said += findings
    if left_out:
        said.append(f"{left_out:,} labelled rows are left out, as a fit was given their class.")
    if not is_tested and changed:
        said.append("To learn which is better, label random rows that neither fit was given.")
    return said
