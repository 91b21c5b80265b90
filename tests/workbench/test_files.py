"""Saving, other writers, and the files of earlier releases."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.base import watched_file

WINNER = {"name": "winner", "label": "spam", "keywords": ["winner"]}


def test_save_holds_the_work_as_it_was_and_knows_that_after_a_restart(start, folder, messages):
    vectors = np.random.default_rng(0).normal(size=(600, 4))
    messages.select("text", vector=pl.Series(vectors)).write_parquet("data.parquet")
    tab = start("data.parquet")
    tab.set_up(features=["text", "vector"])
    tab.label("teach", ["ham"] * 600, 2)
    tab.label("score", ["ham"] * 600, 2)
    assert tab("state")["save"]["phase"] == "unsaved"
    tab("save")
    tab("write_rule", keys=WINNER)
    tab.session.saving.thread.join()
    assert tab("state")["save"]["phase"] == "stale"
    assert wk.load("data.weakly").rules.names == ["prize", "lunch"]
    assert len(pl.read_csv("data.predictions.csv")) == 600
    assert not list(folder.glob(".weakly-*"))

    tab = start("data.parquet")
    assert tab("state")["save"]["phase"] == "stale"
    tab("delete_rule", was=WINNER)
    assert start("data.parquet")("state")["save"]["phase"] == "saved"
    assert tab.client.get("/secret/report").status_code == 200
    (folder / "data.weakly").write_text("another")
    assert tab("state")["save"]["phase"] == "stale"


def test_a_failed_save_leaves_the_last_files(start, folder):
    (folder / "data.weakly").write_text("the last")
    path = folder / "data.rules.toml"
    path.write_text(path.read_text().replace("prize", "absent").replace("lunch", "missing"))
    assert "Fitting failed: No rule vote" in start().save()["error"]
    assert (folder / "data.weakly").read_text() == "the last"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, files can't be exchanged")
@pytest.mark.parametrize("in_place", [True, False])
def test_an_editors_save_at_the_last_moment_is_kept(start, folder, monkeypatch, in_place):
    tab, path, exchange = start(), folder / "data.rules.toml", watched_file._exchange
    theirs = "# theirs\n" + path.read_text()

    def collide(*paths):
        monkeypatch.setattr(watched_file, "_exchange", exchange)
        (saved := path if in_place else folder / "draft").write_text(theirs)
        os.replace(saved, path)  # noqa: PTH105
        return exchange(*paths)

    monkeypatch.setattr(watched_file, "_exchange", collide)
    tab("write_rule", keys=WINNER)
    assert path.read_text().startswith(theirs)
    assert tab.rule("winner")


def test_two_workbenches_lose_nothing(start):
    def work(word):
        tab = tabs[word]
        for n in range(8):
            tab("write_rule", keys={"label": "ham", "keywords": [f"{word}{n}"]})
            tab("reject", names=[f"{word}{n}"])

    tabs = {"left": start(), "right": start()}
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, tabs))
    state = start()("state")
    assert (len(state["rules"]), len(state["suggestions"]["rejected"])) == (18, 16)


def test_the_notes_of_release_0_2_open_whole(start, folder, truth):
    point = {
        "recipe": "1c",
        "rules": 2,
        "labels": 0,
        "accuracy": 0.9,
        "interval": [0.7, 1],
        "rows": 30,
    }
    notes = {"features": ["text"], "known": None, "positive": None, "history": [point]}
    (folder / "data.workbench.json").write_text(json.dumps(notes))
    tab = start()
    tab.label("score", truth, 5)
    old, new = tab.fit()["history"]
    assert old.items() >= point.items()
    assert (old["figures"][0]["value"], new["rows"]) == (0.9, 5)
