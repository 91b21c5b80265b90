"""Why a model says what it does about one row."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.advice.examples import excerpts
from weakly.advice.model import FittedModel
from weakly.base.errors import WeaklyError, with_warnings
from weakly.classifier import WeakClassifier
from weakly.predictor.contributions import unit
from weakly.predictor.reasons import Contribution, against_rivals, explained
from weakly.tables import Block, Table
from weakly.votes import Votes

_NEAREST = 3


class Vote(TypedDict):
    rule: str
    vote: Any
    probability: float | None  # if the voter gave one
    weight: float | None  # None if the label model can't say


Neighbour = TypedDict("Neighbour", {"class": Any, "description": str | None, "similarity": float})


class Explanation(TypedDict):
    index: int
    text: str
    predicted: Any
    rival: Any
    probabilities: dict[Any, float]
    threshold: float | None
    decision_weights: dict[Any, float]
    min_confidence: float
    decided: bool
    votes: list[Vote] | None
    label_model: dict[Any, float] | None
    nearest: list[Neighbour]
    unit: str
    score: float
    base: float
    linear: bool
    features: list[Contribution]
    warnings: list[str]


@with_warnings
def explain(model: WeakClassifier, X: Any, index: int = 0, *, votes: Any = None) -> Explanation:
    """Give the votes on one row, and the features that moved the classifier there.

    Parameters
    ----------
    model : WeakClassifier
        Fitted.
    X : table
        A data frame or a path.
    index : int
        The row, from 0.
    votes : Votes, optional
        On the rows of `X`, for a model that was fitted with `votes`.

    Returns
    -------
    dict
        Plain data, with the keys that docs/advice.md lists. `base` and the features' amounts add
        up to `score`, which favours `predicted` over `rival`.
    """
    fitted = FittedModel.of(model)
    predictor, classes = fitted.predictor, fitted.classes
    table, decision = predictor.encoder.open(X), predictor.decision
    if not isinstance(index, int | np.integer) or not 0 <= index < table.height:
        raise WeaklyError(f"There is no such row: {table.name} has {table.height:,}.")
    rows = fitted.row_maker(table, votes)(_block_at(fitted, table, index))
    rows = rows.take(rows.place == index)
    x, proba = predictor.score(rows.features)
    predicted = int(decision(proba)[0])
    contrast = against_rivals(predictor, proba, np.array([predicted]))[0]
    # A user's own features are taken as they are, from zero.
    profile = fitted.summary.profile if predictor.encoder.spans else None
    base, features, is_linear = explained(predictor, profile, rows.features, x, contrast)

    def by_class(values: NDArray) -> dict[Any, float]:
        return dict(zip(classes, np.ravel(values).tolist(), strict=True))

    label_model = fitted.summary.label_model
    return Explanation(
        index=int(index),
        text=excerpts(rows.features)[0]["text"],
        predicted=classes[predicted],
        rival=classes[contrast.argmin()],
        probabilities=by_class(proba),
        threshold=decision.threshold_for(predicted),
        decision_weights=by_class(decision.weights),
        min_confidence=decision.min_confidence,
        decided=bool(decision.decided(proba)[0]),
        votes=None if rows.votes is None else _cast(label_model, rows.votes),
        label_model=None if rows.votes is None else by_class(label_model.predict_proba(rows.votes)),
        nearest=_nearest(fitted, x),
        unit=unit(predictor),
        score=base + sum(each["amount"] for each in features),
        base=base,
        linear=is_linear,
        features=features,
        warnings=[],
    )


def _block_at(model: FittedModel, table: Table, index: int) -> Block:
    """The row alone, unless a rule such as `x > x.mean()` needs the others."""
    block = next(each for each in table.blocks if index < each.start + each.frame.height)
    if model.rules and not all(voter.row_by_row for voter in model.rules.voters.values()):
        return block
    return Block(block.frame.slice(index - block.start, 1), index)


def _nearest(model: FittedModel, x: Any) -> list[Neighbour]:
    """The descriptions nearest the row in meaning, then the classes' centroids."""
    encoder, centroids = model.predictor.encoder, getattr(model.summary, "centroids", None)
    vectors = encoder.text_vectors(x)
    if encoder.embedder is None or vectors is None or not vectors.any():
        return []

    def nearest(named: Sequence[tuple[Any, str | None]], among: NDArray) -> list[Neighbour]:
        cosines = among @ vectors[0]
        return [
            {"class": named[at][0], "description": named[at][1], "similarity": float(cosines[at])}
            for at in np.argsort(-cosines, kind="stable")[:_NEAREST]
        ]

    found, descriptions = [], {} if model.rules is None else model.rules.descriptions
    if described := [(name, text) for name, texts in descriptions.items() for text in texts]:
        found += nearest(described, encoder.embedder([text for _, text in described]))
    if centroids is not None:
        found += nearest([(name, None) for name in model.classes], centroids)
    return found


def _cast(label_model: Any, votes: Votes) -> list[Vote]:
    """A vote's weight is what it adds to its side, less what it adds to an average other class."""
    schema, cast = votes.schema, []
    added = label_model.explain(votes) if hasattr(label_model, "explain") else {}
    for column in np.sort(votes.matrix.indices):
        name, label = schema.names[schema.rule[column]], schema.label[column]
        vote, weight = schema.classes[label], None
        if name in added:
            lead = added[name][label] - np.delete(added[name], label).mean()
            weight = float(schema.sign[column] * lead)
        stated = float(votes.strengths[0, column]) if votes.has_probabilities else 1
        cast.append(
            Vote(
                rule=name,
                vote=f"not {vote}" if schema.against[column] else vote,
                probability=stated if stated < 1 else None,
                weight=weight,
            )
        )
    return cast
