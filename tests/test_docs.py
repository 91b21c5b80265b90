"""Every `sh` and `python` block of the docs runs as written, beside a copy of examples/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import weakly as wk

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def case(page):
    """The multilingual model runs on sentence-transformers, where its export can't be fetched."""
    is_multilingual = "multilingual" in str(blocks(page, "sh|python"))
    return pytest.param(page, id=page.name, marks=[pytest.mark.integration] * is_multilingual)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page, "sh|python")])
def test_the_examples_run(page, examples, tmp_path, monkeypatch, request):
    if re.search("teams.toml|embed", str(blocks(page, "sh|python"))):
        request.getfixturevalue("embedder")  # descriptions need the model, so this skips offline
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in blocks(page, "sh|python"):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            result = subprocess.run(["bash", "-ec", code], input="", capture_output=True, text=True)
            assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_api_page_names_every_export():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in wk.__all__ if f"`{name}" not in page] == []
