"""What a fitted model makes of each row, and says of itself."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.advice.suggest.rows import doubt, doubt_of_each
from weakly.classifier import WeakClassifier
from weakly.dataset.readers import weight_reader
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.tables import Table
from weakly.workbench.project.classes import Label


@dataclass(frozen=True)
class Opinion:
    classes: list[str]
    multilabel: bool
    predicted: sparse.csr_array  # rows × classes: the probabilities of those that a row gets
    doubt: NDArray
    known: NDArray  # the rows of which the fit was told all
    ranking: NDArray | None  # with positives alone: the other rows, likeliest positive first
    shares: list[float]  # of the rows that get each class, weighted as the model's own are
    summary: dict[str, Any]  # the model's
    before: sparse.csr_array | None = None  # what the fit before predicted

    @classmethod
    def of(
        cls, model: WeakClassifier | WeakMultiLabelClassifier, table: Table, weight: str | None
    ) -> Self:
        weights = None
        if weight:
            weights = np.concatenate(list(table.blocks.map(weight_reader(weight, table))))
        classes = model.predictor_.classes
        proba = model.predict_proba(table)[:, np.argsort(model.classes_)]
        if isinstance(model, WeakMultiLabelClassifier):
            gets, ranking = model.predictor_.decide(proba), None
            doubts = doubt_of_each(proba, model.predictor_.thresholds).max(axis=1)
            members = model.fit_summary_.members
        else:
            decision, ranking = model.predictor_.decision, model.ranking_
            gets = decision(proba)[:, None] == np.arange(len(classes))
            doubts, members = doubt(proba * decision.weights), [model.fit_summary_]
        return cls(
            [str(each) for each in classes.tolist()],
            isinstance(model, WeakMultiLabelClassifier),
            sparse.csr_array((proba[gets], gets.nonzero()), gets.shape),
            doubts,
            reduce(np.intersect1d, (each.known.places for each in members)),
            ranking,
            np.average(gets, axis=0, weights=weights).tolist(),
            model.summary(),
        )

    def after(self, last: Self | None) -> Self:
        is_alike = last and (last.classes, last.multilabel) == (self.classes, self.multilabel)
        return replace(self, before=last.predicted) if last and is_alike else self

    def guess_on(self, row: int) -> dict[str, Any]:
        proba = self.predicted.data[slice(*self.predicted.indptr[row : row + 2])].tolist()
        return {
            "guess": self._label(self.predicted, row),
            "probability": proba if self.multilabel else proba[0],
            "was": self._label(self.before, row) if self.changed[row] else None,
        }

    def gets(self, name: str) -> NDArray:
        return self.predicted @ np.array([each == name for each in self.classes], float) > 0

    @cached_property
    def changed(self) -> NDArray:
        before = self.predicted if self.before is None else self.before
        return ((self.predicted > 0) != (before > 0)).sum(axis=1) > 0

    @cached_property
    def moves(self) -> list[tuple[Label, Label, int]]:
        """The changed rows by their old and new classes, the commonest first."""
        rows = np.flatnonzero(self.changed).tolist()
        pairs = [(_codes(self.before, row), _codes(self.predicted, row)) for row in rows]
        return [(self._named(a), self._named(b), n) for (a, b), n in Counter(pairs).most_common()]

    def _label(self, predicted: Any, row: int) -> Label:
        return self._named(_codes(predicted, row))

    def _named(self, codes: tuple[int, ...]) -> Label:
        names = [self.classes[code] for code in codes]
        return names if self.multilabel else names[0]


def _codes(predicted: Any, row: int) -> tuple[int, ...]:
    return tuple(predicted.indices[predicted.indptr[row] : predicted.indptr[row + 1]].tolist())
