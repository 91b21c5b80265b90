"""What the rules said about each row, stored sparsely."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.names import UNKNOWN


@dataclass(frozen=True, eq=False)
class Ballot:
    """The things that rules can say: column j is "rule[j] votes for (or against) label[j]"."""

    names: list[str]  # the rules, in declared order
    classes: list[Any]  # in the order given, which need not be sorted
    rule: NDArray  # per column, an index into `names`; ascending
    label: NDArray  # per column, an index into `classes`
    against: NDArray  # per column, True where the vote means "not this class"
    precision: dict[str, float] = field(default_factory=dict)  # what the user expects of a rule
    otherwise: Any = None  # the class of rows that no rule covers, if the user named one


class Votes:
    """A CSR matrix of ones (int8), rows by the ballot's columns. A rule says one thing a row."""

    def __init__(self, matrix: sparse.csr_array, ballot: Ballot, items: Any = None) -> None:
        self.matrix = matrix
        self.ballot = ballot
        self.items = items

    @classmethod
    def _from_codes(
        cls,
        codes: NDArray,
        names: Sequence[str],
        classes: Sequence[Any],
        declared: Sequence[tuple[int, int]] = (),
        **hints: Any,
    ) -> "Votes":
        """From rows × rules of codes: c votes for class c, k + c against it, UNKNOWN abstains.

        `declared` lists (rule, code) pairs that get a column even if no row says them.
        """
        k = len(classes)
        rows, rules = np.nonzero(codes != UNKNOWN)
        said = rules * 2 * k + codes[rows, rules]
        keys = np.union1d(said, [rule * 2 * k + code for rule, code in declared]).astype(int)
        matrix = sparse.csr_array(
            (np.ones(len(rows), np.int8), (rows, np.searchsorted(keys, said))),
            shape=(len(codes), len(keys)),
        )
        ballot = Ballot(list(names), list(classes), keys // (2 * k), keys % k, keys % (2 * k) >= k)
        return cls(matrix, replace(ballot, **hints))

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Any) -> "Votes":
        return Votes(self.matrix[rows], self.ballot)

    @property
    def covered(self) -> NDArray:
        """Which rows have a vote."""
        return np.diff(self.matrix.indptr) > 0
