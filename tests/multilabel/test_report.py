import json

import numpy as np
import polars as pl
import pytest

import weakly as wk

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")


def test_the_contents_are_true_of_the_rows(ticket_model, new_tickets, tmp_path):
    X, truth = new_tickets.X, new_tickets.truth.copy()
    truth[:40, 1] ^= 1
    contents = wk.write_report(ticket_model, X, truth, path=tmp_path / "report.html")
    predicted = ticket_model.predict(X)
    assert contents["evaluation"]["scores"] == wk.evaluate(ticket_model, X, truth)["scores"]
    assert [each["predicted"] for each in contents["per_class"]] == predicted.mean(axis=0).tolist()
    assert contents["classes_a_row"] == np.bincount(predicted.sum(axis=1)).tolist()
    examples = {each["kind"]: each for each in contents["per_class"][1]["examples"]}
    missed = np.flatnonzero(truth[:, 1] > predicted[:, 1])
    assert examples["missed"]["rows"] == len(missed)
    assert all(
        hit["index"] in missed and "bug" in hit["class"] for hit in examples["missed"]["hits"]
    )
    rule, fires = contents["rules"][1], X["text"].str.contains("crash").to_numpy()
    assert (rule["labelled"], rule["correct"]) == (fires.sum(), truth[fires, 1].sum())
    assert rule["n_likely_mistakes"] == rule["labelled"] - rule["correct"]
    top = {each["class"]: each["features"][0]["name"] for each in contents["top_features"]}
    assert top["bug"] in ("crash", "error", "freezes", "broken")
    json.dumps(contents, allow_nan=False)


def test_classes_that_go_together(ticket_model, new_tickets, tmp_path):
    both = pl.DataFrame(
        {"text": [f"crash error freezes parcel courier late {n}" for n in range(200)]}
    )
    X = pl.concat([new_tickets.X, both])
    pair = wk.write_report(ticket_model, X, path=tmp_path / "report.html")["together"][0]
    bug, delivery = ticket_model.predict(X).T[1:3]
    assert (pair["classes"], pair["rows"]) == (["delivery", "bug"], bug @ delivery)
    assert pair["lift"] == pytest.approx(np.mean(bug * delivery) / bug.mean() / delivery.mean())


def test_with_no_labels_names_stay_text(tickets, tmp_path, page):
    names = ["<b>bill</b>", "bug & <script>"]
    rules = [
        {"name": f"rule {n}", "label": name, "keywords": [word]}
        for n, (name, word) in enumerate(zip(names, ("invoice", "crash"), strict=True))
    ]
    model = wk.WeakMultiLabelClassifier(wk.Rules(rules, column="text", multilabel=True))
    X, path = tickets.X.with_columns(half=pl.int_range(1200) % 2), tmp_path / "report.html"
    wk.write_report(model.fit(tickets.X), X, path=path, by="half")
    page.goto(path.as_uri())
    assert "no measure of accuracy" in page.inner_text("#verdict")
    assert "is a guess" in page.inner_text("#verdict") and "half: 1" in page.inner_text("#groups")
    assert sorted(page.locator("#labels tbody button").all_inner_texts()) == names
    page.locator("#labels tbody button").first.click()
    assert "Surest" in page.inner_text("#labels") and page.locator("script").count() == 1


def test_the_command(ticket_model, new_tickets, weakly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ticket_model.save("model")
    new_tickets.X.with_columns(tags=pl.Series(new_tickets.tags)).write_parquet("new.parquet")
    for flag, section in ("--labels", "micro F1"), ("--known", "Known positives"):
        said = weakly("report", "model", "new.parquet", flag, "tags", "-o", "report.html")
        assert said.code == 0 and section in (tmp_path / "report.html").read_text("utf-8")
