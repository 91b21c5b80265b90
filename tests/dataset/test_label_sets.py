"""Every way to give sets of classes reads as the matrix that scikit-learn makes of them."""

import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.dataset.labels.sets import as_label_sets, label_matrix
from weakly.tables import Block, ReadOptions, Table, open_table, write_table
from weakly.tables.sheet import ANSWER, read_answers, sheet_frame

CLASSES = ["billing", "bug", "late parcel"]
SETS = [["bug", "billing"], [], None, ["late parcel"], ["bug"], ["late parcel", "bug", "billing"]]


def binarized(sets, classes=CLASSES):
    matrix = MultiLabelBinarizer(classes=classes).fit_transform([each or [] for each in sets])
    matrix[[each is None for each in sets]] = -1
    return matrix


MATRIX = binarized(SETS)
WITH_NAN = np.where(MATRIX < 0, np.nan, MATRIX)


def written(write, sets=SETS):
    return [None if each is None else write(each) for each in sets]


def joined(separator):
    return written(lambda names: separator.join(names) or "none")


def in_blocks(source, options=None):
    """Of two rows each."""
    table = open_table(source, options=options)
    frame = pl.concat(block.frame for block in table.blocks)
    table.blocks = Blocks([Block(frame.slice(i, 2), i) for i in range(0, frame.height, 2)])
    return table


def rows(n=6):
    return {"text": [f"row {i}" for i in range(n)]}


def read(y, source=None, classes=None, order=None, name="y", options=None):
    table = in_blocks(rows() if source is None else source, options)
    sets = as_label_sets(y, table, name=name)
    reader = pickle.loads(pickle.dumps(sets.reader(classes or sets.classes(), order)))
    matrix = np.concatenate(list(table.blocks.map(reader)))
    assert matrix.dtype == np.int8
    return matrix.tolist()


def classes_of(y):
    return as_label_sets(y, in_blocks(rows(len(y)))).classes()


def saved(records, path):
    if path.suffix == ".json":
        path.write_text(json.dumps(records))
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(each) + "\n" for each in records))
    elif path.suffix == ".csv":
        pd.DataFrame(records).to_csv(path, index=False)
    else:
        pd.DataFrame(records).to_parquet(path)
    return path


BY_VALUE = {
    "lists": SETS,
    "sets": written(set),
    "tuples": tuple(written(tuple)),
    "arrays": written(np.array),
    "text": joined(";"),
    "objects": np.array(SETS, object),
    "pandas": pd.Series([np.nan if each is None else each for each in SETS]),
    "pandas text": pd.Series(joined("|"), dtype="string"),
    "categories": pd.Series(joined("|"), dtype="category"),
    "polars": pl.Series(SETS),
    "arrow": pa.array(SETS),
    "chunks": pa.chunked_array([SETS]),
    "a frame of lists": pd.DataFrame({"tags": SETS}),
    "a frame of text": pl.DataFrame({"tags": joined(", ")}),
    "pandas flags": pd.DataFrame(WITH_NAN, columns=CLASSES).iloc[:, ::-1],
    "nullable flags": pd.DataFrame(WITH_NAN, columns=CLASSES).astype("boolean"),
    "polars flags": pl.DataFrame(MATRIX, schema=CLASSES),
    "arrow flags": pl.DataFrame(MATRIX, schema=CLASSES).to_arrow(),
}
MATRICES = {
    "dense": MATRIX,
    "nan": WITH_NAN,
    "masked": np.ma.masked_less(MATRIX, 0),
    "lists": MATRIX.tolist(),
    "lists with nan": WITH_NAN.tolist(),
    "lists and null": [None if row[0] < 0 else row == 1 for row in MATRIX],
    "numpy matrix": sparse.csr_matrix(MATRIX).todense(),
    "csr": sparse.csr_matrix(MATRIX),
    "dok": sparse.dok_array(WITH_NAN),
    "pandas": pd.DataFrame(WITH_NAN),
    "polars": pl.DataFrame(MATRIX),
}


@pytest.mark.parametrize("form", BY_VALUE)
def test_labels_by_value(form):
    y = BY_VALUE[form]
    assert classes_of(y) == CLASSES
    assert read(y) == label_matrix(y, np.array(CLASSES)).tolist() == MATRIX.tolist()
    assert read(y, order=CLASSES[::-1]) == MATRIX.tolist()


@pytest.mark.parametrize("form", MATRICES)
def test_an_indicator_matrix(form):
    y = MATRICES[form]
    assert as_label_sets(y, in_blocks(rows())).classes() == [0, 1, 2]
    assert read(y) == label_matrix(y, CLASSES).tolist() == MATRIX.tolist()
    order = ["bug", "late parcel", "billing"]
    expected = pd.DataFrame(MATRIX, columns=order)[CLASSES]
    assert read(y, classes=CLASSES, order=order) == expected.to_numpy().tolist()
    with pytest.raises(wk.WeaklyError, match=r"3 flag.*2 classes"):
        read(y, classes=["a", "b"])


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize(
    "cells", [SETS, written(json.dumps), *map(joined, [";", " | ", ", ", "#", "\n"])]
)
def test_a_column(cells, suffix, tmp_path):
    records = [{"text": "a; b", "Tags": cell} for cell in cells]
    path = saved(records, tmp_path / f"t{suffix}")
    sets = as_label_sets("tags", open_table(path))
    assert (sets.columns, sets.classes()) == (["Tags"], CLASSES)
    assert read("tags", path) == MATRIX.tolist()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_column_of_indicator_rows(suffix, tmp_path):
    path = saved(rows() | {"y": WITH_NAN.tolist()}, tmp_path / f"t{suffix}")
    assert read("y", path, CLASSES) == read("y", path) == MATRIX.tolist()


def test_nested_fields():
    assert read("meta.tags", [{"meta": {"tags": each, "n": 1}} for each in SETS]) == MATRIX.tolist()
    objects = written(lambda names: [{"name": each} for each in names])
    assert read("tags", [{"tags": each} for each in objects]) == MATRIX.tolist()


def test_single_labels():
    assert read(["b", "a", None, "B ", "?", ""]) == [
        [0, 1],
        [1, 0],
        [-1, -1],
        [0, 1],
        [-1, -1],
        [-1, -1],
    ]
    with pytest.warns(wk.WeaklyWarning, match="'-1' are taken to be unlabeled"):
        assert read(np.array([3, -1, 10]), rows(3)) == [[1, 0], [-1, -1], [0, 1]]
    assert read([1, 0, None], rows(3), ["spam"]) == [[1], [0], [-1]]


def test_numbers_are_classes():
    for y in [[2, 10], [1]], ["2;10", "1"], ["[2, 10]", 1.0], [{2.0, 10.0}, (1,)]:
        assert classes_of(y) == [1, 2, 10]
        assert read(y, rows(2)) == binarized([[2, 10], [1]], [1, 2, 10]).tolist()
    assert classes_of([["2", "10"], ["1"]]) == ["1", "10", "2"]
    assert read([[0, 2], [1]], rows(2), [*"abc"], [*"cab"]) == [[0, 1, 1], [1, 0, 0]]


def test_lists_of_0_and_1():
    assert read([[0], [1], [0]], rows(3)) == [[1, 0], [0, 1], [1, 0]]
    assert read([[0, 1], [1], []], rows(3)) == [[1, 1], [0, 1], [0, 0]]
    assert read([[0, 1], [1, 0]], rows(2), [0, 1]) == [[0, 1], [1, 0]]
    assert read([[0, 1], [1, 0]], rows(2), [0, 1, 2]) == [[1, 1, 0]] * 2
    assert read([{0, 1}] * 2, rows(2), [0, 1]) == read(["0;1", "1;0"], rows(2)) == [[1, 1]] * 2
    with pytest.raises(wk.WeaklyError, match="both classes, or a flag for each"):
        read([[0, 1]] * 2, rows(2), [0, 1])


def test_names_that_look_like_something_else():
    food = "Food, drink and tobacco"
    assert classes_of([food, f"bug;{food}", "c#"]) == [food, "bug", "c#"]
    assert classes_of(["NA;EU", "NA", "n/a", "none"]) == ["EU", "NA"]
    with pytest.warns(
        wk.WeaklyWarning, match="taken to be the classes 'Food', 'drink and tobacco'"
    ):
        classes_of([food, "bug"])
    y, classes = [food, "none", "[]", ["NA"]], [food, "NA", "none"]
    assert read(y, rows(4), classes) == binarized([[food], ["none"], [], ["NA"]], classes).tolist()


def test_a_list_of_nothing_known_is_unlabeled():
    assert read([[None], ["?"], ["None"], ["a", None]], rows(4)) == [[-1], [-1], [0], [1]]


def test_further_spellings_of_missing(tmp_path):
    path = saved(
        rows(4) | {"y": ["a;b", "TODO", "[]", "none"], "a": [1, "todo", 0, 0]}, tmp_path / "t.csv"
    )
    options = ReadOptions(missing=("todo", "[]"))
    assert read("y", path, options=options) == [[1, 1], [-1, -1], [-1, -1], [0, 0]]
    assert read(["a"], path, options=options) == [[1], [-1], [0], [0]]


def test_a_column_with_no_labels_yet():
    for cells in pl.Series([None] * 3), pl.Series([None] * 3, dtype=pl.List(pl.String)):
        assert read("y", {"y": cells}, ["a"]) == [[-1]] * 3
    assert read({}, rows(3), ["a"], name="answers") == [[-1]] * 3


def test_a_stray_name():
    cells = [*joined(";")[:5], "bug;biling"]
    for y in cells, "y", {5: ["biling"]}:
        with pytest.raises(wk.WeaklyError, match=r"'biling' on row 6 .* Did you mean 'billing'"):
            read(y, {"y": cells}, CLASSES)


def test_answers_by_row():
    answers = {5: "LATE  parcel;bug;billing", 0: {"bug", "billing"}, np.int64(1): "none"}
    answers |= {2: None, 3: "late parcel", 4: ["bug"]}
    assert read(answers, classes=CLASSES, name="answers") == MATRIX.tolist()
    assert read({1: "text"}, rows(2), name="answers") == [[-1], [1]]
    for row in 6, -1, 0.5:
        with pytest.raises(wk.WeaklyError, match=f"`answers` names row {row}, outside 0 to 5"):
            read({row: "bug"}, name="answers")


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (1, 0),
        (1.0, 0.0),
        (True, False),
        ("Yes", "no"),
        ("x", "0"),
        ("1.00e+00", "0E+00"),
        ("TRUE ", "FALSE"),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_column_for_each_class(yes, no, suffix, tmp_path):
    matrix = MATRIX.copy()
    matrix[0, 1] = -1
    flags = {c: [(no, yes, None)[v] for v in matrix[:, j]] for j, c in enumerate(CLASSES)}
    path = saved(rows() | flags, tmp_path / f"t{suffix}")
    assert as_label_sets(["Bug", "billing"], open_table(path)).columns == ["bug", "billing"]
    assert read(CLASSES[::-1], path) == read(pd.Index(CLASSES), path) == matrix.tolist()
    assert read(dict(zip("cab", CLASSES, strict=True)), path) == matrix[:, [1, 2, 0]].tolist()
    assert read(dict(enumerate(CLASSES)), path) == read(flags) == matrix.tolist()
    matrix[:, 0] = -1
    assert read(CLASSES[1:], path, CLASSES) == matrix.tolist()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_of_answers(suffix, tmp_path):
    table, path = open_table(rows()), tmp_path / f"sheet{suffix}"
    typed = pl.Series(ANSWER, ["bug; billing", "None", "?", "late parcel", "[]", None])
    write_table(Table.of(sheet_frame([typed], pl.DataFrame(rows()), range(6))).blocks, path)
    expected = binarized([*SETS[:4], [], None])
    assert read(read_answers(path, table), name="answers") == expected.tolist()


def test_semicolons_in_labels_are_not_the_files_separator(tmp_path):
    (path := tmp_path / "t.csv").write_text("y,text\na;b;c,t\na;b;d,t\nb;c;d,t\n")
    assert read("y", path) == binarized(["abc", "abd", "bcd"], [*"abcd"]).tolist()


def test_a_sheet_of_marks():
    sheet = {"a": ["x", None, " ", "?", None], "b": ["X", "b", None, "✓", None]}
    with pytest.warns(wk.WeaklyWarning, match=r"only marks and blanks.* 2 row"):
        assert read(["a", "b"], sheet) == [[1, 1], [0, 1], [-1, -1], [-1, 1], [-1, -1]]
    sheet["None"] = [None] * 4 + ["x"]
    with pytest.warns(wk.WeaklyWarning, match=r"only marks and blanks.* 1 row"):
        assert read(list(sheet), sheet) == [[1, 1], [0, 1], [-1, -1], [-1, 1], [0, 0]]


def test_names_as_many_as_the_rows_are_labels():
    assert read(["b", "a"], {"a": [1, 1], "b": [1, 1]}) == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["bug", "biling"], "no column 'biling'. Did you mean 'billing'"),
        (["bug", "text"], "column for 'text', which is not a class"),
        ({"bug": "text"}, "'row 0' on row 1 is not a flag"),
        ({"bug": "bug", "BUG": "billing"}, "two columns for 'BUG'"),
        (SETS[:5], "y has 5 rows, but the table has 6"),
        (MATRIX[:5], "y has 5 rows, but the table has 6"),
        (sparse.csr_array(MATRIX[:5]), "y has 5 rows, but the table has 6"),
        (pd.DataFrame({"bug": [1], "billing": [0]}), "y has 1 rows"),
        (MATRIX * np.c_[[1, 1, 1, 0.5, 1, 1]], "0.5 on row 4"),
        (np.zeros((6, 3, 1)), "not rows × classes"),
        ([{"bug": 1}] * 6, "should be a list of classes"),
        ([[0, 1, 0]] * 5 + [[]], "0 flag.* on one row and 3 on another"),
        (sparse.csr_array(MATRIX * np.c_[[1, 1, 1, 2, 1, 1]]), "2 on row 4"),
        (3, "should be a column's name"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(wk.WeaklyError, match=message):
        read(y, rows() | {"bug": [1] * 6, "billing": [0] * 6}, CLASSES)


def test_what_names_no_classes():
    with pytest.raises(wk.WeaklyError, match="continuous"):
        classes_of([[0.2, 0.7], [0.1, 0.9]])
    with pytest.raises(wk.WeaklyError, match="too many classes"):
        as_label_sets("text", Table.of(pl.DataFrame(rows(10_001))))


@pytest.mark.parametrize("form", [np.array, list, partial(pd.DataFrame, columns=["a", "b"])])
def test_a_matrix_of_signs(form):
    with pytest.warns(wk.WeaklyWarning, match="-1 means unknown"):
        label_matrix(form([[1, -1], [-1, 1]]), ["a", "b"])


def test_an_index_in_another_order():
    X = pd.DataFrame(rows())
    with pytest.warns(wk.WeaklyWarning, match="matched by position"):
        label_matrix(pd.Series(SETS)[::-1], CLASSES, X)


def annotation(names, cancelled=False):
    result = [{"from_name": "topic", "value": {"choices": names}}] * bool(names)
    other = {"from_name": "urgent", "value": {"choices": ["yes"]}}
    return {"result": [*result, other][: len(names)], "was_cancelled": cancelled}


def label_studio(i, people):
    annotations = [*map(annotation, people), annotation(["bug"], cancelled=True)]
    return {"id": i, "data": {"text": "t"}, "annotations": annotations}


def argilla(i, people):
    answers = [{"value": names, "user_id": f"u{j}"} for j, names in enumerate(people)]
    return {"id": i, "fields": {"text": "t"}, "responses": {"topic": answers} if people else {}}


def argilla_flat(i, people):
    given = {"": [*people, ["bug"]], ".status": ["submitted"] * len(people) + ["draft"]}
    return {"id": i, "text": "t"} | {f"topic.responses{key}": v for key, v in given.items()}


@pytest.mark.parametrize(
    ("layout", "suffix"),
    [
        (label_studio, ".json"),
        (argilla, ".json"),
        (argilla_flat, ".parquet"),
        (argilla_flat, ".csv"),
    ],
)
def test_several_people(layout, suffix, tmp_path):
    people = [[] if each is None else [each, each[::-1]] for each in SETS]
    path = saved([layout(*each) for each in enumerate(people)], tmp_path / f"agreed{suffix}")
    assert read("topic", path) == MATRIX.tolist()
    people += [[["bug", "billing"], ["bug"]], [["bug"], []]]
    path = saved([layout(*each) for each in enumerate(people)], tmp_path / f"disputed{suffix}")
    with pytest.warns(wk.WeaklyWarning, match="2 row.* disagree, the first on row 7"):
        assert read("topic", path) == [*MATRIX.tolist(), [-1, 1, 0], [0, -1, 0]]


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_label_studios_flat_exports(suffix, tmp_path):
    def record(i, names):
        cell = {"choices": names} if len(names or ()) > 1 else names[0] if names else None
        cell = json.dumps(cell) if suffix == ".csv" and isinstance(cell, dict) else cell
        return {"id": i, "text": "t", "topic": cell, "annotation_id": None if names is None else i}

    records = [record(*each) for each in [*enumerate(SETS), (0, SETS[0][::-1])]]
    expected = binarized([*SETS, SETS[0]]).tolist()
    assert read("topic", saved(records, tmp_path / f"a{suffix}")) == expected
    with pytest.warns(wk.WeaklyWarning, match="1 task.* disagree"):
        read("topic", saved([*records, record(0, ["bug"])], tmp_path / f"b{suffix}"))


def test_doccano_writes_an_empty_list_for_a_row_that_nobody_saw(tmp_path):
    lists = [[] if each is None else each or ["none"] for each in SETS]
    records = [{"id": i, "text": "t", "label": v, "Comments": []} for i, v in enumerate(lists)]
    with pytest.warns(wk.WeaklyWarning, match="1 row.* unlabeled, as doccano"):
        assert read("label", saved(records, tmp_path / "all.jsonl")) == MATRIX.tolist()
    records = [each | {"label": "#".join(each["label"])} for each in records]
    assert read("label", saved(records, tmp_path / "all.csv")) == MATRIX.tolist()


def test_mostly_empty_lists_may_be_unlabeled():
    with pytest.warns(wk.WeaklyWarning, match="2 of 3 rows have an empty list"):
        assert read("y", {"y": [["a"], [], []]}) == [[1], [0], [0]]
    assert read("y", {"y": [["a"], [], [], [], None]}) == [[1], [0], [0], [0], [-1]]


def test_a_reader_holds_none_of_the_tables_rows():
    table = open_table(rows(6000) | {"y": SETS * 1000, "bug": [0, 1] * 3000})
    for y in "y", ["bug"]:
        assert len(pickle.dumps(as_label_sets(y, table).reader(CLASSES))) < 2000
