"""Why a model says what it does about one row."""

from collections.abc import Sequence
from typing import Any, TypedDict, overload

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from weakly.advice.examples import excerpts
from weakly.advice.model import FittedModel, FittedMultiLabel, check_no_votes, is_multilabel
from weakly.base.errors import WeaklyError, with_warnings
from weakly.base.names import YES, class_code
from weakly.classifier import WeakClassifier
from weakly.dataset.rows import Rows
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.predictor.contributions import unit
from weakly.predictor.reasons import FOR_YES, Contribution, Explained, against_rivals, explained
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


# Why a row has one class, or lacks it. The score is for having it.
ClassExplanation = TypedDict(
    "ClassExplanation",
    {
        "class": Any,
        "predicted": bool,
        "probability": float,
        "threshold": float,
        "votes": list[Vote] | None,
        "label_model": float | None,
        "unit": str,
        "score": float,
        "base": float,
        "linear": bool,
        "features": list[Contribution],
    },
)


class MultiLabelExplanation(TypedDict):
    multilabel: bool
    index: int
    text: str
    predicted: list[Any]
    probabilities: dict[Any, float]
    per_class: list[ClassExplanation]
    nearest: list[Neighbour]
    warnings: list[str]


@overload
def explain(model: WeakClassifier, X: Any, index: int = 0, *, votes: Any = None) -> Explanation: ...


@overload
def explain(
    model: WeakMultiLabelClassifier, X: Any, index: int = 0, *, pos_label: Any = None
) -> MultiLabelExplanation: ...


@with_warnings
def explain(model: Any, X: Any, index: int = 0, *, votes: Any = None, pos_label: Any = None) -> Any:
    """Give the votes on one row, and the features that moved the classifier there.

    Parameters
    ----------
    model : WeakClassifier or WeakMultiLabelClassifier
        Fitted.
    X : table
        A data frame or a path.
    index : int
        The row, from 0.
    votes : Votes, optional
        On the rows of `X`, for a model that was fitted with `votes`.
    pos_label : class, optional
        With several labels a row, the one class to explain, whether or not the row gets it.

    Returns
    -------
    dict
        Plain data, with the keys that docs/advice.md lists. `base` and the features' amounts add
        up to `score`, which favours `predicted` over `rival`. With several labels a row they do
        so in `per_class`, for each class that the row gets and for the nearest miss.
    """
    if is_multilabel(model):
        check_no_votes(votes)
        return _of_several(FittedMultiLabel.of(model), X, index, pos_label)
    if pos_label is not None:
        raise WeaklyError("Explaining by pos_label (--pos-label) is for several labels a row.")
    return _of_one(FittedModel.of(model), X, index, votes)


def _of_one(fitted: FittedModel, X: Any, index: int, votes: Any) -> Explanation:
    predictor, classes = fitted.predictor, fitted.classes
    table, decision = predictor.encoder.open(X), predictor.decision
    block = _block_at(fitted, table, index)
    rows = fitted.row_maker(table, votes)(block)
    rows = rows.take(rows.place == index)
    x, proba = predictor.score(rows.features)
    predicted = int(decision(proba)[0])
    contrast = against_rivals(predictor, proba, np.array([predicted]))[0]
    base, features, is_linear = _explained(fitted, rows, x, contrast)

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
        nearest=_nearest(fitted, x, fitted.summary.centroids),
        unit=unit(predictor),
        score=base + sum(each["amount"] for each in features),
        base=base,
        linear=is_linear,
        features=features,
        warnings=[],
    )


def _of_several(
    fitted: FittedMultiLabel, X: Any, index: int, pos_label: Any
) -> MultiLabelExplanation:
    predictor, classes, table = fitted.predictor, fitted.classes, fitted.predictor.encoder.open(X)
    block = _block_at(fitted, table, index)
    rows = fitted.row_maker(table)(block)
    rows = rows.take(rows.place == index)
    x, (proba,) = predictor.score(rows.features)
    (is_given,) = predictor.decide(proba[None])
    given = [code for code in np.argsort(-proba, kind="stable").tolist() if is_given[code]]
    leads = logit(proba.clip(1e-12, 1 - 1e-12)) - logit(predictor.thresholds)
    missed = [code for code in np.argsort(-leads, kind="stable").tolist() if not is_given[code]]
    codes = given + missed[:1] if pos_label is None else [class_code(pos_label, classes)]

    def of_class(code: int) -> ClassExplanation:
        member, name = fitted.member(code), classes[code]
        base, features, is_linear = _explained(member, rows, x, FOR_YES)
        votes, by_votes = _votes_on(name, member, rows.of_class(code, member.classes).votes)
        return {
            "class": name,
            "predicted": code in given,
            "probability": float(proba[code]),
            "threshold": member.predictor.decision.threshold,
            "votes": votes,
            "label_model": by_votes,
            "unit": unit(member.predictor),
            "score": base + sum(each["amount"] for each in features),
            "base": base,
            "linear": is_linear,
            "features": features,
        }

    centroids = [m.centroids[YES] for m in fitted.summary.members if m.centroids is not None]
    return MultiLabelExplanation(
        multilabel=True,
        index=int(index),
        text=excerpts(rows.features)[0]["text"],
        predicted=[classes[code] for code in given],
        probabilities=dict(zip(classes, proba.tolist(), strict=True)),
        per_class=[*map(of_class, codes)],
        nearest=_nearest(
            fitted, x, np.array(centroids) if len(centroids) == len(classes) else None
        ),
        warnings=[],
    )


def _votes_on(
    name: Any, member: FittedModel, votes: Votes | None
) -> tuple[list[Vote] | None, float | None]:
    """A row's votes on one class under its plain name, and its probability by them alone."""
    if votes is None or not votes.covered.any():
        return None if votes is None else [], None
    model, said = (
        member.summary.label_model,
        dict(zip(member.classes, (f"not {name}", name), strict=True)),
    )
    cast = [each | {"vote": said[each["vote"]]} for each in _cast(model, votes)]
    return cast, None if model is None else float(model.predict_proba(votes)[0, YES])


def _explained(model: FittedModel, rows: Rows, x: Any, contrast: NDArray) -> Explained:
    # A user's own features are taken as they are, from zero.
    profile = model.summary.profile if model.predictor.encoder.spans else None
    return explained(model.predictor, profile, rows.features, x, contrast)


def _block_at(model: FittedModel | FittedMultiLabel, table: Table, index: int) -> Block:
    """The row alone, unless a rule such as `x > x.mean()` needs the others."""
    if not isinstance(index, int | np.integer) or not 0 <= index < table.height:
        raise WeaklyError(f"There is no such row: {table.name} has {table.height:,}.")
    block = next(each for each in table.blocks if index < each.start + each.frame.height)
    if model.rules and not all(voter.row_by_row for voter in model.rules.voters.values()):
        return block
    return Block(block.frame.slice(index - block.start, 1), index)


def _nearest(
    model: FittedModel | FittedMultiLabel, x: Any, centroids: NDArray | None
) -> list[Neighbour]:
    """The descriptions nearest the row in meaning, then the classes' centroids."""
    encoder = model.predictor.encoder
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
