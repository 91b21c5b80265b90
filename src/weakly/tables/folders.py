"""The files that a path, a folder or a glob stands for."""

import glob
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.stores import is_address, located, objects, reached
from weakly.tables.formats.ranges import opened
from weakly.tables.parts import File

_TABLES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".gz")
_TEXTS = (".txt", ".text", ".md", ".rst", ".eml", ".log", ".html", ".htm", "")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Found(NamedTuple):
    files: list[File]
    root: Path  # the folder that holds them all
    are_texts: bool  # whether each file is one row, and not a table


def would_join(path: Path, source: str) -> bool:
    """Whether a new file could be read as part of this folder or glob."""
    data = located(source).expanduser()
    is_inside = data.resolve() in path.resolve().parents
    return is_inside or fnmatch(str(path.absolute()), str(data.absolute()))


def find_files(source: str) -> Found:
    path = reached(source).expanduser()
    if path.is_dir():
        root, (paths, are_texts) = path, _in_folder(path)
    elif path.exists():
        root, paths, are_texts = path.parent, [path] if path.is_file() else [], False
    else:
        root = next((p for p in path.parents if glob.escape(str(p)) == str(p)), path.parent)
        paths = _matching(path, root)
        are_texts = all(map(_is_text, paths)) and _start_differently(paths)
    if not paths:
        beside = [each.name for each in path.parent.glob("*") if each.suffix in (*_TABLES, ".json")]
        hint = nearest(path.name, beside) if beside and not path.is_dir() else ""
        raise WeaklyError(f"There is no table at {source}. {hint}".strip())
    partitions = _partitions([each.relative_to(root) for each in paths])
    files = [File.at(p, str(p), keys) for p, keys in zip(paths, partitions, strict=True)]
    return Found(files, root, are_texts)


def _matching(pattern: Path, root: Path) -> list[Path]:
    if is_address(pattern):  # fsspec's stars match hidden names too
        matches = objects(pattern, is_glob=True)
        return [each for each in matches if not _is_under(each.relative_to(root), (".",))]
    return sorted(filter(Path.is_file, map(Path, glob.glob(str(pattern), recursive=True))))  # noqa: PTH207


def _in_folder(folder: Path) -> tuple[list[Path], bool]:
    held = (
        objects(folder) if is_address(folder) else sorted(filter(Path.is_file, folder.rglob("*")))
    )
    paths = [each for each in held if not _is_under(each.relative_to(folder), (".", "~$"))]
    tables = [
        each
        for each in paths
        if each.suffix.lower() in _TABLES and not _is_under(each.relative_to(folder), ("_",))
    ]
    texts = [each for each in paths if _is_text(each) and each.name != "_SUCCESS"]
    # Beside other tables or many texts, a JSON file more likely describes them.
    if not tables and len(texts) <= 2:
        tables = [each for each in paths if each.suffix.lower() == ".json"]
    if tables and len(texts) > len(tables) + 2:  # more than a README and a licence
        warn(
            f"{folder} holds tables, so its {len(texts):,} text files are left out. "
            f"To read those instead, give a glob: '{folder / '**' / '*'}{texts[0].suffix}'."
        )
    if texts and not tables and (others := sorted(set(paths) - set(texts), key=lambda p: p.parts)):
        shown = quoted((each.name for each in others), 3)
        warn(f"{folder}: left out {len(others):,} file(s) whose names are not of text ({shown}).")
    return tables or texts, not tables


def _is_under(path: Path, prefixes: tuple[str, ...]) -> bool:
    return any(step.startswith(prefixes) for step in path.parts)


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXTS or path.suffix[1:].isdecimal()


def _start_differently(paths: Sequence[Path]) -> bool:
    """Tables that go together start with one header, or with the signature of their format."""
    starts = set()
    for path in paths[:100]:
        with opened(path) as stream:
            line = b"".join(stream.read(1000).partition(b"\n")[:2])
        if line.startswith((b"PAR1", b"\x1f\x8b", b'{"')):
            return False
        starts.add(bytes(sorted(line.strip().lower())))  # the columns may come in any order
    return len(starts) > 1


def _partitions(paths: Sequence[Path]) -> list[dict[str, Any]]:
    """For each file, the columns that folders such as `region=north` stand for."""
    steps = [[step.partition("=") for step in path.parts[:-1]] for path in paths]
    found = [
        {unquote(key): unquote(value) for key, sign, value in s if key and sign} for s in steps
    ]
    columns = {
        key: _typed([None if (v := each.get(key)) == _NO_VALUE else v for each in found])
        for key in dict.fromkeys(key for each in found for key in each)
    }
    return [{key: values[i] for key, values in columns.items()} for i in range(len(paths))]


def _typed(texts: list[str | None]) -> list[Any]:
    """Numbers or flags if nothing is lost by that, as the 0 of a code such as 007 would be."""
    cells = pl.Series(texts, dtype=pl.String)
    if cells.str.contains("(?i)^(true|false)$").all():
        return (cells.str.to_lowercase() == "true").to_list()
    if cells.str.contains(r"^-?(0|[1-9]\d{0,17})$").all():
        return cells.cast(pl.Int64).to_list()
    if cells.str.contains(r"^-?(0|[1-9]\d{0,8})(\.0|\.\d*[1-9])?$").all():
        return cells.cast(pl.Float64).to_list()
    return list(texts)
