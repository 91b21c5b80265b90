"""The actions of the Explore screen: searches, rules and suggestions."""

import re
from typing import Any

from weakly.advice.suggest import rejections
from weakly.base.errors import WeaklyError
from weakly.rules.kinds.choice import voter_type
from weakly.workbench.fitting.votes import LoneRule
from weakly.workbench.project.rules_file import Keys, as_toml, is_enabled, keys_of
from weakly.workbench.server.requests import action, question
from weakly.workbench.session import drafts
from weakly.workbench.session.drafts import Draft
from weakly.workbench.session.session import Session
from weakly.workbench.views.rules import described
from weakly.workbench.views.search import Query, draft_and_its_rows, page_of_rows


def _completed(session: Session, keys: Keys | None, toml: str | None, replaces: Any) -> Keys:
    return drafts.completed(keys, toml, session.project.rules_file.document, replaces)


def _checked(
    session: Session, keys: Keys | None, toml: str | None, replaces: Any
) -> tuple[Keys, LoneRule]:
    """The rule runs with the session free, as a pattern may take minutes."""
    with session.held():
        keys = _completed(session, keys, toml, replaces)
        lone = session.lone(keys)
    session.vote_cache.check(keys, lone)
    return keys, lone


@question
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
        if not project.classes.values:
            raise WeaklyError("Name the classes first.")
        now, draft = session.snapshot(), None
        if keys is not None or toml is not None:
            draft = Draft.of(_completed(session, keys, toml, replaces), project.rules_file.document)
    query = Query(only, of_class, of_rule, sort_by, descending, offset)
    if draft is None:
        return page_of_rows(now, query)
    return draft_and_its_rows(session, now.without_rule(replaces), draft, query)


@question
def convert(
    session: Session, keys: dict | None = None, toml: str | None = None, source: str | None = None
) -> dict[str, Any]:
    """A draft in its other form. `source` is the text that its `keys` were filled from."""
    keys = keys_of(toml) if toml is not None else keys or {}
    with session.held():
        return described(session.snapshot(), keys) | {"toml": toml or as_toml(keys, source)}


@action
def write_rule(
    session: Session,
    keys: dict | None = None,
    toml: str | None = None,
    was: dict | None = None,
    allow_calls: bool = False,
    source: str | None = None,
    was_toml: str | None = None,
) -> None:
    """Add a rule, or replace the one that `was`, whose text was `was_toml`.

    `source` is the text that `keys` were filled from. If it was typed, its comments are kept.
    """
    replaces, is_named = was and was.get("name"), "name" in (keys_of(toml) if toml else keys or {})
    _checked(session, keys, toml, replaces)
    with session.changing() as project:
        file, keys = project.rules_file, _completed(session, keys, toml, replaces)
        twins = [each["name"] for each in file.rules if each | {"name": keys["name"]} == keys]
        if twins and not (was or is_named):
            raise WeaklyError(f"The rule {twins[0]!r} says that already.")
        if toml is None and source not in (None, was_toml):
            toml = as_toml(keys, source)
        file.put(keys, None if was is None else file.find(was, toml and was_toml), toml)
        if allow_calls and is_enabled(keys):
            session.consent.given.add(session.lone(keys))


@action
def switch_rule(session: Session, was: dict, enabled: bool) -> None:
    with session.changing() as project:
        file = project.rules_file
        at = file.find(was)
        others = {key: value for key, value in file.rules[at].items() if key != "enabled"}
        is_implied = enabled and not re.search(r"(?m)^\s*enabled\b.*#", file.source(at))
        file.put(others if is_implied else others | {"enabled": enabled}, at)  # a comment stays


@action
def delete_rule(session: Session, was: dict) -> None:
    with session.changing() as project:
        project.rules_file.delete(project.rules_file.find(was))


@question
def cost(
    session: Session,
    keys: dict | None = None,
    toml: str | None = None,
    replaces: str | None = None,
    is_trial: bool = False,
) -> dict[str, Any]:
    """Check a rule. If it would call a language model, say what to ask the user first."""
    keys, lone = _checked(session, keys, toml, replaces)
    if not voter_type(keys).makes_calls or not (is_trial or is_enabled(keys)):
        return {"question": None}
    consent = session.consent
    rules = lone.rules(consent.trial_llm if is_trial else consent.llm)
    return {"question": consent.question(rules, consent.table)}


@action
def allow_calls(session: Session, was: dict) -> None:
    with session.held() as project:
        keys = project.rules_file.rules[project.rules_file.find(was)]
        session.consent.given.add(session.lone(keys))


@action
def try_prompt(session: Session, keys: dict, replaces: str | None = None) -> None:
    session.consent.run_trial(_checked(session, keys, None, replaces)[1])


@action
def want_suggestions(session: Session, is_wanted: bool) -> None:
    """Look for rules once."""
    with session.held():
        session.wants_suggestions = is_wanted


@action
def reject(session: Session, names: list) -> None:
    with session.changing() as project:
        rejections.reject(project.rejected_path, map(str, names))


@action
def restore(session: Session, names: list) -> None:
    """Take back a rejection."""
    with session.changing() as project:
        rejections.restore(project.rejected_path, map(str, names))
