"""Folds for cross-fitting, in which rows that belong together stay together."""

import numpy as np
from numpy.typing import NDArray


def deal(group: NDArray, is_scarce: NDArray, n_folds: int) -> NDArray:
    """Each row's fold. `group` holds random whole numbers, equal on rows that belong together.

    Groups with a scarce row are dealt out in turn, so that every fold has its part of them. Any
    other group's fold depends on its own number alone, and so outlasts changes to the table.
    """
    scarce = np.unique(group[is_scarce])
    turn = np.where(np.isin(group, scarce), np.searchsorted(scarce, group), group % n_folds)
    return turn.astype(int) % n_folds


def out_of_fold(by_fold: NDArray | list[NDArray], fold: NDArray) -> NDArray:
    """From each fold's values for all rows, every row's value from its own fold."""
    values = by_fold[0].copy()
    for number in range(1, len(by_fold)):
        values[fold == number] = by_fold[number][fold == number]
    return values
