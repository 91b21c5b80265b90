"""The vote matrix, and the blocks of evidence that label models are fitted to."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.blocks import Blocks
from weakly.errors import WeaklyError, quoted
from weakly.names import UNKNOWN, as_list, class_codes
from weakly.threads import threaded
from weakly.votes.checks import as_cells, as_labels, checked_classes, refuse_repeats
from weakly.votes.schema import VoteSchema

if TYPE_CHECKING:
    import polars as pl

MAX_CLASSES = 100_000
_CELLS_AT_ONCE = 1 << 19  # of a dense matrix: the temporaries then stay in the processor's cache


class Votes:
    """What each rule, voter or model said about each row. Memory follows the number of votes.

    Made by `Rules.apply`, `from_matrix`, `from_table` or `from_long`. Index it with a mask,
    row numbers or a slice.

    `matrix` is a CSR matrix of ones (int8), rows by the schema's columns. A rule says at most one
    thing a row.
    """

    def __init__(self, matrix: sparse.csr_array, schema: VoteSchema, items: Any = None) -> None:
        self.matrix = matrix
        self.schema = schema
        self.items = items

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
        limit = MAX_CLASSES if classes is None else len(classes)
        indptr, rules, values = _cast_votes(cells)
        wrong = ~((values >= 0) & (values < limit))
        if values.dtype.kind == "f":
            wrong |= values != np.floor(values)
        if wrong.any():
            at = wrong.argmax()
            raise WeaklyError(
                f"Rule {names[rules[at]]!r} has {values[at]} on row "
                f"{np.searchsorted(indptr, at, 'right')}. A cell is −1 to abstain, or the index "
                f"of a class, from 0 to {limit - 1}; never NaN or inf. For cells that hold the "
                "classes themselves, use Votes.from_table."
            )
        if classes is None:
            classes = list(range(max(2, int(values.max(initial=0)) + 1)))
        return cls._from_cast(indptr, rules, values, names, classes)

    @classmethod
    def from_table(cls, table: Any, classes: Any = None, *, abstain: Any = None) -> "Votes":
        """From one column per voter, where a cell holds the class itself.

        A null or empty cell abstains, and so does the value `abstain`.
        """
        from weakly.votes.tables import read_wide

        return read_wide(table, classes, abstain)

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

        return read_long(table, item, voter, label, classes)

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
        return cls._from_cast(*_cast_votes(codes), names, classes, declared, **hints)

    @classmethod
    def _from_cast(
        cls,
        indptr: NDArray,
        rules: NDArray,
        codes: NDArray,
        names: Sequence[str],
        classes: Sequence[Any],
        declared: Sequence[tuple[int, int]] = (),
        **hints: Any,
    ) -> "Votes":
        """From the rule and the code of each vote, row after row."""
        width = 2 * len(classes)
        possible = len(names) * width
        index = sparse.get_index_dtype(maxval=max(possible, len(rules)))
        # Short numbers are faster. All are whole and below `possible`, so casts lose nothing.
        short = np.int16 if possible < 2**15 else index
        said = np.multiply(rules, width, dtype=short, casting="unsafe")
        np.add(said, codes, out=said, casting="unsafe")
        extra = np.array([rule * width + code for rule, code in declared], dtype=index)
        if possible <= len(said):  # a look-up table is then no larger than the votes, and faster
            pieces = np.array_split(said, len(said) // _CELLS_AT_ONCE + 1)
            seen = sum(threaded(partial(np.bincount, minlength=possible), [extra, *pieces])) > 0
            column_of = np.cumsum(seen, dtype=index) - 1
            keys = np.flatnonzero(seen)
            columns = np.concatenate(list(threaded(column_of.take, pieces)))
        else:
            keys = np.union1d(said, extra)
            columns = np.searchsorted(keys, said).astype(index)
        matrix = sparse.csr_array(
            (np.ones(len(columns), np.int8), columns, indptr.astype(index, copy=False)),
            shape=(len(indptr) - 1, len(keys)),
        )
        return cls(matrix, VoteSchema.from_keys(keys, names, classes, **hints))

    def to_matrix(self) -> NDArray:
        """Snorkel's form: rows × rules, where a cell indexes `classes` and −1 abstains."""
        schema, columns = self.schema, self.matrix.indices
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
        """
        from weakly.votes.summary import summarize

        return summarize(Blocks.of(Evidence(self, None if y is None else label_codes(y, self))))

    def on(self, schema: VoteSchema) -> "Votes":
        """The same votes, on the columns of a schema that can say them all."""
        place = schema.find(self.schema)
        matrix, columns = self.matrix, self.matrix.indices
        if not np.array_equal(place, np.arange(len(place))):
            columns = place.astype(columns.dtype)[columns]
            if (columns < 0).any():
                name = self.names[self.schema.rule[matrix.indices[columns.argmin()]]]
                raise WeaklyError(f"Rule {name!r} casts a vote that is not on the schema.")
        moved = sparse.csr_array(
            (matrix.data, columns, matrix.indptr), shape=(len(self), len(schema))
        )
        return Votes(moved, schema, self.items)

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

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Any) -> "Votes":
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # as scikit-learn's splitters ask
        if isinstance(rows, slice):
            items = None if self.items is None else self.items[rows]
            return Votes(self.matrix[rows], self.schema, items)
        picked = np.atleast_1d(rows)
        if isinstance(rows, tuple) or (picked.size and picked.dtype.kind not in "biu"):
            raise WeaklyError("Index votes by row: with a mask, row numbers or a slice.")
        if picked.dtype == bool:
            if picked.shape != (len(self),):
                raise WeaklyError(f"The mask has {len(picked)} rows, and the votes {len(self)}.")
            picked = np.flatnonzero(picked)
        picked = picked.astype(np.intp, copy=False)
        items = None if self.items is None else [self.items[row] for row in picked]
        return Votes(self.matrix[picked], self.schema, items)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray:
        return np.asarray(self.to_matrix(), dtype=dtype)

    def _repr_html_(self) -> str:
        from weakly.report.notebook import of_votes

        return of_votes(self)

    def __repr__(self) -> str:
        return (
            f"<Votes: {len(self):,} rows × {len(self.names):,} rules, {self.matrix.nnz:,} votes, "
            f"{self.covered.sum() / max(len(self), 1):.0%} of rows covered; "
            f"classes {quoted(self.classes)}>"
        )


class Evidence(NamedTuple):
    """A block of rows, with all that is known of their classes. Codes index the votes' classes."""

    votes: Votes
    y: NDArray | None = None  # codes of true labels, else UNKNOWN
    listed: NDArray | None = None  # the positive class's code on known positives, else UNKNOWN
    counted: NDArray | None = None  # False on rows that are no random sample of the table


def label_codes(y: Any, votes: Votes) -> NDArray:
    """True labels as codes into the votes' classes."""
    y = as_labels(y)
    if len(y) != len(votes):
        raise WeaklyError(f"y has {len(y)} rows, and the votes {len(votes)}.")
    return class_codes(y, votes.classes, "y (null where unknown)")


def _cast_votes(cells: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The cells that don't abstain: where each row's start, their rules and their values."""
    n_rows, n_rules = cells.shape
    step = max(1, _CELLS_AT_ONCE // max(n_rules, 1))
    rule_at = np.tile(np.arange(n_rules, dtype=np.min_scalar_type(n_rules)), step)

    def cast_from(start: int) -> tuple[NDArray, NDArray, NDArray]:
        part = cells[start : start + step]
        flat = part.ravel()
        cast = np.flatnonzero(flat != UNKNOWN)
        per_row = np.bincount(cast // max(n_rules, 1), minlength=len(part))
        return per_row.astype(np.int32), rule_at.take(cast), flat.take(cast)

    pieces = zip(*threaded(cast_from, range(0, max(n_rows, 1), step)), strict=True)
    per_row, rules, values = map(np.concatenate, pieces)
    return np.append(0, per_row.cumsum()), rules, values
