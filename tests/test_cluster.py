"""Tables in blocks: on disk, and on a real scheduler with two worker processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weakly as wk
from weakly.compute import cluster
from weakly.tables import files, open_table
from weakly.tables.write import write_table

distributed = pytest.importorskip("distributed")
ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["disk", "cluster"])
def place(request, monkeypatch):
    """The client to use, which is None for blocks read from disk by this process."""
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    return request.getfixturevalue("client") if request.param == "cluster" else None


@pytest.fixture(scope="module")
def table(messages):
    random = np.random.default_rng(0)
    is_spam = (messages["truth"] == "spam").to_numpy()
    return messages.with_columns(
        row=np.arange(600),
        size=random.normal(size=600) + is_spam,
        label=pl.when(pl.int_range(600) % 20 == 0).then("truth"),
        known=is_spam & (random.random(600) < 0.4),
    )


def partitioned(table, folder, cuts):
    folder.mkdir()
    for number, (start, stop) in enumerate(zip([0, *cuts], [*cuts, len(table)], strict=True)):
        table[start:stop].write_parquet(folder / f"{number}.parquet")
    return folder


@pytest.mark.parametrize(
    ("job", "cuts"),
    [
        ("rules", [300]),
        ("rules and labels", [1, 1, 250, 590]),
        ("sampled", [77, 400]),
        ("positives", [200, 210]),
        ("Lee-Liu", [5, 333]),
    ],
)
def test_any_partitioning_gives_the_results_of_memory(
    tmp_path, place, table, message_rules, job, cuts
):
    settings, arguments = {
        "rules": ({"rules": message_rules}, {}),
        "rules and labels": ({"rules": message_rules}, {"y": "label"}),
        "sampled": ({"rules": message_rules, "sample_size": 150}, {}),
        "positives": ({"sample_size": 300}, {"positives": "known"}),
        "Lee-Liu": ({"end_model": wk.LeeLiuClassifier()}, {"positives": "known"}),
    }[job]
    model = wk.WeakClassifier(features=["text", "size"], **settings)
    expected = model.fit(table, **arguments).predict_proba(table)
    folder = partitioned(table, tmp_path / "in", cuts)
    model.fit(folder, **arguments, client=place)
    model.write_predictions(folder, tmp_path / "out.parquet", client=place)
    out = pl.read_parquet(tmp_path / "out.parquet")
    assert out[table.columns].equals(table)
    np.testing.assert_allclose(out[:, -2:].to_numpy(), expected, atol=5e-3)


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize("sample_size", [1000, 150])
def test_several_labels_a_row_in_any_partitioning(tmp_path, place, table, sample_size):
    rules = [
        {"name": "prize", "label": "spam", "keywords": ["prize"]},
        {"name": "size", "label": "large", "when": "size > 1.5"},
        {"name": "guess", "votes_in": "guess"},
    ]
    table = table.with_columns(
        guess=pl.when(pl.col("row") > 590).then(pl.lit("spam")),
        label=pl.col("label").replace("ham", "none"),
    )
    rules = wk.Rules(rules, column="text", multilabel=True)
    model = wk.WeakMultiLabelClassifier(rules, features=["text", "size"], sample_size=sample_size)
    given = {"y": "label", "positives": {"spam": "known"}}
    expected = model.fit(table, **given).predict_proba(table)
    model.fit(partitioned(table, tmp_path / "in", [1, 77, 400]), **given, client=place)
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=0.02)


def test_a_lazy_frame(place, monkeypatch, table, message_rules):
    monkeypatch.setattr(files, "BLOCK_ROWS", 250)
    model = wk.WeakClassifier(message_rules, features="text")
    expected = model.fit(table[100:]).predict_proba(table)
    model.fit(table.lazy().filter(pl.col("row") >= 100), client=place)
    np.testing.assert_allclose(model.predict_proba(table.lazy()), expected, atol=5e-3)


def test_words_outside_the_sample_are_learnt(messages, message_rules):
    rare = pl.DataFrame({"text": [f"prize rare{word}" for word in "abcdefghij" * 3]})
    table = pl.concat([*[messages.select("text")] * 10, rare])
    model = wk.WeakClassifier(message_rules, sample_size=100).fit(table)
    proba = model.predict_proba({"text": ["unseen", *(f"rare{word}" for word in "abcdefghij")]})
    assert (proba[1:, 1] > proba[0, 1]).all()


@pytest.mark.parametrize(
    ("test", "batch"),
    [
        (pl.col("size") > pl.col("size").mean(), {}),
        (lambda f: f["size"] > f["size"].mean(), {"batch": True}),
    ],
)
def test_a_rule_that_looks_at_other_rows_is_refused(tmp_path, place, table, test, batch):
    rules = wk.Rules([wk.rule(test, name="big", label=1, **batch)], [0, 1])
    with pytest.raises(wk.WeaklyError, match="Rule 'big': its vote on a row depends on other rows"):
        wk.WeakClassifier(rules).fit(partitioned(table, tmp_path / "in", [300]), client=place)


def test_a_rule_that_raises_names_its_row(tmp_path, place, table):
    rules = wk.Rules([wk.rule(lambda row: 1 / (row.row - 450) > 0, name="r", label=1)], [0, 1])
    with pytest.raises(wk.WeaklyError, match=r"Rule 'r': it raised ZeroDivisionError.* row 451"):
        wk.WeakClassifier(rules).fit(partitioned(table, tmp_path / "in", [300]), client=place)


def test_the_command_on_a_cluster(tmp_path, client, weakly, cancer, examples):
    rules, data = examples / "breast_cancer.toml", tmp_path / "in"
    data.mkdir()
    for number, part in enumerate(cancer.iter_slices(250)):
        part.write_csv(data / f"{number}.csv")
    for name, where in (("here", ()), ("there", ("--scheduler", client.scheduler.address))):
        model = tmp_path / f"{name}.weakly"
        assert weakly("fit", data, "--rules", rules, "-o", model, *where).code == 0
        assert weakly("predict", model, data, "-o", tmp_path / name, *where).code == 0
        assert (
            weakly("label", data, "--rules", rules, "-o", tmp_path / f"{name}.csv", *where).code
            == 0
        )
    assert len(list((tmp_path / "there").iterdir())) == 3
    for read, suffix in ((pl.read_parquet, ""), (pl.read_csv, ".csv")):
        here, there = (read(tmp_path / f"{name}{suffix}") for name in ("here", "there"))
        assert here["Id"].equals(there["Id"])
        np.testing.assert_allclose(here["p_benign"], there["p_benign"], atol=5e-3)


@pytest.mark.filterwarnings("ignore:Rule 'fatal' never voted")
def test_a_killed_worker_loses_and_repeats_no_row(tmp_path, client, table, message_rules):
    def die_once(marker, when):
        if when and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def fatal(row):
        die_once(tmp_path / "in fit", row.row == 550 and os.getpid() != here)

    def fatal_block(block):
        die_once(tmp_path / "in write", block.start == 400)
        return block

    here, folder = os.getpid(), partitioned(table, tmp_path / "in", [100, 200, 300, 400, 500])
    rules = wk.Rules([*message_rules.definitions, fatal], message_rules.classes, column="text")
    model = partial(wk.WeakClassifier, rules, features="text")
    survivor, expected = model().fit(folder, client=client), model().fit(table)
    assert survivor.summary()["rules"] == expected.summary()["rules"]
    np.testing.assert_allclose(
        survivor.predict_proba(table), expected.predict_proba(table), atol=5e-3
    )
    write_table(open_table(folder, client=client).blocks.map(fatal_block), tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out").equals(table)
    assert (tmp_path / "in fit").exists() and (tmp_path / "in write").exists()


def test_an_unreachable_scheduler(weakly, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = weakly(
            "rules",
            examples / "breast_cancer.csv",
            "--rules",
            examples / "breast_cancer.toml",
            "--scheduler",
            address,
        )
    assert result.code == 1
    assert f"Can't reach a Dask scheduler at {address}" in result.err


def test_a_cluster_with_no_workers(monkeypatch, table, message_rules):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 1)
    with (
        distributed.LocalCluster(n_workers=0, **ON_LOOPBACK) as idle,
        distributed.Client(idle, set_as_default=False) as client,
        pytest.raises(wk.WeaklyError, match="has no workers"),
    ):
        wk.WeakClassifier(message_rules).fit(table, client=client)


def test_an_interrupted_run_leaves_nothing_that_looks_finished(tmp_path, client, table):
    (tmp_path / "rules.py").write_text(
        "import pathlib, time, weakly\n"
        "from weakly.tables import write\n"
        "def slowly(folder, block, write_draft=write._write_draft):\n"
        "    draft = write_draft(folder, block)\n"
        f"    pathlib.Path({str(tmp_path / 'writing')!r}).touch()\n"
        "    time.sleep(2)\n"
        "    return draft\n"
        "write._write_draft = slowly\n"
        "rules = weakly.Rules([weakly.rule(lambda row: row.truth, name='r')], ['ham', 'spam'])\n"
    )
    partitioned(table, tmp_path / "in", [300])
    (tmp_path / "out").mkdir()
    command = (
        f"-m weakly label in --rules rules.py -o out/labels --scheduler {client.scheduler.address}"
    )
    with subprocess.Popen([sys.executable, *command.split()], cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "writing").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not list((tmp_path / "out").iterdir())


def test_decisions_labels_and_comparisons_in_blocks(table, message_rules, place, tmp_path):
    folder = partitioned(table, tmp_path / "parts", [1, 1, 250])
    old = wk.WeakClassifier(features="size").fit(table, "label")
    new = wk.WeakClassifier(message_rules, features=["text", "size"]).fit(table)
    out, options = tmp_path / "out.parquet", {"top": 50, "reasons": 2}
    new.write_predictions(folder, out, client=place, **options)
    assert_frame_equal(pl.read_parquet(out), new.predict_table(table, **options))
    for source in (new, message_rules):
        wk.write_soft_labels(source, folder, out, client=place)
        assert_frame_equal(pl.read_parquet(out), wk.soft_labels(source, table))
    result = wk.compare(old, new, folder, "truth", path=out, client=place)
    assert result == wk.compare(old, new, table, "truth")
    assert len(pl.read_parquet(out)) == result["changed"]
