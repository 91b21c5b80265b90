"""Learning from known positives and unlabeled rows, with no negatives."""

from weakly.positives.classifier import PUClassifier
from weakly.positives.lee_liu import LeeLiuClassifier, LeeLiuClassifierCV
from weakly.positives.scores import pu_scorer
