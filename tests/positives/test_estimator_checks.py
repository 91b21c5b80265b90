import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from weakly import LeeLiuClassifier, LeeLiuClassifierCV, PUClassifier


def exemptions(estimator):
    if isinstance(estimator, PUClassifier):
        return {"check_fit2d_1feature": "its three positives are too few for five folds"}
    return {}


@parametrize_with_checks(
    [
        LeeLiuClassifier(),
        LeeLiuClassifierCV([0.5, 0.7], [0.01], cv=2),
        PUClassifier(LogisticRegression()),
    ],
    expected_failed_checks=exemptions,
)
@pytest.mark.filterwarnings("ignore:Every row is predicted positive")  # the checks' data is noise
@pytest.mark.filterwarnings("ignore:The known positives can't be told from the other rows")
def test_estimator_checks(estimator, check):
    check(estimator)
