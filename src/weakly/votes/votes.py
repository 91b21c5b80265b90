"""The vote matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.errors import WeaklyError, quoted
from weakly.base.names import UNKNOWN, as_list, class_codes
from weakly.pages import notebook
from weakly.votes.checks import as_cells, checked_classes, label_list, refuse_repeats
from weakly.votes.codes import read_codes, read_matrix
from weakly.votes.probabilities import read_probabilities
from weakly.votes.schema import VoteSchema
from weakly.votes.summary import contradicted, count_rules, rule_table

if TYPE_CHECKING:
    import polars as pl


class Votes:
    """What each rule, voter or model said about each row. Memory follows the number of votes.

    Made by `Rules.apply`, `from_matrix`, `from_table`, `from_long`, `from_probabilities` or `join`.
    Index it with a mask, row numbers or a slice.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array
        Ones, rows by the schema's columns. A rule casts at most one vote a row; a voter with
        probabilities casts it for its likeliest class. With several labels a row, a rule casts at
        most one a class.
    strengths : scipy.sparse.csr_array
        The same shape: the probability that a voter gives each class, and 1 for a plain vote. A
        graded vote has one strength, above 0 and up to 1, in its own column.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        schema: VoteSchema,
        items: Any = None,
        strengths: sparse.csr_array | None = None,
    ) -> None:
        self.matrix = matrix
        self.schema = schema
        self.items = items
        self.strengths = matrix if strengths is None else strengths

    @classmethod
    def from_matrix(
        cls, matrix: Any, classes: Any = None, *, names: Sequence[str] | None = None
    ) -> "Votes":
        """From Snorkel's form: rows × rules, where a cell indexes `classes` and −1 abstains.

        Without `classes` they are 0, 1, … up to the highest cell. Without `names`, the rules are
        named after a table's columns, or else `rule_0`, `rule_1`, …
        """
        cells = as_cells(matrix)
        if names is None:
            names = getattr(matrix, "column_names", getattr(matrix, "columns", None))
        if names is None:
            names = [f"rule_{index}" for index in range(cells.shape[1])]
        names = [str(name) for name in as_list(names)]
        if len(names) != cells.shape[1]:
            raise WeaklyError(f"The matrix has {cells.shape[1]} columns, but {len(names)} names.")
        refuse_repeats(names, "rule")
        if classes is not None:
            classes = checked_classes(classes)
        return cls(*read_matrix(cells, names, classes))

    @classmethod
    def from_table(cls, table: Any, classes: Any = None, *, abstain: Any = None) -> "Votes":
        """From one column per voter, where a cell holds the class itself.

        A null or empty cell abstains, and so does the value `abstain`.
        """
        from weakly.votes.tables import read_wide

        return cls(*read_wide(table, classes, abstain))

    @classmethod
    def from_long(
        cls,
        table: Any,
        item: str = "item",
        voter: str = "voter",
        label: str = "label",
        *,
        classes: Any = None,
    ) -> "Votes":
        """From one row per vote, given the names of its three columns.

        Items and voters keep the order in which they first appear; `.items` lists the former.
        """
        from weakly.votes.tables import read_long

        return cls(*read_long(table, item, voter, label, classes))

    @classmethod
    def from_probabilities(cls, probabilities: Mapping[str, Any], classes: Any) -> "Votes":
        """From voters that give each class a probability.

        Parameters
        ----------
        probabilities : mapping
            By the voter's name, an array of rows × `classes`. A row of NaN abstains, and so does
            one that gives all classes the same. A table headed by the classes is read by name.
        classes : sequence
            The classes, in the order of the columns.

        Returns
        -------
        Votes
        """
        matrix, schema, strengths = read_probabilities(probabilities, checked_classes(classes))
        return cls(matrix, schema, None, strengths)

    @classmethod
    def join(cls, parts: Sequence["Votes"]) -> "Votes":
        """The votes of several sets of voters on the same rows.

        Parameters
        ----------
        parts : sequence of Votes
            Their rules need different names. Classes are matched by name.

        Returns
        -------
        Votes
        """
        parts = [] if isinstance(parts, Votes) else list(parts)
        if not parts or not all(isinstance(part, Votes) for part in parts):
            raise WeaklyError("Votes.join takes a list of one or more Votes.")
        if len(lengths := sorted({len(part) for part in parts})) > 1:
            raise WeaklyError(f"Votes to join must have the same rows, not {quoted(lengths)} rows.")
        items = [part.items for part in parts if part.items is not None]
        if any(each != items[0] for each in items[1:]):
            raise WeaklyError("Votes to join must have the same items, in the same order.")
        refuse_repeats([name for part in parts for name in part.names], "rule")
        schema = reduce(add, (part.schema for part in parts))
        if any(part.schema.multilabel != schema.multilabel for part in parts):
            raise WeaklyError("Votes to join must all be for one label a row, or all for several.")
        checked_classes(schema.classes, schema.multilabel)
        parts = [part.on(schema) for part in parts]
        soft = any(part.has_probabilities for part in parts)
        strengths = reduce(add, (part.strengths for part in parts)) if soft else None
        matrix = reduce(add, (part.matrix for part in parts))
        return cls(matrix, schema, next(iter(items), None), strengths)

    @classmethod
    def from_codes(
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
        return cls(*read_codes(codes, names, classes, declared, **hints))

    def to_matrix(self) -> NDArray:
        """Snorkel's form: rows × rules, where a cell indexes `classes` and −1 abstains."""
        schema, columns = self.schema, self.matrix.indices
        if schema.multilabel:
            raise WeaklyError(
                "These votes are for several labels a row, and a matrix holds one class a cell."
            )
        against = schema.against[columns]
        if len(schema.classes) != 2 and against.any():
            name = schema.names[schema.rule[columns[against.argmax()]]]
            raise WeaklyError(f"Rule {name!r} votes against a class, which a matrix can't express.")
        cells = np.full(self.shape, UNKNOWN)
        rows = np.repeat(np.arange(len(self)), np.diff(self.matrix.indptr))
        cells[rows, schema.rule[columns]] = (schema.label ^ schema.against)[columns]
        return cells

    def summary(self, y: Any = None) -> "pl.DataFrame":
        """One row per rule: its `classes`, and its `coverage`, `overlap` and `conflict`.

        These are the shares of all rows on which it votes, votes beside another rule, and is
        contradicted by one. With true labels `y` (null where unknown), also its `precision`.

        With several labels a row, `y` is rows × classes: 1 has, 0 lacks and −1 is unknown. The
        precision is that of a rule's votes for classes, unless it only votes against.
        """
        if y is not None:
            y = indicators(y, self) if self.schema.multilabel else true_codes(y, self)
        return rule_table(count_rules(self.matrix, self.schema, y))

    def on(self, schema: VoteSchema) -> "Votes":
        """The same votes, on the columns of a schema that has them all."""
        place = schema.find(self.schema)
        in_place = np.array_equal(place, np.arange(len(place)))

        def moved(matrix: sparse.csr_array) -> sparse.csr_array:
            columns = matrix.indices
            if not in_place:
                columns = place.astype(columns.dtype)[columns]
                if (columns < 0).any():
                    name = self.names[self.schema.rule[matrix.indices[columns.argmin()]]]
                    raise WeaklyError(
                        f"Rule {name!r} casts a vote that the schema has no column for."
                    )
            return sparse.csr_array((matrix.data, columns, matrix.indptr), (len(self), len(schema)))

        strengths = moved(self.strengths) if self.has_probabilities else None
        return Votes(moved(self.matrix), schema, self.items, strengths)

    def with_schema(self, schema: VoteSchema) -> "Votes":
        """The same columns, described anew: with classes renamed or reordered, or other hints."""
        return Votes(self.matrix, schema, self.items, self.strengths)

    def in_order(self, names: Sequence[str]) -> "Votes":
        """The same votes, with the rules in the order of `names`."""
        none = self.schema.rule[:0]
        empty = replace(self.schema, names=list(names), rule=none, label=none, against=none > 0)
        return self.on(empty + self.schema)

    def of_rule(self, name: str) -> "Votes":
        """The votes of one rule alone."""
        own = np.flatnonzero(self.schema.rule == self.names.index(name))
        label, against = self.schema.label[own], self.schema.against[own]
        stated = {rule: value for rule, value in self.schema.precision.items() if rule == name}
        hints = stated, self.schema.otherwise, self.schema.multilabel
        return self._of_columns(
            own, VoteSchema([name], self.classes, 0 * own, label, against, *hints)
        )

    def of_class(self, code: int, names: Sequence[Any]) -> "Votes":
        """Of votes for several labels a row, those on one class, as votes for `names`: no and yes.

        It holds only the rules that have a column for that class, which may be none.
        """
        schema = self.schema
        own = np.flatnonzero(schema.label == code)
        own = own[np.lexsort((~schema.against[own], schema.rule[own]))]  # a rule's no comes first
        kept, rule = np.unique(schema.rule[own], return_inverse=True)
        rules = [schema.names[each] for each in kept]
        stated = {name: schema.precision[name] for name in rules if name in schema.precision}
        keys = 4 * rule + ~schema.against[own]
        return self._of_columns(own, VoteSchema.from_keys(keys, rules, names, precision=stated))

    def _of_columns(self, own: NDArray, schema: VoteSchema) -> "Votes":
        strengths = self.strengths[:, own] if self.has_probabilities else None
        soft = strengths is not None and (strengths.data < 1).any()
        return Votes(self.matrix[:, own], schema, self.items, strengths if soft else None)

    def counts(self) -> NDArray:
        """The number of votes in each of the schema's columns."""
        return np.bincount(self.matrix.indices, minlength=len(self.schema))

    @property
    def has_probabilities(self) -> bool:
        """Whether some voter gave probabilities."""
        return self.strengths is not self.matrix

    @property
    def names(self) -> list[str]:
        """The rules, in declared order."""
        return self.schema.names

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order given."""
        return self.schema.classes

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of rules."""
        return len(self), len(self.names)

    @property
    def covered(self) -> NDArray:
        """Which rows have a vote."""
        return np.diff(self.matrix.indptr) > 0

    @property
    def conflicted(self) -> NDArray:
        """Which rows have two votes that can't both be right."""
        so_far = np.append(0, contradicted(self.matrix, self.schema).cumsum())
        return np.diff(so_far[self.matrix.indptr]) > 0

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Any) -> "Votes":
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # as scikit-learn's splitters ask
        if isinstance(rows, slice):
            items = None if self.items is None else self.items[rows]
            return self._take(rows, items)
        picked = np.atleast_1d(rows)
        if isinstance(rows, tuple) or (picked.size and picked.dtype.kind not in "biu"):
            raise WeaklyError("Index votes by row: with a mask, row numbers or a slice.")
        if picked.dtype == bool:
            if picked.shape != (len(self),):
                raise WeaklyError(f"The mask has {len(picked)} rows, and the votes {len(self)}.")
            picked = np.flatnonzero(picked)
        picked = picked.astype(np.intp, copy=False)
        items = None if self.items is None else [self.items[row] for row in picked]
        return self._take(picked, items)

    def _take(self, rows: slice | NDArray, items: Any) -> "Votes":
        strengths = self.strengths[rows] if self.has_probabilities else None
        return Votes(self.matrix[rows], self.schema, items, strengths)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray:
        return np.asarray(self.to_matrix(), dtype=dtype)

    def _repr_html_(self) -> str:
        return notebook.of_votes(len(self), int(self.covered.sum()), self.summary().to_dicts())

    def __repr__(self) -> str:
        return (
            f"<Votes: {len(self):,} rows × {len(self.names):,} rules, {self.matrix.nnz:,} votes, "
            f"{self.covered.sum() / max(len(self), 1):.0%} of rows covered; "
            f"classes {quoted(self.classes)}>"
        )


def true_codes(y: Any, votes: Votes) -> NDArray:
    """True labels as codes into the votes' classes."""
    y = label_list(y)
    if len(y) != len(votes):
        raise WeaklyError(f"y has {len(y)} rows, and the votes {len(votes)}.")
    return class_codes(y, votes.classes, "y (null where unknown)")


def indicators(y: Any, votes: Votes) -> NDArray:
    """True labels as rows × the votes' classes."""
    shape = len(votes), len(votes.classes)
    try:
        cells = np.asarray(y.toarray() if sparse.issparse(y) else y, dtype=np.float32)
    except (TypeError, ValueError):
        cells = np.empty(0, np.float32)
    cells = np.where(np.isnan(cells), UNKNOWN, cells)
    if cells.shape != shape or not np.isin(cells, (1, 0, UNKNOWN)).all():
        raise WeaklyError(
            f"With several labels a row, y must be {shape[0]} rows × {shape[1]} classes: 1 where a "
            "row has the class, 0 where it lacks it, and −1 where that is unknown."
        )
    return cells.astype(np.int8)
