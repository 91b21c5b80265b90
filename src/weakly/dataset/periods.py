"""The sample, cut into consecutive periods that hold about equally many known rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.base.wording import percent
from weakly.dataset.sample import Target

MOST_PERIODS = 5
FEWEST, ENOUGH = 10, 20  # known rows in a period: at the least, and before another period is added
LEVEL = 1e-3  # the chance that known rows seem to start late or stop early, by luck alone


class Periods(NamedTuple):
    column: str
    time: NDArray  # of each row; dates are rounded down, as to the month
    edges: NDArray  # the first time of each period but the first
    is_reached: NDArray  # False where the time is blank, or outside the span of the known rows

    def masks(self) -> list[NDArray]:
        period = np.searchsorted(self.edges, self.time, "right")
        return [(period == at) & ~np.isnan(self.time) for at in range(len(self.edges) + 1)]

    def without_edge(self, at: int) -> "Periods":
        return self._replace(edges=np.delete(self.edges, at))

    def span(self, mask: NDArray) -> tuple[Any, Any]:
        """The first and last time of these rows, as plain data."""
        times = self.time[mask & ~np.isnan(self.time)]
        return _plain(times.min()), _plain(times.max())


def cut_periods(target: Target, column: str) -> Periods:
    """Equal times stay together. The rows after the known ones have stopped are one more period."""
    rows = target.sampled
    assert rows.time is not None
    is_used = _check_times(target, column) & (rows.own_weight > 0)
    in_table = is_used & ~rows.external
    counted = is_used & (rows.listed | (rows.y != UNKNOWN) & ~rows.chosen)
    if counted.sum() < 2 * FEWEST:
        has_rules = rows.votes is not None or bool(target.descriptions)
        counted = in_table if has_rules else is_used & rows.is_known
    edges: list[Any] = []
    n_periods = int(np.clip(counted.sum() // ENOUGH, 2, MOST_PERIODS))
    time = is_reached = rows.time
    if counted.sum() >= 2 * FEWEST:
        time = _rounded(rows.time, counted, n_periods)
        listed = counted & rows.listed
        is_reached, after = _reach(time, listed if listed.sum() >= FEWEST else counted, in_table)
        for edge in _quantiles(time[counted], n_periods):
            before = (time < edge) & (time >= edges[-1] if edges else True)
            sides = before, time >= edge
            if min((a & b).sum() for a in sides for b in (counted, in_table)) >= FEWEST:
                edges.append(edge)
        edges += after
    if not edges:
        raise WeaklyError(
            f"No time in {column!r} has {FEWEST} known rows and {FEWEST} rows of the table on each "
            "side, to learn from the earlier and score the later. Add some, or fit without it."
        )
    return Periods(column, time, np.unique(edges), is_reached)


def _check_times(target: Target, column: str) -> NDArray:
    """Gives the rows that have one."""
    rows = target.sampled
    assert rows.time is not None
    is_blank, in_table = np.isnan(rows.time), ~rows.external
    if (n_times := len(np.unique(rows.time[in_table & ~is_blank]))) < 2:
        held = "one time only" if n_times else "no time"
        raise WeaklyError(f"Column {column!r} holds {held}, so no row is later than another.")
    if rows.listed.any() and is_blank[rows.listed].all():
        raise WeaklyError(
            f"No known positive has a time in {column!r}, so none can be told to be later than "
            "another. Give them that column, or fit without the time."
        )
    blanks = [
        f"{percent(is_blank[in_table].mean())} of the rows" * bool(is_blank[in_table].any()),
        f"{is_blank[rows.external].sum():,} further known rows" * bool(is_blank[~in_table].any()),
    ]
    if any(blanks):
        warn(
            f"{' and '.join(filter(None, blanks))} have no time in {column!r}. The model learns "
            "from them, but they are in no period, and its figures leave them out."
        )
    return ~is_blank


def _rounded(time: NDArray, counted: NDArray, n_periods: int) -> NDArray:
    """Dates, in the largest unit that loses nothing or is still shorter than a period."""
    for unit in ("Y", "M", "D", "m", "s") if time.dtype.kind == "M" else ():
        rounded = time.astype(f"datetime64[{unit}]")
        fullest = np.unique(rounded[counted], return_counts=True)[1].max()
        if fullest <= counted.sum() / n_periods or not (rounded < time).any():
            return rounded
    return time


def _quantiles(times: NDArray, n_parts: int) -> NDArray:
    """The times that best begin the second and later of so many equal parts."""
    distinct, counts = np.unique(times, return_counts=True)
    before = (counts.cumsum() - counts) / len(times)
    return np.unique([distinct[np.abs(before - at / n_parts).argmin()] for at in range(1, n_parts)])


def _reach(time: NDArray, counted: NDArray, in_table: NDArray) -> tuple[NDArray, list[Any]]:
    """The rows within the span of the counted ones, and the first time after it, if any.

    A gap at either end counts only if it is too long to be luck.
    """
    early, late = (
        gap & ((1 - gap[in_table].mean()) ** counted.sum() < LEVEL)
        for gap in (time < time[counted].min(), time > time[counted].max())
    )
    after = (
        [time[late].min()] if min(late[in_table].sum(), (~late[in_table]).sum()) >= FEWEST else []
    )
    return ~(early | late | np.isnan(time)), after


def _plain(time: Any) -> str | float:
    if isinstance(time, np.datetime64):
        return str(time).replace("T", " ")
    return int(time) if time.is_integer() else float(time)
