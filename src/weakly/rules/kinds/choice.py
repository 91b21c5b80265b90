"""From a rule as it was written to the voter of its kind."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError, quoted
from weakly.rules.definition import KINDS, Rule, kind_and_test
from weakly.rules.kinds.conditions import Cases, When
from weakly.rules.kinds.patterns import Pattern
from weakly.rules.kinds.prompts import Prompt
from weakly.rules.kinds.searches import Keywords
from weakly.rules.kinds.similarity import SimilarTo
from weakly.rules.kinds.stored_votes import ProbabilitiesIn, VotesIn
from weakly.rules.python.coded import Coded, Expression
from weakly.rules.python.functions import BatchFunction, LabelingFunction, RowFunction
from weakly.rules.voter import COMMON_KEYS, Voter, check_keys, text_at

_DECLARED: dict[str, Any] = {
    "keywords": Keywords,
    "pattern": Pattern,
    "similar_to": SimilarTo,
    "prompt": Prompt,
    "when": When,
    "cases": Cases,
    "votes_in": VotesIn,
    "probabilities_in": ProbabilitiesIn,
}
_ALL_KEYS = [*COMMON_KEYS, *(key for kind in _DECLARED.values() for key in kind.keys)]


def voter_type(keys: Mapping[str, Any]) -> type[Voter]:
    """Says what a rule with these keys would need and cost, though they be incomplete."""
    return _DECLARED.get(kind_and_test(keys)[0], Voter)


def voter_of(
    rule: Rule, classes: Sequence[Any], column: str | None, descriptions: Mapping[Any, list[str]]
) -> Voter:
    precision = rule.keys.get("precision", 1)
    if not isinstance(precision, int | float) or not 0 < precision <= 1:
        raise WeaklyError(f"`precision` is a fraction above 0 and up to 1, not {precision!r}.")
    if not isinstance(enabled := rule.keys.get("enabled", True), bool):
        raise WeaklyError(f"`enabled` is true or false, not {enabled!r}.")
    if "description" in rule.keys:
        text_at(rule.keys, "description")
    if rule.code is not None:
        coded = _coded_kind(rule)
        check_keys(rule.keys, COMMON_KEYS + coded.keys)
        return coded(rule.code, rule.keys, classes)
    check_keys(rule.keys, _ALL_KEYS)
    if len(kinds := [kind for kind in KINDS if kind in rule.keys]) != 1:
        raise WeaklyError(f"it needs exactly one of {quoted(KINDS)}.")
    kind, keys = _DECLARED[kinds[0]], {"column": column, **rule.keys}
    check_keys(rule.keys, COMMON_KEYS + kind.keys)
    if kind is Prompt:
        return Prompt(keys, classes, descriptions)
    voter = kind(keys, classes)
    settled_by = [classes, [(key, keys.get(key)) for key in kind.keys]]
    voter.fingerprint = hashlib.sha256(repr(settled_by).encode()).hexdigest()
    return voter


def _coded_kind(rule: Rule) -> type[Coded]:
    if isinstance(rule.code, pl.Expr):
        return Expression
    if rule.keys.get("batch"):
        return BatchFunction
    return LabelingFunction if isinstance(getattr(rule.code, "name", None), str) else RowFunction
