"""Quick trials of rules on one table."""

from dataclasses import replace
from typing import Any

from weakly.rules.cells import Cells
from weakly.rules.rules import Rules
from weakly.tables import Table
from weakly.votes import Votes
from weakly.votes.stacking import stack


class PreparedTable:
    """A table in memory that is typed and simplified once, to try one rule after another on."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._kept: dict[Any, Cells] = {}

    def apply(self, rules: Rules) -> Votes:
        reader = replace(rules.reader(self.table), kept=self._kept)
        return stack(list(self.table.blocks.map(reader)))
