"""JSON arrays, and the objects and lists inside cells."""

import gzip
import io
import json
import sys

import pandas as pd
import polars as pl
import pytest

import weakly as wk
from weakly.tables import open_table, typed_frame, write_table

RECORDS = [
    {
        "id": i,
        "fields": {"text": f'café {{"{i}"}}, [or] \\ }},', "size": {"kb": i / 2}},
        "parts": [{"tags": [f"t{i}"]}] * (i % 3),
    }
    for i in range(12)
]
ARRAY = json.dumps(RECORDS, indent=1, ensure_ascii=False)


def records(source):
    table = open_table(source)
    return [row for block in table.blocks for row in block.frame.to_dicts()]


@pytest.fixture(params=["whole", "in blocks"])
def saved(request, tmp_path, in_blocks):
    if request.param == "in blocks":
        in_blocks()

    def save(content, name="t.json"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        ARRAY,
        json.dumps(RECORDS, separators=(",", ":")),
        "\ufeff\r\n" + ARRAY.replace("\n", "\r\n") + "\r\n",
        gzip.compress(ARRAY.encode()),
    ],
    ids=["indented", "one line", "from Windows", "gzip"],
)
def test_an_array_gives_its_objects(saved, content):
    assert records(saved(content)) == RECORDS


def test_a_large_array_is_read_in_blocks(tmp_path, in_blocks):
    in_blocks()
    (tmp_path / "t.json").write_text(json.dumps(RECORDS))
    assert len(open_table(tmp_path / "t.json").blocks) >= 6


def test_arrays_in_a_folder_and_on_standard_input(saved, tmp_path, monkeypatch):
    saved(json.dumps(RECORDS[:1]), "a.json"), saved("[]", "b.json"), saved("Read me", "README.md")
    saved(json.dumps(RECORDS[1:]), "c.json")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ARRAY.encode())))
    assert records(tmp_path) == records(tmp_path / "*.json") == records("-") == RECORDS
    saved("x,y\n1,2\n", "t.csv")
    assert records(tmp_path) == [{"x": "1", "y": "2"}]


ROWS = "[\n" + '{"text": "one of the many rows above"},\n' * 9


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + '{"text": oops}]', "line 11 is not valid JSON: Expecting value at 'oops"),
        (ROWS + '{"a": 1}\n{"a": 2}]', "line 12 is not valid JSON: Expecting ','"),
        (ROWS + '{"a": 1}', "line 11 is not valid JSON: it is cut short"),
        (ROWS, "cut short"),
        (ROWS + '{"a": 1}]\n[{"a": 2}]', "line 12 is not valid JSON: Extra data"),
        (ROWS + "7]", "holds 7, but each row must be an object"),
        ('["one", "two"]', 'holds "one", but each row must be an object'),
    ],
    ids=range(7),
)
def test_bad_json_names_the_line_and_cause(saved, content, message):
    with pytest.raises(wk.WeaklyError, match=message):
        open_table(saved(content))


def test_a_header_may_start_with_a_bracket(saved):
    assert records(saved("[id],[name]\n1,a\n")) == [{"[id]": "1", "[name]": "a"}]


@pytest.mark.parametrize("form", ["json", "parquet", "records", "columns", "pandas", "lazy"])
def test_nested_fields_have_dotted_names(saved, form):
    frame, parquet = pl.DataFrame(RECORDS), io.BytesIO()
    frame.write_parquet(parquet)
    source = {
        "json": saved(ARRAY),
        "parquet": saved(parquet.getvalue(), "t.parquet"),
        "records": RECORDS,
        "columns": frame.to_dict(as_series=False),
        "pandas": pd.DataFrame(RECORDS),
        "lazy": frame.lazy(),
    }[form]
    found = typed_frame(source, {"text": "prose", "fields.size.kb": "any", "parts.tags": "text"})
    assert found.rows() == [
        (each["fields"]["text"], i / 2, f"t{i}" if i % 3 else None)
        for i, each in enumerate(RECORDS)
    ]


@pytest.mark.parametrize("as_columns", [False, True])
def test_no_cell_or_key_is_lost_where_objects_differ(as_columns):
    cells = [[{"r": [{"v": "x"}]}], [], None, [{"r": [{"v": ["y"]}], "late": 1}]]
    table = open_table(
        {"annotations": cells} if as_columns else [{"annotations": c} for c in cells]
    )
    assert table.column("annotations.r.v").to_list() == [["x"], None, None, ['["y"]']]
    plain = [[], [{"x": 1}], [{"x": 2, "late": "k"}]]
    table = open_table({"a": plain} if as_columns else [{"a": cell} for cell in plain])
    assert table.column("a.late").to_list() == [None, [], ["k"]]


def test_several_values_are_not_one():
    with pytest.raises(wk.WeaklyError, match="'tags' should hold one value a row, not 'a', 'b'"):
        typed_frame({"tags": [["a"], ["a", "b"]]}, {"tags": "text"})


def test_a_column_keeps_its_name_from_a_nested_field():
    rows = [{"data": {"text": "inner", "n": 1}, "text": "outer", "data.n": 2}]
    wanted = dict.fromkeys(["text", "data.text", "data.n"], "any")
    assert typed_frame(rows, wanted).row(0) == ("outer", "inner", 2)


@pytest.mark.parametrize(
    ("rows", "name", "message"),
    [
        ([{"age": 1}], "spouse.age", "If 'age' is the same, rename it"),
        ([{"spouse": {"age": 1}}], "age", "Did you mean 'spouse.age'"),
        ([{"data": {"a": 1}, "fields": {"a": 2}}], "a", "could be column 'data.a' or 'fields.a'"),
    ],
)
def test_a_name_that_only_ends_alike_is_not_taken(rows, name, message):
    with pytest.raises(wk.WeaklyError, match=message):
        open_table(rows).find(name)


def test_objects_and_lists_are_written_whole(tmp_path):
    rows = [*({**each, "meta": {}} for each in RECORDS), dict.fromkeys([*RECORDS[0], "meta"])]
    for suffix in "csv", "parquet", "jsonl":
        write_table(open_table(rows).blocks, tmp_path / f"t.{suffix}")
    cells = pl.read_csv(tmp_path / "t.csv", infer_schema=False).to_dicts()
    assert [{key: cell and json.loads(cell) for key, cell in row.items()} for row in cells] == rows
    assert pl.read_parquet(tmp_path / "t.parquet").drop("meta").to_dicts()[:-1] == RECORDS
    assert list(map(json.loads, (tmp_path / "t.jsonl").read_text("utf-8").splitlines())) == rows


def test_functions_still_get_whole_objects():
    @wk.rule
    def large(row):
        return "a" if row.fields["size"]["kb"] > 4 and row.parts else None

    assert wk.Rules([large], ["a", "b"]).apply(RECORDS).covered.nonzero()[0].tolist() == [10, 11]
