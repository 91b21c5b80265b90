from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from weakly import LinearProbabilityModel, SoftLabelClassifier, SoftLogisticRegression
from weakly.models import BoostedTrees


@parametrize_with_checks(
    [
        LinearProbabilityModel(),
        SoftLogisticRegression(tol=1e-9),  # weights are compared with repeated rows to 1e-7
        SoftLabelClassifier(LogisticRegression(tol=1e-10)),
        SoftLabelClassifier(Ridge(tol=1e-10)),
        BoostedTrees(5, learning_rate=0.5, min_samples_leaf=1),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
