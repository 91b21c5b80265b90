"""The page's advice can be followed on the page."""

import ast
import re
from pathlib import Path

import pytest

import weakly as wk
from weakly.base.wording import assumption, guess
from weakly.training.diagnostics import checks
from weakly.workbench.views.remedies import Remedies

SOURCE = Path(wk.__file__).parent
OF_A_FIT = "training", "dataset", "features", "labels", "rules/sql", "embeddings/embedder.py"
VERDICTS = "advice/evaluate/verdict.py", "advice/multilabel/verdict.py", "base/wording/periods.py"
COMMAND = r"--(?!missing|type)[a-z]|weakly [a-z]|in Python"


def as_text(node):
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(as_text, parts))
        case ast.FormattedValue(value=ast.Name(id="_ASK")):
            return checks._ASK
        case ast.FormattedValue(conversion=114):  # !r
            return "'X'"
    return "X"


def nodes(places):
    for place in (SOURCE / each for each in places):
        for path in place.rglob("*.py") if place.is_dir() else [place]:
            yield from ast.walk(ast.parse(path.read_text("utf-8")))


def test_no_warning_of_a_fit_or_verdict_names_a_command():
    warned = [
        n.args[0] for n in nodes(OF_A_FIT) if getattr(getattr(n, "func", 0), "id", 0) == "warn"
    ]
    said = [n.value for n in nodes(VERDICTS) if isinstance(n, ast.Yield | ast.Return)]
    listed = {"positives": {"sampling": "", "listing": None}, "class_balance_basis": "guess"}
    messages = [*map(as_text, warned + said), guess("guess", "workbench"), assumption(listed)]
    messages = [each for each in messages if "--sample-size" not in each]  # of one's own end model
    with_commands = [each for each in messages if re.search(COMMAND, each)]
    assert len(with_commands) > 20
    reworded = Remedies(["X"])
    for message in with_commands:
        text = reworded(message)
        assert not re.search(COMMAND, text), text
        assert text in reworded.links or "another cut" in text or "--missing" in message, text


@pytest.mark.parametrize("remedy", ["label/teach", "setup/balance"])
def test_following_a_link_ends_its_warning(start, folder, truth, remedy):
    path = folder / "data.rules.toml"
    path.write_text(path.read_text().rpartition("[[rule]]")[0])
    tab = start()
    state = tab.fit()
    (warning,) = (each for each in state["model"]["warnings"] if "No rule votes" in each)
    assert remedy in [link["where"] for link in state["links"][warning]]
    if remedy == "label/teach":
        tab.label("teach", truth, 30)
    else:
        tab.set_up(balance={"ham": 0.7, "spam": 0.3})
    assert warning not in tab.fit()["model"]["warnings"]


def test_a_warning_about_a_rule_leads_to_it():
    reworded = Remedies(["a/b", "c"])
    text = reworded("Rule 'a/b' contradicts the other rules. Check its hits (weakly report).")
    assert text == "Rule 'a/b' contradicts the other rules. Check its hits."
    assert [link["where"] for link in reworded.links[text]] == ["explore/rule/a%2Fb"]
