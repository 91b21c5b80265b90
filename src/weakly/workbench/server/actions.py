"""All that the page can ask for. An action's parameters are the keys of its request."""

import inspect
from collections.abc import Callable
from typing import Any

from weakly.advice.suggest import rejections
from weakly.base.errors import WeaklyError
from weakly.base.wording import as_text
from weakly.rules import Rules
from weakly.rules.kinds.choice import voter_type
from weakly.workbench.fitting import saving
from weakly.workbench.project.rules_file import Keys, is_enabled
from weakly.workbench.session import drafts
from weakly.workbench.session.drafts import Draft
from weakly.workbench.session.queues import SHEET_OF
from weakly.workbench.session.session import Session
from weakly.workbench.views.search import Query, draft_and_its_rows, page_of_rows
from weakly.workbench.views.state import state_of

_RECENT = 7  # labels
_ON_A_CARD, _IN_A_LINE = 20_000, 140  # characters of a cell
_ACTIONS: dict[str, Callable[..., Any]] = {}


def perform(session: Session, name: str, arguments: Any) -> Any:
    if name not in _ACTIONS or not isinstance(arguments, dict):
        raise WeaklyError("There is no such request.")
    signature = inspect.signature(_ACTIONS[name])
    try:
        signature.bind(session, **arguments)
    except TypeError as error:
        raise WeaklyError(f"The request is malformed: {error}.") from None
    for key, value in arguments.items():
        if not isinstance(value, signature.parameters[key].annotation):
            raise WeaklyError(f"The request's {key!r} is of the wrong type.")
    return _ACTIONS[name](session, **arguments) or {}


def _action(function: Callable[..., Any]) -> Callable[..., Any]:
    _ACTIONS[function.__name__] = function
    return function


@_action
def state(session: Session) -> dict[str, Any]:
    with session.held():
        return state_of(session)


@_action
def set_up(
    session: Session,
    features: list,
    classes: list,
    was: dict,
    otherwise: str | None = None,
    known: str | None = None,
    positive: str | None = None,
) -> None:
    if not all(isinstance(each, dict) and "name" in each for each in classes):
        raise WeaklyError("Each class needs a name.")
    described = [(str(each["name"]), str(each.get("description", ""))) for each in classes]
    with session.held() as project:
        if was != project.settings():
            raise WeaklyError(
                "The setup was changed elsewhere, so nothing was written. Reload the page to see "
                "that, or apply yours again to replace it."
            )
        project.set_up(list(map(str, features)), described, otherwise, known, positive)


def _completed(session: Session, keys: Keys | None, toml: str | None, replaces: Any) -> Keys:
    taken = [each["name"] for each in session.project.rules_file.rules if each["name"] != replaces]
    return drafts.completed(keys, toml, taken, session.column)


@_action
def search(
    session: Session,
    keys: dict | None = None,
    toml: str | None = None,
    replaces: str | None = None,
    only: str = "",
    of_class: str = "",
    of_rule: str = "",
    sort_by: str | None = None,
    descending: bool = False,
    offset: int = 0,
) -> dict[str, Any]:
    """The rows that a draft rule and the filters find, and the draft's figures."""
    with session.held() as project:
        if not project.classes:
            raise WeaklyError("Name the classes first.")
        now, draft = session.snapshot(), None
        if keys is not None or toml is not None:
            draft = Draft.of(_completed(session, keys, toml, replaces), project.rules_file.document)
    query = Query(only, of_class, of_rule, sort_by, descending, offset)
    if draft is None:
        return page_of_rows(now, query)
    return draft_and_its_rows(session, now.without_rule(replaces), draft, query)


@_action
def write_rule(
    session: Session,
    keys: dict | None = None,
    toml: str | None = None,
    was: dict | None = None,
    allow_calls: bool = False,
) -> None:
    """Add a rule, or replace the one that `was`."""
    with session.held() as project:
        keys = _completed(session, keys, toml, was and was.get("name"))
        lone = session.lone(keys)
        session.vote_cache.check(keys, lone)
        project.put_rule(keys, was)
        if allow_calls and is_enabled(keys):
            session.consent.given.add(lone)


@_action
def switch_rule(session: Session, was: dict, enabled: bool) -> None:
    with session.held() as project:
        keys = project.rules_file.rules[project.rules_file.find(was)]
        others = {key: value for key, value in keys.items() if key != "enabled"}
        project.put_rule(others if enabled else others | {"enabled": False}, was)


@_action
def delete_rule(session: Session, was: dict) -> None:
    with session.held() as project:
        project.delete_rule(was)


@_action
def cost(
    session: Session,
    keys: dict | None = None,
    toml: str | None = None,
    replaces: str | None = None,
    is_trial: bool = False,
) -> dict[str, Any]:
    """What to ask the user before a rule is run, if it would call a language model."""
    with session.held():
        keys = _completed(session, keys, toml, replaces)
        lone = session.lone(keys)
    if not voter_type(keys).makes_calls or not (is_trial or is_enabled(keys)):
        return {"question": None}
    consent = session.consent
    rules = lone.rules(consent.trial_llm if is_trial else consent.llm)
    return {"question": consent.question(rules, consent.table)}


@_action
def allow_calls(session: Session, was: dict) -> None:
    with session.held() as project:
        keys = project.rules_file.rules[project.rules_file.find(was)]
        session.consent.given.add(session.lone(keys))


@_action
def try_prompt(session: Session, keys: dict, replaces: str | None = None) -> None:
    with session.held():
        lone = session.lone(_completed(session, keys, None, replaces))
    session.consent.run_trial(lone)


@_action
def want_suggestions(session: Session, is_wanted: bool) -> None:
    with session.held():
        session.wants_suggestions = is_wanted


@_action
def reject(session: Session, names: list) -> None:
    with session.held() as project:
        rejections.reject(project.rejected_path, map(str, names))


@_action
def next_row(session: Session, queue: str) -> dict[str, Any]:
    with session.held():
        return _card(session, queue)


@_action
def label(
    session: Session, queue: str, row: int, label: str | None, was: str | None
) -> dict[str, Any]:
    """Give a row its label, and get the next. With no label, take one back and get that row."""
    with session.held() as project:
        project.put_label(_sheet_of(queue), row, label, was)
        return _card(session, queue, row if label is None else None)


def _sheet_of(queue: str) -> str:
    if queue not in SHEET_OF:
        raise WeaklyError(f"There is no queue {queue!r}.")
    return SHEET_OF[queue]


def _card(session: Session, queue: str, row: int | None = None) -> dict[str, Any]:
    given, now = session.project.labels[_sheet_of(queue)], session.snapshot()
    reason, columns = None, now.columns()
    if row is None:
        row, reason = session.queues.next(queue, now.opinion) or (None, None)
    show = now.plain if queue == "score" else now.annotated
    leading = [each["name"] for each in sorted(columns, key=lambda each: each["kind"] != "prose")]
    return {
        "row": None if row is None else show(row, columns, _ON_A_CARD),
        "columns": columns,
        "reason": reason,
        "recent": [
            {
                "row": each,
                "number": int(now.rows.places[each]) + 1,
                "label": given[each],
                "text": " · ".join(map(as_text, now.rows.frame[each][leading].row(0)))[:_IN_A_LINE],
            }
            for each in list(given)[: -_RECENT - 1 : -1]
        ],
    }


@_action
def retry(session: Session) -> None:
    with session.held():
        session.restart_trainer()


@_action
def save(session: Session, allow_calls: bool = False) -> dict[str, Any]:
    """Start the commands, unless there is a question to ask first."""
    with session.held() as project:
        order = session.order()
        if faults := project.faults():
            raise WeaklyError(faults[0])
        for keys in filter(session.needs_consent, project.rules_file.rules):
            raise WeaklyError(f"Allow the calls of the rule {keys['name']!r}, or switch it off.")
        if order.job is None:
            raise WeaklyError("There is nothing to learn from yet.")
        if session.saving and session.saving.phase(order) == "working":
            raise WeaklyError("Saving is under way.")
        if order.job.document and not allow_calls:  # the whole table may need more calls
            rules = Rules.from_document(order.job.document)
            rules.llm = project.inputs.llm
            if question := session.consent.question(rules, project.inputs.table):
                return {"question": question}
        commands = saving.commands(project, order.job)
        session.saving = saving.Saving(order, commands, project.files.report)
        return {"question": None}
