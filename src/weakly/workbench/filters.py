"""Narrowing the rows that a search found."""

import numpy as np
from numpy.typing import NDArray

from weakly.tables.sheet import SKIPPED
from weakly.votes import Votes
from weakly.workbench.display import Snapshot


def filtered(now: Snapshot, hits: NDArray, only: str, of_class: str, of_rule: str) -> NDArray:
    """The rows among `hits` that pass, in the order to show them."""
    opinion, none = now.opinion, np.zeros(len(hits), bool)
    labels = {row: label for row, label in now.labels.items() if label != SKIPPED}
    labelled = none.copy()
    labelled[list(labels)] = True
    keep = hits.copy()
    if of_rule:
        keep &= now.votes.parts[of_rule].covered if of_rule in now.votes.parts else none
    if of_class:
        keep &= _of_class(now, labels, of_class)
    match only:
        case "uncovered":
            keep &= ~now.votes.covered
        case "conflict":
            keep &= now.votes.conflicted
        case "labelled":
            keep &= labelled
        case "mistakes":
            keep &= _mistakes(now.votes.parts.get(of_rule, now.votes.joined), labels, none)
        case "changed":
            keep &= none if opinion is None else opinion.changed
        case "doubt":
            rows = np.flatnonzero(keep & ~labelled)
            return rows[np.argsort(-opinion.doubt[rows], kind="stable")] if opinion else rows[:0]
    return np.flatnonzero(keep)


def _of_class(now: Snapshot, labels: dict[int, str], name: str) -> NDArray:
    """By a row's label, or else by the model, or until there is one by the votes."""
    votes, mask = now.votes.joined, np.zeros(len(now.rows), bool)
    if now.opinion:
        mask = np.array([each == name for each in now.opinion.classes])[now.opinion.predicted]
    elif votes:
        is_named = np.array([*(str(each) == name for each in votes.classes), False])
        mask = votes.matrix @ is_named[votes.schema.voted_for].astype(int) > 0
    mask[list(labels)] = [label == name for label in labels.values()]
    return mask


def _mistakes(votes: Votes | None, labels: dict[int, str], none: NDArray) -> NDArray:
    mask, rows = none.copy(), np.array(list(labels), int)
    if votes is not None:
        cast, schema = votes[rows].matrix.tocoo(), votes.schema
        said = np.array([str(each) for each in schema.classes])[schema.label[cast.col]]
        truth = np.array(list(labels.values()), str)[cast.row]
        mask[rows[cast.row[(said == truth) == schema.against[cast.col]]]] = True
    return mask
