"""What `WeakClassifier` and `WeakMultiLabelClassifier` share."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from weakly import model_file
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.export import Export, export
from weakly.features.table_encoder import feature_names
from weakly.pages import notebook
from weakly.predictor.drift.check import check_drift
from weakly.predictor.multilabel import MultiLabelPredictor
from weakly.predictor.table import predictions
from weakly.rules import Rules
from weakly.tables import Table, check_output


def from_fit(path: str) -> Any:
    """A read-only attribute that is found in the result of the fit."""
    return property(attrgetter(path))


class TableClassifier(ClassifierMixin, BaseEstimator):
    rules: Rules | None
    embeddings: bool | StrPath
    warm_start: bool
    predictor_: Any
    fit_summary_: Any

    classes_ = from_fit("predictor_.classes")
    transformer_ = from_fit("predictor_.encoder.transformer")
    columns_ = from_fit("predictor_.encoder.treatments")
    class_balance_ = from_fit("fit_summary_.shares.value")
    class_balance_interval_ = from_fit("fit_summary_.shares.interval")
    skipped_ = from_fit("fit_summary_.skipped")
    warnings_ = from_fit("fit_summary_.warnings")

    def _fit_by(self, fit: Callable[[Any], tuple[Any, Any, Rules | None, Any]]) -> Self:
        """`fit` takes the checkpoint of the last fit, if there is one to start from."""
        last = getattr(self, "_checkpoint", None) if self.warm_start else None
        self.predictor_, self.fit_summary_, ran, checkpoint = fit(last)
        self._rules_run = self.rules, ran
        self._checkpoint = checkpoint if self.warm_start else None
        return self

    def _open(self, X: Any, client: Any = None) -> Table:
        return self.predictor_.encoder.open(X, client, type(self).__name__)

    def predict_proba(self, X: Any) -> NDArray:
        """The probability of each class, rows × `classes_`."""
        check_is_fitted(self)
        predictor, table = self.predictor_, self._open(X)
        predictor.encoder.warn_if_slow(table)
        view = predictor.encoder.view(table)
        proba = np.concatenate(list(table.blocks.map(lambda b: predictor.score(view(b.frame))[1])))
        check_drift(predictor, self.fit_summary_, table, proba)
        return proba

    def predict_table(
        self,
        X: Any,
        *,
        top: int | None = None,
        reasons: int = 0,
        pos_label: Any = None,
        skip_known: bool = False,
    ) -> pl.DataFrame:
        """Give the columns of `X`, then `predicted` and one `p_<class>` each.

        With several labels a row, `predicted` is a list of classes, the likeliest first.

        Parameters
        ----------
        X : table or path
            The rows to classify.
        top : int, optional
            Give only this many rows, those likeliest to be `pos_label`, the best first.
        reasons : int, default 0
            Add this many of the columns or words that most favour each row's class.
        pos_label : class, optional
            The class that `top` ranks by. With one label a row, that of `with_decision` if unset.
        skip_known : bool, default False
            With `top`, pass over the rows whose class the fit was given.

        Returns
        -------
        polars.DataFrame
            The reasons are in `reason_1`, `reason_2` and so on. With several labels a row they are
            a list in `reasons_<class>`, on the rows that get it: with `top`, for `pos_label` alone.
        """
        check_is_fitted(self)
        fitted, table = (self.predictor_, self.fit_summary_), self._open(X)
        return predictions(*fitted, table, top, reasons, pos_label, skip_known).collect()

    def write_predictions(
        self, X: Any, path: StrPath, *, client: Any = None, **options: Any
    ) -> None:
        """Write what `predict_table(X, **options)` gives to a file, a block at a time."""
        check_is_fitted(self)
        table = self._open(X, client)
        check_output(path, table.files)
        predictions(self.predictor_, self.fit_summary_, table, **options).write(path)

    def save(self, path: StrPath) -> None:
        """Write the model to one file, all or nothing. Rules written in Python are left out."""
        check_is_fitted(self)
        saved = copy(self).set_params(rules=self.fitted_rules, embeddings=bool(self.embeddings))
        model_file.write(path, saved)

    def export(self, path: StrPath) -> Export:
        """Write the model as ONNX or SQL, which runs without this library.

        The calibration and the decision are inside. The export is first run on made-up rows, and
        nothing is written if it differs from the model. See docs/export.md.

        Parameters
        ----------
        path : str or path
            Its suffix picks the format: `.onnx`, which needs the `export` extra, or `.sql`.

        Returns
        -------
        dict
            The `files` written, and of the check its runtime (`checked_with`), its `checked_rows`
            and the `largest_difference` in a probability.
        """
        check_is_fitted(self)
        predictor = self.predictor_
        if isinstance(predictor, MultiLabelPredictor):  # in the order of `classes_`
            order = list(map(predictor.classes.tolist().index, self.classes_.tolist()))
            heads = [predictor.heads[code] for code in order]
            predictor = replace(predictor, classes=predictor.classes[order], heads=heads)
        return export(predictor, path)

    def get_feature_names_out(self, input_features: Any = None, *, X: Any = None) -> NDArray:
        """Name the features that the end model reads, in the order of a linear one's `coef_`.

        Parameters
        ----------
        input_features : None
            Ignored: the names come from the fitted table. It is here for scikit-learn.
        X : table or path, optional
            Rows to spell the terms of text from, as the model keeps only their hashes. A term is
            then named `text: prize`. One that is not in `X` has its number, as in `text[17]`.

        Returns
        -------
        ndarray of str
            One name for each feature, and no two alike.
        """
        check_is_fitted(self)
        encoder = self.predictor_.encoder
        typed = pl.DataFrame(schema=dict.fromkeys(encoder.kinds, pl.String))
        if X is not None:
            view = encoder.view(table := self._open(X))
            typed = pl.concat(view(block.frame) for block in table.blocks)
        if (described := encoder.describe(typed)) is None:
            raise WeaklyError("The model's `transformer` gives its features no names.")
        widths = [(span.column, span.kind, span.stop - span.start) for span in encoder.spans]
        return feature_names([name for _, name in described], widths)

    @property
    def fitted_rules(self) -> Rules | None:
        """`rules` as the fit ran them, with their prompts' replies, unless set anew since."""
        given, ran = getattr(self, "_rules_run", (None, None))
        return ran if given is self.rules else self.rules

    @property
    def n_features_in_(self) -> int:
        return len(self.predictor_.encoder.input_columns)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def _html_repr(self) -> str:
        """What scikit-learn has a notebook show."""
        if not self.__sklearn_is_fitted__():
            return super()._html_repr()
        return notebook.of_classifier(type(self).__name__, self.summary())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.rules is None
        return tags
