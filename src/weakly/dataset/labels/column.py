"""A table's column of labels, as one label or several a row, wherever and however it holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base import limits
from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import ONE_CLASS, canonical, listed_in, lists_in
from weakly.dataset.labels.exports import Question, questions
from weakly.tables import Block, Table, matching
from weakly.tables.nested import Field, by_row, elements, flattened, is_list, sole

_FLAT_EXPORT = {"id", "annotation_id"}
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
        question = question_in(table, name)
        found, disputed = zip(*table.blocks.map(partial(_survey, question)), strict=True)
        if len(rows := np.concatenate(disputed)):
            warn(
                f"Column {question.field.name!r}: {len(rows):,} row(s) have answers that disagree, "
                f"the first on row {rows[0] + 1:,}. They are taken to be unlabeled."
            )
        column = cls(question, _first_distinct(pl.concat(found, how="vertical_relaxed")))
        warn_of_disputed_tasks(column.name, column, table)
        return column

    @property
    def name(self) -> str:
        return self.question.field.name

    def __call__(self, block: Block) -> pl.Series:
        return _labels(self.question, block)[0]


def question_in(table: Table, name: str) -> Question:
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


def warn_of_disputed_tasks(name: str, labels: Callable[[Block], pl.Series], table: Table) -> None:
    """Label Studio's flat exports repeat a task, and its id, for each answer."""
    if not table.schema.keys() >= _FLAT_EXPORT:
        return
    pairs = pl.concat(table.blocks.map(partial(_tasks_and_labels, labels))).unique()
    if n_tasks := pairs["id"].filter(pairs["id"].is_duplicated()).n_unique():
        warn(
            f"Column {name!r}: {n_tasks:,} task(s) have a row for each of several "
            "answers that disagree. Each of those rows counts."
        )


def _tasks_and_labels(read: Callable[[Block], pl.Series], block: Block) -> pl.DataFrame:
    labels = read(block).cast(pl.String).replace("", None)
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


def choices(question: Question, block: Block) -> tuple[NDArray, list[Any]]:
    """Each person's whole answer, of any number of labels, after the row that it is of."""
    field, frame = question.field, block.frame
    values = field(frame, {**_GIVEN, **question.keep})
    if question.is_of_argilla:
        values = _as_lists(values, lists_in)
    is_of_a_tool = question.is_of_argilla or question.is_of_label_studio
    # Elsewhere, objects with one label each are one answer, as in [{"tag": "a"}, {"tag": "b"}].
    if is_list(values.dtype) and (is_of_a_tool or is_list(values.dtype.inner)):  # type: ignore[attr-defined]
        rows, answers = _answers(field, values, frame)
    else:
        rows, answers = np.arange(len(values)), values
    rows, answers = rows[answers.is_not_null().to_numpy()], answers.drop_nulls()
    n_silent = _n_answered(question, frame) - np.bincount(rows, minlength=frame.height)
    silent = np.repeat(np.arange(frame.height), n_silent.clip(0))
    return np.concatenate([rows, silent]), answers.to_list() + [[]] * len(silent)


def _n_answered(question: Question, frame: pl.DataFrame) -> NDArray:
    """How many answers each row is known to have, as one that chose nothing may leave no value."""
    outer = frame[question.field.path[0]]
    if question.is_of_label_studio:
        rows, annotations = flattened(outer)
        people = annotations.struct.unnest()
        is_given = (_GIVEN[name] for name in _GIVEN.keys() & people.columns)
        rows = people.with_columns(row=rows).filter(True, *is_given)["row"].to_numpy()
        return np.bincount(rows, minlength=frame.height)
    if question.field.in_list and outer.dtype == pl.List and not question.is_of_argilla:
        is_of_people = is_list(question.field.dtype.inner)  # type: ignore[attr-defined]
        return (outer.list.len().eq_missing(0) & (not is_of_people)).to_numpy().astype(int)
    if set(frame.columns) >= _FLAT_EXPORT:
        return (frame["annotation_id"].cast(pl.String).fill_null("") != "").to_numpy().astype(int)
    return np.zeros(frame.height, int)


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


def _as_lists(values: pl.Series, split: Callable[[str], list[str]] = listed_in) -> pl.Series:
    """A CSV file holds a list as text, and so does JSON where other rows have a bare label."""
    if values.dtype != pl.String or not values.str.contains(r"^[\[{]").any():
        return values
    texts = values.drop_nulls().unique()
    lists = pl.Series([split(text) for text in texts], dtype=pl.List(pl.String))
    return lists.gather(values.replace_strict(texts, range(len(texts)), return_dtype=pl.UInt32))
