"""Tables, outputs and models in a real S3 server on loopback."""

import gzip
import os
import pickle
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import date
from decimal import Decimal
from urllib.request import urlopen
from uuid import uuid4

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weakly as wk
from weakly.base import stores
from weakly.compute.blocks import Blocks
from weakly.tables import Block, ReadOptions, check_output, open_table, write_table
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.project.project import Project

s3fs = pytest.importorskip("s3fs")
USER, SECRET = "tester", "not-a-real-secret"
RULES = """
column = "text"
rule = [
  {name = "spam", label = "spam", keywords = ["prize", "winner"]},
  {name = "ham", label = "ham", keywords = ["lunch", "thanks"]},
]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program = os.environ.get("MINIO_SERVER") or shutil.which("minio")
    if not program:
        pytest.skip("minio is not on the PATH, and MINIO_SERVER is not set")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    folder = tmp_path_factory.mktemp("minio")
    command = [program, "server", "--quiet", "--address", address, "-S", "certs", "data"]
    settings = {"ROOT_USER": USER, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    with (
        subprocess.Popen(command, cwd=folder, env=environment) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            while not is_ready(address):
                assert process.poll() is None
                time.sleep(0.1)
            patch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
            patch.setenv("AWS_ACCESS_KEY_ID", USER)
            patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
            yield s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
        finally:
            process.kill()
            s3fs.S3FileSystem.clear_instance_cache()


def is_ready(address):
    with suppress(OSError), urlopen(f"http://{address}/minio/health/cluster", timeout=5):
        return True


@pytest.fixture
def bucket(server):
    server.mkdir(name := uuid4().hex)
    return f"s3://{name}"


@pytest.fixture
def new_session(server):
    """For a test that changes the environment, which a connection reads only once."""
    s3fs.S3FileSystem.clear_instance_cache()
    yield
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def contents(server, bucket):
    return lambda: {n.partition("/")[2]: server.cat_file(n) for n in server.find(bucket)}


@pytest.fixture
def upload(server, bucket, tmp_path):
    def run():
        for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
            server.pipe_file(f"{bucket}/{path.relative_to(tmp_path)}", path.read_bytes())

    return run


def frames(source, **options):
    return [block.frame for block in open_table(source, (), ReadOptions(**options)).blocks]


def assert_same_blocks(here, there, **options):
    for mine, theirs in zip(frames(here, **options), frames(there, **options), strict=True):
        assert_frame_equal(mine, theirs, check_exact=True)


def blocks(*values):
    return Blocks([Block(pl.DataFrame({"x": [value]}), i) for i, value in enumerate(values)])


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "parquet", "xlsx"])
def test_each_format_as_on_a_disk(tmp_path, bucket, messages, in_blocks, suffix, is_large):
    if is_large:
        in_blocks(7)
    for folder in tmp_path, bucket:
        write_table(open_table(messages[:30]).blocks, f"{folder}/a b#1.{suffix}")
    assert_same_blocks(tmp_path / f"a b#1.{suffix}", f"{bucket}/a b#1.{suffix}")
    assert pl.concat(frames(f"{bucket}/a b#1.{suffix}")).equals(messages[:30])


@pytest.mark.parametrize("height", [0, 12])
@pytest.mark.parametrize("use_pyarrow", [False, True])
def test_parquet_keeps_its_types(tmp_path, bucket, upload, in_blocks, use_pyarrow, height):
    in_blocks(5)
    frame = pl.DataFrame(
        {
            "enum": pl.Series(["b", "a", None] * 4, dtype=pl.Enum(["b", "a"])),
            "category": pl.Series(["x", "y"] * 6, dtype=pl.Categorical),
            "vector": pl.Series([[1, 2]] * 12, dtype=pl.Array(pl.Float32, 2)),
            "nested": [{"day": date(2026, 1, 1 + i), "tags": ["a"] * i} for i in range(12)],
            "price": [Decimal("1.50")] * 12,
        }
    )[:height]
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=4, use_pyarrow=use_pyarrow)
    (tmp_path / "t.gz").write_bytes(gzip.compress((tmp_path / "t.parquet").read_bytes()))
    upload()
    for name in "t.parquet", "t.gz":
        assert_same_blocks(tmp_path / name, f"{bucket}/{name}")


@pytest.mark.parametrize(
    "source",
    ["hive", "hive/", "hive/**/*.csv", "hive/k=?/*", "hive/k=[1]/*.csv", "texts", "t*/*/*"],
)
def test_folders_and_globs(tmp_path, server, bucket, upload, source):
    names = "k=1/a.csv k=1/b.csv k=1/.hidden.csv k=1-2/a.csv k=2/a.csv _SUCCESS .old/a.csv"
    written = {f"hive/{name}": f"x,y\n{i},2\n" for i, name in enumerate(names.split())}
    for name, text in (written | {"texts/a/1.txt": "One", "texts/b/2.txt": "Two"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    upload()
    server.call_s3("put_object", Bucket=bucket[5:], Key="texts/empty/")  # as a console makes it
    assert_same_blocks(f"{tmp_path}/{source}", f"{bucket}/{source}")


def test_a_database(tmp_path, bucket, upload):
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (1), (2)")
    upload()
    assert frames(f"{bucket}/db", query="SELECT x FROM t")[0]["x"].to_list() == [1, 2]


def test_another_kind_of_store(messages):
    folder = f"memory://{uuid4().hex}"
    for name in "parts", "parts", "one.csv.gz":
        write_table(open_table(messages).blocks, f"{folder}/{name}")
    for name in "parts", "one.csv.gz", "*.gz":
        assert frames(f"{folder}/{name}")[0].equals(messages)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_block_fetches_little_more_than_itself(
    tmp_path, server, bucket, upload, in_blocks, monkeypatch, suffix
):
    in_blocks(20_000)
    frame = pl.DataFrame(np.random.default_rng(0).random((200_000, 4)))
    frame.write_csv(tmp_path / "csv")
    frame.write_parquet(tmp_path / "parquet", row_group_size=20_000)
    upload()
    table, sizes = open_table(f"{bucket}/{suffix}"), []

    def counted(file, start, end, fetch=s3fs.S3File._fetch_range):
        sizes.append(len(data := fetch(file, start, end)))
        return data

    monkeypatch.setattr(s3fs.S3File, "_fetch_range", counted)
    assert table.blocks.first().frame.height
    assert 0 < sum(sizes) < server.size(f"{bucket}/{suffix}") / 5


def test_an_object_that_changes_meanwhile(server, bucket, in_blocks):
    in_blocks()
    server.pipe_file(f"{bucket}/t.csv", b"x\n1\n")
    table = open_table(f"{bucket}/t.csv")
    server.pipe_file(f"{bucket}/t.csv", b"x\n2\n")
    with pytest.raises(wk.WeaklyError, match="it changed while it was being read"):
        table.blocks.first()


def test_the_commands_do_as_on_a_disk(tmp_path, bucket, upload, contents, weakly, messages):
    (tmp_path / "rules.toml").write_text(RULES)
    messages.write_csv(tmp_path / "in.csv")
    messages.filter(truth="spam")[:40].write_csv(tmp_path / "known.csv")
    upload()
    commands = [
        "fit @in.csv --rules RULES --features text --positives @known.csv --pos-label spam -o @m",
        "predict @m @in.csv --threshold 0.4 --pos-label spam --save @cut -o @out.csv",
        "label @in.csv --model @m -o @labels",
        "compare @m @cut @in.csv -o @changed.jsonl",
        "report @m @in.csv -o @report.html",
        "count @m @out.csv",
        "suggest rows @m @in.csv -o @sheet.csv",
        "suggest rules @m @in.csv --reject cash",
    ]
    for command in commands:
        printed = []
        for folder in str(tmp_path), bucket:
            line = command.replace("@", f"{folder}/").replace("RULES", f"{tmp_path}/rules.toml")
            result = weakly(*line.split())
            assert result.code == 0, result.err
            printed.append(result.out.replace(folder, ""))
        assert printed[0] == printed[1]
    local = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    assert contents() == {str(path.relative_to(tmp_path)): path.read_bytes() for path in local}


def test_positives_at_an_address(bucket, messages):
    known, messages = messages[:200].filter(truth="spam"), messages[200:]
    write_table(open_table(known).blocks, f"{bucket}/known.parquet")
    here, there = (
        wk.WeakClassifier(features="text").fit(messages, positives=each).predict_proba(messages)
        for each in (known, f"{bucket}/known.parquet")
    )
    np.testing.assert_array_equal(here, there)


def test_the_workbench_keeps_its_own_files_on_disk(tmp_path, server, bucket, messages):
    server.pipe_file(f"{bucket}/t.csv", messages.write_csv().encode())
    table = open_table(f"{bucket}/t.csv")
    with pytest.raises(wk.WeaklyError, match="With an address, name the rules file"):
        Project(Inputs(table))
    project = Project(Inputs(table, tmp_path / "mine.toml"))
    assert project.files.model == tmp_path / "mine.weakly" and not project.faults()


def test_workers_read_and_write(tmp_path, bucket, upload, contents, messages, message_rules):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "in").mkdir()
    messages[:200].write_parquet(tmp_path / "in/0.parquet")
    messages[200:].write_csv(tmp_path / "in/1.csv")
    upload()
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        for folder in tmp_path, bucket:
            model = wk.WeakClassifier(message_rules, features="text")
            model.fit(f"{folder}/in", client=client)
            for name in "out", "out.csv":
                model.write_predictions(f"{folder}/in", f"{folder}/{name}", client=client)
    local = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    assert contents() == {str(path.relative_to(tmp_path)): path.read_bytes() for path in local}
    assert "out/part-000001.parquet" in contents()


def test_a_task_holds_no_credentials_and_loads_without_the_store(server, bucket, in_blocks):
    in_blocks()
    server.pipe_file(f"{bucket}/t.csv", b"x\n1\n")
    task = pickle.dumps(open_table(f"{bucket}/t.csv").blocks)
    assert b"t.csv" in task and USER.encode() not in task and SECRET.encode() not in task
    server.rm_file(f"{bucket}/t.csv")
    assert len(pickle.loads(task)) == 1


@pytest.mark.parametrize("name", ["out.csv", "out"])
def test_a_failed_write_keeps_the_old_output(bucket, contents, name):
    def failing(block):
        if block.start:
            raise wk.WeaklyError("Stop.")
        return block

    write_table(blocks(1, 2), f"{bucket}/{name}")
    before = contents()
    with pytest.raises(wk.WeaklyError, match="Stop"):
        write_table(blocks(3, 4).map(failing), f"{bucket}/{name}")
    assert contents() == before


@pytest.mark.parametrize("old", [(), (1,), (1, 2, 3, 4)])
def test_a_folder_is_replaced_whole_or_put_back(bucket, contents, monkeypatch, old):
    def copy(source, target, copy=stores._copy):
        if target.name == "part-000002.parquet" and not source.suffix:  # a new part
            raise OSError("the quota is used up")
        copy(source, target)

    if old:
        write_table(blocks(*old), f"{bucket}/out")
    before = contents()
    monkeypatch.setattr(stores, "_copy", copy)
    with pytest.raises(wk.WeaklyError, match=r"Can't write s3://\w+/out: the quota is used up"):
        write_table(blocks(5, 6, 7), f"{bucket}/out")
    assert contents() == before
    write_table(blocks(8, 9), f"{bucket}/out")
    assert frames(f"{bucket}/out")[0]["x"].to_list() == [8, 9] and len(contents()) == 2


def test_old_parts_that_cannot_be_put_back_are_kept(bucket, contents, monkeypatch):
    def copy(source, target, copy=stores._copy):
        if target.parent.name == "out":
            raise OSError("the connection is lost")
        copy(source, target)

    write_table(blocks(1), f"{bucket}/out")
    monkeypatch.setattr(stores, "_copy", copy)
    with pytest.raises(wk.WeaklyError, match="the connection is lost"):
        write_table(blocks(2), f"{bucket}/out")
    (backup,) = (name for name in contents() if "-previous/" in name)
    assert frames(f"{bucket}/{backup}")[0]["x"].to_list() == [1]


def test_a_worker_that_lacks_the_output_folder(tmp_path):
    def unmounted(block):
        shutil.rmtree(next(tmp_path.iterdir()))
        return block

    with pytest.raises(wk.WeaklyError, match="the workers can't see its folder"):
        write_table(blocks(1).map(unmounted), tmp_path / "out")


def test_no_input_is_overwritten(server, bucket):
    server.pipe_file(f"{bucket}/in/t.csv", b"x\n1\n")
    inputs = open_table(f"{bucket}/in/*.csv").files
    names = [f"{bucket}/{name}" for name in ("in/t.csv", "in", "in/", "a/../in/t.csv")]
    for path in *names, names[0].replace("s3:", "s3a:"):
        with pytest.raises(wk.WeaklyError, match="would overwrite an input"):
            check_output(path, inputs)
    check_output(f"{bucket}/i", inputs)
    with pytest.raises(wk.WeaklyError, match="it holds other files"):
        write_table(blocks(1), f"{bucket}/in")
    for path in bucket, "s3://":
        with pytest.raises(wk.WeaklyError, match="name a file or a folder in a bucket"):
            check_output(path, [])


def test_what_is_missing_is_named(server, bucket):
    server.pipe_file(f"{bucket}/table.csv", b"x\n1\n")
    with pytest.raises(wk.WeaklyError, match=r"no table at s3://\w+/tabel.csv. Did you mean 'tab"):
        open_table(f"{bucket}/tabel.csv")
    with pytest.raises(wk.WeaklyError, match="there is no such object"):
        wk.load(f"{bucket}/model")
    with pytest.raises(wk.WeaklyError, match="Unsupported filesystem"):
        open_table("nothing://a/b")


@pytest.fixture(params=["table", "glob", "model", "output"])
def use(request):
    return {
        "table": open_table,
        "glob": lambda path: open_table(f"{path}/*.csv"),
        "model": wk.load,
        "output": lambda path: check_output(path, []),
    }[request.param]


def test_a_missing_bucket(server, use):
    with pytest.raises(wk.WeaklyError, match=r"Can't reach s3://absent/a.*no such bucket"):
        use("s3://absent/a")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "access is denied"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "Unable to locate credentials"),
    ],
)
def test_bad_credentials(bucket, new_session, monkeypatch, use, setting, message):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(wk.WeaklyError, match=message):
        use(f"{bucket}/a")


def test_a_server_that_does_not_answer(new_session, monkeypatch):
    monkeypatch.setattr(stores, "ANSWER_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(wk.WeaklyError, match="the server does not answer"):
            open_table("s3://bucket/a")


@pytest.mark.parametrize(
    "address",
    ["s3://me:hush/hush@b/a", "http://hush@127.0.0.1:9/a", "http://127.0.0.1:9/a?Signature=hush"],
)
def test_an_address_with_a_secret_is_refused_and_not_shown(weakly, examples, tmp_path, address):
    data, rules = examples / "breast_cancer.csv", examples / "breast_cancer.toml"
    for arguments in [
        ("rules", address, "--rules", rules),
        ("count", address, data),
        ("fit", data, "--rules", rules, "-o", address),
        ("fit", data, "--multilabel", "--positives", address, "-o", tmp_path / "m"),
    ]:
        result = weakly(*arguments)
        assert "may not hold a password" in result.err and "hush" not in result.err


def test_local_files_need_none_of_the_libraries(examples, tmp_path):
    def run(data):
        code = "import sys; sys.modules.update(upath=None, fsspec=None, s3fs=None)\n"
        code += "from weakly.cli import main; main()"
        rules = examples / "breast_cancer.toml"
        command = [sys.executable, "-c", code, "label", data, "--rules", rules, "-o", "out"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run(examples / "breast_cancer.csv").returncode == 0
    assert "needs the 's3' extra" in run("s3://bucket/a").stderr


def test_a_rules_file_must_be_local(weakly, examples, tmp_path):
    data = examples / "breast_cancer.csv"
    result = weakly("fit", data, "--rules", "memory://rules.toml", "-o", tmp_path / "m")
    assert "must be on this machine" in result.err
