"""A rule that is still being typed, and what it would do."""

import re
from collections.abc import Collection, Mapping
from itertools import count
from typing import Any, NamedTuple

from weakly.base.errors import WeaklyError
from weakly.rules import Rules
from weakly.rules.definition import kind_and_test
from weakly.rules.kinds.choice import voter_type
from weakly.rules.voter import LABEL_KEYS
from weakly.tables import Table, matching
from weakly.workbench.fitting.votes import LoneRule
from weakly.workbench.project.rules_file import Keys, keys_of
from weakly.workbench.session.snapshot import Marker

_NAME_LENGTH = 24


def completed(
    keys: Keys | None, toml: str | None, file: Mapping[str, Any], replaces: str | None
) -> Keys:
    """The keys to write: with a name, and with no new `column` that the file already gives."""
    others = {each["name"]: each for each in file.get("rule", [])}
    old = others.pop(replaces, {})
    keys = keys_of(toml) if toml is not None else dict(keys or {})
    if toml is None:
        if "column" not in old and keys.get("column") == file.get("column"):
            keys.pop("column", None)
        # The page has only one type of number, so an equal value is taken as the file has it.
        keys |= {key: old[key] for key in keys.keys() & old.keys() if keys[key] == old[key]}
    if "name" not in keys:
        keys = {"name": free_name(_stem(kind_and_test(keys)[1]), others)} | keys
    if isinstance(keys["name"], str) and keys["name"] in others:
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
        has_class = not voter_type(keys).needs_label or bool(keys.keys() & set(LABEL_KEYS))
        stand_in = {} if has_class else {"label": file["classes"][0]}
        return cls(keys, LoneRule.of(keys | stand_in, file), has_class)


def marker(lone: Rules, table: Table) -> Marker:
    columns = [found for name in lone.columns for found in matching(name, table.columns)]
    (voter,) = lone.voters.values()
    return columns, voter.spans
