"""What labelling tools add to the rows that they export, and where they put people's answers."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import polars as pl

from weakly.tables import Block, Table
from weakly.tables.nested import Field, flattened

_DOCCANO = "id", "text|data", "label|cats", "Comments"
# Patterns that each match some column of a tool's export, and that of the columns which it adds.
_LAYOUTS = {
    # Label Studio's JSON; its JSON-MIN and CSV
    (r"data\..+", r"(annotations|completions|predictions)\.result|total_annotations"): (
        r"(?!data(\.|$)).*"
    ),
    ("annotator", "annotation_id|lead_time"): (
        "id|annotation_id|created_at|updated_at|lead_time|agreement|history"
    ),
    # Argilla's nested records; its flat ones; those of its version 1
    (r"fields\..+", r"(responses|suggestions)\..+|_server_id"): r"(?!fields(\.|$)).*",
    (r"_server_id|.+\.(responses|suggestion)",): (
        r"id|_server_id|status|inserted_at|updated_at|.+\.(responses|suggestion)(\..+)?"
    ),
    ("annotation_agent", "prediction_agent"): (
        r"id|(annotation|prediction)(_agent)?|inputs\.text|multi_label|explanation|metadata|status"
        "|event_timestamp|metrics|vectors"
    ),
    # doccano's; those of its first versions
    _DOCCANO: "id|Comments",
    ("annotation_approver",): "id|annotation_approver|annotations|comments|comment_count|meta|user",
    (): "annotator",
}
_ARGILLA_ANSWERS = re.compile(r"responses\.([^.]+)(?:\.value)?|(.+)\.responses")
_LABEL_STUDIO_ANSWERS = re.compile(
    r"(?:annotations|completions)\.result\.value\.(choices|rating|taxonomy)"
)


class Question(NamedTuple):
    """The answers to one question. A tool may keep those to several in one field."""

    field: Field
    keep: Mapping[str, pl.Expr] = {}  # see `Field.__call__`

    @property
    def is_of_argilla(self) -> bool:
        return bool(_ARGILLA_ANSWERS.fullmatch(self.field.name))

    @property
    def is_of_label_studio(self) -> bool:
        return bool(_LABEL_STUDIO_ANSWERS.fullmatch(self.field.name))


def bookkeeping(table: Table) -> list[str]:
    """The columns that a labelling tool added: its guesses, and who answered, when and how."""
    added = [re.compile(own) for marks, own in _LAYOUTS.items() if _has_all(table, marks)]
    return [name for name in table.columns if any(each.fullmatch(name) for each in added)]


def is_from_doccano(table: Table) -> bool:
    return _has_all(table, _DOCCANO)


def _has_all(table: Table, marks: Iterable[str]) -> bool:
    return all(any(map(re.compile(mark).fullmatch, table.columns)) for mark in marks)


def questions(table: Table) -> dict[str, Question]:
    """By the names that they have in the tool."""
    found = {}
    for name, field in table.fields.items():
        if (match := _ARGILLA_ANSWERS.fullmatch(name)) and not field.holds_objects:
            found[match[1] or match[2]] = Question(field)
        elif match := _LABEL_STUDIO_ANSWERS.fullmatch(name):
            asker = table.fields.get(f"{field.path[0]}.result.from_name")
            askers = table.blocks.sum(partial(_askers, asker, match[1])) if asker else []
            found |= {
                each: Question(field, {"from_name": pl.col("from_name").cast(pl.String) == each})
                for each in askers
            } or {match[1]: Question(field)}
    return found


def _askers(asker: Field, kind: str, block: Block) -> list[str]:
    """The names of Label Studio's controls that gave a value of this kind."""
    names = asker(block.frame, {"value": pl.col("value").struct.field(kind).is_not_null()})
    return flattened(names)[1].cast(pl.String).unique(maintain_order=True).to_list()
