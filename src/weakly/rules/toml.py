"""A rule's values as TOML, written as a person would."""

from typing import Any

import tomlkit


def toml_value(value: Any) -> str:
    """Patterns and conditions read best in single quotes, where nothing needs an escape."""
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(k).as_string()} = {toml_value(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}"  # on one line, as a header would start another table
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return "[\n" + "".join(f"  {toml_value(each)},\n" for each in value) + "]"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, str) and {'"', "\\"} & set(value) and "'" not in value:
        return printable(tomlkit.string(value, literal=value.isprintable()).as_string())
    return printable(tomlkit.item(value).as_string())


def printable(text: str) -> str:
    """With TOML's escapes for what could hide or reorder the text beside it."""
    return "".join(each if each.isprintable() else _escaped(ord(each)) for each in text)


def _escaped(code: int) -> str:
    return f"\\u{code:04X}" if code < 2**16 else f"\\U{code:08X}"
