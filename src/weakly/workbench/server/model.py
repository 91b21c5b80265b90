"""The actions of the Setup, Model and Save screens."""

from dataclasses import fields, replace
from typing import Any

from weakly.base.errors import WeaklyError, quietly
from weakly.dataset.labels.classes import classes_of
from weakly.dataset.labels.sets import as_label_sets
from weakly.rules import Rules
from weakly.workbench.project import setup
from weakly.workbench.project.notes import Choices
from weakly.workbench.server.requests import action, question
from weakly.workbench.session.session import Session
from weakly.workbench.views.state import state_of


@action
def state(session: Session) -> dict[str, Any]:
    with session.held():
        return state_of(session)


@action
def set_up(
    session: Session,
    features: list,
    classes: list,
    was: dict,
    otherwise: str | None = None,
    multilabel: bool | None = None,
    **others: Any,
) -> None:
    """`others` are fields of `Choices`. But for the known positives, one that is left out stays."""
    if not all(isinstance(each, dict) and "name" in each for each in classes):
        raise WeaklyError("Each class needs a name.")
    if not others.keys() <= {each.name for each in fields(Choices)}:
        raise WeaklyError("The request is malformed: it names no such choice.")
    entries = [
        setup.ClassEntry(
            str(each["name"]).strip(), str(each.get("description", "")).strip(), each.get("was")
        )
        for each in classes
    ]
    with session.changing() as project:
        if was != setup.settings(project):
            raise WeaklyError(
                "The setup was changed elsewhere, so nothing was written. Discard your changes to "
                "see that, or apply them again to replace it."
            )
        others = {"known": None, "positive": None, "features": features} | others
        if not (choices := replace(project.notes.choices, **others)).is_sound:
            raise WeaklyError("One of the request's choices is of the wrong type.")
        multilabel = project.classes.multilabel if multilabel is None else multilabel
        setup.set_up(project, entries, otherwise, multilabel, choices)


@question
def classes_in(session: Session, column: str, multilabel: bool = False) -> dict[str, Any]:
    """Those that a column of labels names."""
    table = session.project.rows.table
    if multilabel:
        found = quietly(lambda: as_label_sets(column, table).classes())
    else:
        found = quietly(classes_of, column, table)
    return {"classes": [str(each) for each in found]}


@action
def retry(session: Session) -> None:
    with session.held():
        session.restart_trainer()


@action
def save(session: Session, allow_calls: bool = False) -> dict[str, Any]:
    """Start the commands, unless there is a question to ask first."""
    with session.held() as project:
        order = session.order()
        if faults := project.faults():
            raise WeaklyError(faults[0])
        for keys in filter(session.needs_consent, project.rules_file.rules):
            raise WeaklyError(f"Allow the calls of the rule {keys['name']!r}, or switch it off.")
        if order.job is None:
            raise WeaklyError("There is nothing to learn from yet.")
        if session.saving and session.saving.thread.is_alive():
            raise WeaklyError("Saving is under way.")
        if order.job.document and not allow_calls:  # the whole table may need more calls
            rules = quietly(Rules.from_document, order.job.document)
            rules.llm = project.inputs.llm
            if asked := session.consent.question(rules, project.inputs.table):
                return {"question": asked}
        session.save(order, order.job)
        return {"question": None}
