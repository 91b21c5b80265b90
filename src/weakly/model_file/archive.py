"""The container: its members, its version and its checksum."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Collection, Mapping
from typing import Any

from weakly.base import limits
from weakly.base.disk import StrPath, replacing
from weakly.base.errors import WeaklyError, first_line
from weakly.base.stores import cause, reached
from weakly.base.version import __version__
from weakly.model_file.migrations import MIGRATIONS
from weakly.model_file.objects import ObjectReader, ObjectWriter

FORMAT_VERSION = 3
_MANIFEST, _CHECKSUM = "model.json", "checksum"


def write(path: StrPath, model: object) -> None:
    writer = ObjectWriter()
    manifest = {
        "format_version": FORMAT_VERSION,
        "weakly": __version__,
        "model": writer.node(model),
    }
    members = {_MANIFEST: json.dumps(manifest, allow_nan=False).encode(), **writer.members}
    try:  # never write what `read` would refuse
        _check_sizes({name: len(data) for name, data in members.items()})
    except WeaklyError as error:
        raise WeaklyError(f"Can't write {path}: {error}") from None
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in (members | {_CHECKSUM: _checksum(members)}).items():
            # A bare ZipInfo has a fixed date, so that equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def read(path: StrPath, trusted: Collection[str], check: Callable[[Any], None]) -> Any:
    """The stored model, once `check` has tried it."""
    source = reached(path)
    try:
        with source.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            _check_sizes({f"{e.filename}{i or ''}": e.file_size for i, e in enumerate(entries)})
            members = {entry.filename: _unpacked(archive, entry) for entry in entries}
        limits.check("bytes of JSON in a model file", len(members[_MANIFEST]))
        manifest = json.loads(members[_MANIFEST])
        if manifest["format_version"] > FORMAT_VERSION:
            raise WeaklyError(
                f"it has format version {manifest['format_version']}, which is newer than this "
                f"release's {FORMAT_VERSION}. Upgrade weakly."
            )
        if members.pop(_CHECKSUM) != _checksum(members):
            raise WeaklyError("it was altered after it was saved: its checksum does not match.")
        model = ObjectReader(members, trusted, MIGRATIONS[manifest["format_version"]]).value(
            manifest["model"]
        )
        check(model)
    except WeaklyError as error:
        raise WeaklyError(f"Can't load {path}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise WeaklyError(f"Can't load {path}: {cause(error)}.") from error
    except Exception as error:  # a damaged file can fail anywhere, in any way
        raise WeaklyError(
            f"Can't load {path}: it is damaged, cut short or no weakly model ({first_line(error)})."
        ) from error
    return model


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)  # no more than was checked, whatever it holds


def _check_sizes(sizes: Mapping[str, int]) -> None:
    limits.check("unpacked bytes", sum(sizes.values()))
    limits.check("bytes of JSON in a model file", sizes.get(_MANIFEST, 0))


def _checksum(members: Mapping[str, bytes]) -> bytes:
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return "".join(lines).encode()
