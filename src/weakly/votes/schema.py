"""The columns of a vote matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.storage import stored


@stored("VoteSchema", "names classes rule label against precision otherwise multilabel")
@dataclass(frozen=True, eq=False)
class VoteSchema:
    """The votes that rules can cast: column j is "rule[j] votes for (or against) label[j]"."""

    names: list[str]  # the rules, in declared order
    classes: list[Any]  # in the order given, which need not be sorted
    rule: NDArray  # per column, an index into `names`; ascending
    label: NDArray  # per column, an index into `classes`
    against: NDArray  # per column, True where the vote means "not this class"
    precision: dict[str, float] = field(default_factory=dict)  # what the user expects of a rule
    otherwise: Any = None  # the class of rows that no rule covers, if the user named one
    # Whether a row may have several classes. A rule then casts up to one vote a class on a row, and
    # a vote says nothing of any other class.
    multilabel: bool = False

    @classmethod
    def from_keys(
        cls, keys: NDArray, names: Sequence[str], classes: Sequence[Any], **hints: Any
    ) -> "VoteSchema":
        """From ascending keys, one a column: 2k·rule + k·against + label, with k classes."""
        k = len(classes)
        rule, code = np.divmod(keys.astype(np.int64), 2 * k)
        return cls(list(names), list(classes), rule, code % k, code >= k, **hints)

    def __len__(self) -> int:
        return len(self.rule)

    def __add__(self, other: "VoteSchema") -> "VoteSchema":
        """The columns of both schemas. Rules and classes are matched by name."""
        both = replace(
            self,
            names=list(dict.fromkeys([*self.names, *other.names])),
            classes=list(dict.fromkeys([*self.classes, *other.classes])),
        )
        return VoteSchema.from_keys(
            np.union1d(both._keys_of(self), both._keys_of(other)),
            both.names,
            both.classes,
            precision=other.precision | self.precision,
            otherwise=other.otherwise if self.otherwise is None else self.otherwise,
            multilabel=self.multilabel or other.multilabel,
        )

    @property
    def sign(self) -> NDArray:
        """Per column, 1 for a vote for its class and −1 for one against."""
        return np.where(self.against, -1.0, 1.0)

    @property
    def code(self) -> NDArray:
        """Per column, what it says, with k classes: c for class c, and k + c against it."""
        return self.label + len(self.classes) * self.against

    @property
    def voted_for(self) -> NDArray:
        """Per column, the class that it supports, or −1. Of two classes, "not one" is the other."""
        simple = self.simplified()
        return np.where(simple.against, -1, simple.label)

    def silent_classes(self, counts: NDArray | None = None) -> list[Any]:
        """The classes that get no vote. `counts` is each column's votes; else all columns count."""
        supported = set(self.voted_for if counts is None else self.voted_for[counts > 0])
        return [name for code, name in enumerate(self.classes) if code not in supported]

    def default_class(self, counts: NDArray | None = None) -> Any:
        """The class of rows with no vote: `otherwise`, or the only silent class, or else None."""
        if self.multilabel:  # such a row may have no class
            return None
        if self.otherwise is not None:
            return self.otherwise
        silent = self.silent_classes(counts)
        # A vote against one class speaks for all the others.
        return silent[0] if len(silent) == 1 and not self.simplified().against.any() else None

    @property
    def membership(self) -> sparse.csr_array:
        """Rules × columns: ones where the column is the rule's."""
        indptr = np.searchsorted(self.rule, np.arange(len(self.names) + 1))
        parts = np.ones(len(self)), np.arange(len(self)), indptr
        return sparse.csr_array(parts, (len(self.names), len(self)))

    def by_rule(self, values: NDArray) -> NDArray:
        """Per rule, the sum of its columns' values."""
        return np.bincount(self.rule, values, len(self.names)).astype(float)

    def simplified(self) -> "VoteSchema":
        """The same columns; but of two classes, a vote against one becomes a vote for the other."""
        if len(self.classes) != 2 or self.multilabel:
            return self
        return replace(self, label=self.label ^ self.against, against=np.zeros_like(self.against))

    def find(self, other: "VoteSchema") -> NDArray:
        """For each column of `other`, the column here that says the same, or −1."""
        return places(self._keys_of(other).tolist(), self._keys_of(self).tolist())

    def _keys_of(self, other: "VoteSchema") -> NDArray:
        """The columns of `other` as keys in this schema's terms; −1 for a strange name."""
        rule = places(other.names, self.names)[other.rule]
        label = places(other.classes, self.classes)[other.label]
        keys = (2 * rule + other.against) * len(self.classes) + label
        return np.where((rule < 0) | (label < 0), -1, keys)


def places(values: Sequence[Any], among: Sequence[Any]) -> NDArray:
    """Each value's index in `among`, or −1."""
    index = {value: place for place, value in enumerate(among)}
    return np.array([index.get(value, -1) for value in values], dtype=np.int64)
