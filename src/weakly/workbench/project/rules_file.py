"""The user's rules file: read as `weakly fit` reads it, and edited in place."""

import json
import tomllib
from collections.abc import Mapping
from typing import Any

from weakly.base import limits
from weakly.base.disk import WatchedFile, decode
from weakly.base.errors import WeaklyError
from weakly.base.names import canonical
from weakly.rules import Rules
from weakly.rules.classes import checked_classes
from weakly.rules.files import parsed
from weakly.rules.voter import check_keys
from weakly.workbench.project import toml_sections
from weakly.workbench.project.toml_sections import Section

Keys = dict[str, Any]  # of a [[rule]] table


def is_enabled(keys: Keys) -> bool:
    return keys.get("enabled") is not False


def teaches(document: Mapping[str, Any]) -> bool:
    """Whether a fit can take it: a file may hold only classes so far, or rules that are off."""
    rules = document.get("rule", [])
    is_sound = isinstance(rules, list) and all(isinstance(each, dict) for each in rules)
    return bool(document.get("descriptions")) or not is_sound or any(map(is_enabled, rules))


def _classes_of(document: Mapping[str, Any]) -> list[Any]:
    """Checks the whole document too."""
    if document.get("multilabel") is True:
        raise WeaklyError(
            "it says `multilabel = true`, and the workbench handles only one label a row. "
            "Use `weakly fit --ask` and `weakly suggest` instead."
        )
    if teaches(document):
        return Rules.from_document(document).classes
    if switched_on := [keys | {"enabled": True} for keys in document.get("rule", [])]:
        return Rules.from_document({**document, "rule": switched_on}).classes
    check_keys(document, ("classes", "column", "otherwise", "descriptions", "multilabel", "rule"))
    return checked_classes(document["classes"], multilabel=False) if "classes" in document else []


class RulesFile(WatchedFile):
    def parse(self, content: bytes | None) -> None:
        limits.check("bytes in a rules file", len(content or b""))
        text = decode(content)[0] if content else ""
        document = parsed(text)
        self.classes = _classes_of(document)
        self.document: dict[str, Any] = document | {"classes": self.classes}
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text.replace("\r\n", "\n")

    @property
    def rules(self) -> list[Keys]:
        return self.document.get("rule", [])

    def descriptions(self) -> dict[str, str]:
        """By each class's canonical name, with one text a line."""
        return {
            canonical(name): "\n".join([texts] if isinstance(texts, str) else texts)
            for name, texts in self.document.get("descriptions", {}).items()
        }

    def find(self, was: Keys) -> int:
        """The place of the rule that the page saw, unless it has changed since."""
        for at, keys in enumerate(self.rules):
            if json.loads(json.dumps(keys, default=str)) == was:
                return at
        raise WeaklyError(
            f"The rule {was.get('name')!r} was changed or deleted elsewhere, so nothing was "
            "written. Open it again from the list."
        )

    def put(self, keys: Keys, at: int | None = None) -> None:
        """Add a rule, or replace the one at this place."""
        sections = toml_sections.split(self.text)
        tables = self._rule_sections(sections)
        if at is None:
            toml_sections.append(sections, "rule", "[[rule]]").update(keys)
        else:
            if "rule" in tomllib.loads(tables[at].body):  # its cases are tables of their own
                tables[at].body = ""
            tables[at].update(dict.fromkeys(self.rules[at]) | keys)
        self._commit(sections)

    def delete(self, at: int) -> None:
        sections = toml_sections.split(self.text)
        toml_sections.remove(sections, self._rule_sections(sections)[at])
        self._commit(sections)

    def set_classes(self, described: dict[Any, str], otherwise: Any, column: str | None) -> None:
        """`described` has every class, with one description a line."""
        sections, before = toml_sections.split(self.text), self.descriptions()
        column = self.document.get("column", column)
        sections[0].update({"classes": list(described), "column": column, "otherwise": otherwise})
        now = {canonical(name): text for name, text in described.items() if text}
        if now != before:
            spelling = {
                canonical(n): str(n) for n in [*described, *self.document.get("descriptions", ())]
            }
            changes = {
                spelling[name]: _one_or_several(now.get(name, ""))
                for name in before | now
                if before.get(name) != now.get(name)
            }
            self._descriptions_section(sections).update(changes)
        self._commit(sections)

    def _descriptions_section(self, sections: list[Section]) -> Section:
        for section in sections:
            if section.name == "descriptions":
                return section
        written_inline = self.document.get("descriptions", {})
        sections[0].update({"descriptions": None})
        section = toml_sections.append(sections, "descriptions", "[descriptions]", at=1)
        section.update(written_inline)
        return section

    def _rule_sections(self, sections: list[Section]) -> list[Section]:
        tables = [each for each in sections if each.name == "rule"]
        if len(tables) != len(self.rules):
            raise WeaklyError(f"To edit {self.path} here, start each of its rules with [[rule]].")
        return tables

    def _commit(self, sections: list[Section]) -> None:
        if "classes" not in tomllib.loads(sections[0].body):  # else they would change with a rule
            sections[0].update({"classes": self.classes})
        text = toml_sections.join(sections)
        content = text.replace("\n", self.newline).encode()
        limits.check("bytes in a rules file", len(content))
        _classes_of(parsed(text))
        self.write(content)
        self.parse(content)


def _one_or_several(text: str) -> str | list[str] | None:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return lines[0] if len(lines) == 1 else lines or None


def as_toml(keys: Keys) -> str:
    section = Section("rule")
    section.update(keys)
    return section.body.rstrip()
