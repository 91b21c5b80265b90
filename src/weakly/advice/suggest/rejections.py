"""Suggestions that the user has turned down, kept in a text file with one on each line."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from weakly.base.disk import StrPath, replacing
from weakly.base.errors import WeaklyError
from weakly.base.stores import located
from weakly.base.words import simplified

_LONGEST = 60  # characters of a name


def beside(path: StrPath) -> Path:
    """The file that goes with a model or a rules file."""
    return located(path).with_suffix(".rejected.txt")


def read(path: StrPath) -> list[str]:
    try:
        lines = located(path).read_text("utf-8-sig").splitlines()
    except FileNotFoundError:
        return []
    except UnicodeDecodeError:
        raise WeaklyError(f"{path} is not UTF-8 text.") from None
    return [line.strip() for line in lines if line.strip()]


def reject(path: StrPath, names: Iterable[str]) -> None:
    _write(path, dict.fromkeys([*read(path), *(" ".join(name.split()) for name in names)]))


def restore(path: StrPath, names: Iterable[str]) -> None:
    restored = {" ".join(name.split()) for name in names}
    _write(path, [line for line in read(path) if " ".join(line.split()) not in restored])


def _write(path: StrPath, lines: Iterable[str]) -> None:
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines if line), encoding="utf-8")


def keys(names: Iterable[str]) -> list[str]:
    """Names as they are compared: a rule's `this_video` is its keyword "This video"."""
    plain = simplified(pl.Series(list(names), dtype=pl.String))
    return [
        (" ".join(re.findall(r"[^\W_]+", name)) or _spelt(name))[:_LONGEST].strip()
        for name in plain
    ]


def _spelt(symbols: str) -> str:
    return " ".join(unicodedata.name(each, "symbol").lower() for each in symbols.strip())
