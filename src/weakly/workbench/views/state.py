"""All that the page shows but rows, as plain data."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from weakly.advice.suggest.next_step import Progress, next_step
from weakly.advice.suggest.preview import agreement
from weakly.base.wording import as_text, basis_word, guess, headline
from weakly.rules.definition import kind_and_test
from weakly.tables.sheet import SKIPPED
from weakly.workbench.fitting import saving
from weakly.workbench.fitting.jobs import Fitted, Order
from weakly.workbench.project.project import Project
from weakly.workbench.project.rules_file import Keys, as_toml, is_enabled
from weakly.workbench.session.drafts import free_name
from weakly.workbench.session.queues import SHEET_OF
from weakly.workbench.session.session import Session
from weakly.workbench.session.snapshot import Snapshot, pieces, vote

_LINE = 160  # characters of an example


def state_of(session: Session) -> dict[str, Any]:
    project, now, order = session.project, session.snapshot(), session.order()
    files, positives = project.files, project.inputs.positives
    texts = [
        n for n in project.rows.text_columns() if n not in project.skipped or n in now.features
    ]
    state = {
        "revision": [project.revision, session.n_results],
        "is_set_up": project.is_set_up,
        "problems": project.faults() + _lost_labels(project),
        "table": _table(project),
        "files": {name: getattr(files, name).name for name in ("rules", "labels", "sample")}
        | {"rejected": project.rejected_path.name, "positives": positives and positives.name},
        "settings": project.settings(),
        "classes": project.names,
        "class_values": project.classes,
        "text_columns": texts,
        "column": session.column or next((name for name in texts if name in now.features), None),
        "condition": _condition(project),
        "positive": project.notes.values["positive"] if _has_ranking(now) else None,
        "rules": _rules(session, now),
        "coverage": float(now.votes.covered.mean()),
        "labels": {name: len(project.given(name)) for name in project.sheets}
        | {"score_skipped": list(project.labels["score"].values()).count(SKIPPED)},
        "fit": _fit(session, order),
        "model": _model(session.fitted) if session.fitted and order.job else None,
        "history": project.notes.values["history"] or [],
        "suggestions": _suggestions(session, order),
        "save": _save(session, order),
    }
    if project.is_set_up:
        state["next"] = _next(session, now, state)
    return state


def _next(session: Session, now: Snapshot, state: dict[str, Any]) -> dict[str, str]:
    project = session.project
    has_rules = any(map(is_enabled, project.rules_file.rules))
    why, what, task = next_step(
        Progress(
            state["fit"]["phase"],
            _unheard(project, now),
            agreement(now.votes.joined, now.given),
            state["coverage"] if has_rules and not project.rules_file.descriptions() else None,
            state["labels"]["teach"],
            state["labels"]["score"],
            {queue for queue in SHEET_OF if session.queues.next(queue, now.opinion)},
            state["save"]["phase"] == "saved",
            bool(state["model"] and state["model"]["balance"]["guess"]),
        )
    )
    screen = "label/" if task in SHEET_OF else "" if task in ("model", "save") else "explore/"
    return {"why": why, "what": what, "where": screen + task}


def _has_ranking(now: Snapshot) -> bool:
    return now.opinion is not None and now.opinion.ranking is not None


def _lost_labels(project: Project) -> list[str]:
    return [
        f"{sheet.n_lost:,} label(s) in {sheet.path} are of rows that the table no longer has. "
        "They stay in the file, and are not used."
        for sheet in project.sheets.values()
        if sheet.n_lost
    ]


def _table(project: Project) -> dict[str, Any]:
    rows, whole = project.rows, project.inputs.table
    first = rows.frame.head(3)
    return {
        "name": Path(whole.name).name,
        "rows": whole.height,
        "sample": len(rows) if len(rows) < whole.height else None,
        "columns": [
            {
                "name": name,
                "kind": kind,
                "example": " · ".join(map(as_text, first[name].drop_nulls()))[:_LINE],
                "skipped": project.skipped.get(name),
            }
            for name, kind in rows.kinds.items()
        ],
    }


def _condition(project: Project) -> str | None:
    """One that works on this table, to show how they are written."""
    for name in project.features:
        if project.rows.kinds[name] == "number":
            cells = project.rows.typed[name].head(100).drop_nulls().sort()
            column = name if name.isidentifier() else '"{}"'.format(name.replace('"', '""'))
            return f"{column} > {as_text(cells[len(cells) // 2]) if len(cells) else 0}"
    return None


def _rules(session: Session, now: Snapshot) -> list[dict[str, Any]]:
    agreed = agreement(now.votes.joined, now.given)
    return [
        _rule(keys)
        | now.votes.summary.get(keys["name"], {})
        | agreed.get(keys["name"], {})
        | {
            "error": now.votes.errors.get(keys["name"]),
            "needs_consent": session.needs_consent(keys),
        }
        for keys in session.project.rules_file.rules
    ]


def _rule(keys: Keys) -> dict[str, Any]:
    test = kind_and_test(keys)[1]
    parts = test if isinstance(test, list) else [test]
    named = keys.get("label", keys.get("not_label"))
    return {
        "name": keys["name"],
        "keys": keys,
        "toml": as_toml(keys),
        "enabled": is_enabled(keys),
        "test": ", ".join(map(_part, parts)),
        **({} if named is None else vote(named, "not_label" in keys)),
    }


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return str(part)
    said = vote(part.get("label", part.get("not_label")), "not_label" in part)["says"]
    return f"{part.get('when')} → {said}"


def _unheard(project: Project, now: Snapshot) -> list[str]:
    """The classes for which there is no vote, description or label."""
    settings, votes = project.settings(), now.votes.joined
    if project.has_positives and len(project.classes) == 2:
        return []
    heard = {each["name"] for each in settings["classes"] if each["description"]}
    heard |= {settings["otherwise"], settings["positive"], *project.given("teach").values()}
    heard |= {str(k.get("label")) for k in project.rules_file.rules if is_enabled(k)}
    silent = map(str, votes.schema.silent_classes()) if votes else project.names
    return [name for name in silent if name not in heard]


def _fit(session: Session, order: Order) -> dict[str, Any]:
    fitted, failed = session.fitted, session.failed
    if order.job is None:
        return {"phase": "empty"}
    if fitted and not fitted.is_draft and (fitted.job, fitted.sample) == (order.job, order.sample):
        return {"phase": "current"}
    if failed and failed.order == order:
        return {"phase": "failed", "error": failed.error}
    return {"phase": "working", "step": session.step}


def _model(fitted: Fitted) -> dict[str, Any]:
    opinion = fitted.opinion
    names, predicted, moves = opinion.classes, opinion.predicted, None
    if opinion.before is not None:
        moved = opinion.changed
        moves = Counter(zip(opinion.before[moved].tolist(), predicted[moved].tolist(), strict=True))
    shares = np.bincount(predicted, minlength=len(names)) / len(predicted)
    return {
        "rules": len(fitted.job.rules),
        "labels": len(fitted.job.answers),
        "descriptions": len((fitted.job.document or {}).get("descriptions", ())),
        "has_positives": fitted.job.positive is not None,
        "is_draft": fitted.is_draft,
        "scores": fitted.scores,
        "headline": headline(fitted.scores) if fitted.scores else [],
        "verdict": fitted.verdict,
        "warnings": opinion.warnings,
        "of_teacher": opinion.of_teacher,
        "shares": list(zip(names, shares.tolist(), strict=True)),
        "balance": {
            "kind": basis_word(opinion.shares.basis),
            "shares": opinion.shares.value.tolist(),
            "intervals": opinion.shares.interval.tolist(),
            "guess": guess(opinion.shares.basis, "workbench"),
        },
        "changed": None if moves is None else moves.total(),
        "moves": [[names[a], names[b], n] for (a, b), n in moves.most_common()] if moves else [],
    }


def _suggestions(session: Session, order: Order) -> dict[str, Any]:
    found, rules = session.suggested, session.project.rules_file.rules
    if session.failed and session.failed.order == order:
        error = session.failed.error
        error = "None while the fit fails." if _fit(session, order)["phase"] == "failed" else error
        return {"is_wanted": session.wants_suggestions, "error": error, "rules": []}
    taken, rejected = {keys["name"] for keys in rules}, set(order.rejected or ())
    tests = list(map(kind_and_test, rules))
    # Until the next search ends, the list still has what was just accepted or rejected.
    trimmed = [_trimmed(each, rejected, taken) for each in (found.rules if found else ())]
    return {
        "is_wanted": session.wants_suggestions,
        "is_stale": not found or (found.job, found.rejected) != (order.job, order.rejected),
        "error": found and found.error,
        "rules": [
            each for each in trimmed if each["parts"] and kind_and_test(each["rule"]) not in tests
        ],
    }


def _trimmed(suggestion: dict[str, Any], rejected: set[str], taken: set[str]) -> dict[str, Any]:
    rule = suggestion["rule"] | {"name": free_name(suggestion["rule"]["name"], taken)}
    if "keywords" in rule:
        rule["keywords"] = [word for word in rule["keywords"] if word not in rejected]
    return suggestion | {
        "rule": rule,
        "parts": [part for part in suggestion["parts"] if part["name"] not in rejected],
        "examples": [pieces(e["text"], e["matches"], _LINE) for e in suggestion["examples"]],
    }


def _save(session: Session, order: Order) -> dict[str, Any]:
    project, run = session.project, session.saving

    def listed(**holds: str) -> list[dict[str, Any]]:
        paths = {getattr(project.files, name): text for name, text in holds.items()}
        return [{"path": str(p), "holds": text, "exists": p.exists()} for p, text in paths.items()]

    commands = saving.commands(project, order.job) if order.job else []
    return {
        "phase": run.phase(order) if run else "unsaved",
        **({"step": run.step, "error": run.error, "verdict": run.verdict} if run else {}),
        "folder": str(Path.cwd()),
        "commands": [shlex.join(["weakly", *each]) for each in commands],
        "sources": listed(
            rules="Classes, descriptions and rules",
            labels="Labels that teach the model",
            sample="Labels that only score it",
            notes="Your choice of columns, and past scores",
        ),
        "results": listed(
            model="The model",
            predictions="The table, with each row's class and probabilities",
            report="A page about the model, to share",
        ),
    }
