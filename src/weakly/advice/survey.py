"""A table as a fitted model sees it: the one way that advice reaches its rows."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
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
from weakly.tables import Table
from weakly.training import inputs
from weakly.training.classes import as_labels, labels_reader
from weakly.training.rows import RowCounts, Rows, census, draw
from weakly.votes import Evidence, Votes
from weakly.votes.stacking import stack

SAMPLE_SIZE = 20_000  # rows, for whatever needs their features in memory


class Scored(NamedTuple):
    """Rows with the classifier's opinion of them."""

    rows: Rows
    X: Any
    proba: NDArray
    fitted: NDArray  # True where the fit was given the row's label, or had it as a known positive


class Unseen(NamedTuple):
    """Rows that the fit was told nothing of, without their features, so that all fit in memory."""

    truth: NDArray
    place: NDArray  # in the table
    proba: NDArray
    votes: Votes | None


def open_for(model: Any, X: Any) -> Table:
    if not isinstance(model, WeakClassifier):
        raise WeaklyError(f"Advice needs a fitted WeakClassifier, not {type(model).__name__}.")
    check_is_fitted(model)
    return model.predictor_.encoder.open(X)


def check_count(n: Any) -> None:
    if not isinstance(n, int | np.integer) or n < 1:
        raise WeaklyError(f"The number of suggestions must be 1 or more, not {n!r}.")


def row_maker(
    model: WeakClassifier, table: Table, y: Any = None, votes: Any = None, positives: Any = None
) -> inputs.RowMaker:
    """Reads a block's features, and its votes, labels and known positives where there are any."""
    classes, readers = model.classes_.tolist(), {}
    if (vote := _votes_reader(model, table, votes)) is not None:
        readers["votes"] = vote
    if y is not None:
        labels = y if isinstance(y, str) else as_labels(y)
        readers["y"] = labels_reader(labels, classes, table)
    if positives is not None:
        readers["listed"] = inputs.mask_reader(positives, table)
    return inputs.RowMaker(model.predictor_.encoder.view(table), readers, classes)


def _votes_reader(model: WeakClassifier, table: Table, votes: Any) -> inputs.Reader | None:
    if model.label_model_ is None:
        if votes is not None:
            raise WeaklyError("The model was fitted with no rules or votes, so it can't use any.")
        return None
    if votes is not None:
        schema = model.label_model_.schema_
        if not isinstance(votes, Votes):
            votes = Votes.from_matrix(votes, schema.classes, names=schema.names)
        return inputs.by_position(votes, table, "`votes`")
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


def score(model: WeakClassifier, rows: Rows) -> Scored:
    if not len(rows.y):
        return Scored(rows, None, np.empty((0, len(model.classes_))), np.empty(0, bool))
    X = model.predictor_.encoder(rows.features)
    return Scored(
        rows,
        X,
        model.predictor_.probabilities(X),
        model.fit_summary_.known.recognise(X, rows.place),
    )


class Survey:
    """All of a table's rows in blocks, and a sample of them with the classifier's opinion."""

    def __init__(
        self, model: WeakClassifier, X: Any, y: Any = None, votes: Any = None, positives: Any = None
    ) -> None:
        self.model, self.table = model, open_for(model, X)
        self.classes = model.classes_.tolist()
        if not self.table.height:
            raise WeaklyError(f"{self.table.name} has no rows.")
        self.further = None  # known positives that are no rows of the table
        if inputs.is_table(positives):
            with_no_rules = copy(model)
            with_no_rules.fit_summary_ = replace(model.fit_summary_, label_model=None)
            self.further, positives = Survey(with_no_rules, positives), None
        maker = row_maker(model, self.table, y, votes, positives)
        self.has_votes = "votes" in maker.readers
        progress.begin("Applying rules" if self.has_votes else "Reading")
        self.blocks = self.table.blocks.map(maker).keep()
        self.census: RowCounts = self.blocks.sum(census)

    @property
    def evidence(self) -> Blocks[Evidence]:
        """The votes on all rows, if `has_votes`."""
        return self.blocks.map(lambda rows: Evidence(cast(Votes, rows.votes)))

    @cached_property
    def sample(self) -> Scored:
        """The whole table, or a uniform sample of a large one. It is the same every time."""
        progress.begin("Scoring rows")
        alike = RowCounts(*[self.table.height] * 4)  # so that no sort of row is drawn more often
        return score(self.model, draw(self.blocks, alike, SAMPLE_SIZE, seed=0).rows)

    @cached_property
    def labelled(self) -> Unseen:
        return self.unseen(lambda rows: rows.y != UNKNOWN)

    def unseen(self, wanted: Callable[[Rows], NDArray]) -> Unseen:
        """All the rows on which `wanted` is true, except those that were fitted."""
        progress.begin("Scoring rows")
        scored = self.blocks.map(lambda rows: score(self.model, rows.take(wanted(rows))))
        *arrays, votes = zip(*scored.map(_unseen), strict=True)
        truth, index, proba = map(np.concatenate, arrays)
        return Unseen(truth, index, proba, stack(votes) if self.has_votes else None)


def _unseen(scored: Scored) -> Unseen:
    rows = scored.rows.take(~scored.fitted)
    return Unseen(rows.y, rows.place, scored.proba[~scored.fitted], rows.votes)


def beliefs(model: WeakClassifier, scored: Scored) -> NDArray:
    """Each class's probability, by the classifier and, on rows with a vote, the label model too."""
    rows, proba = scored.rows, scored.proba.copy()
    if model.label_model_ and rows.votes is not None and rows.covered.any():
        opinion = model.label_model_.predict_proba(rows.votes[rows.covered])
        logs = np.log(opinion.clip(1e-4)) + np.log(proba[rows.covered].clip(1e-4))
        proba[rows.covered] = softmax(logs / 2, axis=1)
    return proba
