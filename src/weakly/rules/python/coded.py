"""What rules written in Python have in common, and the simplest of them: Polars expressions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, Self
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN
from weakly.rules.cells import Frame
from weakly.rules.python.results import ResultReader, Vote, as_array
from weakly.rules.voter import LABEL_KEYS, Voter, codes_of, vote_code

_TESTS_FOR_NULL = re.compile(r"is_(not_)?(null|nan)|fill_null|coalesce")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"', re.S)


class Coded(Voter):
    def __init__(self, code: Any, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.code, self.classes, self.fingerprint = code, classes, uuid4().hex
        self.says = [vote_code(keys, classes)] if keys.keys() & set(LABEL_KEYS) else []

    def afresh(self) -> Self:
        """Code may read anything, so its votes are trusted only within one run."""
        other = copy(self)
        other.fingerprint = uuid4().hex
        return other

    def _read(self, results: Iterable[Any], places: NDArray) -> Iterator[Vote]:
        return map(ResultReader(self.classes, self.says, self.multilabel), results, places.tolist())

    def _as_array(self, votes: Iterable[Vote]) -> NDArray:
        return as_array(list(votes), len(self.classes), self.multilabel)


class Expression(Coded):
    keys = LABEL_KEYS

    def __init__(self, code: pl.Expr, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(code, keys, classes)
        operations = _operations(code)
        if not code.meta.has_multiple_outputs() and "cs." not in operations:
            self.columns = dict.fromkeys(code.meta.root_names(), "any")
        self.row_by_row = code.meta.is_row_separable()
        # A null condition falls into `otherwise`, which would cast a vote on a missing value.
        if ".otherwise(" in operations and not _TESTS_FOR_NULL.search(operations) and self.columns:
            self.code = pl.when(pl.all_horizontal(pl.col(*self.columns).is_not_null())).then(code)

    def vote(self, frame: Frame) -> NDArray:
        results = frame.values().with_columns(self.code.alias("\0vote"))["\0vote"]
        if not self.says and self.multilabel and results.dtype.is_nested():
            places = frame.start + np.arange(frame.height)
            return self._as_array(self._read(results.to_list(), places))
        if not self.says:
            return codes_of(results, self.classes, frame.start, multilabel=self.multilabel)
        if results.dtype != pl.Boolean:
            raise WeaklyError(f"with a label it must give true or false, not {results.dtype}.")
        return np.where(results.fill_null(False).to_numpy(), self.says[0], UNKNOWN)


def _operations(expression: pl.Expr) -> str:
    """The expression as text, without the names of its columns or any text that it quotes."""
    text = str(expression)
    for name in sorted(expression.meta.root_names(), key=len, reverse=True):
        text = text.replace(f'col("{name}")', "col()")
    return _QUOTED.sub("", text)
