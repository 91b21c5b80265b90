"""Training labels for another model: from a fitted classifier, or from rules alone."""

from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone

from weakly.advice.model import FittedModel
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset.classes import Numbering, labels_reader, warn_of_order
from weakly.dataset.known_rows import KnownRows, Origin, confirmed, movable
from weakly.dataset.rows import Rows
from weakly.labels import LabelModel
from weakly.predictor.drift.check import check_drift
from weakly.predictor.table import column_names, extended
from weakly.rules import Rules
from weakly.tables import Block, Table, check_output, free_names, open_table, write_table
from weakly.votes import Evidence

HALVING_LABELS = 100  # this many halve the label model's weight, as the classifier gains more
LEAST_UNLISTED = 0.05  # of a class: no list is taken to be complete


class Written(TypedDict):
    rows: int
    covered: int
    given: int


class _Labels(NamedTuple):
    """Of a block's rows."""

    predicted: NDArray
    proba: NDArray
    covered: NDArray
    given: NDArray


class _Labelling(NamedTuple):
    table: Table
    classes: NDArray
    labels: Blocks[_Labels]
    added: list[str]

    def blocks(self) -> Blocks[Block]:
        names = free_names(column_names(self.classes, self.added), self.table.columns)
        return self.table.blocks.zip(self.labels).map(partial(_extended, names, self.added))


def soft_labels(
    model: Any, X: Any, y: Any = None, *, votes: Any = None, label_model: Any = None
) -> pl.DataFrame:
    """Label each row of a table, to train another model on.

    Parameters
    ----------
    model : WeakClassifier or Rules
        A fitted classifier labels by features, votes and every class that it was given. Rules
        label by a label model alone, which knows nothing of a row with no vote.
    X : table or path
        The rows to label.
    y : array-like or str, optional
        True labels, null where unknown, or the name of their column.
    votes : Votes, optional
        The votes on `X`, for a classifier that was fitted with `votes`.
    label_model : estimator, optional
        With rules, in place of `LabelModel()`.

    Returns
    -------
    polars.DataFrame
        The columns of `X`, `predicted`, one `p_<class>` each and `covered`. A classifier adds
        `confidence` and `given`.
    """
    blocks = _labelling(model, X, y, votes, label_model, None).blocks()
    return pl.concat(block.frame for block in blocks)


def write_soft_labels(
    model: Any,
    X: Any,
    path: StrPath,
    y: Any = None,
    *,
    votes: Any = None,
    label_model: Any = None,
    client: Any = None,
) -> Written:
    """Write what `soft_labels` gives to a file, a block at a time.

    Parameters
    ----------
    model, X : object
        As for `soft_labels`.
    path : str or path
        The file, or a folder for Parquet parts.
    y, votes, label_model : object, optional
        As for `soft_labels`.
    client : distributed.Client, optional
        Its workers then read and write the rows.

    Returns
    -------
    dict
        The numbers of `rows`, of those `covered` by a vote, and of those whose class was `given`.
    """
    labelling = _labelling(model, X, y, votes, label_model, client, path)
    covered, given = labelling.labels.sum(lambda each: (each.covered.sum(), each.given.sum()))
    progress.begin("Writing labels")
    write_table(labelling.blocks(), path)
    return Written(rows=labelling.table.height, covered=int(covered), given=int(given))


def _labelling(
    model: Any, X: Any, y: Any, votes: Any, label_model: Any, client: Any, path: StrPath = "-"
) -> _Labelling:
    if isinstance(model, Rules):
        if votes is not None:
            raise WeaklyError("Give rules or votes, not both.")
        warn_of_order(y, X, "y")
        table = open_table(X, [*model.columns, *[y] * isinstance(y, str)], None, client)
        check_output(path, table.files)
        return _by_rules(model, table, y, LabelModel() if label_model is None else label_model)
    if label_model is not None:
        raise WeaklyError("A fitted model has its own label model. Choose another in the fit.")
    model = FittedModel.of(model)
    table = model.predictor.encoder.open(X, client)
    check_output(path, table.files)
    truth = labels_reader(y, model.classes, table, model.numbering, X)
    maker = model.row_maker(table, votes, truth)
    check_drift(model.predictor, model.summary, table)
    propensity = model.propensity_reader(table)
    labels = _by_classifier(model, table.blocks.map(lambda b: (maker(b), propensity(b))))
    return _Labelling(table, model.predictor.classes, labels, ["covered", "confidence", "given"])


def applied(rules: Rules, table: Table, y: Any) -> Blocks[Evidence]:
    """The votes and labels of every row, kept, so that no rule runs twice."""
    if not len(rules):
        raise WeaklyError("There are only descriptions, and no rule to vote. Fit a model first.")
    truth = labels_reader(y, rules.classes, table, Numbering()) or (lambda block: None)
    vote = rules.for_run(table).reader(table)
    progress.begin("Applying rules")
    return table.blocks.map(lambda block: Evidence(vote(block), truth(block))).keep()


def _by_rules(rules: Rules, table: Table, y: Any, label_model: Any) -> _Labelling:
    if not hasattr(label_model, "fit_blocks"):
        raise WeaklyError("`label_model` must be one of weakly's. Fit your own on rules.apply(X).")
    evidence = applied(rules, table, y)
    progress.begin("Fitting the label model")
    fitted = clone(label_model).fit_blocks(evidence)
    return _Labelling(
        table, fitted.classes_, evidence.map(partial(_by_votes, fitted)).keep(), ["covered"]
    )


def _by_votes(label_model: Any, block: Evidence) -> _Labels:
    votes = block.votes
    given = np.zeros(len(votes), bool) if block.y is None else block.y != UNKNOWN
    return _Labels(
        label_model.predict(votes), label_model.predict_proba(votes), votes.covered, given
    )


class _Guessed(NamedTuple):
    """Of a block's rows, before any class that the user gave has its say."""

    proba: NDArray
    covered: NDArray
    y: NDArray
    entries: NDArray  # among the fit's known rows, or −1
    places: NDArray
    propensity: NDArray  # rows × classes: the chance of being listed, but for a factor a class


def _by_classifier(model: FittedModel, blocks: Blocks[tuple[Rows, NDArray]]) -> Blocks[_Labels]:
    progress.begin("Labelling rows")
    known, n_known = model.summary.known, len(model.summary.known.places)
    guessed = blocks.map(partial(_guessed, model._replace(rules=None))).keep()
    matches = guessed.sum(lambda block: np.bincount(block.entries + 1, minlength=n_known + 1))[1:]
    guessed = guessed.map(partial(_confirmed, known, movable(known, matches)))
    listed, expected = guessed.sum(partial(_listed_and_expected, known))
    return guessed.map(partial(_settled, model.predictor.classes, known, listed / expected.clip(1)))


def _guessed(model: FittedModel, block: tuple[Rows, NDArray]) -> _Guessed:
    predictor, known, (rows, chance) = model.predictor, model.summary.known, block
    (X, proba), entries = predictor.score(rows.features), np.full(len(rows.y), -1)
    weight = 0.5 / (1 + model.summary.counts.labelled / HALVING_LABELS)
    proba = with_votes(proba, model.summary.label_model, rows, weight)
    if len(known.labels):  # a version 1 file holds none
        entries = known.find(predictor.encoder.hashes(X), rows.place)
    is_positive = [name == model.summary.pos_label for name in model.classes]
    propensity = np.where(is_positive, chance[:, None], 1).astype(proba.dtype)
    return _Guessed(proba, rows.covered, rows.y, entries, rows.place, propensity)


def _confirmed(known: KnownRows, may_move: NDArray, block: _Guessed) -> _Guessed:
    return block._replace(entries=confirmed(known, may_move, block.entries, block.places))


def _listed_and_expected(known: KnownRows, block: _Guessed) -> tuple[NDArray, NDArray]:
    entries = block.entries[block.entries >= 0]
    listed = known.labels[entries[known.origins[entries] == Origin.LIST]]
    expected = (block.proba * block.propensity).sum(axis=0)
    return np.bincount(listed, minlength=len(expected)), expected


def _settled(classes: NDArray, known: KnownRows, listed: NDArray, block: _Guessed) -> _Labels:
    # A list takes its rows out of their class, so each other row is less likely to be of it.
    unlisted = (1 - listed * block.propensity).clip(LEAST_UNLISTED)
    truth = np.where(block.y == UNKNOWN, np.append(known.labels, UNKNOWN)[block.entries], block.y)
    given, proba = truth != UNKNOWN, block.proba * unlisted
    proba[given] = truth[given, None] == np.arange(len(classes))
    proba /= proba.sum(axis=1, keepdims=True)
    return _Labels(classes[proba.argmax(axis=1)], proba, block.covered, given)


def with_votes(proba: NDArray, label_model: Any, rows: Rows, weight: float = 0.5) -> NDArray:
    """On rows with a vote, the geometric mean with the label model, which has this `weight`."""
    if rows.votes is None or not (covered := rows.covered).any():
        return proba
    by_votes = np.log(np.clip(label_model.predict_proba(rows.votes[covered]), 1e-4, 1))
    by_features = np.log(proba[covered].clip(1e-4))
    proba[covered] = softmax(weight * by_votes + (1 - weight) * by_features, axis=1)
    return proba


def _extended(names: list[str], added: list[str], pair: tuple[Block, _Labels]) -> Block:
    block, labels = pair
    columns = labels._asdict() | {"confidence": labels.proba.max(axis=1)}
    return extended(block, names, [labels.predicted, *labels.proba.T, *map(columns.get, added)])
