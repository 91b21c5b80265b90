"""The whole job: from a raw table, with rules, positives or labels, to a classifier."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from weakly import model_file, progress
from weakly.disk import StrPath
from weakly.errors import WeaklyError, collected_warnings, warn
from weakly.features import TableEncoder
from weakly.names import UNKNOWN, class_codes
from weakly.rules import Rules
from weakly.tables import Block, Table, open_table
from weakly.tables.predictions import write_predictions
from weakly.tables.view import View
from weakly.training import checks, columns, seen, student
from weakly.training.description import describe
from weakly.training.job import Gathered, fit_teacher
from weakly.training.rows import draw, fingerprints, scrambled
from weakly.votes import Votes


class WeakClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for a raw table, from any mix of rules, known positives and true labels.

    It predicts from the features alone. docs/api.md lists the fitted attributes.

    Parameters
    ----------
    rules : The `Rules` to apply to the table.
    features, ignore : The columns to learn from, or those not to. By default all that can help.
    transformer : A scikit-learn transformer, or "passthrough", in place of the built-in encoding.
    label_model : In place of `LabelModel()`.
    end_model : One of the end models, or any scikit-learn classifier or regressor. It learns the
        soft labels as they are, and its probabilities and decisions are not adjusted.
    classes : The classes, where no rules or votes name them.
    pos_label : The class of the known positives. It is 1 for classes 0 and 1.
    id_column : Says which rows of a table of positives are also rows of `X`.
    prior : The share of positives in `X`, if you know it, when they are all there is to learn from.
    linear : Never choose trees for the default end model, so that it learns from all rows.
    sample_size : The rows drawn from a larger table for the steps that need them in memory.
    random_state : Draws that sample, and the folds.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        features: Any = None,
        ignore: Any = None,
        transformer: Any = None,
        label_model: Any = None,
        end_model: Any = None,
        classes: Any = None,
        pos_label: Any = None,
        id_column: str | None = None,
        prior: float | None = None,
        linear: bool = False,
        sample_size: int = 50_000,
        random_state: Any = 0,
    ) -> None:
        self.rules = rules
        self.features = features
        self.ignore = ignore
        self.transformer = transformer
        self.label_model = label_model
        self.end_model = end_model
        self.classes = classes
        self.pos_label = pos_label
        self.id_column = id_column
        self.prior = prior
        self.linear = linear
        self.sample_size = sample_size
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        votes: Any = None,
        positives: Any = None,
        answers: Mapping[int, Any] | None = None,
        client: Any = None,
    ) -> Self:
        """Learn from `X`: a pandas, Polars or Arrow table, a `LazyFrame`, or a path or glob.

        y : True labels, null where unknown, or the name of their column.
        votes : `Votes` on the rows of `X` that were made elsewhere, in place of `rules`.
        positives : A mask of the known positives or its column's name, or a table of further rows.
        answers : True labels, by row number, of rows that were not picked at random.
        client : A Dask `Client`, whose workers then read and hold the rows.
        """
        self._check_sources(y, votes, positives, answers)
        if votes is not None and not isinstance(votes, Votes):
            votes = Votes.from_matrix(votes, self.classes)
        with collected_warnings() as self.warnings_:
            named = [name for name in (y, positives, self.id_column) if isinstance(name, str)]
            table = open_table(
                X, [*(self.rules._columns if self.rules else ()), *named], None, client
            )
            if table.height < 2:
                raise WeaklyError(
                    f"{table.name} has {table.height} sample(s): too few rows to fit."
                )
            self.n_features_in_, self.from_pandas_ = len(table.columns), hasattr(X, "iloc")
            self.input_columns_ = table.columns
            self._fit(Gathered(self, table, y, votes, positives, answers or {}))
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """The probability of each class, rows × `classes_`."""
        table = self._open(X)
        return np.concatenate(list(table.blocks.map(self._scorer(table))))

    def predict(self, X: Any) -> NDArray:
        """For each row, the class whose probability times its `decision_weights_` is highest."""
        proba = self.predict_proba(X)
        return self.classes_[self._decide(proba)]

    def write_predictions(self, X: Any, path: StrPath, *, client: Any = None) -> None:
        """Write the columns of `X`, then `predicted` and one `p_<class>` each, block by block."""
        table = self._open(X, client)
        scorer = self._scorer(table)

        def predictions(block: Block) -> tuple[NDArray, NDArray]:
            proba = scorer(block)
            return self.classes_[self._decide(proba)], proba

        write_predictions(table, predictions, self.classes_.tolist(), path)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows whose label is known."""
        truth = class_codes(y, self.classes_.tolist(), "y (null where unknown)")
        weights = (truth != UNKNOWN) * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(self._decide(self.predict_proba(X)) == truth, weights=weights))

    def summary(self) -> dict[str, Any]:
        """What the fit used and found, as plain data."""
        check_is_fitted(self)
        return describe(self)

    def save(self, path: StrPath) -> None:
        """Write the model to one file, all or nothing. Rules written in Python are left out."""
        check_is_fitted(self)
        model_file.write(path, self)

    @property
    def threshold_(self) -> float:
        """With two classes, the probability above which `predict` gives the second."""
        if len(self.classes_) != 2:
            raise AttributeError("threshold_ needs two classes. See decision_weights_.")
        return float(self.decision_weights_[0] / self.decision_weights_.sum())

    def _check_sources(self, y: Any, votes: Any, positives: Any, answers: Any) -> None:
        if self.rules is not None and not isinstance(self.rules, Rules):
            raise WeaklyError("`rules` must be weakly.Rules, such as Rules.from_toml(path).")
        if self.rules is not None and votes is not None:
            raise WeaklyError("Give rules or votes, not both. A `votes_in` rule can read a column.")
        if not answers and all(each is None for each in (self.rules, y, votes, positives)):
            raise WeaklyError(
                "There is nothing to learn from. Without rules, votes or positives, the fit "
                "requires y to be passed, but the target y is None."
            )
        if self.prior is not None and (positives is None or self.rules or votes is not None):
            raise WeaklyError("`prior` is for positives with no rules. Rules take a class balance.")
        if not (isinstance(self.sample_size, int | np.integer) and self.sample_size >= 100):
            raise WeaklyError(f"`sample_size` must be 100 or more, not {self.sample_size!r}.")

    def _fit(self, gathered: Gathered) -> None:
        counts, positive = gathered.census, gathered.positive
        self.classes_ = np.array(gathered.classes)
        self.pos_label_ = None if positive is None else gathered.classes[positive]
        self.n_rows_, self.n_covered_, self.n_labels_, self.n_positives_ = counts
        material = self._material(gathered)
        sample, X = material.sample, material.X

        self.label_model_ = self.rule_summary_ = None
        self.flipped_ = False
        if sample.rows.votes is None and positive is not None and len(self.classes_) == 2:
            progress.begin("Learning from the positives")
            taught = student.from_positives(
                self.end_model, positive, self.prior, self.linear, material
            )
            self.flipped_ = positive == 0
        else:
            teacher, self.label_model_, self.rule_summary_ = fit_teacher(
                self.label_model, gathered, sample
            )
            progress.begin("Labelling rows")
            teacher.fit(X, sample, material.order, may_use_trees=not self.linear)
            taught = student.from_teacher(self.end_model, teacher, material)
        self.end_model_, self.correction_ = taught.model, taught.correction
        if not taught.saw_all_rows:
            warn(
                f"The end model can't learn a block at a time, so it learnt from a sample of "
                f"{self.n_sampled_:,} of {self.n_rows_:,} rows. See --sample-size and --linear."
            )
        self._keep_positives(taught, material.is_whole)

        proba = self._proba_of(X)
        self.class_balance_ = np.average(proba, axis=0, weights=sample.weight)
        # Halfway, on the log scale, between the fewest errors and equal recall for every class.
        weights = self.class_balance_.clip(1e-4) ** -0.5
        if taught.decision_weights is not None:
            weights = taught.decision_weights[:: -1 if self.flipped_ else 1]
        self.decision_weights_ = weights / weights.sum()
        if taught.positives is None:
            checks.check_predictions(self._decide(proba), gathered.classes)
        self.fitted_marks_ = seen.remember(gathered.blocks, material.encode, fingerprints(X))

    def _material(self, gathered: Gathered) -> student.Material:
        seed = int(check_random_state(self.random_state).randint(2**31))
        progress.begin("Choosing features")
        sample = draw(gathered.blocks, gathered.census, self.sample_size, seed)
        frame = sample.rows.features
        self.n_sampled_ = len(frame) if gathered.census.in_table > self.sample_size else None
        self.skipped_ = gathered.skipped
        if self.features is None:
            in_table, own = frame.filter(~sample.rows.extra), self.transformer is not None
            self.skipped_ |= columns.screen(in_table, gathered.classes, self.rules, own)
        self.skipped_ |= gathered.giveaways(
            sample.rows.features.drop(self.skipped_, strict=False), sample.rows.extra
        )
        self.kinds_ = columns.usable(frame, self.skipped_)
        self.meaningful_ = sorted(gathered.meaningful)
        pick = partial(_pick, list(self.kinds_))
        everything = gathered.blocks.map(lambda rows: pick(rows.features))
        self.transformer_ = columns.fit_transformer(
            self.transformer, pick(frame), everything, self.from_pandas_
        )
        own_words = isinstance(self.transformer_, TableEncoder)
        self.columns_ = self.transformer_.treatments if own_words else dict(self.kinds_)
        encode = self._encoder()
        X = encode(frame)
        order = np.argsort(scrambled(fingerprints(X) + np.uint64(seed)), kind="stable")
        is_whole = gathered.census.in_table <= self.sample_size
        return student.Material(gathered.blocks, encode, sample, X, order, is_whole, seed)

    def _keep_positives(self, taught: student.Student, is_whole: bool) -> None:
        for name in ("prior_", "prior_interval_", "sampling_", "estimates_"):
            setattr(self, name, getattr(taught.positives, name, None))
        self.unlabeled_proba_: NDArray | None = taught.ranked[0] if is_whole else None
        self.ranking_: NDArray | None = taught.ranked[1] if is_whole else None

    def _open(self, X: Any, client: Any = None) -> Table:
        check_is_fitted(self)
        table = open_table(X, self.kinds_, None, client)
        if isinstance(X, np.ndarray | list) and table.columns[:1] in ([], ["x0"]):
            if len(table.columns) != self.n_features_in_:
                raise WeaklyError(
                    f"X has {len(table.columns)} features, but WeakClassifier is expecting "
                    f"{self.n_features_in_} features as input."
                )
            names = dict(zip(table.columns, self.input_columns_, strict=True))
            return Table.of(table.blocks.first().frame.rename(names))
        return table

    def _view(self, table: Table) -> View:
        """Types the features of a table's blocks."""
        return table.view(self.kinds_, self.meaningful_)

    def _encoder(self) -> Callable[[pl.DataFrame], Any]:
        """Encodes typed features. It can travel to a worker without the rest of the model."""
        return partial(_encode, self.transformer_, list(self.kinds_), self.from_pandas_)

    def _scorer(self, table: Table) -> Callable[[Block], NDArray]:
        view, encode, k = self._view(table), self._encoder(), len(self.classes_)
        return lambda block: (
            self._proba_of(encode(view(block.frame))) if block.frame.height else np.empty((0, k))
        )

    def _proba_of(self, X: Any) -> NDArray:
        proba = student.probabilities(self.end_model_, self.correction_, X)
        return np.ascontiguousarray(proba[:, ::-1] if self.flipped_ else proba, dtype=float)

    def _decide(self, proba: NDArray) -> NDArray:
        return (proba * self.decision_weights_).argmax(axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_marks_")

    def _html_repr(self) -> str:
        """What scikit-learn has a notebook show."""
        from weakly.report.notebook import of_classifier

        return of_classifier(self) if self.__sklearn_is_fitted__() else super()._html_repr()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.rules is None
        return tags


def _pick(names: list[str], frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in names])


def _encode(transformer: Any, names: list[str], as_pandas: bool, frame: pl.DataFrame) -> Any:
    return columns.transform(transformer, _pick(names, frame), as_pandas)


def load(
    path: StrPath, *, rules: Rules | None = None, trusted: Collection[str] = ()
) -> WeakClassifier:
    """Open a model file. No code in it is run.

    rules : Rules written in Python, which the file can't hold. Only advice on rules needs them.
    trusted : The types, named in the error, that a user's own estimator is allowed to load.
    """
    model = model_file.read(path, trusted, _try_out)
    if rules is not None:
        model.rules = rules
    return model


def _try_out(model: Any) -> None:
    """Fail while loading, not later, if the parts of a model don't fit together."""
    if not isinstance(model, WeakClassifier):
        raise WeaklyError("it holds no WeakClassifier.")
    check_is_fitted(model)
    if model.transformer is None:
        blank = pl.DataFrame({name: [None] for name in model.kinds_})
        proba = model.predict_proba(blank)
        if proba.shape != (1, len(model.classes_)) or not np.isfinite(proba).all():
            raise ValueError("its parts don't fit together")
        model.predict(blank)
