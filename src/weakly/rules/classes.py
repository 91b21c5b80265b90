"""The classes of a set of rules, and the texts that describe them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from weakly.base import limits
from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import as_list, canonical, class_code, classes_in
from weakly.rules.definition import Rule
from weakly.rules.voter import LABEL_KEYS, Voter, texts_in


def named_classes(rules: Sequence[Rule], described: Iterable[Any], otherwise: Any) -> list[Any]:
    """The classes where none are listed: those that the rules and descriptions name."""
    cases = [c for r in rules if isinstance(r.keys.get("cases"), list) for c in r.keys["cases"]]
    tables = [t for t in [*(each.keys for each in rules), *cases] if isinstance(t, Mapping)]
    named = [*(table.get(key) for table in tables for key in LABEL_KEYS), *described]
    if described:  # with rules alone, an `otherwise` that none names is more likely misspelt
        named.append(otherwise)
    return classes_in(name for name in named if isinstance(name, str | int))


def checked_classes(given: Any, multilabel: bool = False) -> list[Any]:
    classes = as_list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if multilabel and not classes:
        raise WeaklyError('`classes` must list one or more, as in classes = ["bug", "billing"].')
    if not multilabel and len(classes) < 2:
        hint = " For one class that a row has or lacks, set `multilabel` to true." * len(classes)
        raise WeaklyError(
            f'`classes` must list two or more, as in classes = ["ham", "spam"].{hint}'
        )
    limits.check("classes", len(classes))
    if {type(name) for name in classes} not in ({str}, {int}, {bool}):
        raise WeaklyError("`classes` must be all names in quotes, or all whole numbers.")
    if len({canonical(name) for name in classes} - {""}) < len(classes):
        raise WeaklyError(f"`classes` has a blank or repeated name: {quoted(classes)}.")
    return classes


def default_class(voters: Collection[Voter], classes: Sequence[Any], otherwise: Any) -> int | None:
    """The class of rows with no vote: `otherwise`, or else the only one that no rule speaks for."""
    if otherwise is not None:
        return classes.index(otherwise)
    k, codes = len(classes), {code for voter in voters for code in voter.says}
    if not all(voter.says for voter in voters) or (k > 2 and max(codes) >= k):
        return None
    silent = set(range(k)) - {code if code < k else 1 - code % k for code in codes}
    return silent.pop() if len(silent) == 1 else None


def checked_descriptions(given: Mapping[Any, Any], classes: Sequence[Any]) -> dict[Any, list[str]]:
    """One or more texts for each described class, in the order and spelling of `classes`."""
    texts: dict[int, list[str]] = {}
    for name, value in given.items():
        code = class_code(name, classes)
        if code in texts:
            raise WeaklyError(f"class {classes[code]!r} is described twice. Give it one list.")
        texts[code] = texts_in(value, repr(name))
    return {classes[code]: texts[code] for code in sorted(texts)}
