"""The user's rules file: read as `weakly fit` reads it, and edited in place."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from weakly.base import limits
from weakly.base.disk import decode
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, canonical, class_code, class_finder
from weakly.base.watched_file import WatchedFile
from weakly.rules import Rules, voter_type
from weakly.rules.classes import checked_classes
from weakly.rules.definition import kind_and_test
from weakly.rules.files import parsed
from weakly.rules.reader import blaming
from weakly.rules.voter import LABEL_KEYS, check_keys
from weakly.workbench.project.toml_edits import edited, pairs, respelt, same
from weakly.workbench.project.toml_sections import Layout, Node, as_body, trimmed, with_header

Keys = dict[str, Any]  # of a [[rule]] table


def is_enabled(keys: Keys) -> bool:
    return keys.get("enabled") is not False


def teaches(document: Mapping[str, Any]) -> bool:
    """Whether a fit can take it: a file may hold only classes so far, or rules that are off."""
    rules = document.get("rule", [])
    is_sound = isinstance(rules, list) and all(isinstance(each, dict) for each in rules)
    return bool(document.get("descriptions")) or not is_sound or any(map(is_enabled, rules))


def as_toml(keys: Keys, like: str | None = None) -> str:
    """With the comments and the layout of the text `like`."""
    keys = _given(keys)
    return trimmed(edited(as_body(like, "rule"), keys)) if like else "\n".join(pairs(keys))


def keys_of(toml: str) -> Keys:
    """Those in one rule's text, whose headers may have or lack `rule`."""
    with blaming("The rule can't be read"):
        keys = parsed(toml)
        within = keys.pop("rule", {})
        tables = within if isinstance(within, list) else [within]
        if len(tables) != 1 or not isinstance(tables[0], dict):
            raise WeaklyError("it must be one rule. Add any others one at a time.")
        if twice := sorted(keys.keys() & tables[0].keys()):
            raise WeaklyError(f"it gives `{twice[0]}` twice.")
    return keys | tables[0]


def _classes_of(document: Mapping[str, Any]) -> list[Any]:
    """Checks the whole document too."""
    if teaches(document):
        return Rules.from_document(document).classes
    if switched_on := [keys | {"enabled": True} for keys in document.get("rule", [])]:
        return Rules.from_document({**document, "rule": switched_on}).classes
    check_keys(document, ("classes", "column", "otherwise", "descriptions", "multilabel", "rule"))
    if "classes" not in document:
        return []
    classes = checked_classes(document["classes"], bool(document.get("multilabel")))
    # The library takes no file that teaches nothing, so a description stands in.
    return Rules.from_document({**document, "descriptions": {classes[0]: "any"}}).classes


class RulesFile(WatchedFile):
    def parse(self, content: bytes | None) -> None:
        limits.check("bytes in a rules file", len(content or b""))
        text = decode(content or b"")[0]
        document = parsed(text)
        self.classes = _classes_of(document)
        self.document: dict[str, Any] = document | {"classes": self.classes}
        self.text = text.replace("\r\n", "\n")
        self._bytes, self._text, self._layout = content or b"", text, Layout(text)

    @property
    def rules(self) -> list[Keys]:
        return self.document.get("rule", [])

    @property
    def is_multilabel(self) -> bool:
        return self.document.get("multilabel") is True

    def descriptions(self) -> dict[str, str]:
        """By each class's canonical name, with one text a line."""
        return {
            canonical(self.classes[class_code(name, self.classes)]): _joined(texts)
            for name, texts in (self.document.get("descriptions") or {}).items()
        }

    def find(self, was: Keys, source: str | None = None) -> int:
        """The place of the rule that the page saw, unless its keys or text have changed since."""
        for at, keys in enumerate(self.rules):
            if same(keys, was) and source in (None, self.source(at)):
                return at
        raise WeaklyError(
            f"The rule {was.get('name')!r} was changed or deleted elsewhere, so nothing was "
            "written. Open it again from the list."
        )

    def source(self, at: int) -> str:
        """A rule's text below its [[rule]] line, with its comments."""
        if self._has_inline_rules:
            return as_toml(self.rules[at])
        return self._layout.body(_table(self._layout, at))

    def put(self, keys: Keys, at: int | None = None, source: str | None = None) -> None:
        """Add a rule, or replace the one at this place. `source` is its text, if it was typed."""
        keys, rules, text, body = _given(keys), list(self.rules), self._text, None
        if source is not None:
            typed = keys_of(source)
            lacking = pairs({key: keys[key] for key in keys if key not in typed})
            body = "\n".join([*lacking, as_body(source, "rule")])
        if at is None:
            rules.append(keys)
        else:
            rules[at], body = keys, None if body == self.source(at) else body
        if self._has_inline_rules:
            if body is not None:
                raise WeaklyError(f"To type a rule here, start each in {self.path} with [[rule]].")
        elif at is None:
            layout = Layout(with_header(text, "[[rule]]"))
            text = layout.with_body(_table(layout, len(self.rules)), body or as_toml(keys))
        elif body is not None:
            text = self._layout.with_body(_table(self._layout, at), body)
        self.replace(self._content(text, self.document | {"rule": rules}))

    def delete(self, at: int) -> None:
        rules, text = list(self.rules), self._text
        del rules[at]
        if not self._has_inline_rules:
            text = self._layout.without(_table(self._layout, at))
        self.replace(self._content(text, _given(self.document | {"rule": rules or None})))

    def with_classes(
        self,
        described: dict[Any, str],
        otherwise: Any,
        column: str | None,
        *,
        renamed: Mapping[Any, Any] = {},
        multilabel: bool = False,
    ) -> bytes:
        """The file with these classes.

        `described` has every class, with one description a line. `renamed` gives old classes their
        new names, and all that names one follows. `column` is for a file that has none.
        """
        classes = checked_classes(list(described), multilabel)
        change = _ClassChange(self.classes, classes, renamed)
        remaining = change.without_removed(parsed(self._text))
        document = change.renamed(remaining)
        text = respelt(edited(self._text, remaining), document)
        if otherwise is not None:
            code = class_code(otherwise, classes, "The class of all other rows, `otherwise`")
            if change.find_new(document.get("otherwise")) == code:
                otherwise = document["otherwise"]  # in the file's spelling
        changes = {
            "classes": classes,
            "column": document.get("column", column),
            "otherwise": otherwise,
            "descriptions": _descriptions(document.get("descriptions"), described),
        }
        if multilabel != self.is_multilabel:
            changes["multilabel"] = multilabel or None
        if "rule" in document:
            changes["rule"] = list(map(change.reordered, document["rule"]))
        return self._content(text, _given(document | changes))

    @property
    def _has_inline_rules(self) -> bool:
        return bool(self._layout.root.children.get("rule", Node()).value)

    def _content(self, text: str, document: dict[str, Any]) -> bytes:
        """The file for this document, made from a text that is on the way to it."""
        if self.problem:
            raise WeaklyError(f"Nothing was changed, as the file needs mending. {self.problem}")
        if text == self._text and same(document, self.document):
            return self._bytes
        _classes_of(document)
        text = edited(text, document)  # which lists the classes, lest they change with a rule
        if not same(parsed(text), document):
            raise WeaklyError(f"This change can't be made here. Make it in {self.path} itself.")
        content = _encoded(text, like=self._bytes)
        limits.check("bytes in a rules file", len(content))
        return content


class _ClassChange:
    """Takes what names a class from one list of classes to another."""

    def __init__(self, old: list[Any], new: list[Any], renamed: Mapping[Any, Any]) -> None:
        self.old, self.new = old, new
        self.find_old, self.find_new = class_finder(old), class_finder(new)
        named = {class_code(was, old): class_code(now, new) for was, now in renamed.items()}
        if len(set(named.values())) < len(named):
            raise WeaklyError("Two classes can't take the same name.")
        free = {canonical(name): at for at, name in enumerate(new) if at not in named.values()}
        kept = {at: free[canonical(name)] for at, name in enumerate(old) if canonical(name) in free}
        self.places = kept | named  # from old to new, of the classes that remain

    def without_removed(self, document: dict[str, Any]) -> dict[str, Any]:
        remaining = dict(document)
        if "classes" in document:
            remaining["classes"] = list(filter(self._remains, self.old))
        if described := document.get("descriptions"):
            left = {name: described[name] for name in filter(self._remains, described)}
            remaining["descriptions"] = left or None
        if not self._remains(document.get("otherwise")):
            remaining["otherwise"] = None
        return _given(remaining)

    def renamed(self, document: dict[str, Any]) -> dict[str, Any]:
        """Of the same shape and order."""
        changes = self._renamed_within({k: v for k, v in document.items() if k != "rule"})
        if "classes" in document:
            changes["classes"] = [self.new[self.places[at]] for at in sorted(self.places)]
        if "otherwise" in document:
            changes["otherwise"] = self._name(document["otherwise"])
        if "rule" in document:
            changes["rule"] = list(map(self._renamed_rule, document["rule"]))
        return document | changes

    def reordered(self, keys: Keys) -> Keys:
        """For a rule that lists a column for each class, in the order of the classes."""
        if not self._lists_columns(keys):
            return keys
        key, columns = kind_and_test(keys)
        by_place = {self.places[at]: column for at, column in enumerate(columns)}
        if len(by_place) == len(self.new):
            return keys | {key: [by_place[at] for at in sorted(by_place)]}
        return keys | {key: {str(self.new[at]): column for at, column in by_place.items()}}

    def _renamed_rule(self, keys: Keys) -> Keys:
        with blaming(f"Rule {keys['name']!r}"):
            if self._lists_columns(keys):
                for name in self.old:
                    self._name(name)
            column = kind_and_test(keys)[1]
            is_labelled = keys.keys() & set(LABEL_KEYS)
            if voter_type(keys).reads_votes and isinstance(column, str) and not is_labelled:
                for was, now in self.places.items():
                    if self.find_new(self.old[was]) != now:
                        raise WeaklyError(
                            f"it reads classes from the column {column!r}, whose cells would still "
                            f"say {self.old[was]!r}. Keep that name, or delete the rule first."
                        )
            return self._renamed_within(keys)

    def _renamed_within(self, keys: Keys) -> Keys:
        """A table within has classes for its keys, and each in a list is like a rule itself."""
        keys = dict(keys)
        for key, value in keys.items():
            if key in LABEL_KEYS:
                keys[key] = self._name(value)
            elif isinstance(value, dict):
                keys[key] = {str(self._name(name)): each for name, each in value.items()}
                if len(keys[key]) < len(value):
                    raise WeaklyError(f"`{key}` would name a class twice.")
            elif isinstance(value, list):
                keys[key] = [self._renamed_within(v) if isinstance(v, dict) else v for v in value]
        return keys

    def _lists_columns(self, keys: Keys) -> bool:
        test = kind_and_test(keys)[1]
        return (
            voter_type(keys).reads_votes and isinstance(test, list) and len(test) == len(self.old)
        )

    def _place(self, name: Any) -> int | None:
        code = self.find_old(name) if isinstance(name, str | int | float) else None
        return None if code == UNKNOWN else code

    def _remains(self, name: Any) -> bool:
        return self._place(name) in (None, *self.places)

    def _name(self, name: Any) -> Any:
        """A class that keeps its name keeps its spelling too."""
        if (was := self._place(name)) is None:  # a rule that is off may name anything
            return name
        if was not in self.places:
            raise WeaklyError(
                f"it uses the class {self.old[was]!r}. Keep that class, or first change the rule."
            )
        now = self.places[was]
        is_kept = str(self.old[was]) == str(self.new[now]) and self.find_new(name) == now
        return name if is_kept else self.new[now]


def _descriptions(held: dict[str, Any] | None, described: dict[Any, str]) -> dict[str, Any] | None:
    """The [descriptions] table. A class whose lines are as they were keeps its key and value."""
    find, table = class_finder(list(described)), dict(held or {})
    spelling = {find(key): key for key in table}
    for code, (name, text) in enumerate(described.items()):
        key, lines = spelling.get(code, str(name)), _lines(text)
        if lines != _lines(_joined(was := table.get(key, ""))):
            table[key] = lines[0] if len(lines) == 1 and isinstance(was, str) else lines or None
    return _given(table) or (None if held else held)


def _joined(texts: str | list[str]) -> str:
    return texts if isinstance(texts, str) else "\n".join(texts)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _table(layout: Layout, at: int) -> Node:
    return layout.root.children["rule"].children[at]


def _encoded(text: str, like: bytes) -> bytes:
    """In the encoding of `like`, with its byte-order mark, if that would be read back."""
    before, encoding = decode(like)
    with suppress(UnicodeError):
        content = like.removesuffix(before.encode(encoding)) + text.encode(encoding)
        if decode(content)[0] == text:
            return content
    return text.encode()
