"""A fit with several labels a row: the data is prepared once, and each class is a target."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from weakly.base.errors import WeaklyError, collected_warnings
from weakly.base.names import class_code, no_and_yes
from weakly.dataset.known import Arguments
from weakly.dataset.read import Dataset, read_dataset
from weakly.dataset.rows import RowCounts, Rows, census
from weakly.dataset.sample import Target
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary
from weakly.predictor.summary import FitSummary
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.training.fit import learn
from weakly.training.prepare import Features, prepare
from weakly.training.stages.votes import stated_balance
from weakly.votes import Evidence, summarize


def fit_multilabel(
    settings: Settings, given: Arguments, last: Features | None
) -> tuple[MultiLabelPredictor, MultiLabelSummary, Rules | None, Features]:
    """The rules come back as they ran, and then the features, for a refit."""
    with collected_warnings() as warnings:
        dataset = read_dataset(settings, given)
        prepared, rows = prepare(dataset, settings, last)
        rules = None
        if rows.votes is not None:
            rules = summarize(dataset.blocks.map(lambda rows: Evidence(rows.votes))).to_dicts()
        targets = _targets(dataset, settings, rows)
        members, summaries, _ = zip(*(learn(prepared, t, settings) for t in targets), strict=True)
    features = prepared.features
    summary = MultiLabelSummary(
        dataset.counts, features.skipped, rules, features.profile, warnings, [*map(_own, summaries)]
    )
    return MultiLabelPredictor.of(dataset.classes, members), summary, dataset.rules, features


def _own(summary: FitSummary) -> FitSummary:
    """Without what all classes have in common."""
    assert summary.profile is not None
    profile = replace(summary.profile, columns={}, common={}, partners={})
    return replace(summary, skipped={}, profile=profile)


def _targets(dataset: Dataset, settings: Settings, rows: Rows) -> Iterator[Target]:
    classes, rules = dataset.classes, dataset.rules
    shares = _stated_shares(settings.class_balance or stated_balance(settings.label_model), classes)
    counts = dataset.blocks.sum(_census_by_class)
    for code, name in enumerate(classes):
        names, own = no_and_yes(name), RowCounts(*counts[code].tolist())
        of_class = partial(Rows.of_class, code=code, names=names if own.covered else None)
        texts = rules.descriptions.get(name) if rules is not None else None
        yield Target(
            names,
            1 if own.listed or own.negatives else None,
            dataset.blocks.map(of_class),
            own,
            of_class(rows),
            balance=np.array([1 - shares[code], shares[code]]) if code in shares else None,
            listed_by=[*dict.fromkeys(map(dataset.table.find, settings.listed_by))],
            descriptions={1: texts} if texts else {},
            keywords=["", ", ".join(rules.keywords_for(name))] if rules is not None else (),
            otherwise=0,
            votes_are_sampled=rules is not None and rules.votes_on_a_sample,
        )


def _census_by_class(rows: Rows) -> np.ndarray:
    return np.array([census(rows.of_class(code, "ny")) for code in range(rows.y.shape[1])])


def _stated_shares(balance: Any, classes: list[Any]) -> dict[int, float]:
    """By the code of each class that the user gave one for."""
    if balance is None:
        return {}
    shares = dict(balance.items()) if hasattr(balance, "items") else None
    if shares is None or not all(isinstance(p, Real) and 0 < p < 1 for p in shares.values()):
        raise WeaklyError(
            "With several labels a row, class_balance maps any of the classes to the share of "
            f"rows that have it, between 0 and 1, as in {{{classes[0]!r}: 0.1}}, not {balance!r}."
        )
    return {class_code(name, classes, "class_balance"): float(p) for name, p in shares.items()}
