import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, f1_score

import weakly as wk
from weakly.advice.evaluate.paired import paired


@pytest.fixture(scope="module")
def worse(customers):
    return (
        wk.WeakClassifier(ignore="plan").fit(customers[:500], "truth").with_decision(threshold=0.2)
    )


def test_figures_agree_with_scikit_learn_and_scipy(worse, labelled, prospects, in_blocks):
    result = wk.compare(worse, labelled, in_blocks(prospects), "truth")
    truth, old, new = (
        prospects["truth"].to_numpy(),
        worse.predict(prospects),
        labelled.predict(prospects),
    )
    test = result["paired"]
    assert result["changed"] == (old != new).sum() and result["left_out"] == 0
    assert test["fixed"] == ((new == truth) & (old != truth)).sum()
    exact = stats.binomtest(test["fixed"], test["fixed"] + test["broken"]).pvalue
    assert test["accuracy"]["p"] == pytest.approx(exact, rel=1e-6, abs=0)
    assert test["macro_f1"]["old"] == pytest.approx(f1_score(truth, old, average="macro"))
    assert test["balanced_accuracy"]["new"] == pytest.approx(balanced_accuracy_score(truth, new))
    assert (test["better"], test["measure"]) == ("new", "macro_f1")
    assert wk.compare(labelled, worse, prospects, "truth")["paired"]["better"] == "old"
    assert len(result["changes"]) == 2
    for change in result["changes"]:
        rows = np.flatnonzero((old == change["old"]) & (new == change["new"]))
        assert change["rows"] == len(rows) == change["fixed"] + change["broken"]
        assert len({example["index"] for example in change["examples"]} & set(rows)) == 3


def test_the_swap_test_is_mcnemars_where_the_measures_coincide():
    cells = {(0, 0, 0): 80, (0, 0, 1): 6, (0, 1, 0): 14, (1, 1, 1): 85, (1, 1, 0): 5, (1, 0, 1): 10}
    test = paired(cells, 2)  # even classes, so balanced accuracy is accuracy
    assert test["balanced_accuracy"]["p"] == pytest.approx(stats.binomtest(24, 35).pvalue, abs=0.01)
    error = np.sqrt(35 - 13**2 / 200) / 200
    assert test["accuracy"]["interval"] == pytest.approx(
        [0.065 - 2 * error, 0.065 + 2 * error], abs=0.01
    )


def test_rows_that_either_fit_knew_are_left_out(worse, labelled, customers):
    result = wk.compare(worse, labelled, customers, "truth")
    assert (result["left_out"], result["paired"]["rows"]) == (500, 500)
    assert wk.compare(worse, labelled, customers[:200], "truth")["paired"] is None


def test_a_model_equals_itself(labelled, prospects):
    result = wk.compare(labelled, labelled, prospects, "truth")
    assert result["changes"] == [] and result["paired"]["better"] is None
    assert result["paired"]["macro_f1"]["p"] == result["paired"]["accuracy"]["p"] == 1


def test_changed_rows_are_written(labelled, prospects, in_blocks, tmp_path):
    careful = labelled.with_decision(min_confidence=0.8)
    result = wk.compare(labelled, careful, in_blocks(prospects), path=tmp_path / "changed.csv")
    written, doubtful = (
        pl.read_csv(tmp_path / "changed.csv"),
        np.equal(careful.predict(prospects), None),
    )
    assert written["size"].to_list() == prospects["size"].filter(doubtful).to_list()
    assert written["old"].to_list() == labelled.predict(prospects)[doubtful].tolist()
    assert written["new"].is_null().all() and {c["new"] for c in result["changes"]} == {None}


def test_classes_may_differ_but_not_wholly(router, labelled, tickets):
    fewer = wk.WeakClassifier().fit(tickets[:150].filter(pl.col("team") != "billing"), "team")
    result = wk.compare(router, fewer, tickets, "team")
    assert result["classes"][-1] == "billing" and result["paired"]["better"] == "old"
    with pytest.raises(wk.WeaklyError, match="share no class"):
        wk.compare(router, labelled, tickets)


@pytest.mark.filterwarnings("ignore:.* ha(s|ve) changed")
@pytest.mark.parametrize("other", ["passes", "not buys", None])
def test_the_class_of_the_rest_is_matched_by_its_meaning(listed, labelled, prospects, other):
    table = prospects.filter(truth="passes") if other is None else prospects
    buys = (table["truth"] == "buys").to_numpy()
    y = np.where(buys, "buys", other or "passes")
    old, new = (model.predict(table) == "buys" for model in (listed, labelled))
    result = wk.compare(listed, labelled, table, y)
    assert result["classes"] == ["buys", "not buys"] and result["changed"] == (old != new).sum()
    accuracy = result["paired"]["accuracy"]
    assert [accuracy["old"], accuracy["new"]] == [np.mean(e == buys) for e in (old, new)]
    assert wk.compare(labelled, listed, table, y)["paired"]["accuracy"]["new"] == accuracy["old"]


def test_the_rest_may_be_several_classes(router, tickets):
    is_bug = (tickets["team"] == "bug").to_numpy()
    bugs = wk.WeakClassifier(pos_label="bug").fit(tickets[:150, ["text"]], positives=is_bug[:150])
    with pytest.warns(wk.WeaklyWarning, match="all count as 'not bug'"):
        test = wk.compare(bugs, router, tickets[150:], "team")["paired"]
    right = (router.predict(tickets) == "bug") == is_bug
    assert test["accuracy"]["new"] == pytest.approx(right[150:].mean(), abs=0.01)


def test_classes_that_may_be_one_are_named(labelled, customers, prospects):
    renamed = wk.WeakClassifier().fit(
        customers[:300, :-1], customers["truth"][:300].replace("passes", "no")
    )
    assert (
        "has 'passes', and only the new one 'no'"
        in wk.compare(labelled, renamed, prospects)["verdict"][-1]
    )


def test_known_positives_stay_in_the_test(listed, customers):
    buys, strict = (customers["truth"] == "buys").to_numpy(), listed.with_decision(threshold=0.8)
    result = wk.compare(listed, strict, customers, buys)
    assert (result["left_out"], result["paired"]["rows"]) == (0, 1000)
    expected = f1_score(buys, listed.predict(customers) == "buys", average="macro")
    assert result["paired"]["macro_f1"]["old"] == pytest.approx(expected, abs=0.02)
