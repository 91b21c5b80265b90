"""`--columns` and `--quote`: files with no header, or with another quotation mark."""

import csv
import io

import openpyxl
import pytest

import weakly as wk
from weakly.tables import ReadOptions, open_table

ROWS = [
    ("bug", "it's broken; he said \"no, thanks"),
    ("billing", "two\nlines,\tand | more ^]"),
    ("bug", None),
] * 3
NAMES = ("team", "text")


@pytest.fixture(params=["whole", "in blocks"])
def read(request, tmp_path, in_blocks):
    if request.param == "in blocks":
        in_blocks()

    def rows(content, wanted=NAMES, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(tmp_path / "t", wanted, ReadOptions(**options))
        return list(zip(*map(table.column, wanted), strict=True))

    return rows


def as_csv(rows=ROWS, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quote", "'\"^")
@pytest.mark.parametrize("header", [[], [NAMES]])
def test_the_cells_come_back(read, separator, quote, header):
    content = as_csv([*header, *ROWS], delimiter=separator, quotechar=quote)
    assert read(content, columns=NAMES, quote=quote) == ROWS
    if header:
        assert read(content, quote=quote) == ROWS


def test_no_quoting(read):
    assert read('team;text\na;"open\nb;shut"\n', quote="") == [("a", '"open'), ("b", 'shut"')]


def test_a_first_row_with_gaps_is_no_title(read):
    assert read("a,,\nb,c,d\n", ["x", "z"], columns=("x", "y", "z")) == [("a", None), ("b", "d")]


def test_punctuation_in_every_text_is_no_separator(read):
    assert read("a,b; c\nd,e; f\n", columns=NAMES) == [("a", "b; c"), ("d", "e; f")]
    assert read("a, b\nc, d\n", columns=NAMES) == [("a", "b"), ("c", "d")]


def test_lines_of_text_are_one_column(read):
    assert read("Yes, do\nNo, don't\n", ["x"], columns=("x",)) == [("Yes, do",), ("No, don't",)]


def test_a_worksheet_with_no_header(read):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(data := io.BytesIO())
    assert read(data.getvalue(), columns=NAMES) == ROWS


def test_json_keeps_its_own_names(read):
    with pytest.warns(wk.WeaklyWarning, match="--columns is not used"):
        assert read('{"x": 1}', ["x"], columns=NAMES) == [(1,)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a;b;c\nd;e;f\n", {"columns": NAMES}, "names 2 column.*first row has 3"),
        ("a,b\nc,d\n", {"columns": (*NAMES, "x")}, "names 3 column.*first row has 2"),
        ("a\tb\nc\td\n", {"columns": ("text",)}, "names 1 column.*first row has 2"),
        ("a,b\nc,d\ne,f,g\n", {"columns": NAMES}, "line 3 has 3 cells, but --columns names 2"),
        ("a;'b, c; d'\ne;'f, g; h'\n", {"columns": NAMES}, r"first row has 3.*--quote \\'"),
        ("\n", {"columns": NAMES}, "is empty"),
        ("", {"columns": ("a", "A")}, "names 'a' twice"),
        ("", {"columns": ("a", "")}, "an empty name"),
        ("", {"quote": "''"}, "--quote takes one"),
        ("", {"quote": ";", "separator": ";"}, "can't both be"),
        (as_csv(), {}, "no column 'team'.*--columns"),
        ("1,0.5\n0,0.7\n", {}, "no column 'team'.*--columns"),
        ("1,1\n0,2\n", {}, "two columns are named '1'.*--columns"),
        ("'team','text'\n'a','b'\n", {}, r"no column 'team'.*--quote \\'"),
        ("team,text\na,'b, c'\n", {}, r"has 3 cells.*--quote \\'"),
        ('team,text\na,"b\n', {}, "--quote none"),
        ("group,body\na,b\n", {}, "no column 'team'. Choose from 'group', 'body'.$"),
    ],
)
def test_errors_name_the_flag(read, content, options, message):
    with pytest.raises(wk.WeaklyError, match=message):
        read(content, **options)


def test_the_flags_and_a_list_of_ids_with_a_header(weakly, messages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = messages.with_row_index("id")
    lines = (f'{i},"{text}\n' for i, text, _ in table.rows())
    (tmp_path / "t.csv").write_text("".join(lines))
    table.filter(truth="spam").head(60).select("id").write_csv("ids.csv")
    flags = "--columns", "id, text", "--quote", "none"
    result = weakly("fit", "t.csv", *flags, "--positives", "ids.csv", "--id", "id", "-o", "m")
    assert "600 rows: 60 known positives" in result.out
