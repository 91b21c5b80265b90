"""Rules of thumb, and their votes on a table."""

from weakly.rules.definition import rule
from weakly.rules.kinds.choice import voter_type
from weakly.rules.llm.language_model import LanguageModel
from weakly.rules.rules import PreparedTable, Rules
