"""What the server asks of the process that fits, and what that sends back."""

from dataclasses import dataclass, field, replace
from typing import Any

from weakly.base import constants
from weakly.rules.kinds.choice import voter_type
from weakly.votes import Votes
from weakly.workbench.fitting.opinion import Opinion
from weakly.workbench.fitting.votes import LoneRule
from weakly.workbench.project.classes import Classes, Label
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.project.notes import Choices


@dataclass(frozen=True)
class Job:
    """All that a fit depends on."""

    document: dict[str, Any] | None  # the rules file, less the rules that are not to run
    classes: Classes
    choices: Choices
    answers: dict[int, Label]

    @property
    def rules(self) -> list[dict[str, Any]]:
        return (self.document or {}).get("rule", [])

    @property
    def recipe(self) -> "Job":
        """All but the labels."""
        return replace(self, answers={})

    def is_fast(self, inputs: Inputs) -> bool:
        """Whether it would embed too many rows to wait for."""
        embeds = any(voter_type(keys).needs_embeddings for keys in self.rules)
        embeds |= bool(self.choices.embeddings or (self.document or {}).get("descriptions"))
        return embeds and inputs.table.height > constants.EMBEDDED_ROWS

    def options(self, inputs: Inputs) -> dict[str, Any]:
        """The fit, by the names that the classifiers and their `fit` take, with rules as data.

        The worker runs this, and Save turns it into flags, so the two make the same model.
        """
        classes, choices = self.classes, self.choices
        balance = choices.balance or {}
        is_prior = list(balance) == [choices.positive] and not classes.multilabel
        return {
            "rules": self.document,
            "multilabel": classes.multilabel,
            # Their order says what labels such as 0 and 1 stand for.
            "classes": classes.values if choices.labels or not self.document else None,
            "y": choices.labels,
            "answers": {row: classes.written(each) for row, each in self.answers.items()} or None,
            "features": choices.features,
            "positives": inputs.positives or choices.known,
            "negatives": inputs.negatives or choices.negatives,
            "pos_label": next((v for v in classes.values if str(v) == choices.positive), None),
            "prior": balance[choices.positive] if is_prior else None,
            "class_balance": None if is_prior else choices.balance,
            "listed_by": choices.listed_by,
            "id_column": choices.id,
            "groups": choices.group,
            "sample_weight": choices.weight,
            "time_column": choices.time,
            "embeddings": choices.embeddings,
            "fast": self.is_fast(inputs),
        }


@dataclass(frozen=True)
class Order:
    job: Job | None  # None while there is nothing to learn from
    sample: dict[int, Label] = field(default_factory=dict)  # the labels that score the fit
    rejected: list[str] | None = None  # None unless rules are to be suggested


@dataclass(frozen=True)
class Fitted:
    job: Job
    sample: dict[int, Label]
    opinion: Opinion
    scores: dict[str, Any] | None = None
    figures: list[Any] = field(default_factory=list)  # those to lead with
    by_class: list[Any] = field(default_factory=list)
    verdict: list[str] = field(default_factory=list)
    is_draft: bool = False  # from fewer rows than Save would use, while the full fit is under way


@dataclass(frozen=True)
class Failed:
    order: Order
    error: str


@dataclass(frozen=True)
class SlowVotes:
    votes: dict[LoneRule, Votes]


@dataclass(frozen=True)
class RowsToLabel:
    job: Job
    reasons: dict[int, str]  # by row, best first


@dataclass(frozen=True)
class SuggestedRules:
    job: Job
    rules: list[Any]
    error: str | None = None
