"""Rules written in Python."""

import copy
import re
from datetime import timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import weakly as wk

TABLE = pl.DataFrame({"text": ["win cash", "hello", None], "n": [9.0, 1.0, float("nan")]})
CLASSES = ["spam", "ham"]


class LabelingFunction:
    """As Snorkel's: a name, and a call that returns a class's index or -1."""

    def __init__(self, name, f):
        self.name, self._f, self._resources = name, f, {}

    def __call__(self, x):
        return self._f(x)


def votes(rule, table=TABLE):
    return wk.Rules([rule], CLASSES).apply(table).to_matrix().ravel().tolist()


@wk.rule
def by_attribute(row):
    return "spam" if "win" in row.text else "ham"


@wk.rule(name="by key")
def by_key(row):
    return "spam" if row["n"] > 5 else "ham"


@wk.rule(batch=True)
def by_batch(frame):
    return frame["n"].replace_strict({9.0: "spam", 1.0: "ham"})


EITHER = pl.when(pl.col("n") > 5).then(pl.lit("spam")).otherwise(pl.lit("ham"))


@pytest.mark.parametrize(
    "rule",
    [
        by_attribute,
        by_key,
        by_batch,
        wk.rule(EITHER, name="expression"),
        EITHER.alias("bare"),
        LabelingFunction("lf", lambda x: -1 if x.text is None else np.int64("win" not in x.text)),
    ],
)
def test_every_form_votes_alike_and_abstains_on_missing_cells(rule):
    assert votes(rule) == [0, 1, -1]


@pytest.mark.parametrize("test", [pl.col("n") > 5, lambda row: row.n > 5])
def test_a_test_with_a_label(test):
    assert votes(wk.rule(test, name="big", label="ham")) == [1, -1, -1]


def test_an_expression_may_ask_for_missing_cells():
    missing = pl.when(pl.col("n").is_null()).then(pl.lit("spam")).otherwise(pl.lit("ham"))
    assert votes(missing.alias("missing")) == [1, 1, 0]


def test_a_rule_on_the_mean_sees_the_whole_table():
    table = pl.DataFrame({"n": range(300_000)})
    above = wk.rule(pl.col("n") > pl.col("n").mean(), name="above", label="ham")
    assert (
        wk.Rules([above], CLASSES).apply(table).covered.tolist()
        == [False] * 150_000 + [True] * 150_000
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (wk.rule(lambda row: 1 / (row.n - 1) and None, name="r"), "ZeroDivisionError.* on row 2"),
        (wk.rule(lambda row: row.txet, name="r"), "Did you mean 'text'.* on row 1"),
        (wk.rule(lambda row: row["txet"], name="r"), "Did you mean 'text'.* on row 1"),
        (wk.rule(lambda row: 0.9, name="r"), "0.9 on row 1 is not a class"),
        (wk.rule(lambda row: False, name="r"), "False on row 1 is not a class"),
        (wk.rule(lambda row: -1, name="r"), "To abstain, use null"),
        (wk.rule(lambda row: ["spam"], name="r"), "on row 1 is not a class"),
        (wk.rule(lambda row: "spma", name="r"), "Did you mean 'spam'"),
        (wk.rule(lambda row: "ham", name="r", label="spam"), "true or false"),
        (wk.rule(lambda frame: ["spam"], name="r", batch=True), "1 votes for 3 rows"),
        (wk.rule(lambda frame: frame["nope"], name="r", batch=True), "raised"),
        (wk.rule(pl.col("n") > 5, name="r"), "True on row 1 is not a class"),
        (wk.rule(pl.col("txet") == "a", name="r", label="ham"), "Did you mean 'text'"),
        (wk.rule(pl.col("n"), name="r", lable="ham"), "Did you mean 'label'"),
        (LabelingFunction("r", lambda x: 2), "2 on row 1 is not a class"),
        (wk.rule(name="r", label="ham", keywrds=["a"]), "Did you mean 'keywords'"),
    ],
)
def test_a_fault_names_the_rule(rule, message):
    with pytest.raises(wk.WeaklyError, match=f"Rule 'r': .*{message}"):
        votes(rule)


WITH_NOTE = {"text": ["#12", "none here"], "note": ["x", None]}


@pytest.mark.parametrize(
    "function",
    [
        lambda row: re.search(r"#(\d+)", row.text)[1] and "spam",
        lambda row: re.search(r"#(\d+)", f"{row.text} {row.note}").group(1) and "spam",
        LabelingFunction("lf", lambda x: re.search(r"#(\d+)", x.text).group(1) and 0),
    ],
)
def test_a_bug_is_not_taken_for_a_missing_cell(function):
    with pytest.raises(wk.WeaklyError, match=r"NoneType.* on row 2"):
        votes(function, WITH_NOTE)


@pytest.mark.parametrize(
    "function",
    [
        lambda row: row.get("note").lower() and "spam",
        lambda row: len(vars(row)["note"]) and "spam",
        lambda row: copy.deepcopy(row).note + "!" and "spam",
        LabelingFunction("lf", lambda x: x.note.lower() and 0),
    ],
)
def test_a_function_that_trips_over_a_missing_cell_abstains(function):
    assert votes(function, WITH_NOTE) == [0, -1]


@pytest.mark.parametrize("name", ["n", "topics.score", "is_null", 'a"cs.coalesce', "self"])
def test_a_columns_name_does_not_change_a_vote(name):
    either = pl.when(pl.col(name) > 5).then(pl.lit("spam")).otherwise(pl.lit("ham"))
    for rule in (either.alias("is_nan"), lambda row: "spam" if row[name] > 5 else "ham"):
        assert votes(rule, TABLE.rename({"n": name})) == [0, 1, -1]


def test_snorkels_functions_get_a_pandas_row_of_their_own():
    def preprocessed(x):
        x["length"] = len(str(x.n))
        x.n = 0
        return x.length > 0 and x.notna().all()

    functions = [
        LabelingFunction("assigns", preprocessed),
        LabelingFunction("missing", lambda x: 1 if np.isnan(x.n) else -1),
        LabelingFunction("either", lambda x: 1.0 if x.n > 2 else 0),
    ]
    expected = TABLE.to_pandas().apply(lambda x: [int(f(x.copy())) for f in functions], axis=1)
    assert wk.Rules(functions, CLASSES).apply(TABLE).to_matrix().tolist() == expected.tolist()


def test_a_function_reads_cells_of_any_type():
    cells = [[[1], None], {"a": ["x"]}, b"x", Decimal("1.5"), timedelta(1), object(), None]
    for cell in cells:
        table = pl.DataFrame({"x": [cell, cell], "n": [1, 2]})
        assert votes(lambda row: "spam" if row.n > 1 else None, table) == [-1, 0]
    assert votes(lambda row: row.x.year and "spam", table) == [-1, -1]
    assert votes(lambda row: "spam", table.clear()) == []
