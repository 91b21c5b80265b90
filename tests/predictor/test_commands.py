import json
import re

import polars as pl
import pytest

import weakly as wk


@pytest.fixture(autouse=True)
def folder(labelled, prospects, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled.save("model")
    prospects[:1000].write_csv("new.csv")


def test_a_cut_is_chosen_saved_and_applied_again(weakly):
    said = weakly(
        "predict", "model", "new.csv", "--min-precision", 0.8, "--save", "cut", "-o", "a.csv"
    )
    assert "By 300 true labels, precision is about 8" in said.out and not said.err
    again = json.loads(weakly("predict", "cut", "new.csv", "-o", "b.csv", "--json").out)
    assert again["decision"] == wk.load("model").with_decision(min_precision=0.8).decision_
    assert pl.read_csv("a.csv").equals(pl.read_csv("b.csv"))


def test_a_call_list_and_its_cut(weakly):
    said = weakly(
        "predict", "model", "new.csv", "--top", 40, "--reasons", 2, "--save", "model", "-o", "a.csv"
    )
    assert "the 40 rows likeliest to be 'buys'" in said.out
    assert pl.read_csv("a.csv").shape == (40, 10)
    assert (wk.load("model").predict("new.csv") == "buys").sum() == 40


def test_changes_are_in_the_warnings_and_the_json(weakly, prospects):
    prospects[:500].with_columns(pl.col("noise") * 100, size=None, plan=pl.lit("new")).write_csv(
        "odd.csv"
    )
    said = weakly("predict", "model", "odd.csv", "-o", "a.csv", "--json")
    result = json.loads(said.out)
    assert [change["column"] for change in result["changes"]] == ["size", "plan", "predicted"]
    assert len(result["warnings"]) == 3 and all(each in said.err for each in result["warnings"])


def test_compare(weakly):
    weakly("predict", "model", "new.csv", "--threshold", 0.99, "--save", "strict", "-o", "a.csv")
    said = weakly("compare", "model", "strict", "new.csv", "--labels", "truth", "-o", "changed.csv")
    assert "The old model is better: macro F1" in said.out
    result = json.loads(weakly("compare", "model", "strict", "new.csv", "--json").out)
    assert result["changed"] == len(pl.read_csv("changed.csv")) > 0


def test_label_with_a_model(weakly, customers):
    customers.write_csv("old.csv")
    assert (
        "300 rows keep the class"
        in weakly("label", "old.csv", "--model", "model", "-o", "a.csv").out
    )
    assert pl.read_csv("a.csv").columns[-2:] == ["confidence", "given"]
    assert weakly("label", "old.csv", "-o", "a.csv").code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--top", 5, "--save", "new.csv"], "overwrite an input"),
        (["--top", 5, "--save", "a.csv"], "the same file"),
        (["--save", "other"], "needs a decision"),
        (["--labels", "truth"], "judging a cut"),
        (["--min-confidence", 80], "from 0 to 1"),
    ],
)
def test_refusals_write_nothing(weakly, tmp_path, arguments, message):
    said = weakly("predict", "model", "new.csv", "-o", "a.csv", *arguments)
    assert said.code == 1 and message in said.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "new.csv"]


def test_the_web_service_of_the_docs(examples, listed, customers):
    from starlette.testclient import TestClient

    page = (examples.parent / "docs/decisions.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(from starlette.*?)```", page, re.S)
    assert len([line for line in code.splitlines() if line]) <= 10
    listed.save("strict.weakly")
    exec(code.replace("p_saver", "p_buys"), service := {})
    client, rows = TestClient(service["app"]), customers[:2]
    answer = client.post("/", json=rows.to_dicts()).json()
    assert [each["predicted"] for each in answer] == listed.predict(rows).tolist()
    assert client.post("/", json=[{"size": 1}]).status_code == 400


@pytest.mark.parametrize("command", [["rules"], ["label", "-o", "a.csv"]])
def test_rules_take_the_embedding_model_that_is_named(weakly, examples, tmp_path, command):
    (tmp_path / "empty").mkdir()
    rules = ["--rules", examples / "tickets.toml", "--embedding-model", tmp_path / "empty"]
    said = weakly(*command, examples / "tickets.csv", *rules)
    assert said.code == 1 and "empty" in said.err


@pytest.mark.parametrize("top", [20, 1000])
def test_the_figures_are_those_of_the_written_list(weakly, listed, customers, top):
    listed.save("listed")
    customers.write_csv("old.csv")
    line = f"predict listed old.csv --labels truth --top {top} --skip-known -o a.csv".split()
    said = json.loads(weakly(*line, "--min-precision", 0.6, "--save", "cut", "--json").out)
    right = pl.read_csv("a.csv")["truth"] == "buys"
    low, high = said["decision"]["precision_interval"]
    assert low <= right.mean() <= high and right.mean() > 0.57
    assert said["decision"]["share"] == pytest.approx(len(right) / 1000, abs=0.002)
    if top == 1000:
        assert said["decision"]["precision"] == pytest.approx(right.mean(), abs=0.04)
    saved = wk.load("cut")  # its own figures are of all rows
    right = customers["truth"].filter(saved.predict(customers) == "buys") == "buys"
    assert saved.decision_["precision"] == pytest.approx(right.mean(), abs=0.03)


def test_an_empty_list_has_no_precision(weakly):
    line = ["predict", "model", "new.csv", "--top", 5, "--threshold", 1, "-o", "a.csv", "--json"]
    assert json.loads(weakly(*line).out)["decision"]["precision"] is None


def test_at_most_is_said_only_of_an_upper_end(weakly, listed):
    listed.save("listed")
    line = ["predict", "listed", "new.csv", "--threshold", 0.1, "-o", "a.csv"]
    said, choice = (
        " ".join(weakly(*line).out.split()),
        json.loads(weakly(*line, "--json").out)["decision"],
    )
    (low, high), precision = choice["precision_interval"], choice["precision"]
    assert choice["at_most"] and low < precision < high
    assert f"is about {precision:.0%} ({low:.0%} to {high:.0%})" in said
    assert re.findall(r"at most (\d+%)", said) == [f"{high:.0%}"]
