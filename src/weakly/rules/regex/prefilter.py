"""Which rows a pattern could match at all, found for all patterns in one scan of the text.

Most patterns need some literal text. Looking for all of it at once leaves each pattern a few rows.
"""

import re
from collections.abc import Sequence
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

Needs = list[set[str]]  # a match holds a member of each set, in either ASCII case
_SHORTEST = 2
_SURROGATES = range(0xD800, 0xE000)  # which no text holds
_CASE_VARIANTS_OF_ASCII = {"ſ", "ı", "İ"}  # and the kelvin sign, but composed text has none


def needs_of(tree: Any, pattern: str) -> Needs:
    """`tree` is `pattern` as `re` parses it."""
    needs = _needs(tree)
    if re.search(r"\(\?[a-zA-Z]*i", pattern):
        return [each | _CASE_VARIANTS_OF_ASCII for each in needs if all(map(str.isascii, each))]
    return needs


def _needs(items: Any) -> Needs:
    needs: Needs = []
    run = ""
    for operator, argument in items:
        if operator is _parser.LITERAL and argument not in _SURROGATES:
            run += chr(argument)
            continue
        needs, run = [*needs, {run}], ""
        if operator is _parser.SUBPATTERN:
            needs += _needs(argument[-1])
        elif operator is _parser.BRANCH and all(branches := [_needs(each) for each in argument[1]]):
            needs.append(set().union(*(max(branch, key=_shortest) for branch in branches)))
    return selective([*needs, {run}])


def _shortest(literals: set[str]) -> int:
    return min(map(len, literals))


def selective(needs: Needs) -> Needs:
    return [each for each in needs if _shortest(each) >= _SHORTEST]


def candidates(texts: pl.Series, wishes: Sequence[Needs]) -> list[NDArray | None]:
    """For each of `wishes`, the rows that meet its needs, or None if it has none."""
    sets = [{_key(literal) for literal in each} for needs in wishes for each in needs]
    if not sets:
        return [None] * len(wishes)
    place = {literal: at for at, literal in enumerate(set().union(*sets))}
    found = texts.fill_null("").str.extract_many(
        list(place), overlapping=True, ascii_case_insensitive=True
    )
    lengths = found.list.len().to_numpy()
    flat = found.filter(lengths > 0).explode().drop_nulls()
    spellings = flat.unique()
    literal = np.array([place[_key(each)] for each in spellings], dtype=np.int32)
    columns = literal[flat.cast(pl.Enum(spellings)).to_physical().to_numpy()]
    holds = _incidence(columns, lengths, len(place))
    members = _incidence(
        [place[x] for each in sets for x in each], list(map(len, sets)), len(place)
    )
    counts = list(map(len, wishes))
    owners = _incidence(range(len(sets)), counts, len(sets)).astype(np.int32)
    met = owners @ (members @ holds.T)  # wishes × rows: how many of its sets the row meets
    spans = map(slice, met.indptr, met.indptr[1:])
    return [
        np.sort(met.indices[span][met.data[span] == count]) if count else None
        for span, count in zip(spans, counts, strict=True)
    ]


def _key(literal: str) -> str:
    return literal.encode().lower().decode()  # ASCII letters only, as the scan has it


def _incidence(columns: Any, per_row: Any, width: int) -> sparse.csr_array:
    starts = np.append(0, np.cumsum(per_row, dtype=np.int64))
    ones = np.ones(len(columns), bool)
    return sparse.csr_array((ones, np.asarray(columns, np.int64), starts), (len(per_row), width))
