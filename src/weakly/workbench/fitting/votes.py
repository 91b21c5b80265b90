"""The votes of the file's rules and of a draft, kept rule by rule so that an edit reruns one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quietly
from weakly.embeddings import load_embedder
from weakly.rules import LanguageModel, PreparedTable, Rules
from weakly.rules.kinds.choice import voter_type
from weakly.tables import Table
from weakly.votes import Votes
from weakly.workbench.project.rules_file import Keys, is_enabled

_REMEMBERED = 256  # rules
_NO_CALLS = LanguageModel(ask="never")


@dataclass(frozen=True)
class LoneRule:
    """One rule, with all else that its votes depend on."""

    document: str  # a rules file of just that rule, as JSON

    @classmethod
    def of(cls, keys: Keys, file: Mapping[str, Any]) -> Self:
        """`file` is the rules file's data, with its classes listed."""
        shared = [
            "classes",
            "column",
            "multilabel",
            *["descriptions"] * voter_type(keys).makes_calls,
        ]
        rule = {key: value for key, value in keys.items() if key != "enabled"}
        document = {key: file[key] for key in shared if key in file} | {"rule": [rule]}
        return cls(json.dumps(document, sort_keys=True, default=str))

    def rules(self, llm: LanguageModel = _NO_CALLS) -> Rules:
        rules = Rules.from_document(json.loads(self.document))
        rules.llm = llm
        return rules


@lru_cache(4 * _REMEMBERED)
def is_slow(lone: LoneRule) -> bool:
    """Whether its votes may take minutes, and so are left to the process that fits."""
    (voter,) = quietly(lone.rules).voters.values()
    return voter.needs_embeddings or voter.makes_calls or voter.backtracks


class VoteCache:
    def __init__(self, table: Table, embeddings: str | bool | None) -> None:
        self.table, self.prepared = table, PreparedTable(table)
        self.embeddings = embeddings
        self.votes = lru_cache(_REMEMBERED)(self._votes)
        self.slow_votes: dict[LoneRule, Votes] = {}

    def _votes(self, lone: LoneRule) -> Votes:
        rules = lone.rules()
        if rules.needs_embeddings:
            rules = rules.using(load_embedder(self.embeddings or True))
        return self.prepared.apply(rules)

    def check(self, keys: Keys, lone: LoneRule) -> None:
        """Raise if the rule is malformed, or can't read the table. A pattern may take long."""
        if voter_type(keys).needs_embeddings or voter_type(keys).makes_calls:
            lone.rules().reader(self.table)
        else:
            self.votes(lone)

    def of_file(self, file: Mapping[str, Any]) -> "FileVotes":
        parts, errors = [], {}
        for keys in filter(is_enabled, file.get("rule", [])):
            lone = LoneRule.of(keys, file)
            try:
                parts.append(self.slow_votes.get(lone) if is_slow(lone) else self.votes(lone))
            except WeaklyError as error:
                errors[keys["name"]] = str(error)
        return FileVotes({part.names[0]: part for part in parts if part}, errors, self.table.height)


@dataclass(frozen=True)
class FileVotes:
    parts: dict[str, Votes]  # by rule
    errors: dict[str, str]  # of the rules that can't read the table
    n_rows: int
    _without: dict[str, "FileVotes"] = field(default_factory=dict, init=False)

    def without(self, name: str) -> "FileVotes":
        """The others' votes, which are asked for at each keystroke while a rule is edited."""
        others = {rule: part for rule, part in self.parts.items() if rule != name}
        return self._without.setdefault(name, replace(self, parts=others))

    @cached_property
    def joined(self) -> Votes | None:
        return Votes.join(list(self.parts.values())) if self.parts else None

    @cached_property
    def covered(self) -> NDArray:
        return self.joined.covered if self.joined else np.zeros(self.n_rows, bool)

    @cached_property
    def conflicted(self) -> NDArray:
        return self.joined.conflicted if self.joined else self.covered

    @cached_property
    def summary(self) -> dict[str, dict[str, float]]:
        """As `weakly rules` gives it."""
        rows = self.joined.summary().to_dicts() if self.joined else []
        return {row["rule"]: {key: row[key] for key in ("coverage", "conflict")} for row in rows}
