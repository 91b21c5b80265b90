"""How rows get their soft labels: by the rules' votes, or by a model and all that it was told."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone

from weakly.advice.model import FittedModel
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.known_rows import KnownRows, Origin, confirmed, movable
from weakly.dataset.labels.classes import Numbering, labels_reader
from weakly.dataset.labels.sets import as_label_sets
from weakly.dataset.rows import Rows
from weakly.predictor.drift.check import check_drift
from weakly.predictor.table import column_names, extended
from weakly.rules import Rules
from weakly.tables import Block, Reader, Table, free_names
from weakly.votes import Evidence
from weakly.votes.schema import places

HALVING_LABELS = 100  # this many halve the label model's weight, as the classifier gains more
LEAST_UNLISTED = 0.05  # of a class: no list is taken to be complete


class Labels(NamedTuple):
    """Of a block's rows."""

    predicted: NDArray | pl.Series
    proba: NDArray
    covered: NDArray
    given: NDArray


class Labelling(NamedTuple):
    table: Table
    classes: NDArray
    labels: Blocks[Labels]
    added: list[str]

    def blocks(self) -> Blocks[Block]:
        names = free_names(column_names(self.classes, self.added), self.table.columns)
        return self.table.blocks.zip(self.labels).map(partial(_extended, names, self.added))


def applied(rules: Rules, table: Table, y: Any) -> Blocks[Evidence]:
    """The votes and labels of every row, kept, so that no rule runs twice."""
    if not len(rules):
        raise WeaklyError("There are only descriptions, and no rule to vote. Fit a model first.")
    truth = _truth_reader(rules, table, y) or (lambda block: None)
    vote = rules.for_run(table).reader(table)
    progress.begin("Applying rules")
    return table.blocks.map(lambda block: Evidence(vote(block), truth(block))).keep()


def _truth_reader(rules: Rules, table: Table, y: Any) -> Reader | None:
    """In the order of the rules' classes, as their votes are."""
    if y is None or not rules.multilabel:
        return labels_reader(y, rules.classes, table, Numbering())
    classes = sorted(rules.classes)  # as a fit takes the columns of an indicator matrix
    read = as_label_sets(y, table).labels(classes, None, rules.otherwise)
    columns = places(rules.classes, classes)
    return lambda block: read(block)[:, columns]


def by_rules(rules: Rules, table: Table, y: Any, label_model: Any) -> Labelling:
    evidence = applied(rules, table, y)
    progress.begin("Fitting the label model")
    fitted = clone(label_model).fit_blocks(evidence)
    return Labelling(
        table, fitted.classes_, evidence.map(partial(_by_votes, fitted)).keep(), ["covered"]
    )


def _by_votes(label_model: Any, block: Evidence) -> Labels:
    votes = block.votes
    given = np.zeros(len(votes), bool) if block.y is None else block.y != UNKNOWN
    return Labels(
        label_model.predict(votes), label_model.predict_proba(votes), votes.covered, given
    )


class Guessed(NamedTuple):
    """Of a block's rows, before any class that the user gave has its say."""

    proba: NDArray
    covered: NDArray
    y: NDArray
    entries: NDArray  # among the fit's known rows, or −1
    places: NDArray
    propensity: NDArray  # rows × classes: the chance of being listed, but for a factor a class


def by_classifier(model: FittedModel, table: Table, X: Any, y: Any, votes: Any) -> Labelling:
    maker = model.row_maker(table, votes, model.labels_reader(y, table, X))
    check_drift(model.predictor, model.summary, table)
    propensity, bare = model.propensity_reader(table), model._replace(rules=None)

    def of_block(block: Block) -> list[Guessed]:
        rows = maker(block)
        X, proba = bare.predictor.score(rows.features)
        return [guess(bare, rows, proba, bare.predictor.encoder.hashes(X), propensity(block))]

    labels = settle([model], table.blocks.map(of_block)).map(itemgetter(0))
    return Labelling(table, model.predictor.classes, labels, ["covered", "confidence", "given"])


def guess(
    model: FittedModel, rows: Rows, proba: NDArray, hashes: NDArray, chance: NDArray
) -> Guessed:
    """`proba` is by the features, and `chance` is that of a positive's being listed."""
    known, weight = model.summary.known, 0.5 / (1 + model.summary.counts.labelled / HALVING_LABELS)
    proba = with_votes(proba, model.summary.label_model, rows, weight)
    entries = np.full(len(rows.y), -1)
    if len(known.labels):  # a version 1 file holds none
        entries = known.find(hashes, rows.place)
    is_positive = [name == model.summary.pos_label for name in model.classes]
    propensity = np.where(is_positive, chance[:, None], 1).astype(proba.dtype)
    return Guessed(proba, rows.covered, rows.y, entries, rows.place, propensity)


def settle(models: Sequence[FittedModel], blocks: Blocks[list[Guessed]]) -> Blocks[Any]:
    """Each block holds a guess by each model, and then holds the `Labels` of each."""
    progress.begin("Labelling rows")
    known, guessed = [model.summary.known for model in models], blocks.keep()
    may_move = map(movable, known, guessed.sum(_by_model(_matches, known)))
    guessed = guessed.map(_by_model(_confirmed, known, may_move))
    totals = guessed.sum(_by_model(_listed_and_expected, known))
    listed = (found / expected.clip(1) for found, expected in totals)
    return guessed.map(_by_model(_settled, (m.predictor.classes for m in models), known, listed))


def _by_model(function: Callable[..., Any], *arguments: Iterable[Any]) -> Callable[[Any], Any]:
    """`function` on each model's own arguments and its part of a block."""
    lists = [*map(list, arguments)]
    return lambda parts: tuple(map(function, *lists, parts))


def _matches(known: KnownRows, block: Guessed) -> NDArray:
    return np.bincount(block.entries + 1, minlength=len(known.places) + 1)[1:]


def _confirmed(known: KnownRows, may_move: NDArray, block: Guessed) -> Guessed:
    return block._replace(entries=confirmed(known, may_move, block.entries, block.places))


def _listed_and_expected(known: KnownRows, block: Guessed) -> tuple[NDArray, NDArray]:
    entries = block.entries[block.entries >= 0]
    listed = known.labels[entries[known.origins[entries] == Origin.LIST]]
    expected = (block.proba * block.propensity).sum(axis=0)
    return np.bincount(listed, minlength=len(expected)), expected


def _settled(classes: NDArray, known: KnownRows, listed: NDArray, block: Guessed) -> Labels:
    # A list takes its rows out of their class, so each other row is less likely to be of it.
    unlisted = (1 - listed * block.propensity).clip(LEAST_UNLISTED)
    truth = np.where(block.y == UNKNOWN, np.append(known.labels, UNKNOWN)[block.entries], block.y)
    given, proba = truth != UNKNOWN, block.proba * unlisted
    proba[given] = truth[given, None] == np.arange(len(classes))
    proba /= proba.sum(axis=1, keepdims=True)
    return Labels(classes[proba.argmax(axis=1)], proba, block.covered, given)


def with_votes(proba: NDArray, label_model: Any, rows: Rows, weight: float = 0.5) -> NDArray:
    """On rows with a vote, the geometric mean with the label model, which has this `weight`."""
    if rows.votes is None or not (covered := rows.covered).any():
        return proba
    by_votes = np.log(np.clip(label_model.predict_proba(rows.votes[covered]), 1e-4, 1))
    by_features = np.log(proba[covered].clip(1e-4))
    proba[covered] = softmax(weight * by_votes + (1 - weight) * by_features, axis=1)
    return proba


def _extended(names: list[str], added: list[str], pair: tuple[Block, Labels]) -> Block:
    block, labels = pair
    columns = labels._asdict() | {"confidence": labels.proba.max(axis=1)}
    return extended(block, names, [labels.predicted, *labels.proba.T, *map(columns.get, added)])
