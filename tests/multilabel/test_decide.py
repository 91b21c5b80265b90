import json
import warnings
from copy import copy
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weakly as wk
from weakly.models.targets import as_pair
from weakly.predictor.prior_shift import has_shifted


@pytest.fixture
def predict(weakly, ticket_model, new_tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ticket_model.save("model.weakly")
    flags = dict(zip(new_tickets.classes, new_tickets.truth.T, strict=True))
    new_tickets.X.with_columns(**{k: pl.Series(v) for k, v in flags.items()}).write_csv("new.csv")
    return lambda words, model="model.weakly": weakly(
        "predict", model, "new.csv", "-o", "out.csv", *words.split()
    )


def test_a_number_is_for_all_classes_or_one_and_a_mapping_for_its_own(ticket_model):
    before = ticket_model.thresholds_
    assert_allclose(ticket_model.with_decision(threshold=0.8).thresholds_, 0.8)
    one = ticket_model.with_decision(threshold=0.8, pos_label="bug")
    assert_allclose(one.thresholds_, [before[0], 0.8, *before[2:]])
    assert [name for name, choice in one.decision_.items() if choice] == ["bug"]
    more = one.with_decision(threshold={"legal": 0.1}, false_positive_cost={"billing": 3})
    assert_allclose(more.thresholds_, [0.75, 0.8, before[2], 0.1, before[4]])
    rules = {choice["class"]: choice["rule"] for choice in more.decision_.values() if choice}
    assert rules == {"billing": "costs", "bug": "threshold", "legal": "threshold"}
    costs = ticket_model.with_decision(false_positive_cost=3, false_negative_cost={"legal": 9})
    assert_allclose(costs.thresholds_, [0.75, 0.75, 0.75, 0.25, 0.75])
    assert_array_equal(ticket_model.thresholds_, before)
    assert not any(ticket_model.decision_.values())


def test_a_precision_holds_on_new_rows_and_an_absent_class_is_turned_off(
    ticket_model, new_tickets, tickets_of
):
    with pytest.warns(wk.WeaklyWarning, match="No cut gives that precision for 'press',") as caught:
        model = ticket_model.with_decision(new_tickets.X, new_tickets.tags, min_precision=0.8)
    assert len(caught) == 1
    assert ": yes" not in str(caught[0].message) + json.dumps(model.decision_)
    off = model.decision_["press"]
    assert (off["rule"], off["threshold"], off["share"]) == ("unreachable", 1, 0)
    later = tickets_of(4000, 5)
    predicted = model.predict(later.X) == 1
    assert not predicted[:, 4].any()
    for code, name in enumerate(later.classes[:4]):
        choice, precision = model.decision_[name], later.truth[predicted[:, code], code].mean()
        luck = 3 * (0.8 * 0.2 / new_tickets.truth[:, code].sum()) ** 0.5
        assert precision > 0.8 - luck
        assert choice["precision"] == pytest.approx(precision, abs=luck)
        assert choice["share"] == pytest.approx(predicted[:, code].mean(), abs=0.05)
        assert (choice["basis"], choice["labels"]) == ("labels", 800)


def test_one_class_that_cannot_have_its_precision_is_an_error(ticket_model):
    with pytest.raises(wk.WeaklyError, match=r"No cut gives a precision of 0.9 for 'press'\."):
        ticket_model.with_decision(min_precision=0.9, pos_label="press")


def test_the_labels_of_one_class_are_its_own(ticket_model, new_tickets):
    y = new_tickets.truth.copy()
    y[100:, 2] = -1
    model = ticket_model.with_decision(new_tickets.X, y, threshold={"delivery": 0.5, "bug": 0.5})
    assert [model.decision_[name]["labels"] for name in ("bug", "delivery")] == [800, 100]


def test_classes_with_no_labels_share_one_warning(tickets):
    rules = [{"name": word, "label": word, "keywords": [word]} for word in ("invoice", "crash")]
    model = wk.WeakMultiLabelClassifier(wk.Rules(rules, column="text", multilabel=True))
    with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
        model.fit(tickets.X.head(400))
    with pytest.warns(wk.WeaklyWarning, match="checked the precision of 'crash', 'invoice'") as w:
        model.with_decision(min_precision=0.7)
    assert len(w) == 1


def test_thresholds_are_set_and_saved(ticket_model, new_tickets, tmp_path):
    model = ticket_model.with_decision(threshold=0.5)
    model.thresholds_ = [0.5, 0.2, 0.5, 0.5, 1]
    model.thresholds_ = {"legal": 0.05}
    model.save(tmp_path / "model.weakly")
    loaded, cuts = wk.load(tmp_path / "model.weakly"), [0.5, 0.2, 0.5, 0.05, 1]
    assert_allclose(loaded.thresholds_, cuts)
    assert_array_equal(loaded.predict(new_tickets.X), model.predict_proba(new_tickets.X) > cuts)
    assert loaded.decision_ == model.decision_
    assert [name for name, choice in loaded.decision_.items() if choice] == ["billing", "delivery"]
    with pytest.raises(ValueError, match="read-only"):
        model.thresholds_[0] = 0.1


@pytest.mark.parametrize("bad", [[0.5, 0.5], None, "high", 2, {"bugs": 0.5}, [np.nan] * 5])
def test_bad_thresholds(ticket_model, bad):
    with pytest.raises(wk.WeaklyError, match="threshold"):
        copy(ticket_model).thresholds_ = bad


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"min_precision": 80}, "^min_precision .* must be from 0 to 1"),
        ({"threshold": {"bug": 2}}, "For 'bug': threshold"),
        ({"threshold": {"bugs": 0.5}}, "threshold: 'bugs' is not a class"),
        ({"threshold": 0.5, "min_precision": {"bug": 0.9}}, "For 'bug': .* give one"),
        ({"threshold": 0.5, "y": [["bug"]]}, "pass `X` too"),
    ],
)
def test_bad_decisions(ticket_model, asked, message):
    with pytest.raises(wk.WeaklyError, match=message):
        ticket_model.with_decision(**asked)


def test_the_command_builds_up_cuts(predict, ticket_model):
    assert predict("--threshold 0.9 --pos-label bug --save one.weakly").code == 0
    run = predict("--false-negative-cost 4 --pos-label legal --save two.weakly", "one.weakly")
    lines = [line.split() for line in run.out.splitlines()]
    assert [x[:4] for x in lines if "labels" in x] == [
        ["bug", "200", "labels", "0.900"],
        ["legal", "200", "labels", "0.200"],
    ]
    before = ticket_model.thresholds_
    assert_allclose(wk.load("two.weakly").thresholds_, [before[0], 0.9, before[2], 0.2, before[4]])
    decision = json.loads(predict("--json", "two.weakly").out)["decision"]
    assert (decision["bug"]["class"], decision["billing"]) == ("bug", None)


def test_the_command_cuts_all_classes_by_columns_of_labels(predict):
    run = predict("--min-precision 0.8 --labels billing,bug,delivery,legal,press")
    assert (run.out.count("800 labels"), run.out.count("out of reach")) == (5, 1)
    assert run.err.count("warning") == 1


def test_a_saved_list_ends_where_it_did(predict, new_tickets):
    """It is long, as the surest rows' probabilities are equal in single precision."""
    run = predict("--top 200 --pos-label bug --save top.weakly")
    assert "likeliest to be 'bug'" in run.out
    assert ": yes" not in run.out
    with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
        assert wk.load("top.weakly").predict(new_tickets.X)[:, 1].sum() == 200


def test_a_saved_precision_is_checked_on_a_table_with_other_shares(predict, tickets_of):
    assert predict("--min-precision 0.8 --pos-label billing --save cut.weakly").code == 0
    tickets_of(800, 3, billing=0.2).X.write_csv("new.csv")
    run = predict("", "cut.weakly")
    assert "The saved cuts of 'billing' have lost precision" in run.err
    assert "allow for this table's shares of 'billing'" in run.out


def test_a_least_confidence_is_refused(predict):
    run = predict("--min-confidence 0.8")
    assert run.code
    assert "--min-confidence is for one label a row" in run.err


def test_many_classes_share_the_chance_of_a_false_shift():
    random = np.random.default_rng(0)

    def alarms():
        fitted, new = (as_pair(random.beta(0.2, 2, 300)) for _ in range(2))
        return [has_shifted(SimpleNamespace(table_proba=fitted), new, n) for n in (1, 40)]

    alone, shared = np.array([[alarms() for _ in range(40)] for _ in range(50)]).any(axis=1).mean(0)
    assert alone > 0.15 > shared
