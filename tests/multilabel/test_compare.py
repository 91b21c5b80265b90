import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

import weakly as wk
from weakly.tables import files

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")


@pytest.fixture(scope="module")
def poor(tickets):
    """Fitted on rows 200 to 299. It lacks `legal` and `press`, has `all`, and swaps two others."""
    y = np.full((1200, 4), -1)
    y[200:300] = np.column_stack([np.arange(1200) % 9 > 0, tickets.truth[:, [0, 2, 1]]])[200:300]
    model = wk.WeakMultiLabelClassifier(classes=["all", "billing", "bug", "delivery"])
    return model.fit(tickets.X, y)


def test_changes_by_class_and_the_test(poor, ticket_model, new_tickets, tmp_path, monkeypatch):
    X, truth = new_tickets.X, np.pad(new_tickets.truth, [(0, 0), (1, 0)])
    old = np.pad(poor.predict(X), [(0, 0), (0, 2)])
    new = np.pad(ticket_model.predict(X), [(0, 0), (1, 0)])
    result = wk.compare(poor, ticket_model, X, new_tickets.tags, path=tmp_path / "out.parquet")
    classes = result["classes"]
    assert classes == ["all", *new_tickets.classes]
    assert result["changed"] == (old != new).any(axis=1).sum()
    assert len(result["changes"]) == (old != new).any(axis=0).sum()
    for each in result["changes"]:
        a, b, has = (m[:, classes.index(each["class"])] for m in (old, new, truth))
        assert (each["gained"], each["lost"]) == (np.sum(b > a), np.sum(b < a))
        counts = np.sum((a != b) & (b == has)), np.sum((a != b) & (a == has))
        is_shared = each["class"] in classes[1:4]
        assert (each["fixed"], each["broken"]) == (counts if is_shared else (None, None))
        assert all(b[e["index"]] == e["gained"] != a[e["index"]] for e in each["examples"])
    for key in "fixed", "broken":
        assert sum(each[key] or 0 for each in result["changes"]) == result["paired"][key]
    for key in "micro", "macro":
        expected = [f1_score(truth[:, 1:4], each[:, 1:4], average=key) for each in (old, new)]
        assert [result["paired"][f"{key}_f1"][k] for k in ("old", "new")] == pytest.approx(expected)
    assert result["paired"]["better"] == "new"
    assert "Only the old model has 'all', which the test leaves out." in result["verdict"]
    gained = [
        np.array(classes)[b > a].tolist() for a, b in zip(old, new, strict=True) if any(a != b)
    ]
    assert pl.read_parquet(tmp_path / "out.parquet")["gained"].to_list() == gained
    monkeypatch.setattr(files, "BLOCK_ROWS", 300)
    assert wk.compare(poor, ticket_model, X.lazy(), new_tickets.tags) == result


def test_labels_of_either_fit_are_left_out(ticket_model, ticket_rules, tickets):
    y = [None] * 200 + tickets.tags[200:300] + [None] * 900
    other = wk.WeakMultiLabelClassifier(ticket_rules).fit(tickets.X, y)
    result = wk.compare(other, ticket_model, tickets.X, tickets.tags)
    assert (result["left_out"], result["paired"]["rows"]) == (300, 900)


def test_a_model_against_itself(ticket_model, new_tickets, tmp_path):
    X, path = new_tickets.X, tmp_path / "out.csv"
    result = wk.compare(ticket_model, ticket_model, X, new_tickets.tags, path=path)
    assert (result["changed"], result["changes"], result["paired"]["better"]) == (0, [], None)
    assert result["paired"]["micro_f1"]["p"] == 1 and pl.read_csv(path).is_empty()


def test_one_label_against_several(ticket_model, tickets):
    single = wk.WeakClassifier().fit(tickets.X[:100], tickets.truth[:100, 1])
    with pytest.raises(wk.WeaklyError, match="The new model gives several labels a row"):
        wk.compare(single, ticket_model, tickets.X)


def test_the_command(poor, ticket_model, new_tickets, weakly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    poor.save("old"), ticket_model.save("new")
    new_tickets.X.with_columns(tags=pl.Series(new_tickets.tags)).write_parquet("new.parquet")
    said = weakly("compare", "new", "old", "new.parquet", "--labels", "tags", "-o", "out.csv").out
    assert "The old model is better" in said and "new model is worse on" in said
    assert "lost legal" in said
    result = json.loads(weakly("compare", "new", "old", "new.parquet", "--json").out)
    assert result["paired"] is None and result["changed"] == pl.read_csv("out.csv").height
