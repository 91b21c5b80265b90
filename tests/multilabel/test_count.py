import json

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.tables import files

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")


def column(count, key):
    return [each[key] for each in count["classes"]]


@pytest.fixture(scope="module")
def outage(tickets_of):
    return tickets_of(1500, 2, bug=0.8, billing=0.4)


def test_changed_shares_need_not_sum_to_one(ticket_model, outage):
    count = wk.count(ticket_model, outage.X)
    assert column(count, "class") == outage.classes and count["basis"] == "changed shares"
    assert column(count, "share")[:4] == pytest.approx(outage.truth.mean(axis=0)[:4], abs=0.05)
    assert column(count, "rows") == [round(1500 * each) for each in column(count, "share")]


def test_the_fitted_table_has_the_shares_of_the_fit(ticket_model, tickets):
    count = wk.count(ticket_model, tickets.X)
    assert (
        count["basis"] == "fit" and column(count, "share") == ticket_model.class_balance_.tolist()
    )


def test_labels_of_some_classes(ticket_model, outage):
    y = outage.truth.copy()
    y[300:], y[:, 2] = -1, -1
    count = wk.count(ticket_model, outage.X, y)
    assert column(count, "labels") == [300, 300, 0, 300, 300]
    assert "with no labels: 'delivery'." in " ".join(count["verdict"])
    (low, high), true = np.array(column(count, "interval")).T, outage.truth.mean(axis=0)
    assert ((low - 0.005 <= true) & (true <= high + 0.005)).all()


def test_a_guess_is_called_one(tickets, outage):
    rules = [
        {"name": n, "label": n, "keywords": [w]}
        for n, w in [("billing", "invoice"), ("bug", "crash")]
    ]
    rules = wk.Rules(rules, column="text", multilabel=True)
    model = wk.WeakMultiLabelClassifier(rules, class_balance={"bug": 0.3}).fit(tickets.X)
    count = wk.count(model, outage.X)
    assert column(count, "kind")[0] == "guess" and "is a guess" in " ".join(count["verdict"])


def test_segments_in_blocks_and_on_a_cluster(ticket_model, new_tickets, outage, monkeypatch):
    from distributed import Client

    X = pl.concat([new_tickets.X, outage.X]).with_columns(late=pl.int_range(pl.len()) >= 800)
    count = wk.count(ticket_model, X, by="late")
    for segment, part in zip(count["segments"], (new_tickets, outage), strict=True):
        assert column(segment, "share")[:3] == pytest.approx(part.truth.mean(axis=0)[:3], abs=0.06)
    monkeypatch.setattr(files, "BLOCK_ROWS", 700)
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        there = wk.count(ticket_model, X.lazy(), by="late", client=client)
    assert there["segments"] == count["segments"]


def test_the_command(ticket_model, outage, weakly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ticket_model.save("model")
    outage.X.hstack(pl.DataFrame(outage.truth, outage.classes, orient="row")).write_csv("new.csv")
    count = json.loads(weakly("count", "model", "new.csv", "--labels", "bug,legal", "--json").out)
    assert [column(count, "rows")[code] for code in (1, 3)] == outage.truth.sum(0)[[1, 3]].tolist()
    said = weakly("count", "model", "new.csv", "--by", "bug").out
    assert said.count("delivery") >= 3 and ": yes" not in said
