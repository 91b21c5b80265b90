"""The actions of the Label screen."""

from typing import Any

from weakly.base.errors import WeaklyError
from weakly.workbench.project import setup
from weakly.workbench.server.requests import action, question
from weakly.workbench.session.queues import sheet_of
from weakly.workbench.session.session import Session
from weakly.workbench.views import cards

_WHOLE = 1_000_000  # characters of a cell


@question
def next_row(session: Session, queue: str) -> dict[str, Any]:
    with session.held() as project:
        labels, now = project.labels[sheet_of(queue)], session.snapshot()
        waiting = session.queues.next(queue, now.opinion, cards.AHEAD)
    return cards.cards(now, queue, waiting, labels)


@action
def label(
    session: Session, queue: str, row: int, label: str | list | None, was: str | list | None
) -> dict[str, Any]:
    """Give a row its label, and get the next. With no label, take one back and get that row."""
    with session.changing() as project:
        project.put_label(sheet_of(queue), row, label, was)
        undone = session.queues.undone[queue]
        undone[:] = [row] * (label is None and was is not None) + [r for r in undone if r != row]
    return next_row(session, queue)


@action
def move_labels(session: Session, stray: str, name: str) -> None:
    with session.changing() as project:
        setup.move_labels(project, stray, name)


@question
def labelled(session: Session, queue: str, of_class: str = "", offset: int = 0) -> dict[str, Any]:
    with session.held() as project:
        labels, now = project.labels[sheet_of(queue)], session.snapshot()
    return cards.labelled(now, queue, labels, of_class, offset)


@question
def whole_row(session: Session, row: int, columns: list) -> dict[str, Any]:
    """The cells that a list or a card has cut."""
    with session.held():
        now = session.snapshot()
    if not 0 <= row < len(now.rows) or not all(str(name) in now.rows.kinds for name in columns):
        raise WeaklyError("There is no such row or column. Reload the page.")
    return now.plain(row, [{"name": str(name)} for name in columns], _WHOLE)
