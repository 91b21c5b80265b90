"""Rules of thumb, and their votes on a table."""

from weakly.rules.definition import rule
from weakly.rules.rules import Rules

__all__ = ["Rules", "rule"]
