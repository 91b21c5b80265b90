"""Given labels and known positives that are likely wrong, judged by models that never saw them."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from weakly.advice.data import EvaluationData, ScoredRows, check_count, check_remembered
from weakly.advice.examples import excerpts
from weakly.advice.labelling import with_votes
from weakly.advice.multilabel.data import Data, MultiLabelData, data_for
from weakly.base.errors import WeaklyError, warn, with_warnings
from weakly.base.names import UNKNOWN, YES
from weakly.compute import progress
from weakly.dataset.known_rows import Origin
from weakly.dataset.rows import Rows
from weakly.estimator import TableClassifier
from weakly.models.targets import as_pair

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


# With several labels a row: a class that the row's `given` ones are "missing", or have as "extra".
ClassFix = TypedDict(
    "ClassFix",
    {
        "index": int,
        "in_table": bool,
        "text": str,
        "given": list[Any],
        "source": str,
        "class": Any,
        "problem": str,
        "probability": float,  # that the row has the class
    },
)


class FixSuggestions(TypedDict):
    checked: int  # this and `disputed` count rows
    disputed: int
    rows: list[Fix] | list[ClassFix]
    warnings: list[str]


class _Judged(NamedTuple):
    place: NDArray
    given: NDArray
    source: NDArray
    proba: NDArray  # NaN where the fit has no out-of-fold opinion
    entry: NDArray  # among the fit's known rows, or -1


@with_warnings
def suggest_fixes(
    model: TableClassifier,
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

    With several labels a row, each entry is a class that a row is missing, or has in excess.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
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
    data = data_for(model, X, y, votes, positives, id_column, pos_label)
    return _of_one_label(data, n) if isinstance(data, EvaluationData) else _of_several(data, n)


def _of_one_label(data: EvaluationData, n: int) -> FixSuggestions:
    ((place, given, source, proba, _),) = _judged(data, [data])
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
    disputed = int(np.sum(_dispute(proba, given, data.summary.shares.value) > _SURE))
    return FixSuggestions(checked=len(given), disputed=disputed, rows=rows, warnings=[])


def _of_several(data: MultiLabelData, n: int) -> FixSuggestions:
    members, height = data.members, data.table.height
    judged = _judged(data, members)
    place, given, source, proba, _ = map(np.concatenate, zip(*judged, strict=True))
    code = np.repeat(np.arange(len(members)), [len(each.place) for each in judged])
    # By probability alone, the worst would all be rows that rightly have a rare class.
    shares = (each.summary.shares.value for each in members)
    dispute = np.concatenate(
        [_dispute(j.proba, j.given, s) for j, s in zip(judged, shares, strict=True)]
    )
    row = np.where(place < height, place, place + code * (place.max() + 1))  # lists are apart
    worst = np.argsort(-dispute, kind="stable")[:n]
    texts = {c: _texts(members[c], place[worst][code[worst] == c]) for c in set(code[worst])}
    rows: list[ClassFix] = [
        {
            "index": int(place[at] - height * (place[at] >= height)),
            "in_table": bool(place[at] < height),
            "text": texts[code[at]][place[at]],
            "given": [data.classes[c] for c in code[(row == row[at]) & (given == YES)]],
            "source": Origin(source[at]).name.lower(),
            "class": data.classes[code[at]],
            "problem": "extra" if given[at] == YES else "missing",
            "probability": float(proba[at, YES]),
        }
        for at in worst
    ]
    checked, disputed = (len(np.unique(each)) for each in (row, row[dispute > _SURE]))
    return FixSuggestions(checked=checked, disputed=disputed, rows=rows, warnings=[])


def _dispute(proba: NDArray, given: NDArray, shares: NDArray) -> NDArray:
    """How sure the model is of another class. To merely prefer one is mostly its own error.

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
    return rivals.max(axis=1)


def _judged(data: Data, members: list[EvaluationData]) -> list[_Judged]:
    summaries = [each.summary for each in members]
    for summary in summaries:
        if len(summary.known.hashes) > len(summary.known.proba):
            raise WeaklyError(
                "This model file is too old to say which labels look wrong. Fit again."
            )
        check_remembered(summary)
    progress.begin("Checking labels")
    # The fitted rows are most likely where they were. Only if not must every row be encoded.
    for places in np.concatenate([each.known.places for each in summaries]), None:
        found = _scan(data, members, places)
        lost = (
            np.delete(s.known.places, f.entry[f.entry >= 0])
            for s, f in zip(summaries, found, strict=True)
        )
        missing = np.unique(np.concatenate([*lost]))
        if (missing >= data.summary.counts.in_table).all():
            break
    unscored = [np.isnan(each.proba).any(axis=1) for each in found]
    if all(each.all() for each in unscored):
        raise WeaklyError(
            "There is no label or known positive to check. Give the table that the model was "
            "fitted on, or pass --labels, --known or --positives."
        )
    if len(missing):
        warn(
            f"{len(missing):,} rows whose class the fit was given are not here, and so not "
            "checked. Give the fitted table, and any further positives (--positives)."
        )
    pairs = list(zip(found, unscored, strict=True))
    if outside := {place for each, out in pairs for place in each.place[out]}:
        warn(f"{len(outside):,} rows lay outside the fit's sample, and so are not checked.")
    return [_Judged(*(values[~out] for values in each)) for each, out in pairs]


def _scan(data: Data, members: list[EvaluationData], places: NDArray | None) -> list[_Judged]:
    """Each member's view of the known rows and of those at `places`, or else of all rows."""

    def of_block(rows: Rows) -> list[_Judged]:
        if places is not None:
            rows = rows.take(rows.of_any_class().is_known | np.isin(rows.place, places))
        scored = (
            [data.score(rows)]
            if isinstance(data, EvaluationData)
            else _by_class(data, members, rows)
        )
        return list(map(_judge, members, scored))

    found = []
    for each, parts in zip(members, zip(*data.blocks.map(of_block), strict=True), strict=True):
        further = (
            [] if each.external is None else each.with_external(partial(_judge_external, each))
        )
        found.append(_Judged(*map(np.concatenate, zip(*parts, *further, strict=True))))
    return found


def _by_class(
    data: MultiLabelData, members: list[EvaluationData], rows: Rows
) -> Iterator[ScoredRows]:
    """The rows are encoded once for all."""
    X, proba = data.predictor.score(rows.features)
    hashes = data.predictor.encoder.hashes(X)
    for code, each in enumerate(members):
        own = rows.of_class(code, each.classes if each.has_votes else None)
        entry = each.summary.known.find(hashes, rows.place)
        yield ScoredRows(own, X, as_pair(proba[:, code]), hashes, entry)


def _judge_external(data: EvaluationData, rows: Rows) -> _Judged:
    return _judge(data, data.score(rows.take(rows.external)))


def _judge(data: EvaluationData, scored: ScoredRows) -> _Judged:
    known, (rows, _, proba, _, entry) = data.summary.known, scored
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
