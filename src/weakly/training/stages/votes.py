"""The label model's part in a fit: what the votes alone say of each row."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from weakly.base import constants
from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import UNKNOWN, canonical, class_codes
from weakly.compute import progress
from weakly.dataset.rows import Rows, evidence
from weakly.dataset.sample import Sample
from weakly.labels import BlockLabelModel, LabelModel
from weakly.training.diagnostics import rule_checks
from weakly.votes import Evidence, VoteSchema, summarize

LEAST = 1e-3  # the probability that votes leave to any class, so that features can overturn them


@dataclass(frozen=True)
class VoteLogits:
    """A label model that saw only votes, and what the lack of a vote means."""

    model: Any
    schema: VoteSchema
    otherwise: int | None  # the class of most rows with no vote: the rules then list the others
    is_stated: bool = False  # whether the user named it; else it is the only class with no vote

    def __call__(self, rows: Rows) -> tuple[NDArray, NDArray]:
        """Log probabilities, 0 on rows that it says nothing of, and a mask of the others."""
        proba, voted = np.array(self.model.predict_proba(rows.votes), np.float32), rows.covered
        if self.is_stated:
            proba[~voted] = np.arange(proba.shape[1]) == self.otherwise
            voted = np.ones_like(voted)
        elif self.otherwise is not None:
            proba[:, self.otherwise] = 0
            proba *= (1 - constants.LIST_ERROR) / proba.sum(axis=1, keepdims=True).clip(LEAST)
            proba[:, self.otherwise] = constants.LIST_ERROR
        return np.log(proba.clip(LEAST)) * voted[:, None], voted


class LabelModelFit(NamedTuple):
    logits: VoteLogits
    label_model: Any  # for the user: it also saw the class balance, labels and known positives
    summary: list[dict[str, Any]]  # of each rule


def fit_votes(given: Any, sample: Sample) -> LabelModelFit:
    target, votes = sample.target, sample.rows.votes
    counts, is_described = target.counts, bool(target.descriptions)
    assert votes is not None
    if not counts.covered and not is_described:
        raise WeaklyError("No rule voted on any row. See which columns they read: weakly rules.")
    progress.begin("Fitting the label model")
    informed = target.blocks.map(partial(evidence, target.positive)).keep()
    blocks = informed.map(lambda block: Evidence(block.votes, counted=block.counted))
    schema = blocks.sum(lambda block: block.votes.schema)
    summary, votes = summarize(blocks), votes.on(schema)
    if not target.multilabel:  # there it is done once, for all classes
        rule_checks.check_coverage(summary, votes[sample.uniform])
    rule_checks.check_agreement(votes[sample.uniform], sample.labels[sample.uniform])
    if counts.listed and target.positive is not None:
        rule_checks.check_listed(votes, sample.rows.listed, sample.uniform, target.positive)

    # Later stages take the labels, the lists and the balance, and must not meet them twice.
    given = LabelModel() if given is None else given
    unsupervised = label_model = clone(given, safe=False)
    if isinstance(unsupervised, BlockLabelModel):
        has_balance = stated_balance(given) is not None
        if has_balance:
            unsupervised = clone(given).set_params(class_balance=type(given)().class_balance)
        unsupervised.fit_blocks(blocks)
        if has_balance or counts.labelled or counts.listed:
            label_model = clone(given).fit_blocks(informed)
    else:
        unsupervised.fit(votes[sample.uniform])
    logits = VoteLogits(unsupervised, schema, None)
    if not (is_described or target.multilabel):
        cast = blocks.sum(lambda block: block.votes.on(schema).counts())
        logits = VoteLogits(unsupervised, schema, *_defaults(unsupervised, schema, cast, sample))
    return LabelModelFit(logits, label_model, summary.to_dicts())


def stated_balance(label_model: Any) -> Any:
    """The shares that the user gave it, if any. Text, such as "uniform", names a method."""
    balance = getattr(label_model, "class_balance", None)
    return None if isinstance(balance, str) else balance


def _defaults(
    model: Any, schema: VoteSchema, cast: NDArray, sample: Sample
) -> tuple[int | None, bool]:
    if (otherwise := getattr(model, "otherwise", None)) is not None:
        schema = replace(schema, otherwise=otherwise)
    default, classes = schema.default_class(cast), sample.target.classes
    labelled = (classes[code] for code in np.unique(sample.labels) if code != UNKNOWN)
    shown = {canonical(default), *map(canonical, labelled)}
    if silent := [name for name in schema.silent_classes(cast) if canonical(name) not in shown]:
        warn(f"No rule votes for {quoted(silent)}. Add a rule or a few labels for each such class.")
    if default is None:
        return None, False
    return int(class_codes([default], classes, "otherwise")[0]), schema.otherwise is not None
