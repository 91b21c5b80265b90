"""What the command, a notebook and the report say of the class shares."""

import numpy as np
import pytest
from scipy import stats

import weakly as wk
from weakly.base.wording import balance

GUESS = "The class shares are a guess."


@pytest.mark.parametrize("basis", ["guess", "given", "labels"])
def test_a_guess_is_called_one_and_is_no_warning(basis, messages, message_rules, tmp_path):
    table, given = messages.select("text"), wk.LabelModel(class_balance={"ham": 0.7, "spam": 0.3})
    model = wk.WeakClassifier(message_rules, label_model=given if basis == "given" else None)
    model.fit(table, answers=dict(enumerate(messages["truth"][:40])) if basis == "labels" else None)
    result = wk.write_report(model, table, path=tmp_path / "report.html")
    for page in model._repr_html_(), (tmp_path / "report.html").read_text("utf-8"):
        assert page.count(GUESS) == page.count("--ask 30") == (basis == "guess")
    assert not result["warnings"]
    ends = [each["fitted_interval"] for each in result["class_balance"]]
    assert ends == model.class_balance_interval_.tolist()


def test_an_interval_is_shown_unless_it_says_nothing():
    shares = {"rare": 0.02, "absent": 0.0, "most": 0.98}
    ends = {"rare": [0.01, 0.1], "absent": [0, 0.05], "most": [0.9, 0.99]}
    assert balance(shares, ends, "labels") == (
        "Estimated class balance, with 95% intervals: most 98.0% (90.0% to 99.0%), "
        "rare 2.0% (1.0% to 10.0%), absent 0.0% (0.0% to 5.0%)"
    )
    bare = "class balance: most 98.0%, rare 2.0%, absent 0.0%"
    assert balance(shares, {name: [0, 1] for name in shares}, "guess") == f"Guessed {bare}"
    assert balance(shares, {name: [p, p] for name, p in shares.items()}, "given") == f"Given {bare}"


def test_recall_has_the_exact_interval_of_the_known_positives(cancer):
    table = cancer.drop("Id", "Class")
    known = (cancer["Class"] == "malignant").to_numpy() & (np.arange(699) % 3 == 0)
    fitted = wk.WeakClassifier(linear=True).fit(table, positives=known)
    for model in fitted, fitted.with_decision(threshold=0.95):
        n_found = round(model.estimates_["recall"] * known.sum())
        exact = stats.binomtest(n_found, known.sum()).proportion_ci()
        for found in model.summary()["positives"], wk.evaluate(model, table)["positives"]:
            assert found["recall_interval"] == pytest.approx(exact, abs=1e-5)
            low, high = found["precision_interval"]
            assert low < model.estimates_["precision"] <= high


def test_a_precision_that_rests_on_a_guess_says_so(messages, message_rules):
    table = messages.select("text")
    model = wk.WeakClassifier(message_rules).fit(table)
    known = (messages["truth"] == "spam").to_numpy() & (np.arange(600) % 2 == 0)
    verdict = wk.evaluate(model, table, positives=known, pos_label="spam")["verdict"]
    assert "That share is a guess, and so is the precision." in verdict
