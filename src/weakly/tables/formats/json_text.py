"""JSON: one object on each line, or one array of objects."""

import io
import json
import re
from functools import cache
from typing import Any

from weakly.base import limits
from weakly.base.errors import WeaklyError
from weakly.tables.formats.frames import from_records
from weakly.tables.parts import Cells

_ARRAY = re.compile(r'\s*\[(\s*[{\]]|[ \t]*[\r\n]|\s*\[?"[^"]*"\s*,)')  # unlike a header, [name]


def is_array(head: str) -> bool:
    return bool(_ARRAY.match(head))


def is_lines(head: str) -> bool:
    return head.lstrip().startswith("{")


def read_lines(text: str, lines_before: int) -> Cells:
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), lines_before + 1):
        if line.isspace():
            continue
        try:
            records.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise WeaklyError(
                f"line {number} is not one JSON object: {_fault(error)}. "
                "Rows are one object on each line, or one array of objects."
            ) from None
        if not isinstance(records[-1], dict):
            raise WeaklyError(f"line {number} is not one JSON object.")
    return _cells(records)


def read_array(text: str, lines_before: int, opens: bool = True, closes: bool = True) -> Cells:
    """Any stretch that `whole_objects` cut. An empty object stands in for those before it."""
    try:
        records = json.loads("[{}" * (not opens) + text + "]" * (not closes))[not opens :]
    except json.JSONDecodeError as error:
        line = lines_before + error.lineno
        raise WeaklyError(f"line {line} is not valid JSON: {_fault(error)}.") from None
    for record in records:
        if not isinstance(record, dict):
            raise WeaklyError(
                f"its array holds {json.dumps(record, ensure_ascii=False)[:40]}, "
                'but each row must be an object, such as {"text": "hello"}.'
            )
    return _cells(records)


def _cells(records: list[dict[str, Any]]) -> Cells:
    return Cells(from_records(records), untyped=True, ragged=True).without_empty_rows()


def _fault(error: json.JSONDecodeError) -> str:
    """With the text at that place, as a whole array is often on one line."""
    there = error.doc[error.pos : error.pos + 30].strip()
    return f"{error.msg.removesuffix(' at')} at {there!r}" if there else "it is cut short"


def whole_objects(data: bytes) -> re.Match[bytes] | None:
    """The objects of an array that start `data`, each with the bracket or comma before it."""
    return _objects().match(data)


@cache
def _objects() -> re.Pattern[bytes]:
    flat = rb'[^"{}]++|"(?:[^"\\]++|\\.)*+"'
    one = rb"\{(?:%b)*+\}" % flat
    for _ in range(limits.LIMITS["levels of nesting"]):  # a pattern can't refer to itself
        one = rb"\{(?:%b|%b)*+\}" % (flat, one)
    return re.compile(rb"(?:(?:%b)*+%b){1,100000}+" % (flat, one), re.DOTALL)
