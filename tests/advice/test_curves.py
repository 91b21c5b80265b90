import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from weakly.advice.evaluate.curves import by_confidence, by_cut


@pytest.fixture
def ranking():
    random = np.random.default_rng(0)
    scores = random.random(300).round(2)  # with ties
    return scores, random.random(300) < scores


def test_cuts_agree_with_scikit_learn(ranking):
    scores, truth = ranking
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    cuts = by_cut(scores, truth, points=300)[::-1]
    assert [cut["threshold"] for cut in cuts] == thresholds.tolist()
    assert [cut["precision"] for cut in cuts] == pytest.approx(precision[:-1])
    assert [cut["recall"] for cut in cuts] == pytest.approx(recall[:-1])
    assert [cut["lift"] for cut in cuts] == pytest.approx(precision[:-1] / truth.mean())


def test_accuracy_is_that_of_the_rows_decided(ranking):
    confidence, is_right = ranking
    points = by_confidence(confidence, is_right, points=10)
    assert len(points) == 10 and points[-1]["share"] == 1
    for point in points:
        decided = confidence >= point["min_confidence"]
        assert (point["share"], point["accuracy"]) == (decided.mean(), is_right[decided].mean())


def test_what_is_undefined_is_none():
    assert by_cut(np.empty(0), np.empty(0, bool)) == []
    (cut,) = by_cut(np.ones(3), np.zeros(3, bool))
    assert cut["recall"] is cut["lift"] is None
