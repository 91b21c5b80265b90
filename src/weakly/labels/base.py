"""What the label models share: their inputs, and predictions from scores that add up by vote."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.names import UNKNOWN, class_code, classes_in
from weakly.compute.blocks import Blocks
from weakly.compute.threads import threaded
from weakly.labels import constants
from weakly.labels.core.block import VoteBlock
from weakly.labels.core.scores import Scorer, as_table, chunks, softmax
from weakly.pages import notebook
from weakly.votes import Evidence, Votes, VoteSchema
from weakly.votes.checks import as_cells, checked_classes, label_list
from weakly.votes.schema import places
from weakly.votes.votes import true_codes


class VoteModel(ClassifierMixin, BaseEstimator):
    """A model in which a class's score is `intercept_` plus a weight for each vote cast."""

    schema_: VoteSchema
    class_balance_: NDArray
    intercept_: NDArray
    _reads_strengths = False

    def fit(
        self, votes: Any, y: Any = None, *, positives: Any = None, pos_label: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        votes : Votes or array-like of shape (rows, rules)
            In a matrix, a cell is a class's index and −1 abstains.
        y : array-like, optional
            True labels, null where unknown.
        positives : array-like of bool, optional
            The rows known to be of class `pos_label`, taken for a random sample of that class.
        pos_label : class, optional
            It may be left out for the classes 0 and 1, and is then 1.

        Returns
        -------
        self
            The fitted model.
        """
        if not isinstance(votes, Votes):
            votes = _from_matrix(votes, y)
        self._refuse_multilabel(votes.schema)
        block = Evidence(
            votes,
            None if y is None else true_codes(y, votes),
            None if positives is None else _listed_codes(positives, pos_label, votes),
        )
        return self.fit_blocks(Blocks.of(block))

    def fit_blocks(self, blocks: Blocks[Evidence]) -> Self:
        """Fit to rows that come in blocks."""
        blocks = blocks.keep()
        schema, n_rows, n_soft = blocks.sum(_describe) if len(blocks) else (None, 0, 0)
        if schema is None or not n_rows:
            raise WeaklyError("There are no rows to fit: the votes have 0 sample(s).")
        self._refuse_multilabel(schema)
        if n_soft and not self._reads_strengths:
            warn(
                f"{type(self).__name__} counts only the likeliest class of a vote with "
                "probabilities. Use LabelModel, which weighs them."
            )
        self.schema_ = self._with_hints(schema + schema)  # the sum merges columns that say the same
        self.classes_ = np.array(sorted(checked_classes(schema.classes)))
        self.n_features_in_ = len(schema.names)
        self._fit(blocks.map(partial(_as_rows, self.schema_)).keep(), self._sorted(self.schema_))
        return self

    def predict_proba(self, votes: Any) -> NDArray:
        """The probability of each class, rows × `classes_`."""
        votes = self._checked(votes)
        proba = np.empty((len(votes), len(self.classes_)))
        for rows, part in self._probabilities(votes):
            proba[rows] = part.T
        return proba

    def predict(self, votes: Any) -> NDArray:
        """The likeliest class of each row. A tie goes to the commoner class, then to the first."""
        votes = self._checked(votes)
        order = np.argsort(-self.class_balance_.round(9), kind="stable")
        best = np.empty(len(votes), dtype=np.intp)
        for rows, part in self._probabilities(votes):
            tied = part >= part.max(axis=0) - 1e-9  # the order of a sum must not settle a tie
            best[rows] = order[tied[order].argmax(axis=0)]
        return self.classes_[best]

    def explain(self, votes: Any) -> dict[str, NDArray]:
        """For one row: what each rule that voted adds to the score of each of `classes_`."""
        votes = self._checked(votes)
        if len(votes) != 1:
            raise WeaklyError(
                f"explain takes one row of votes, such as votes[0], not {len(votes)}."
            )
        columns = np.sort(votes.matrix.indices)
        parts = self._parts(votes, columns)
        return {votes.names[rule]: parts[at] for at, rule in enumerate(votes.schema.rule[columns])}

    def _fit(self, blocks: Blocks[VoteBlock], schema: VoteSchema) -> None:
        """Set the fitted attributes. The schema's labels index `classes_`."""
        raise NotImplementedError

    def _with_hints(self, schema: VoteSchema) -> VoteSchema:
        """With what the model's own parameters say in place of what the rules do."""
        return schema

    def _scorer(self, schema: VoteSchema) -> Scorer:
        """The fitted scores, for votes on a schema whose labels index `classes_`."""
        raise NotImplementedError

    def _columns(self, votes: Votes) -> sparse.csr_array:
        """What the scorer takes."""
        return votes.matrix

    def _to_probabilities(self, scorer: Scorer, votes: sparse.csr_array, strengths: Any) -> NDArray:
        scorer = scorer.levelled() if len(self.classes_) == 2 else scorer
        return softmax(scorer(votes, strengths))

    def _parts(self, votes: Votes, columns: NDArray) -> NDArray:
        scorer = self._scorer(votes.schema)
        return as_table(scorer.weights[columns], scorer.label[columns], len(self.classes_))

    def _probabilities(self, votes: Votes) -> Iterator[tuple[slice, NDArray]]:
        """Classes × rows, a run of rows at a time."""
        scorer = self._scorer(votes.schema)
        otherwise, unvoted = self.schema_.otherwise, None
        if otherwise is not None and scorer.uncovered is None:
            unvoted = leaning_to(self.classes_ == otherwise)[:, None]

        def of_run(run: tuple[slice, sparse.csr_array]) -> tuple[slice, NDArray]:
            rows, columns = run
            strengths = votes.strengths[rows] if votes.has_probabilities else None
            proba = self._to_probabilities(scorer, columns, strengths)
            if unvoted is not None:
                proba[:, ~votes[rows].covered] = unvoted
            return rows, proba

        return threaded(of_run, chunks(self._columns(votes), len(self.classes_)))

    def _checked(self, votes: Any) -> Votes:
        """Votes to predict from, with their labels as indices into `classes_`."""
        check_is_fitted(self)
        fitted = self.schema_
        if not isinstance(votes, Votes):
            cells = as_cells(votes)
            if cells.shape[1] != self.n_features_in_:
                raise WeaklyError(
                    f"X has {cells.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input: one column for each rule."
                )
            named = set(map(str, getattr(votes, "columns", ()))) == set(fitted.names)
            votes = Votes.from_matrix(votes, fitted.classes, names=None if named else fitted.names)
        self._refuse_multilabel(votes.schema)
        if strange := sorted(set(votes.names) - set(fitted.names)):
            message = f"The fit saw no rule {quoted(strange)}. {nearest(strange[0], fitted.names)}"
            if len(strange) == len(votes.names):
                raise WeaklyError(message)
            warn(f"{message} Until you fit again, its votes count as a typical rule's.")
        return votes.with_schema(self._sorted(votes.schema.simplified()))

    def _refuse_multilabel(self, schema: VoteSchema) -> None:
        if schema.multilabel:
            raise WeaklyError(
                f"These votes are for several labels a row, and {type(self).__name__} picks one. "
                "Use weakly.soft_labels(rules, X), which fits one for each class, or "
                "WeakMultiLabelClassifier."
            )

    def _sorted(self, schema: VoteSchema) -> VoteSchema:
        """The same columns, with labels that index `classes_`."""
        classes = self.classes_.tolist()
        label = places(schema.classes, classes)[schema.label]
        if (label < 0).any():
            name = schema.classes[schema.label[label.argmin()]]
            raise WeaklyError(f"The fit saw no class {name!r}. {nearest(name, classes)}")
        return replace(schema, classes=classes, label=label)

    def _html_repr(self) -> str:
        """What scikit-learn has a notebook show."""
        if not hasattr(self, "class_balance_"):
            return super()._html_repr()
        rules: list[dict[str, Any]] = [{"rule": name} for name in self.schema_.names]
        for key in ("precision", "accuracy", "coverage"):
            for row, value in zip(rules, getattr(self, f"{key}_", ()), strict=False):
                row[key if key == "coverage" else f"estimated_{key}"] = float(value)
        balance = dict(zip(self.classes_.tolist(), self.class_balance_.tolist(), strict=True))
        return notebook.of_label_model(type(self).__name__, rules, balance)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.target_tags.required = False
        tags.classifier_tags.poor_score = True  # on the checks' data, which are features, not votes
        return tags


def leaning_to(favoured: NDArray) -> NDArray:
    """The probabilities of a row with no vote, given a mask of the classes expected there."""
    precision = constants.PRECISION
    return np.where(favoured, precision / favoured.sum(), (1 - precision) / (~favoured).sum())


def _from_matrix(matrix: Any, y: Any) -> Votes:
    """A bare matrix names no classes: they are the numbers it and `y` hold, or else y's names."""
    votes = Votes.from_matrix(matrix)
    named = [] if y is None else classes_in(label_list(y))
    if fractions := [name for name in named if isinstance(name, float)]:
        raise WeaklyError(f"y holds continuous values such as {fractions[0]}, not classes.")
    if named and isinstance(named[0], str):
        return Votes.from_matrix(matrix, named)
    if named and isinstance(named[-1], int) and named[-1] >= len(votes.classes):
        return Votes.from_matrix(matrix, range(named[-1] + 1))
    return votes


def _listed_codes(positives: Any, pos_label: Any, votes: Votes) -> NDArray:
    mask = np.asarray(positives)
    if mask.shape != (len(votes),) or not np.isin(mask, (0, 1)).all():
        raise WeaklyError(f"positives must be a mask: true or false on each of {len(votes)} rows.")
    if pos_label is None and set(votes.classes) != {0, 1}:
        raise WeaklyError(
            f"Give the positives' class as pos_label: one of {quoted(votes.classes)}."
        )
    code = class_code(1 if pos_label is None else pos_label, votes.classes, "pos_label")
    return np.where(mask.astype(bool), code, UNKNOWN)


def _describe(block: Evidence) -> tuple[VoteSchema, int, int]:
    return block.votes.schema.simplified(), len(block.votes), int(block.votes.has_probabilities)


def _as_rows(schema: VoteSchema, block: Evidence) -> VoteBlock:
    """A block on the fit's columns, with its codes as indices into the sorted classes."""
    n_rows = len(block.votes)
    recode = np.append(places(block.votes.classes, sorted(schema.classes)), UNKNOWN)
    unknown = np.broadcast_to(UNKNOWN, n_rows)
    y, known = (unknown if codes is None else recode[codes] for codes in (block.y, block.listed))
    # A true label outranks the list.
    if block.y is not None and block.listed is not None:
        known = np.where((y == UNKNOWN) | (y == known), known, UNKNOWN)
    votes = block.votes.with_schema(block.votes.schema.simplified()).on(schema)
    return VoteBlock(
        votes.matrix,
        y if block.listed is None else np.where(y == UNKNOWN, known, y),
        known != UNKNOWN,
        np.broadcast_to(True, n_rows) if block.counted is None else block.counted,
        votes.strengths if votes.has_probabilities else None,
    )


@runtime_checkable
class BlockLabelModel(Protocol):
    """A label model that fits rows in blocks, and explains itself, as the built-in ones do."""

    def fit_blocks(self, blocks: Blocks[Evidence], /) -> Self: ...

    def explain(self, votes: Votes, /) -> dict[str, NDArray]:
        """For one row: what each rule that voted adds to each class's score."""
