"""The rows of a table that are likeliest to be of one class, found a block at a time."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.compute import progress
from weakly.dataset.known_rows import KnownRows
from weakly.predictor.predictor import Predictor
from weakly.tables import Block, Table
from weakly.tables.types.view import View


class Top(NamedTuple):
    """Rows as they were read, the likeliest first. Tied rows keep the table's order."""

    frame: pl.DataFrame
    scores: NDArray
    is_known: NDArray  # whether the fit was given the row's class

    def best(self, n: int, eligible: NDArray | None = None) -> "Top":
        order = np.argsort(-self.scores, kind="stable")
        order = (order if eligible is None else order[eligible[order]])[:n]
        # Copy the strings: gathered ones point into their whole block, and keep it in memory.
        frame = self.frame[order]
        copies = [column + "" for column in frame if column.dtype == pl.String]
        return Top(frame.with_columns(copies), self.scores[order], self.is_known[order])


def top_rows(
    predictor: Predictor, known: KnownRows, table: Table, target: int, n: int, skip_known: bool
) -> Top:
    """At most `n` rows. They pass any cut or least confidence that the user chose."""
    progress.begin("Ranking rows")
    view = predictor.encoder.view(table)
    tops = table.blocks.map(partial(_of_block, predictor, known, view, target, n, skip_known))
    return reduce(partial(_merged, n), tops)


def _of_block(
    predictor: Predictor,
    known: KnownRows,
    view: View,
    target: int,
    n: int,
    skip_known: bool,
    block: Block,
) -> Top:
    frame, decision = block.frame, predictor.decision
    if not frame.height:
        return Top(frame, np.empty(0), np.empty(0, bool))
    X = predictor.encoder(view(frame))
    proba, places = predictor.probabilities(X), block.start + np.arange(frame.height)
    is_known = known.find(predictor.encoder.hashes(X), places) >= 0
    eligible = (proba[:, target] >= decision.min_confidence) & ~(is_known & skip_known)
    choice = decision.choice
    if choice and choice["rule"] != "fit" and choice["class"] == predictor.classes[target]:
        eligible &= decision(proba) == target
    return Top(frame, proba[:, target], is_known).best(n, eligible)


def _merged(n: int, earlier: Top, later: Top) -> Top:
    scores, is_known = (
        np.append(earlier.scores, later.scores),
        np.append(earlier.is_known, later.is_known),
    )
    return Top(pl.concat([earlier.frame, later.frame]), scores, is_known).best(n)
