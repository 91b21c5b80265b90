"""Given labels and known positives that are likely wrong, judged by models that never saw them."""

from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from weakly.advice.data import EvaluationData, check_count, check_remembered
from weakly.advice.examples import excerpts
from weakly.advice.labelling import with_votes
from weakly.base.errors import WeaklyError, warn, with_warnings
from weakly.base.names import UNKNOWN
from weakly.classifier import WeakClassifier
from weakly.compute import progress
from weakly.dataset.known_rows import Origin
from weakly.dataset.rows import Rows

_SURE = 0.75
_NOISE = 0.1  # the share of given classes that may be arbitrary without counting against the model
_LEAST_TRUST = 0.5  # or labels that are mostly wrong would silence it


class Fix(TypedDict):
    index: int
    in_table: bool  # else `index` is among the further positives
    text: str
    given: Any
    source: str
    probability: float  # of the given class
    rival: Any
    rival_probability: float


class FixSuggestions(TypedDict):
    checked: int
    disputed: int
    rows: list[Fix]
    warnings: list[str]


class _Judged(NamedTuple):
    place: NDArray
    given: NDArray
    source: NDArray
    proba: NDArray  # NaN where the fit has no out-of-fold opinion
    entry: NDArray  # among the fit's known rows, or -1


@with_warnings
def suggest_fixes(
    model: WeakClassifier,
    X: Any,
    n: int = 20,
    *,
    y: Any = None,
    positives: Any = None,
    pos_label: Any = None,
    id_column: str | None = None,
    votes: Any = None,
) -> FixSuggestions:
    """List the given labels and known positives that are most likely wrong, worst first.

    Parameters
    ----------
    model : WeakClassifier
        Fitted. It remembers the labels, answers and positives that it was given.
    X : table
        The fitted table, or another with `y` or `positives`.
    n : int
        How many rows to list.
    y : array-like or str, optional
        Further or corrected labels, null where unknown, or the name of their column.
    positives : array-like, str or table, optional
        Known positives, as for `evaluate`. Give again those that are no rows of `X`.
    pos_label : class, optional
        Their class, if the fit named none.
    id_column : str, optional
        Matches a table of positives to `X`.
    votes : Votes, optional
        On the rows of `X`, for a model that was fitted with `votes`.

    Returns
    -------
    dict
        Plain data, with the keys that docs/advice.md lists.
    """
    check_count(n)
    data = EvaluationData(model, X, y, votes, positives, id_column, pos_label)
    place, given, source, proba, _ = _judged(data)
    own = proba[np.arange(len(given)), given]
    others = np.where(np.arange(len(data.classes)) == given[:, None], -1, proba)
    worst, height = np.argsort(own, kind="stable")[:n], data.table.height
    texts = _texts(data, place[worst])
    rows = [
        Fix(
            index=int(place[row] - height * (place[row] >= height)),
            in_table=bool(place[row] < height),
            text=texts[place[row]],
            given=data.classes[given[row]],
            source=Origin(source[row]).name.lower(),
            probability=float(own[row]),
            rival=data.classes[others[row].argmax()],
            rival_probability=float(others[row].max()),
        )
        for row in worst
    ]
    disputed = int(_is_disputed(proba, given, data.summary.shares.value).sum())
    return FixSuggestions(checked=len(given), disputed=disputed, rows=rows, warnings=[])


def _is_disputed(proba: NDArray, given: NDArray, shares: NDArray) -> NDArray:
    """Where the model is sure of another class. To merely prefer one is mostly its own error.

    It is first made as unsure as the given classes show it should be. It must also be sure with
    even shares, or it would dispute a rare class just for being rare.
    """
    rows, usual = np.arange(len(given)), np.log(shares.clip(1e-4))
    evidence = np.log(proba.clip(1e-6)) - usual

    def cost(trust: float) -> float:
        own = softmax(usual + trust * evidence, axis=1)[rows, given]
        return -np.log((1 - _NOISE) * own + _NOISE / len(shares)).sum()

    trust = minimize_scalar(cost, bounds=(_LEAST_TRUST, 1)).x
    rivals = np.minimum(*(softmax(prior + trust * evidence, axis=1) for prior in (usual, 0)))
    rivals[rows, given] = 0
    return rivals.max(axis=1) > _SURE


def _judged(data: EvaluationData) -> _Judged:
    known = data.summary.known
    if len(known.hashes) > len(known.proba):
        raise WeaklyError("This model file is too old to say which labels look wrong. Fit again.")
    check_remembered(data.summary)
    progress.begin("Checking labels")
    # The fitted rows are most likely where they were. Only if not must every row be encoded.
    for everywhere in False, True:
        parts = data.with_external(partial(_judge, data, everywhere))
        found = _Judged(*map(np.concatenate, zip(*parts, strict=True)))
        missing = np.setdiff1d(np.arange(len(known.places)), found.entry)
        if (known.places[missing] >= data.summary.counts.in_table).all():
            break
    has_opinion = ~np.isnan(found.proba).any(axis=1)
    if not has_opinion.any():
        raise WeaklyError(
            "There is no label or known positive to check. Give the table that the model was "
            "fitted on, or pass --labels, --known or --positives."
        )
    if len(missing):
        warn(
            f"{len(missing):,} rows whose class the fit was given are not here, and so not "
            "checked. Give the fitted table, and any further positives (--positives)."
        )
    if not has_opinion.all():
        warn(f"{np.sum(~has_opinion):,} rows lay outside the fit's sample, and so are not checked.")
    return _Judged(*(each[has_opinion] for each in found))


def _judge(data: EvaluationData, everywhere: bool, rows: Rows) -> _Judged:
    known = data.summary.known
    wanted = everywhere | (rows.y != UNKNOWN) | rows.listed | np.isin(rows.place, known.places)
    rows, _, proba, _, entry = data.score(rows.take(wanted))
    given, source = np.full(len(entry), UNKNOWN), np.full(len(entry), Origin.LABEL)
    if data.positive is not None:
        given[rows.listed], source[rows.listed] = data.positive, Origin.LIST
    if (fitted := entry >= 0).any():
        at = entry[fitted]
        given[fitted], source[fitted] = known.labels[at], known.origins[at]
        proba[fitted] = known.proba[at]
    given = np.where(rows.y == UNKNOWN, given, rows.y)
    proba = with_votes(proba, data.summary.label_model, rows)
    return _Judged(*(each[given != UNKNOWN] for each in (rows.place, given, source, proba, entry)))


def _texts(data: EvaluationData, places: NDArray) -> dict[int, str]:
    def of_block(rows: Rows) -> dict[int, str]:
        here = np.isin(rows.place, places)
        texts = (each["text"] for each in excerpts(rows.features.filter(here)))
        return dict(zip(rows.place[here].tolist(), texts, strict=True))

    return {place: text for part in data.with_external(of_block) for place, text in part.items()}
