"""Rules worth adding: tests that reach rows with no vote, on whose class the model agrees."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly import progress
from weakly.advice.candidates import Test, candidates
from weakly.advice.data import EvaluationData, ScoredRows, check_count
from weakly.advice.examples import excerpts
from weakly.advice.toml import as_toml
from weakly.classifier import WeakClassifier
from weakly.rules import Rules
from weakly.votes import Votes

_DOUBT = 10  # typical rows added to a test's own, so that a rare one must be purer
_REPEAT = 0.4  # multiplies a test's worth for each rule already picked for its class
_KEYWORDS = 5  # in a rule: one word seldom reaches many rows, and more are hard to review
_EXAMPLES = 3


def suggest_rules(
    model: WeakClassifier, X: Any, n: int = 10, *, votes: Any = None
) -> dict[str, Any]:
    """Up to `n` rules for rows of `X` that have no vote, best first, as data and as "toml".

    `votes` is for a model that was fitted with them. docs/advice.md lists the keys of the result.
    """
    check_count(n)
    return rules_to_add(EvaluationData(model, X, votes=votes), n)


def rules_to_add(data: EvaluationData, n: int) -> dict[str, Any]:
    sample = data.sample
    progress.begin("Trying rules")
    belief, (tests, hits) = data.posterior, candidates(sample.rows.features)
    taken = set(data.model.rule_names)
    picks = list(_best(tests, hits, belief, ~sample.rows.covered, n))
    rules = [_rule(test, data.classes[label], taken) for test, label in picks]
    suggestions = _tried(rules, [test for test, _ in picks], data, sample, belief)
    header = data.classes if data.summary.label_model is None else None
    return {
        "rows": data.table.height,
        "uncovered": data.table.height - data.counts.covered,
        "rules": suggestions,
        "toml": as_toml(suggestions, header),
    }


def _precision(hits: sparse.csc_array, belief: NDArray) -> NDArray:
    """Tests × classes."""
    return (hits.T @ belief + _DOUBT * belief.mean(axis=0)) / (hits.sum(axis=0)[:, None] + _DOUBT)


def _best(
    tests: list[Test], hits: sparse.csc_array, belief: NDArray, uncovered: NDArray, n: int
) -> Iterator[tuple[Test, int]]:
    """Tests and their classes, greedily by lift² × √(rows that are still uncovered).

    Lift is the part of the way from the class's share to 1 that the test's precision goes.
    """
    if not tests:
        return
    precision, share = _precision(hits, belief), belief.mean(axis=0).clip(1e-6, 1 - 1e-6)
    label = (precision / np.sqrt(share)).argmax(axis=1)
    lift = (precision[np.arange(len(label)), label] - share[label]) / (1 - share[label])
    searched = np.array([f"in {test.column}" * (test.key == "keywords") for test in tests])
    still_open, favour = uncovered.astype(np.float32), np.ones(len(share))

    def take(weight: NDArray, floor: float) -> tuple[int, float] | None:
        """Cover the rows of the best test, if its worth is above `floor`."""
        worth = weight * lift.clip(0) ** 2 * np.sqrt(hits.T @ still_open)
        if worth[best := int(worth.argmax())] <= floor:
            return None
        still_open[hits[:, [best]].indices] = 0
        return best, worth[best] / weight[best]

    for _ in range(n):
        if (first := take(favour[label], 0)) is None:
            return
        best, worth = first
        test, alike = tests[best], (label == label[best]) & (searched == searched[best])
        while searched[best] and len(test.value) < _KEYWORDS and (more := take(alike, worth / 2)):
            test = test._replace(value=test.value + tests[more[0]].value)
        yield test, int(label[best])
        favour[label[best]] *= _REPEAT


def _rule(test: Test, label: Any, taken: set[str]) -> dict[str, Any]:
    """The keys of a [[rule]] table. Its name joins `taken`."""
    stem = re.sub(r"\W+", "_", test.title.lower())[:40].strip("_") or "symbol"
    name = next(each for n in count(1) if (each := stem + f"_{n}" * (n > 1)) not in taken)
    taken.add(name)
    column = {} if test.key == "when" else {"column": test.column}
    return {"name": name, "label": label, **column, test.key: test.value}


def _tried(
    rules: list[dict[str, Any]],
    tests: list[Test],
    data: EvaluationData,
    sample: ScoredRows,
    belief: NDArray,
) -> list[dict[str, Any]]:
    """The figures come from running the rules as they are written, on the whole table."""
    if not rules:
        return []
    progress.begin("Checking rules")
    hits = _hits(Rules(rules, data.classes).apply(data.table))
    still_open = ~np.concatenate(list(data.blocks.map(lambda rows: rows.covered)))
    in_sample = hits[sample.rows.place]
    precision, found = _precision(in_sample, belief), []
    for j, (rule, test) in enumerate(zip(rules, tests, strict=True)):
        rows, here = hits[:, [j]].indices, in_sample[:, [j]].indices
        if not (newly := int(still_open[rows].sum())):
            continue
        # Drawn at random, as the best would flatter the rule.
        shuffled = np.random.default_rng(0).permutation(here)
        shown = shuffled[np.argsort(sample.rows.covered[shuffled], kind="stable")[:_EXAMPLES]]
        words = test.value if test.key == "keywords" else ()
        texts = excerpts(sample.rows.features[shown], [test.column], words)
        examples = zip(sample.rows.place[shown].tolist(), texts, strict=True)
        found.append(
            {
                "rule": rule,
                "coverage": len(rows) / data.table.height,
                "newly_covered": newly,
                "estimated_precision": float(precision[j, data.classes.index(rule["label"])]),
                "examples": [{"index": index, "text": text} for index, text in examples],
            }
        )
    return found


def _hits(votes: Votes) -> sparse.csc_array:
    """Rows × rules, as each of these rules can say one thing."""
    return sparse.csc_array(votes.matrix, dtype=np.float32)
