"""The whole job: from a raw table, with rules, positives or labels, to a classifier."""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.dataset.known import Arguments
from weakly.dataset.labels.classes import Numbering, label_codes, labels_reader
from weakly.estimator import TableClassifier, from_fit
from weakly.predictor.cuts import choice
from weakly.predictor.cuts.scores import scores_of_fit, scores_of_table
from weakly.predictor.periods import check_later
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary, describe
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.training.fit import fit


@stored("WeakClassifier", predictor="predictor_", fit_summary="fit_summary_")
class WeakClassifier(TableClassifier):
    """A classifier for a raw table, from any mix of rules, known positives and true labels.

    It predicts from the features alone. docs/api.md lists the fitted attributes.

    Parameters
    ----------
    rules : Rules, optional
        The rules to apply to the table, and the descriptions of the classes.
    features, ignore : list of str, optional
        The columns to learn from, or those not to. By default all that can help.
    transformer : transformer or "passthrough", optional
        In place of the built-in encoding.
    embeddings : bool, str or path, default=False
        Add the meaning of the text to the features: True for English, "multilingual", or a model's
        name or folder. Descriptions and `similar_to` in the rules turn it on.
    label_model : estimator, optional
        In place of `LabelModel()`. Its `class_balance`, if given, holds for the classifier.
    end_model : estimator, optional
        One of the end models, or any scikit-learn classifier or regressor. It learns the soft
        labels as they are, and is not calibrated.
    classes : list, optional
        The classes, where no rules or votes name them.
    pos_label : str or int, optional
        The class of the known positives. It is 1 for classes 0 and 1.
    id_column : str, optional
        Says which rows of a table of positives or negatives are also rows of `X`.
    time_column : str, optional
        The column of dates or numbers that says when each row happened. The figures then come from
        later rows than those learnt from, and it is no feature.
    prior : float, optional
        The share of positives in `X`, if you know it.
    listed_by : list of str, optional
        The columns on which a positive's chance of being known depends. Without them, the known
        positives are taken to be a random sample of all.
    linear : bool, default=False
        Never choose trees for the default end model, so that it learns from all rows.
    fast : bool, default=False
        Embed only a sample of the texts, and make a model that predicts without the embedding
        model, hundreds of times as fast. It changes nothing on a table with no free text.
    sample_size : int, default=50_000
        The rows drawn from a larger table for the steps that need them in memory.
    random_state : int, RandomState or None, default=0
        Draws that sample, and the folds.
    warm_start : bool, default=False
        Keep the features and weights of each fit, for a quicker refit on the same table.
    """

    predictor_: Predictor
    fit_summary_: FitSummary

    end_model_ = from_fit("predictor_.end_model")
    decision_ = from_fit("predictor_.decision.choice")
    label_model_ = from_fit("fit_summary_.label_model")
    pos_label_ = from_fit("fit_summary_.pos_label")
    prior_ = from_fit("fit_summary_.prior")
    prior_interval_ = from_fit("fit_summary_.prior_interval")
    sampling_ = from_fit("fit_summary_.sampling")
    estimates_ = from_fit("fit_summary_.estimates")
    unlabeled_proba_ = from_fit("fit_summary_.unlabeled_proba")
    ranking_ = from_fit("fit_summary_.ranking")

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        features: Any = None,
        ignore: Any = None,
        transformer: Any = None,
        embeddings: bool | StrPath = False,
        label_model: Any = None,
        end_model: Any = None,
        classes: Any = None,
        pos_label: Any = None,
        id_column: str | None = None,
        time_column: str | None = None,
        prior: float | None = None,
        listed_by: Any = None,
        linear: bool = False,
        fast: bool = False,
        sample_size: int = 50_000,
        random_state: Any = 0,
        warm_start: bool = False,
    ) -> None:
        self.rules = rules
        self.features = features
        self.ignore = ignore
        self.transformer = transformer
        self.embeddings = embeddings
        self.label_model = label_model
        self.end_model = end_model
        self.classes = classes
        self.pos_label = pos_label
        self.id_column = id_column
        self.time_column = time_column
        self.prior = prior
        self.listed_by = listed_by
        self.linear = linear
        self.fast = fast
        self.sample_size = sample_size
        self.random_state = random_state
        self.warm_start = warm_start

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        votes: Any = None,
        positives: Any = None,
        negatives: Any = None,
        answers: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        client: Any = None,
    ) -> Self:
        """Learn from a table and whatever is known of its rows.

        Any argument that has one value a row may also be the name of a column of `X`.

        Parameters
        ----------
        X : table
            A pandas, Polars or Arrow table, a `LazyFrame`, or a path or glob.
        y : array-like, optional
            True labels of a random sample of rows, null elsewhere.
        votes : Votes, optional
            Votes on the rows of `X` that were made elsewhere, in place of `rules`.
        positives, negatives : array-like or table, optional
            Rows known to be of class `pos_label`, or not to be: a mask, or a table of ids or of
            further rows.
        answers : dict or array-like, optional
            True labels of rows that were not picked at random: by row number, or as `y` is.
        groups : array-like, optional
            Rows with the same value stay in one fold. By default, `id_column`.
        sample_weight : array-like, optional
            How much each row counts, in the fit and in its estimates.
        client : distributed.Client, optional
            A Dask client, whose workers then read and hold the rows.

        Returns
        -------
        WeakClassifier
            Itself, fitted.
        """
        given = Arguments(X, y, votes, positives, negatives, answers, groups, sample_weight, client)
        return self._fit_by(partial(fit, Settings.of(self), given))

    def predict(self, X: Any) -> NDArray:
        """Each row's class, by `decision_weights_` or `with_decision`, which may leave it None."""
        proba = self.predict_proba(X)
        return self.predictor_.decision.named(proba, self.classes_)

    def with_decision(
        self,
        X: Any = None,
        y: Any = None,
        *,
        min_precision: float | None = None,
        threshold: float | None = None,
        false_positive_cost: float | None = None,
        false_negative_cost: float | None = None,
        min_confidence: float | None = None,
        pos_label: Any = None,
        skip_known: bool = False,
    ) -> Self:
        """Copy the model, and change how the copy goes from probabilities to a class.

        Parameters
        ----------
        X, y : table and labels, optional
            Rows, and true labels of a random part of them, to judge by in place of the fit's own.
        min_precision : float, optional
            Cut where this share of the rows that get `pos_label` truly have it.
        threshold : float, optional
            Cut at this probability of `pos_label`.
        false_positive_cost, false_negative_cost : float, optional
            Cut where the expected cost is least. If only one is given, the other is 1.
        min_confidence : float, optional
            Give no class to a row whose class is less likely than this.
        pos_label : class, optional
            By default the known positives' class, else 1 of 0 and 1, else the rarer of two.
        skip_known : bool, default False
            Meet `min_precision` on the rows of `X` whose class the fit was not given.

        Returns
        -------
        WeakClassifier
            Its `decision_` says what to expect, and `save` keeps the decision.
        """
        check_is_fitted(self)
        costs = false_positive_cost, false_negative_cost
        options = choice.DecisionOptions(
            min_precision, threshold, *costs, min_confidence, pos_label
        )
        model, fitted = copy(self), (self.predictor_, self.fit_summary_)
        if X is not None:
            table = self._open(X)
            labels = labels_reader(y, self.classes_.tolist(), table, self.numbering, X)
            if y is not None:
                check_later(self.fit_summary_.backtest, table)
            scores = scores_of_table(*fitted, table, labels, skip_known)
        elif y is None and not skip_known:
            scores = scores_of_fit(self.fit_summary_)
        else:
            raise WeaklyError("Labels and skip_known need their rows: pass `X` too.")
        decision = choice.choose(*fitted, options, scores)
        model.predictor_, model.fit_summary_ = choice.deciding_by(decision, *fitted)
        return model

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows whose label is known."""
        truth = label_codes(y, self.classes_.tolist(), self.numbering, X)
        weights = (truth != UNKNOWN) * (1 if sample_weight is None else np.asarray(sample_weight))
        proba, decision = self.predict_proba(X), self.predictor_.decision
        is_right = (decision(proba) == truth) & decision.decided(proba)
        return float(np.average(is_right, weights=weights))

    def summary(self) -> dict[str, Any]:
        """What the fit used and found, as plain data."""
        check_is_fitted(self)
        return describe(self.predictor_, self.fit_summary_)

    @property
    def numbering(self) -> Numbering:
        named = self.fit_summary_.pos_label
        return Numbering(self.classes, self.pos_label if named is None else named)

    @property
    def decision_weights_(self) -> NDArray:
        """`predict` gives the class whose probability times its weight is highest."""
        return self.predictor_.decision.weights

    @decision_weights_.setter
    def decision_weights_(self, weights: Any) -> None:
        fitted, decision = (self.predictor_, self.fit_summary_), self.predictor_.decision
        self.predictor_, self.fit_summary_ = choice.deciding_by(decision.weighted(weights), *fitted)

    @property
    def threshold_(self) -> float:
        """With two classes, the probability above which `predict` gives the second."""
        if len(self.classes_) != 2:
            raise AttributeError("threshold_ needs two classes. See decision_weights_.")
        return self.predictor_.decision.threshold
