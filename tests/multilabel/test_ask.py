"""`weakly fit --ask` with several labels a row."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from copy import copy
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.advice.suggest.interview import Interview, open_sheet
from weakly.base.names import join_labels, split_labels
from weakly.cli.fit.ask import Keys
from weakly.tables import open_table

FIT = "fit", "data.csv", "--rules", "rules.toml", "-o", "m.weakly"


@pytest.fixture(scope="module")
def few(tickets_of):
    return tickets_of(300, 2, legal=0.05)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch, few):
    monkeypatch.chdir(tmp_path)
    few.X.write_csv("data.csv")
    write_rules("billing", "bug", "delivery", "legal")


def write_rules(*classes):
    pairs = zip(classes, ["invoice", "crash", "parcel", "lawyer"], strict=False)
    rules = [f'{{ name = "{w}", label = {json.dumps(c)}, keywords = ["{w}"] }}' for c, w in pairs]
    Path("rules.toml").write_text(f'multilabel = true\ncolumn = "text"\nrule = [{",".join(rules)}]')


@pytest.fixture
def ask(weakly, monkeypatch, capsys, few):
    """Runs a fit. A reply is text, or True for the true classes of the row shown."""

    def run(replies, *arguments):
        left, shown = list(replies), []

        def readline():
            shown.append(capsys.readouterr().err)
            if (reply := left.pop(0) if left else None) is True:
                reply = " ".join(few.tags[rows_in("".join(shown))[-1]]) or "n"
            return "" if reply is None else f"{reply}\n"

        monkeypatch.setattr(sys, "stdin", SimpleNamespace(readline=readline, isatty=lambda: False))
        result = weakly(*FIT, *arguments)
        result.err = "".join(shown) + result.err
        assert result.code == 0, result.err
        return result

    return run


def rows_in(text):
    return [int(number) - 1 for number in re.findall(r"· row (\d+)", text)]


def sheet():
    lines = pl.read_csv("m.answers.csv", infer_schema=False)
    return {int(key.split()[1]) - 1: each for key, each in lines["weakly_row", "answer"].rows()}


def learnt():
    """The codes of each answered row's classes, in the order of the sheet."""
    known = [each.known for each in wk.load("m.weakly").fit_summary_.members]
    said = [dict(zip(each.places.tolist(), each.labels.tolist(), strict=True)) for each in known]
    return [[code for code, own in enumerate(said) if own[row]] for row in sheet()]


def test_the_answers_make_the_model_that_their_sheet_makes(ask, weakly, few):
    weakly(*FIT)
    old = wk.load("m.weakly").predict(few.X)
    result = ask([True] * 20, "--ask", 14, "--json")
    asked, after = json.loads(result.out)["asked"], wk.load("m.weakly")
    assert sheet() == {row: ";".join(few.tags[row]) or "none" for row in rows_in(result.err)}
    assert learnt() == [np.flatnonzero(few.truth[row]).tolist() for row in sheet()]
    step = after.predict(few.X) - old
    assert (asked["answers"], asked["changed"]) == (14, step.any(axis=1).sum())
    assert {each["class"]: (each["gained"], each["lost"]) for each in asked["changes"]} == {
        name: (sum(own == 1), sum(own == -1))
        for name, own in zip(after.classes_, step.T, strict=True)
    }
    weakly(*FIT, "--answers", "m.answers.csv")
    np.testing.assert_allclose(wk.load("m.weakly").predict_proba(few.X), after.predict_proba(few.X))


def test_only_a_line_that_is_wholly_understood_is_saved(ask):
    slips = ["", " ;, ", "1 nonsense", "b 3", "1 n", "2 s", "12", "l"]
    result = ask([*slips, "2, bil;DELIV 2", "n", "s", "4", "u", "q"], "--ask", 9)
    assert list(sheet().values()) == ["billing;bug;delivery", "none", "?"]
    for said in "For no class, type n.", "'nonsense' is no key", "'b' could be", "line of its own":
        assert said in result.err
    assert re.search(
        r"What 2 new answers changed.*\n +bug +\S+ \(a guess\) .* \+\d+ −\d+", result.out, re.S
    )


@pytest.mark.parametrize(
    ("classes", "replies"),
    [
        (["a", "a;b", "b", "none"], ["1 3", "a;b", "none", "n"]),
        ([0, 1, 2, 3], ["2,0", "1", "3", "n"]),
    ],
)
def test_awkward_classes_are_read_back(ask, classes, replies):
    write_rules(*classes)
    ask(replies, "--ask", 4)
    assert learnt() == [[0, 2], [1], [3], []]


def test_any_set_of_classes_survives_a_cell():
    classes = ["a", "b", "a;b", "none", "x, y", "[z]", "NA", 'say "hi"', "é"]
    for names in (list(each) for n in range(4) for each in combinations(classes, n)):
        assert split_labels(join_labels(names, classes), classes) == names


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("top up 2", ["top up", "2"]),
        ("card;food, drink,top", ["card", "food, drink", "top"]),
        (",1,0  3;", ["1", "0", "3"]),
    ],
)
def test_a_name_may_hold_a_separator(line, parts):
    assert Keys(["Food, drink", "card", "top_up"], multilabel=True).parts(line) == parts


def test_in_a_terminal_a_key_waits_for_enter():
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "weakly", *FIT, "--ask", "5", "--json"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        for line in b"1 3\n", b"\n", b"n\n", b"\x04":
            seen = b""
            while not seen.endswith(b"quit > "):
                seen += os.read(ours, 4096)
            os.write(ours, line)
        with suppress(OSError):  # read on until it closes the terminal
            while os.read(ours, 4096):
                pass
        asked = json.load(process.stdout)["asked"]
    os.close(ours)
    assert (process.returncode, asked["answers"]) == (0, 2)
    assert list(sheet().values()) == ["billing;delivery", "none"]


def test_the_likeliest_classes_are_named_whatever_their_order(ticket_model, new_tickets):
    model = copy(ticket_model).set_params(classes=new_tickets.classes[::-1])
    table = open_table(new_tickets.X)
    interview = Interview(model, lambda: None, open_sheet(Path("answers.csv"), table), 1)
    question = interview.next()
    likeliest = model.classes_[model.predict_proba(question.cells).argmax()]
    assert interview.classes[question.likeliest[0]] == likeliest
