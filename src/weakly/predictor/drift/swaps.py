"""Two swapped values that are about as common, such as yes and no, leave the shares as they were.

But the column's correlations with the other columns change sign.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from weakly.features.plain import as_floats
from weakly.predictor.drift.columns import ColumnProfile, level_of

_PARTNERS, _SURE = 5, 5.0  # a column's at most, and the z-score of their correlations in the fit
Columns = dict[str, ColumnProfile]
Partners = dict[str, dict[str, float]]  # by column: its correlation with each of a few others


def commonest(column: ColumnProfile) -> list[str]:
    shares = column.level_shares
    return sorted(column.profile.levels, key=lambda level: -shares[level])[:2]


def partners_of(columns: Columns, typed: pl.DataFrame) -> Partners:
    """Of each column whose two commonest levels have shares within a factor of two."""
    shares = {x: sorted([*each.level_shares.values()][1:])[-2:] for x, each in columns.items()}
    even = [name for name, two in shares.items() if len(two) == 2 and two[1] < 2 * two[0]]
    Z = {name: _standardised(column, typed[name]) for name, column in columns.items() if even}
    found = {}
    for name in even:
        r = {x: float(Z[name] @ z / len(z)) for x, z in Z.items() if x != name}
        best = sorted(r, key=lambda x: -abs(r[x]))[:_PARTNERS]
        if sure := {x: r[x] for x in best if abs(r[x]) * len(typed) ** 0.5 > _SURE}:
            found[name] = sure
    return found


def reversed_columns(
    partners: Partners, columns: Columns, typed: pl.DataFrame, level: float
) -> list[str]:
    """Those that go against their partners beyond chance, judged by `columns` alone."""
    names = {x for name, others in partners.items() for x in (name, *others)} & columns.keys()
    Z = {name: _standardised(columns[name], typed[name]) for name in names}
    products = {
        name: Z[name] * sum(r * Z[x] for x, r in others.items() if x in Z)
        for name, others in partners.items()
        if name in Z
    }
    return [x for x, each in products.items() if each.sum() < ndtri(level) * np.linalg.norm(each)]


def _standardised(column: ColumnProfile, cells: pl.Series) -> NDArray:
    """Of a sign: the commonest level against the next, or a number against the median."""
    signs = np.zeros(len(cells))
    if (quantiles := getattr(column.profile, "quantiles", None)) is not None:
        signs = np.nan_to_num(np.sign(as_floats(cells) - quantiles[len(quantiles) // 2]))
    elif hasattr(column.profile, "levels"):
        values, sign = cells.to_list(), dict(zip(commonest(column), (1, -1), strict=False))
        by_value = {value: sign.get(level_of(value), 0) for value in set(values)}
        signs = np.fromiter(map(by_value.__getitem__, values), float)
    return (signs - signs.mean()) / (signs.std() or 1)
