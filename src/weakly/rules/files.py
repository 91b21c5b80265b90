"""Rules files as plain data: read, and their values written as a person would."""

import re
import runpy
import tomllib
from pathlib import Path
from typing import Any

from weakly.base import limits
from weakly.base.disk import StrPath, decode
from weakly.base.errors import WeaklyError, first_line


def toml_document(path: StrPath) -> dict[str, Any]:
    if re.match(r"\w{2,}:/", str(path)):  # the command's `Path` has dropped one slash
        raise WeaklyError("a rules file must be on this machine. Copy it from its store.")
    try:
        limits.check("bytes in a rules file", Path(path).stat().st_size)
        return parsed(decode(Path(path).read_bytes())[0])
    except OSError as error:
        raise WeaklyError(f"{error.strerror}.") from error


def parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise WeaklyError("it is nested too deeply.") from None
    except ValueError as error:
        hint = " Put patterns in single quotes." if "'\\'" in str(error) else ""
        raise WeaklyError(f"it is not valid TOML: {error}.{hint}") from None


def python_names(path: StrPath) -> dict[str, Any]:
    """Run the file, and give what it defines."""
    try:
        return runpy.run_path(str(path))
    except WeaklyError:
        raise
    except Exception as error:
        raise WeaklyError(f"{type(error).__name__}: {first_line(error)}") from error


def toml_value(value: Any) -> str:
    """Patterns and conditions read best in single quotes, where nothing needs an escape."""
    import tomlkit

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
