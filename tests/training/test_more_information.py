"""True information does not make the model worse, beyond the noise of two fits."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import weakly as wk

NOISE = 0.03
pytestmark = pytest.mark.parametrize("seed", range(3))


def partly(truth, rows):
    labels = np.full(len(truth), None)
    labels[rows] = (truth * 1)[rows].tolist()
    return labels


def f1(model, new):
    return f1_score(new.truth, model.predict(new.table))


def test_whatever_joins_the_rules(seed, notes, fitted):
    data, new = notes(seed), notes(99)
    table, truth, settings = data.table, data.truth, {"rules": data.rules(range(6), range(6))}
    alone = fitted(table, None, settings)
    doubtful = np.argsort(np.abs(alone.predict_proba(table)[:, 1] - alone.threshold_))[:80]
    first = np.arange(len(truth)) < 200
    balance = {"label_model": wk.LabelModel(class_balance=[0.75, 0.25])}
    for name, model in {
        "a few labels": fitted(table, partly(truth, range(8)), settings),
        "labels": fitted(table, partly(truth, range(100)), settings),
        "labels of one class": fitted(table, partly(truth, first & (truth == 1)), settings),
        "doubtful answers": fitted(table, None, settings, answers=partly(truth, doubtful)),
        "like answers": fitted(table, None, settings, answers=partly(truth, first & (truth == 0))),
        "positives": fitted(table, None, settings, positives=first & (truth == 1)),
        "negatives": fitted(table, None, settings, negatives=first & (truth == 0)),
        "the balance": fitted(table, None, settings | balance),
        "more rows": fitted(notes(seed, 8000).table, None, settings),
    }.items():
        assert f1(model, new) > f1(alone, new) - NOISE, name


@pytest.mark.filterwarnings("ignore:The predictions have changed")  # the fitted rows are thinned
def test_a_list_of_the_commonest_class_leaves_a_rare_one_alone(seed, notes, fitted):
    data, new = notes(seed, 4000), notes(99)
    kept = (data.truth == 0) | (data.random.random(4000) < 0.3)
    table, truth = data.table.filter(kept), data.truth[kept]
    settings = {"rules": data.rules(range(10), range(6))}
    negatives = (truth == 0) & (np.arange(len(truth)) < 40)
    alone, both = (fitted(table, None, settings, negatives=each) for each in (None, negatives))
    assert f1(both, new) > f1(alone, new) - NOISE


def test_whatever_joins_known_positives(seed, shoppers, fitted):
    data, new = shoppers(seed, 1500), shoppers(99)
    truth, first = data.truth, np.arange(1500) < 150
    cases = [{"when": "u > 1.5", "label": 1}, {"when": "u < 0", "label": 0}]

    def score(y=None, settings=(), **given):
        settings = {"linear": True, **dict(settings)}
        return f1(fitted(data.table, y, settings, positives=data.known, **given), new)

    least = score() - NOISE
    assert score(partly(truth, first)) > least
    assert score(negatives=first & ~truth) > least
    assert score(answers=partly(truth, first & ~truth)) > least
    assert score(settings={"prior": truth.mean()}) > least
    # A rule also moves the cut away from the best F1, which costs about 0.02 here.
    assert score(settings={"rules": wk.Rules([{"name": "u", "cases": cases}])}) > least - 0.02


def test_a_narrow_rule_asks_for_the_balance_and_with_it_does_no_harm(seed, notes, fitted):
    data, new = notes(seed), notes(99)
    before = fitted(data.table, None, {"rules": data.rules([], range(16))})
    settings = {"rules": data.rules([0], range(16))}
    assert "--class-balance" in str(fitted(data.table, None, settings).warnings_)
    settings["label_model"] = wk.LabelModel(class_balance=[0.75, 0.25])
    after = fitted(data.table, None, settings)
    assert f1(after, new) > f1(before, new) - NOISE
    assert "--class-balance" not in str(after.warnings_)
    assert after.predict_proba(data.table)[:, 1].mean() == pytest.approx(0.25, abs=0.005)
