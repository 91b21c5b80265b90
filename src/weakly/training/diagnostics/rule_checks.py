"""Warnings about the rules, each with its remedy."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import binom

from weakly.base.errors import quoted, warn
from weakly.base.names import UNKNOWN
from weakly.votes import Votes, VoteSchema

_ENOUGH = 20  # rows, before a share of them is worth a warning
_MOST = 5  # warnings of one sort
_OUTVOTED = 0.7  # the share of a rule's votes, past which that is worth a warning


def check_coverage(summary: pl.DataFrame, sample: Votes) -> None:
    names = sample.names
    if never := summary.filter(coverage=0)["rule"].to_list():
        warn(f"{_rules(never)} never voted. Check for a misspelling or too strict a test.")
    schema = sample.schema
    cast = sample.counts() * ~(schema.against & schema.multilabel)  # nearly all lack a rare class
    if always := [names[j] for j in schema.rule[(cast >= 0.99 * len(sample)) & (cast >= _ENOUGH)]]:
        warn(
            f"{_rules(always)} cast the same vote on all rows or nearly, which tells nothing. "
            "Narrow the test, or set `otherwise` for a class that is the default."
        )


def check_agreement(sample: Votes, labels: NDArray) -> None:
    if len(sample.names) > 1:
        matrix = sample.matrix.astype(np.float32)
        _check_repeats(sample.schema, matrix)
        _check_dissent(sample.schema, matrix, labels)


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


def _check_dissent(schema: VoteSchema, matrix: sparse.csr_array, labels: NDArray) -> None:
    """A vote is outvoted where two or more other rules vote, and under a third for its class."""
    support, cast, n = schema.voted_for, matrix.tocoo(), len(schema.names)
    rows, columns = (each[support[cast.col] >= 0] for each in (cast.row, cast.col))
    rule, said = schema.rule[columns], support[columns]
    if not len(rows):
        return
    shape = len(labels), len(schema.classes)
    tally = sparse.csr_array((np.ones(len(rows)), (rows, said)), shape)
    allies, others = tally[rows, said] - 1, tally.sum(axis=1)[rows] - 1
    judged = np.bincount(rule, others >= 2, n)
    share = np.bincount(rule, (others >= 2) & (allies < others / 3), n) / judged.clip(1)
    # True labels outrank the other rules.
    right, labelled = (
        np.bincount(rule, e, n) for e in (labels[rows] == said, labels[rows] != UNKNOWN)
    )
    share[(judged < _ENOUGH) | (binom.sf(right - 1, labelled, 0.5) < 0.05)] = 0
    for j in np.argsort(-share, kind="stable")[:_MOST]:
        if share[j] <= _OUTVOTED:
            return
        name, where = schema.names[j], f"{share[j]:.0%} of the rows that it shares with two or more"
        rest = sparse.csr_array((1.0 * (rule != j), (rows, said)), shape)
        if _usually_outvoted(rest)[said[rule == j]].mean() > _OUTVOTED:
            warn(
                f"Rule {name!r} is outvoted on {where}. The others seldom vote for its class on "
                "any row, so it may well be right. Labels on a few of its rows would tell."
            )
        else:
            warn(
                f"Rule {name!r} contradicts the other rules on {where}. Check its label and hits "
                "(weakly report)."
            )


def _usually_outvoted(tally: sparse.csr_array) -> NDArray:
    """For each class, how often one more vote for it would be, given the votes by row and class."""
    total, cells = tally.sum(axis=1), tally.tocoo()
    is_backed = (total[cells.row] >= 2) & (cells.data >= total[cells.row] / 3)
    return 1 - np.bincount(cells.col, is_backed, tally.shape[1]) / np.sum(total >= 2)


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
