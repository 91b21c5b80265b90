"""All that the page shows but rows, as plain data."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from weakly.advice.suggest.next_step import Progress, next_step
from weakly.advice.suggest.preview import Agreement, agreement
from weakly.base.names import UNKNOWN, split_labels
from weakly.base.wording import as_text
from weakly.tables import matching
from weakly.tables.sheet import SKIPPED
from weakly.workbench.fitting import saving
from weakly.workbench.fitting.commands import commands
from weakly.workbench.fitting.jobs import Order
from weakly.workbench.project.project import Project
from weakly.workbench.project.rules_file import is_enabled
from weakly.workbench.project.setup import settings
from weakly.workbench.session.queues import SHEET_OF
from weakly.workbench.session.session import Session
from weakly.workbench.session.snapshot import Snapshot
from weakly.workbench.views.model import fit_of, model_of
from weakly.workbench.views.remedies import Remedies
from weakly.workbench.views.rules import rules_of, suggestions

_LINE = 160  # characters of an example


def state_of(session: Session) -> dict[str, Any]:
    project, now, order = session.project, session.snapshot(), session.order()
    agreed = agreement(now.votes.joined, now.y)
    left = {queue: session.queues.n_left(queue, now.opinion) for queue in SHEET_OF}
    reworded = Remedies(
        [keys["name"] for keys in project.rules_file.rules],
        [f"label/{queue}" for queue in left if not left[queue]],
    )
    texts = [
        n for n in project.rows.text_columns() if n not in project.skipped or n in now.features
    ]
    has_ranking = now.opinion is not None and now.opinion.ranking is not None
    state = {
        "revision": [project.revision, session.n_results],
        "is_set_up": project.is_set_up,
        "problems": project.faults() + _problems(project, order, reworded),
        "strays": project.stray_faults(),
        "table": _table(project),
        "files": _files(project),
        "settings": settings(project),
        "classes": project.classes.names,
        "class_values": project.classes.values,
        "labelled_classes": [] if project.classes.values else _classes_on_sheets(project),
        "text_columns": texts,
        "column": _default_column(session, now, texts),
        "condition": _condition(project),
        "positive": project.choices.positive if has_ranking else None,
        "rules": rules_of(session, now, agreed),
        "coverage": float(now.votes.covered.mean()),
        "labels": {name: len(project.given(name)) for name in project.sheets}
        | {"score_skipped": list(project.labels["score"].values()).count(SKIPPED)},
        "left": left,
        "fit": fit_of(session, order, reworded),
        "model": model_of(session.fitted, reworded) if session.fitted and order.job else None,
        "history": project.notes.history,
        "suggestions": suggestions(session, now, order),
        "save": _save(session, order, reworded),
        "links": reworded.links,
    }
    if project.is_set_up:
        state["next"] = _next(project, now, agreed, state)
    return state


def _next(
    project: Project, now: Snapshot, agreed: dict[str, Agreement], state: dict[str, Any]
) -> dict[str, str]:
    has_rules = any(map(is_enabled, project.rules_file.rules))
    why, what, task = next_step(
        Progress(
            state["fit"]["phase"],
            _unheard(project, now),
            agreed,
            state["coverage"] if has_rules and not project.rules_file.descriptions() else None,
            state["labels"]["teach"],
            state["labels"]["score"],
            state["left"],
            state["save"]["phase"] == "saved",
            bool(state["model"] and state["model"]["balance"]["guess"]),
        )
    )
    screen = "label/" if task in SHEET_OF else "" if task in ("model", "save") else "explore/"
    return {"why": why, "what": what, "where": screen + task}


def _problems(project: Project, order: Order, reworded: Remedies) -> list[str]:
    """Those that stop no command."""
    found = [
        f"{sheet.n_lost:,} label(s) in {sheet.path} are of rows that the table no longer has. "
        "They stay in the file, and are not used."
        for sheet in project.sheets.values()
        if sheet.n_lost
    ]
    others = project.notes, *project.sheets.values()
    if project.rules_file.content is None and any(each.content for each in others):
        found.append(
            f"The rules file {project.files.rules} is missing, though earlier work lies beside it. "
            "Put it back, or name the classes again to start a new one. The labels are kept."
        )
    if order.job and project.choices.balance and not order.job.choices.balance:
        unused = "The classes have changed, so the shares that you gave are not used"
        found.append(reworded(f"{unused} (--class-balance)."))
    return found


def _files(project: Project) -> dict[str, Any]:
    files, inputs = project.files, project.inputs
    return {
        **{name: getattr(files, name).name for name in ("rules", "labels", "sample")},
        "rules_path": str(files.rules),
        "has_rules": project.rules_file.content is not None,
        "rejected": project.rejected_path.name,
        "positives": inputs.positives and inputs.positives.name,
        "negatives": inputs.negatives and inputs.negatives.name,
        "id": inputs.id_column,
        "embedding_model": inputs.embedding_model,
    }


def _classes_on_sheets(project: Project) -> list[str]:
    answers = {answer for sheet in project.sheets.values() for answer in sheet.answers.values()}
    return sorted({name for answer in answers for name in split_labels(answer) or ()})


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
                "example": " · ".join(map(as_text, first[name].drop_nulls().to_list()))[:_LINE],
                "skipped": project.skipped.get(name),
            }
            for name, kind in rows.kinds.items()
        ],
    }


def _default_column(session: Session, now: Snapshot, texts: list[str]) -> str | None:
    """As the table spells it."""
    if session.column:
        return next(iter(matching(session.column, now.rows.kinds)), session.column)
    return next((name for name in texts if name in now.features), None)


def _condition(project: Project) -> str | None:
    """One that works on this table, to show how they are written."""
    for name in project.features:
        if project.rows.kinds[name] == "number":
            cells = project.rows.typed[name].head(100).drop_nulls().sort()
            column = name if name.isidentifier() else '"{}"'.format(name.replace('"', '""'))
            return f"{column} > {as_text(cells[len(cells) // 2]) if len(cells) else 0}"
    return None


def _unheard(project: Project, now: Snapshot) -> list[str]:
    """The classes for which there is no vote, description or label."""
    classes, choices, votes = project.classes, project.choices, now.votes.joined
    if project.has_lists(choices) and (
        choices.positive is None or (len(classes.values) == 2 and not classes.multilabel)
    ):
        return []
    told = [classes.otherwise, choices.positive, *project.rules_file.descriptions()]
    told += [keys.get("label") for keys in project.rules_file.rules if is_enabled(keys)]
    heard = set(map(classes.name_of, told))
    codes = (now.y == 1).any(axis=0).nonzero()[0] if classes.multilabel else np.unique(now.y)
    heard |= {classes.names[code] for code in codes if code != UNKNOWN}
    silent = map(str, votes.schema.silent_classes()) if votes else classes.names
    return [name for name in silent if name not in heard]


def _save(session: Session, order: Order, reworded: Remedies) -> dict[str, Any]:
    project, run = session.project, session.saving
    phase = saving.standing(project, order)
    if run and (run.thread.is_alive() or run.error):
        phase = "failed" if run.error else "working"

    def listed(**holds: str) -> list[dict[str, Any]]:
        paths = {getattr(project.files, name): text for name, text in holds.items()}
        return [{"path": str(p), "holds": text, "exists": p.exists()} for p, text in paths.items()]

    script = commands(project, order.job, project.files) if order.job else []
    return {
        "phase": phase,
        "step": run and run.step,
        "error": run and run.error and reworded(run.error),
        "verdict": [reworded(str(each)) for each in (project.notes.saved or {}).get("verdict", ())],
        "folder": str(Path.cwd()),
        "commands": [shlex.join(["weakly", *each]) for each in script],
        "sources": listed(
            rules="Classes, descriptions and rules",
            labels="Labels that teach the model",
            sample="Labels that only score it",
            notes="Your other choices in Setup, and past scores",
        ),
        "results": listed(
            model="The model",
            predictions="The table, with each row's class and probabilities",
            report="A page about the model, to share",
        ),
    }
