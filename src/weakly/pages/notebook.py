"""What a notebook shows for rules, votes and fitted models, from plain data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from weakly.base.wording import (
    balance,
    class_table,
    counted,
    coverage,
    of_periods,
    of_teacher,
    percent,
    shares_of_fit,
    title,
)

Rows = Sequence[Mapping[str, Any]]  # one a rule
_MOST_ROWS = 50


def of_classifier(name: str, summary: Mapping[str, Any]) -> str:
    facts = [f"{summary['rows']:,} rows"]
    if summary["rules"]:
        facts.append(_coverage(len(summary["rules"]), summary["covered"], summary["rows"]))
    facts += [f"{summary[k]:,} {title(k)}" for k in ("known_positives", "labels") if summary[k]]
    lines = [*shares_of_fit(summary, "notebook"), *of_periods(summary.get("time"))]
    lines += of_teacher(summary)
    classes = class_table(summary) if summary.get("multilabel") else None
    return _card(name, facts, summary["rules"], lines, summary["warnings"], classes)


def of_label_model(name: str, rules: Rows, shares: Mapping[Any, float]) -> str:
    return _card(name, [counted(len(rules), "rule")], rules, [balance(shares, {}, "votes")])


def of_votes(n_rows: int, n_covered: int, rules: Rows) -> str:
    return _card("Votes", [f"{n_rows:,} rows", _coverage(len(rules), n_covered, n_rows)], rules)


def of_rules(classes: Sequence[Any], definitions: Mapping[str, list[str]]) -> str:
    """`definitions` has each rule's settings, as lines of text."""
    rows = [{"rule": name, "definition": lines} for name, lines in definitions.items()]
    return _card("Rules", [counted(len(rows), "rule"), f"classes {_text(list(classes))}"], rows)


def _coverage(n_rules: int, n_covered: int, n_rows: int) -> str:
    return coverage(n_rules, n_covered / n_rows if n_rows else None)


def _card(
    name: str,
    facts: list[str],
    rows: Rows,
    lines: Any = (),
    warnings: Any = (),
    classes: Any = None,
) -> str:
    from weakly.pages.templating import templates

    return (
        templates("weakly.pages")
        .get_template("card.html")
        .render(
            name=name,
            facts=facts,
            warnings=warnings,
            classes=classes,
            lines=lines,
            headers=[title(key) for key in (rows[0] if rows else ())],
            rows=[[_cell(value) for value in row.values()] for row in rows[:_MOST_ROWS]],
            more=max(len(rows) - _MOST_ROWS, 0),
        )
    )


def _cell(value: Any) -> tuple[str, float | None]:
    """Its text, and the length of its bar if it is a share."""
    if value is None or isinstance(value, float):
        return percent(value), 0 if value is None or math.isnan(value) else value
    return _text(value), None


def _text(value: Any) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= 200 else text[:199] + "…"
