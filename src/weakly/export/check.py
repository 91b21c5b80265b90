"""Running an export on made-up rows, to see that it gives what the model gives."""

import json
import sqlite3
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line
from weakly.embeddings.tokenizer import compiled
from weakly.export import cells
from weakly.export.formula import Formula
from weakly.export.sql_text import identifier
from weakly.features.pieces import Pieces
from weakly.features.plain import Category, Number, as_floats
from weakly.predictor.predictor import AnyPredictor

ROWS = 1000
TOLERANCE = 1e-4  # the model itself works in single precision
_ODD_NUMBERS = [np.nan, np.nan, np.nan, np.inf, -np.inf, 0, 1e300, -1e300]
_COMMON_PIECES = 100  # few enough that made-up texts repeat some
_SECONDS = -3e10, 2e11  # dates with years of four digits

Result = tuple[NDArray, NDArray]  # the probabilities, and the outcomes as the predictor gives them


def made_up_rows(formula: Formula) -> pl.DataFrame:
    """Typed rows of usual, extreme, missing and unseen values, and of those beside thresholds."""
    random, kinds = np.random.default_rng(0), formula.encoder.treatments
    thresholds: list[list[float]] = [[] for _ in formula.parts]
    for split in formula.splits():
        thresholds[split.part] += [] if split.feature else [split.threshold]

    def mixed(usual: NDArray, odd: Any, share: float) -> NDArray:
        is_odd = random.random(usual.shape) < share
        return np.where(is_odd, random.choice(odd, usual.shape), usual) if len(odd) else usual

    columns = {}
    for part, own in zip(formula.parts, thresholds, strict=True):
        kind = kinds[part.column]
        if isinstance(part, Number):
            usual = part.centre + part.spread * np.sinh(part.mean + random.normal(size=ROWS))
            # Not the very next double: SQLite may misread the last bit of a number.
            gap = 0.5 if kind == "date" else 1e-12 * (np.abs(own) + part.spread)
            near = mixed(usual, np.append(np.subtract(own, gap), np.add(own, 2 * gap)), 0.5)
            columns[part.column] = _typed(mixed(near, _ODD_NUMBERS, 0.1), kind, random)
        elif isinstance(part, Pieces):
            common = part.spellings.gather(np.argsort(part.idf)[:_COMMON_PIECES]).to_list()
            pieces = mixed(random.choice(common, (ROWS, 20)), part.spellings.to_numpy(), 0.3)
            texts = ["".join(each[: random.integers(21)]) for each in pieces]
            columns[part.column] = pl.Series(texts).scatter(0, None)
        elif not isinstance(part, Category):
            usual = part.centre + part.scale * random.normal(size=(ROWS, part.width)) / part.width
            columns[part.column] = pl.Series(mixed(usual, _ODD_NUMBERS, 0.02))
        elif not part.part:
            usual = random.choice(np.array(part.levels, object), ROWS)
            odd = np.array([*cells.spellings(part), None, "a value never seen"], object)
            columns[part.column] = pl.Series(mixed(usual, odd, 0.3).tolist(), dtype=pl.String)
    return pl.DataFrame(columns)


def _typed(numbers: NDArray, kind: str, random: np.random.Generator) -> pl.Series:
    if kind == "flag":
        return pl.Series([True, False, None]).gather(random.integers(3, size=len(numbers)))
    if kind == "date":
        seconds = pl.Series(np.floor(numbers).clip(*_SECONDS)).fill_nan(None).cast(pl.Int64)
        return (seconds * 1_000_000).cast(pl.Datetime("us"))
    return pl.Series(numbers)


def run_sql(formula: Formula, sql: str, rows: pl.DataFrame) -> Result:
    rows = pl.DataFrame([v.cast(pl.String) if v.dtype == pl.Datetime else v for v in rows])
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE data ({', '.join(map(identifier, rows.columns))})")
            database.executemany(
                f"INSERT INTO data VALUES ({','.join('?' * rows.width)})", rows.rows()
            )
            found = [row[1 + rows.width :] for row in database.execute(sql)]
    except sqlite3.Error as error:
        raise WeaklyError(
            f"SQLite {sqlite3.sqlite_version} can't run the export, so nothing was written: "
            f"{first_line(error)}. It takes 3.35 or later, with its maths functions."
        ) from error
    if formula.decision is None:
        outcomes = [[name in json.loads(row[0]) for name in formula.classes] for row in found]
    else:
        outcomes = [[name == row[0] for name in [*formula.classes, None]] for row in found]
    return np.array([row[1:] for row in found], float), np.array(outcomes)


def run_onnx(formula: Formula, model: bytes, tokenizer: bytes | None, rows: pl.DataFrame) -> Result:
    import onnxruntime

    from weakly.export.onnx_graph import input_name

    inputs = {input_name(values.name, rows.columns): _tensor(values) for values in rows}
    for part in formula.encoder.texts:
        assert tokenizer is not None
        texts = rows[part.column].fill_null("").to_list()
        ids = [each.ids for each in compiled(tokenizer.decode()).encode_batch(texts)]
        inputs[input_name(part.column, rows.columns)] = np.array(ids, np.int64)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    proba, predicted = session.run(None, inputs)
    if formula.decision is None:
        return proba, predicted == 1
    return proba, predicted[:, None] == [*range(len(formula.classes)), -1]


def _tensor(values: pl.Series) -> NDArray:
    if values.dtype == pl.String:
        return values.fill_null("").to_numpy()
    return values.to_numpy() if values.dtype in (pl.Float64, pl.Array) else as_floats(values)


def compare(predictor: AnyPredictor, rows: pl.DataFrame, result: Result) -> float:
    """The largest difference in a probability. Raises if the export is not the model."""
    proba, outcomes = result
    difference = float(np.abs(proba - predictor.score(rows)[1]).max())
    # By the export's own probabilities, so that rounding at a cut is no fault.
    n_wrong = (outcomes != predictor.outcomes(proba)).any(axis=1).sum()
    if n_wrong or not difference <= TOLERANCE:
        raise WeaklyError(
            f"The export differs from the model, so nothing was written. On {len(rows):,} made-up "
            f"rows, probabilities are off by up to {difference:.2g}, and {n_wrong:,} rows are "
            "decided wrongly. Please report this."
        )
    return difference
