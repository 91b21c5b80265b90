"""Train a classifier from rules of thumb, known positives and a few true labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from weakly.base.version import __version__ as __version__

if TYPE_CHECKING:
    from weakly.advice.count.counting import count as count
    from weakly.advice.count.hits import expected_hits as expected_hits
    from weakly.advice.evaluate.comparison import compare as compare
    from weakly.advice.evaluate.evaluation import evaluate as evaluate
    from weakly.advice.explain.explanation import explain as explain
    from weakly.advice.soft_labels import soft_labels as soft_labels
    from weakly.advice.soft_labels import write_soft_labels as write_soft_labels
    from weakly.advice.suggest.fixes import suggest_fixes as suggest_fixes
    from weakly.advice.suggest.rows import suggest_rows as suggest_rows
    from weakly.advice.suggest.rules import suggest_rules as suggest_rules
    from weakly.base.errors import WeaklyError as WeaklyError
    from weakly.base.errors import WeaklyWarning as WeaklyWarning
    from weakly.classifier import WeakClassifier as WeakClassifier
    from weakly.embeddings import embed as embed
    from weakly.labels import DataProgramming as DataProgramming
    from weakly.labels import DawidSkene as DawidSkene
    from weakly.labels import LabelModel as LabelModel
    from weakly.labels import MajorityVote as MajorityVote
    from weakly.loading import load as load
    from weakly.models import LinearProbabilityModel as LinearProbabilityModel
    from weakly.models import SoftLabelClassifier as SoftLabelClassifier
    from weakly.models import SoftLogisticRegression as SoftLogisticRegression
    from weakly.multilabel import WeakMultiLabelClassifier as WeakMultiLabelClassifier
    from weakly.positives import LeeLiuClassifier as LeeLiuClassifier
    from weakly.positives import LeeLiuClassifierCV as LeeLiuClassifierCV
    from weakly.positives import PUClassifier as PUClassifier
    from weakly.positives import pu_scorer as pu_scorer
    from weakly.report import write_report as write_report
    from weakly.rules import Rules as Rules
    from weakly.rules import rule as rule
    from weakly.votes import Votes as Votes

# Names load on first use: importing scikit-learn takes a second that `weakly --help` need not pay.
_EXPORTS = {
    "advice.count.counting": ["count"],
    "advice.count.hits": ["expected_hits"],
    "advice.evaluate.evaluation": ["evaluate"],
    "advice.explain.explanation": ["explain"],
    "advice.suggest.fixes": ["suggest_fixes"],
    "advice.suggest.rows": ["suggest_rows"],
    "advice.suggest.rules": ["suggest_rules"],
    "advice.evaluate.comparison": ["compare"],
    "advice.soft_labels": ["soft_labels", "write_soft_labels"],
    "classifier": ["WeakClassifier"],
    "multilabel": ["WeakMultiLabelClassifier"],
    "loading": ["load"],
    "base.errors": ["WeaklyError", "WeaklyWarning"],
    "embeddings": ["embed"],
    "labels": ["DataProgramming", "DawidSkene", "LabelModel", "MajorityVote"],
    "models": ["LinearProbabilityModel", "SoftLabelClassifier", "SoftLogisticRegression"],
    "positives": ["LeeLiuClassifier", "LeeLiuClassifierCV", "PUClassifier", "pu_scorer"],
    "report": ["write_report"],
    "rules": ["Rules", "rule"],
    "votes": ["Votes"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'weakly' has no attribute {name!r}")
    return getattr(import_module(f"weakly.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
