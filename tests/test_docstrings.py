"""Every exported name has a docstring, and the sections of any are valid numpydoc."""

import inspect
import re

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import weakly as wk

# numpydoc's codes for an unknown or misplaced section, and for a malformed parameter or result.
FAULTS = {"GL06", "GL07", "PR02", "PR04", "PR05", "PR07", "PR10", "RT02", "RT03"}


def with_members(name):
    yield name
    if inspect.isclass(exported := getattr(wk, name)):
        for key, member in inspect.getmembers(exported, inspect.isroutine):
            if key[0] != "_" and (getattr(member, "__module__", None) or "").startswith("weakly"):
                yield f"{name}.{key}"


def faults(path):
    """What is wrong with a docstring. One that is only prose need list no parameters."""
    report = validate(path)
    sections = NumpyDocString(report["docstring"])
    codes = FAULTS | ({"PR01"} if sections["Parameters"] else set())
    found = [message for code, message in report["errors"] if code in codes]
    found += [f"{each.name} has no description" for each in sections["Attributes"] if not each.desc]
    prose = sections["Extended Summary"]
    return found + [f"In no section: {line}" for line in prose if re.match(r"[\w, ]+ : ", line)]


@pytest.mark.parametrize("name", wk.__all__)
def test_an_exported_name_is_documented(name):
    assert getattr(wk, name).__doc__
    found = {each: faults(f"weakly.{each}") for each in with_members(name)}
    assert not {each: messages for each, messages in found.items() if messages}
