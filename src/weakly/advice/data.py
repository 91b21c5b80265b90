"""A table as a fitted model sees it: the one way that advice reaches its rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from weakly import progress
from weakly.blocks import Blocks
from weakly.classifier import WeakClassifier
from weakly.errors import WeaklyError, warn
from weakly.names import UNKNOWN
from weakly.predictor import Predictor
from weakly.rules import Rules
from weakly.tables import Table
from weakly.tables.readers import Reader, by_position
from weakly.training import inputs
from weakly.training.classes import as_labels, labels_reader
from weakly.training.rows import RowCounts, Rows, census, draw
from weakly.training.summary import FitSummary
from weakly.votes import Evidence, Votes
from weakly.votes.stacking import stack

SAMPLE_SIZE = 20_000  # rows, for whatever needs their features in memory


class FittedModel(NamedTuple):
    """All that advice uses of a `WeakClassifier`."""

    predictor: Predictor
    summary: FitSummary
    rules: Rules | None

    @classmethod
    def of(cls, model: Any) -> "FittedModel":
        if isinstance(model, cls):
            return model
        if not isinstance(model, WeakClassifier):
            raise WeaklyError(f"Advice needs a fitted WeakClassifier, not {type(model).__name__}.")
        check_is_fitted(model)
        return cls(model.predictor_, model.fit_summary_, model.rules)

    @property
    def classes(self) -> list[Any]:
        return self.predictor.classes.tolist()

    @property
    def rule_names(self) -> list[str]:
        """Of the rules or voters in the fit."""
        return [each["rule"] for each in self.summary.rules or ()]


class ScoredRows(NamedTuple):
    """Rows with their features and the classifier's probabilities."""

    rows: Rows
    X: Any
    proba: NDArray
    fitted: NDArray  # True where the fit was given the row's class


class HeldOut(NamedTuple):
    """Rows that the fit was told nothing of, without their features, so that all fit in memory."""

    truth: NDArray
    place: NDArray  # in the table
    proba: NDArray
    votes: Votes | None


class EvaluationData:
    """All of a table's rows in blocks, with the rules applied once, and a scored sample of them."""

    def __init__(
        self, model: Any, X: Any, y: Any = None, votes: Any = None, positives: Any = None
    ) -> None:
        self.model = FittedModel.of(model)
        self.predictor, self.summary, self.rules = self.model
        self.classes, self.table = self.model.classes, self.predictor.encoder.open(X)
        if not self.table.height:
            raise WeaklyError(f"{self.table.name} has no rows.")
        self.further: Table | None = None  # known positives that are no rows of the table
        if inputs.is_table(positives):
            self.further, positives = self.predictor.encoder.open(positives), None
        maker = row_maker(self.model, self.table, y, votes, positives)
        self.has_votes = "votes" in maker.readers
        progress.begin("Applying rules" if self.has_votes else "Reading")
        self.blocks = self.table.blocks.map(maker).keep()
        self.counts: RowCounts = self.blocks.sum(census)

    @property
    def evidence(self) -> Blocks[Evidence]:
        """The votes on all rows, if `has_votes`."""
        return self.blocks.map(lambda rows: Evidence(cast(Votes, rows.votes)))

    @cached_property
    def sample(self) -> ScoredRows:
        """The whole table, or a uniform sample of a large one. It is the same every time."""
        progress.begin("Scoring rows")
        alike = RowCounts(*[self.table.height] * len(self.counts))  # no sort of row is favoured
        return self.score(draw(self.blocks, alike, SAMPLE_SIZE, seed=0).rows)

    @cached_property
    def posterior(self) -> NDArray:
        """Sample rows × classes: by the classifier and, where a rule votes, the label model."""
        rows, proba = self.sample.rows, self.sample.proba.copy()
        if rows.votes is not None and rows.covered.any():
            by_votes = self.summary.label_model.predict_proba(rows.votes[rows.covered])
            logs = np.log(np.clip(by_votes, 1e-4, 1)) + np.log(proba[rows.covered].clip(1e-4))
            proba[rows.covered] = softmax(logs / 2, axis=1)
        return proba

    @cached_property
    def labelled(self) -> HeldOut:
        return self.held_out(lambda rows: rows.y != UNKNOWN)

    def held_out(self, wanted: Callable[[Rows], NDArray]) -> HeldOut:
        """All the rows on which `wanted` is true, except those that were fitted."""
        progress.begin("Scoring rows")
        scored = self.blocks.map(lambda rows: self.score(rows.take(wanted(rows))))
        *arrays, votes = zip(*scored.map(_held_out), strict=True)
        truth, place, proba = map(np.concatenate, arrays)
        return HeldOut(truth, place, proba, stack(votes) if self.has_votes else None)

    @cached_property
    def positives(self) -> tuple[NDArray, int]:
        """The probabilities of the known positives that were not fitted, and how many were."""
        if self.further is None:
            proba = self.held_out(lambda rows: rows.listed).proba
            return proba, self.counts.listed - len(proba)
        maker = inputs.RowMaker(self.predictor.encoder.view(self.further), {}, self.classes)
        scored = self.further.blocks.map(maker).map(self.score)
        proba = np.concatenate([each.proba[~each.fitted] for each in scored])
        return proba, self.further.height - len(proba)

    def score(self, rows: Rows) -> ScoredRows:
        if not len(rows.y):
            return ScoredRows(rows, None, np.empty((0, len(self.classes))), np.empty(0, bool))
        X = self.predictor.encoder(rows.features)
        fitted = self.summary.known.recognise(X, rows.place)
        return ScoredRows(rows, X, self.predictor.probabilities(X), fitted)


def _held_out(scored: ScoredRows) -> HeldOut:
    rows = scored.rows.take(~scored.fitted)
    return HeldOut(rows.y, rows.place, scored.proba[~scored.fitted], rows.votes)


def check_count(n: Any) -> None:
    if not isinstance(n, int | np.integer) or n < 1:
        raise WeaklyError(f"The number of suggestions must be 1 or more, not {n!r}.")


def row_maker(
    model: FittedModel, table: Table, y: Any = None, votes: Any = None, positives: Any = None
) -> inputs.RowMaker:
    """Reads a block's features, and its votes, labels and known positives where there are any."""
    readers = {}
    if (vote := _votes_reader(model, table, votes)) is not None:
        readers["votes"] = vote
    if y is not None:
        labels = y if isinstance(y, str) else as_labels(y)
        readers["y"] = labels_reader(labels, model.classes, table)
    if positives is not None:
        readers["listed"] = inputs.mask_reader(positives, table)
    return inputs.RowMaker(model.predictor.encoder.view(table), readers, model.classes)


def _votes_reader(model: FittedModel, table: Table, votes: Any) -> Reader | None:
    if model.summary.label_model is None or not model.rule_names:
        if votes is not None:
            raise WeaklyError("The model was fitted with no rules or votes, so it can't use any.")
        return None
    if votes is not None:
        if not isinstance(votes, Votes):
            classes = getattr(model.summary.label_model, "schema_", model).classes
            votes = Votes.from_matrix(votes, classes, names=model.rule_names)
        return by_position(votes, table, "`votes`")
    if model.rules is None:
        warn(
            "The model holds no rules, so their votes are left out. Give the Python rules again "
            "(--rules, or `rules` in weakly.load), or pass `votes`."
        )
        return None
    try:
        return model.rules.reader(table)
    except WeaklyError as error:  # new rows often lack a column of votes
        warn(f"The rules can't read this table, so their votes are left out. {error}")
        return None
