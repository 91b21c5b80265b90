import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import weakly as wk
from weakly.advice.model import FittedModel
from weakly.advice.multilabel import statistics
from weakly.features import Encoder
from weakly.tables import files

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
KEYWORDS = ["invoice", "crash", "parcel", "lawyer", "journalist"]


def f1(truth, predicted, average):
    return metrics.f1_score(truth, predicted, average=average, zero_division=np.nan)


def by_keywords(X):
    return np.array([[word in text.split() for word in KEYWORDS] for text in X["text"]], int)


@pytest.fixture(scope="module")
def noisy(new_tickets):
    """With some labels flipped, so that no model is perfect. The absent class stays so."""
    flips = np.random.default_rng(0).random(new_tickets.truth.shape) < [0.1, 0.1, 0.1, 0.02, 0]
    return SimpleNamespace(X=new_tickets.X, truth=new_tickets.truth ^ flips)


def test_the_figures_are_those_of_scikit_learn(ticket_model, noisy):
    result, truth = wk.evaluate(ticket_model, noisy.X, noisy.truth), noisy.truth
    scores, proba = result["scores"], ticket_model.predict_proba(noisy.X)
    predicted = ticket_model.predict(noisy.X)
    expected = {
        "micro_f1": f1(truth, predicted, "micro"),
        "macro_f1": f1(truth, predicted, "macro"),
        "precision": metrics.precision_score(truth, predicted, average="micro"),
        "recall": metrics.recall_score(truth, predicted, average="micro"),
        "exact_match": metrics.accuracy_score(truth, predicted),
        "hamming_loss": metrics.hamming_loss(truth, predicted),
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    for code, each in enumerate(scores["per_class"][:4]):
        has, given = truth[:, code], predicted[:, code]
        assert each["rows"] == has.sum() and each["threshold"] == ticket_model.thresholds_[code]
        assert each["f1"] == pytest.approx(metrics.f1_score(has, given))
        assert each["auc"] == pytest.approx(metrics.roc_auc_score(has, proba[:, code]))
        assert each["average_precision"] == metrics.average_precision_score(has, proba[:, code])
    absent = scores["per_class"][4]
    assert (absent["class"], absent["recall"], absent["auc"]) == ("press", None, None)
    for key in "micro", "macro":
        rules = result["comparison"][1][f"{key}_f1"]
        assert rules == pytest.approx(f1(truth, by_keywords(noisy.X), key))
    assert ": yes" not in json.dumps(result | {"warnings": []}, allow_nan=False)


def test_unknown_cells_are_skipped(ticket_model, noisy):
    is_known = np.random.default_rng(1).random(noisy.truth.shape) < [0.9, 0.5, 0, 0.5, 0.2]
    scores = wk.evaluate(ticket_model, noisy.X, np.where(is_known, noisy.truth, -1))["scores"]
    truth, predicted = noisy.truth[is_known], ticket_model.predict(noisy.X)[is_known]
    assert scores["rows"] == is_known.any(axis=1).sum()
    assert scores["micro_f1"] == pytest.approx(metrics.f1_score(truth, predicted))
    assert scores["hamming_loss"] == pytest.approx(np.mean(truth != predicted))
    assert [each["labelled"] for each in scores["per_class"]] == is_known.sum(axis=0).tolist()


def test_no_fitted_label_is_scored(ticket_model, tickets):
    result = wk.evaluate(ticket_model, tickets.X.reverse(), tickets.tags[::-1])
    assert (result["left_out"], result["scores"]["rows"]) == (200, 1000)
    with pytest.raises(wk.WeaklyError, match="fitted on all 200 labelled rows"):
        wk.evaluate(ticket_model, tickets.X[:200], tickets.tags[:200])


def test_it_says_where_the_rules_win(ticket_model, new_tickets):
    result = wk.evaluate(ticket_model, new_tickets.X, by_keywords(new_tickets.X))
    said = " ".join(result["verdict"])
    assert "It loses to the rules themselves on micro F1" in said and "against 100.0%." in said
    assert "'billing'" in said.partition("It loses to the rules on ")[2].partition(".")[0]


def test_a_vote_against_cancels_one_for(tickets, new_tickets):
    rules = [
        {"name": "for", "label": "bug", "keywords": ["crash"]},
        {"name": "against", "not_label": "bug", "keywords": ["invoice"]},
    ]
    model = wk.WeakMultiLabelClassifier(wk.Rules(rules, column="text", multilabel=True))
    has, found = new_tickets.truth[:, [1]], by_keywords(new_tickets.X)
    scores = wk.evaluate(model.fit(tickets.X), new_tickets.X, has)["comparison"][1]
    assert scores["micro_f1"] == pytest.approx(metrics.f1_score(has, found[:, 1] > found[:, 0]))


def test_known_positives(tickets, new_tickets):
    rules = [
        {"name": n, "label": n, "keywords": [w]}
        for n, w in zip(tickets.classes[:4], KEYWORDS[:4], strict=True)
    ]
    rules = wk.Rules(rules, column="text", multilabel=True)
    listed = (tickets.truth[:, 1] == 1) & (np.arange(1200) % 2 == 0)
    model = wk.WeakMultiLabelClassifier(rules).fit(tickets.X, positives={"bug": listed})
    (own,) = wk.evaluate(model, tickets.X)["positives"]
    assert (own["class"], own["source"], own["known"]) == ("bug", "out of fold", listed.sum())
    labelled = wk.evaluate(model, tickets.X, tickets.tags)
    assert labelled["left_out"] == 0
    assert f"Scored out of fold: {listed.sum()} labelled rows" in labelled["verdict"][-1]

    X, has = new_tickets.X, new_tickets.truth[:, 2] == 1
    tags = [["delivery"] if each else [] for each in has]
    for arguments in (
        {"positives": {"delivery": has}},
        {"positives": tags},
        {"positives": X.filter(has), "pos_label": "delivery"},
    ):
        found = wk.evaluate(model, X, **arguments)["positives"][1]
        assert (found["class"], found["source"]) == ("delivery", "held out")
        assert found["recall"] == pytest.approx(model.predict(X)[has, 2].mean())


def test_slices_blocks_and_one_encoding(ticket_model, noisy, monkeypatch, tmp_path):
    X = noisy.X.with_columns(half=pl.int_range(800) % 2)
    whole = wk.evaluate(ticket_model, X, noisy.truth, by="half")
    odd = f1(noisy.truth[1::2], ticket_model.predict(X)[1::2], "micro")
    assert (whole["slices"][-1]["value"], whole["slices"][-1]["micro_f1"]) == (
        "1",
        pytest.approx(odd),
    )

    encoded, encode = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda s, t: encoded.append(len(t)) or encode(s, t))
    monkeypatch.setattr("weakly.advice.multilabel.data.check_drift", lambda *_, **__: [])
    monkeypatch.setattr(files, "BLOCK_ROWS", 300)
    parts = wk.evaluate(ticket_model, X.lazy(), noisy.truth, by="half")
    assert parts["scores"] == whole["scores"] and sum(encoded) == 800


def draw(random, n, error=0.1):
    truth = (random.random((n, 3)) < [0.6, 0.3, 0.15]).astype(int)
    return truth, *((truth == 1) ^ (random.random((n, 3)) < error) for _ in range(2))


def test_the_intervals_cover_and_the_test_keeps_its_level():
    random = np.random.default_rng(0)
    truth, predicted, _ = draw(random, 200_000)
    true, samples = f1(truth, predicted, "macro"), [draw(random, 150) for _ in range(100)]
    ends = [statistics.scores(*each[:2])["macro_f1_interval"] for each in samples]
    assert sum(low < true < high for low, high in ends) >= 90
    assert sum(statistics.paired_f1(*each)[0]["p"] < 0.05 for each in samples) <= 10
    # So many rows are resampled in groups, and the width must still fall with their root.
    width = np.ptp(statistics.scores(truth[:15_000], predicted[:15_000])["macro_f1_interval"])
    assert width == pytest.approx(np.ptp(ends, axis=1).mean() / 10, rel=0.25)


def test_small_cases_by_hand():
    truth = np.array([[1, 0], [1, 0], [1, 0], [0, 0]])
    assert statistics.scores(truth, truth == 1)["micro_f1_interval"][0] < 0.5
    assert statistics.scores(0 * truth, truth == 2)["macro_f1"] is None
    predicted = np.array([[0, 1], [0, 1], [1, 1], [0, 1]], bool)
    assert statistics.scores(truth, predicted)["macro_f1"] == (0.5 + 0) / 2
    (pair,) = statistics.confused(truth, predicted, ["a", "b"])
    assert pair == {"true": "a", "predicted": "b", "rows": 2, "share": 2 / 3}


def test_the_command(ticket_model, new_tickets, weakly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ticket_model.save("model")
    flags = pl.DataFrame(new_tickets.truth, new_tickets.classes, orient="row")
    tags = pl.Series("tags", [";".join(each) or "none" for each in new_tickets.tags])
    new_tickets.X.hstack(flags).with_columns(tags).write_csv("new.csv")
    new_tickets.X.filter(flags["bug"] == 1).write_csv("bugs.csv")

    def run(*arguments):
        return weakly("evaluate", "model", "new.csv", *arguments)

    expected = wk.evaluate(ticket_model, new_tickets.X, new_tickets.tags)["scores"]
    for labels in "tags", ",".join(new_tickets.classes):
        assert json.loads(run("--labels", labels, "--json").out)["scores"] == expected
    assert "rules' F1" in run("--labels", "tags", "--by", "bug").out
    assert "known positives of 'billing', 'bug'" in run("--known", "tags").out
    assert "of 'bug', held out" in run("--positives", "bugs.csv", "--pos-label", "bug").out
    assert "Say which class" in run("--positives", "bugs.csv").err
    assert "Did you mean 'bug'?" in run("--known", "bug", "--pos-label", "bugs").err
    assert "nothing to score the model by" in run().err


def test_what_is_refused(ticket_model, new_tickets):
    with pytest.raises(wk.WeaklyError, match="one label a row"):
        FittedModel.of(ticket_model)
    with pytest.raises(wk.WeaklyError, match="takes no `votes`"):
        wk.evaluate(ticket_model, new_tickets.X, new_tickets.tags, votes=new_tickets.truth)
    with pytest.raises(wk.WeaklyError, match="one list of positives"):
        wk.evaluate(ticket_model, new_tickets.X, new_tickets.tags, pos_label="bug")
