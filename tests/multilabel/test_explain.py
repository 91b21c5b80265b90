import json

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import weakly as wk

ROWS = pl.DataFrame({"text": ["invoice payment charged error broken freezes", "hello team"]})


def test_each_class_of_a_row_is_explained_and_then_the_nearest_miss(ticket_model):
    result, classes = wk.explain(ticket_model, ROWS), ticket_model.classes_.tolist()
    proba, cuts = ticket_model.predict_proba(ROWS)[0], ticket_model.thresholds_
    assert result["predicted"] == ticket_model.predict_table(ROWS)["predicted"][0].to_list()
    assert result["probabilities"] == dict(zip(classes, proba, strict=True))
    miss = classes[np.where(proba > cuts, -np.inf, logit(proba) - logit(cuts)).argmax()]
    assert [each["class"] for each in result["per_class"]] == [*result["predicted"], miss]
    for each in result["per_class"]:
        code = classes.index(each["class"])
        assert (each["probability"], each["threshold"]) == (proba[code], cuts[code])
        assert each["predicted"] == (each["class"] != miss)
        total = each["base"] + sum(feature["amount"] for feature in each["features"])
        assert total == pytest.approx(each["score"]) == pytest.approx(logit(proba[code]), abs=1e-3)
    assert ": yes" not in json.dumps(result)


def test_a_class_shows_only_the_votes_on_it(ticket_model):
    billing, bug, press = (
        wk.explain(ticket_model, ROWS, pos_label=name)["per_class"]
        for name in ("billing", "bug", "press")
    )
    assert [(x["rule"], x["vote"]) for x in billing[0]["votes"]] == [("billing", "billing")]
    assert (len(bug), bug[0]["votes"], bug[0]["label_model"]) == (1, [], None)
    assert (press[0]["class"], press[0]["votes"]) == ("press", [])


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
def test_a_vote_against_a_class_and_classes_that_are_numbers(tickets):
    rules = [
        {"name": "crash", "label": 7, "keywords": ["crash"]},
        {"name": "polite", "not_label": 7, "keywords": ["hello"]},
    ]
    rules = wk.Rules(rules, column="text", multilabel=True)
    model = wk.WeakMultiLabelClassifier(rules).fit(tickets.X.head(300))
    (only,) = wk.explain(model, pl.DataFrame({"text": ["hello crash"]}))["per_class"]
    assert [each["vote"] for each in only["votes"]] == [7, "not 7"]


def test_a_row_with_no_class_and_one_with_all(ticket_model):
    none = wk.explain(ticket_model.with_decision(threshold=1), ROWS, 1)
    assert (none["predicted"], len(none["per_class"])) == ([], 1)
    every = wk.explain(ticket_model.with_decision(threshold=0), ROWS, 1)
    assert [each["predicted"] for each in every["per_class"]] == [True] * 5


def test_bad_arguments(ticket_model):
    for asked, message in [
        ({"index": 2}, "no such row"),
        ({"pos_label": "bugs"}, "Did you mean 'bug'"),
        ({"votes": [[0]]}, "takes no `votes`"),
    ]:
        with pytest.raises(wk.WeaklyError, match=message):
            wk.explain(ticket_model, ROWS, **asked)


def test_the_command(weakly, ticket_model, tmp_path):
    model, data = tmp_path / "model.weakly", tmp_path / "rows.csv"
    ticket_model.with_decision(threshold={"billing": 0, "bug": 1}).save(model)
    ROWS.write_csv(data)
    said = weakly("explain", model, data).out
    assert "Why billing: " in said
    assert "log odds of billing" in said
    assert "not above its cut of 100.0%" in weakly("explain", model, data, "--pos-label", "bug").out
    result = json.loads(weakly("explain", model, data, "--row", 2, "--json").out)
    assert (result["multilabel"], result["text"]) == (True, "hello team")
