"""What a fit with several labels a row makes: a yes/no model for each class, on one encoder.

Each member is an ordinary `Predictor` or `FitSummary`, whose classes are those of `no_and_yes`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.names import YES, no_and_yes
from weakly.base.storage import stored
from weakly.dataset.rows import RowCounts
from weakly.features import Encoder
from weakly.models import SoftLogisticRegression
from weakly.models.linear import linear_scores, store
from weakly.models.targets import as_pair, softmax
from weakly.predictor.drift import Profile
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import ClassShares, FitSummary, classes_given, describe
from weakly.predictor.teacher import Teacher

_BASES = "guess", "known positives", "labels", "given"  # the least sure first


@stored("MultiLabelPredictor", "classes encoder heads otherwise")
@dataclass(frozen=True)
class MultiLabelPredictor:
    classes: NDArray  # sorted
    encoder: Encoder
    heads: list[Predictor]  # the members without the encoder, which a file should hold only once
    otherwise: Any = None  # the class of rows with no other, kept here as rules may not be saved

    @classmethod
    def of(
        cls, classes: Sequence[Any], members: Sequence[Predictor], otherwise: Any = None
    ) -> Self:
        none: Any = None
        heads = [replace(each, encoder=none) for each in members]
        return cls(np.array(classes), members[0].encoder, heads, otherwise)

    @cached_property
    def members(self) -> list[Predictor]:
        return [replace(head, encoder=self.encoder) for head in self.heads]

    def probabilities(self, X: Any) -> NDArray:
        """Rows × classes, from encoded rows. A row's need not sum to 1."""
        if self._stacked is None:
            own = (head.end_model.predict_proba(X) for head in self.heads)
        else:
            own = (softmax(logits[:, None]) for logits in linear_scores(self._stacked, X).T)
        unread, pairs = self.encoder.unread(X), zip(self.heads, own, strict=True)
        return np.column_stack([head.calibrated(p, X, unread)[:, YES] for head, p in pairs])

    @cached_property
    def _stacked(self) -> SoftLogisticRegression | None:
        """The end models as one with an output for each, if that gives the very same logits."""
        models = [head.end_model for head in self.heads]
        if any(type(each) is not SoftLogisticRegression for each in models):
            return None
        if len({array.dtype for each in models for array in (each.coef_, each.intercept_)}) > 1:
            return None
        weights = np.column_stack([np.append(each.coef_, each.intercept_) for each in models])
        store(stacked := SoftLogisticRegression(), weights)
        return stacked

    def score(self, typed: pl.DataFrame) -> tuple[Any, NDArray]:
        """The rows' features and probabilities. With no rows, the features are None."""
        if not typed.height:
            return None, np.empty((0, len(self.classes)))
        return (X := self.encoder(typed)), self.probabilities(X)

    @property
    def thresholds(self) -> NDArray:
        return np.array([head.decision.threshold for head in self.heads])

    def decide(self, proba: NDArray) -> NDArray:
        """Rows × classes: True where a row gets a class."""
        decided = (h.decision(as_pair(p)) == YES for h, p in zip(self.heads, proba.T, strict=True))
        return np.column_stack([*decided])

    outcomes = decide

    def matches(self, summary: "MultiLabelSummary") -> bool:
        """Whether each class has its own head and summary, as in any file that is not damaged."""
        names = [no_and_yes(name) for name in self.classes.tolist()]
        is_named = [head.classes.tolist() for head in self.heads] == names
        return is_named and len(summary.members) == len(names)


@stored("MultiLabelSummary", "counts skipped rules columns warnings members")
@dataclass(frozen=True)
class MultiLabelSummary:
    counts: RowCounts  # of rows with a vote, a label or a listing for any class
    skipped: dict[str, str]
    rules: list[dict[str, Any]] | None  # as `Votes.summary` gives them
    columns: Profile  # of the table. The members' own profiles leave out what this one holds.
    warnings: list[str]
    members: list[FitSummary]

    @property
    def shares(self) -> ClassShares:
        """Of the rows that have each class. The basis is that of the least sure."""
        value, interval, bases = zip(*(each.shares for each in self.members), strict=True)
        basis = min(bases, key=_BASES.index)
        return ClassShares(np.array(value)[:, YES], np.array(interval)[:, YES], basis)

    @property
    def teacher(self) -> Teacher | None:
        """Its `predicted` is of the first class only."""
        return self.members[0].teacher

    @cached_property
    def table_proba(self) -> NDArray | None:
        return _of_yes([each.table_proba for each in self.members])

    @cached_property
    def profile(self) -> Profile:
        """For one check of drift for all classes. A column is idle if no class uses it."""
        own = [each.profile or self.columns for each in self.members]
        idle = [name for name in own[0].idle if all(name in each.idle for each in own)]
        return replace(self.columns, proba=_of_yes([each.proba for each in own]), idle=idle)


def _of_yes(pairs: list[Any]) -> NDArray | None:
    """Rows × classes, from each member's probabilities of the same rows, if all have them."""
    return None if any(p is None for p in pairs) else np.column_stack([p[:, YES] for p in pairs])


def describe_multilabel(
    predictor: MultiLabelPredictor, summary: MultiLabelSummary
) -> dict[str, Any]:
    classes, counts, shares = predictor.classes.tolist(), summary.counts, summary.shares
    members = list(map(describe, predictor.members, summary.members))
    return {
        "multilabel": True,
        "classes": classes,
        "rows": counts.in_table,
        "sample": members[0]["sample"],
        "covered": counts.covered,
        "labels": counts.labelled,
        "known_positives": counts.listed,
        "known_negatives": counts.negatives,
        "columns": predictor.encoder.treatments,
        "skipped": summary.skipped,
        "rules": summary.rules or [],
        "class_balance": dict(zip(classes, shares.value.tolist(), strict=True)),
        "class_balance_interval": dict(zip(classes, shares.interval.tolist(), strict=True)),
        "class_balance_basis": shares.basis,
        "per_class": [
            {
                "class": name,
                "share": share,
                "interval": ends,
                "basis": own["class_balance_basis"],
                "threshold": threshold,
                **{key: own[key] for key in ("covered", "labels", "known_positives")},
                "positives": own["positives"] and own["positives"] | {"class": name},
            }
            for name, share, ends, threshold, own in zip(
                classes,
                shares.value.tolist(),
                shares.interval.tolist(),
                predictor.thresholds.tolist(),
                members,
                strict=True,
            )
        ],
        "teacher": _of_teacher(predictor, summary),
        "warnings": summary.warnings,
    }


def _of_teacher(predictor: MultiLabelPredictor, summary: MultiLabelSummary) -> Any:
    if summary.teacher is None:
        return None
    pairs = np.array([*map(classes_given, predictor.members, summary.members)])
    ours, theirs = pairs[..., YES].transpose(1, 2, 0)
    return summary.teacher.describe(ours, theirs, predictor.classes.tolist())
