"""End models: classifiers that learn from soft labels."""

from weakly.models.forest import Forest
from weakly.models.kernel import KernelModel  # registers it for model files
from weakly.models.logistic import SoftLogisticRegression
from weakly.models.ridge import LinearProbabilityModel
from weakly.models.trees import BoostedTrees
from weakly.models.wrapper import SoftLabelClassifier
