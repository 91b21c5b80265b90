"""The classes of a fit, and the labels, answers and lists that tell them of its rows."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from weakly.base import limits
from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import as_list, canonical, classes_in
from weakly.dataset.labels.classes import (
    Numbering,
    classes_of,
    labels_reader,
    settle_classes,
    typed_classes,
)
from weakly.dataset.labels.column import LabelColumn
from weakly.dataset.labels.sets import as_label_sets
from weakly.dataset.labels.sets.flags import Flags
from weakly.dataset.lists import KnownList, lone_id, marks_reader, read_class_lists, read_list
from weakly.dataset.readers import answers_reader
from weakly.settings import Settings
from weakly.tables import Reader, Table

_ROLES = {"y": "holds the labels", "answers": "holds the answers"}
_FLAGS = {"positives": "--known", "negatives": "--negatives"}


class Arguments(NamedTuple):
    """Those of `WeakClassifier.fit`."""

    X: Any
    y: Any = None
    votes: Any = None
    positives: Any = None
    negatives: Any = None
    answers: Any = None
    groups: Any = None
    sample_weight: Any = None
    client: Any = None


class Known(NamedTuple):
    classes: list[Any]  # sorted
    positive: int | None  # the class that known positives are, and known negatives are not
    lists: list[KnownList]
    readers: dict[str, Reader | None]  # for `RowMaker`
    roles: dict[str, str]  # the columns of labels and answers, each with that reason


def one_a_row(settings: Settings, given: Arguments, table: Table) -> Known:
    roles = {}
    for argument, why in _ROLES.items():
        if isinstance(name := getattr(given, argument), str):
            labels = LabelColumn.of(table, name)
            given, roles[labels.name] = given._replace(**{argument: labels}), why
    classes, positive = settle_classes(
        _named_classes(settings, given) or _labelled_classes(given, table),
        settings.pos_label,
        bool(_lists(given)),
    )
    lists = [
        read_list(what, name, table, settings.id_column, partial(lone_id, name, table))
        for name, what in _lists(given).items()
    ]
    readers = {each.field: each.reader for each in lists}
    numbering = Numbering(settings.classes, settings.pos_label)
    readers["y"] = labels_reader(given.y, classes, table, numbering)
    readers["answers"] = answers_reader(given.answers, classes, table, numbering)
    return Known(classes, positive, lists, readers, roles)


def several_a_row(settings: Settings, given: Arguments, table: Table) -> Known:
    sets = {
        argument: as_label_sets(labels, table, given.X, argument)
        for argument in _ROLES
        if (labels := getattr(given, argument)) is not None
    }
    if not (classes := sorted(_named_classes(settings, given))):
        found = [each.classes() for each in sets.values()]
        for name, what in _lists(given).items():
            is_by_class = isinstance(what, Mapping)
            found.append(
                [*what] if is_by_class else as_label_sets(what, table, name=name).classes()
            )
        classes = classes_in(name for each in found for name in each)
    if not classes:
        raise WeaklyError("No row has any class, so there is nothing to learn.")
    limits.check("classes", len(classes))
    if isinstance(y := sets.get("y"), Flags) and y.own is not None and settings.classes is None:
        _warn_of_column_order(y.names, classes)
    lists, readers = [], dict[str, Reader | None]()
    for name, what in _lists(given).items():
        if own := read_class_lists(what, name, table, settings.id_column, classes):
            lists += own
            readers[own[0].field] = marks_reader(own, len(classes))
    otherwise = None if settings.rules is None else settings.rules.otherwise
    readers |= {
        name: each.labels(classes, settings.classes, otherwise) for name, each in sets.items()
    }
    roles = {column: _ROLES[name] for name, each in sets.items() for column in each.columns}
    _check_one_role(roles, lists, table)
    return Known(classes, None, lists, readers, roles)


def _check_one_role(roles: dict[str, str], lists: list[KnownList], table: Table) -> None:
    """Labels that are also a list would count twice, and make the model far worse."""
    for each in lists:
        if name := min(roles.keys() & map(table.find, each.roles), default=None):
            raise WeaklyError(
                f"Column {name!r} {roles[name]}, so it can't give the known {each.name} too. "
                "If it gives all of a row's classes, keep it as labels (--labels, or y). "
                f"If it may miss some, pass it only as {_FLAGS[each.name]}, or `{each.name}`."
            )


def _warn_of_column_order(columns: list[Any], classes: list[Any]) -> None:
    """A metric pairs the columns of a data frame with those of `predict` by position."""
    given, predicted = ([*map(canonical, each)] for each in (columns, classes))
    if given != predicted and set(given) == set(predicted):
        warn(
            f"y has the columns {quoted(columns)}, but predictions have them sorted, as `classes_` "
            "does. To keep their order, pass classes=list(y.columns)."
        )


def _lists(given: Arguments) -> dict[str, Any]:
    lists = {"positives": given.positives, "negatives": given.negatives}
    return {name: what for name, what in lists.items() if what is not None}


def _named_classes(settings: Settings, given: Arguments) -> list[Any]:
    """By the votes, the rules or the parameter, which must agree."""
    voters = [each.classes for each in (given.votes, settings.rules) if each is not None]
    named = [as_list(each) for each in (*voters, settings.classes) if each is not None]
    if len({frozenset(map(canonical, each)) for each in named}) > 1:
        raise WeaklyError(
            f"The classes are given as {quoted(named[0])}, and as {quoted(named[-1])}."
        )
    return named[0] if named else []


def _labelled_classes(given: Arguments, table: Table) -> list[Any]:
    found = [] if given.y is None else classes_of(given.y, table)
    if isinstance(given.answers, dict):
        answered = classes_in(given.answers.values())  # from a sheet, they are all text
        is_text = bool(found) and isinstance(found[0], str)
        return classes_in([*found, *(answered if is_text else typed_classes(answered))])
    if given.answers is not None:
        return classes_in([*found, *classes_of(given.answers, table)])
    return found
