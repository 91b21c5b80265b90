"""A fitted model as advice sees it, and how it reads a table's rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.classifier import WeakClassifier
from weakly.dataset.labels.classes import Numbering, labels_reader
from weakly.dataset.labels.sets import as_label_sets
from weakly.dataset.readers import RowMaker
from weakly.features import Encoder
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary
from weakly.rules import Rules
from weakly.tables import Reader, Table, by_position, matching
from weakly.votes import Votes


class FittedModel(NamedTuple):
    """All that advice uses of a `WeakClassifier`."""

    predictor: Predictor
    summary: FitSummary
    rules: Rules | None
    id_column: str | None
    numbering: Numbering

    @classmethod
    def of(cls, model: Any) -> "FittedModel":
        if isinstance(model, cls):
            return model
        if isinstance(model, WeakMultiLabelClassifier):
            raise WeaklyError("This needs a model with one label a row, not a multi-label one.")
        if not isinstance(model, WeakClassifier):
            raise WeaklyError(f"Advice needs a fitted WeakClassifier, not {type(model).__name__}.")
        check_is_fitted(model)
        return cls(
            model.predictor_,
            model.fit_summary_,
            model.fitted_rules,
            model.id_column,
            model.numbering,
        )

    @property
    def classes(self) -> list[Any]:
        return self.predictor.classes.tolist()

    @property
    def rule_names(self) -> list[str]:
        """Of the rules or voters in the fit."""
        return [each["rule"] for each in self.summary.rules or ()]

    @property
    def members(self) -> list["FittedModel"]:
        """The models with one label a row that it consists of."""
        return [self]

    def labels_reader(self, y: Any, table: Table, X: Any = None) -> Reader | None:
        return labels_reader(y, self.classes, table, self.numbering, X)

    def row_maker(
        self, table: Table, votes: Any, labels: Reader | None = None, listed: Reader | None = None
    ) -> RowMaker:
        """Reads a block's features, and its votes, labels and known positives if there are any."""
        readers = {"votes": self._votes_reader(table, votes), "y": labels, "listed": listed}
        return RowMaker(self.predictor.encoder.view(table), readers, self.classes)

    def propensity_reader(self, table: Table) -> Reader:
        """Reads each row's chance of being listed if it is positive, or 1 if all have the same."""
        encoder, propensity = self.predictor.encoder, self.summary.propensity
        if propensity is None:
            return lambda block: np.ones(block.frame.height)
        if lacking := [name for name in propensity.columns if not matching(name, table.columns)]:
            warn(f"{table.name} lacks {quoted(lacking)}, so its list is taken to be a random one.")
            return lambda block: np.ones(block.frame.height)
        kinds = {each.column: each.kind for each in propensity.segments}
        view = table.view(kinds, encoder.not_missing, encoder.conventions)
        return lambda block: propensity(view(block.frame))

    def _votes_reader(self, table: Table, votes: Any) -> Reader | None:
        if self.summary.label_model is None or not self.rule_names:
            if votes is not None:
                raise WeaklyError(
                    "The model was fitted with no rules or votes, so it can't use any."
                )
            return None
        if votes is not None:
            if not isinstance(votes, Votes):
                classes = getattr(self.summary.label_model, "schema_", self).classes
                votes = Votes.from_matrix(votes, classes, names=self.rule_names)
            return by_position(votes, table, "`votes`")
        return _rules_reader(self.rules, self.predictor.encoder, table)


class FittedMultiLabel(NamedTuple):
    """All that advice uses of a `WeakMultiLabelClassifier`."""

    predictor: MultiLabelPredictor
    summary: MultiLabelSummary
    rules: Rules | None
    id_column: str | None
    order: Any  # the classes as the user listed them, which an indicator matrix follows

    @classmethod
    def of(cls, model: Any) -> "FittedMultiLabel":
        if isinstance(model, cls):
            return model
        check_is_fitted(model)
        fitted = model.predictor_, model.fit_summary_, model.fitted_rules
        return cls(*fitted, model.id_column, model.classes)

    @property
    def classes(self) -> list[Any]:
        return self.predictor.classes.tolist()

    def member(self, code: int) -> FittedModel:
        """One class as yes or no. It keeps all rules, so its rows come from `Rows.of_class`."""
        fitted = self.predictor.members[code], self.summary.members[code]
        return FittedModel(*fitted, self.rules, self.id_column, Numbering(None, None))

    @property
    def members(self) -> list[FittedModel]:
        return [*map(self.member, range(len(self.classes)))]

    def labels_reader(self, y: Any, table: Table, X: Any = None) -> Reader | None:
        """Of rows × classes: 1, 0 or UNKNOWN."""
        if y is None:
            return None
        return as_label_sets(y, table, X).labels(self.classes, self.order, self.predictor.otherwise)

    def row_maker(
        self, table: Table, labels: Reader | None = None, listed: Reader | None = None
    ) -> RowMaker:
        """Reads a block's features, and its votes, labels and known positives if there are any."""
        encoder = self.predictor.encoder
        votes = _rules_reader(self.rules, encoder, table) if self.summary.rules else None
        readers = {"votes": votes, "y": labels, "listed": listed}
        return RowMaker(encoder.view(table), readers, self.classes, multilabel=True)


def is_multilabel(model: Any) -> bool:
    return isinstance(model, WeakMultiLabelClassifier | FittedMultiLabel)


def fitted_model(model: Any) -> FittedModel | FittedMultiLabel:
    return FittedMultiLabel.of(model) if is_multilabel(model) else FittedModel.of(model)


def check_no_votes(votes: Any) -> None:
    if votes is not None:
        raise WeaklyError("A multi-label model takes no `votes`. A `votes_in` rule reads a column.")


def _rules_reader(rules: Rules | None, encoder: Encoder, table: Table) -> Reader | None:
    """Of the votes of a fitted model's rules, or else None and a warning."""
    if not rules:
        warn(
            "The model holds no rules, so their votes are left out. Give the Python rules "
            "again (--rules, or `rules` in weakly.load), or pass `votes`."
        )
        return None
    try:
        return rules.using(encoder.embedder).reader(table, encoder.conventions)
    except WeaklyError as error:  # new rows often lack a column of votes
        warn(f"The rules can't read this table, so their votes are left out. {error}")
        return None
