"""The per-rule table, from counts that add up over blocks."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.names import UNKNOWN
from weakly.votes.schema import VoteSchema

if TYPE_CHECKING:
    import polars as pl


# The schema, the rows, the blocks with labels, and by rule: the rows that it votes on, those that
# overlap, those that conflict, its votes on labelled rows, and the right ones. With several labels
# a row, the last two follow again for its votes for a class alone.
RuleCounts = tuple[VoteSchema, int, int, dict[str, NDArray]]


def rule_table(totals: RuleCounts) -> "pl.DataFrame":
    import polars as pl

    schema, n_rows, has_labels, counts = totals
    cast, overlaps, conflicts = _by_kind(schema, counts)[:3]
    judged, right = judged_and_right(totals)
    table = {
        "rule": pl.Series(schema.names, dtype=pl.String),
        "classes": _classes_voted(schema),
        "coverage": cast / max(n_rows, 1),
        "overlap": overlaps / max(n_rows, 1),
        "conflict": conflicts / max(n_rows, 1),
    }
    if has_labels:
        table["precision"] = pl.Series(right / np.where(judged, judged, np.nan), nan_to_null=True)
    return pl.DataFrame(table)


def judged_and_right(totals: RuleCounts) -> NDArray:
    """For each rule, its votes on labelled rows, and the right ones."""
    schema, counts = totals[0], _by_kind(totals[0], totals[3])
    if not schema.multilabel:
        return counts[3:]
    # Most classes are rare, so votes against them would flatter any rule.
    return np.where(schema.by_rule(~schema.against) > 0, counts[5:], counts[3:5])


def _by_kind(schema: VoteSchema, counts: dict[str, NDArray]) -> NDArray:
    by_rule = [counts[name] for name in schema.names]
    return np.reshape(by_rule, (-1, 7 if schema.multilabel else 5)).T


def count_rules(matrix: sparse.csr_array, schema: VoteSchema, y: NDArray | None) -> RuleCounts:
    """`y` holds codes, or with several labels a row is rows × classes: 1, 0 or UNKNOWN."""
    if schema.multilabel:
        return _count_multilabel(matrix, schema, y)
    per_row = np.diff(matrix.indptr)
    row = np.repeat(np.arange(len(per_row)), per_row)
    simple = schema.simplified()
    label, against = simple.label[matrix.indices], simple.against[matrix.indices]
    truth = np.full(len(row), UNKNOWN) if y is None else y[row]
    kinds = [
        np.ones(len(row), dtype=bool),
        per_row[row] > 1,
        contradicted(matrix, schema),
        truth != UNKNOWN,
        (truth != UNKNOWN) & ((truth == label) != against),
    ]
    rule = schema.rule[matrix.indices]
    counts = np.column_stack(
        [np.bincount(rule[kind], minlength=len(schema.names)) for kind in kinds]
    )
    return (
        schema,
        len(per_row),
        int(y is not None),
        dict(zip(schema.names, counts, strict=True)),
    )


def _count_multilabel(
    matrix: sparse.csr_array, schema: VoteSchema, y: NDArray | None
) -> RuleCounts:
    n_rows, n_rules = matrix.shape[0], len(schema.names)
    row = np.repeat(np.arange(n_rows), np.diff(matrix.indptr))
    rule, is_for = schema.rule[matrix.indices], ~schema.against[matrix.indices]
    truth = np.full(len(row), UNKNOWN) if y is None else y[row, schema.label[matrix.indices]]
    # A rule's votes on one row count as one row.
    pair = row * n_rules + rule
    voted_row, voting = np.divmod(_distinct(pair), max(n_rules, 1))
    judged, right = truth != UNKNOWN, truth == is_for
    kinds = [
        voting,
        voting[np.bincount(voted_row)[voted_row] > 1],
        _distinct(pair[contradicted(matrix, schema)]) % max(n_rules, 1),
        *(rule[kind] for kind in (judged, right, judged & is_for, right & is_for)),
    ]
    counts = np.column_stack([np.bincount(kind, minlength=n_rules) for kind in kinds])
    return schema, n_rows, int(y is not None), dict(zip(schema.names, counts, strict=True))


def _distinct(values: NDArray) -> NDArray:
    """As `np.unique`, which is many times slower on millions of nearly sorted numbers."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


def contradicted(matrix: sparse.csr_array, schema: VoteSchema) -> NDArray:
    """For each vote, whether its row has another that can't be right with it."""
    n_rows, k, simple = matrix.shape[0], len(schema.classes), schema.simplified()
    row = np.repeat(np.arange(n_rows), np.diff(matrix.indptr))
    label, against = simple.label[matrix.indices], simple.against[matrix.indices]
    split = np.zeros(n_rows, dtype=bool)
    if not schema.multilabel:
        some_class = np.full(n_rows, UNKNOWN)
        some_class[row[~against]] = label[~against]
        split[row[~against & (label != some_class[row])]] = True
    cell = row * k + label
    disputed = cell[against][np.isin(cell[against], cell[~against])] if against.any() else cell[:0]
    return (split[row] & ~against) | np.isin(cell, disputed)


def _classes_voted(schema: VoteSchema) -> list[list[Any]]:
    said = [schema.classes[label] for label in schema.label]
    if schema.against.any():  # a column has one type, so all become text
        said = [
            f"{'not ' * no}{name}" for name, no in zip(said, schema.against.tolist(), strict=True)
        ]
    ends = np.searchsorted(schema.rule, np.arange(len(schema.names) + 1))
    return [said[ends[rule] : ends[rule + 1]] for rule in range(len(schema.names))]
