from datetime import timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.features.leakage import KnownClasses
from weakly.features.screening import screen

SCATTERED = (np.arange(50) * 7919 % 1009).tolist()
RANDOM = np.random.default_rng(0)
TRUTH = (RANDOM.random(600) < 0.3) * 1
RELATED = TRUTH ^ (RANDOM.random(600) < 0.15)
FIRST = np.arange(600) < 150


def known(classes, source=None, n=600):
    y = np.where(FIRST, TRUTH, -1) if source == "labels" else np.full(n, -1)
    listed = FIRST & (TRUTH == 1) if source == "positives" else np.zeros(n, bool)
    return KnownClasses(classes, y, listed)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("customerID", SCATTERED, "is a row id"),
        ("n", list(range(50)), "is a row id"),
        ("ref", [f"a-{i}" for i in SCATTERED], "is a row id"),
        ("verdict", ["Ham", "spam ", "?", None], "holds the class names"),
        ("True label", ["H", "S", "S"], "looks like the answer"),
        ("tags", [[1], [1, 2]], "holds List(Int64)"),
        ("wait", [timedelta(1), timedelta(2)], None),
        ("sign", [0.0, -0.0, 1.0, float("nan"), None], None),
        ("flag", [True, False, None], None),
        ("price", [Decimal("0.5"), Decimal("2.0")], None),
        ("y", SCATTERED, None),
        ("paid", SCATTERED, None),
        ("store_id", [1, 2, 3] * 10, None),
        ("comment", [f"第{i}条评论" for i in range(50)], None),
        ("food", ["ham", "eggs"], None),
        ("vector", [[1, 2], [3, 4]], None),
    ],
)
def test_screening(name, values, reason):
    table = pl.DataFrame({name: values})
    assert screen(table, known(["ham", "spam"], n=len(values))).get(name) == reason


@pytest.mark.parametrize("source", [None, "labels", "positives"])
@pytest.mark.parametrize("classes", [["no", "yes"], ["0", "1"], [0, 1], [False, True]])
def test_flags_are_features_however_the_classes_are_spelt(classes, source):
    flags = np.random.default_rng(1).integers(2, size=(180, 600))
    table = pl.DataFrame({f"f{i}": np.array(classes)[each] for i, each in enumerate(flags)})
    table = table.with_columns(loan=np.array(classes)[RELATED])
    assert screen(table, known(classes, source)) == {}


@pytest.mark.parametrize("source", ["labels", "positives"])
@pytest.mark.parametrize("spelling", [["no", "yes"], ["B", "A"], [7, 2], [False, True], [0.0, 1.0]])
def test_a_copy_of_the_answer_is_found_in_any_spelling(spelling, source):
    copy = np.array(spelling)[TRUTH]
    with pytest.warns(wk.WeaklyWarning, match="'closed' gives the class"):
        assert screen(pl.DataFrame({"closed": copy}), known(["no", "yes"], source)) == {}
    skipped = screen(pl.DataFrame({"target": copy}), known(["no", "yes"], source))
    assert skipped == {"target": "looks like the answer"}


def test_labels_can_show_that_a_column_of_class_names_is_not_the_answer():
    table = pl.DataFrame({"last_year": np.array(["low", "high"])[RELATED]})
    assert screen(table, known(["low", "high"])) == {"last_year": "holds the class names"}
    assert screen(table, known(["low", "high"], "labels")) == {}


def test_the_only_yes_no_column_gets_a_warning_unless_a_rule_reads_it():
    table = pl.DataFrame({"churned": np.array(["no", "yes"])[TRUTH], "x": RANDOM.normal(size=600)})
    with pytest.warns(wk.WeaklyWarning, match="'churned' is spelt like the classes"):
        assert screen(table, known(["no", "yes"])) == {}
    assert screen(table, known(["no", "yes"]), ["churned"]) == {}


ROW = np.arange(600)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.where(FIRST, RANDOM.random(600), np.nan), "is filled only on labelled rows"),
        (np.where(ROW < 160, RANDOM.random(600), np.nan), "is filled only on labelled rows"),
        (np.where(FIRST & (ROW % 5 == 0), "unsure", ""), "is filled only on labelled rows"),
        (np.where(FIRST, "done", "open"), "only says which rows are labelled"),
        (np.where(ROW < 3, RANDOM.random(600), np.nan), None),  # so few may be chance
        (np.where(ROW < 300, RANDOM.random(600), np.nan), None),
        (np.where(ROW % 9 == 0, RANDOM.random(600), np.nan), None),
    ],
)
def test_columns_that_were_filled_in_with_the_labels(values, reason):
    table = pl.DataFrame({"x": values})
    assert screen(table, known(["a", "b"], "labels")).get("x") == reason
    assert screen(table, known(["a", "b"], "labels"), ["x"]) == {}
    assert screen(table, KnownClasses(["a", "b"], TRUTH, np.zeros(600, bool))) == {}


def test_text_is_not_dropped_quietly_because_blank_rows_got_no_label():
    def screened(n_labelled):
        texts = [f"some words about case {i}" if i < n_labelled else None for i in ROW]
        y = np.where(n_labelled > ROW, TRUTH, -1)
        return screen(pl.DataFrame({"x": texts}), KnownClasses(["a", "b"], y, y > 1))

    assert screened(580) == {}
    with pytest.warns(wk.WeaklyWarning, match="no text is learnt from.*--features"):
        assert screened(300) == {"x": "is filled only on labelled rows"}


def screened_for_sets(columns, classes=("billing", "bug", "late"), read=()):
    frame = pl.DataFrame(columns)
    y = np.where(np.arange(frame.height) < frame.height / 4, 0, -1)
    return screen(frame, KnownClasses(classes, y, np.zeros(frame.height, bool), True), read)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["bug;Billing", "none", None, '["late"]', "late, bug"], "holds the class names"),
        ([["bug", "late"], [], None], "holds the class names"),
        (["bug;billing", "a bug, I think"], None),
        (["none", "[]", None], None),
        ([["bug", "other"], []], "holds List(String)"),
        ([[0, 1], [1, 0]], None),
        (["web", "mail"], None),
        ([0, 1, 1], None),
    ],
)
def test_sets_of_class_names(cells, reason):
    assert screened_for_sets({"c": cells * 40}).get("c") == reason


def test_sets_of_one_class_or_of_numbers():
    assert screened_for_sets({"c": ["bug", "none"] * 40}, ["bug"])
    assert screened_for_sets({"c": ["1;2", "0"] * 40}, [0, 1, 2])
    assert not screened_for_sets({"c": ["1", "0"] * 40, "v": ["[0, 0]", "[1, 1]"] * 40}, [0, 1, 2])


def test_flags_named_as_classes():
    flags = {"Bug": [1, 0] * 40, "cats.billing": [None, "x"] * 40, "late": [3, 12] * 40}
    assert set(screened_for_sets(flags)) == {"Bug", "cats.billing"}
    assert set(screened_for_sets(flags, read=["bug"])) == {"cats.billing"}
    assert not screened_for_sets(flags, ["bug", "late"])
    assert set(screened_for_sets(flags, ["bug"])) == {"Bug"}
    assert not screened_for_sets({"0": [1, 0] * 40, "1": [0, 1] * 40}, [0, 1])
    assert not screen(pl.DataFrame(flags), known(["billing", "bug"], n=80))


def test_a_status_is_left_out_of_a_fit_of_sets():
    status = {"status": ["done"] * 20 + ["new"] * 60}
    assert screened_for_sets(status) == {"status": "only says which rows are labelled"}
    assert not screened_for_sets(status, ["bug"])
