import pytest

import weakly as wk

FILE = """
column = "text"
otherwise = "other"

[descriptions]
bug = ["The app crashes", "An error message appears"]
billing = "Payments, refunds and invoices"
"""


def test_descriptions_alone_name_the_classes(tmp_path):
    (tmp_path / "rules.toml").write_text(FILE)
    rules = wk.Rules.from_toml(tmp_path / "rules.toml")
    assert (len(rules), rules.classes) == (0, ["billing", "bug", "other"])
    assert rules.descriptions == {
        "billing": ["Payments, refunds and invoices"],
        "bug": ["The app crashes", "An error message appears"],
    }
    assert wk.Rules.from_document(rules.to_document()).descriptions == rules.descriptions


def test_a_key_in_a_file_names_a_class_that_is_a_number():
    assert wk.Rules([], [0, 1], descriptions={"1": "Adverts"}).descriptions == {1: ["Adverts"]}


@pytest.mark.parametrize(
    ("descriptions", "message"),
    [
        ({"spma": "Adverts"}, "Did you mean 'spam'"),
        ({"spam": " "}, "'spam' needs text"),
        ({"spam": []}, "'spam' needs text"),
        ({"spam": ["Adverts", 3]}, "'spam' needs text"),
        ({"spam": "Adverts", "Spam": "Scams"}, "described twice"),
        (["Adverts"], "maps each class"),
        ({}, "no rules or descriptions"),
    ],
)
def test_bad_descriptions_are_named(descriptions, message):
    with pytest.raises(wk.WeaklyError, match=message):
        wk.Rules([], ["ham", "spam"], descriptions=descriptions)
