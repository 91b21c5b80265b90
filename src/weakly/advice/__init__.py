"""How good a fitted model is, why it says what it does, and what to fix next, as plain data."""

from weakly.advice.evaluation import evaluate
from weakly.advice.explanation import explain
from weakly.advice.fixes import suggest_fixes
from weakly.advice.new_labels import suggest_rows
from weakly.advice.new_rules import suggest_rules

__all__ = ["evaluate", "explain", "suggest_fixes", "suggest_rows", "suggest_rules"]
