"""Makes a TOML text hold other data, by changing as little of it as will do."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import tomlkit

from weakly.rules.files import toml_value
from weakly.workbench.project.toml_sections import (
    COMMENT,
    NEWLINE,
    SPACE,
    TRIVIA,
    Layout,
    Node,
    unpadded,
)


def edited(text: str, data: Mapping[str, Any]) -> str:
    """The only comments to go are those on the lines of what is removed."""
    editor = _Editor(text)
    editor.change(editor.root, tomllib.loads(text), data)
    return editor.result()


def respelt(text: str, data: Mapping[str, Any]) -> str:
    """For data of the text's own shape. Keys and items match by place, so names can swap."""
    editor = _Editor(text)
    editor.respell(editor.root, tomllib.loads(text), data)
    return editor.result()


def same(one: Any, other: Any) -> bool:
    """As a page sees them, through JSON: `true` is not 1, but 1.0 is."""
    return _identity(one) == _identity(other)


def _identity(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return frozenset((key, _identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    is_whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if is_whole else value, default=str)


def pairs(table: Mapping[str, Any]) -> list[str]:
    return [f"{tomlkit.key(key).as_string()} = {toml_value(each)}" for key, each in table.items()]


class _Item(NamedTuple):
    """One that is new to its place between brackets."""

    text: str
    above: Sequence[str] = ()  # comments
    comment: str = ""  # after it, with the space between


class _Editor(Layout):
    """Edits never shift a token, so that the layout stays true throughout."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.out = list(self.tokens)
        self.after: dict[int, str] = defaultdict(str)  # new text, by the token that it follows
        self.cuts: set[int] = set()  # a line with one of these goes, if only a comment is left
        self.rescued: set[int] = set()  # comments that move above their entry

    def result(self) -> str:
        parts, start = [], 0
        for stop, token in enumerate(self.out, 1):
            if token in ("\n", "\r\n") or stop == len(self.out):
                line, start = range(start, stop), stop
                is_gone = not self.cuts.isdisjoint(line) and all(
                    self.out[at][:1] in TRIVIA for at in line
                )
                for at in sorted(self.rescued.intersection(line)):
                    parts.append(self.indent(line.start) + self.tokens[at] + self.newline)
                parts += [self.out[at] * (not is_gone) + self.after.get(at, "") for at in line]
        return unpadded("".join(parts))

    def respell(self, node: Node, old: Any, new: Any) -> None:
        if isinstance(old, dict):
            for was, key in zip(old, new, strict=True):
                if key != was:
                    self._rename(node.children[was], key)
                self.respell(node.children[was], old[was], new[key])
        elif isinstance(old, list):
            for at, child in node.children.items():
                self.respell(child, old[at], new[at])
        else:
            self.change(node, old, new)

    def change(self, node: Node, old: Any, new: Any) -> None:
        if same(old, new):
            return
        has_dotted_keys = node.value and not all(each.value for each in node.children.values())
        if isinstance(old, dict) and isinstance(new, dict) and not has_dotted_keys:
            self._change_table(node, old, new)
        elif isinstance(old, list) and isinstance(new, list):
            (self._change_items if node.value else self._change_tables)(node, old, new)
        else:
            self.rescued.update(self._comments(node.value))
            self._erase(node.value)
            self.out[node.value.start] = self._ended(_quoted_like(self.text(node.value), new))

    def _change_table(self, node: Node, old: dict[str, Any], new: dict[str, Any]) -> None:
        added, kept = {key: new[key] for key in new if key not in old}, []
        for key, child in node.children.items():
            # As from `label` to `not_label`: the same value under another key keeps its line.
            heirs = (name for name in added if key not in new and same(added[name], old[key]))
            if (heir := next(heirs, None)) is not None:
                self._rename(child, heir)
                del added[heir]
            elif key in new and (child.value or _are_tables_alike(old[key], new[key])):
                self.change(child, old[key], new[key])
            else:
                self._cut(child)
                added |= {key: new[key]} if key in new else {}
                continue
            kept.append(child)
        if node.value:
            self._arrange(node, [*kept, *(_Item(self._ended(each)) for each in pairs(added))])
        elif added:
            self._add_keys(node, added)

    def _add_keys(self, node: Node, added: dict[str, Any]) -> None:
        tables = {k: v for k, v in added.items() if node is self.root and isinstance(v, dict)}
        start = self.indent(node.last.start) + node.prefix
        lines = [start + each for each in pairs({k: added[k] for k in added if k not in tables})]
        for key, table in tables.items():
            lines += ["", f"[{key}]", *pairs(table)]
        end = self.line(node.last[-1])[-1]
        if (tables or self.tokens[node.last.start][0] in NEWLINE) and self.is_filled(end + 1):
            lines.append("")
        # Ahead of any new table there, to which they would otherwise belong.
        self.after[end] = self._ended("\n".join([*lines, ""])) + self.after[end]

    def _change_items(self, node: Node, old: list[Any], new: list[Any]) -> None:
        staying, moving = _matches(old, new)
        items: list[Node | _Item] = []
        for at in sorted(node.children.keys() - {*staying.values(), *moving.values()}):
            self._cut(node.children[at])
        for place, value in enumerate(new):
            if place in staying:
                items.append(child := node.children[staying[place]])
                self.change(child, old[staying[place]], value)
            elif place in moving:
                items.append(self._lifted(node.children[moving[place]]))
            else:
                items.append(_Item(self._ended(toml_value(value))))
        self._arrange(node, items)

    def _arrange(self, node: Node, items: Sequence[Node | _Item]) -> None:
        """Put the new items among those that stay, as those are laid out, and mend the commas."""
        entries = [each.entries[0] for each in node.children.values()]
        opening = range(node.value.start, self.skip(node.value.start + 1, SPACE))
        indents = (self.indent(each.start) for each in entries if self.starts_line(each.start))
        indent = next(indents, self.indent(opening.start) + "  ")
        ends_in_comma = self.tokens[entries[-1][-1]] == "," if entries else self._ends_line(opening)
        previous = opening
        for number, item in enumerate(items, 1):
            comma = "," if ends_in_comma or number < len(items) else ""
            if isinstance(item, Node):
                previous = item.entries[0]
                if self.tokens[previous[-1]] == ",":
                    self.out[previous[-1]] = comma
                else:
                    self.after[previous[-1]] += comma
                continue
            lines = [*item.above, item.text + comma + item.comment]
            block = "".join(indent + line + self.newline for line in lines)
            is_last = self.tokens[self.skip(previous.stop)] == "]"
            if self._ends_line(previous):
                self.after[self.line(previous.stop)[-1]] += block
            elif item.above or item.comment:
                self.after[previous[-1]] += self.newline + block
            elif previous is opening:
                self.after[previous[-1]] += lines[0] + " " * (number < len(items))
            elif is_last and self.starts_line(previous.start):
                self.after[previous[-1]] += self.newline + indent + lines[0]
            else:
                self.after[previous[-1]] += " " + lines[0]

    def _change_tables(self, node: Node, old: list[Any], new: list[Any]) -> None:
        staying, moving = _matches(old, new)
        first = node.entries[0]
        header, indent = self.text(first), self.indent(first.start)
        key_indent = self.indent(node.children[0].last.start)
        end = self.above(self.above(first.start), NEWLINE) - 1
        gap = self.newline * (end + 1 < self.above(first.start))
        for at in node.children.keys() - {*staying.values(), *moving.values()}:
            self._cut(node.children[at])
        for place, table in enumerate(new):
            if place in staying:
                self.change(child := node.children[staying[place]], old[staying[place]], table)
                end = self.sections(child)[-1][-1]
            elif place in moving:
                for section in self.sections(node.children[moving[place]]):
                    self.after[end] += gap + self.text(section)
                    self._erase(range(self.above(section.start, NEWLINE), section.stop))
            else:
                lines = [indent + header, *(key_indent + each for each in pairs(table)), ""]
                self.after[end] += gap + self._ended("\n".join(lines))

    def _rename(self, node: Node, key: str) -> None:
        for at in node.names:
            is_bare = self.tokens[at][0] not in "\"'" and tomlkit.key(key).as_string() == key
            self.out[at] = key if is_bare else _quoted_like(self.tokens[at], key)

    def _cut(self, node: Node) -> None:
        for entry in node.entries:
            self.rescued.update(filter(self.starts_line, self._comments(entry)))
            self._erase_entry(entry)
            if not node.value and self.tokens[entry.start] == "[":  # a header, and the gap above
                self._erase(range(self.above(entry.start, NEWLINE), self.line(entry.start).start))

    def _lifted(self, node: Node) -> _Item:
        """Take an item out of its list, with its comments."""
        (entry,) = node.entries
        start = self.line(entry.start).start
        above = range(self.above(start) if self.starts_line(entry.start) else start, start)
        end = self.line(entry.stop)[-1] if self._ends_line(entry) else entry.stop
        comments = self._comments(above) + self._comments(range(node.value.stop, entry.stop))
        self._erase(above)
        self._erase(beside := range(entry.stop, end))
        self._erase_entry(entry)
        comment = self.text(beside).rstrip(SPACE) and self.text(beside)
        return _Item(self.text(node.value), [self.tokens[at] for at in comments], comment)

    def _erase_entry(self, entry: range) -> None:
        """With the space that parts it from a neighbour on its line."""
        start, stop = entry.start, entry.stop
        if self.out[start - 1].isspace() and self.tokens[start - 2] == ",":
            start -= self.tokens[start - 1][0] in SPACE
        elif not self._ends_line(entry):
            stop = self.skip(stop, SPACE)
        self._erase(range(start, stop))
        self.cuts.add(entry.start)

    def _erase(self, span: range) -> None:
        self.out[span.start : span.stop] = [""] * len(span)

    def _comments(self, span: range) -> list[int]:
        return [at for at in span if self.tokens[at][0] == COMMENT]

    def _ends_line(self, span: range) -> bool:
        return self.tokens[self.skip(span.stop, SPACE + COMMENT)][0] in NEWLINE

    def _ended(self, text: str) -> str:
        return text.replace("\n", self.newline)


def _are_tables_alike(old: Any, new: Any) -> bool:
    """Whether the headers or dotted keys that write `old` can write `new`."""
    tables = new if isinstance(new, list) else [new]
    is_alike = type(old) is type(new) and all(isinstance(each, dict) for each in tables)
    return same(old, new) or (is_alike and bool(new))


def _matches(old: list[Any], new: list[Any]) -> tuple[dict[int, int], dict[int, int]]:
    """From new places to old: of the items that stay, though changed, and of those that move."""
    before, after = list(map(_identity, old)), list(map(_identity, new))
    staying: dict[int, int] = {}
    gaps, spare = [], defaultdict(list)
    for tag, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag == "equal":
            staying.update(zip(range(c, d), range(a, b), strict=True))
        else:
            gaps.append((range(a, b), range(c, d)))
            for at in range(a, b):
                spare[before[at]].append(at)
    moving = {at: spare[after[at]].pop() for _, gap in gaps for at in gap if spare[after[at]]}
    moved = set(moving.values())

    def likeness(was: int, now: int) -> float:
        return SequenceMatcher(None, str(old[was]), str(new[now])).quick_ratio()

    for old_gap, new_gap in gaps:
        was = [at for at in old_gap if at not in moved]
        now = [at for at in new_gap if at not in moving]
        if was and now and likeness(was[-1], now[-1]) > likeness(was[0], now[0]):
            was, now = was[::-1], now[::-1]  # it is the first ones that came or went
        staying.update(zip(now, was, strict=False))
    return staying, moving


def _quoted_like(old: str, value: Any) -> str:
    """A text takes the quotation marks of the one that it replaces, if it needs no escape."""
    if isinstance(value, str) and old[0] in "\"'" and value.replace("\n", "").isprintable():
        marks = old[:3] if old[:3] == old[0] * 3 else old[0]
        text = marks + "\n" * (len(marks) == 3 and old[3] in NEWLINE) + value + marks
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(f"_ = {text}") == {"_": value}:
                return text
    return toml_value(value)
