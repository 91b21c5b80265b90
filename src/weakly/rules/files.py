"""Rules files, as far as the plain data in them."""

import runpy
import tomllib
from pathlib import Path
from typing import Any

from weakly.base import limits
from weakly.base.disk import StrPath, decode
from weakly.base.errors import WeaklyError, first_line


def toml_document(path: StrPath) -> dict[str, Any]:
    try:
        limits.check("bytes in a rules file", Path(path).stat().st_size)
        return tomllib.loads(decode(Path(path).read_bytes())[0])
    except OSError as error:
        raise WeaklyError(f"{error.strerror}.") from error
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
