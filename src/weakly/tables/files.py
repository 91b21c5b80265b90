"""One file, of any format, as parts that can each be read alone."""

import gzip
import io
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from weakly import limits
from weakly.disk import decode
from weakly.errors import WeaklyError, first_line
from weakly.tables.delimited import Layout, byte_ranges
from weakly.tables.grid import Cells
from weakly.tables.options import ReadOptions
from weakly.tables.workbook import read_workbook

BLOCK_ROWS = 100_000
LARGE_BYTES = 32 * 2**20  # files beyond this, alone or together, are read a block at a time
_GZIP, _PARQUET, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass
class Traits:
    """What reading a part showed about its file."""

    untyped: bool = True
    points_usual: bool = True
    remarks: list[str] = field(default_factory=list)


class Part(NamedTuple):
    file: str
    load: Callable[[], tuple[Cells, Traits]]

    def read(self) -> tuple[Cells, Traits]:
        with _reading(self.file):
            return self.load()


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise WeaklyError(
            f"Can't read {file}: it is not {error.encoding}. Save it as UTF-8, or pass --encoding."
        ) from error
    except OSError as error:
        raise WeaklyError(f"Can't read {file}: {error.strerror or error}.") from error
    except (WeaklyError, LookupError) as error:
        raise WeaklyError(f"Can't read {file}: {error}") from error
    except (Exception, pl.exceptions.PanicException) as error:  # each parser has its own errors
        cause = first_line(error)
        raise WeaklyError(f"Can't read {file}: it is damaged or cut short ({cause}).") from error


def parts_of(wanted: Collection[str], options: ReadOptions, file: tuple[str, Path]) -> list[Part]:
    name, path = file
    with _reading(name):
        with path.open("rb") as stream:
            start = stream.read(4)
        if start == _PARQUET:
            return slices(name, pl.scan_parquet(path, glob=False), drop_empty=True)
        if path.stat().st_size <= LARGE_BYTES or start.startswith((_GZIP, _ZIP, b"{")):
            return [Part(name, partial(_whole_file, path, wanted, options))]
        ranges = byte_ranges(path, wanted, options.separator, options.encoding or "utf-8-sig")
        return [Part(name, partial(_delimited, each, each.layout)) for each in ranges]


def slices(name: str, lazy: pl.LazyFrame, drop_empty: bool) -> list[Part]:
    starts = range(0, max(lazy.select(pl.len()).collect().item(), 1), BLOCK_ROWS)
    return [Part(name, partial(_collect, lazy.slice(i, BLOCK_ROWS), drop_empty)) for i in starts]


def _collect(lazy: pl.LazyFrame, drop_empty: bool) -> tuple[Cells, Traits]:
    frame = lazy.collect()
    return _without_empty_rows(frame) if drop_empty else Cells(frame), Traits(untyped=False)


def _without_empty_rows(frame: pl.DataFrame) -> Cells:
    kept = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return Cells(kept, empty=frame.height - kept.height)


def _delimited(cells: Callable[[], Cells], layout: Layout) -> tuple[Cells, Traits]:
    return cells(), Traits(points_usual=layout.dialect["delimiter"] != ";")


def _whole_file(path: Path, wanted: Collection[str], options: ReadOptions) -> tuple[Cells, Traits]:
    data = path.read_bytes()
    if data.startswith(_GZIP):
        data = _unpack(data)
    if data.startswith(_PARQUET):
        return _collect(pl.scan_parquet(data), drop_empty=True)
    if data.startswith(_ZIP):
        return read_workbook(data, wanted, options.worksheet), Traits()
    if data.startswith(_OLD_EXCEL):
        raise WeaklyError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")

    text, encoding = decode(data, options.encoding)
    if text[:100].lstrip().startswith(("{", "[{", "[\n")):
        cells, traits = _json_lines(text), Traits()
    else:
        layout = Layout.of(text[: 2**20], wanted, options.separator)
        cells, traits = _delimited(partial(layout.cells, text), layout)
    if not (options.encoding or encoding.startswith("utf")):
        traits.remarks.append(f"is not UTF-8, and was read as {encoding}. If wrongly: --encoding.")
    return cells, traits


def _unpack(data: bytes) -> bytes:
    with gzip.open(io.BytesIO(data)) as stream:
        # Measure before keeping, so that a refusal costs no memory.
        limits.check("unpacked bytes", stream.seek(limits.LIMITS["unpacked bytes"] + 1))
    return gzip.decompress(data)


def _json_lines(text: str) -> Cells:
    if text.lstrip().startswith("["):
        raise WeaklyError("it is one JSON array. JSON Lines has one object on each line.")
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise WeaklyError(f"line {number} is not one JSON object: {error.msg}.") from None
    return _without_empty_rows(pl.DataFrame(records, infer_schema_length=None))
