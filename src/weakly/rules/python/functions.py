"""Rules that are functions: of a row, of a batch of rows, or Snorkel's."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line, nearest
from weakly.base.names import as_list
from weakly.compute.cache import Cache
from weakly.rules.cells import Frame
from weakly.rules.memory import remembered
from weakly.rules.python import fingerprint, row
from weakly.rules.python.coded import Coded
from weakly.rules.python.results import Vote
from weakly.rules.vote_column import alike
from weakly.rules.voter import LABEL_KEYS, texts_in

_MOST_ROWS_REMEMBERED = 2_000_000
_SECONDS_BETWEEN_WRITES = 0.5  # to the disk cache: the most that a killed run loses
_CACHED_BATCH = 1000
_TRIAL_ROWS = 1000


class Function(Coded):
    keys = ("batch", "cache", "columns", *LABEL_KEYS)

    def __init__(self, code: Any, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        if "columns" in keys:
            self.columns = dict.fromkeys(texts_in(keys["columns"], "`columns`"), "lenient")
        self.name, self.cached = keys["name"], keys.get("cache", False)
        if not isinstance(self.cached, bool | str):
            raise WeaklyError(f"`cache` is True, or a version in quotes, not {self.cached!r}.")
        super().__init__(code, keys, classes)
        self.disk = self._disk_cache()

    def afresh(self) -> Self:
        other = super().afresh()
        other.disk = self._disk_cache()
        return other

    def as_multilabel(self) -> Self:
        other = super().as_multilabel()
        other.disk = other._disk_cache()
        return other

    def _disk_cache(self) -> Cache | None:
        if not self.cached:
            return None
        parts = [self.name, self.cached, self.classes, self.says] + ["multilabel"] * self.multilabel
        return Cache("rules", repr([*parts, fingerprint.of_function(self.code)]))

    def results(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Any]:
        """What the function gives for each row. `places` number them in the table."""
        raise NotImplementedError

    def rows_of(self, frame: Frame) -> pl.DataFrame:
        return frame.values()

    def vote(self, frame: Frame) -> NDArray:
        """Runs on the rows that it has not met in this run, in whatever block they were."""
        rows, k = self.rows_of(frame), len(self.classes)
        places = frame.start + np.arange(frame.height)
        if not self.row_by_row or pl.Object in rows.dtypes or rows.is_empty():
            return self._as_array(self._run(rows, places))
        names = sorted(rows.columns)
        key = self.fingerprint, *((name, str(rows.schema[name])) for name in names)
        hashes = pl.DataFrame([rows[name] for name in names]).hash_rows().to_numpy()
        met, votes = remembered.get(key) or (hashes[:0], np.empty(0, np.int16))
        if len(new := np.flatnonzero(~np.isin(hashes, met))):
            run = self._run if self.disk is None else self._run_uncached
            fresh = self._as_array(run(rows[new], places[new]))
            has_room = len(met) < _MOST_ROWS_REMEMBERED
            met, first = np.unique(np.append(met, hashes[new]), return_index=True)
            votes = np.concatenate(alike([votes, fresh], k, self.multilabel))[first]
            if has_room:
                remembered.put(key, (met, votes))
        return votes[np.searchsorted(met, hashes)]

    def _run(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Vote]:
        return self._read(self.results(rows, places), places)

    def _run_uncached(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Vote]:
        """Runs only on the rows that the disk cache lacks, and adds them to it as it goes."""
        assert self.disk is not None
        contents = [repr(sorted(cells.items())) for cells in rows.iter_rows(named=True)]
        held = self.disk.get(contents)
        first = {content: at for at, content in reversed(list(enumerate(contents)))}
        new = sorted(at for content, at in first.items() if content not in held)
        unwritten, written_at = {}, time.monotonic()
        try:
            for at, vote in zip(new, self._run(rows[new], places[new]), strict=True):
                held[contents[at]] = unwritten[contents[at]] = json.dumps(vote).encode()
                if time.monotonic() - written_at > _SECONDS_BETWEEN_WRITES:
                    self.disk.put(unwritten)
                    unwritten, written_at = {}, time.monotonic()
        finally:
            self.disk.put(unwritten)
        return (json.loads(held[content]) for content in contents)


class RowFunction(Function):
    def results(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Any]:
        n_done = 0
        try:
            for result in self._called(rows, places):
                yield result
                n_done += 1
        except Exception as error:
            what = _described(error, rows.columns)
            raise WeaklyError(f"it raised {what} on row {places[n_done] + 1}.") from error

    def _called(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Any]:
        return row.call_on_each(self.code, rows)


class LabelingFunction(RowFunction):
    """Snorkel's kind, known by its `name`: it returns an index into the classes, or -1."""

    def rows_of(self, frame: Frame) -> pl.DataFrame:
        return frame.as_typed()

    def _called(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Any]:
        has_pandas = find_spec("pandas") is not None
        results = self._on_series(rows, places) if has_pandas else super()._called(rows, places)
        return results if self.says else map(self._class_at, results)

    def _on_series(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Any]:
        """As Snorkel's `PandasLFApplier` gives them, with NaN for a missing number."""
        for at, (_, series) in enumerate(rows.to_pandas().set_axis(places).iterrows()):
            try:
                yield self.code(series)
            except (AttributeError, TypeError):
                cells = rows.row(at, named=True)
                if not any(value is None for value in cells.values()):
                    raise
                # Only our own row can tell whether a missing cell was to blame.
                yield row.call_with_nulls(self.code, cells, row.types_of(rows))

    def _class_at(self, result: Any) -> Any:
        is_number = isinstance(result, int | float | np.number | np.bool_)
        if is_number and result in range(-1, len(self.classes)):
            return None if result == -1 else self.classes[int(result)]
        return result


class BatchFunction(Function):
    def __init__(self, code: Any, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        super().__init__(code, keys, classes)
        self.row_by_row = bool(self.cached)  # to cache it by row is to say so

    def results(self, rows: pl.DataFrame, places: NDArray) -> Iterator[Any]:
        size = _CACHED_BATCH if self.cached else max(len(rows), 1)
        for start in range(0, len(rows), size):
            yield from self._batch(rows.slice(start, size), places[start : start + size])

    def _batch(self, rows: pl.DataFrame, places: NDArray) -> list[Any]:
        try:
            given = self.code(rows)
            given = rows.select(given).to_series() if isinstance(given, pl.Expr) else given
            results = _by_row(given, self.classes if self.multilabel else ())
        except Exception as error:
            where = f"rows {places[0] + 1} to {places[-1] + 1}"
            raise WeaklyError(f"it raised {_described(error, rows.columns)} on {where}.") from error
        if len(results) != len(rows):
            raise WeaklyError(f"it returned {len(results)} votes for {len(rows)} rows.")
        return results

    def seems_row_by_row(self, frame: Frame, votes: NDArray) -> bool:
        """Whether the block's first rows get the same `votes` in smaller batches."""
        rows, k = self.rows_of(frame).head(_TRIAL_ROWS), len(self.classes)
        places, size = frame.start + np.arange(len(rows)), len(rows) // 3 + 1
        again = [
            vote
            for at in range(0, len(rows), size)
            for vote in self._run(rows.slice(at, size), places[at : at + size])
        ]
        first, second = alike([votes[: len(rows)], self._as_array(again)], k, self.multilabel)
        return np.allclose(first, second, atol=1e-3, equal_nan=True)


def _by_row(results: Any, lone: Sequence[Any]) -> list[Any]:
    """A column as it is, and a table as a mapping a row from class to probability.

    A table of one column is that column, unless a class among `lone` heads it.
    """
    if not hasattr(results, "columns"):
        return as_list(results)
    names = list(getattr(results, "column_names", results.columns))
    columns = [as_list(results[name]) for name in names]
    if len(names) == 1 and not (isinstance(names[0], str) and names[0] in lone):
        return columns[0]
    is_named = all(isinstance(name, str) for name in names)  # pandas numbers unnamed columns
    rows = zip(*columns, strict=True)
    return [dict(zip(names, cells, strict=True)) if is_named else cells for cells in rows]


def _described(error: Exception, columns: Sequence[str]) -> str:
    text = f"{type(error).__name__}: {first_line(error)}"
    if isinstance(error, KeyError) and error.args:
        return f"{text} ({nearest(error.args[0], columns)})"
    is_of_row = isinstance(error, AttributeError) and (
        isinstance(error.obj, row.Row) or hasattr(error.obj, "iloc")
    )
    return f"{text} ({nearest(getattr(error, 'name', ''), columns)})" if is_of_row else text
