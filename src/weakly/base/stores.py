"""Object stores, through fsspec. An address such as s3://bucket/key acts as a `Path`."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from weakly.base.errors import WeaklyError, first_line, require

StrPath = str | os.PathLike[str]
ANSWER_SECONDS = 10  # for a first request, which the libraries would retry for minutes
_ADDRESS = re.compile(r"(?!file:)[\w:+]{2,}://")
_SECRET = re.compile(r"://[^/]*:.*@|https?://[^/]*@|\?[\w-]+=")  # a password, or a signed query


def is_address(path: object) -> bool:
    return bool(_ADDRESS.match(str(path)))


def located(path: StrPath) -> Any:
    """A `Path`, or a `UPath` that holds only its address: each machine has its own credentials."""
    if not is_address(path):
        return Path(path)
    if _SECRET.search(address := str(path)):
        raise WeaklyError(
            "An address may not hold a password or a query. Put credentials where the store's "
            "library looks for them, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    upath, address = require("upath", "s3"), re.sub(r"(?<=[^:/])/+$", "", address)
    with failing(f"Can't use {address}"):
        # A remembered listing would hide what other machines have written since.
        return upath.UPath(address, use_listings_cache=False).resolve()


def reached(path: StrPath) -> Any:
    """As `located`, once a store has answered. `is_file` takes any failure for a missing file."""
    found = located(path)
    if is_address(path):
        with failing(f"Can't reach {path}"):
            try:
                found.fs.info(found.path, timeout=ANSWER_SECONDS)
            except FileNotFoundError:
                _check_bucket(found.with_segments(found.anchor))
    return found


def _check_bucket(bucket: Any) -> None:
    try:
        with suppress(PermissionError):  # some users may see only their own folder
            bucket.stat()
    except FileNotFoundError:
        raise OSError("there is no such bucket") from None


@contextmanager
def failing(what: str) -> Iterator[None]:
    try:
        yield
    except WeaklyError:
        raise
    except Exception as error:  # each store's library has its own errors
        raise WeaklyError(f"{what}: {cause(error)}.") from error


def cause(error: BaseException) -> str:
    """The system's errors have a `strerror`, and those of a store often only a type."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.rstrip(".")
    if isinstance(error, FileNotFoundError):
        return "there is no such object"
    if isinstance(error, PermissionError):
        return "access is denied. Check the credentials, and what they allow"
    if isinstance(error, TimeoutError):
        return "the server does not answer"
    return first_line(error).rstrip(".")


def objects(path: Any, is_glob: bool = False) -> list[Any]:
    """Those at or under `path`, or that match it, in the order of a disk's files."""
    with failing(f"Can't list {path}"):
        found = (path.fs.glob if is_glob else path.fs.find)(path.path, detail=True)
    # Some programs store a folder as an empty object whose name ends in a slash.
    names = [n for n, info in found.items() if info["type"] == "file" and info["name"][-1] != "/"]
    return [path.with_segments(name) for name in sorted(names, key=lambda name: name.split("/"))]


@contextmanager
def staging(path: StrPath, prefix: str) -> Iterator[Any]:
    folder = reached(path).parent / f"{prefix}{uuid4().hex}"
    try:
        with failing(f"Can't write {path}"):
            yield folder
    finally:
        _discard(folder)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A store shows an object only once all of it is uploaded."""
    target = reached(path)
    with failing(f"Can't write {path}"), TemporaryDirectory(prefix="weakly-") as scratch:
        if target.is_dir():
            raise OSError("it is a folder")
        yield (draft := Path(scratch, "draft"))
        target.fs.put_file(str(draft), target.path)


def replace_folder(folder: Any, drafts: Mapping[str, Any], hidden: Any) -> None:
    """A store can't rename a folder. So copy the parts in, and put the old ones back on failure."""
    backup = hidden.with_name(f"{hidden.name}-previous")  # which stays if they can't be put back
    previous = {each: backup / each.name for each in objects(folder)}
    _each(_copy, previous, previous.values())
    try:
        _fill(folder, {folder / name: draft for name, draft in drafts.items()})
    except BaseException:
        _fill(folder, previous)
        _discard(backup)
        raise
    _discard(backup)


def _fill(folder: Any, sources: Mapping[Any, Any]) -> None:
    _each(_copy, sources.values(), sources)
    _each(_remove, [each for each in objects(folder) if each not in sources])


def _discard(folder: Any) -> None:
    with suppress(Exception):  # the write has succeeded, or has failed with an error of its own
        _each(_remove, objects(folder))


def _copy(source: Any, target: Any) -> None:
    source.fs.cp_file(source.path, target.path)


def _remove(path: Any) -> None:
    path.fs.rm_file(path.path)


def _each(request: Callable[..., None], *arguments: Iterable[Any]) -> None:
    """Many at once. Unlike with fsspec's own batches, none is still under way after a failure."""
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(request, *arguments))
