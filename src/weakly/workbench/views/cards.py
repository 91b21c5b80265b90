"""The rows of the Label screen: those that wait, and those that have a label."""

from collections.abc import Mapping
from typing import Any

from weakly.base.wording import as_text
from weakly.tables.sheet import SKIPPED
from weakly.workbench.project.classes import Label, names_in
from weakly.workbench.session.snapshot import Snapshot

AHEAD = 8  # rows that the page holds, so that the next one shows before a label's reply
_PAGE = 7  # labelled rows
_ON_A_CARD, _IN_A_LINE = 20_000, 140  # characters of a cell


def cards(
    now: Snapshot, queue: str, waiting: Mapping[int, str | None], labels: Mapping[int, Label]
) -> dict[str, Any]:
    """`waiting` has each row's reason, and `labels` is the queue's sheet."""
    shown = [_card(now, queue, row, labels) | {"reason": why} for row, why in waiting.items()]
    return {
        "row": shown[0] if shown else None,
        "reason": shown[0]["reason"] if shown else None,
        "upcoming": shown[1:],
        "columns": now.columns(),
        "recent": [_line(now, row, labels) for row in list(labels)[::-1][:_PAGE]],
    }


def labelled(
    now: Snapshot, queue: str, labels: Mapping[int, Label], of_class: str, offset: int
) -> dict[str, Any]:
    """A page of them, the latest first. `of_class` may be SKIPPED."""
    rows = [
        row
        for row, label in reversed(list(labels.items()))
        if of_class in ("", *names_in(label)) or of_class == label == SKIPPED
    ]
    page = rows[max(offset, 0) :][:_PAGE]
    return {
        "total": len(rows),
        "page": _PAGE,
        "columns": now.columns(),
        "rows": [_card(now, queue, row, labels) | _line(now, row, labels) for row in page],
    }


def _card(now: Snapshot, queue: str, row: int, labels: Mapping[int, Label]) -> dict[str, Any]:
    show = now.plain if queue == "score" else now.annotated
    return show(row, now.columns(), _ON_A_CARD) | {"label": labels.get(row)}


def _line(now: Snapshot, row: int, labels: Mapping[int, Label]) -> dict[str, Any]:
    columns = sorted(now.columns(), key=lambda each: each["kind"] != "prose")
    values = now.rows.frame.row(row, named=True)
    return {
        "row": row,
        "number": int(now.rows.places[row]) + 1,
        "label": labels[row],
        "text": " · ".join(as_text(values[each["name"]]) for each in columns)[:_IN_A_LINE],
    }
