"""Two models on one table: the rows on which they differ and, with labels, which is better."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly import drift, progress
from weakly.advice.examples import excerpts
from weakly.advice.model import FittedModel
from weakly.advice.paired import Paired, paired, verdict
from weakly.disk import StrPath
from weakly.errors import WeaklyError, quoted
from weakly.names import UNKNOWN, class_finder
from weakly.predictions.table import class_column, extended
from weakly.tables import Block
from weakly.tables.predictions import free_names
from weakly.tables.readers import Reader
from weakly.tables.view import View
from weakly.tables.write import check_output, write_table
from weakly.training.classes import as_labels, labels_reader

EXAMPLES = 3  # of each kind of change


class Example(TypedDict):
    index: int
    text: str
    truth: Any


class Change(TypedDict):
    """The rows that went from one class to another. None is no class."""

    old: Any
    new: Any
    rows: int
    fixed: int  # of those with a label that neither fit was given
    broken: int
    examples: list[Example]


class Comparison(TypedDict):
    verdict: list[str]
    classes: list[Any]
    rows: int
    changed: int
    changes: list[Change]
    left_out: int
    paired: Paired | None


class _Said(NamedTuple):
    """By one model, of a block's rows."""

    codes: NDArray  # among the classes of both models; UNKNOWN where undecided
    confidence: NDArray
    is_fitted: NDArray


@dataclass(frozen=True)
class _Side:
    model: FittedModel
    view: View
    codes: NDArray  # of its own classes

    def __call__(self, block: Block) -> _Said:
        predictor, summary = self.model.predictor, self.model.summary
        if not (n := block.frame.height):
            return _Said(np.empty(0, int), np.empty(0), np.empty(0, bool))
        X = predictor.encoder(self.view(block.frame))
        proba, decision = predictor.probabilities(X), predictor.decision
        codes = np.where(decision.decided(proba), self.codes[decision(proba)], UNKNOWN)
        is_fitted = summary.known.recognise(X, block.start + np.arange(n))
        return _Said(codes, decision.confidence(proba), is_fitted)


class _Both(NamedTuple):
    old: _Said
    new: _Said
    truth: NDArray


def compare(
    old: Any, new: Any, X: Any, y: Any = None, *, path: StrPath | None = None, client: Any = None
) -> Comparison:
    """Compare two fitted classifiers on the same rows.

    Parameters
    ----------
    old, new : WeakClassifier
        They may differ in their features, classes and decisions.
    X : table or path
        The rows, with the columns of both.
    y : array-like or str, optional
        True labels, null where unknown, or the name of their column. A row whose class either fit
        was given is left out of the test.
    path : str or path, optional
        A file for the rows that changed, with what each model said of them.
    client : distributed.Client, optional
        Its workers then read and score the rows.

    Returns
    -------
    dict
        The changes, and with labels a paired test. docs/decisions.md lists the keys.
    """
    models = [FittedModel.of(each)._replace(rules=None) for each in (old, new)]
    classes, codes = _classes_of_both(*models)
    table = models[1].predictor.encoder.open(X, client)
    if not table.height:
        raise WeaklyError(f"{table.name} has no rows.")
    if path is not None:
        check_output(path, table.files)
    views = [model.predictor.encoder.view(table) for model in models]
    drift.check(models[1].summary.profile, models[1].predictor.encoder, table)
    y = y if y is None or isinstance(y, str) else as_labels(y, X)
    labels = None if y is None else labels_reader(y, classes, table, new)
    progress.begin("Scoring rows")
    said = table.blocks.map(partial(_both, *map(_Side, models, views, codes), labels)).keep()
    cells = said.sum(_cells)
    pairs = table.blocks.zip(said)
    changes = _changes(cells, pl.concat(pairs.map(partial(_examples, views[1]))), classes)
    if path is not None:
        names = free_names(["old", "new", "old_confidence", "new_confidence"], table.columns)
        progress.begin("Writing the changed rows")
        write_table(pairs.map(partial(_changed, np.array(classes), names)), path)
    scored = {key[:3]: n for key, n in cells.items() if key[0] != UNKNOWN and not key[3]}
    n_labelled = sum(n for key, n in cells.items() if key[0] != UNKNOWN)
    changed, left_out = sum(each["rows"] for each in changes), n_labelled - sum(scored.values())
    test = paired(scored, len(classes)) if scored else None
    return Comparison(
        verdict=verdict(test, table.height, changed, left_out),
        classes=classes,
        rows=table.height,
        changed=changed,
        changes=changes,
        left_out=left_out,
        paired=test,
    )


def _classes_of_both(old: FittedModel, new: FittedModel) -> tuple[list[Any], list[NDArray]]:
    """The new model's classes, then any that only the old has; and each model's codes there."""
    find = class_finder(new.classes)
    dropped = [name for name in old.classes if find(name) in (None, UNKNOWN)]
    if len(dropped) == len(old.classes):
        raise WeaklyError(
            f"The models share no class: {quoted(old.classes)} against {quoted(new.classes)}."
        )
    classes = new.classes + dropped
    find = class_finder(classes)
    return classes, [np.array([find(name) for name in each.classes]) for each in (old, new)]


def _both(old: _Side, new: _Side, labels: Reader | None, block: Block) -> _Both:
    truth = np.full(block.frame.height, UNKNOWN) if labels is None else labels(block)
    return _Both(old(block), new(block), truth)


def _cells(both: _Both) -> dict[tuple[int, ...], int]:
    """How many rows have each (true class, old class, new class, whether a fit knew it)."""
    old, new, truth = both
    keys = {"truth": truth, "old": old.codes, "new": new.codes}
    frame = pl.DataFrame(keys | {"fitted": old.is_fitted | new.is_fitted})
    return {row[:-1]: row[-1] for row in frame.group_by(frame.columns).len().iter_rows()}


def _surest(changes: pl.DataFrame) -> pl.DataFrame:
    ordered = changes.sort(-pl.col("confidence"), "index")
    return ordered.filter(pl.int_range(pl.len()).over("old", "new") < EXAMPLES)


def _examples(view: View, pair: tuple[Block, _Both]) -> pl.DataFrame:
    """Of each kind of change, the rows on which both models are surest."""
    block, (old, new, truth) = pair
    columns = {"index": np.arange(len(truth)), "old": old.codes, "new": new.codes, "truth": truth}
    rows = pl.DataFrame(columns | {"confidence": old.confidence + new.confidence})
    rows = _surest(rows.filter(old.codes != new.codes))
    texts = [each["text"] for each in excerpts(view(block.frame[rows["index"]]))]
    return rows.with_columns(pl.col("index") + block.start, text=pl.Series(texts, dtype=pl.String))


def _changes(
    cells: dict[tuple[int, ...], int], examples: pl.DataFrame, classes: list[Any]
) -> list[Change]:
    names: list[Any] = [*classes, None]  # UNKNOWN is −1
    found: dict[tuple[int, int], Change] = {}
    for (truth, old, new, is_fitted), n in sorted(cells.items()):
        if old != new:
            empty = Change(old=names[old], new=names[new], rows=0, fixed=0, broken=0, examples=[])
            change, is_scored = (
                found.setdefault((old, new), empty),
                truth != UNKNOWN and not is_fitted,
            )
            change["rows"] += n
            change["fixed"] += n * (is_scored and truth == new)
            change["broken"] += n * (is_scored and truth == old)
    for row in _surest(examples).iter_rows(named=True):
        example = Example(index=row["index"], text=row["text"], truth=names[row["truth"]])
        found[row["old"], row["new"]]["examples"].append(example)
    return sorted(found.values(), key=lambda change: -change["rows"])


def _changed(classes: NDArray, names: list[str], pair: tuple[Block, _Both]) -> Block:
    block, (old, new, _) = pair
    said = [class_column(classes, each.codes.clip(0), each.codes != UNKNOWN) for each in (old, new)]
    frame = extended(block, names, [*said, old.confidence, new.confidence]).frame
    return Block(frame.filter(old.codes != new.codes), block.start)
