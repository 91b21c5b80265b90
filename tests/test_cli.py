import json
import subprocess
import sys
import unicodedata

import numpy as np
import polars as pl
import pytest

import weakly as wk


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch, examples):
    monkeypatch.chdir(tmp_path)
    for suffix in ("csv", "toml"):
        (tmp_path / f"cancer.{suffix}").write_bytes(
            (examples / f"breast_cancer.{suffix}").read_bytes()
        )


FIT = ("fit", "cancer.csv", "--rules", "cancer.toml", "-o", "m.weakly")


def test_fit_then_predict(weakly, cancer, cancer_rules):
    fit = weakly(*FIT)
    assert "Left out: 'Id' (is a row id)" in fit.out
    assert "'Cl.thickness'" in fit.out
    assert weakly("predict", "m.weakly", "cancer.csv", "-o", "out.parquet").code == 0
    out = pl.read_parquet("out.parquet")
    assert out.columns == [*cancer.columns, "predicted", "p_benign", "p_malignant"]
    assert out.drop_nulls().select((pl.col("predicted") == pl.col("Class")).mean()).item() >= 0.953
    in_python = wk.WeakClassifier(cancer_rules).fit(cancer).predict_proba(cancer)
    np.testing.assert_allclose(out["p_malignant"], in_python[:, 1], atol=1e-6)


def test_input_columns_come_out_as_they_went_in(weakly, cancer):
    weakly(*FIT)
    table = cancer.head(3).with_columns(
        Id=pl.Series(["007", "1.50", "NA"]), Predicted=pl.lit("=1+1"), Mitoses=pl.lit(" 1.0")
    )
    table.write_csv("new.csv")
    result = weakly("predict", "m.weakly", "new.csv", "-o", "-")
    out = pl.read_csv(result.out.encode(), infer_schema=False)
    assert out[table.columns].equals(table.cast(pl.String))
    assert out.columns[-3:] == ["predicted_2", "p_benign_2", "p_malignant_2"]
    assert "'predicted_2'" in result.err


@pytest.mark.parametrize("rows", [0, 1])
def test_no_rows_or_one(weakly, cancer, rows):
    weakly(*FIT)
    cancer.head(rows).with_columns(Mitoses=None).write_csv("new.csv")
    assert weakly("predict", "m.weakly", "new.csv", "-o", "out.csv").code == 0
    assert pl.read_csv("out.csv").shape == (rows, 14)


def test_label_and_rules(weakly, cancer, cancer_rules):
    votes = cancer_rules.apply(cancer)
    weakly("label", "cancer.csv", "--rules", "cancer.toml", "-o", "out.csv")
    out = pl.read_csv("out.csv")
    np.testing.assert_allclose(
        out["p_benign"], wk.LabelModel().fit(votes).predict_proba(votes)[:, 0]
    )
    assert out["covered"].to_list() == votes.covered.tolist()
    shown = weakly("rules", "cancer.csv", "--rules", "cancer.toml", "--labels", "class", "--json")
    assert json.loads(shown.out)["rules"] == votes.summary(cancer["Class"]).to_dicts()


def test_rules_in_a_python_file(weakly, tmp_path):
    (tmp_path / "rules.py").write_text(
        "import weakly as wk\n"
        "classes = ['benign', 'malignant']\n"
        "@wk.rule\n"
        "def nuclei(row):\n"
        "    return 'malignant' if row['Bare.nuclei'] > 5 else 'benign'\n"
    )
    fit = json.loads(
        weakly("fit", "cancer.csv", "--rules", "rules.py", "-o", "m.weakly", "--json").out
    )
    assert fit["rules"][0]["coverage"] == 683 / 699
    (tmp_path / "rules.py").unlink()
    assert weakly("predict", "m.weakly", "cancer.csv", "-o", "out.csv").code == 0


def test_known_positives_in_a_column_or_a_file_of_ids(weakly, cancer):
    table = cancer.drop("Id", "Class").with_columns(id=pl.format("0{}", pl.int_range(pl.len())))
    known = (cancer["Class"] == "malignant").to_numpy() & (np.arange(699) % 3 == 0)
    spellings = [["no", "", "FALSE", "0"], ["yes", "TRUE", "1", "1.0"]]
    table.with_columns(
        seen=pl.Series([spellings[int(k)][i % 4] for i, k in enumerate(known)])
    ).write_csv("a.csv")
    table.write_csv("b.csv")
    table.filter(known).select("id").write_csv("ids.csv")
    by_flag = weakly(
        "fit", "a.csv", "--known", "seen", "--ranked", "r.csv", "-o", "a.weakly", "--json"
    )
    by_ids = weakly("fit", "b.csv", "--positives", "ids.csv", "-o", "b.weakly", "--json")
    first, second = json.loads(by_flag.out), json.loads(by_ids.out)
    assert first["known_positives"] == known.sum()
    assert first["positives"] == second["positives"]
    ranked = pl.read_csv("r.csv")
    assert len(ranked) == 699 - known.sum()
    assert ranked["p_1"].is_sorted(descending=True)
    assert (cancer["Class"][ranked["id"][:100]] == "malignant").mean() > 0.9


def test_a_class_named_na_is_not_guessed_at(weakly, cancer):
    cancer.with_columns(pl.col("Class").replace({"benign": "NA", "malignant": "no"})).write_csv(
        "a.csv"
    )
    fit = ("fit", "a.csv", "--labels", "Class", "-o", "m.weakly", "--json")
    assert "--missing NA, or name all the classes" in weakly(*fit).err
    assert json.loads(weakly(*fit, "--classes", "NA,no").out)["labels"] == 699


def test_a_messy_export_predicts_as_the_clean_file(weakly, tmp_path, messages):
    table = messages.with_columns(
        pl.col("text").str.replace("lunch", "café") + "\nbye", amount=pl.int_range(600) % 17 / 8
    )
    (tmp_path / "r.toml").write_text(
        'column = "text"\n[[rule]]\nname = "a"\nlabel = "ham"\nkeywords = ["café"]\n'
        '[[rule]]\nname = "b"\nlabel = "spam"\nwhen = "amount > 0.5 AND text LIKE \'%prize%\'"\n',
        "utf-8",
    )
    table.write_parquet("clean.parquet")
    messy = table.rename({"text": " Text", "amount": "AMOUNT"}).write_csv(
        separator=";", decimal_comma=True
    )
    messy = unicodedata.normalize("NFD", f"Export;;\n;;\n{messy};;\n")
    (tmp_path / "messy.csv").write_text(messy, "utf-16", newline="\r\n")
    for name in ("clean.parquet", "messy.csv"):
        weakly("fit", name, "--rules", "r.toml", "-o", "m.weakly")
        weakly("predict", "m.weakly", name, "-o", f"{name}.parquet")
    clean, other = (pl.read_parquet(f"{name}.parquet") for name in ("clean.parquet", "messy.csv"))
    assert clean["p_spam"].equals(other["p_spam"])


def test_names_are_shown_as_typed(weakly, tmp_path):
    names = ["=1+1", "<script>", "[bold]x[/bold]", ":smile:"]
    rules = [
        f'[[rule]]\nname = "{n}"\nlabel = "[red]"\nwhen = "Mitoses > 1"'
        for n in [*names, "\\u001b[2J"]
    ]
    (tmp_path / "r.toml").write_text('classes = ["[red]", "b"]\n' + "\n".join(rules))
    shown = weakly("rules", "cancer.csv", "--rules", "r.toml").out
    assert all(name in shown for name in [*names, "[red]", "\\x1b[2J"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit cancer.csv -o m.weakly", "nothing to learn from"),
        ("fit canser.csv --rules cancer.toml -o m.weakly", "Did you mean 'cancer.csv'?"),
        ("fit cancer.csv --rules [b].toml -o m.weakly", "[b].toml: No such file"),
        ("fit cancer.csv --rules cancer.toml -o cancer.toml", "overwrite an input"),
        ("fit cancer.csv --rules cancer.toml -o none/m.weakly", "there is no folder"),
        ("fit cancer.csv --rules cancer.toml --ignore Id,Mitosis -o m.weakly", "'Mitoses'?"),
        ("fit cancer.csv --known Class -o m.weakly", "'benign' on row 1"),
        ("label cancer.csv --rules cancer.toml -o ./cancer.csv", "overwrite an input"),
        ("label *.csv --rules cancer.toml -o cancer.csv", "overwrite an input"),
        ("label cancer.csv --rules cancer.toml -o out.doc", "Can't tell a format"),
        ("predict cancer.csv cancer.csv -o out.csv", "no weakly model"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(weakly, tmp_path, command, message):
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    result = weakly(*command.split())
    assert result.code == 1
    assert message in result.err
    assert result.err.startswith("error: ") and result.err.count("\n") == 1
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "weakly", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"sklearn", "polars", "numpy"}
