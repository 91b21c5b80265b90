"""The command, what it refuses, and its check of itself."""

import json
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import weakly as wk
from weakly.export import write

OLD_FILES = Path(__file__).parent.parent / "model_files"
both_formats = pytest.mark.parametrize("suffix", [".onnx", ".sql"])


@pytest.fixture
def refusal(tmp_path):
    def message(model, suffix):
        with pytest.raises(wk.WeaklyError) as error:
            model.export(tmp_path / f"model{suffix}")
        assert not list(tmp_path.iterdir())
        return str(error.value)

    return message


@pytest.mark.parametrize(("suffix", "runtime"), [(".onnx", "ONNX Runtime"), (".SQL", "SQLite")])
def test_the_command_says_what_it_checked(suffix, runtime, model, weakly, tmp_path):
    model.save(saved := tmp_path / "model.weakly")
    said = weakly("export", saved, "-o", path := tmp_path / f"model{suffix}").out
    assert f"Wrote {path}.\nChecked with {runtime}" in said and "1,000 made-up rows" in said
    first = path.read_bytes()
    result = json.loads(weakly("export", saved, "-o", path, "--json").out)
    assert result["files"] == [str(path)] and 0 < result["largest_difference"] < 1e-4
    assert path.read_bytes() == first


def test_the_command_keeps_its_model(model, weakly, tmp_path):
    model.save(saved := tmp_path / "model.sql")
    assert "would overwrite an input" in weakly("export", saved, "-o", saved).err


def test_sql_needs_no_extra(model, tmp_path):
    model.save(tmp_path / "model.weakly")
    code = (
        "import sys; sys.modules.update(onnx=None, onnxruntime=None, duckdb=None); import weakly\n"
        "model = weakly.load('model.weakly'); model.export('model.sql'); model.export('model.onnx')"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (tmp_path / "model.sql").exists() and "needs the 'export' extra" in run.stderr


def test_an_unknown_format_or_an_unfitted_model(model, refusal):
    assert "End it in .onnx or .sql" in refusal(model, ".pmml")
    with pytest.raises(NotFittedError):
        wk.WeakClassifier().export("model.sql")


def test_text_and_vectors_are_refused(messages, message_rules, refusal):
    model = wk.WeakClassifier(message_rules).fit(messages.select("text"))
    assert "'text' to .onnx. Fit with --fast." in refusal(model, ".onnx")
    assert "'text' to .sql. Leave text out with --ignore" in refusal(model, ".sql")
    model = wk.load(OLD_FILES / "v3/vectors.weakly")
    assert "vectors in 'vector' to .sql. Export to .onnx" in refusal(model, ".sql")


@both_formats
def test_code_of_the_users_own_is_refused(suffix, table_of, refusal):
    table = table_of(0).select("visits", label=pl.col("visits") > 1)
    model = wk.WeakClassifier(transformer=StandardScaler()).fit(table, "label")
    assert "`transformer`, which encodes 'visits'" in refusal(model, suffix)
    model = wk.WeakClassifier(end_model=LogisticRegression()).fit(table, "label")
    assert "LogisticRegression. Fit without `end_model`" in refusal(model, suffix)


@both_formats
def test_older_files(suffix, refusal, tmp_path):
    assert "kernel model" in refusal(wk.load(OLD_FILES / "v2/pu_kernel.weakly"), suffix)
    for name in "v1/trees", "v3/pu_forest":
        result = wk.load(OLD_FILES / f"{name}.weakly").export(tmp_path / f"model{suffix}")
        assert result["largest_difference"] < 1e-5


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Age", "age"], "'Age' and 'age' apart"),
        (["x" * 63 + "a", "x" * 63 + "b"], "apart"),
        (["a\0", "b"], "NUL character in 'a\\x00'"),
    ],
)
def test_names_that_sql_cannot_hold(names, message, refusal):
    values = np.random.default_rng(0).normal(size=(2, 100))
    table = pl.DataFrame(dict(zip(names, values, strict=True)))
    model = wk.WeakClassifier(linear=True).fit(table, values.sum(axis=0) > 0)
    assert message in refusal(model, ".sql")


@both_formats
@pytest.mark.parametrize("fault", ["probabilities", "decision"])
def test_an_export_that_differs_is_not_written(fault, suffix, model, refusal, monkeypatch):
    right = write.formula_of(model.predictor_)
    wrong = {
        "probabilities": replace(right, bias=right.bias + np.array([0.01, 0, 0])),
        "decision": replace(right, decision=replace(right.decision, min_confidence=0.6)),
    }
    monkeypatch.setattr(write, "formula_of", lambda _: wrong[fault])
    assert "differs from the model" in refusal(model, suffix)


def test_files_are_written_together_or_not_at_all(tmp_path):
    (first := tmp_path / "model.onnx").write_bytes(b"old")
    (second := tmp_path / "beside").mkdir()
    with pytest.raises(wk.WeaklyError, match="not an ordinary file"):
        write.write_together({first: b"new", second: b"new"})
    assert first.read_bytes() == b"old" and len(list(tmp_path.iterdir())) == 2
    second.rmdir()
    write.write_together({first: b"new", second: b"too"})
    assert (first.read_bytes(), second.read_bytes()) == (b"new", b"too")


@pytest.mark.parametrize(
    ("odd", "is_formatted"),
    [("${}", True), ("{},5", True), ("{}/12/2026", True), ("{}.5e1", False), ("2026-12-{}", False)],
)
def test_columns_that_the_fit_had_to_parse_are_named(tmp_path, odd, is_formatted):
    lines = [
        f'"{odd.format(day)}",{day if day > 13 else "N/A"},{day % 3},{int(day > 20)}'
        for day in range(13, 29)
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["odd,gaps,plain,y", *lines * 5]))
    with warnings.catch_warnings(action="ignore"):
        model = wk.WeakClassifier(features=["odd", "gaps", "plain"]).fit(tmp_path / "rows.csv", "y")
    model.save(tmp_path / "m")
    named = "'odd', " * is_formatted + "'gaps'"
    with pytest.warns(wk.WeaklyWarning, match=f"The fit parsed {named} from"):
        wk.load(tmp_path / "m").export(tmp_path / "m.sql")
