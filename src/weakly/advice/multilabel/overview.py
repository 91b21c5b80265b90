"""All that the report shows of a multi-label model, as plain data."""

from collections import Counter
from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from weakly.advice.evaluate.slices import slices
from weakly.advice.examples import excerpts
from weakly.advice.explain.rule_table import Beliefs, Hit, RuleRow, rule_rows
from weakly.advice.explain.top_features import TopFeatures, features_of
from weakly.advice.multilabel.data import MultiLabelData
from weakly.advice.multilabel.evaluation import evaluation, predicted_by_rules
from weakly.advice.multilabel.results import MultiLabelEvaluation
from weakly.advice.multilabel.verdict import named
from weakly.base.names import UNKNOWN, YES, as_names
from weakly.compute import progress
from weakly.compute.arrays import index_in
from weakly.predictor.multilabel import describe_multilabel
from weakly.predictor.summary import describe
from weakly.votes import Evidence, Votes
from weakly.votes.summary import count_rules

_EXAMPLES, _PAIRS, _WITH_FEATURES = 3, 10, 100
_LEAST_ROWS, _LEAST_LIFT = 5, 1.5  # for two classes to go together


class ClassExamples(TypedDict):
    kind: str  # "surest", "nearest the cut", "missed" or "wrongly given"
    rows: int  # in the sample, of which `hits` shows some
    hits: list[Hit]


ClassRow = TypedDict(
    "ClassRow", {"class": Any, "predicted": float, "examples": list[ClassExamples]}
)


class Together(TypedDict):
    classes: list[Any]  # the rarer first
    rows: int  # of the sample, that get both
    share: float  # of the rows that get the first
    lift: float  # over what chance would give


class Group(TypedDict):
    by: str
    value: str
    rows: int  # of the sample
    predicted: list[float]  # the share of them that gets each class


class MultiLabelOverview(TypedDict):
    multilabel: bool
    verdict: list[str]
    rows: int
    sample: int
    covered: int | None
    warnings: list[str]
    model: dict[str, Any]
    evaluation: MultiLabelEvaluation
    per_class: list[ClassRow]
    classes_a_row: list[int]  # the sample's rows that get no class, one, two and so on
    together: list[Together]
    rules: list[RuleRow]
    groups: list[Group]
    top_features: list[TopFeatures]


def overview(data: MultiLabelData, by: Any = None) -> MultiLabelOverview:
    """With the fit's warnings alone: the caller collects those of this table."""
    evaluated, sample = evaluation(data, by), data.sample
    progress.begin("Summing up")
    predicted, beliefs = data.predictor.decide(sample.proba), _beliefs(data)
    model = describe_multilabel(data.predictor, data.summary)
    verdict = _unscored(data, evaluated, predicted) + evaluated["verdict"]
    if guessed := [each["class"] for each in model["per_class"] if each["basis"] == "guess"]:
        verdict.append(
            f"How many rows have {named(guessed)} is a guess. To settle that, label random rows "
            "or give the shares (--class-balance), and fit again."
        )
    counts = predicted.sum(axis=0)
    commonest = np.argsort(-counts, kind="stable")[: min(np.sum(counts > 0), _WITH_FEATURES)]
    targets = [(data.predictor.members[c], {YES: data.classes[c]}) for c in commonest]
    parts = slices(as_names(by), data.table, sample.rows.place, sample.rows.votes) if by else ()
    return MultiLabelOverview(
        multilabel=True,
        verdict=verdict,
        rows=data.table.height,
        sample=len(predicted),
        covered=data.counts.covered if data.has_votes else None,
        warnings=list(data.summary.warnings),
        model=model,
        evaluation=evaluated,
        per_class=_classes(data, predicted, beliefs),
        classes_a_row=np.bincount(predicted.sum(axis=1)).tolist(),
        together=_together(predicted, data.classes),
        rules=_rules(data, beliefs) if data.has_votes else [],
        groups=[
            Group(
                by=name, value=value, rows=int(at.sum()), predicted=predicted[at].mean(0).tolist()
            )
            for name, value, at in parts
            if at.any()
        ],
        top_features=features_of(targets, data.predictor.encoder, sample),
    )


def _unscored(
    data: MultiLabelData, evaluated: MultiLabelEvaluation, predicted: NDArray
) -> list[str]:
    votes = data.sample.rows.votes
    if evaluated["scores"] or evaluated["positives"] or votes is None:
        return []
    if not (by_rules := predicted_by_rules(votes)).any():
        return []
    return [
        f"The rules vote on {data.counts.covered / data.table.height:.1%} of the rows. The "
        f"classifier keeps {predicted[by_rules].mean():.1%} of the labels that they give, and "
        f"adds {np.sum(predicted & ~by_rules) / len(predicted):.2f} to a row on average.",
        "That is no measure of accuracy, as the rules may be wrong.",
    ]


def _beliefs(data: MultiLabelData) -> Beliefs:
    views = map(data.of_class, range(len(data.classes)))
    columns = [(each.posterior[:, YES], each.given.labels != UNKNOWN) for each in views]
    posterior, is_known = map(np.column_stack, zip(*columns, strict=True))
    has, classes = posterior > 0.5, data.predictor.classes
    is_labelled = np.asarray(is_known.all(axis=1))
    return Beliefs(posterior, has, is_labelled, lambda row: classes[has[row]].tolist())


def _rules(data: MultiLabelData, beliefs: Beliefs) -> list[RuleRow]:
    members = map(describe, data.predictor.members, data.summary.members)
    fitted = [row for each in members for row in each["rules"]]
    n_classes = Counter(row["rule"] for row in fitted)  # of several, there is no one opinion
    opinions = {r["rule"]: r.get("estimated_precision") for r in fitted if n_classes[r["rule"]] < 2}
    measured = {}
    if data.counts.labelled and (votes := data.labelled.rows.votes) is not None:
        *_, counts = count_rules(votes.matrix, votes.schema, data.labelled.rows.y)
        for name, (*_, judged, right, judged_for, right_for) in counts.items():
            # Most classes are rare, so votes against them would flatter any rule.
            n, hits = (judged_for, right_for) if judged_for else (judged, right)
            measured[name] = float(hits / n) if n else None, int(n)
    evidence = data.blocks.map(lambda rows: Evidence(cast(Votes, rows.votes)))
    return rule_rows(data, evidence, opinions, measured, beliefs)


def _classes(data: MultiLabelData, predicted: NDArray, beliefs: Beliefs) -> list[ClassRow]:
    rows, held_out = data.sample.rows, data.labelled.rows
    at = index_in(held_out.place, rows.place)
    errors = np.zeros(predicted.shape, np.int8)  # 1 is missed, and −1 wrongly given
    gaps = (held_out.y - data.predictor.decide(held_out.proba)) * (held_out.y != UNKNOWN)
    errors[at[at >= 0]] = gaps[at >= 0]

    def shown(picked: NDArray) -> list[Hit]:
        texts = excerpts(rows.features[picked])
        return [beliefs.hit(r, rows.place[r], text) for r, text in zip(picked, texts, strict=True)]

    table: list[ClassRow] = []
    for code, name in enumerate(data.classes):
        order = np.argsort(-data.sample.proba[:, code], kind="stable")
        given, error = order[predicted[order, code]], errors[order, code]
        kinds = {
            "surest": given,
            "nearest the cut": given[::-1] if len(given) >= 2 * _EXAMPLES else given[:0],
            "missed": order[error > 0][::-1],
            "wrongly given": order[error < 0],
        }
        examples = [
            ClassExamples(kind=kind, rows=len(picked), hits=shown(picked[:_EXAMPLES]))
            for kind, picked in kinds.items()
            if len(picked)
        ]
        table.append({"class": name, "predicted": len(given) / len(order), "examples": examples})
    return table


def _together(predicted: NDArray, classes: list[Any]) -> list[Together]:
    """The pairs with the most rows beyond what chance would give."""
    both = (predicted.T.astype(np.float32) @ predicted).astype(int)
    counts = both.diagonal()
    by_chance = np.outer(counts, counts) / len(predicted)
    pairs = np.argwhere(np.triu((both >= _LEAST_ROWS) & (both >= _LEAST_LIFT * by_chance), 1))
    best = sorted(pairs.tolist(), key=lambda pair: by_chance[*pair] - both[*pair])[:_PAIRS]
    return [
        Together(
            classes=[classes[i], classes[j]],
            rows=int(both[i, j]),
            share=float(both[i, j] / counts[i]),
            lift=float(both[i, j] / by_chance[i, j]),
        )
        for i, j in (sorted(pair, key=counts.__getitem__) for pair in best)
    ]
