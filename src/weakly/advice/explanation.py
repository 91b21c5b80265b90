"""Why a model says what it does about one row."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.advice import influence
from weakly.advice.examples import excerpts
from weakly.advice.model import FittedModel
from weakly.classifier import WeakClassifier
from weakly.errors import WeaklyError, collected_warnings
from weakly.tables import Block, Table
from weakly.votes import Votes

_NEAREST = 3


class Vote(TypedDict):
    rule: str
    vote: Any
    probability: float | None  # if the voter gave one
    weight: float | None  # None if the label model can't say


class Contribution(TypedDict):
    column: str | None
    name: str
    amount: float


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
    with collected_warnings() as warnings:
        result = explanation(FittedModel.of(model), X, index, votes)
    result["warnings"] = warnings
    return result


def explanation(model: FittedModel, X: Any, index: int, votes: Any = None) -> Explanation:
    predictor, classes = model.predictor, model.classes
    table, decision = predictor.encoder.open(X), predictor.decision
    if not isinstance(index, int | np.integer) or not 0 <= index < table.height:
        raise WeaklyError(f"There is no such row: {table.name} has {table.height:,}.")
    rows = model.row_maker(table, votes)(_block_at(model, table, index))
    rows = rows.take(rows.place == index)
    x = predictor.encoder(rows.features)
    proba = predictor.probabilities(x)
    predicted = int(decision(proba)[0])
    rival = np.where(np.arange(len(classes)) == predicted, -1, proba[0] * decision.weights).argmax()
    contrast = np.zeros(len(classes))
    contrast[[predicted, rival]] = 1, -1
    parts = influence.parts(model, x, contrast)
    names = influence.feature_names(model, rows.features, x.shape[1])
    features = [
        Contribution(column=names[j][0], name=names[j][1], amount=amount)
        for j, amount in zip(parts.features, parts.amounts.tolist(), strict=True)
    ]

    def by_class(values: NDArray) -> dict[Any, float]:
        return dict(zip(classes, np.ravel(values).tolist(), strict=True))

    label_model = model.summary.label_model
    return Explanation(
        index=int(index),
        text=excerpts(rows.features)[0]["text"],
        predicted=classes[predicted],
        rival=classes[rival],
        probabilities=by_class(proba),
        threshold=decision.threshold_for(predicted),
        decision_weights=by_class(decision.weights),
        min_confidence=decision.min_confidence,
        decided=bool(decision.decided(proba)[0]),
        votes=None if rows.votes is None else _cast(label_model, rows.votes),
        label_model=None if rows.votes is None else by_class(label_model.predict_proba(rows.votes)),
        nearest=[],
        unit=influence.unit(model),
        score=parts.base + float(parts.amounts.sum()),
        base=parts.base,
        linear=parts.linear,
        features=sorted(features, key=lambda each: -abs(each["amount"])),
        warnings=[],
    )


def _block_at(model: FittedModel, table: Table, index: int) -> Block:
    """The row alone, unless a rule such as `x > x.mean()` needs the others."""
    block = next(each for each in table.blocks if index < each.start + each.frame.height)
    if model.rules and not all(voter.row_by_row for voter in model.rules.voters.values()):
        return block
    return Block(block.frame.slice(index - block.start, 1), index)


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
