"""Why a model says what it does about one row."""

from typing import Any

import numpy as np

from weakly.advice import influence
from weakly.advice.data import FittedModel, row_maker
from weakly.advice.examples import excerpts
from weakly.classifier import WeakClassifier
from weakly.errors import WeaklyError
from weakly.tables import Block, Table
from weakly.votes import Votes


def explain(model: WeakClassifier, X: Any, index: int = 0, *, votes: Any = None) -> dict[str, Any]:
    """The votes on the row of `X` at `index`, and the features that moved the classifier there.

    `base` and the features' amounts add up to `score`, which favours `predicted` over `rival`.
    `votes` is for a model that was fitted with them. docs/advice.md lists the keys of the result.
    """
    return explanation(FittedModel.of(model), X, index, votes)


def explanation(model: FittedModel, X: Any, index: int, votes: Any = None) -> dict[str, Any]:
    table = model.predictor.encoder.open(X)
    if not isinstance(index, int | np.integer) or not 0 <= index < table.height:
        raise WeaklyError(f"There is no such row: {table.name} has {table.height:,}.")
    rows = row_maker(model, table, votes=votes)(_block_at(model, table, index))
    rows = rows.take(rows.place == index)
    x = model.predictor.encoder(rows.features)
    proba = model.predictor.probabilities(x)
    classes = model.classes
    predicted, rival = np.argsort(-proba[0] * model.predictor.decision.weights, kind="stable")[:2]
    contrast = np.zeros(len(classes))
    contrast[[predicted, rival]] = 1, -1
    parts = influence.parts(model, x, contrast)
    names = influence.feature_names(model, rows.features, x.shape[1])
    features = [
        {"column": names[j][0], "name": names[j][1], "amount": amount}
        for j, amount in zip(parts.features, parts.amounts.tolist(), strict=True)
    ]
    return {
        "index": int(index),
        "text": excerpts(rows.features)[0],
        "predicted": classes[predicted],
        "rival": classes[rival],
        "probabilities": dict(zip(classes, proba[0].tolist(), strict=True)),
        **_by_votes(model.summary.label_model, rows.votes),
        "unit": influence.unit(model),
        "score": parts.base + float(parts.amounts.sum()),
        "base": parts.base,
        "linear": parts.linear,
        "features": sorted(features, key=lambda each: -abs(each["amount"])),
    }


def _block_at(model: FittedModel, table: Table, index: int) -> Block:
    """The row alone, unless a rule such as `x > x.mean()` needs the others."""
    block = next(each for each in table.blocks if index < each.start + each.frame.height)
    if model.rules and not all(voter.row_by_row for voter in model.rules.voters.values()):
        return block
    return Block(block.frame.slice(index - block.start, 1), index)


def _by_votes(label_model: Any, votes: Votes | None) -> dict[str, Any]:
    """A vote's weight is what it adds to its side, less what it adds to an average other class."""
    if votes is None:
        return {"votes": None, "label_model": None}
    schema, added, cast = votes.schema, label_model.explain(votes), []
    for column in np.sort(votes.matrix.indices):
        name, label = schema.names[schema.rule[column]], schema.label[column]
        vote, lead = (
            schema.classes[label],
            added[name][label] - np.delete(added[name], label).mean(),
        )
        if schema.against[column]:
            vote, lead = f"not {vote}", -lead
        cast.append({"rule": name, "vote": vote, "weight": float(lead)})
    proba = label_model.predict_proba(votes)[0].tolist()
    return {"votes": cast, "label_model": dict(zip(schema.classes, proba, strict=True))}
