"""A TOML text cut at its headers, so that one table can be edited and the rest stay as they are.

On a whole file, tomlkit regroups scattered [[rule]] tables, and takes the comments above a header
for part of the table before, so that they would be deleted with it.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tomlkit

from weakly.rules.files import toml_value

_HEADER = re.compile(r"""\s*\[\[?\s*["']?(rule|descriptions)["']?\s*\]""")


@dataclass
class Section:
    name: str  # "rule", "descriptions", or "" for the keys at the top
    header: str = ""
    body: str = ""
    after: str = ""  # the blank lines and comments that follow its last key

    def update(self, keys: Mapping[str, Any]) -> None:
        """Set these keys, and remove those that are None. Equal values keep their spelling."""
        table, held = tomlkit.parse(self.body), tomllib.loads(self.body)
        for key, value in keys.items():
            if value is None:
                table.pop(key, None)
            elif held.get(key) != value:
                table[key] = tomlkit.value(toml_value(value))
        self.body = table.as_string().lstrip("\n")


def split(text: str) -> list[Section]:
    sections = [Section("")]
    for line in re.findall(r"[^\n]*\n", text if text.endswith("\n") or not text else text + "\n"):
        last, header = sections[-1], _HEADER.match(line)
        if header and _is_whole(last.body):
            sections.append(Section(header[1], line))
        elif line.strip()[:1] in ("", "#") and _is_whole(last.body):
            last.after += line
        else:
            last.body, last.after = last.body + last.after + line, ""
    return sections


def _is_whole(body: str) -> bool:
    """False inside a string or an array that runs over several lines."""
    try:
        tomllib.loads(body)
    except tomllib.TOMLDecodeError:
        return False
    return True


def append(sections: list[Section], name: str, header: str, at: int | None = None) -> Section:
    """A new table, at the end or at this place, with a blank line either side."""
    at = len(sections) if at is None else at
    new, before = Section(name, f"{header}\n"), sections[at - 1]
    if at < len(sections):  # the comments here are about the table that follows
        new.after, before.after = "\n" + before.after.lstrip("\n"), ""
    if (text := join(sections[:at])) and not text.endswith("\n\n"):
        before.after += "\n"
    sections.insert(at, new)
    return new


def remove(sections: list[Section], section: Section) -> None:
    """The comments around it stay."""
    at = next(at for at, each in enumerate(sections) if each is section)
    before = sections[at - 1]
    before.after = (before.after if before.after.strip() else "") + sections.pop(at).after


def join(sections: list[Section]) -> str:
    return "".join(each.header + each.body + each.after for each in sections)
