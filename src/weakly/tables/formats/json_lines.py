"""JSON Lines: one object on each line."""

import io
import json

from weakly.base.errors import WeaklyError
from weakly.tables.formats.frames import from_records
from weakly.tables.parts import Cells


def is_json(head: str) -> bool:
    return "".join(head[:1000].split()).startswith(("{", "[{")) or head.lstrip().startswith("[\n")


def read_json_lines(text: str, lines_before: int) -> Cells:
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), lines_before + 1):
        if line.isspace():
            continue
        try:
            records.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise WeaklyError(f"line {number} is not one JSON object: {error.msg}.") from None
        if not isinstance(records[-1], dict):
            raise WeaklyError(f"line {number} is not one JSON object.")
    return Cells(from_records(records), untyped=True, ragged=True).without_empty_rows()
