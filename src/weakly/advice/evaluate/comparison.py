"""Two models on one table: the rows on which they differ and, with labels, which is better."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypedDict, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.advice.evaluate.paired import Paired, classes_of_either, paired, verdict
from weakly.advice.examples import excerpts
from weakly.advice.model import FittedModel, FittedMultiLabel, is_multilabel
from weakly.advice.multilabel.comparison import MultiLabelComparison, comparison
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import UNKNOWN, class_finder
from weakly.classifier import WeakClassifier
from weakly.compute import progress
from weakly.dataset.labels.classes import Numbering, labels_reader, rest_class
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.predictor.drift.check import check_drift
from weakly.predictor.table import class_column, extended
from weakly.tables import Block, Reader, Table, View, check_output, free_names, write_table

EXAMPLES = 3  # of each kind of change


class ChangedRow(TypedDict):
    index: int
    text: str
    truth: Any


class Change(TypedDict):
    """The rows that went from one class to another. None is no class."""

    old: Any
    new: Any
    rows: int
    fixed: int  # of those with a label that is not left out
    broken: int
    examples: list[ChangedRow]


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
    hashes: NDArray


@dataclass(frozen=True)
class _Compared:
    model: FittedModel
    view: View
    codes: NDArray  # of its own classes

    def __call__(self, block: Block) -> _Said:
        predictor = self.model.predictor
        X, proba = predictor.score(self.view(block.frame))
        confidence = predictor.decision.confidence(proba)
        return _Said(self._classes(proba), confidence, predictor.encoder.hashes(X))

    def _classes(self, proba: NDArray) -> NDArray:
        decision = self.model.predictor.decision
        return np.where(decision.decided(proba), self.codes[decision(proba)], UNKNOWN)

    def held_out(self, name: str, labelled: pl.DataFrame, n_rows: int) -> tuple[NDArray, NDArray]:
        """Its class for each labelled row, out of fold if the fit knew it, and which to omit."""
        summary = self.model.summary
        known = replace(summary.known, labels=self.codes[summary.known.labels])
        hashes, places, truth = (labelled[e].to_numpy() for e in (f"{name}_hash", "index", "truth"))
        n_rows = max(n_rows, summary.counts.in_table)
        entries, is_left_out = known.among_labelled(hashes, places, truth, n_rows)
        proba = known.out_of_fold(entries, np.full((len(truth), len(self.codes)), np.nan))
        return np.where(np.isnan(proba[:, 0]), labelled[name], self._classes(proba)), is_left_out


@overload
def compare(
    old: WeakClassifier,
    new: WeakClassifier,
    X: Any,
    y: Any = None,
    *,
    path: StrPath | None = None,
    client: Any = None,
) -> Comparison: ...
@overload
def compare(
    old: WeakMultiLabelClassifier,
    new: WeakMultiLabelClassifier,
    X: Any,
    y: Any = None,
    *,
    path: StrPath | None = None,
    client: Any = None,
) -> MultiLabelComparison: ...
def compare(
    old: Any, new: Any, X: Any, y: Any = None, *, path: StrPath | None = None, client: Any = None
) -> Comparison | MultiLabelComparison:
    """Compare two fitted classifiers on the same rows.

    Parameters
    ----------
    old, new : WeakClassifier or WeakMultiLabelClassifier
        Both of one kind. They may differ in their features, classes and decisions.
    X : table or path
        The rows, with the columns of both.
    y : array-like or str, optional
        True labels, null where unknown, or the name of their column. A row that either fit had
        among its labels is left out of the test, and a known positive counts out of fold.
    path : str or path, optional
        A file for the rows that changed, with what each model said of them.
    client : distributed.Client, optional
        Its workers then read and score the rows.

    Returns
    -------
    dict
        The changes, and with labels a paired test. docs/decisions.md lists the keys.
    """
    if is_multilabel(old) != is_multilabel(new):
        several, one = ("old", "new") if is_multilabel(old) else ("new", "old")
        raise WeaklyError(
            f"The {several} model gives several labels a row and the {one} one does not, so they "
            "can't be compared. Evaluate each by itself."
        )
    if is_multilabel(new):
        both = [FittedMultiLabel.of(each)._replace(rules=None) for each in (old, new)]
        return comparison(both, _opened(both, X, path, client), X, y, path)
    models = [FittedModel.of(each)._replace(rules=None) for each in (old, new)]
    classes, codes, numbering = _classes_of_both(*models)
    table = _opened(models, X, path, client)
    views = [model.predictor.encoder.view(table) for model in models]
    labels = labels_reader(y, classes, table, numbering, X)
    progress.begin("Scoring rows")
    before, after = map(_Compared, models, views, codes)
    said = table.blocks.map(partial(_both, before, after, labels)).keep()
    labelled = pl.concat(said.map(lambda rows: rows.filter(pl.col("truth") != UNKNOWN)))
    old_said, old_out = before.held_out("old", labelled, table.height)
    new_said, new_out = after.held_out("new", labelled, table.height)
    is_fitted, held_out = old_out | new_out, labelled.with_columns(old=old_said, new=new_said)
    scored, tested = (
        _counts(["truth", "old", "new"], rows.filter(~is_fitted)) for rows in (labelled, held_out)
    )
    pairs = table.blocks.zip(said)
    examples = pl.concat(pairs.map(partial(_examples, after.view)))
    changes = _changes(said.sum(partial(_counts, ["old", "new"])), scored, examples, classes)
    if path is not None:
        names = free_names(["old", "new", "old_confidence", "new_confidence"], table.columns)
        progress.begin("Writing the changed rows")
        write_table(pairs.map(partial(_changed, np.array(classes), names)), path)
    changed, left_out = sum(each["rows"] for each in changes), int(is_fitted.sum())
    test = paired(tested, len(classes)) if tested else None
    return Comparison(
        verdict=verdict(test, table.height, changed, left_out) + _unmatched(classes, codes),
        classes=classes,
        rows=table.height,
        changed=changed,
        changes=changes,
        left_out=left_out,
        paired=test,
    )


def _opened(models: list[Any], X: Any, path: StrPath | None, client: Any) -> Table:
    table = models[1].predictor.encoder.open(X, client)
    if not table.height:
        raise WeaklyError(f"{table.name} has no rows.")
    if path is not None:
        check_output(path, table.files)
    models[0].predictor.encoder.view(table)  # a lacking column is told before any drift
    check_drift(models[1].predictor, models[1].summary, table, allow_shift=True)
    return table


def _classes_of_both(
    old: FittedModel, new: FittedModel
) -> tuple[list[Any], list[NDArray], Numbering]:
    """The classes to compare on, each model's codes among them, and how labels name them.

    They are the new model's, then any that only the old has. But `not spam` means every class
    other than `spam`, so if a model has that class, its two are all that can be compared.
    """
    for model, other in (new, old), (old, new):
        if (rest := rest_class(model.classes)) is None:
            continue
        find, named = class_finder(model.classes), 1 - rest
        if named in map(find, other.classes):
            codes = [
                np.array([named if find(name) == named else rest for name in each.classes])
                for each in (old, new)
            ]
            others = [name for name in other.classes if find(name) != named]
            return model.classes, codes, model.numbering._replace(rest=others)
    classes = classes_of_either(old.classes, new.classes)
    find = class_finder(classes)
    codes = [np.array([find(name) for name in each.classes]) for each in (old, new)]
    return classes, codes, new.numbering


def _unmatched(classes: list[Any], codes: list[NDArray]) -> list[str]:
    """Two names for one class would make the test one of spelling."""
    old, new = ([classes[at] for at in np.setdiff1d(a, b)] for a, b in (codes, codes[::-1]))
    if not (old and new):
        return []
    return [
        f"Only the old model has {quoted(old)}, and only the new one {quoted(new)}. They count as "
        "different classes: if they mean the same, fit both models with the same names."
    ]


def _both(old: _Compared, new: _Compared, labels: Reader | None, block: Block) -> pl.DataFrame:
    n = block.frame.height
    truth = np.full(n, UNKNOWN) if labels is None else labels(block)
    columns = {"index": block.start + np.arange(n), "truth": truth.astype(int)}
    for name, said in (("old", old(block)), ("new", new(block))):
        columns |= zip((name, f"{name}_confidence", f"{name}_hash"), said, strict=True)
    return pl.DataFrame(columns)


def _counts(keys: list[str], rows: pl.DataFrame) -> dict[tuple[int, ...], int]:
    return {row[:-1]: row[-1] for row in rows.group_by(keys).len().iter_rows()}


def _surest(rows: pl.DataFrame) -> pl.DataFrame:
    """Of each kind of change, the rows on which both models are surest."""
    rows = rows.filter(pl.col("old") != pl.col("new"))
    rows = rows.sort(-pl.col("old_confidence") - pl.col("new_confidence"), "index")
    return rows.filter(pl.int_range(pl.len()).over("old", "new") < EXAMPLES)


def _examples(view: View, pair: tuple[Block, pl.DataFrame]) -> pl.DataFrame:
    block, rows = pair[0], _surest(pair[1])
    texts = [each["text"] for each in excerpts(view(block.frame[rows["index"] - block.start]))]
    return rows.with_columns(text=pl.Series(texts, dtype=pl.String))


def _changes(
    counts: dict[tuple[int, ...], int],
    scored: dict[tuple[int, ...], int],
    examples: pl.DataFrame,
    classes: list[Any],
) -> list[Change]:
    names: list[Any] = [*classes, None]  # UNKNOWN is −1
    shown = _surest(examples).rows_by_key(["old", "new"], named=True)
    return [
        Change(
            old=names[old],
            new=names[new],
            rows=n,
            fixed=scored.get((new, old, new), 0),
            broken=scored.get((old, old, new), 0),
            examples=[
                ChangedRow(index=row["index"], text=row["text"], truth=names[row["truth"]])
                for row in shown[old, new]
            ],
        )
        for (old, new), n in sorted(counts.items(), key=lambda each: (-each[1], each[0]))
        if old != new
    ]


def _changed(classes: NDArray, names: list[str], pair: tuple[Block, pl.DataFrame]) -> Block:
    block, rows = pair
    codes = rows["old"].to_numpy(), rows["new"].to_numpy()
    said = [class_column(classes, each.clip(0), each != UNKNOWN) for each in codes]
    frame = extended(block, names, [*said, rows["old_confidence"], rows["new_confidence"]]).frame
    return Block(frame.filter(codes[0] != codes[1]), block.start)
