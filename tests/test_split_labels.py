import json

import numpy as np
import pytest

from weakly.base.names import split_labels

BOTH = ["bug", "late parcel"]


@pytest.mark.parametrize(
    "text",
    [
        "bug;late parcel",
        " bug ; late parcel; ",
        "bug|late parcel",
        "bug, late parcel",
        "bug#late parcel",
        "bug\r\nlate parcel",
        "[bug, late parcel]",
        '{bug,"late parcel"}',
        "{'bug', 'late parcel'}",
        json.dumps(BOTH),
        json.dumps({"choices": BOTH}),
        str(BOTH),
        str(tuple(BOTH)),
        str(np.array(BOTH)),
        str(list(np.array(BOTH))),
    ],
)
@pytest.mark.parametrize("classes", [(), BOTH])
def test_each_way_to_write_two_labels(text, classes):
    assert split_labels(text, classes) == BOTH


@pytest.mark.parametrize("text", ["1;20", "[1, 20]", "(1, 20)", "[ 1 20]", "[ 1. 20.]", "{1,20}"])
def test_numbers(text):
    assert split_labels(text) == ["1", "20"]


def test_no_class_is_not_unlabeled():
    for text in ["[]", "[ ]", "()", "{}", "set()", "none", " None ", '["none"]']:
        assert split_labels(text) == []
    for text in ["", " ", "NA", "n/a", "null", "nan", "?", "-"]:
        assert split_labels(text) is None


@pytest.mark.parametrize("name", ["Food, drink and tobacco", "c#", "a#b", "none", "NA", "[ui]"])
@pytest.mark.parametrize("separator", [";", "|", ", "])
def test_a_class_is_never_split(name, separator):
    classes = [name, "bug"]
    assert split_labels(name.upper(), classes) == [name.upper()]
    assert split_labels(f"{name}{separator}bug", classes) == classes
    assert split_labels(json.dumps(classes), classes) == classes


def test_weaker_separators_stay_in_a_name():
    assert split_labels("Food, drink;bug") == ["Food, drink", "bug"]
    assert split_labels("c##java") == ["c#", "java"]
    for name in ["c#", "#urgent", "issue #1", "(other)"]:
        assert split_labels(name) == [name]
