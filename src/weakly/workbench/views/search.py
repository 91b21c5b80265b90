"""The rows of the Explore screen, a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.advice.suggest.preview import contradicted_rows, is_labelled, preview_rule
from weakly.base.errors import collected_warnings
from weakly.rules.kinds.choice import voter_type
from weakly.workbench.session import drafts
from weakly.workbench.session.drafts import Draft
from weakly.workbench.session.session import Session
from weakly.workbench.session.snapshot import Marker, Snapshot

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
        session.vote_cache.check(keys, lone)
        marker = drafts.marker(lone.rules(), now.rows.table)
    preview = {"name": keys["name"], "notes": notes}
    if not voter_type(keys).makes_calls:
        votes = session.vote_cache.votes(lone)
        preview |= preview_rule(votes, now.votes.joined, now.y, has_class)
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


def filtered(now: Snapshot, hits: NDArray, only: str, of_class: str, of_rule: str) -> NDArray:
    """The rows among `hits` that pass, in the order to show them."""
    opinion, none = now.opinion, np.zeros(len(hits), bool)
    labelled, keep = is_labelled(now.y), hits.copy()
    if of_rule:
        keep &= now.votes.parts[of_rule].covered if of_rule in now.votes.parts else none
    if of_class:
        keep &= _of_class(now, labelled, of_class)
    match only:
        case "uncovered":
            keep &= ~now.votes.covered
        case "conflict":
            keep &= now.votes.conflicted
        case "labelled":
            keep &= labelled
        case "mistakes":
            votes = now.votes.parts.get(of_rule, now.votes.joined)
            keep &= np.isin(np.arange(len(keep)), contradicted_rows(votes, now.y) if votes else [])
        case "changed":
            keep &= none if opinion is None else opinion.changed
        case "doubt":
            rows = np.flatnonzero(keep & ~labelled)
            return rows[np.argsort(-opinion.doubt[rows], kind="stable")] if opinion else rows[:0]
    return np.flatnonzero(keep)


def _of_class(now: Snapshot, labelled: NDArray, name: str) -> NDArray:
    """By a row's label, or else by the model, or until there is one by the votes."""
    votes, mask = now.votes.joined, np.zeros(len(now.rows), bool)
    if name not in now.classes.names:
        return mask
    code = now.classes.names.index(name)
    if now.opinion:
        mask = now.opinion.gets(name)
    elif votes:
        mask = votes.matrix @ (votes.schema.voted_for == code).astype(int) > 0
    return np.where(
        labelled, now.y[:, code] == 1 if now.classes.multilabel else now.y == code, mask
    )
