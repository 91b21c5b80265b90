"""Rules written in Python: expressions, functions of a row or a batch, and Snorkel's functions."""

import re
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.errors import WeaklyError, first_line, nearest
from weakly.names import UNKNOWN, as_list, class_finder, is_null
from weakly.rules.voters import LABEL_KEYS, Voter, codes_of, not_a_class, vote_code

_TESTS_FOR_NULL = re.compile(r"is_(not_)?(null|nan)|fill_null|coalesce")


class Row(SimpleNamespace):
    """One row's cells, as `row.name` or `row["name"]`. A missing cell is None."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def get(self, name: str, default: Any = None) -> Any:
        return vars(self).get(name, default)


class _Coded(Voter):
    keys: tuple[str, ...] = ("batch", *LABEL_KEYS)

    def __init__(self, code: Any, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.code, self.classes = code, classes
        self.says = [vote_code(keys, classes)] if keys.keys() & set(LABEL_KEYS) else []

    def _codes(self, results: Sequence[Any], first_row: int) -> NDArray:
        find = self._truth if self.says else class_finder(self.classes)
        codes = np.empty(len(results), np.int16)
        for row, result in enumerate(results):
            if (code := find(result)) is None:
                raise self._stray(result, first_row + row)
            codes[row] = code
        return codes

    def _truth(self, result: Any) -> int | None:
        if is_null(result) or isinstance(result, bool | np.bool_ | re.Match):
            return self.says[0] if not is_null(result) and result else UNKNOWN
        return None

    def _stray(self, result: Any, row: int) -> WeaklyError:
        if self.says:
            return WeaklyError(
                f"with a label it must give true or false, not {result!r} (row {row + 1})."
            )
        return not_a_class(result, row, self.classes)


class Expression(_Coded):
    keys = LABEL_KEYS

    def __init__(self, code: pl.Expr, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(code, keys, classes)
        if not code.meta.has_multiple_outputs() and "cs." not in str(code):
            self.columns = dict.fromkeys(code.meta.root_names(), "any")
        self.row_by_row = code.meta.is_row_separable()
        # A null condition falls into `otherwise`, which would cast a vote on a missing value.
        if ".otherwise(" in str(code) and not _TESTS_FOR_NULL.search(str(code)) and self.columns:
            self.code = pl.when(pl.all_horizontal(pl.col(*self.columns).is_not_null())).then(code)

    def vote(self, frame: pl.DataFrame, first_row: int) -> NDArray:
        results = frame.with_columns(self.code.alias("\0vote"))["\0vote"]
        if not self.says:
            return codes_of(results, self.classes, first_row)
        if results.dtype != pl.Boolean:
            raise WeaklyError(f"with a label it must give true or false, not {results.dtype}.")
        return np.where(results.fill_null(False).to_numpy(), self.says[0], UNKNOWN)


class BatchFunction(_Coded):
    row_by_row = False

    def vote(self, frame: pl.DataFrame, first_row: int) -> NDArray:
        try:
            results = self.code(frame)
            results = as_list(
                frame.select(results).to_series() if isinstance(results, pl.Expr) else results
            )
        except Exception as error:
            rows = f"rows {first_row + 1} to {first_row + frame.height}"
            raise WeaklyError(f"it raised {_described(error, frame)} on {rows}.") from error
        if len(results) != frame.height:
            raise WeaklyError(f"it returned {len(results)} votes for {frame.height} rows.")
        return self._codes(results, first_row)


class RowFunction(_Coded):
    def vote(self, frame: pl.DataFrame, first_row: int) -> NDArray:
        results = []
        for number, cells in enumerate(frame.iter_rows(named=True)):
            try:
                results.append(self._result(Row(**cells)))
            except Exception as error:
                if not ("NoneType" in str(error) and None in cells.values()):
                    where = f"row {first_row + number + 1}"
                    raise WeaklyError(
                        f"it raised {_described(error, frame)} on {where}."
                    ) from error
                results.append(None)  # it tripped over a missing cell, and so abstains
        return self._codes(results, first_row)

    def _result(self, row: Row) -> Any:
        return self.code(row)


class LabelingFunction(RowFunction):
    """Snorkel's kind, known by its `name`: it returns an index into the classes, or -1."""

    def _result(self, row: Row) -> Any:
        result = self.code(row)
        is_index = isinstance(result, int | np.integer) and not isinstance(result, bool)
        if is_index and -1 <= result < len(self.classes):
            return None if result == -1 else self.classes[result]
        return result


def voter_type(code: Any, keys: Mapping[str, Any]) -> type[_Coded]:
    if isinstance(code, pl.Expr):
        return Expression
    if keys.get("batch"):
        return BatchFunction
    return LabelingFunction if isinstance(getattr(code, "name", None), str) else RowFunction


def _described(error: Exception, frame: pl.DataFrame) -> str:
    text = f"{type(error).__name__}: {first_line(error)}"
    lacks_cell = isinstance(error, AttributeError) and isinstance(error.obj, Row)
    if lacks_cell or (isinstance(error, KeyError) and error.args):
        name = getattr(error, "name", error.args[0])
        text += f" ({nearest(name, frame.columns)})"
    return text
