"""What the command was given. Nothing that the browser sends can add to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from weakly.rules import LanguageModel
from weakly.tables import Table


@dataclass(frozen=True)
class Inputs:
    table: Table
    rules: Path | None = None
    positives: Table | None = None
    negatives: Table | None = None
    id_column: str | None = None
    llm: LanguageModel = field(default_factory=LanguageModel)
    embedding_model: str | None = None
    flags: Sequence[str] = ()  # for every command that repeats the work
    llm_flags: Sequence[str] = ()  # for its fit

    @property
    def paths(self) -> list[Path]:
        tables = filter(None, (self.table, self.positives, self.negatives))
        return [path for table in tables for path in table.files]
