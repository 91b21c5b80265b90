"""Files as people save them give the cells of the clean one, or a message that says why not."""

import csv
import gzip
import io
import sys
import unicodedata
from contextlib import nullcontext
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weakly as wk
from weakly.tables import ReadOptions, files, open_table

CLEAN = pl.DataFrame(
    {
        "id": ["007", "008", "010"],
        "note": ['café "au lait", €2', "two\nlines; here", None],
        "price": [1234.5, None, -0.25],
        "day": [datetime(2026, 3, 4), datetime(2026, 12, 25), None],
    }
)
ROWS = [
    CLEAN.columns,
    ["007", CLEAN["note"][0], "1234.5", "2026-03-04"],
    ["008", CLEAN["note"][1], "", "2026-12-25"],
    ["010", "", "-0.25", ""],
]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def respelt(changes):
    return [[changes.get(cell, cell) for cell in row] for row in ROWS]


def as_xlsx(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def written(frame, method):
    getattr(frame, method)(data := io.BytesIO())
    return data.getvalue()


def read(path, wanted=CLEAN.columns, **options):
    table = open_table(path, wanted, ReadOptions(**options))
    view = table.view(dict.fromkeys(wanted, "any"))
    return pl.concat(view(block.frame) for block in table.blocks)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


FORMS = {
    "clean": as_csv(),
    "byte-order mark": as_csv().encode("utf-8-sig"),
    "UTF-16": as_csv(delimiter="\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + as_csv()).encode("utf-16-be"),
    "Windows-1252": as_csv().encode("cp1252"),
    "CRLF": as_csv().replace("\n", "\r\n"),
    "CR": as_csv().replace("\n", "\r"),
    "no final line break": as_csv().rstrip(),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "decimal commas": as_csv(respelt({"1234.5": "1.234,5", "-0.25": "-0,25"}), delimiter=";"),
    "separator line": "sep=;\n" + as_csv(delimiter=";"),
    "bare title": "Sales, by day\n\n" + as_csv(),
    "padded title": as_csv([["Sales", "", "", ""], ["price", "", "", ""], [""] * 4, *ROWS]),
    "empty rows": as_csv([*ROWS[:2], [""] * 4, [], *ROWS[2:], [" ", "", "", ""]]),
    "trailing separators": as_csv([[*row, ""] for row in ROWS]),
    "index column": as_csv([[i or "", *row] for i, row in enumerate(ROWS)]),
    "names in other case": as_csv(respelt({"id": "ID", "price": " Price ", "day": "DAY"})),
    "spaces after commas": "\n".join(", ".join(as_csv([[c]]).strip() for c in r) for r in ROWS),
    **{
        f"missing as {m}": as_csv(respelt({"": m})) for m in ("NA", "?", "N/A", "null", "#N/A", " ")
    },
    "money": as_csv(respelt({"1234.5": "$1,234.50", "-0.25": "($0.25)"})),
    "wide digits": as_csv(respelt({"1234.5": "１２３４．５"})),
    "scientific": as_csv(respelt({"1234.5": "1.2345E+03", "-0.25": "−.25"})),
    **{
        f"dates like {second}": as_csv(respelt({"2026-03-04": first, "2026-12-25": second}))
        for first, second in [
            ("04/03/2026", "25/12/2026"),
            ("3/4/26", "12/25/26"),
            ("04.03.2026", "25.12.2026"),
            ("2026/3/4", "2026/12/25"),
            ("4 March 2026", "Friday, December 25th, 2026"),
            ("04-Mar-26", "25-DEC-2026"),
            ("2026-03-04T01:00:00+01:00", "2026-12-25 00:00:00.000Z"),
            ("3/4/2026 12:00 AM", "12/25/2026 0:00"),
        ]
    },
    "gzip": gzip.compress(as_csv().encode("utf-16")),
    "Parquet": written(CLEAN, "write_parquet"),
    "JSON Lines": written(CLEAN, "write_ndjson"),
    "JSON Lines with NaN": written(CLEAN, "write_ndjson").replace(b'"price":null', b'"price":NaN'),
    "xlsx": as_xlsx([["About"]], [["Sales"], [], CLEAN.columns, *CLEAN.rows(), [None] * 4]),
}


ANNOUNCED = {"Windows-1252": "cp1252", "empty rows": "3 empty rows", "xlsx": "1 empty row"}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_table(saved, form):
    message = ANNOUNCED.get(form)
    with pytest.warns(wk.WeaklyWarning, match=message) if message else nullcontext():
        assert_frame_equal(read(saved(FORMS[form])), CLEAN)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["UTF-16"])))
    assert_frame_equal(read("-"), CLEAN)


def test_a_title_is_skipped_even_if_no_column_is_asked_for(saved):
    assert open_table(saved(FORMS["padded title"])).columns == CLEAN.columns


def test_a_row_of_totals_is_announced(saved):
    with pytest.warns(wk.WeaklyWarning, match="ends in a row that starts with 'Total'"):
        read(saved(as_csv([*ROWS, ["Total", "", "1234.25", ""]])))


def test_empty_rows_are_counted(saved):
    with pytest.warns(wk.WeaklyWarning, match="dropped 3 empty rows"):
        read(saved(FORMS["empty rows"]))


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x\nxax\nhello, you\na;b\n", ["xax", "hello, you", "a;b"]),
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ('x\ty\n"hi" there\t1\n5" disk\t2\n', ['"hi" there', '5" disk']),
        ("x,y\nTRUE,1\nfalse,2\n", [True, False]),
        ("x,y\nNone,1\nSome,2\n", ["None", "Some"]),
        ("x,y\n1.234,1\n5.678,2\n", [1.234, 5.678]),
        ("x;y\n1.234;0,5\n5.678;2\n", [1234.0, 5678.0]),
        ("x,y\n9007199254740993,1\n1,2\n", [9007199254740993, 1]),
        ("x,y\n", []),
    ],
)
def test_cells(saved, text, cells):
    assert read(saved(text), ["x"])["x"].to_list() == cells


def test_percentages_are_announced(saved):
    with pytest.warns(wk.WeaklyWarning, match="12% is 0.12"):
        assert read(saved("x,y\n12%,1\n150%,2\n"), ["x"])["x"].to_list() == [0.12, 1.5]


@pytest.mark.parametrize(
    ("text", "option", "choices"),
    [
        (
            "x,y\n03/04/2026,a\n",
            "dates",
            {"dmy": datetime(2026, 4, 3), "mdy": datetime(2026, 3, 4)},
        ),
        ('x,y\n"1,234",a\n', "decimal", {"point": 1234, "comma": 1.234}),
        ("x;y\n1.234;a\n", "decimal", {"point": 1.234, "comma": 1234}),
    ],
)
def test_what_is_ambiguous_names_the_column_and_the_option(saved, text, option, choices):
    with pytest.raises(wk.WeaklyError, match=f"Column 'x' is ambiguous.* row 1.*--{option}"):
        read(saved(text), ["x"])
    for choice, value in choices.items():
        assert read(saved(text), ["x"], **{option: choice})["x"][0] == value
    assert read(saved(text), ["y"])["y"][0] == "a"


@pytest.mark.parametrize("strays", [1, 60_000])
def test_numbers_that_turn_to_text_are_not_retyped(saved, strays):
    path = saved("x,y\n" + "5,a\n" * 49_999 + "unknown,a\n" * strays)
    with pytest.raises(wk.WeaklyError, match=r"'x'.*'unknown' on row 50000.*--missing.*--type"):
        read(path, ["x"])
    assert read(path, ["x"], missing=("unknown",))["x"].null_count() == strays
    assert read(path, ["x"], types={"x": "text"})["x"][-1] == "unknown"


def test_text_that_a_rule_looks_for_is_not_missing(saved):
    rules = wk.Rules([{"name": "r", "when": "x = 'NA' OR zip = '02134'", "label": 1}], [0, 1])
    path = saved("x,zip\nNA,10001\nEU,02134\nEU,10001\n")
    assert rules.apply(path).covered.tolist() == [True, True, False]


def test_decomposed_accents_in_names_and_cells(saved):
    rules = wk.Rules([{"name": "r", "when": "café = 'thé'", "label": 1}], [0, 1])
    path = saved(unicodedata.normalize("NFD", "café,y\nthé,1\nthe,2\n"))
    assert rules.apply(path).covered.tolist() == [True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ('x,y\n1,"open\n2,b\n', "line 2 has a stray or unclosed quotation mark"),
        ("x,y,x\n1,2,3\n", "two columns are named 'x'"),
        ("X,x \n1,2\n", "could be column"),
        ("xx,y\n1,2\n", "no column 'x'. Did you mean 'xx'"),
        ("x,y\n1,2\n".encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        ('{"x": 1}\n{"x": ', "line 2 is not one JSON object"),
        ('{"x": 1}\n' * 20 + '{"x": "one"}', "'one' on row 21"),
        (FORMS["gzip"][:-20], "damaged or cut short"),
        (FORMS["Parquet"][:-20], "damaged or cut short"),
        (FORMS["xlsx"][:-20], "damaged or cut short"),
        (as_xlsx([["x"], [1]], [["x"], [2]]), "--worksheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_names_its_fault(saved, content, message):
    with pytest.raises(wk.WeaklyError, match=message):
        read(saved(content), ["x"])


def test_another_encoding_is_announced_and_can_be_named(saved):
    path = saved("x,y\nприз,1\n".encode("cp1251"))
    with pytest.warns(wk.WeaklyWarning, match="not UTF-8.*--encoding"):
        read(path, ["x"])
    assert read(path, ["x"], encoding="cp1251")["x"][0] == "приз"
    with pytest.raises(wk.WeaklyError, match="not utf-8"):
        read(path, ["x"], encoding="utf-8")
    with pytest.raises(wk.WeaklyError, match="unknown encoding"):
        read(path, ["x"], encoding="cp9999")


@pytest.mark.parametrize(
    "form", ["clean", "byte-order mark", "CRLF", "padded title", "JSON Lines", "Parquet"]
)
def test_a_large_file_is_cut_between_rows(saved, monkeypatch, form):
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    monkeypatch.setattr(files, "BLOCK_ROWS", 1)
    monkeypatch.setattr("weakly.tables.formats.ranges._BLOCK_LINES", 1)
    path = saved(FORMS[form])
    assert len(open_table(path).blocks) >= 3
    assert_frame_equal(read(path), CLEAN)


def test_a_folder_or_glob_is_one_table(saved, tmp_path):
    saved(as_csv(ROWS[:2]), "a.csv")
    saved(as_csv([row[::-1] for row in (ROWS[0], *ROWS[2:])], delimiter="\t"), "b.csv")
    saved("", "_SUCCESS")
    for source in (tmp_path, tmp_path / "*.csv"):
        assert_frame_equal(read(source), CLEAN)
    saved("id,note\n1,a\n", "c.csv")
    with pytest.raises(wk.WeaklyError, match=r"c\.csv has no column 'price'"):
        read(tmp_path)
