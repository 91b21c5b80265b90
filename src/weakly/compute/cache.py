"""Results that are slow or costly to compute, kept on disk by the content that they came from.

Each kind of result has one SQLite file, whose locks make it safe between threads and processes.
It holds plain bytes under digests, each with a checksum, since SQLite checks no value.
A cache that can't be used costs a warning, never a result.
"""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from platformdirs import user_cache_path

from weakly.base.errors import WeaklyError, first_line, warn
from weakly.compute import progress

Kind = Literal["embeddings", "prompts", "rules"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DEFAULT_MEGABYTES = 2000
_KEYS_AT_ONCE = 500  # SQLite limits the parameters of a statement
_WAIT_SECONDS = 20  # for another process's write
_FORMAT = 2  # of the values: it is part of each key, so that releases can share a cache
_TABLE = "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB)"
_locked: set[Path] = set()  # files that were waited for in vain, and not written since


def folder() -> Path | None:
    """Where the cache is, or None if there is none."""
    setting = os.environ.get("WEAKLY_CACHE", "")
    if setting.lower() == "off":
        return None
    try:
        return Path(setting or user_cache_path("weakly", appauthor=False)).expanduser()
    except RuntimeError:
        warn("This user has no home folder, so nothing is cached. Set WEAKLY_CACHE to a folder.")
        return None


def size_limit() -> int:
    """In bytes, for all kinds together."""
    setting = os.environ.get("WEAKLY_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not setting.isdecimal():
        raise WeaklyError(f"WEAKLY_CACHE_MB must be a whole number of megabytes, not {setting!r}.")
    return int(setting) * 10**6


@dataclass(frozen=True)
class Cache:
    """The results of one function, by the text that it was given."""

    kind: Kind
    fingerprint: str  # all else that a result depends on, such as the model

    def get(self, contents: Iterable[str]) -> dict[str, bytes]:
        """The results that are held for any of `contents`."""
        content_of = {self._key(content): content for content in contents}
        keys, held = list(content_of), list[tuple[Any, Any]]()
        if path := _path(self.kind):
            with _forgiving(path), _opened(path) as database:
                for start in range(0, len(keys), _KEYS_AT_ONCE):
                    some = keys[start : start + _KEYS_AT_ONCE]
                    slots = ",".join("?" * len(some))
                    query = f"SELECT key, value FROM results WHERE key IN ({slots})"
                    held += database.execute(query, some)
        whole = [(key, value) for key, value in held if key in content_of and _is_whole(key, value)]
        if len(whole) < len(held):
            warn(f"Some results in the cache {path} are damaged, and are computed anew.")
        return {content_of[key]: value[:-4] for key, value in whole}

    def put(self, results: Mapping[str, bytes]) -> None:
        if path := _path(self.kind):
            keyed = ((self._key(content), value) for content, value in results.items())
            rows = [(key, value + _checksum(key, value)) for key, value in keyed]
            with _forgiving(path):
                with _opened(path) as database:
                    database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)
                _locked.discard(path)
                _evict()

    def map(
        self, compute: Callable[[list[str]], Iterable[bytes]], contents: Sequence[str], chunk: int
    ) -> list[bytes]:
        """The result for each of `contents`. `compute` gets those that are not held, once each.

        They are stored `chunk` at a time, so an interrupted run loses no more than that.
        """
        results = self.get(contents)
        missing = [content for content in dict.fromkeys(contents) if content not in results]
        for start in range(0, len(missing), chunk):
            if len(missing) > chunk:
                progress.report(start, len(missing))
            some = missing[start : start + chunk]
            computed = dict(zip(some, compute(some), strict=True))
            self.put(computed)
            results |= computed
        return [results[content] for content in contents]

    def _key(self, content: str) -> bytes:
        text = json.dumps([_FORMAT, self.fingerprint, content])
        return hashlib.sha256(text.encode()).digest()[:20]


def _checksum(key: bytes, value: bytes) -> bytes:
    """Of the key too, as a damaged index may lead to another's value."""
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(4)


def _is_whole(key: bytes, held: Any) -> bool:
    return isinstance(held, bytes) and held[-4:] == _checksum(key, held[:-4])


class Usage(TypedDict):
    kind: str
    entries: int
    bytes: int


def usage() -> list[Usage]:
    held = []
    for kind, path in _files().items():
        with _forgiving(path), _opened(path) as database:
            held.append(Usage(kind=kind, entries=_count(database), bytes=path.stat().st_size))
    return held


def clear(kinds: Iterable[str] = KINDS) -> None:
    files = _files()
    for path in (files[kind] for kind in kinds if kind in files):
        try:  # emptied rather than removed, as another process may have it open
            with _opened(path) as database:
                database.execute("DELETE FROM results")
        except sqlite3.OperationalError as error:
            raise WeaklyError(f"Can't clear {path}: {error}.") from error
        except sqlite3.DatabaseError:  # damaged
            path.unlink()


def _path(kind: str) -> Path | None:
    return (where := folder()) and where / f"{kind}.sqlite"


def _files() -> dict[str, Path]:
    return {kind: path for kind in KINDS if (path := _path(kind)) and path.is_file()}


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection of this call's own, whose changes are committed together."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    wait = 0 if path in _locked else _WAIT_SECONDS
    try:
        with closing(sqlite3.connect(path, wait, isolation_level="IMMEDIATE")) as database:
            if not path.stat().st_size:  # so that the file shrinks when rows are deleted
                database.execute("PRAGMA auto_vacuum = FULL")
            database.execute(_TABLE)
            with database:
                yield database
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            _locked.add(path)
        raise


@contextmanager
def _forgiving(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        remedy = (
            "End the process that holds it" if path in _locked else "Run `weakly cache --clear`"
        )
        warn(
            f"Can't use the cache {path} ({first_line(error)}), so results are computed anew. "
            f"{remedy}, or set WEAKLY_CACHE to another folder or to off."
        )


def _count(database: sqlite3.Connection) -> int:
    return database.execute("SELECT count(*) FROM results").fetchone()[0]


def _evict() -> None:
    """Drop the oldest tenth of the largest kind until all fit, so bulky results go first."""
    while sizes := {path: path.stat().st_size for path in _files().values()}:
        if sum(sizes.values()) <= size_limit():
            return
        with _opened(max(sizes, key=sizes.__getitem__)) as database:
            oldest = "SELECT rowid FROM results ORDER BY rowid LIMIT ?"
            tenth = _count(database) // 10 + 1
            if not database.execute(
                f"DELETE FROM results WHERE rowid IN ({oldest})", [tenth]
            ).rowcount:
                return
