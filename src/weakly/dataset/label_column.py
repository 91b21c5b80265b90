"""A table's column of labels, as one label a row, wherever and however it holds them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import ONE_CLASS, canonical, listed_in
from weakly.dataset.exports import Question, questions
from weakly.tables import Block, Table, matching
from weakly.tables.nested import Field, by_row, elements, flattened, is_list, sole

_UNSUBMITTED = ["discarded", "draft"]
_GIVEN = {  # true of an answer that was not taken back
    "was_cancelled": pl.col("was_cancelled").cast(pl.String).ne_missing("true"),
    "skipped": pl.col("skipped").cast(pl.String).ne_missing("true"),
    "status": ~pl.col("status").cast(pl.String).fill_null("").is_in(_UNSUBMITTED),
}


@dataclass(frozen=True)
class LabelColumn:
    question: Question
    distinct: list[Any]  # its labels, or enough of them to pass the limit

    @classmethod
    def of(cls, table: Table, name: str) -> "LabelColumn":
        """`name` is that of a column, a nested field, or a question in a labelling tool."""
        question = _question(table, name)
        found, disputed = zip(*table.blocks.map(partial(_survey, question)), strict=True)
        if len(rows := np.concatenate(disputed)):
            warn(
                f"Column {question.field.name!r}: {len(rows):,} row(s) have answers that disagree, "
                f"the first on row {rows[0] + 1:,}. They are taken to be unlabeled."
            )
        if {"id", "annotation_id"} <= table.schema.keys():
            _warn_of_disputed_tasks(question, table)
        return cls(question, _first_distinct(pl.concat(found, how="vertical_relaxed")))

    @property
    def name(self) -> str:
        return self.question.field.name

    def __call__(self, block: Block) -> pl.Series:
        return _labels(self.question, block)[0]


def _question(table: Table, name: str) -> Question:
    named = [name] if name in table.fields else matching(name, table.schema)
    if any(not table.fields[each].dtype.is_nested() for each in named):
        return Question(table.field(name))
    asked = questions(table)
    step = f".{canonical(name)}."
    meant = matching(name, asked) or [
        key for key, each in asked.items() if step in f".{canonical(each.field.name)}."
    ]
    if len(meant) > 1:
        raise WeaklyError(
            f"{name!r} holds several questions. For labels, name one: {quoted(meant)}."
        )
    if meant:
        return asked[meant[0]]
    if asked and not matching(name, table.columns):
        raise WeaklyError(f"{table.name} has no column {name!r}. Its labels are {quoted(asked)}.")
    return Question(_innermost(table, table.field(name)))


def _innermost(table: Table, field: Field) -> Field:
    if not field.holds_objects:
        return field
    inside = {
        name: each
        for name, each in table.fields.items()
        if each.path[: len(field.path)] == field.path and not each.holds_objects
    }
    if len(inside) != 1:
        choice = f"For labels, name one of {quoted(inside, 30)}." if inside else "They are empty."
        raise WeaklyError(f"Column {field.name!r} holds objects. {choice}")
    return inside.popitem()[1]


def _survey(question: Question, block: Block) -> tuple[pl.DataFrame, NDArray]:
    labels, disputed = _labels(question, block)
    # By way of a list, as filtered strings would keep their whole block in memory.
    distinct = pl.Series(_first_distinct(labels.to_frame()), dtype=labels.dtype)
    return distinct.to_frame(), block.start + disputed


def _warn_of_disputed_tasks(question: Question, table: Table) -> None:
    """Label Studio's flat exports repeat a task, and its id, for each answer."""
    pairs = pl.concat(table.blocks.map(partial(_tasks_and_labels, question))).unique()
    if n_tasks := pairs["id"].filter(pairs["id"].is_duplicated()).n_unique():
        warn(
            f"Column {question.field.name!r}: {n_tasks:,} task(s) have a row for each of several "
            "answers that disagree. Each of those rows counts."
        )


def _tasks_and_labels(question: Question, block: Block) -> pl.DataFrame:
    labels = _labels(question, block)[0].cast(pl.String).replace("", None)
    pairs = pl.DataFrame({"id": block.frame["id"], "label": labels}).drop_nulls()
    return pairs.select(pl.all().hash())  # not the strings, which would keep their block in memory


def _first_distinct(labels: pl.DataFrame) -> list[Any]:
    distinct = labels.to_series().unique(maintain_order=True)
    return distinct.head(limits.LIMITS["classes"] + 1).to_list()


def _labels(question: Question, block: Block) -> tuple[pl.Series, NDArray]:
    """Each row's label, and the rows that have none because their answers disagree."""
    values = _as_lists(question.field(block.frame, {**_GIVEN, **question.keep}))
    if not is_list(values.dtype):
        return values, np.empty(0, int)
    rows, answers = _answers(question.field, values, block.frame)
    if len(several := np.flatnonzero(sole(answers)[1])):
        held = flattened(answers[several[:1]])[1]
        raise WeaklyError(
            f"Column {question.field.name!r} has several labels on row "
            f"{block.start + rows[several[0]] + 1:,}: {quoted(held)}. {ONE_CLASS}"
        )
    labels, is_disputed = sole(by_row(rows, answers, len(values), pl.col("value"))["value"])
    return labels, np.flatnonzero(is_disputed)


def _answers(field: Field, lists: pl.Series, frame: pl.DataFrame) -> tuple[NDArray, pl.Series]:
    """What each person said, which is a label or a list of them, after the row that it is of."""
    if not (field.in_list or field.name.endswith(".responses")):
        return np.arange(len(lists)), lists
    rows, answers = elements(lists)
    status = frame.get_column(f"{field.name}.status", default=None)  # a list beside Argilla's own
    if status is not None and is_list((status := _as_lists(status)).dtype):
        status_rows, states = elements(status)
        if np.array_equal(rows, status_rows):
            is_given = states.to_frame("status").select(_GIVEN["status"]).to_series().to_numpy()
            return rows[is_given], answers.filter(is_given)
    return rows, answers


def _as_lists(values: pl.Series) -> pl.Series:
    """A CSV file holds a list as text, and so does JSON where other rows have a bare label."""
    if values.dtype != pl.String or not values.str.contains(r"^[\[{]").any():
        return values
    texts = values.drop_nulls().unique()
    lists = pl.Series([listed_in(text) for text in texts], dtype=pl.List(pl.String))
    return lists.gather(values.replace_strict(texts, range(len(texts)), return_dtype=pl.UInt32))
