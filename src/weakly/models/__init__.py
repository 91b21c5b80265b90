"""End models: classifiers that learn from soft labels."""

from weakly.models.logistic import SoftLogisticRegression
from weakly.models.ridge import LinearProbabilityModel
from weakly.models.trees import BoostedTrees
from weakly.models.wrapper import SoftLabelClassifier
