import numpy as np
import pytest
from scipy.special import expit, logit

import weakly as wk
from weakly.dataset.labels.classes import Numbering, labels_reader
from weakly.predictor.cuts.precision import precision_curve
from weakly.predictor.cuts.scores import scores_of_table
from weakly.tables import open_table


def precision(model, table, name="buys"):
    return (table["truth"].to_numpy()[model.predict(table) == name] == name).mean()


def test_labels_correct_scores_that_are_too_sure():
    random = np.random.default_rng(0)
    scores = expit(3 * random.normal(size=20_000))
    is_hit = random.random(20_000) < expit(logit(scores) / 3 - 1)
    misses = []
    for draw in range(20):
        labelled = slice(500 * draw, 500 * draw + 500)
        curve = precision_curve(scores[-3000:], scores[labelled], is_hit[labelled])
        for at in (150, 500, 1500, -1):
            actual = is_hit[scores > curve.thresholds[at]].mean()
            misses.append((curve.precision[at] - actual, curve.errors[at]))
    miss, error = np.array(misses).T
    assert np.abs(miss).mean() < 0.04
    assert np.mean(np.abs(miss) < 1.96 * error) > 0.85 and np.mean(np.abs(miss) > 0.5 * error) > 0.4


def test_tied_scores_stay_together():
    curve = precision_curve(np.array([0.9, 0.5, 0.5, 0.1]), np.empty(0), np.empty(0, bool))
    assert curve.thresholds == pytest.approx([0.7, 0.3, 0])
    assert curve.precision == pytest.approx([0.9, 1.9 / 3, 0.5])
    assert curve.recall == pytest.approx([0.45, 0.95, 1])


def test_a_list_loses_the_skipped_rows_and_their_hits():
    curve = precision_curve(np.array([0.9, 0.8, 0.6, 0.3]), np.empty(0), np.empty(0, bool))
    rest = curve.of_list(4, np.array([0.9, 0.3]), np.array([True, False]))
    assert rest.shares == pytest.approx([0, 0.25, 0.5, 0.5])
    assert rest.precision == pytest.approx([0, 0.7, 1.3 / 2, 1.6 / 2])


def test_a_list_may_end_among_tied_rows():
    curve = precision_curve(np.array([0.9, 0.5, 0.5, 0.5]), np.empty(0), np.empty(0, bool))
    assert curve.splitting(1, 0.5, 2).precision[1] == pytest.approx((0.9 + 0.5) / 2)


def test_a_precision_is_delivered_on_the_rows_that_are_not_known(listed, customers, prospects):
    def delivered(table, **options):
        model = listed.with_decision(table, table["truth"] == "buys", min_precision=0.7, **options)
        calls = model.predict_table(table, top=len(table), skip_known=True)
        return (calls["truth"] == "buys").mean()

    assert delivered(customers) < 0.62
    assert delivered(customers, skip_known=True) == pytest.approx(0.75, abs=0.07)
    assert delivered(prospects, skip_known=True) == pytest.approx(0.71, abs=0.02)  # none is known


@pytest.mark.parametrize("wanted", [0.6, 0.8])
def test_a_precision_is_delivered_on_new_rows(labelled, prospects, wanted):
    model = labelled.with_decision(min_precision=wanted)
    assert wanted - 0.05 < precision(model, prospects) < wanted + 0.1
    said = model.decision_
    assert (said["class"], said["basis"], said["labels"]) == ("buys", "labels", 300)
    assert (
        said["precision_interval"][0] < precision(model, prospects) < said["precision_interval"][1]
    )
    assert labelled.decision_ is None


def test_labels_of_another_table_choose_the_cut(listed, prospects, in_blocks):
    table = prospects.with_columns(prospects["truth"].replace("passes", "not buys"))
    model = listed.with_decision(in_blocks(table), "truth", min_precision=0.8)
    assert model.decision_["labels"] == 5000 and not model.decision_["at_most"]
    assert precision(model, table) == pytest.approx(0.8, abs=0.02)


def test_fitted_labels_count_by_their_out_of_fold_scores(labelled, customers):
    fitted = labelled.predictor_, labelled.fit_summary_
    table = open_table(customers[:400])
    labels = labels_reader("truth", labelled.classes_.tolist(), table, Numbering())
    scores = scores_of_table(*fitted, table, labels)
    known = labelled.fit_summary_.known
    assert (scores.labelled[known.places] == known.proba).all()
    np.testing.assert_allclose(scores.labelled[300:], labelled.predict_proba(customers[300:400]))


@pytest.mark.filterwarnings("ignore:No cut surely gives")
def test_known_positives_give_an_upper_bound_and_new_estimates(listed, prospects):
    with pytest.warns(wk.WeaklyWarning, match="may be far lower"):
        model = listed.with_decision(min_precision=0.9)
    assert model.decision_["basis"] == "known positives" and model.decision_["at_most"]
    assert model.decision_["precision"] == pytest.approx(model.estimates_["precision"])
    assert precision(model, prospects) > precision(listed, prospects)
    assert model.estimates_["recall"] < listed.estimates_["recall"]


def test_a_given_share_of_positives_makes_the_bound_an_estimate(customers, prospects):
    buys = (customers["truth"] == "buys").to_numpy()
    model = wk.WeakClassifier(pos_label="buys", prior=buys.mean(), ignore="truth")
    model.fit(customers, positives=buys & (np.arange(1000) % 2 == 0))
    model = model.with_decision(min_precision=0.7)
    assert not model.decision_["at_most"]
    assert precision(model, prospects) == pytest.approx(model.decision_["precision"], abs=0.08)


def test_rules_alone_are_said_to_be_unchecked(router):
    with pytest.warns(wk.WeaklyWarning, match="No true label has checked"):
        assert router.with_decision(min_precision=0.9).decision_["basis"] == "probabilities"


def test_a_precision_out_of_reach_is_refused(labelled, prospects):
    shuffled = prospects["truth"].shuffle(seed=0)
    with pytest.raises(wk.WeaklyError, match=r"No cut gives a precision of 0.8 .* about [23]\d\."):
        labelled.with_decision(prospects, shuffled, min_precision=0.8)


def test_costs_pick_the_answer_that_is_expected_to_cost_less(labelled, prospects):
    model = labelled.with_decision(false_positive_cost=2, false_negative_cost=9)
    buys, passes = labelled.predict_proba(prospects).T
    assert ((model.predict(prospects) == "buys") == (2 * passes < 9 * buys)).all()
    assert model.threshold_ == pytest.approx(9 / 11)


def test_one_of_several_classes_gets_a_cut(router, tickets):
    model = router.with_decision(threshold=0.9, pos_label="BILLING")
    predicted, proba = model.predict(tickets), router.predict_proba(tickets)
    assert ((predicted == "billing") == (proba[:, 0] > 0.9)).all()
    others = router.predict(tickets) != "billing"
    assert (predicted[others] == router.predict(tickets)[others]).all()


def test_with_several_classes_a_precision_leaves_rows_undecided(router, tickets):
    model = router.with_decision(tickets, "team", min_precision=0.97)
    table = model.predict_table(tickets).drop_nulls("predicted")
    assert len(table) / len(tickets) == model.decision_["decided"] < 1
    assert (table["predicted"] == table["team"]).mean() > 0.96


def test_doubtful_rows_get_no_class(labelled, prospects):
    model = labelled.with_decision(min_confidence=0.9)
    predicted, sure = model.predict(prospects), labelled.predict_proba(prospects).max(axis=1) >= 0.9
    assert set(predicted[~sure]) == {None}
    assert (predicted[sure] == labelled.predict(prospects)[sure]).all()
    assert model.predict_table(prospects)["predicted"].to_list() == predicted.tolist()
    assert model.score(prospects, prospects["truth"]) == np.mean(
        predicted == prospects["truth"].to_numpy()
    )


def test_a_decision_is_saved(router, tickets, tmp_path):
    model = router.with_decision(threshold=0.2, pos_label="billing", min_confidence=0.3)
    model.save(tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert loaded.decision_ == model.decision_
    assert loaded.predict(tickets).tolist() == model.predict(tickets).tolist()


def test_weights_can_be_assigned(labelled, prospects, tmp_path):
    model = labelled.with_decision(threshold=0.1)
    model.decision_weights_ = [1, 1]
    model.save(tmp_path / "model")
    likeliest = model.classes_[model.predict_proba(prospects).argmax(axis=1)]
    assert (wk.load(tmp_path / "model").predict(prospects) == likeliest).all()
    assert model.decision_ is None and model.threshold_ == 0.5
    for weights in ([1], [0, 0], [-1, 2], ["a", "b"], [1, np.nan]):
        with pytest.raises(wk.WeaklyError, match="takes 2 numbers"):
            model.decision_weights_ = weights


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"min_precision": 80}, "from 0 to 1"),
        ({"min_confidence": float("nan")}, "from 0 to 1"),
        ({"false_negative_cost": 0}, "above 0"),
        ({"threshold": 0.5, "min_precision": 0.8}, "give one"),
        ({"threshold": 0.5}, "Say which of 'billing'"),
        ({"threshold": 0.5, "pos_label": "biling"}, "Did you mean 'billing'"),
        ({"y": ["billing"]}, "pass `X` too"),
        ({"skip_known": True}, "pass `X` too"),
        ({"X": {"text": ["refund"]}, "y": ["billing"]}, "at least 20 labels"),
    ],
)
def test_bad_requests(router, arguments, message):
    with pytest.raises(wk.WeaklyError, match=message):
        router.with_decision(**arguments)


def test_labelled_rows_count_though_they_are_known_positives(listed, customers):
    model = listed.with_decision(customers, customers["truth"] == "buys", threshold=0)
    assert model.decision_["labels"] == 1000
    share = (customers["truth"] == "buys").mean()
    assert model.decision_["precision"] == pytest.approx(share, abs=0.005)
