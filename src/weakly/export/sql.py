"""A formula as one SELECT over a table named `data`, for SQLite, DuckDB and PostgreSQL."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from weakly.base.errors import WeaklyError
from weakly.export import sql_columns
from weakly.export.cells import fill_value
from weakly.export.formula import TINY, Formula, Split, Tree
from weakly.export.sql_text import (
    at_greatest,
    case,
    chain,
    clipped,
    double,
    identifier,
    literal,
    number,
)
from weakly.features.plain import Category, Number
from weakly.predictor.decision import Decision
from weakly.predictor.table import column_names
from weakly.tables import free_names

_MOST_COLUMNS, _LONGEST_NAME = 1664, 63  # PostgreSQL's limits, which are the tightest
_STEEPEST = 100  # PostgreSQL raises an error where exp() overflows or underflows
_LINE = "\n      "


class _Query:
    """A chain of steps. Each holds the row's number, and columns made of those of the last.

    No portable SQL drops a column from `*`. So the table's own columns stay behind in the first
    step, and are joined by that number at the end.
    """

    def __init__(self, row_name: str) -> None:
        self.row = identifier(row_name)
        self.steps = {"numbered": f"SELECT row_number() OVER () AS {self.row}, data.* FROM data"}

    def step(self, name: str, columns: Sequence[str], is_last: bool = False) -> list[str]:
        """Gives the new columns' names."""
        if len(columns) >= _MOST_COLUMNS:
            raise WeaklyError(
                f"This model needs {len(columns) + 1:,} columns in SQL, and PostgreSQL allows "
                f"{_MOST_COLUMNS:,}. Export to .onnx, or fit on fewer features."
            )
        names = [f"v{at}" for at in range(len(columns))]
        named = [f"{column} AS {each}" for column, each in zip(columns, names, strict=True)]
        listed = ",\n    ".join([f"t.{self.row}", *named])
        sql = f"SELECT {listed}\n  FROM {[*self.steps][-1]} t"
        if is_last:
            # By now SQLite may expect hardly any rows, and so join with no index, in quadratic
            # time. This adds no row, but has it expect as many as the table has.
            sql += f"\n  UNION ALL SELECT 0{', 0' * len(names)} FROM data WHERE 1 = 0"
        self.steps[f"{name}_{len(self.steps)}"] = sql
        return [f"t.{each}" for each in names]

    def select(self, columns: dict[str, str]) -> str:
        # Unless it is materialised, a planner may copy a step's work into each use of its result.
        steps = ",\n".join(f"{n} AS MATERIALIZED (\n  {sql}\n)" for n, sql in self.steps.items())
        listed = "".join(f",\n  {sql} AS {identifier(name)}" for name, sql in columns.items())
        return (
            f"WITH {steps}\nSELECT numbered.*{listed}\n"
            f"FROM numbered JOIN {[*self.steps][-1]} t ON t.{self.row} = numbered.{self.row}\n"
            f"ORDER BY numbered.{self.row}\n"
        )


def to_sql(formula: Formula) -> str:
    kinds = formula.encoder.treatments
    _check_names(list(kinds))
    added = column_names(np.array(formula.classes), ["weakly_row"])
    *names, row_name = free_names(added, formula.encoder.input_columns)
    query = _Query(row_name)
    cells = query.step("cells", [sql_columns.cell(f"t.{identifier(n)}", kinds[n]) for n in kinds])
    values = query.step("values", list(map(sql_columns.value, cells, kinds.values())))
    logits = _logits(query, formula, dict(zip(kinds, values, strict=True)))
    proba = query.step("proba", _probabilities(query, formula, logits), is_last=True)
    if formula.decision is None:
        predicted = _labels(formula, proba)
    else:
        predicted = _class(formula.decision, formula.classes, proba)
    return query.select(dict(zip(names, [predicted, *proba], strict=True)))


def _check_names(columns: list[str]) -> None:
    """A database would take two such names for one, and say nothing."""
    seen: dict[bytes, str] = {}
    for name in columns:
        if not name:
            raise WeaklyError("SQL can't read a column with no name. Name it and fit again.")
        if (other := seen.setdefault(name.encode().lower()[:_LONGEST_NAME], name)) != name:
            raise WeaklyError(
                f"SQL can't tell the columns {other!r} and {name!r} apart, as it ignores case and "
                f"all but {_LONGEST_NAME} bytes. Rename one and fit again, or export to .onnx."
            )


def _logits(query: _Query, formula: Formula, values: dict[str, str]) -> list[str]:
    features: dict[str, str] = {}  # the SQL of each one that is needed, and its name in the step

    @cache
    def feature(at: int, form: str) -> str:
        part = formula.parts[at]
        value = values[part.column]
        if isinstance(part, Category):
            sql = sql_columns.level(part, value)
        elif form == "scaled":
            sql = sql_columns.scaled(part, value)
        elif form == "filled":
            sql = f"coalesce({value}, {number(fill_value(part))})"
        else:
            sql = value
        return features.setdefault(sql, f"t.v{len(features)}")

    def linear(at: int, weights: Any) -> str:
        if isinstance(formula.parts[at], Category):
            return case(enumerate(map(number, weights)), double(0), feature(at, "level"))
        slope, if_missing = map(number, [*weights, 0][:2])
        return f"coalesce({slope} * {feature(at, 'scaled')}, {if_missing})"

    def goes(split: Split, right: bool) -> str:
        if not isinstance(formula.parts[split.part], Number):
            return f"{feature(split.part, 'level')} {'=' if right else '<>'} {split.feature}"
        if split.feature:
            return f"{feature(split.part, 'raw')} IS {'NULL' if right else 'NOT NULL'}"
        return f"{feature(split.part, 'filled')} {'>' if right else '<='} {number(split.threshold)}"

    def walk(tree: Tree) -> str:
        """Only the smaller side of a split nests, as SQLite's parser has a short stack."""
        branches = []
        while isinstance(tree, Split):
            right = _leaves(tree.right) < _leaves(tree.left)
            condition = goes(tree, right)
            side, tree = (tree.right, tree.left) if right else (tree.left, tree.right)
            branches.append((condition, walk(side) if isinstance(side, Split) else number(side)))
        return case(branches, double(tree))

    sums = [
        [double(intercept), *(linear(at, w) for at, w in enumerate(own) if w.any())]
        for intercept, *own in zip(formula.intercept, *(c.T for c in formula.coefs), strict=True)
    ]
    for output, weight, trees, takes_root in formula.ensembles:
        total = chain("+", list(map(walk, trees)), _LINE)
        sums[output].append(f"{number(weight)} * {'sqrt' * takes_root}({total})")
    query.step("features", list(features))
    return query.step("scores", [chain("+", terms, _LINE) for terms in sums])


def _leaves(tree: Tree) -> int:
    return _leaves(tree.left) + _leaves(tree.right) if isinstance(tree, Split) else 1


def _probabilities(query: _Query, formula: Formula, logits: list[str]) -> list[str]:
    if formula.is_regression:
        against = "" if formula.is_softmax else " - ln({})"
        logits = [
            f"ln({clipped(z, TINY, 1)})" + against.format(clipped(f"1 - {z}", TINY, 1))
            for z in logits
        ]
        logits = query.step("logits", logits)
    if formula.is_softmax:
        logits = _log_softmax(query, logits)
    steps = zip(logits, formula.limit, formula.scale, formula.bias, strict=True)
    logits = query.step(
        "calibrated",
        [f"{number(a)} * {clipped(z, -most, most)} + {number(b)}" for z, most, a, b in steps],
    )
    if formula.is_softmax:
        return list(map(_exp, _log_softmax(query, logits)))
    signs = ["-"] if formula.decision is None else ["", "-"]
    return [f"1 / (1 + {_exp(sign + z)})" for z in logits for sign in signs]


def _log_softmax(query: _Query, logits: list[str]) -> list[str]:
    top, *logits = query.step("greatest", [at_greatest(logits, logits), *logits])
    total = chain("+", [_exp(f"{z} - {top}") for z in logits])
    log_total, *logits = query.step("total", [f"{top} + ln({total})", *logits])
    return [f"({z} - {log_total})" for z in logits]


def _exp(value: str) -> str:
    return f"exp({clipped(value, -_STEEPEST, _STEEPEST)})"


def _class(decision: Decision, classes: list[Any], proba: list[str]) -> str:
    names = [literal(name) for name in classes]
    if decision.min_confidence:
        least = number(decision.min_confidence)
        names = [case([(f"{p} >= {least}", n)], "NULL") for p, n in zip(proba, names, strict=True)]
    weighted = [f"{p} * {number(w)}" for p, w in zip(proba, decision.weights, strict=True)]
    if decision.cut is None:
        return at_greatest(weighted, names)
    code, threshold = decision.cut
    del weighted[code]
    above = f"{proba[code]} > {number(threshold)}", names.pop(code)
    return case([above], at_greatest(weighted, names))


def _labels(formula: Formula, proba: list[str]) -> str:
    """A list in JSON, as a CSV file of predictions has."""
    items = [
        case([(f"{p} > {number(cut)}", literal("," + json.dumps(name, ensure_ascii=False)))], "''")
        for name, p, cut in zip(formula.classes, proba, formula.thresholds, strict=True)
    ]
    return f"'[' || substr({chain('||', items)}, 2) || ']'"
