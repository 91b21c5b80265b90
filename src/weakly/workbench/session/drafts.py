"""A rule that is still being typed, and what it would do."""

import re
from collections.abc import Collection, Mapping
from itertools import count
from typing import Any, NamedTuple

from weakly.advice.examples import matcher
from weakly.base.errors import WeaklyError
from weakly.base.metrics import ratio
from weakly.rules import Rules
from weakly.rules.definition import KINDS
from weakly.tables import Table
from weakly.tables.sheet import SKIPPED
from weakly.tables.types.view import matching
from weakly.votes import Votes
from weakly.workbench.fitting.votes import LoneRule, agreement
from weakly.workbench.project.rules_file import Keys, parsed
from weakly.workbench.session.snapshot import Marker, Snapshot

_NAME_LENGTH = 24


def completed(keys: Keys | None, toml: str | None, taken: Collection[str], column: Any) -> Keys:
    """The keys to write: with a name, and with no `column` that the file already gives."""
    keys = parsed(toml) if toml is not None else dict(keys or {})
    if toml is None and keys.get("column") == column:
        keys.pop("column", None)
    if "name" not in keys:
        test = next((keys[kind] for kind in KINDS if kind in keys), "")
        keys = {"name": free_name(_stem(test), taken)} | keys
    if isinstance(keys["name"], str) and keys["name"] in taken:
        raise WeaklyError(f"There is already a rule named {keys['name']!r}.")
    return keys


def _stem(test: Any) -> str:
    text = str(test[0] if isinstance(test, list) and test else test)
    words = re.findall(r"[^\W\d_][^\W_]*", re.sub(r"\\\w|\(\?\w+\)|\{.*?\}", " ", text.lower()))
    return "_".join(words[:3])[:_NAME_LENGTH] or "rule"


def free_name(stem: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := stem + f"_{n}" * (n > 1)) not in taken)


class Draft(NamedTuple):
    keys: Keys
    lone: LoneRule
    has_class: bool  # a search needs none, though the rule that it becomes does

    @classmethod
    def of(cls, keys: Keys, file: Mapping[str, Any]) -> "Draft":
        is_search = keys.keys() & {"keywords", "pattern", "when", "similar_to"}
        has_class = not is_search or bool(keys.keys() & {"label", "not_label"})
        stand_in = {} if has_class else {"label": file["classes"][0]}
        return cls(keys, LoneRule.of(keys | stand_in, file), has_class)


def marker(keys: Keys, lone: Rules, table: Table) -> Marker:
    columns = [found for name in lone.columns for found in matching(name, table.columns)]
    return columns, matcher(keys)


def preview(votes: Votes, has_class: bool, now: Snapshot) -> dict[str, Any]:
    """The draft's figures beside the other rules, as `weakly rules` would give them."""
    (name,), hits = votes.names, votes.covered
    overlap, n_hits, n_conflicts = hits & now.votes.covered, int(hits.sum()), 0
    if has_class and now.votes.joined and overlap.any():
        figures = Votes.join([votes[overlap], now.votes.joined[overlap]]).summary()
        n_conflicts = round(figures["conflict"][0] * overlap.sum())
    given = {row: label for row, label in now.labels.items() if label != SKIPPED and has_class}
    counts = agreement(votes, given)[name]
    return {
        "hits": n_hits,
        "coverage": n_hits / len(hits),
        "newly_covered": n_hits - int(overlap.sum()),
        "conflicts": n_conflicts if has_class else None,
        **counts,
        "precision": ratio(counts["correct"], counts["labelled"]),
    }
