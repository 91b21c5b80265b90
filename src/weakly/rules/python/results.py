"""From what a function returns to votes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, as_list, class_finder, is_null
from weakly.rules.vote_column import as_probabilities, completed
from weakly.rules.voter import not_a_class

Vote = int | list[float]  # a code, or the probability of each class


class ResultReader:
    """`says` holds the vote of a function that has a label, and is otherwise empty."""

    def __init__(self, classes: Sequence[Any], says: Sequence[int]) -> None:
        self.classes, self.says, self.k = classes, says, len(classes)
        self.find = class_finder(classes)

    def __call__(self, result: Any, row: int) -> Vote:
        if self.says and type(result) is bool:  # the commonest, so it is spared the other tests
            return self.says[0] if result else UNKNOWN
        if result is None or is_null(result):
            return UNKNOWN
        if self.says:
            return self._truth(result, row)
        if isinstance(result, Mapping):
            named = [self.find(name) for name in result]
            for name, code in zip(result, named, strict=True):
                if code in (None, UNKNOWN):
                    raise not_a_class(name, row, self.classes)
            return self._probabilities(list(result.values()), named, row) if result else UNKNOWN
        if isinstance(result, list | tuple) or getattr(result, "shape", ()) != ():
            if len(result) == self.k:
                return self._probabilities(as_list(result), range(self.k), row)
        elif (code := self.find(result)) is not None:
            return code
        raise not_a_class(result, row, self.classes)

    def _truth(self, result: Any, row: int) -> Vote:
        if isinstance(result, np.bool_ | re.Match):
            return self.says[0] if result else UNKNOWN
        if isinstance(result, float | np.floating):
            is_against, named = divmod(self.says[0], self.k)
            return self._probabilities([1 - result if is_against else result], [named], row)
        raise WeaklyError(
            f"with a label it must give true or false, or a probability, not {result!r} "
            f"(row {row + 1})."
        )

    def _probabilities(self, values: list[Any], named: Any, row: int) -> Vote:
        if not all(is_null(each) or isinstance(each, int | float | np.number) for each in values):
            raise WeaklyError(f"{values!r} on row {row + 1}: probabilities must be numbers.")
        given = np.array([[np.nan if is_null(each) else each for each in values]], float)
        proba = completed(given, list(named), self.k, np.array([row]))[0]
        return UNKNOWN if np.isnan(proba).any() else proba.tolist()


def as_array(votes: Sequence[Vote], k: int) -> NDArray:
    soft = [row for row, vote in enumerate(votes) if isinstance(vote, list)]
    if not soft:
        return np.array(votes, np.int16)
    codes = np.array([UNKNOWN if isinstance(vote, list) else vote for vote in votes])
    proba = as_probabilities(codes, k)
    proba[soft] = [votes[row] for row in soft]
    return proba
