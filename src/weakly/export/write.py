"""Exporting a model: refuse what the format can't hold, build it, check it and write it."""

import sqlite3
from contextlib import ExitStack
from pathlib import Path
from typing import TypedDict

from weakly.base.disk import StrPath, replacing
from weakly.base.errors import WeaklyError, quoted, require, warn
from weakly.base.stores import located
from weakly.export import check
from weakly.export.formula import formula_of
from weakly.export.sql import to_sql
from weakly.features import Encoder
from weakly.features.pieces import Pieces
from weakly.predictor.multilabel import MultiLabelPredictor
from weakly.predictor.predictor import Predictor
from weakly.tables import check_output

# By format, the kinds of the encoder's parts that it can't hold, each with the remedy.
_NO_TEXT = (
    "Leave text out with --ignore, or export to .onnx, which takes the text of a --fast model."
)
_REFUSED = {
    ".onnx": {"embedding": "Fit with --fast.", "text": "Fit with --fast."},
    ".sql": {
        "embedding": _NO_TEXT,
        "text": _NO_TEXT,
        "vector": "Export to .onnx, or leave vectors out with --ignore.",
    },
}
_CONTENTS = {
    "embedding": "the embedding of",
    "text": "the text (free text, or more than 64 values) in",
    "vector": "the vectors in",
}


class Export(TypedDict):
    files: list[str]
    checked_with: str
    checked_rows: int
    largest_difference: float


def export(predictor: Predictor | MultiLabelPredictor, path: StrPath) -> Export:
    target = located(path)
    if (suffix := target.suffix.lower()) not in _REFUSED:
        raise WeaklyError(f"Can't tell a format from the name {path}. End it in .onnx or .sql.")
    check_output(path, [])
    _check_columns(predictor.encoder, suffix)
    formula = formula_of(predictor)
    rows = check.made_up_rows(formula)
    beside: dict[str, bytes] = {}
    if suffix == ".sql":
        content, runtime = (sql := to_sql(formula)).encode(), f"SQLite {sqlite3.sqlite_version}"
        result = check.run_sql(formula, sql, rows)
    else:
        require("onnx", "export")
        runtime = f"ONNX Runtime {require('onnxruntime', 'export').__version__}"
        from weakly.export.onnx_model import to_onnx

        content, beside = to_onnx(formula)
        result = check.run_onnx(formula, content, beside.get("tokenizer.json"), rows)
    difference = check.compare(predictor, rows, result)
    others = {target.with_name(name): each for name, each in beside.items()}
    for other, wanted in others.items():
        if other.is_file() and other.read_bytes() != wanted:
            raise WeaklyError(
                f"{other} is another model's. Export to another folder, or remove it."
            )
    write_together(files := {target: content} | others)
    if formatted := predictor.encoder.formatted:
        warn(
            f"The fit parsed {quoted(formatted)} from cells like $1,234, 12%, 31/12/2026 or N/A. "
            "The export does not, and may score them wrongly with no error. Give it plain numbers "
            "(1234, and 0.12 for 12%), real or ISO dates, and nulls."
        )
    return Export(
        files=list(map(str, files)),
        checked_with=runtime,
        checked_rows=len(rows),
        largest_difference=difference,
    )


def _check_columns(encoder: Encoder, suffix: str) -> None:
    is_fast = any(isinstance(each, Pieces) for each in encoder.texts)
    for kind, remedy in ({} if is_fast and suffix == ".onnx" else _REFUSED[suffix]).items():
        if columns := [span.column for span in encoder.spans if span.kind == kind]:
            raise WeaklyError(
                f"Can't export {_CONTENTS[kind]} {quoted(columns)} to {suffix}. {remedy}"
            )


def write_together(files: dict[Path, bytes]) -> None:
    """No file takes its place until all are written, and the first does so last."""
    with ExitStack() as stack:
        for path, content in files.items():
            if path.exists() and not path.is_file():
                raise WeaklyError(f"Can't write {path}: it is not an ordinary file.")
            stack.enter_context(replacing(path)).write_bytes(content)
