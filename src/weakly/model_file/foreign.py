"""A user's own estimators, which go through skops. It loads slowly, so only when needed."""

import io
import json
import zipfile
from collections.abc import Collection, Sequence
from typing import Any

from weakly.base import limits
from weakly.base.errors import WeaklyError, first_line


def dumps(value: object) -> bytes:
    import skops.io

    try:
        data = skops.io.dumps(value)
    except Exception as error:
        raise WeaklyError(f"Can't store a {type(value).__name__}: {first_line(error)}") from error
    for name in skops.io.get_untrusted_types(data=data):
        if "<" in name:
            raise WeaklyError(f"Can't store {name}: make it a named function at a module's top.")
    return data


def check(members: Sequence[bytes], trusted: Collection[str]) -> None:
    """Refuse, naming all at once, the types that the user has not said that they trust."""
    if not members:
        return
    import skops.io

    archives = [zipfile.ZipFile(io.BytesIO(data)) for data in members]
    limits.check("unpacked bytes", sum(e.file_size for each in archives for e in each.infolist()))
    needed = {name for data in members for name in skops.io.get_untrusted_types(data=data)}
    for archive in archives:
        json.loads(archive.read("schema.json"), object_hook=_refuse_file_input)
    if names := sorted(needed - set(trusted)):
        flags = " ".join(f"--trust {name}" for name in names)
        raise WeaklyError(
            "it holds an estimator whose types could run code. If you trust its author, pass "
            f"trusted={names} to weakly.load, or {flags} to the command."
        )


def _refuse_file_input(node: dict[str, Any]) -> dict[str, Any]:
    """skops trusts scikit-learn's vectorizers, which can be set to open the files cells name."""
    setting = node.get("input")
    if isinstance(setting, dict) and "filename" in str(setting.get("content")):
        raise WeaklyError("it holds a vectorizer that would read other files.")
    return node


def loads(data: bytes, trusted: Collection[str]) -> Any:
    import skops.io

    return skops.io.loads(data, trusted=list(trusted))
