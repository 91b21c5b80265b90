"""The file's rules and the suggested ones, each with its figures."""

from typing import Any

from weakly.advice.suggest import rejections
from weakly.advice.suggest.preview import Agreement, preview_rule
from weakly.rules.definition import kind_and_test
from weakly.tables import matching
from weakly.workbench.fitting.jobs import Order
from weakly.workbench.project.rules_file import Keys, is_enabled
from weakly.workbench.session.drafts import free_name, marker
from weakly.workbench.session.session import Session
from weakly.workbench.session.snapshot import Snapshot, pieces, vote
from weakly.workbench.views.remedies import without_commands

_LINE = 160  # characters of an example


def rules_of(session: Session, now: Snapshot, agreed: dict[str, Agreement]) -> list[dict[str, Any]]:
    file = session.project.rules_file
    return [
        described(now, keys)
        | now.votes.summary.get(keys["name"], {})
        | agreed.get(keys["name"], {})
        | {
            "toml": source,
            "columns": list(now.markers[keys["name"]][0]) if is_enabled(keys) else [],
            "error": (error := now.votes.errors.get(keys["name"])) and without_commands(error),
            "needs_consent": session.needs_consent(keys),
        }
        for keys, source in zip(file.rules, map(file.source, range(len(file.rules))), strict=True)
    ]


def described(now: Snapshot, keys: Keys) -> dict[str, Any]:
    """With its class and column as the page spells them."""
    test = kind_and_test(keys)[1]
    parts = test if isinstance(test, list) else [test]
    named = now.classes.name_of(keys.get("label", keys.get("not_label")))
    return {
        "name": keys.get("name"),
        "keys": keys,
        "enabled": is_enabled(keys),
        "test": ", ".join(map(_part, parts)),
        "column": next(iter(matching(str(keys.get("column")), now.rows.kinds)), keys.get("column")),
        **({} if named is None else vote(named, "not_label" in keys)),
    }


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return str(part)
    said = vote(part.get("label", part.get("not_label")), "not_label" in part)["says"]
    return f"{part.get('when')} → {said}"


def suggestions(session: Session, now: Snapshot, order: Order) -> dict[str, Any]:
    found, project = session.suggested, session.project
    rejected, is_looking = rejections.read(project.rejected_path), session.wants_suggestions
    shown: dict[str, Any] = {"is_wanted": is_looking, "rejected": rejected, "rules": []}
    if session.failed and session.failed.order == order:
        return shown | {"error": f"None, as this failed: {without_commands(session.failed.error)}"}
    if not found or found.job.classes != project.classes:
        return shown | {"is_stale": True}
    tests = list(map(kind_and_test, project.rules_file.rules))
    trimmed = (_trimmed(session, now, each, set(rejected)) for each in found.rules)
    of_use = (each for each in trimmed if each and each["newly_covered"])
    return shown | {
        "is_stale": is_looking,
        "is_old": found.job != order.job,
        "error": found.error and without_commands(found.error),
        "rules": [each for each in of_use if kind_and_test(each["rule"]) not in tests],
    }


def _trimmed(
    session: Session, now: Snapshot, suggestion: dict[str, Any], rejected: set[str]
) -> dict[str, Any] | None:
    """Less its rejected words, and with figures of what is left, beside the rules of now."""
    if not (parts := [part for part in suggestion["parts"] if part["name"] not in rejected]):
        return None
    taken = {keys["name"] for keys in session.project.rules_file.rules}
    rule, examples = dict(suggestion["rule"]), suggestion["examples"]
    rule["name"] = free_name(rule["name"], taken)
    if "keywords" in rule:
        rule["keywords"] = [word for word in rule["keywords"] if word not in rejected]
    lone = session.lone(rule)
    votes = session.vote_cache.votes(lone)
    columns, find = marker(lone.rules(), now.rows.table)
    return suggestion | {
        **preview_rule(votes, now.votes.joined, now.y),
        "rule": rule,
        "columns": columns,
        "parts": parts,
        "examples": [
            pieces(each["text"], find(each["text"]) or each["matches"], _LINE)
            for each in examples
            if votes.covered[each["index"]]
        ],
    }
