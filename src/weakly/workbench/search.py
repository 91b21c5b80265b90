"""The rows of the Explore screen, a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.errors import collected_warnings
from weakly.workbench import drafts
from weakly.workbench.display import Marker, Snapshot
from weakly.workbench.drafts import Draft
from weakly.workbench.filters import filtered
from weakly.workbench.session import Session

_PAGE = 30  # rows
_CELL_LENGTH = 500


class Query(NamedTuple):
    only: str
    of_class: str
    of_rule: str
    sort_by: str | None
    descending: bool
    offset: int


def page_of_rows(
    now: Snapshot, query: Query, strength: NDArray | None = None, markers: Sequence[Marker] = ()
) -> dict[str, Any]:
    """`strength` is that of a draft's vote on each row, or 0. The surest rows come first."""
    if strength is None:
        strength = np.ones(len(now.rows))
    if not markers and query.of_rule in now.markers:
        markers = [now.markers[query.of_rule]]
    found = filtered(now, strength > 0, query.only, query.of_class, query.of_rule)
    if query.sort_by is not None and query.sort_by in now.rows.kinds:
        found = now.rows.sorted_by(found, query.sort_by, query.descending)
    elif query.only != "doubt":
        found = found[np.argsort(-strength[found], kind="stable")]
    columns, page = now.columns(markers), found[max(query.offset, 0) :][:_PAGE].tolist()
    return {
        "preview": None,
        "total": len(found),
        "page": _PAGE,
        "columns": columns,
        "rows": [now.annotated(row, columns, _CELL_LENGTH, markers) for row in page],
    }


def draft_and_its_rows(
    session: Session, now: Snapshot, draft: Draft, query: Query
) -> dict[str, Any]:
    keys, lone, has_class = draft
    with collected_warnings() as notes:
        session.voting.check(keys, lone)
        marker = drafts.marker(keys, lone.rules(), now.rows.table)
    preview = {"name": keys["name"], "notes": notes}
    if "prompt" not in keys:
        votes = session.voting.votes(lone)
        preview |= drafts.preview(votes, has_class, now)
        if has_class and query.only in ("conflict", "mistakes"):
            now = now.with_rule(votes, marker)
    elif lone in session.consent.trials:
        votes = session.consent.trials[lone]
        now = now.with_rule(votes, marker)
        notes.append("Of the rows that it was tried on, and their copies, it votes on these.")
    else:
        notes.append("Nothing is sent while you type. You will be asked before any call.")
        return page_of_rows(now, query) | {"preview": preview}
    strength = votes.covered.astype(float)
    if votes.has_probabilities:
        strength *= votes.strengths.max(axis=1).toarray().ravel()
    return page_of_rows(now, query, strength, [marker]) | {"preview": preview}
