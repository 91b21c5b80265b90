"""Any table, written in each format by the standard writers, reads back the same."""

import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from random import Random

import duckdb
import polars as pl
import pyarrow.csv
import pyarrow.parquet
import pytest
from polars.testing import assert_frame_equal

from weakly.tables import ReadOptions, open_table
from weakly.tables.formats import delimited
from weakly.tables.formats.grid import Header

HEADER = Header(["a", "b"])
PIECES = [*",;\t|\"'\n #\\", '""', ", ", "\n\n", "word", "Hello", "é", "日本", "😀", "12", "=A1"]
MAKERS = {
    pl.String: lambda r: f"{r.choice('aZ#(')}{''.join(r.choices(PIECES, k=r.randrange(9)))}z",
    pl.Int64: lambda r: r.randrange(-(10 ** r.randrange(1, 15)), 10**4),
    pl.Float64: lambda r: float(f"{r.randrange(-999, 999)}.25e{r.choice([-9, -2, 0, 0])}"),
    pl.Boolean: lambda r: r.random() < 0.5,
    pl.Datetime("us"): lambda r: datetime(1950, 1, 1) + timedelta(seconds=r.randrange(2**32)),
}


def generated(seed):
    """The first row has every cell and the first column every row, as a type needs a witness."""
    random = Random(seed)
    height, columns = random.choice([1, 2, 5, 12]), []
    for j in range(random.choice([1, 2, 2, 3, 5])):
        dtype = random.choice([pl.String, pl.String, *MAKERS])
        gaps = [i and j and random.random() < 0.2 for i in range(height)]
        cells = [None if gap else MAKERS[dtype](random) for gap in gaps]
        columns.append(pl.Series(random.choice(["c", "é ", "a, b "]) + str(j), cells, dtype))
    return pl.DataFrame(columns)


def by_csv(frame, path, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([frame.columns, *frame.rows()])


def by_json(frame, path):
    """With no key for a missing value."""
    rows = [{k: v for k, v in row.items() if v is not None} for row in frame.to_dicts()]
    path.write_bytes(gzip.compress("\n".join(json.dumps(r, default=str) for r in rows).encode()))


def by_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.with_columns(pl.col(pl.Boolean).cast(str)).to_pandas().to_sql(
            "t", connection, index=False
        )


def by_duckdb(frame, path):
    with duckdb.connect(path) as connection:
        connection.from_arrow(frame.to_arrow()).create("t")


def as_pandas(frame):
    return frame.to_pandas(use_pyarrow_extension_array=True)


WRITERS = {
    "csv": by_csv,
    "csv, semicolons": lambda f, p: by_csv(f, p, delimiter=";"),
    "csv, tabs": lambda f, p: by_csv(f, p, dialect="excel-tab"),
    "csv, pipes, all quoted": lambda f, p: by_csv(f, p, delimiter="|", quoting=csv.QUOTE_ALL),
    "pandas, gzip": lambda f, p: as_pandas(f).to_csv(p, index=False, compression="gzip"),
    "pandas, tabs": lambda f, p: as_pandas(f).to_csv(
        p, index=False, sep="\t", encoding="utf-8-sig"
    ),
    "pandas, Parquet": lambda f, p: as_pandas(f).set_axis([7] * len(f)).to_parquet(p),
    "pandas, openpyxl": lambda f, p: as_pandas(f).to_excel(p, index=False, engine="openpyxl"),
    "Polars, CSV": lambda f, p: f.write_csv(p),
    "Polars, JSON Lines": lambda f, p: f.write_ndjson(p),
    "Polars, Parquet": lambda f, p: f.write_parquet(p),
    "Polars, XlsxWriter": lambda f, p: f.write_excel(p),
    "Arrow, CSV": lambda f, p: pyarrow.csv.write_csv(f.to_arrow(), p),
    "json, gzip": by_json,
    "SQLite": by_sqlite,
    "DuckDB": by_duckdb,
}


def typed(source, wanted=(), **options):
    table = open_table(source, wanted, ReadOptions(**options))
    view = table.view(dict.fromkeys(table.columns, "any"))
    return pl.concat(view(block.frame) for block in table.blocks)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_table_reads_back(tmp_path, in_blocks, writer):
    options = {"query": "SELECT * FROM t"} if writer in ("SQLite", "DuckDB") else {}
    first = 100 * list(WRITERS).index(writer)
    for seed in range(first, first + 12):
        if seed == first + 6:
            in_blocks()
        frame, path = generated(seed), tmp_path / f"{seed}.xlsx"  # the name doesn't matter
        WRITERS[writer](frame, path)
        if writer.startswith("csv") and frame.width == 1:
            frame.write_csv(path)  # one column shows no separator
        elif "tabs" in writer and frame.width == 1:
            continue
        read = typed(path, frame.columns[: seed % 2], **options, decimal="point")
        assert_frame_equal(read, frame, check_dtypes=False)
        assert [t for t in read.dtypes if not t.is_numeric()] == [
            t for t in frame.dtypes if not t.is_numeric()
        ]


def test_tables_in_memory_are_the_same():
    for frame in map(generated, range(20)):
        forms = (
            frame.to_pandas(),
            as_pandas(frame),
            frame.to_arrow(),
            frame.to_dicts(),
            frame.lazy(),
        )
        for form in (*forms, frame.to_dict(as_series=False)):
            assert_frame_equal(typed(form), frame, check_dtypes=False)


def test_a_tsv_with_no_quoting_keeps_its_quotation_marks(tmp_path, in_blocks):
    random = Random(0)
    cells = ["plain", '"Great" film', '5" disk', '"open', 'shut"', '"', 'a "b" c', '""', '"a"']
    for number in range(40):
        if number == 20:
            in_blocks()
        width, clean = random.choice([1, 2, 3]), random.choice([0, 150])
        rows = [["plain"] * width] * clean + [random.choices(cells, k=width) for _ in range(6)]
        rows.insert(random.randrange(len(rows)), random.choices(cells[1:3], k=width))
        lines = ["\t".join("abc"[:width]), *map("\t".join, rows)]
        (path := tmp_path / "t.tsv").write_text("\n".join(lines))
        blocks = open_table(path).blocks
        assert [list(row) for block in blocks for row in block.frame.rows()] == rows


def test_the_fast_parser_agrees_with_pythons():
    """On text that is often malformed, Polars gives the careful parser's cells or gives way."""
    random, taken = Random(0), 0
    layout = delimited.Layout(delimited.Dialect(","), HEADER, 1)
    cells = [
        "",
        "",
        " ",
        "x",
        "x",
        '"a,b"',
        '"a\n"',
        '""',
        '""""',
        '"\r\n"',
        '"',
        'x"',
        '"x"y',
        ",",
    ]
    for _ in range(600):
        rows = [random.choices(cells, k=random.choice([2] * 9 + [0, 1, 3])) for _ in range(2)]
        text = "".join(
            ",".join(row) + random.choice(["\n", "\n", "\r\n", "\r", ""]) for row in rows
        )
        if fast := delimited._regular(layout, text):
            careful = HEADER.cells(enumerate(csv.reader(io.StringIO(text, ""), strict=True)))
            assert fast.frame.rows() == careful.frame.rows(), text
            assert (fast.empty, fast.short) == (careful.empty, careful.short), text
            taken += 1
    assert taken > 50
