"""What the server asks of the process that fits, and what that sends back."""

from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from weakly.base import constants
from weakly.predictor.summary import ClassShares
from weakly.rules.kinds.choice import voter_type
from weakly.votes import Votes
from weakly.workbench.fitting.votes import LoneRule
from weakly.workbench.project.inputs import Inputs


@dataclass(frozen=True)
class Job:
    """All that a fit depends on."""

    document: dict[str, Any] | None  # the rules file, less the rules that are not to run
    classes: list[Any]
    features: list[str] | None
    known: str | None
    positive: str | None
    answers: dict[int, str]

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
        embeds |= bool(inputs.embedding_model or (self.document or {}).get("descriptions"))
        return embeds and inputs.table.height > constants.EMBEDDED_ROWS

    def options(self, inputs: Inputs) -> dict[str, Any]:
        """The fit, by the names that `WeakClassifier` and its `fit` take, but with rules as data.

        The worker runs this, and Save turns it into flags, so the two make the same model.
        """
        return {
            "rules": self.document,
            "classes": None if self.document else self.classes,
            "answers": self.answers,
            "features": self.features,
            "positives": inputs.positives or self.known,
            "id_column": inputs.id_column,
            "pos_label": next((each for each in self.classes if str(each) == self.positive), None),
            "embeddings": inputs.embedding_model,
            "fast": self.is_fast(inputs),
        }


@dataclass(frozen=True)
class Order:
    job: Job | None  # None while there is nothing to learn from
    sample: dict[int, str] = field(default_factory=dict)  # the labels that score the fit
    rejected: list[str] | None = None  # None unless rules are to be suggested


@dataclass(frozen=True)
class Opinion:
    """What a fit makes of each row."""

    classes: list[str]
    predicted: NDArray  # indexes `classes`
    probability: NDArray  # of that class
    doubt: NDArray
    before: NDArray | None  # what the fit before predicted
    known: NDArray  # the rows whose class the fit was told
    ranking: NDArray | None  # with positives alone: the other rows, likeliest positive first
    shares: ClassShares
    warnings: list[str]
    of_teacher: list[str]  # what a fast model says of itself

    @property
    def changed(self) -> NDArray:
        return self.predicted != (self.predicted if self.before is None else self.before)


@dataclass(frozen=True)
class Fitted:
    job: Job
    sample: dict[int, str]
    opinion: Opinion
    scores: dict[str, Any] | None
    verdict: list[str]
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
    rejected: list[str]
    rules: list[Any]
    error: str | None = None
