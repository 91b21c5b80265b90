"""Rules of thumb, and their votes on a table."""

from weakly.rules.definition import rule
from weakly.rules.language_model import LanguageModel
from weakly.rules.prepared import PreparedTable
from weakly.rules.rules import Rules

__all__ = ["LanguageModel", "PreparedTable", "Rules", "rule"]
