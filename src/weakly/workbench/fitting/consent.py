"""Prompts cost money and send rows away, so none runs until the user has seen how many calls."""

from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlsplit

from weakly.base.errors import WeaklyError
from weakly.rules import LanguageModel, Rules
from weakly.tables import Table
from weakly.votes import Votes
from weakly.workbench.fitting.votes import LoneRule

TRIAL_ROWS = 20


class Consent:
    """It is never written down, so no file can give it."""

    def __init__(self, table: Table, llm: LanguageModel) -> None:
        self.table, self.llm = table, llm
        self.trial_llm = replace(llm, rows=min(TRIAL_ROWS, llm.rows))
        self.given: set[LoneRule] = set()
        self.trials: dict[LoneRule, Votes] = {}
        self._costs_calls = lru_cache(256)(self._costs_calls_now)

    def is_needed(self, lone: LoneRule) -> bool:
        return lone not in self.given and self._costs_calls(lone)

    def _costs_calls_now(self, lone: LoneRule) -> bool:
        try:
            return any(lone.rules(self.llm).calls_needed(self.table).values())
        except WeaklyError:  # the fit will stop at this before any call, and say why
            return False

    def question(self, rules: Rules, table: Table) -> str | None:
        """What to ask before `rules` run on `table`, or None if they need no call."""
        llm, calls = rules.llm, sum(rules.calls_needed(table).values())
        if not calls:
            return None
        if not (llm.url and llm.model):
            raise WeaklyError(
                "A prompt needs a language model. Start the workbench with --llm-url and "
                "--llm-model."
            )
        return (
            f"This makes {calls:,} call{'s' * (calls > 1)} to {llm.model!r} at "
            f"{urlsplit(llm.url).hostname}, each with the cells of one row. Go on?"
        )

    def run_trial(self, lone: LoneRule) -> None:
        self.trials[lone] = lone.rules(self.trial_llm).apply(self.table)
