"""HTML templates, which escape every value."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from weakly.base import wording

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _visible(value: Any) -> Any:
    """A control code in a user's text could hide or reorder what stands beside it."""
    if type(value) is str:
        return _CONTROL.sub(lambda match: repr(match[0])[1:-1], value)
    return value


@cache
def templates(package: str) -> Environment:
    """The templates in a package's folder `templates`."""
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, "zip": zip}
    environment.filters |= {
        "percent": wording.percent,
        "telling": wording.telling,
        "commas": "{:,}".format,
        "title_of": wording.title,
    }
    return environment
