"""Warnings about the rules, each with its remedy."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import binom

from weakly.base.errors import quoted, warn
from weakly.votes import Votes, VoteSchema

_ENOUGH = 20  # rows, before a share of them is worth a warning
_MOST = 5  # warnings of one sort


def check_rules(summary: pl.DataFrame, sample: Votes) -> None:
    names = sample.names
    if never := summary.filter(coverage=0)["rule"].to_list():
        warn(f"{_rules(never)} never voted. Check for a misspelling or too strict a test.")
    schema, matrix = sample.schema, sample.matrix.astype(np.float32)
    cast = matrix.sum(axis=0)
    if always := [names[j] for j in schema.rule[(cast >= 0.99 * len(sample)) & (cast >= _ENOUGH)]]:
        warn(
            f"{_rules(always)} cast the same vote on all rows or nearly, which tells nothing. "
            "Narrow the test, or set `otherwise` for a class that is the default."
        )
    _check_repeats(schema, matrix)
    _check_dissent(schema, matrix)


def _rules(names: Sequence[str]) -> str:
    return f"Rule {quoted(names)}" if len(names) == 1 else f"{len(names)} rules ({quoted(names)})"


def _check_repeats(schema: VoteSchema, matrix: sparse.csr_array) -> None:
    both = (matrix.T @ matrix).tocoo()
    support, rule = schema.voted_for, schema.rule
    said = np.where(support < 0, -1 - schema.label, support)
    same = (said[both.row] == said[both.col]) & (rule[both.row] < rule[both.col])
    shape = (len(schema.names),) * 2
    shared = sparse.csr_array(
        (both.data[same], (rule[both.row[same]], rule[both.col[same]])), shape
    )
    pairs, cast = shared.tocoo(), np.bincount(rule, matrix.sum(axis=0), len(schema.names))
    alike = pairs.data / (cast[pairs.row] + cast[pairs.col] - pairs.data)
    found = (alike >= 0.95) & (pairs.data >= 5)
    originals = dict(zip(pairs.col[found][::-1], pairs.row[found][::-1], strict=True))
    for copy, original in sorted(originals.items())[:_MOST]:
        warn(
            f"Rule {schema.names[copy]!r} repeats {schema.names[original]!r}: their votes are the "
            "same or nearly. Remove one, or give it something new to say."
        )


def _check_dissent(schema: VoteSchema, matrix: sparse.csr_array) -> None:
    """A vote is outvoted where, without it, its class has fewer votes than all others together."""
    support, cast = schema.voted_for, matrix.tocoo()
    rows, columns = (each[support[cast.col] >= 0] for each in (cast.row, cast.col))
    _, place, allies = np.unique(
        rows.astype(np.int64) * len(schema.classes) + support[columns],
        return_inverse=True,
        return_counts=True,
    )
    allies, others = allies[place] - 1, np.bincount(rows)[rows] - 1
    judged = np.bincount(schema.rule[columns], others >= 2, len(schema.names))
    alone = np.bincount(schema.rule[columns], (others >= 2) & (allies < others / 3), len(judged))
    share = alone / judged.clip(1)
    for j in np.argsort(-share, kind="stable")[:_MOST]:
        if judged[j] >= _ENOUGH and share[j] > 0.7:
            warn(
                f"Rule {schema.names[j]!r} contradicts the other rules on {share[j]:.0%} of the "
                "rows that it shares with two or more. Check its label and hits (weakly report)."
            )


def check_listed(votes: Votes, listed_rows: NDArray, random: NDArray, positive: int) -> None:
    """Known positives should meet the rules as do other rows that the rules call positive."""
    schema = votes.schema
    support = schema.voted_for
    hits = votes.matrix[:, support == positive].astype(np.float32)
    opposed = votes.matrix[:, (support != positive) & (support >= 0)].sum(axis=1)
    likely = hits.sum(axis=1) > opposed
    known, rest = hits[likely & listed_rows], hits[likely & random & ~listed_rows]
    n = known.shape[0]
    if n < _ENOUGH or rest.shape[0] < _ENOUGH:
        return
    seen, usual = known.sum(axis=0), rest.mean(axis=0).clip(1e-3, 1 - 1e-3)
    j = int(np.argmax(seen / n - usual))
    if seen[j] / n - usual[j] > 0.35 and binom.sf(seen[j] - 1, n, usual[j]) < 1e-3 / len(seen):
        name = schema.names[schema.rule[support == positive][j]]
        warn(
            f"The known positives look biased: rule {name!r} hits {seen[j] / n:.0%} of them, but "
            f"{usual[j]:.0%} of the other rows that the rules call positive. If they were found in "
            "one way, add positives found in others; if not, the other rules are often wrong."
        )
