"""Each rule's figures and example rows, and how pairs of rules meet."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.advice.data import EvaluationData
from weakly.advice.examples import excerpts
from weakly.blocks import Blocks
from weakly.names import UNKNOWN
from weakly.tables.sheet import rows_at
from weakly.tables.view import matching
from weakly.training.checks import voted_for
from weakly.training.summary import describe
from weakly.votes import Evidence, Votes, summarize

_EXAMPLES, _WITH_EXAMPLES = 3, 500  # rows of each sort for a rule, and rules that get any
_PAIRED = 24  # rules


def rule_table(data: EvaluationData) -> list[dict[str, Any]]:
    """Coverage, overlap and conflict are of all rows. The examples come from the sample."""
    rules = summarize(data.evidence).to_dicts()
    fitted = {
        row["rule"]: row.get("estimated_precision")
        for row in describe(data.predictor, data.summary)["rules"]
    }
    measured = _measured(data) if data.counts.labelled else {}
    examples = _examples(data)
    return [
        row
        | {"estimated_precision": fitted.get(row["rule"])}
        | measured.get(row["rule"], {"precision": None, "labelled": 0})
        | examples.get(row["rule"], {"hits": [], "likely_mistakes": []})
        for row in rules
    ]


def _measured(data: EvaluationData) -> dict[str, dict[str, Any]]:
    truth, _, _, votes = data.labelled
    assert votes is not None
    return {
        row["rule"]: {
            "precision": row["precision"],
            "labelled": round(row["coverage"] * len(truth)),
        }
        for row in summarize(Blocks.of(Evidence(votes, truth))).to_dicts()
    }


def _examples(data: EvaluationData) -> dict[str, dict[str, Any]]:
    rows, belief = data.sample.rows, data.posterior.copy()
    assert rows.votes is not None
    known = rows.y != UNKNOWN
    belief[known] = rows.y[known, None] == np.arange(len(data.classes))
    schema, by_column = rows.votes.schema, rows.votes.matrix.tocsc()
    random, picked = np.random.default_rng(0), {}
    cast = np.bincount(schema.rule, np.diff(by_column.indptr), len(schema.names))
    for rule in np.argsort(-cast, kind="stable")[:_WITH_EXAMPLES]:
        columns = np.flatnonzero(schema.rule == rule)
        hit = by_column[:, columns].tocoo()
        column = columns[hit.col]
        support = np.abs(schema.against[column] - belief[hit.row, schema.label[column]])
        likeliest = belief[hit.row].argmax(axis=1)
        is_wrong = (likeliest == schema.label[column]) == schema.against[column]
        worst = np.flatnonzero(is_wrong)[np.argsort(support[is_wrong], kind="stable")][:_EXAMPLES]
        some = random.permutation(np.setdiff1d(np.arange(hit.nnz), worst))[:_EXAMPLES]
        picked[schema.names[rule]] = {"hits": hit.row[some], "likely_mistakes": hit.row[worst]}

    wanted = np.unique(np.concatenate([at for sorts in picked.values() for at in sorts.values()]))
    cells = rows_at(data.table, rows.place[wanted].tolist())

    def shown(rule: str, at: NDArray) -> list[dict[str, Any]]:
        texts = _texts(data, rule, cells[np.searchsorted(wanted, at)])
        return [
            {
                "index": int(rows.place[row]),
                "text": text,
                "class": data.classes[belief[row].argmax()],
                "labelled": bool(known[row]),
            }
            for row, text in zip(at, texts, strict=True)
        ]

    return {
        rule: {key: shown(rule, at) for key, at in each.items()} for rule, each in picked.items()
    }


def _texts(data: EvaluationData, rule: str, cells: pl.DataFrame) -> list[str]:
    """The columns that the rule reads, and then the features."""
    voter = data.rules.voters.get(rule) if data.rules else None
    read, words = (
        (voter.columns or (), voter.strings) if voter and not voter.reads_votes else ((), ())
    )
    names = [
        each
        for name in (*read, *data.predictor.encoder.kinds)
        for each in matching(name, cells.columns)
    ]
    return excerpts(pl.DataFrame([cells[name] for name in dict.fromkeys(names)]), around=words)


def pairs(votes: Votes) -> dict[str, Any]:
    """For the rules that meet others most: the shares of rows on which two agree, and conflict."""
    schema, matrix = votes.schema, votes.matrix.astype(np.float32)
    met = matrix.T @ (np.diff(matrix.indptr) > 1)
    met = np.bincount(schema.rule, met, len(schema.names))
    kept = np.sort(np.argsort(-met, kind="stable")[: min(_PAIRED, np.count_nonzero(met))])
    columns = np.flatnonzero(np.isin(schema.rule, kept))
    both = (matrix[:, columns].T @ matrix[:, columns]).tocoo()
    first, second, support = columns[both.row], columns[both.col], voted_for(schema)
    clash = np.where(
        (support[first] < 0) | (support[second] < 0),
        (schema.label[first] == schema.label[second]) & (support[first] != support[second]),
        support[first] != support[second],
    )
    shares = np.zeros((2, len(kept), len(kept)))
    places = (np.searchsorted(kept, schema.rule[each]) for each in (first, second))
    np.add.at(shares, (clash.astype(int), *places), both.data.astype(float) / len(votes))
    agreement, conflict = shares.tolist()
    return {"rules": [schema.names[j] for j in kept], "agreement": agreement, "conflict": conflict}
