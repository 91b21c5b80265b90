"""A table as a fitted model sees it: the one way that advice reaches its rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from weakly.advice.labelling import with_votes
from weakly.advice.model import FittedModel
from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.known_rows import Origin
from weakly.dataset.labels.classes import labels_reader, settle_classes
from weakly.dataset.lists import read_list
from weakly.dataset.readers import RowMaker
from weakly.dataset.rows import RowCounts, Rows, census, draw
from weakly.predictor.drift.check import check_drift
from weakly.predictor.multilabel import MultiLabelPredictor
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary
from weakly.tables import Table, matching
from weakly.tables.sheet import KEY
from weakly.votes import Evidence, Votes, stack

SAMPLE_SIZE = 20_000  # rows, for whatever needs their features in memory


class ScoredRows(NamedTuple):
    """Rows with their features and the classifier's probabilities."""

    rows: Rows
    X: Any
    proba: NDArray
    hashes: NDArray
    entry: NDArray  # among the fit's known rows, or -1

    @property
    def fitted(self) -> NDArray:
        """True where the fit was given the row's class."""
        return self.entry >= 0


class LightRows(NamedTuple):
    """Scored, and without the features, so that all of a table's fit in memory."""

    place: NDArray
    proba: NDArray
    hashes: NDArray
    y: NDArray
    listed: NDArray
    votes: Votes | None

    @classmethod
    def of(cls, predictor: Predictor | MultiLabelPredictor, rows: Rows) -> "LightRows":
        X, proba = predictor.score(rows.features)
        return cls(rows.place, proba, predictor.encoder.hashes(X), rows.y, rows.listed, rows.votes)

    @classmethod
    def joined(cls, parts: Iterable["LightRows"]) -> "LightRows":
        *arrays, votes = zip(*parts, strict=True)
        stacked = None if any(each is None for each in votes) else stack(votes)
        return cls._make([*map(np.concatenate, arrays), stacked])

    def take(self, mask: NDArray) -> "LightRows":
        taken: list[Any] = [None if each is None else each[mask] for each in self]
        return LightRows(*taken)


class HeldOut(NamedTuple):
    """Rows scored by models that were not told their class. No features, so all fit in memory."""

    truth: NDArray
    place: NDArray  # in the table
    proba: NDArray
    votes: Votes | None
    left_out: NDArray  # the other labelled rows' entries among the fit's known rows
    n_out_of_fold: int


class Given(NamedTuple):
    """What is known of each sample row's class, from the labels or from the fit."""

    labels: NDArray  # or UNKNOWN
    is_fair: NDArray  # True on labelled rows that were not picked for their class


class EvaluationData:
    """All of a table's rows in blocks, with the rules applied once, and a scored sample of them."""

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        votes: Any = None,
        positives: Any = None,
        id_column: str | None = None,
        pos_label: Any = None,
    ) -> None:
        self.model = FittedModel.of(model)
        self.predictor, self.summary, self.rules = self.model[:3]
        self.pos_label = self.summary.pos_label if pos_label is None else pos_label
        self.classes, self.table = self.model.classes, self.predictor.encoder.open(X)
        if not self.table.height:
            raise WeaklyError(f"{self.table.name} has no rows.")
        encoder, implied_id = self.predictor.encoder, partial(_implied_id, self.model, self.table)
        if isinstance(positives, np.ndarray) and positives.ndim == 2:
            positives = encoder.open(positives)  # which names its columns
        known = read_list(positives, "positives", self.table, id_column, implied_id)
        if id_column is not None and known.listed is None:
            raise WeaklyError("An id column is for matching a table of positives: pass one too.")
        self.external = known.usable_rows(encoder.kinds, all)
        numbering = self.model.numbering
        numbering = numbering if pos_label is None else numbering._replace(pos_label=pos_label)
        labels = labels_reader(y, self.classes, self.table, numbering, X)
        maker = self.model.row_maker(self.table, votes, labels, known.reader)
        check_drift(self.predictor, self.summary, self.table, allow_shift=True)
        self.has_votes = maker.readers["votes"] is not None
        progress.begin("Applying rules" if self.has_votes else "Reading")
        self.blocks = self.table.blocks.map(maker).keep()
        self.counts: RowCounts = self.blocks.sum(census)

    @property
    def members(self) -> list["EvaluationData"]:
        """The table as each of the model's members sees it."""
        return [self]

    @property
    def n_positives(self) -> int:
        return self.counts.listed + (self.external.height if self.external else 0)

    @cached_property
    def positive(self) -> int | None:
        """The code of the known positives' class, if any were given."""
        return settle_classes(self.classes, self.pos_label, self.n_positives > 0)[1]

    @property
    def evidence(self) -> Blocks[Evidence]:
        """The votes on all rows, if `has_votes`."""
        return self.blocks.map(lambda rows: Evidence(cast(Votes, rows.votes)))

    def with_external(self, function: Callable[[Rows], Any]) -> list[Any]:
        """Its result on each block, and on the external rows, whose places follow as in a fit."""
        return [*self.blocks.map(function), *map(function, self._external_rows())]

    def _external_rows(self) -> Iterator[Rows]:
        if self.external is not None:
            maker = RowMaker(self.predictor.encoder.view(self.external), {}, self.classes)
            for block in self.external.blocks:
                yield maker(block).as_external(self.table.height, "listed")

    @cached_property
    def sample(self) -> ScoredRows:
        """The whole table, or a uniform sample of a large one. It is the same every time."""
        progress.begin("Scoring rows")
        return self.score(drawn(self.blocks, self.table.height))

    @cached_property
    def given(self) -> Given:
        rows, entry, known = self.sample.rows, self.sample.entry, self.summary.known
        labels, is_fair = rows.y.copy(), rows.y != UNKNOWN
        if len(known.labels):
            fitted = (entry >= 0) & (labels == UNKNOWN)
            labels[fitted] = known.labels[entry[fitted]]
            is_fair[fitted] = known.origins[entry[fitted]] != Origin.LIST
        return Given(labels, is_fair)

    @cached_property
    def posterior(self) -> NDArray:
        """Sample rows × classes: by the classifier, the votes where any, and a label above all."""
        proba = with_votes(self.sample.proba.copy(), self.summary.label_model, self.sample.rows)
        labels = self.given.labels
        proba[labels != UNKNOWN] = np.eye(len(self.classes))[labels[labels != UNKNOWN]]
        return proba

    @cached_property
    def labelled(self) -> HeldOut:
        """The labelled rows that can score the model."""
        progress.begin("Scoring rows")
        place, proba, hashes, truth, _, votes = self._light_where(lambda rows: rows.y != UNKNOWN)
        known, n_rows = self.summary.known, max(self.table.height, self.summary.counts.in_table)
        entries, out = known.among_labelled(hashes, place, truth, n_rows)
        proba = known.out_of_fold(entries, proba)
        n_known = int(np.sum(entries[~out] >= 0))
        kept = None if votes is None else votes[~out]
        return HeldOut(truth[~out], place[~out], proba[~out], kept, entries[out], n_known)

    def held_out_positives(self, positive: int) -> tuple[NDArray, NDArray]:
        """The known positives that were not fitted: their probabilities, and weights that make up
        for a biased list."""
        external = (LightRows.of(self.predictor, rows) for rows in self._external_rows())
        listed = self._light_where(lambda rows: rows.listed)
        place, proba, hashes, *_ = LightRows.joined([listed, *external])
        is_new = ~self.summary.known.were_fitted(hashes, place, np.full(len(place), positive))
        chance = np.ones(len(place))
        if self.summary.propensity is not None and is_new.any():
            tables = filter(None, (self.table, self.external))
            read = (t.blocks.map(self.model.propensity_reader(t)) for t in tables)
            chance = np.concatenate([block for blocks in read for block in blocks])[place]
        # One that was thought never to be listed counts as the least likely other.
        return proba[is_new], 1 / chance.clip(chance[chance > 0].min(initial=1))[is_new]

    def _light_where(self, wanted: Callable[[Any], NDArray]) -> LightRows:
        """`wanted` picks among the labelled and listed rows, by their `y` or `listed`."""
        picked = self.blocks.map(lambda rows: rows.take(wanted(rows)))
        return LightRows.joined(picked.map(partial(LightRows.of, self.predictor)))

    def score(self, rows: Rows) -> ScoredRows:
        X, proba = self.predictor.score(rows.features)
        hashes = self.predictor.encoder.hashes(X)
        return ScoredRows(rows, X, proba, hashes, self.summary.known.find(hashes, rows.place))


def drawn(blocks: Blocks[Rows], n_rows: int) -> Rows:
    alike = RowCounts(*[n_rows] * len(RowCounts._fields))  # no sort of row is favoured
    return draw(blocks, alike, SAMPLE_SIZE, seed=0)[0]


def check_count(n: Any) -> None:
    if not isinstance(n, int | np.integer) or n < 1:
        raise WeaklyError(f"The number of suggestions must be 1 or more, not {n!r}.")


def check_not_picked(table: Table) -> None:
    """Of sheets, only the workbench's holds random rows, and that starts with `label`."""
    if matching(KEY, table.columns) and table.columns[0] != "label":
        raise WeaklyError(
            "This is a sheet from `weakly suggest rows`. Its rows were picked for being hard, so "
            "a score on them would mislead. Label a random sample, and evaluate on that."
        )


def check_remembered(summary: FitSummary) -> None:
    """A version 1 file knows only the rows of its fit's sample."""
    given, kept = max(summary.counts.labelled, summary.counts.listed), len(summary.known.hashes)
    if kept < given:
        warn(
            f"The model remembers only {kept:,} of the {given:,} rows whose class it was given. "
            "If the others are here, it is judged on rows that it learnt. Fit again."
        )


def _implied_id(model: FittedModel, table: Table, listed: Table) -> str | None:
    """A list's only column, unless that is the features; or else the fit's id."""
    features, fitted = model.predictor.encoder.kinds, model.id_column
    if len(listed.columns) == 1 and not all(matching(name, listed.columns) for name in features):
        return listed.columns[0]
    return fitted if fitted and all(matching(fitted, t.columns) for t in (table, listed)) else None
