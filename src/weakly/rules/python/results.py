"""From what a function returns to votes."""

import re
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.base.names import UNKNOWN, as_list, class_finder, is_null
from weakly.rules.vote_column import as_probabilities, completed, independent
from weakly.rules.voter import codes_in, not_a_class

Vote = int | list[float]  # a code, or the probability of each class
_NUMBER = int | float | np.number


class ResultReader:
    """`says` holds the vote of a function that has a label, and is otherwise empty."""

    def __init__(self, classes: Sequence[Any], says: Sequence[int], multilabel: bool) -> None:
        self.classes, self.says, self.k = classes, says, len(classes)
        self.find, self.multilabel = class_finder(classes), multilabel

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
                    raise not_a_class(name, row, self.classes, self.multilabel)
            return self._probabilities(list(result.values()), named, row) if result else UNKNOWN
        if isinstance(result, list | tuple | Set) or getattr(result, "shape", ()) != ():
            items = as_list(result)
            if not isinstance(result, Set) and self._are_probabilities(items):
                return self._probabilities(items, range(self.k), row)
            if self.multilabel:
                codes = codes_in(items, self.classes, self.find, row)
                return self._of_each([1.0] * len(codes), codes)
        elif (code := self.find(result)) is not None:
            return code
        raise not_a_class(result, row, self.classes, self.multilabel)

    def _are_probabilities(self, items: list[Any]) -> bool:
        """Whether a list holds one for each class, rather than names of classes."""
        if len(items) != self.k:
            return False
        if not self.multilabel:
            return not all(isinstance(each, str) and self.find(each) is not None for each in items)
        given = [each for each in items if not is_null(each)]
        return all(isinstance(each, _NUMBER) for each in given) and not all(
            type(each) is int and self.find(each) is not None for each in given
        )

    def _truth(self, result: Any, row: int) -> Vote:
        if isinstance(result, np.bool_ | re.Match):
            return self.says[0] if result else UNKNOWN
        if isinstance(result, float | np.floating):
            is_against, named = divmod(self.says[0], self.k)
            vote = self._probabilities([1 - result if is_against else result], [named], row)
            # A doubt that the row lacks a class is no reason to think that it has it.
            return UNKNOWN if self.multilabel and is_against and result < 0.5 else vote
        raise WeaklyError(
            f"with a label it must give true or false, or a probability, not {result!r} "
            f"(row {row + 1})."
        )

    def _probabilities(self, values: list[Any], named: Any, row: int) -> Vote:
        number = _NUMBER | np.bool_ if self.multilabel else _NUMBER
        if not all(is_null(each) or isinstance(each, number) for each in values):
            raise WeaklyError(f"{values!r} on row {row + 1}: probabilities must be numbers.")
        given = np.array([[np.nan if is_null(each) else each for each in values]], float)
        if self.multilabel:
            return self._of_each(independent(given, np.array([row]))[0].tolist(), named)
        proba = completed(given, list(named), self.k, np.array([row]))[0]
        return UNKNOWN if np.isnan(proba).any() else proba.tolist()

    def _of_each(self, values: list[float], named: Sequence[int]) -> Vote:
        """With several labels a row, the classes that are not `named` abstain."""
        proba = [np.nan] * self.k
        for code, value in zip(named, values, strict=True):
            proba[code] = value
        return proba if named else UNKNOWN


def as_array(votes: Sequence[Vote], k: int, multilabel: bool) -> NDArray:
    soft = [row for row, vote in enumerate(votes) if isinstance(vote, list)]
    if not soft:
        return np.array(votes, np.int16)
    codes = np.array([UNKNOWN if isinstance(vote, list) else vote for vote in votes])
    proba = as_probabilities(codes, k, multilabel)
    proba[soft] = [votes[row] for row in soft]
    return proba
