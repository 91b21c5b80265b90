"""Where each table, key and item stands in a valid TOML text, and its tables' own text.

tomlkit gives no positions and renames no key. It also regroups scattered [[rule]] tables, and
takes the comments above a header for part of the table before.
"""

import re
import tomllib
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(
    "|".join(
        [
            r'"""(?:\\.|[^\\])*?"{3,5}',
            r"'''.*?'{3,5}",
            r'"(?:\\.|[^"\\])*"',
            r"'[^']*'",
            r"#[^\r\n]*|\r?\n|[ \t]+|[\w+:-]+|.",
        ]
    ),
    re.DOTALL,
)
SPACE, NEWLINE, COMMENT = " \t", "\r\n", "#"  # the characters that such tokens start with
TRIVIA = SPACE + NEWLINE + COMMENT


@dataclass(eq=False)
class Node:
    """A value, a table or a list of tables. Its ranges are of tokens."""

    children: dict[Any, "Node"] = field(default_factory=dict)  # by key, or by place in a list
    entries: list[range] = field(default_factory=list)  # headers, pairs, or an item with its comma
    names: list[int] = field(default_factory=list)  # each place where its key is written
    value: range = range(0)  # empty if it is written with headers or dotted keys
    last: range = range(0)  # of a table: the entry that a new key would follow
    prefix: str = ""  # and the dotted keys that it would start with


class Layout:
    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        # Padded, so that every line has a line end either side. `unpadded` undoes it.
        self.tokens: list[str] = _TOKEN.findall(f"\n{text}{self.newline}")
        ends = (at + 1 for at, token in enumerate(self.tokens) if token[0] in NEWLINE)
        self._line_starts = [0, *ends]
        first = self.skip(0)  # a first key would follow any comments that open the file
        top = self.above(first) if first < len(self.tokens) else self.line(first - 1).start
        self.root = Node(last=range(top - 1, top))
        path, at = [self.root], 0
        while (at := self.skip(at)) < len(self.tokens):
            if self.tokens[at] == "[":
                path, stop = self._header(at)
            else:
                stop = self._pair(at, path[-1])[1]
            path[-1].last = range(at, stop)
            for node in path:
                node.entries.append(range(at, stop))
            at = stop

    def _header(self, at: int) -> tuple[list[Node], int]:
        brackets = 2 if self.tokens[at + 1] == "[" else 1
        path, at = self._key(at + brackets, self.root)
        if brackets == 2:
            tables = path[-1].children
            path.append(tables.setdefault(len(tables), Node()))
        return path, at + brackets

    def _key(self, at: int, table: Node) -> tuple[list[Node], int]:
        at = self.skip(at)
        token = self.tokens[at]
        name = tomllib.loads(f"_ = {token}")["_"] if token[0] in "\"'" else token
        path = [table.children.setdefault(name, Node())]
        path[0].names.append(at)
        if self.tokens[at := self.skip(at + 1)] != ".":
            return path, at
        if 0 in (tables := path[0].children):
            path.append(tables[len(tables) - 1])
        rest, at = self._key(at + 1, path[-1])
        return path + rest, at

    def _pair(self, start: int, table: Node) -> tuple[Node, int]:
        (*dotted, node), at = self._key(start, table)
        stop = self._value(self.skip(at + 1), node)
        for each in dotted:
            each.last = range(start, stop)
            each.prefix = self.text(range(start, each.names[-1] + 1)) + "."
        for each in (*dotted, node):
            each.entries.append(range(start, stop))
        return node, stop

    def _value(self, start: int, node: Node) -> int:
        at = start + 1
        if self.tokens[start] in ("[", "{"):
            while self.tokens[at := self.skip(at)] not in ("]", "}"):
                if self.tokens[start] == "{":
                    item, stop = self._pair(at, node)
                else:
                    item = node.children[len(node.children)] = Node()
                    stop = self._value(at, item)
                if self.tokens[comma := self.skip(stop)] == ",":
                    stop = comma + 1
                item.entries, at = [range(at, stop)], stop
            at += 1
        else:  # a fraction or a time is several tokens
            while self.tokens[more := self.skip(at, SPACE)][0] not in ",]}" + TRIVIA:
                at = more + 1
        node.value = range(start, at)
        return at

    def skip(self, at: int, kinds: str = TRIVIA) -> int:
        while at < len(self.tokens) and self.tokens[at][0] in kinds:
            at += 1
        return at

    def text(self, span: range) -> str:
        return "".join(self.tokens[span.start : span.stop])

    def line(self, at: int) -> range:
        number = bisect_right(self._line_starts, at)
        return range(self._line_starts[number - 1], self._line_starts[number])

    def indent(self, at: int) -> str:
        start = self.line(at).start
        return self.text(range(start, self.skip(start, SPACE)))

    def starts_line(self, at: int) -> bool:
        return self.skip(self.line(at).start, SPACE) == at

    def is_filled(self, start: int) -> bool:
        """Whether a line starts here, and is not blank."""
        return start < len(self.tokens) and self.tokens[self.skip(start, SPACE)][0] not in NEWLINE

    def above(self, at: int, kinds: str = COMMENT) -> int:
        """The start of the comments, or else the blank lines, just above this token's line."""
        start = self.line(at).start if at < len(self.tokens) else at
        while start > 1:
            before = self.line(start - 1).start
            if self.tokens[self.skip(before, SPACE)][0] not in kinds:
                break
            start = before
        return start

    def runs(self, table: Node) -> list[range]:
        """The lines from its header to its last key: several, if other tables come between."""
        runs: list[range] = []
        for entry in table.entries:
            follows = runs and self.skip(runs[-1].stop) == entry.start
            start = runs.pop().start if follows else self.line(entry.start).start
            runs.append(range(start, self.line(entry.stop).stop))
        return runs

    def sections(self, table: Node) -> list[range]:
        """Its `runs`, with their comments. Those just above the next header are not its own."""
        sections = []
        for run in self.runs(table):
            following = self.skip(run.stop)
            stop = self.above(following) if following < len(self.tokens) else following
            sections.append(range(self.above(run.start), self.above(stop, NEWLINE)))
        return sections

    def _body(self, table: Node) -> list[range]:
        first, *others = self.sections(table)
        return [range(self.line(table.entries[0].start).stop, first.stop), *others]

    def body(self, table: Node) -> str:
        """Its text below its header."""
        return trimmed("".join(map(self.text, self._body(table))))

    def with_body(self, table: Node, body: str) -> str:
        spans = self._body(table)
        if self.is_filled(spans[0].stop) and _TOKEN.findall(f"\n{body}")[-1][0] == COMMENT:
            body += "\n"  # or its last comment would seem to be about the next table
        return self._replaced(spans, f"{body}\n".replace("\n", self.newline))

    def without(self, table: Node) -> str:
        """The comments around it stay."""
        spans = [range(self.above(run.start, NEWLINE), run.stop) for run in self.runs(table)]
        return self._replaced(spans, "")

    def _replaced(self, spans: list[range], text: str) -> str:
        tokens = list(self.tokens)
        for span in reversed(spans):
            tokens[span.start : span.stop] = [text] * (span is spans[0])
        return unpadded("".join(tokens))


def unpadded(text: str) -> str:
    return text[1:].removesuffix("\n").removesuffix("\r")


def trimmed(text: str) -> str:
    """As a text box holds it, with plain line ends and none at its end."""
    return text.replace("\r\n", "\n").rstrip(SPACE + NEWLINE)


def with_header(text: str, header: str) -> str:
    """With a new table at the end, after a blank line."""
    newline, plain = Layout(text).newline, text.replace("\r\n", "\n")
    gap = 0 if not text or plain.endswith("\n\n") else 1 if plain.endswith("\n") else 2
    return text + newline * gap + header + newline


def as_body(text: str, name: str) -> str:
    """A text, to go below a [[name]] header: without one, and with its own tables put within."""
    layout = Layout(text)
    tokens = list(layout.tokens)
    for key, node in layout.root.children.items():
        if key != name:
            for at in node.names:
                if tokens[layout.skip(layout.line(at).start)] == "[":
                    tokens[at] = f"{name}.{tokens[at]}"
        elif 0 in node.children and not node.value:
            header = node.entries[0]
            stop = layout.skip(header.stop, SPACE)
            for at in range(layout.line(header.start).start, stop + (tokens[stop][0] in NEWLINE)):
                tokens[at] = ""
    return trimmed("".join(tokens)[1:])
