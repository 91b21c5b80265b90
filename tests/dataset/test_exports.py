"""Exports of labelling tools train as they are. Their layouts follow the tools' own writers."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import weakly as wk
from weakly.dataset.labels.column import LabelColumn
from weakly.tables import open_table

TOOL = "comes from the labelling tool"


def stamp(i):
    return f"2026-03-{i % 28 + 1:02}T10:{i % 60:02}:00.123456Z"


def choice(*labels, control="topic"):
    return {
        "from_name": control,
        "to_name": "text",
        "type": "choices",
        "value": {"choices": labels},
    }


def annotation(*results, cancelled=False, i=0):
    about = {"id": i, "completed_by": i % 3, "lead_time": i % 11 / 2, "created_at": stamp(i)}
    return about | {"result": results, "was_cancelled": cancelled, "prediction": {}}


def label_studio(i, text, label, guess):
    return {
        "id": i,
        "annotations": [annotation(choice(label), i=i)] * bool(label),
        "drafts": [],
        "predictions": [{"result": [choice(guess)], "score": i % 7 / 7}],
        "data": {"text": text},
        "meta": {},
        "created_at": stamp(i),
        "total_annotations": int(bool(label)),
        "file_upload": f"{guess}.csv",
    }


def label_studio_min(i, text, label, guess):
    about = {"annotator": i % 3, "annotation_id": 7 * i % 1009, "lead_time": i % 11 / 2}
    about |= {"created_at": stamp(i), "updated_at": stamp(i)}
    return {"text": text, "id": i} | ({"topic": label} | about if label else dict.fromkeys(about))


def doccano(i, text, label, guess):
    return {"id": i, "text": text, "label": [label] * bool(label), "Comments": [guess] * (i % 2)}


def doccano_csv(i, text, label, guess):
    return {"id": i, "text": text, "label": label, "Comments": f"maybe {guess}" * (i % 2)}


def argilla(i, text, label, guess):
    return {
        "id": f"r-{i}",
        "fields": {"text": text},
        "metadata": {"batch": i % 4},
        "suggestions": {"topic": {"value": guess, "score": i % 7 / 7, "agent": "model"}},
        "responses": {"topic": [{"value": label, "user_id": f"u{i % 3}"}]} if label else {},
        "vectors": {},
        "status": "completed" if label else "pending",
        "_server_id": f"s-{i}",
    }


def argilla_flat(i, text, label, guess):
    given = {"": [label], ".users": [f"u{i % 3}"], ".status": ["submitted"]}
    return {
        "id": f"r-{i}",
        "status": "completed" if label else "pending",
        "_server_id": f"s-{i}",
        "text": text,
        "topic.suggestion": guess,
        "topic.suggestion.score": i % 7 / 7,
    } | {f"topic.responses{key}": value if label else None for key, value in given.items()}


def saved(records, path):
    if path.suffix == ".json":
        path.write_text(json.dumps(records, indent=2))
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(each) + "\n" for each in records))
    elif path.suffix == ".csv":
        pd.DataFrame(records).to_csv(path, index=False)
    else:
        pd.DataFrame(records).to_parquet(path)
    return path


def exported(layout, messages, n_labelled):
    """The tool's guesses are right, so a fit that read them would lean on them."""
    rows = enumerate(messages.head(200).rows())
    return [layout(i, text, truth if i < n_labelled else None, truth) for i, (text, truth) in rows]


EXPORTS = [
    (label_studio, ".json", "topic", "data.text"),
    (label_studio_min, ".json", "topic", "text"),
    (label_studio_min, ".csv", "topic", "text"),
    (doccano, ".jsonl", "label", "text"),
    (doccano_csv, ".csv", "label", "text"),
    (argilla, ".json", "topic", "fields.text"),
    (argilla_flat, ".parquet", "topic", "text"),
    (argilla_flat, ".csv", "topic", "text"),
]


@pytest.mark.parametrize("n_labelled", [80, 200])
@pytest.mark.parametrize(("layout", "suffix", "labels", "feature"), EXPORTS)
def test_an_export_gives_the_model_of_its_texts_and_labels(
    layout, suffix, labels, feature, n_labelled, messages, message_rules, tmp_path
):
    path = saved(exported(layout, messages, n_labelled), tmp_path / f"export{suffix}")
    rules = message_rules if n_labelled < 200 else None
    model = wk.WeakClassifier(rules).fit(path, labels)
    assert model.summary()["columns"] == {feature: "text"}
    assert model.summary()["labels"] == n_labelled
    assert TOOL in model.summary()["skipped"].values()
    y = [*messages["truth"][:n_labelled], *[None] * (200 - n_labelled)]
    plain = wk.WeakClassifier(rules).fit(messages.head(200).select("text"), y)
    new = messages.tail(50).select("text")
    np.testing.assert_allclose(model.predict_proba(new), plain.predict_proba(new), atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(path), plain.predict_proba(path), atol=1e-4)


def labels_in(source, name):
    table = open_table(source)
    return pl.concat(table.blocks.map(LabelColumn.of(table, name))).to_list()


def tasks(*annotations):
    rows = [{"data": {"text": "t", "topic": "imported"}, "annotations": a} for a in annotations]
    return json.loads(json.dumps(rows))


@pytest.mark.parametrize(
    "name", ["topic", "annotations", "choices", "annotations.result.value.choices"]
)
def test_cancelled_answers_are_none_and_equal_ones_are_one(name):
    a, skipped = annotation(choice("a")), annotation(choice("b"), cancelled=True)
    rows = tasks([a], [], [skipped], [skipped, a], [a, a], [annotation()])
    assert labels_in(rows, name) == ["a", None, None, "a", "a", None]


def test_an_imported_column_keeps_its_full_name():
    assert labels_in(tasks([annotation(choice("a"))]), "data.topic") == ["imported"]


def test_answers_that_disagree_are_no_label():
    a, b = annotation(choice("a")), annotation(choice("b"))
    with pytest.warns(wk.WeaklyWarning, match="1 row.* disagree, the first on row 2"):
        assert labels_in(tasks([a], [a, b], [b]), "topic") == ["a", None, "b"]


def test_a_row_for_each_answer_keeps_them_all():
    rows = {"id": [1, 1, 2, 2, 3, 3], "annotation_id": range(6), "y": [*"aaab", "a", None]}
    with pytest.warns(wk.WeaklyWarning, match="1 task.* disagree"):
        assert labels_in(rows, "y") == rows["y"]


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_only_submitted_responses_count(suffix, tmp_path):
    rows = {
        "q.responses": [["a", "b"], ["b"], None, ["a", "b"], ["b", "b"]],
        "q.responses.status": [
            ["submitted", "discarded"],
            ["draft"],
            None,
            *[["submitted"] * 2] * 2,
        ],
        "text": "t",
    }
    with pytest.warns(wk.WeaklyWarning, match="disagree, the first on row 4"):
        assert labels_in(saved(rows, tmp_path / f"t{suffix}"), "q") == ["a", None, None, None, "b"]


def test_each_question_has_its_own_answers():
    span = {"from_name": "names", "value": {"text": "a word", "labels": ["PER"]}}
    note = {"from_name": "note", "value": {"text": ["a remark"]}}  # the same key, as a list
    urgent = choice("yes", control="urgent")
    rows = tasks([annotation(urgent, choice("a"), span)], [], [annotation(note, choice("b"))])
    assert labels_in(rows, "topic") == ["a", None, "b"]
    assert labels_in(rows, "urgent") == ["yes", None, None]
    for name in "annotations", "labels_":
        with pytest.raises(wk.WeaklyError, match=r"'urgent', 'topic'\.$"):
            labels_in(rows, name)


@pytest.mark.parametrize(
    "cells",
    [
        [["a"], [], None, ["b", "b"]],
        [[["a"]], [[]], [], [["b"]]],
        ["['a']", "[]", None, '["b"]'],
        ["[['a']]", "[[]]", None, '["\\u0062"]'],
        ["a", [], None, {"choices": ["b"]}],
        [{"name": "a"}, {"name": None}, None, {"name": "b"}],
        [[{"name": "a"}], [], None, [{"name": "b"}]],
    ],
)
def test_a_list_of_one_is_its_label(cells):
    assert labels_in([{"y": cell} for cell in cells], "y") == ["a", None, None, "b"]


def test_y_may_hold_lists_of_one(messages):
    y = [[truth] * (i < 80) for i, truth in enumerate(messages["truth"])]
    model = wk.WeakClassifier().fit(messages.select("text"), y)
    assert model.classes_.tolist() == ["ham", "spam"] and model.summary()["labels"] == 80


@pytest.mark.parametrize("cell", [["a", "b"], "['a' 'b']", {"choices": ["a", "b"]}, "a#b"])
def test_several_labels_are_refused(cell):
    cells = [["a"], ["b"], cell] if isinstance(cell, list) else ["a", "b", cell]
    with pytest.raises(wk.WeaklyError, match="several labels"):
        wk.WeakClassifier().fit([{"x": i % 2, "y": c} for i, c in enumerate(cells)], "y")


def test_one_answer_with_several_choices_is_refused():
    with pytest.raises(wk.WeaklyError, match="several labels on row 2: 'a', 'b'"):
        labels_in(tasks([], [annotation(choice("a", "b"))]), "topic")


def test_an_object_is_no_label_and_the_error_lists_its_keys():
    with pytest.raises(wk.WeaklyError, match=r"name one of 'votes\.label', 'votes\.user'"):
        labels_in([{"votes": [{"label": 1, "user": 2}]}], "votes")


def test_classes_that_an_earlier_release_named_as_lists_still_match(messages):
    table = messages.with_columns(truth="['" + pl.col("truth") + "']")
    model = wk.WeakClassifier(classes=["['ham']", "['spam']"]).fit(table, "truth")
    assert model.summary()["labels"] == 600


def test_names_that_tools_use_are_features_elsewhere():
    random = np.random.default_rng(0)
    table = {name: random.random(60) for name in ("lead_time", "agreement", "status", "Comments")}
    model = wk.WeakClassifier().fit(table, table["lead_time"] > 0.5)
    assert set(model.summary()["columns"]) == set(table)


def test_objects_can_be_named_as_features_or_ignored(messages):
    rows = exported(argilla, messages, 200)
    model = wk.WeakClassifier(features=["fields", "metadata"]).fit(rows, "topic")
    assert list(model.summary()["columns"]) == ["fields.text", "metadata.batch"]
    rows = [{key: each[key] for key in ("fields", "metadata")} for each in rows]
    model = wk.WeakClassifier(ignore=["metadata"]).fit(rows, messages["truth"][:200])
    assert list(model.summary()["columns"]) == ["fields.text"] and model.n_features_in_ == 2


def test_a_tools_guesses_can_vote(messages):
    rules = wk.Rules(
        [{"name": "tool", "votes_in": "predictions.result.value.choices"}], ["ham", "spam"]
    )
    rows = json.loads(json.dumps(exported(label_studio, messages, 0)))
    assert wk.soft_labels(rules, rows)["predicted"].to_list() == messages["truth"][:200].to_list()


def test_subfolders_are_labels(messages, tmp_path, weakly):
    for i, (text, truth) in enumerate(messages.head(130).rows()):
        folder = tmp_path / ("new" if i >= 120 else "mail" if i >= 100 else f"mail/{truth}/{i % 2}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{truth}-{i}.txt").write_text(text)
    model = tmp_path / "m.weakly"
    fitted = json.loads(
        weakly("fit", tmp_path / "mail", "--labels", "folder", "-o", model, "--json").out
    )
    assert (fitted["rows"], fitted["labels"], fitted["columns"]) == (120, 100, {"text": "text"})
    found = wk.load(model).predict_table(tmp_path / "new")
    assert found["predicted"].to_list() == [path.split("-")[0] for path in found["path"]]


def test_rows_of_an_export_go_to_a_sheet_and_back(messages, tmp_path, monkeypatch, weakly):
    monkeypatch.chdir(tmp_path)
    fit = (
        "fit",
        saved(exported(label_studio, messages, 40), tmp_path / "e.json"),
        "--labels",
        "topic",
    )
    weakly(*fit, "-o", "m.weakly")
    assert weakly("suggest", "rows", "m.weakly", "e.json", "-o", "sheet.csv").code == 0
    sheet = pl.read_csv("sheet.csv").drop("answer")
    truth = messages.select(pl.col("text").alias("data.text"), answer="truth")
    sheet.join(truth, "data.text").write_csv("sheet.csv")
    result = weakly(*fit, "--answers", "sheet.csv", "-o", "m.weakly", "--json")
    assert json.loads(result.out)["labels"] == 40 + sheet.height


def test_every_command_takes_an_export(weakly, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = enumerate(pl.read_csv(examples / "tickets_test.csv").rows())
    tasks = [label_studio(i, text, team * (i < 100), "bug") for i, (text, team) in rows]
    (tmp_path / "x.json").write_text(json.dumps(tasks))
    rules, labels = ("--rules", examples / "tickets.toml"), ("--labels", "topic")
    for words in [
        ("fit", "x.json", *rules, *labels, "-o", "m"),
        ("predict", "m", "x.json", "--reasons", 2, "--top", 5, "--pos-label", "bug", "-o", "-"),
        ("count", "m", "x.json", *labels),
        ("compare", "m", "m", "x.json"),
        ("explain", "m", "x.json", "--row", 1),
        ("suggest", "rules", "m", "x.json"),
        ("suggest", "fixes", "m", "x.json"),
        ("suggest", "rows", "m", "x.json", "-o", "sheet.csv"),
        ("label", "x.json", *rules, "-o", "labelled.csv"),
        ("report", "m", "x.json", "-o", "report.html"),
    ]:
        assert (done := weakly(*words)).code == 0, (words, done.err)
    assert "<mark>refund</mark>" in (tmp_path / "report.html").read_text("utf-8")
