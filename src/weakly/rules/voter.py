"""What every kind of rule offers, and the checks of its keys."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, nearest
from weakly.base.names import (
    UNKNOWN,
    canonical,
    check_none_alone,
    class_code,
    class_finder,
    holds_several,
)
from weakly.embeddings import Embedder
from weakly.rules.cells import Frame
from weakly.rules.vote_column import SEVERAL, VoteColumn
from weakly.tables import Table, View

COMMON_KEYS = ("name", "description", "precision", "enabled")
LABEL_KEYS = ("label", "not_label")
Finder = Callable[[Any], int | None]  # as `class_finder` gives


def check_keys(keys: Mapping[str, Any], allowed: Collection[str]) -> None:
    for key in keys:
        if key not in allowed:
            raise WeaklyError(f"{key!r} is not a key here. {nearest(key, allowed)}")


def text_at(keys: Mapping[str, Any], key: str) -> str:
    if not isinstance(keys.get(key), str):
        raise WeaklyError(f"`{key}` must be text in quotes, not {keys.get(key)!r}.")
    return keys[key]


def column_at(keys: Mapping[str, Any]) -> str:
    if keys.get("column") is None:
        raise WeaklyError("it has no `column` to search. Name one here, or for all rules.")
    return text_at(keys, "column")


def texts_in(value: Any, what: str) -> list[str]:
    """One text or several, as a list."""
    texts = list(value) if isinstance(value, list | tuple) else [value]
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise WeaklyError(f"{what} needs text in quotes or a list of texts, and none blank.")
    return texts


def vote_code(keys: Mapping[str, Any], classes: Sequence[Any]) -> int:
    if ("label" in keys) == ("not_label" in keys):
        raise WeaklyError("it needs either `label` or `not_label`.")
    if "label" in keys:
        return class_code(keys["label"], classes)
    return len(classes) + class_code(keys["not_label"], classes)


def codes_of(
    values: pl.Series,
    classes: Sequence[Any],
    first_row: int,
    abstain: Collection[Any] = (),
    multilabel: bool = False,
) -> NDArray:
    """The votes of a column that holds classes."""
    find, silent = class_finder(classes), {canonical(value) for value in abstain}
    distinct = values.drop_nulls().unique(maintain_order=True)
    codes = [UNKNOWN if canonical(value) in silent else find(value) for value in distinct]
    if None in codes:
        stray = distinct[codes.index(None)]
        stray = stray.to_list() if isinstance(stray, pl.Series) else stray
        raise not_a_class(stray, first_row + values.to_list().index(stray), classes, multilabel)
    if not codes:
        return np.full(len(values), UNKNOWN, np.int16)
    return values.replace_strict(distinct, codes, default=UNKNOWN, return_dtype=pl.Int16).to_numpy()


def codes_in(names: Sequence[Any], classes: Sequence[Any], find: Finder, row: int) -> list[int]:
    """The classes that a row's list names, where it may have several. Nulls are passed over."""
    codes = []
    for name in names:
        if (code := find(name)) is None:
            raise not_a_class(name, row, classes, multilabel=True)
        codes += [code] * (code != UNKNOWN)
    check_none_alone(names, find, row)
    return codes


def not_a_class(
    value: Any, row: int, classes: Sequence[Any], multilabel: bool = False
) -> WeaklyError:
    hint = "To abstain, use null." if canonical(value) == "-1" else nearest(value, classes)
    if not multilabel and holds_several(value, {canonical(name) for name in classes}):
        hint = f"{hint} {SEVERAL}"
    return WeaklyError(f"{value!r} on row {row + 1} is not a class. {hint}")


Span = tuple[int, int]  # a start and an end, in a text's characters


class Voter(Protocol):
    """A rule that is checked and ready to vote: what it needs, costs and says. It never changes.

    A kind of rule inherits from this, and overrides what is true of it.
    """

    # True of a whole kind, and so known from a rule's keys alone: see `voter_type`.
    keys: ClassVar[tuple[str, ...]] = ()  # those it takes, besides COMMON_KEYS
    needs_label: ClassVar[bool] = False  # it only picks rows, and `label` gives them their class
    needs_embeddings: ClassVar[bool] = False  # which take minutes on a large table
    makes_calls: ClassVar[bool] = False  # which cost money, and send rows to a language model
    reads_votes: ClassVar[bool] = False  # its columns hold votes, and so are no features

    columns: Mapping[str, str] | None = None  # as for `Table.view`; None if it may read any
    fingerprint: str | None = None  # with the cells, it settles the votes; None if nothing does
    says: Sequence[int] = ()  # the votes that it is known to be able to cast
    strings: Collection[str] = ()  # text that it looks for, which so is no missing value
    keywords: Collection[str] = ()  # words that say what its class is about
    row_by_row: bool = True  # whether a row's vote is known to depend on that row alone
    multilabel: bool = False  # whether a row may have several classes
    backtracks: bool = False  # it searches row by row in Python, which may take seconds on each

    def views(self, table: Table, conventions: Mapping[str, str]) -> Mapping[str, View]:
        """One for each column of its `Frame`. They depend on no other rule, so nor do its votes."""
        wanted = self.columns
        if wanted is None:
            wanted = {name.strip() or name: "lenient" for name in table.columns}
        return table.view(wanted, self.strings, conventions).by_column()

    def vote(self, frame: Frame) -> pl.Expr | NDArray | VoteColumn:
        """Each row's vote, as `vote_column` describes. Expressions all run in one parallel pass."""

    def as_column(self, votes: NDArray, height: int) -> VoteColumn:
        """From the array that `vote` gave. A condition on no column gives one vote for all rows."""
        if self.multilabel and votes.ndim == 2:
            return VoteColumn.by_class(votes, range(votes.shape[1]), votes.shape[1])
        return VoteColumn.of(np.broadcast_to(votes, (height, *votes.shape[1:])))

    def seems_row_by_row(self, frame: Frame, votes: Any) -> bool:
        return self.row_by_row

    def spans(self, text: str) -> list[Span]:
        """What it matches in a cell on which it voted, to mark for a reader."""
        return []

    def using(self, embedder: Embedder) -> Self:
        return self

    def as_multilabel(self) -> Self:
        """The same rule, where a row may have several classes."""
        other = copy(self)
        other.multilabel = True
        other.fingerprint = self.fingerprint and f"{self.fingerprint} multilabel"
        return other

    def afresh(self) -> Self:
        """The same rule, without the remembered votes that may since have gone stale."""
        return self
