"""Soft labels for several labels a row: each class is labelled as yes or no."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from weakly.advice.labelling import Guessed, Labelling, Labels, applied, guess, settle
from weakly.advice.model import FittedMultiLabel
from weakly.base.errors import collected_warnings, quoted, warn
from weakly.base.names import UNKNOWN, YES, no_and_yes
from weakly.compute import progress
from weakly.labels.balance import shares_by_class
from weakly.labels.base import leaning_to
from weakly.models.targets import as_pair
from weakly.predictor.drift.check import check_drift
from weakly.predictor.table import lists_column
from weakly.rules import Rules
from weakly.tables import Block, Table
from weakly.training.stages.votes import stated_balance
from weakly.votes import Evidence


def by_classifier(model: FittedMultiLabel, table: Table, X: Any, y: Any) -> Labelling:
    maker, predictor = model.row_maker(table, model.labels_reader(y, table, X)), model.predictor
    check_drift(predictor, model.summary, table)
    members = model._replace(rules=None).members
    with collected_warnings():  # so that what all classes warn of is said once
        propensities = [member.propensity_reader(table) for member in members]

    def of_block(block: Block) -> list[Guessed]:
        rows, guesses = maker(block), []
        X, proba = predictor.score(rows.features)
        hashes = predictor.encoder.hashes(X)
        for code, (member, chance) in enumerate(zip(members, propensities, strict=True)):
            names = None if member.summary.label_model is None else member.classes
            own = guess(
                member, rows.of_class(code, names), as_pair(proba[:, code]), hashes, chance(block)
            )
            guesses.append(own._replace(covered=rows.covered))
        return guesses

    labels = settle(members, table.blocks.map(of_block)).map(partial(_joined, predictor.classes))
    return Labelling(table, predictor.classes, labels, ["covered", "given"])


def _joined(classes: NDArray, parts: Sequence[Labels]) -> Labels:
    proba = np.column_stack([each.proba[:, YES] for each in parts])
    given = np.any([each.given for each in parts], axis=0)
    return Labels(lists_column(classes, proba, proba > 0.5), proba, parts[0].covered, given)


def by_rules(rules: Rules, table: Table, y: Any, label_model: Any) -> Labelling:
    """Each class has a label model of its own, if it has any vote."""
    evidence, classes = applied(rules, table, y), sorted(rules.classes)
    models, fitted = _copies(label_model, classes), {}
    progress.begin("Fitting the label model")
    with collected_warnings():  # so that what all classes warn of is said once
        for name, model in zip(classes, models, strict=True):
            own = evidence.map(partial(_of_class, name))
            if n_voted := own.sum(lambda block: _is_voted_for(block).sum()):
                is_told = y is not None or stated_balance(model) is not None
                # Votes alone leave one row in ten to any class, which would swamp a rare one.
                fitted[name] = model.fit_blocks(own), 1 if is_told else n_voted / table.height
    if silent := [name for name in classes if name not in fitted and name != rules.otherwise]:
        warn(f"No rule voted for {quoted(silent)}, so no row is labelled so.")
    labels = evidence.map(partial(_by_votes, fitted, classes, rules.otherwise)).keep()
    return Labelling(table, np.array(classes), labels, ["covered"])


def _copies(label_model: Any, classes: list[Any]) -> list[Any]:
    """One for each class, with its own part of any class balance."""
    copies = [clone(label_model) for _ in classes]
    if (balance := stated_balance(label_model)) is None:
        return copies
    pairs = {code: [1 - p, p] for code, p in shares_by_class(balance, classes).items()}
    unstated = type(label_model)().class_balance
    return [
        each.set_params(class_balance=pairs.get(at, unstated)) for at, each in enumerate(copies)
    ]


def _of_class(name: Any, block: Evidence) -> Evidence:
    code, names = block.votes.classes.index(name), no_and_yes(name)
    votes = block.votes.of_class(code, names)
    votes = votes.with_schema(replace(votes.schema, otherwise=names[0]))
    return Evidence(votes, None if block.y is None else block.y[:, code])


def _is_voted_for(block: Evidence) -> NDArray:
    return block.votes.matrix @ (block.votes.schema.label == YES) > 0


def _by_votes(
    fitted: dict[Any, Any], classes: list[Any], otherwise: Any, block: Evidence
) -> Labels:
    shape = len(block.votes), len(classes)
    proba, is_given = np.zeros(shape), np.zeros(shape, bool)
    for name, (model, most_unvoted) in fitted.items():
        own, code = _of_class(name, block), classes.index(name)
        is_voted, yes = _is_voted_for(own), model.predict_proba(own.votes)[:, YES]
        proba[:, code] = np.where(is_voted, yes, yes.clip(max=most_unvoted))
        is_given[:, code] = is_voted & (yes > 0.5)
    if otherwise is not None:  # it is had where no other is
        code, is_bare = classes.index(otherwise), ~is_given.any(axis=1)
        proba[is_bare, code] = leaning_to(np.array([False, True]))[YES]
        is_given[is_bare, code] = True
    given = np.zeros(shape[0], bool) if block.y is None else (block.y != UNKNOWN).any(axis=1)
    predicted = lists_column(np.array(classes), proba, is_given)
    return Labels(predicted, proba, block.votes.covered, given)
