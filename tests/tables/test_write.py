import errno
import gc
import io
import signal
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.tables import Block, Table, open_table, typed_frame
from weakly.tables.sheet import read_answers, write_sheet
from weakly.tables.write import SUFFIXES, write_table

FRAME = pl.DataFrame({"id": ["007", "=1+1", "{=2}"], "@note": ["a,\nb", " <script>", "-1+x"]})
HALVES = Blocks.of(Block(FRAME[:1], 0), Block(FRAME[1:], 1))


@pytest.mark.parametrize("suffix", [*SUFFIXES, ""])
def test_what_is_written_reads_back(tmp_path, suffix):
    for _ in range(2):  # the second replaces the first
        write_table(HALVES, tmp_path / f"out{suffix}")
    assert_frame_equal(open_table(tmp_path / f"out{suffix}").blocks.first().frame, FRAME)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx", "out"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_interrupted_write_leaves_the_previous_output(tmp_path, name, fault):
    def failing(block):
        if block.start:
            raise fault
        return block._replace(frame=block.frame.with_columns(id=pl.lit("new")))

    write_table(HALVES, tmp_path / name)
    with pytest.raises((KeyboardInterrupt, wk.WeaklyError)):
        write_table(HALVES.map(failing), tmp_path / name)
    assert_frame_equal(open_table(tmp_path / name).blocks.first().frame, FRAME)
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_a_folder_of_other_files_is_not_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("…")
    with pytest.raises(wk.WeaklyError, match="holds other files"):
        write_table(HALVES, tmp_path)


def test_a_sheet_holds_no_formula(tmp_path):
    notes = pl.DataFrame({"guess": ["=a", "+b", "-1.5"]})
    for name in ("sheet.csv", "sheet.xlsx"):
        write_sheet(Table.of(FRAME), [0, 1, 2], notes, tmp_path / name)
    sheet = pl.read_csv(tmp_path / "sheet.csv")
    assert sheet["guess"].to_list() == ["'=a", "'+b", "-1.5"]
    assert (sheet["id"][1], sheet["'@note"][2]) == ("'=1+1", "'-1+x")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "sheet.xlsx").active for cell in row]
    assert {"=1+1", "{=2}", "=a"} <= {cell.value for cell in cells if cell.data_type == "s"}
    assert not [cell for cell in cells if cell.data_type == "f"]


def test_answers_land_on_their_rows_or_are_refused(tmp_path):
    path = tmp_path / "sheet.csv"
    write_sheet(Table.of(FRAME), [2, 0, 1], pl.DataFrame(), path)
    sheet = pl.read_csv(path).with_columns(answer=pl.Series(["spam", "ham", None]))
    sheet.reverse().write_csv(path, separator=";")
    assert read_answers(path, Table.of(FRAME)) == {2: "spam", 0: "ham"}
    assert read_answers(path, Table.of(FRAME.with_columns(more=1))) == {2: "spam", 0: "ham"}
    assert read_answers(path, Table.of(FRAME.reverse())) == {0: "spam", 2: "ham"}
    with pytest.raises(wk.WeaklyError, match="made from another table"):
        read_answers(path, Table.of(FRAME[1]))


def test_a_worksheet_holds_each_cell_exactly(tmp_path):
    cells = [
        (date(1850, 5, 1), "1850-05-01"),
        (date(2026, 5, 1), datetime(2026, 5, 1)),
        (datetime(2026, 5, 1, 8, tzinfo=UTC), "2026-05-01 08:00:00+00:00"),
        (datetime(2026, 5, 1, 8, 0, 0, 1), "2026-05-01 08:00:00.000001"),
        (time(8, 30), "08:30:00"),
        (timedelta(days=2, hours=3), "2 days 3:00:00"),
        (Decimal("0.12345678901234567891"), "0.12345678901234567891"),
        (Decimal("19.99"), 19.99),
        (10**15 + 1, "1000000000000001"),
        (float("inf"), "inf"),
        (float("nan"), None),
        (["a", "é"], '["a", "é"]'),
        ("<r>a & b</r>", "<r>a & b</r>"),
    ]
    frame = pl.DataFrame({f"c{j}": [cell] for j, (cell, _) in enumerate(cells)})
    write_table(Table.of(frame).blocks, tmp_path / "o.xlsx")
    _, row = openpyxl.load_workbook(tmp_path / "o.xlsx").active.values
    assert list(row) == [held for _, held in cells]


def test_durations_written_as_text_read_back(tmp_path):
    frame = pl.DataFrame({"wait": [timedelta(hours=-1.5), timedelta(2, 3, 4)]})
    for name in ("o.csv", "o.jsonl", "o.xlsx"):
        write_table(Table.of(frame).blocks, tmp_path / name)
        assert_frame_equal(typed_frame(tmp_path / name, {"wait": "any"}), frame)


@pytest.mark.parametrize("name", ["o.csv", "o.csv.gz", "o.parquet", "o.xlsx", "o"])
@pytest.mark.parametrize("height", [10, 2000])
@pytest.mark.filterwarnings("error")
def test_a_full_disk_is_an_error_that_leaves_nothing(tmp_path, monkeypatch, name, height):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    blocks = Table.of(
        pl.select(pl.int_range(height * 20).hash().reshape((-1, 20)).arr.to_struct()).unnest()
    ).blocks
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(wk.WeaklyError, match=r"Can't write.*too large"):
            write_table(blocks, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_sigterm_cleans_up(weakly, examples, tmp_path, monkeypatch):
    def stopped(*_):
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("weakly.tables.write._write_file", stopped)
    data, rules = examples / "tickets.csv", examples / "tickets.toml"
    assert weakly("label", data, "--rules", rules, "-o", tmp_path / "o.csv").code == 143
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_terminal_that_lacks_a_character(weakly, tmp_path, monkeypatch):
    (data := tmp_path / "t.csv").write_text("x\n1\n")
    rule = 'classes = [0, 1]\n[[rule]]\nname = "café"\nlabel = 1\nwhen = "x > 0"'
    (rules := tmp_path / "r.toml").write_text(rule, "utf-8")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(shown := io.BytesIO(), "ascii"))
    assert weakly("rules", data, "--rules", rules).code == 0
    assert b"caf\\xe9" in shown.getvalue()


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_bytes_are_written_as_hex(suffix, tmp_path):
    def write(frame):
        write_table(open_table(frame).blocks, tmp_path / f"out{suffix}")

    write(pl.DataFrame({"blob": [b"\xff\x00"]}))
    assert "ff00" in (tmp_path / f"out{suffix}").read_text()
    with pytest.raises(wk.WeaklyError, match=r"Write Parquet.*'file' holds nested bytes"):
        write(pl.DataFrame({"file": [{"parts": [b"a"]}]}))
