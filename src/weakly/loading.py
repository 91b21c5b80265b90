"""Opening a model file as a classifier."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from weakly import model_file
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.classifier import WeakClassifier
from weakly.embeddings import DEFAULT_NAME, load_embedder
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.rules import Rules


def load(
    path: StrPath,
    *,
    rules: Rules | None = None,
    trusted: Collection[str] = (),
    embeddings: bool | StrPath | None = None,
) -> WeakClassifier | Any:  # a plain union would make every caller test which it got
    """Open a model file. No code in it is run.

    Parameters
    ----------
    path : str or path
        A file written by a model's `save` or `weakly fit`.
    rules : Rules, optional
        Rules written in Python, which the file can't hold. Only advice on rules needs them.
    trusted : collection of str, optional
        The types, named in the error, that a user's own estimator is allowed to load.
    embeddings : True, str or path, optional
        The name or folder of the fit's embedding model, unless that is the default or
        "multilingual". Either that or True opens the model now, and fails if it is missing.
        A fast model needs it only to be fitted again, or to run a `similar_to` rule.

    Returns
    -------
    WeakClassifier or WeakMultiLabelClassifier
        The fitted model.
    """
    model = model_file.read(path, trusted, _try_out)
    if rules is not None:
        model.rules = rules
    _attach_embedder(model, embeddings)
    return model


def _attach_embedder(model: Any, given: bool | StrPath | None) -> None:
    """Have the features, the rules and any refit use the embedding model of the fit."""
    encoder, teacher = model.predictor_.encoder, model.fit_summary_.teacher
    embedder, is_named = encoder.embedder, given and given is not True
    if teacher is not None:  # no prediction needs it, so True opens nothing
        embedder = teacher.embedder.opened(given) if is_named else teacher.embedder
    elif given and embedder is not None:
        embedder = embedder.opened(given)
        model.predictor_ = replace(model.predictor_, encoder=encoder.using(embedder))
    elif given and model.rules is not None and model.rules.needs_embeddings:
        embedder = load_embedder(given)
    if embedder is not None:
        model.embeddings = given if is_named else embedder.name == DEFAULT_NAME or embedder
        model.rules = None if model.rules is None else model.rules.using(embedder)


def _try_out(model: Any) -> None:
    """Fail while loading, not later, if the parts of a model don't fit together."""
    if not isinstance(model, WeakClassifier | WeakMultiLabelClassifier):
        raise WeaklyError("it holds no WeakClassifier.")
    check_is_fitted(model)
    if isinstance(model, WeakMultiLabelClassifier) and not model.predictor_.matches(
        model.fit_summary_
    ):
        raise ValueError("its parts don't match its classes")
    if model.transformer is None:
        blank = pl.DataFrame({name: [None] for name in model.predictor_.encoder.kinds})
        proba = model.predict_proba(blank)
        if proba.shape != (1, len(model.classes_)) or not np.isfinite(proba).all():
            raise ValueError("its parts don't fit together")
        model.predict(blank)
