"""`weakly fit --ask`."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.cli.fit.ask import Command, Keys

RULES = """\
column = "text"
rule = [
  { name = "prize", label = "spam", keywords = ["prize", "winner"] },
  { name = "lunch", label = "ham", keywords = ["lunch", "thanks"] },
]
"""
FIT = ("fit", "data.csv", "--rules", "rules.toml", "--ignore", "truth", "-o", "m.weakly")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch, messages):
    monkeypatch.chdir(tmp_path)
    messages.write_csv("data.csv")
    Path("rules.toml").write_text(RULES)


@pytest.fixture
def ask(weakly, monkeypatch, capsys, messages):
    """Runs a fit. A reply is text, an exception, or True for the true class of the row shown."""

    def run(replies, *arguments, fit=FIT):
        left, shown, on_disk = list(replies), [], []

        def readline():
            shown.append(capsys.readouterr().err)
            on_disk.append(len(sheet()) if Path("m.answers.csv").exists() else 0)
            reply = left.pop(0) if left else None
            if reply is KeyboardInterrupt:
                raise reply
            if reply is True:
                reply = messages["truth"][rows_in("".join(shown))[-1]]
            return "" if reply is None else f"{reply}\n"

        monkeypatch.setattr(sys, "stdin", SimpleNamespace(readline=readline, isatty=lambda: False))
        result = weakly(*fit, *arguments)
        result.err, result.on_disk = "".join(shown) + result.err, on_disk
        result.rows = rows_in(result.err)
        return result

    return run


def rows_in(text):
    return [int(number) - 1 for number in re.findall(r"· row (\d+)", text)]


def sheet(path="m.answers.csv", **options):
    lines = pl.read_csv(path, infer_schema=False, **options).drop_nulls("answer")
    return {int(key.split()[1]) - 1: each for key, each in lines["weakly_row", "answer"].rows()}


def test_thirty_answers_make_the_model_that_their_sheet_makes(ask, weakly, messages):
    assert "are a guess" in weakly(*FIT).out
    before = wk.load("m.weakly")
    result = ask([True] * 40, "--ask", 30, "--json")
    summary, after = json.loads(result.out), wk.load("m.weakly")
    assert result.on_disk == list(range(30))
    assert sheet() == {row: messages["truth"][row] for row in result.rows}
    assert (summary["labels"], summary["class_balance_basis"]) == (30, "labels")
    assert summary["asked"]["before"]["class_balance"] == before.summary()["class_balance"]
    assert summary["asked"]["changed"] == sum(before.predict(messages) != after.predict(messages))
    assert "truth" not in result.err and not after.warm_start

    assert "a guess" not in weakly(*FIT, "--answers", "m.answers.csv").out
    again = wk.load("m.weakly")
    np.testing.assert_allclose(after.predict_proba(messages), again.predict_proba(messages))


def test_each_round_is_picked_by_a_model_that_knows_the_last(ask, monkeypatch):
    known = []

    def suggest_rows(model, table, n):
        known.append((model.summary()["labels"], n, model.warm_start))
        return wk.suggest_rows(model, table, n)

    monkeypatch.setattr("weakly.advice.suggest.interview.suggest_rows", suggest_rows)
    assert "What 23 new answers changed" in ask([True] * 23, "--ask", 23).out
    assert known == [(0, 10, True), (10, 10, True), (20, 3, True)]


def test_a_nested_field_is_shown(ask, messages):
    messages.select("truth", fields=pl.struct("text")).write_ndjson("data.jsonl")
    done = ask([True] * 3, "--ask", 3, fit=("fit", "data.jsonl", *FIT[2:]))
    assert len(done.rows) == 3 and all(messages["text"][row] in done.err for row in done.rows)


def test_skip_undo_and_quit(ask):
    result = ask(["u", "1", "nonsense", "", "am", "u", "SP", "s", "2", "undo", "q"], "--ask", 9)
    first, second, third, fourth = dict.fromkeys(result.rows)
    assert sheet() == {first: "spam", second: "?"}
    assert result.rows == [first, first, second, first, second, third, fourth, third]
    assert "nothing to undo" in result.err and "'nonsense' is no key" in result.err
    assert "'am' could be any" in result.err
    assert (result.code, wk.load("m.weakly").summary()["labels"]) == (0, 1)


def test_undo_reaches_into_the_last_round(ask):
    result = ask([True] * 10 + ["u", "s", True, True], "--ask", 11)
    assert sheet()[result.rows[9]] == "?"
    assert wk.load("m.weakly").summary()["labels"] == 11 == len(sheet()) - 1


@pytest.mark.parametrize(("stop", "code"), [(None, 0), (KeyboardInterrupt, 130)])
def test_stopping_loses_nothing_and_no_row_is_asked_twice(ask, stop, code):
    first = ask([True, "s", True, stop], "--ask", 30)
    assert (first.code, wk.load("m.weakly").summary()["labels"]) == (code, 2)
    kept = Path("m.answers.csv").read_text()
    second = ask([True] * 12, "--ask", 12)
    assert not set(second.rows) & set(first.rows[:3])
    assert Path("m.answers.csv").read_text().startswith(kept)
    assert wk.load("m.weakly").summary()["labels"] == 14


@pytest.mark.parametrize("replies", [[], ["1", "u"], ["s"]])
def test_with_no_answer_the_model_is_saved_and_can_be_asked_again(ask, replies):
    assert "no new answers" in ask(replies, "--ask", 3).out
    assert wk.load("m.weakly").summary()["labels"] == 0
    assert "What 1 new answer changed" in ask([True], "--ask", 1).out


@pytest.mark.parametrize(("name", "separator"), [("mine.csv", ","), ("mine.tsv", "\t")])
def test_a_half_filled_sheet_keeps_its_lines_and_notes(ask, weakly, name, separator):
    weakly(*FIT)
    weakly("suggest", "rows", "m.weakly", "data.csv", "-n", 3, "-o", name)
    mine = pl.read_csv(name, separator=separator)
    mine = mine.with_columns(answer=pl.Series(["ham", None, None]), note=pl.lit("007, sure"))
    mine.write_csv(name, separator=separator)
    ask([True] * 4, "--ask", 4, "--answers", name)
    assert pl.read_csv(name, separator=separator).head(3).equals(mine)
    assert len(sheet(name, separator=separator)) == wk.load("m.weakly").summary()["labels"] == 5


def test_a_small_table_runs_out_of_rows(ask, messages):
    messages.head(14).write_csv("data.csv")
    result = ask(["s", "s", *[True] * 30], "--ask", 30)
    assert (result.code, sorted(result.rows)) == (0, list(range(14)))
    assert "No rows are left" in result.err


def test_cells_and_classes_stay_text(ask, messages):
    messages.with_columns(text="=1 \x1b[2J[bold]" + pl.col("text")).write_csv("data.csv")
    Path("rules.toml").write_text(RULES.replace('"spam"', '"=[red]\\u001b[1m"'))
    result = ask(["1", "2"], "--ask", 2)
    assert "\x1b" not in result.out + result.err
    assert "\\x1b[2J[bold]" in result.err and "=[red]\\x1b[1m" in result.err
    assert not re.search(r"(^|,)\"?=", Path("m.answers.csv").read_text(), re.M)
    assert wk.load("m.weakly").summary()["labels"] == 2


def test_known_positives_alone_are_enough_to_ask(ask, messages):
    known = (messages["truth"] == "spam") & (pl.Series(range(600)) % 3 == 0)
    messages.select("text", known=known).write_csv("data.csv")
    fit = ("fit", "data.csv", "--known", "known", "--linear", "-o", "m.weakly")
    result = ask(["0", "1", "0"], "--ask", 3, fit=fit)
    assert list(sheet().values()) == ["0", "1", "0"]
    assert result.code == 0 and not known[result.rows].any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--answers", "data.csv"], "overwrite an input"),
        (["--answers", "new.csv", "-o", "new.csv"], "overwrite an input"),
        (["--answers", "nowhere/new.csv"], "no folder"),
        (["--answers", "new.xlsx"], "only to a .csv or .tsv"),
        (["--answers", "other.csv"], "no column 'answer'"),
        (["--answers", "foreign.csv"], "another table"),
        (["--positives", "-"], "standard input"),
    ],
)
def test_a_sheet_that_would_not_do_is_refused_before_any_question(ask, arguments, cause):
    Path("other.csv").write_text("a,b\n1,2\n")
    Path("foreign.csv").write_text("answer,text,weakly_row\nham,hi,row 1 #0123456789abcdef\n")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    result = ask(["1"], "--ask", 1, *arguments)
    assert (result.code, result.rows) == (1, []) and cause in result.err
    assert files == {path: path.read_bytes() for path in Path().iterdir()}


def test_the_sheet_may_not_join_the_table(ask):
    assert "would become part" in ask([], "--ask", 1, fit=("fit", "*.csv", *FIT[2:])).err


@pytest.mark.parametrize(
    "classes",
    [
        ["ham", "spam"],
        ["0", "1"],
        ["2", "10", "other"],
        ["L", "M", "S", "s", "skip", "quit"],
        [f"card {'x' * n}" for n in range(1, 78)],
    ],
)
@pytest.mark.parametrize("multilabel", [False, True])
def test_every_class_and_command_has_a_reply_of_its_own(classes, multilabel):
    keys = Keys(classes, multilabel)
    commands = [each for each in Command if multilabel or each != Command.none]
    for name, key in zip(classes, keys.of_class, strict=True):
        assert keys.meanings(key, True) == keys.meanings(name, True) == [name]
    assert [keys.meanings(keys.of_command[each], True) for each in commands] == [
        [each] for each in commands
    ]


def test_part_of_a_name_is_typed_and_never_pressed():
    keys = Keys(["pending_top_up", "Top-up limit", "refund 2"])
    assert keys.meanings("top up", True) == ["pending_top_up", "Top-up limit"]
    assert (keys.meanings("f", True), keys.meanings("f", False)) == (["refund 2"], [])
    assert keys.meanings("2", True) == ["Top-up limit"]


def test_in_a_terminal_one_key_answers():
    pty = pytest.importorskip("pty")
    import termios

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "weakly", *FIT, "--ask", "5", "--json"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        for key in b"2", b"\x1b[1~", b"1", b"u", b"s", b"\x03":  # the second is Home, and no 1
            seen = b""
            while not seen.endswith(b"quit > "):
                seen += os.read(ours, 4096)
            while termios.tcgetattr(ours)[3] & termios.ICANON:  # earlier keys are dropped
                assert process.poll() is None
            os.write(ours, key)
        with suppress(OSError):  # read on until it closes the terminal
            while os.read(ours, 4096):
                pass
        asked = json.load(process.stdout)["asked"]
    os.close(ours)
    assert (process.returncode, asked["answers"], asked["skipped"]) == (130, 1, 1)
    assert list(sheet().values()) == ["spam", "?"]
