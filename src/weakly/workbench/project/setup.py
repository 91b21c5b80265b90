"""Setup: the classes, and what each column is for. A change reaches all its files, or none."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from weakly.base.errors import WeaklyError, quietly, quoted
from weakly.base.names import canonical
from weakly.base.watched_file import WatchedFile, replace_all
from weakly.dataset.labels.classes import typed_classes
from weakly.dataset.labels.sets import as_label_sets
from weakly.dataset.readers import mask_reader
from weakly.labels.balance import class_shares
from weakly.rules.classes import checked_classes
from weakly.tables import Table
from weakly.tables.label_sheet import LabelSheet
from weakly.tables.sheet import SKIPPED
from weakly.workbench.project.classes import Classes, names_in
from weakly.workbench.project.notes import Choices
from weakly.workbench.project.project import Project


class ClassEntry(NamedTuple):
    name: str
    description: str
    was: str | None  # its name until now


def settings(project: Project) -> dict[str, Any]:
    """What the setup screen shows, and sends back."""
    descriptions, classes = project.rules_file.descriptions(), project.classes
    return asdict(project.notes.choices) | {
        "features": project.features,
        "classes": [
            {"name": name, "description": descriptions.get(canonical(name), "")}
            for name in classes.names
        ],
        "otherwise": classes.name_of(classes.otherwise),
        "multilabel": classes.multilabel,
    }


def set_up(
    project: Project,
    entries: list[ClassEntry],
    otherwise: str | None,
    multilabel: bool,
    choices: Choices,
) -> None:
    old, names = project.classes, [each.name for each in entries]
    values = _values_of(names, old, multilabel)
    by_name = dict(zip(names, values, strict=True))
    new = Classes(values, multilabel, by_name.get(otherwise or ""))
    if {otherwise, choices.positive} - {None, *names} or project.lacks_list_class(choices, new):
        raise WeaklyError("Choose among the classes that you have listed.")
    kept = _kept(old, entries, new)
    choices = replace(choices, features=_features(project, new, choices))
    quietly(_check, project, new, choices)
    texts = [name for name in project.rows.text_columns() if name in (choices.features or ())]
    rules = project.rules_file.with_classes(
        {by_name[each.name]: each.description for each in entries},
        new.otherwise,
        next(iter(texts), None),
        renamed={
            v: by_name[kept[n]] for v, n in zip(old.values, old.names, strict=True) if n in kept
        },
        multilabel=multilabel,
    )
    replace_all(
        [
            *_new_sheets(project, old, new, kept),
            (project.rules_file, rules),
            (project.notes, project.notes.with_choices(choices)),
        ]
    )


def move_labels(project: Project, stray: str, name: str) -> None:
    """Give a class to the rows that are labelled `stray`, which is none."""
    classes, strays = project.classes, list(project.stray_faults().values())
    if stray not in strays or name not in classes.names:
        raise WeaklyError("The classes or the labels were changed elsewhere, so none was moved.")
    old = replace(classes, values=[*classes.values, *strays])
    new = replace(old, values=[each for each in old.values if each != stray])
    replace_all(_new_sheets(project, old, new, {n: n for n in new.names} | {stray: name}))


def usable_balance(classes: Classes, choices: Choices) -> dict[str, float] | None:
    """None if the classes have been changed, in the rules file, from those that it is of."""
    with suppress(WeaklyError):
        _check_balance(classes, choices)
        return choices.balance
    return None


def _values_of(names: list[str], old: Classes, multilabel: bool) -> list[Any]:
    if len(names) < 2 - multilabel:
        raise WeaklyError("Name a class." if multilabel else "Name two or more classes.")
    for name in set(names) - set(old.names):
        if not name.isprintable() or "," in name or name == SKIPPED or name.startswith("'"):
            raise WeaklyError(f"{name!r} can't be a class: a command or a sheet would misread it.")
    if len(set(map(canonical, names))) < len(names):
        raise WeaklyError(f"Two classes have the same name, among {quoted(names)}.")
    if set(names) == set(old.names):
        return [old.values[old.names.index(name)] for name in names]
    numbers = {str(each): each for each in typed_classes(names)}
    return checked_classes([numbers.get(name, name) for name in names], multilabel)


def _kept(old: Classes, entries: Sequence[ClassEntry], new: Classes) -> dict[str, str]:
    """The new name of each class that stays."""
    renamed = {each.was: each.name for each in entries if each.was in old.names}
    retyped = {n: same for n in old.names if n not in renamed and (same := new.name_of(n))}
    if merged := set(retyped.values()) & set(renamed.values()):
        raise WeaklyError(
            f"{min(merged)!r} would take over the rules and labels of the removed class of that "
            "name. Remove that class first, and then rename the other."
        )
    return {was: name for was, name in (renamed | retyped).items() if was}


def _new_sheets(
    project: Project, old: Classes, new: Classes, kept: Mapping[str, str]
) -> list[tuple[WatchedFile, bytes]]:
    sheets = ((each, _relabelled(each, old, new, kept)) for each in project.sheets.values())
    return [(sheet, sheet.with_answers(answers)) for sheet, answers in sheets if answers]


def _relabelled(
    sheet: LabelSheet, old: Classes, new: Classes, kept: Mapping[str, str]
) -> dict[str, str]:
    """The answers that must be written another way to go on meaning the same."""
    replaced = {}
    for answer in filter(None, set(sheet.all_answers)):
        try:
            if (text := _respelt(answer, old, new, kept)) != answer:
                replaced[answer] = text
        except WeaklyError as error:
            if answer in sheet.answers.values():  # else its row has gone, and it is not used
                raise WeaklyError(f"{sheet.path} has rows labelled {answer!r}. {error}") from None
    return replaced


def _respelt(answer: str, old: Classes, new: Classes, kept: Mapping[str, str]) -> str:
    if old.strays_in(answer):
        if new.strays_in(answer):
            raise WeaklyError("Add that class, or first move those labels to another.")
        return answer
    if (label := old.read(answer)) == SKIPPED:
        return answer
    if removed := [name for name in names_in(label) if name not in kept]:
        raise WeaklyError(f"Keep that class, or first change the labels of {removed[0]!r}.")
    names = [kept[name] for name in names_in(label)]
    if len(names) != 1 and not new.multilabel:
        raise WeaklyError("Give each such row one class first.")
    label = new.checked(names if new.multilabel else names[0])
    return answer if not new.strays_in(answer) and new.read(answer) == label else new.written(label)


def _features(project: Project, classes: Classes, choices: Choices) -> list[str]:
    # A column that holds the answers shows itself only once the classes are known.
    unfit = project.rows.skipped(classes.values).keys() - project.skipped.keys()
    unfit |= {*choices.with_a_role, project.inputs.id_column or ""}
    features = [n for n in map(project.rows.table.find, choices.features or ()) if n not in unfit]
    if not features:
        raise WeaklyError("Choose at least one column to read.")
    return features


def _check(project: Project, classes: Classes, choices: Choices) -> None:
    """Raise what a fit would, while the user is still here to mend it."""
    table, inputs = project.rows.table, project.inputs
    for name in [*choices.with_a_role, *(choices.listed_by or ())]:
        table.find(name)
    telling = [name for name in (choices.labels, choices.known, choices.negatives) if name]
    for name in telling:
        if [*choices.with_a_role, *(choices.listed_by or ())].count(name) > 1:
            raise WeaklyError(f"Column {name!r} gives classes, so it can have no other use.")
    if (choices.known and inputs.positives) or (choices.negatives and inputs.negatives):
        raise WeaklyError("Those known rows come from a file, so no column can mark them too.")
    if choices.listed_by and not (choices.known or inputs.positives):
        raise WeaklyError("Only known positives can depend on a column.")
    if choices.time and classes.multilabel:
        raise WeaklyError("Scores by time need one class a row. Choose no time column.")
    _check_labels(table, classes, choices)
    for name in filter(None, (choices.known, choices.negatives)):
        if choices.positive is None:
            list(table.blocks.map(as_label_sets(name, table).reader(classes.values)))
        else:
            list(table.blocks.map(mask_reader(name, table)))
    _check_balance(classes, choices)


def _check_labels(table: Table, classes: Classes, choices: Choices) -> None:
    try:
        y = classes.in_column(table, choices.labels, choices.positive)
    except WeaklyError as error:
        raise WeaklyError(
            f"{error} The table is never changed, so the classes must be those of its labels."
        ) from None
    # A fit takes 1 for the known positives' class. It must mean the same with no such list.
    if (y != classes.in_column(table, choices.labels)).any():
        raise WeaklyError(
            f"In column {choices.labels!r}, 1 or yes must mean the second class, which must be "
            f"that of the known rows. List {choices.positive!r} second: remove it and add it again."
        )


def _check_balance(classes: Classes, choices: Choices) -> None:
    balance = choices.balance or {}
    if not balance.keys() <= set(classes.names):
        raise WeaklyError("Give shares only for the classes that you have listed.")
    if classes.multilabel or balance.keys() <= {choices.positive}:
        if not all(0 < share < 1 for share in balance.values()):
            raise WeaklyError("A class's share must lie between 0% and 100%.")
        return
    if not all(balance.get(name, 0) > 0 for name in classes.names):
        raise WeaklyError("Give every class a share above 0%, such as 0.1% if it is very rare.")
    try:
        class_shares(balance, classes.values)
    except WeaklyError:
        raise WeaklyError(f"The shares add up to {sum(balance.values()):.1%}, not 100%.") from None
