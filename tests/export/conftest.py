"""Tables to fit on, and the runtimes that an export must run on. None of them uses `weakly`."""

import json
import os
import pwd
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import weakly as wk

CITIES = ["Oslo", "Lima", "São Paulo", "12", "none"]


def make_table(seed, n_rows=400, n_classes=2):
    """Every kind of column that SQL takes, with nulls, and a `label` that each has a say in."""
    random = np.random.default_rng(seed)
    seconds = random.integers(-(10**8), 2 * 10**9, n_rows).tolist()
    table = pl.DataFrame(
        {
            "size": random.lognormal(3, 1, n_rows).round(1),
            "visits": random.poisson(2, n_rows),
            "city": random.choice(CITIES, n_rows),
            "member": random.random(n_rows) < 0.4,
            "sent": [datetime(1970, 1, 1) + timedelta(seconds=each) for each in seconds],
            "born": [date(1950, 1, 1) + timedelta(each % 20_000) for each in seconds],
        }
    )
    signs = table.select(
        pl.col("size") > 20,
        pl.col("visits") > 1,
        pl.col("city") == "Oslo",
        "member",
        pl.col("sent").dt.hour() > 11,
        pl.col("born").dt.year() > 1980,
    ).to_numpy()
    scores = (signs - 0.5) @ random.normal(size=(6, n_classes)) * 3
    label = np.array(list("abcdefgh"))[(scores + random.gumbel(size=scores.shape)).argmax(axis=1)]
    holes = (v.scatter(random.choice(n_rows, n_rows // 10), None) for v in table.drop("visits"))
    return table.with_columns(*holes, label=label)


@pytest.fixture(scope="session")
def table_of():
    return make_table


@pytest.fixture(scope="session")
def new_rows():
    """Fresh rows, with cells that no fit has seen."""
    rows = make_table(99, 300).drop("label")
    sizes = [0.0, -5.5, 1e308, -1e308, 5e-324, 1e-170, np.inf, -np.inf, np.nan]
    cities = ["Quito", "OSLO", "oslo", "SÃO PAULO", "N/A", "", "12.0", "None", "null"]
    sent = [datetime(2000, 2, 29, 23, 59, 59, 900_000), datetime(1900, 3, 1), datetime(9999, 1, 1)]
    return rows.with_columns(
        rows["size"].scatter(range(9), sizes),
        rows["city"].scatter(range(10, 19), cities),
        rows["sent"].scatter(range(20, 23), sent),
        rows["visits"].scatter(range(30, 40), None),
    )


@pytest.fixture(scope="session")
def model(table_of):
    return wk.WeakClassifier(linear=True).fit(table_of(0, n_classes=3), "label")


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens only on a socket in its folder."""
    psycopg = pytest.importorskip("psycopg")
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or next(reversed(installed), None)):
        pytest.skip("PostgreSQL's initdb is not installed")
    programs, user = Path(initdb).resolve().parent, {}
    # Not in pytest's folder, which is private, and may be too long a path for a socket.
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:  # which the server refuses to run as
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **user)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c jit=off"
        run("pg_ctl", "-l", f"{folder}/log", "-o", options, "-w", "start")
        try:
            address = {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


def create_table(rows):
    types = {
        pl.Float64: "DOUBLE PRECISION",
        pl.Int64: "BIGINT",
        pl.Boolean: "BOOLEAN",
        pl.String: "TEXT",
        pl.Date: "DATE",
        pl.Datetime: "TIMESTAMP",
        pl.Decimal: "NUMERIC",
    }
    columns = (
        '"' + name.replace('"', '""') + '" ' + types[dtype.base_type()]
        + " WITH TIME ZONE" * bool(getattr(dtype, "time_zone", None))
        for name, dtype in rows.schema.items()
    )  # fmt: skip
    return f"CREATE TABLE data ({', '.join(columns)})"


def fetched(cursor):
    return [each[0] for each in cursor.description], cursor.fetchall()


def on_sqlite(sql, rows):
    cells = [[c.isoformat() if isinstance(c, date) else c for c in row] for row in rows.rows()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(create_table(rows))
        database.executemany(f"INSERT INTO data VALUES ({','.join('?' * rows.width)})", cells)
        return fetched(database.execute(sql))


def on_duckdb(sql, rows):
    with pytest.importorskip("duckdb").connect() as database:
        database.execute("SET TimeZone = 'America/St_Johns'")
        database.register("data", rows.to_arrow())
        result = database.sql(sql).to_arrow_table()
        return result.column_names, list(zip(*(c.to_pylist() for c in result), strict=True))


def on_postgres(connection, sql, rows):
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute("SET LOCAL TIME ZONE 'America/St_Johns'")
        cursor.execute(create_table(rows))
        with cursor.copy("COPY data FROM STDIN") as copy:
            for row in rows.rows():
                copy.write_row(row)
        return fetched(cursor.execute(sql.encode()))


DATABASES = ["sqlite", "duckdb", "postgres"]


def runner(name, request):
    if name == "postgres":
        return lambda *given: on_postgres(request.getfixturevalue("postgres"), *given)
    return {"sqlite": on_sqlite, "duckdb": on_duckdb}[name]


@pytest.fixture(params=DATABASES)
def database(request):
    """Runs SQL on a table, and gives the names and the rows of the result."""
    return runner(request.param, request)


def tensor(values):
    """A column as docs/export.md says to give it."""
    if values.dtype == pl.String:
        return values.fill_null("").to_numpy()
    if values.dtype in (pl.Date, pl.Datetime):
        return values.dt.epoch("ms").to_numpy() / 1000
    if values.dtype == pl.Array:
        return values.to_numpy()
    return values.alias("").to_physical().cast(pl.Float64).to_numpy()


def on_onnx(path, rows):
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    inputs = {name: tensor(rows[name]) for name in json.loads(metadata["inputs"])}
    proba, predicted = session.run(["probabilities", "predicted"], inputs)
    names = np.array([*json.loads(metadata["classes"]), None], object)
    if predicted.ndim == 2:
        return proba, [names[:-1][row == 1].tolist() for row in predicted]
    return proba, names[predicted].tolist()


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """A model's file, which is written only once for all runtimes."""
    files = {}

    def export(model, suffix):
        if (model, suffix) not in files:
            model.export(path := tmp_path_factory.mktemp("export") / f"model{suffix}")
            files[model, suffix] = path
        return files[model, suffix]

    return export


@pytest.fixture(params=["onnx", *DATABASES])
def agrees(request, exported):
    """Asserts that a runtime gives the model's probabilities and classes, and gives the latter."""

    def check(model, rows):
        is_multilabel, n_classes = hasattr(model, "thresholds_"), len(model.classes_)
        if request.param == "onnx":
            pytest.importorskip("onnx")
            proba, predicted = on_onnx(exported(model, ".onnx"), rows)
        else:
            sql = exported(model, ".sql").read_bytes().decode()
            _, found = runner(request.param, request)(sql, rows)
            proba, predicted = [r[-n_classes:] for r in found], [r[-n_classes - 1] for r in found]
            predicted = list(map(json.loads, predicted)) if is_multilabel else predicted
        np.testing.assert_allclose(proba, model.predict_proba(rows), atol=2e-5, rtol=0)
        wanted = model.predict(rows)
        if is_multilabel:
            assert predicted == [model.classes_[row == 1].tolist() for row in wanted]
        else:
            assert predicted == wanted.tolist()
        return predicted

    return check
