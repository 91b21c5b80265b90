"""Each rule's figures and example rows, and how pairs of rules meet."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.advice.data import EvaluationData
from weakly.advice.examples import Excerpt, excerpts
from weakly.advice.multilabel.data import MultiLabelData
from weakly.base.names import UNKNOWN
from weakly.compute.blocks import Blocks
from weakly.predictor.summary import describe
from weakly.rules.definition import Rule, kind_and_test
from weakly.tables import matching
from weakly.tables.nested import with_fields
from weakly.tables.sheet import rows_at
from weakly.votes import Evidence, Votes, summarize

_EXAMPLES, _WITH_EXAMPLES = 3, 500  # rows of each sort for a rule, and rules that get any
_PAIRED = 24  # rules

Data = EvaluationData | MultiLabelData

Hit = TypedDict(
    "Hit", {"index": int, "text": str, "matches": list[list[int]], "class": Any, "labelled": bool}
)


class Examples(TypedDict):
    hits: list[Hit]
    likely_mistakes: list[Hit]
    n_hits: int  # in the sample, of which `hits` shows some
    n_likely_mistakes: int


class RuleRow(Examples):
    rule: str
    definition: str | None
    classes: list[Any]
    coverage: float
    overlap: float
    conflict: float
    estimated_precision: float | None
    precision: float | None
    labelled: int
    correct: int


class RulePairs(TypedDict):
    rules: list[str]
    agreement: list[list[float]]
    conflict: list[list[float]]


class Beliefs(NamedTuple):
    """What is thought of each row of the sample."""

    posterior: NDArray  # rows × classes
    has: NDArray  # rows × classes: True on its likeliest, or on each that is likelier than not
    is_labelled: NDArray
    named: Callable[[int], Any]  # a row's class, or its list of them

    def hit(self, row: int, place: int, text: Excerpt) -> Hit:
        is_labelled = bool(self.is_labelled[row])
        return {"index": int(place), **text, "class": self.named(row), "labelled": is_labelled}


def rule_table(data: EvaluationData) -> list[RuleRow]:
    fitted = describe(data.predictor, data.summary)["rules"]
    opinions = {row["rule"]: row.get("estimated_precision") for row in fitted}
    measured, codes = _measured(data) if data.counts.labelled else {}, data.posterior.argmax(axis=1)
    has, is_labelled = codes[:, None] == np.arange(len(data.classes)), data.given.labels != UNKNOWN
    beliefs = Beliefs(data.posterior, has, is_labelled, lambda row: data.classes[codes[row]])
    return rule_rows(data, data.evidence, opinions, measured, beliefs)


def rule_rows(
    data: Data,
    evidence: Blocks[Evidence],
    opinions: Mapping[str, float | None],
    measured: Mapping[str, tuple[float | None, int]],
    beliefs: Beliefs,
) -> list[RuleRow]:
    """Coverage, overlap and conflict are of all rows. The examples come from the sample."""
    rules = {rule.name: rule for rule in data.rules.definitions} if data.rules else {}
    examples = _examples(data, rules, beliefs)
    table = []
    for row in summarize(evidence).to_dicts():
        precision, labelled = measured.get(name := row["rule"], (None, 0))
        none = Examples(hits=[], likely_mistakes=[], n_hits=0, n_likely_mistakes=0)
        table.append(
            RuleRow(
                rule=name,
                definition=_definition(rules[name]) if name in rules else None,
                classes=row["classes"],
                coverage=row["coverage"],
                overlap=row["overlap"],
                conflict=row["conflict"],
                estimated_precision=opinions.get(name),
                precision=precision,
                labelled=labelled,
                correct=round((precision or 0) * labelled),
                **examples.get(name, none),
            )
        )
    return table


def _definition(rule: Rule) -> str:
    """What it looks for, on one line."""
    if rule.code is not None:
        return "written in Python"
    kind, test = kind_and_test(rule.keys)
    parts = [test] if isinstance(test, str) else test
    text = ", ".join(p["when"] if isinstance(p, Mapping) else str(p) for p in parts)
    return f"{kind.replace('_', ' ')}: {text}"


def _measured(data: EvaluationData) -> dict[str, tuple[float | None, int]]:
    """Each rule's precision on the labelled rows that score the model, and its votes on them."""
    truth, votes = data.labelled.truth, data.labelled.votes
    assert votes is not None
    rows = summarize(Blocks.of(Evidence(votes, truth))).to_dicts()
    return {row["rule"]: (row["precision"], round(row["coverage"] * len(truth))) for row in rows}


def _picked(votes: Votes | None, beliefs: Beliefs) -> dict[str, tuple[NDArray, NDArray]]:
    """For each rule, its rows of the sample: the hits shuffled, and the mistakes worst first."""
    assert votes is not None
    schema, by_column, posterior = votes.schema, votes.matrix.tocsc(), beliefs.posterior
    random, picked = np.random.default_rng(0), {}
    cast = schema.by_rule(np.diff(by_column.indptr))
    for rule in np.argsort(-cast, kind="stable")[:_WITH_EXAMPLES]:
        columns = np.flatnonzero(schema.rule == rule)
        hit = by_column[:, columns].tocoo()
        label, against = schema.label[columns[hit.col]], schema.against[columns[hit.col]]
        is_wrong = beliefs.has[hit.row, label] == against
        support = np.abs(against - posterior[hit.row, label])
        worst = hit.row[is_wrong][np.argsort(support[is_wrong], kind="stable")]
        picked[schema.names[rule]] = _once(random.permutation(hit.row[~is_wrong])), _once(worst)
    return picked


def _once(rows: NDArray) -> NDArray:
    """With several labels a row, a rule may vote on one row several times."""
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _examples(data: Data, rules: dict[str, Rule], beliefs: Beliefs) -> dict[str, Examples]:
    picked, place = _picked(data.sample.rows.votes, beliefs), data.sample.rows.place
    wanted = np.unique(np.concatenate([at[:_EXAMPLES] for two in picked.values() for at in two]))
    cells = with_fields(data.table.fields.values(), rows_at(data.table, place[wanted].tolist()))

    def shown(name: str, rows: NDArray) -> list[Hit]:
        rows, read = rows[:_EXAMPLES], _columns_read(data, name)
        found = (matching(each, cells.columns) for each in (*read, *data.predictor.encoder.kinds))
        columns = dict.fromkeys(column for each in found for column in each)
        frame = pl.DataFrame(
            [cells[column].gather(np.searchsorted(wanted, rows)) for column in columns]
        )
        texts = excerpts(
            frame, read, data.rules.voters[name].spans if data.rules and name in rules else None
        )
        return [beliefs.hit(row, place[row], text) for row, text in zip(rows, texts, strict=True)]

    return {
        name: Examples(
            hits=shown(name, hits),
            likely_mistakes=shown(name, mistakes),
            n_hits=len(hits),
            n_likely_mistakes=len(mistakes),
        )
        for name, (hits, mistakes) in picked.items()
    }


def _columns_read(data: Data, rule: str) -> list[str]:
    """But for columns of votes, which show nothing of the row."""
    if not data.rules or rule not in data.rules.voters:
        return []
    return [
        name
        for name in data.rules.voters[rule].columns or ()
        if name not in data.rules.vote_columns
    ]


def pairs(votes: Votes) -> RulePairs:
    """For the rules that meet others most: the shares of rows on which two agree, and conflict."""
    schema, matrix = votes.schema, votes.matrix.astype(np.float32)
    met = schema.by_rule(matrix.T @ (np.diff(matrix.indptr) > 1))
    kept = np.sort(np.argsort(-met, kind="stable")[: min(_PAIRED, np.count_nonzero(met))])
    columns = np.flatnonzero(np.isin(schema.rule, kept))
    both = (matrix[:, columns].T @ matrix[:, columns]).tocoo()
    first, second, support = columns[both.row], columns[both.col], schema.voted_for
    clash = np.where(
        (support[first] < 0) | (support[second] < 0),
        (schema.label[first] == schema.label[second]) & (support[first] != support[second]),
        support[first] != support[second],
    )
    shares = np.zeros((2, len(kept), len(kept)))
    places = (np.searchsorted(kept, schema.rule[each]) for each in (first, second))
    np.add.at(shares, (clash.astype(int), *places), both.data.astype(float) / len(votes))
    agreement, conflict = shares.tolist()
    return RulePairs(rules=[schema.names[j] for j in kept], agreement=agreement, conflict=conflict)
