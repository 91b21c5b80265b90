"""Labels as people mark them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import weakly as wk
from weakly.base.names import class_codes
from weakly.dataset.labels.classes import (
    Numbering,
    as_labels,
    classes_of,
    label_codes,
    labels_reader,
)
from weakly.tables import open_table, typed_frame


@pytest.fixture(params=["list", "column", "csv"])
def read(request, tmp_path):
    """The classes and each row's class, from labels given in one of three ways."""

    def read(y, classes=None, **settings):
        source = pl.DataFrame({"y": y, "x": 0}, strict=False)
        if request.param == "csv":
            source.write_csv(source := tmp_path / "t.csv")
        table, y = open_table(source), as_labels(y) if request.param == "list" else "y"
        classes = classes or classes_of(y, table)
        given = Numbering(settings.get("order"), settings.get("pos_label"))
        codes = labels_reader(y, classes, table, given)(table.blocks.first())
        return [None if code < 0 else classes[code] for code in codes]

    return read


@pytest.mark.parametrize(
    ("y", "classes"),
    [([-1, 1, 2], None), (["-1", "a", "b"], None), (["nan", "a", "b"], None), ([-1, 0, 1], [0, 1])],
)
def test_a_mark_is_unlabeled(read, y, classes):
    with pytest.warns(wk.WeaklyWarning, match="taken to be unlabeled"):
        assert read(y, classes) == [None, *y[1:]]


@pytest.mark.parametrize("y", [[-1, 0, 1], ["N/A", "a", None]])
def test_a_doubtful_class_is_announced(read, y):
    with pytest.warns(wk.WeaklyWarning, match="taken to be a class"):
        assert read(y) == y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [[-1, 1], [-2, -1, 0, 1, 2], ["Food", "Food, drink", "None"]])
def test_classes_that_only_look_like_marks(read, y):
    assert read(y) == y


def test_minus_one_opposite_one_is_not_taken_for_unlabeled(read):
    with pytest.raises(wk.WeaklyError, match="on row 1 is not a class"):
        read([-1, 1], [0, 1])


@pytest.mark.parametrize(
    "both", ["bug;billing", "bug, billing", "billing|bug", "['bug', 'billing']"]
)
@pytest.mark.parametrize("classes", [None, ["billing", "bug"]])
def test_several_labels_in_a_cell(read, both, classes):
    with pytest.raises(wk.WeaklyError, match="WeakMultiLabelClassifier, or --multilabel"):
        read(["bug", "billing", both], classes)


@pytest.mark.parametrize(
    "y",
    [
        [["a"], ["a", "b"]],
        pd.Series([{"a", "b"}]),
        np.eye(3),
        pd.get_dummies(["a", "b"]),
        sparse.eye_array(2),
    ],
)
def test_lists_and_one_hot_rows(y):
    with pytest.raises(wk.WeaklyError, match="WeakMultiLabelClassifier, or --multilabel"):
        as_labels(y)


def test_numbers_stand_for_named_classes_only_if_told_how(read):
    classes = ["ham", "spam"]
    assert read([0, 1], classes, order=["spam", "ham"]) == ["spam", "ham"]
    assert read([0, 1], classes, pos_label="ham") == ["spam", "ham"]
    assert read([2, 0], ["a", "b", "c"], order=["c", "b", "a"]) == ["a", "c"]
    assert read([True, False], ["no", "yes"]) == ["yes", "no"]
    with pytest.raises(wk.WeaklyError, match=r"--classes.*--pos-label"):
        read([0, 1], classes)


def test_other_labels_are_the_rest_class(read):
    assert read(["yes", "No", None], ["not yes", "yes"]) == ["yes", "not yes", None]
    assert read(["yes", "no"], ["no", "not no"]) == ["not no", "no"]
    assert read(["spam", "ham"], ["not spam", "spam"]) == ["spam", "not spam"]
    with pytest.warns(wk.WeaklyWarning, match="'b', 'c' all count as 'not a'"):
        assert read(["a", "b", "c"], ["a", "not a"]) == ["a", "not a", "not a"]
    with pytest.raises(wk.WeaklyError, match="not a class"):
        read(["junk", "ham"], ["not spam", "spam"])


def test_a_mask_of_one_and_minus_one():
    assert class_codes([1, -1], [False, True], "").tolist() == [1, 0]
    assert typed_frame({"m": [1, -1]}, {"m": "flag"})["m"].to_list() == [True, False]


def test_labels_whose_index_is_in_another_order():
    X = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]})
    with pytest.warns(wk.WeaklyWarning, match="index in another order"):
        assert label_codes(X["y"][::-1], ["a", "b"], Numbering(), X).tolist() == [1, 0]


def test_a_fit_on_numbers_and_a_score_on_yes_and_no(messages):
    X, is_spam = messages.select("text")[:200], (messages["truth"] == "spam").to_numpy()[:200]
    named = wk.WeakClassifier(classes=["spam", "ham"]).fit(X, 1 - is_spam)
    assert np.mean((named.predict(X) == "spam") == is_spam) > 0.9
    assert named.score(X, 1 - is_spam) > 0.9
    listed = wk.WeakClassifier(pos_label="yes").fit(
        X, positives=np.where(is_spam & (np.arange(200) < 140), 1, -1)
    )
    assert listed.score(X, np.where(is_spam, "yes", "no")) > 0.8
