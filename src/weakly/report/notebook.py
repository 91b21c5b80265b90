"""What a notebook shows for rules, votes and fitted models."""

import math
from typing import Any

from weakly.report.rendering import templates
from weakly.wording import percent, title

_MOST_ROWS = 50


def of_classifier(model: Any) -> str:
    summary = model.summary()
    facts = [f"{summary['rows']:,} rows"]
    if summary["rules"]:
        share = percent(summary["covered"] / summary["rows"])
        facts.append(f"{len(summary['rules']):,} rules that cover {share}")
    facts += [f"{summary[k]:,} {title(k)}" for k in ("known_positives", "labels") if summary[k]]
    return _card(model, facts, summary["rules"], summary["class_balance"], summary["warnings"])


def of_label_model(model: Any) -> str:
    names = model.schema_.names
    rows: list[dict[str, Any]] = [{"rule": name} for name in names]
    for key in ("precision", "accuracy", "coverage"):
        for row, value in zip(rows, getattr(model, f"{key}_", ()), strict=False):
            row[key if key == "coverage" else f"estimated_{key}"] = float(value)
    balance = dict(zip(model.classes_.tolist(), model.class_balance_.tolist(), strict=True))
    return _card(model, [f"{len(names):,} rules"], rows, balance)


def of_votes(votes: Any) -> str:
    covered = percent(votes.covered.mean() if len(votes) else None)
    facts = [f"{len(votes):,} rows", f"{len(votes.names):,} rules that cover {covered}"]
    return _card(votes, facts, votes.summary().to_dicts())


def of_rules(rules: Any) -> str:
    rows = [
        {
            "rule": rule.name,
            "definition": [
                f"{key} = {value!r}" for key, value in rule.keys.items() if key != "name"
            ]
            + ["written in Python"] * (rule.code is not None),
        }
        for rule in rules.definitions
    ]
    return _card(rules, [f"{len(rules):,} rules", f"classes {_text(rules.classes)}"], rows)


def _card(
    thing: Any, facts: list[str], rows: list[dict[str, Any]], balance: Any = (), warnings: Any = ()
) -> str:
    commonest = sorted(dict(balance).items(), key=lambda each: -each[1])[:12]
    return (
        templates()
        .get_template("notebook.html")
        .render(
            name=type(thing).__name__,
            facts=facts,
            warnings=warnings,
            balance=commonest,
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
