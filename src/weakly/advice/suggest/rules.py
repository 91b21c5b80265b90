"""Rules worth adding: tests that reach rows with no vote, on whose class the model agrees."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.advice.data import EvaluationData, check_count
from weakly.advice.examples import Excerpt, excerpts
from weakly.advice.multilabel.data import Data, MultiLabelData, data_for
from weakly.advice.suggest import rejections
from weakly.advice.suggest.candidates import Candidates, Test, candidates
from weakly.advice.suggest.toml import as_toml
from weakly.base.errors import with_warnings
from weakly.base.metrics import exact_interval
from weakly.base.names import YES
from weakly.compute import progress
from weakly.estimator import TableClassifier
from weakly.rules import Rules

_PSEUDO_ROWS = 10  # typical rows added to a test's own, so that a rare one must be purer
_PSEUDO_LABELS = 4  # what the model's opinion of a test is worth beside true labels
_LEAST_LIFT = 0.6  # of the best test's
_LEAST_YES_LIFT = 0.2  # or a class that no row has would get its turn too
_REPEAT = 0.4  # multiplies a test's worth for each rule already picked for its class
_KEYWORDS = 5  # in a rule: one word seldom reaches many rows, and more are hard to review
_EXAMPLES = 3


class Figures(TypedDict):
    coverage: float
    newly_covered: int
    labelled: int  # its rows with a true label
    correct: int  # those of them that have its class


class Alternative(Figures):
    name: str  # a keyword, or a few words for a pattern or condition


class Example(Excerpt):
    index: int


class Suggestion(Figures):
    rule: dict[str, Any]
    estimated_precision: float
    precision_basis: str  # "labels", or "guess" where the model's opinion outweighs them
    precision_interval: list[float]  # at 95%, by the labels alone: 0 to 1 if there are none
    parts: list[Alternative]
    examples: list[Example]


class RuleSuggestions(TypedDict):
    rows: int
    uncovered: int
    rules: list[Suggestion]
    toml: str
    warnings: list[str]


class _Pick(NamedTuple):
    data: EvaluationData
    tests: list[Test]
    label: int  # a code among the classes of `data`
    name: Any  # of the class that the rule votes for
    turn: int  # the rules that `data` has had before
    worth: float


@with_warnings
def suggest_rules(
    model: TableClassifier,
    X: Any,
    n: int = 10,
    *,
    y: Any = None,
    rejected: Iterable[str] = (),
    votes: Any = None,
) -> RuleSuggestions:
    """Suggest rules for the rows that have no vote, best first.

    With several labels a row, the classes take turns, each for the rows with no vote on it.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
        Fitted.
    X : table
        A data frame or a path.
    n : int
        The most rules to suggest.
    y : array-like or str, optional
        True labels, null where unknown, or their column. The fit's labels are used in any case.
    rejected : list of str, optional
        Keywords, names of a suggestion's `parts`, or whole columns, never to suggest.
    votes : Votes, optional
        On the rows of `X`, for a model that was fitted with `votes`.

    Returns
    -------
    dict
        The rules as data and as "toml", with the keys that docs/advice.md lists.
    """
    check_count(n)
    return rules_to_add(data_for(model, X, y, votes), n, rejected)


def rules_to_add(data: Data, n: int, rejected: Iterable[str] = ()) -> RuleSuggestions:
    features = data.sample.rows.features
    progress.begin("Trying rules")
    tried = _without(candidates(features), [rejected] if isinstance(rejected, str) else rejected)
    multilabel = isinstance(data, MultiLabelData)
    names = data.classes if multilabel else [None]
    by_model = (_best(each, tried, name) for each, name in zip(data.members, names, strict=True))
    picks = heapq.merge(*by_model, key=lambda pick: (pick.turn, -pick.worth))
    taken = {each["rule"] for each in data.summary.rules or ()}
    classes = None if data.rules is not None or taken else data.classes
    suggestions = _checked(list(islice(picks, n)), taken)
    return RuleSuggestions(
        rows=data.table.height,
        uncovered=data.table.height - data.counts.covered,
        rules=suggestions,
        toml=as_toml(suggestions, classes, multilabel),
        warnings=[],
    )


def _without(tried: Candidates, rejected: Iterable[str]) -> Candidates:
    """A rejected word takes with it the pairs and patterns that hold it."""
    if not (refused := set(rejections.keys(rejected))):
        return tried
    titles = rejections.keys(test.title for test in tried.tests)
    columns = rejections.keys(test.column for test in tried.tests)

    def is_refused(test: Test, title: str, column: str) -> bool:
        phrase = title.removeprefix("starts ")
        held = () if test.key == "when" else (phrase, *phrase.split())
        return not refused.isdisjoint({title, column, *held})

    kept = np.flatnonzero(
        [not is_refused(*e) for e in zip(tried.tests, titles, columns, strict=True)]
    )
    return Candidates([tried.tests[j] for j in kept], tried.hits[:, kept])


def _precision(data: EvaluationData, hits: sparse.csc_array) -> NDArray:
    """Tests × classes: the model's opinion, in which copies count once, updated by the labels."""
    _, group, copies = np.unique(data.sample.hashes, return_inverse=True, return_counts=True)
    posterior, weight = data.posterior, 1 / copies[group] ** 0.5
    total = hits.T @ (posterior * weight[:, None]) + _PSEUDO_ROWS * posterior.mean(axis=0)
    opinion = total / total.sum(axis=1, keepdims=True)
    counts = hits.T @ (posterior * data.given.is_fair[:, None]) + _PSEUDO_LABELS * opinion
    return counts / counts.sum(axis=1, keepdims=True)


def _best(data: EvaluationData, tried: Candidates, only: Any) -> Iterator[_Pick]:
    """Each rule's tests and class, greedily by lift² × √(rows that are still uncovered).

    Lift is the part of the way from the class's share to 1 that the test's precision goes.
    If `data` is yes or no for the class `only`, all rules say yes.
    """
    tests, hits = tried
    if not tests:
        return
    precision, share = _precision(data, hits), data.posterior.mean(axis=0).clip(1e-6, 1 - 1e-6)
    label = (precision / np.sqrt(share)).argmax(axis=1)
    label = label if only is None else np.full_like(label, YES)
    lift = ((precision[np.arange(len(label)), label] - share[label]) / (1 - share[label])).clip(0)
    least = max(_LEAST_LIFT * lift.max(), 0 if only is None else _LEAST_YES_LIFT)
    lift[lift < least] = 0  # however many rows it reaches
    searched = np.array([test.column if test.key == "keywords" else None for test in tests], object)
    titles = np.array([test.title for test in tests], object)
    still_open, favour = (~data.sample.rows.covered).astype(np.float32), np.ones(len(share))

    def take(weight: NDArray, floor: float) -> tuple[int, float] | None:
        """Cover the rows of the best test, if its worth is above `floor`."""
        worth = weight * lift**2 * np.sqrt(hits.T @ still_open)
        if worth[best := int(worth.argmax())] <= floor:
            return None
        still_open[hits[:, [best]].indices] = 0
        lift[titles == titles[best]] = 0  # the same threshold, moved a little, is no news
        return best, worth[best] / weight[best]

    for turn in count():
        if (first := take(favour[label], 0)) is None:
            return
        best, worth = first
        picked, alike = [tests[best]], (label == label[best]) & (searched == searched[best])
        has_keywords = searched[best] is not None
        while has_keywords and len(picked) < _KEYWORDS and (more := take(alike, worth / 2)):
            picked.append(tests[more[0]])
        name = data.classes[label[best]] if only is None else only
        yield _Pick(data, picked, int(label[best]), name, turn, worth)
        favour[label[best]] *= _REPEAT


def _rule(tests: list[Test], name: str, label: Any) -> dict[str, Any]:
    """The keys of a [[rule]] table."""
    column, key, value, _ = tests[0]
    value = [test.value for test in tests] if key == "keywords" else value
    return {
        "name": name,
        "label": label,
        **({} if key == "when" else {"column": column}),
        key: value,
    }


def _new_name(title: str, taken: set[str]) -> str:
    """One that `rejections` takes for its title."""
    name = rejections.keys([title])[0].replace(" ", "_")
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _checked(picks: list[_Pick], taken: set[str]) -> list[Suggestion]:
    """The figures come from running each test as it is written, on the whole table."""
    if not picks:
        return []
    progress.begin("Checking rules")
    hits = _alone([test for pick in picks for test in pick.tests]).apply(picks[0].data.table)
    by_test = hits.matrix.tocsc()
    rows_of = iter(np.split(by_test.indices, by_test.indptr[1:-1]))
    found = (_suggestion(pick, [*islice(rows_of, len(pick.tests))], taken) for pick in picks)
    return list(filter(None, found))


def _alone(tests: list[Test]) -> Rules:
    """A rule for each test, only to find what it hits."""
    return Rules([_rule([test], str(j), 1) for j, test in enumerate(tests)], [0, 1])


def _suggestion(pick: _Pick, hit: list[NDArray], taken: set[str]) -> Suggestion | None:
    """`hit` has each test's rows. None if all of them have a vote."""
    data, tests, label = pick[:3]
    covered = np.concatenate(list(data.blocks.map(lambda rows: rows.covered)))
    sample, given, rows = data.sample.rows, data.given, np.unique(np.concatenate(hit))
    if covered[rows].all():
        return None

    def figures(rows: NDArray) -> Figures:
        labels = given.labels[given.is_fair & np.isin(sample.place, rows)]
        return Figures(
            coverage=len(rows) / data.table.height,
            newly_covered=int(np.sum(~covered[rows])),
            labelled=len(labels),
            correct=int(np.sum(labels == label)),
        )

    here, counted = np.isin(sample.place, rows), figures(rows)
    rule = _rule(tests, _new_name(tests[0].title, taken), pick.name)
    return Suggestion(
        rule=rule,
        **counted,
        estimated_precision=float(
            _precision(data, sparse.csc_array(here[:, None] * 1.0))[0, label]
        ),
        precision_basis="labels" if counted["labelled"] > _PSEUDO_LABELS else "guess",
        precision_interval=exact_interval(counted["correct"], counted["labelled"]),
        parts=[Alternative(name=t.title, **figures(at)) for t, at in zip(tests, hit, strict=True)],
        examples=_examples(data, rule, tests[0].column, np.flatnonzero(here)),
    )


def _examples(
    data: EvaluationData, rule: dict[str, Any], column: str, hit: NDArray
) -> list[Example]:
    """Of the rows with no vote, drawn at random, as the best would flatter the rule."""
    rows, shuffled = data.sample.rows, np.random.default_rng(0).permutation(hit)
    shown = shuffled[np.argsort(rows.covered[shuffled], kind="stable")[:_EXAMPLES]]
    (voter,) = Rules([rule | {"label": 1}], [0, 1]).voters.values()
    texts = excerpts(rows.features[shown], [column], voter.spans)
    return [
        Example(index=int(at), **text) for at, text in zip(rows.place[shown], texts, strict=True)
    ]
