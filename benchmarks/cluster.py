"""Fit and predict on Dask workers that share only an S3 server, and lose workers on the way.

    sudo python benchmarks/cluster.py [--rows 300000] [--format parquet]

It needs Linux, iproute2, and MinIO on the PATH or in MINIO_SERVER. Each of three workers has a
network namespace of its own, and an empty disk where the data would be. A fourth namespace holds
the server, the scheduler and the command, and none has a way out. One worker is killed during a
fit and another during a prediction. The rows are those of scale.py, in files of 50,000.
One process holds so few Parquet rows in memory, and that fit differs a little from one in blocks.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import scale

WORKERS, HUB = 3, "10.0.0.1"
STORE, SCHEDULER = f"{HUB}:9000", f"tcp://{HUB}:8786"
DASK = [sys.executable, "-m", "dask"]
PRELOAD = ["--preload", "weakly.classifier", "--preload", "s3fs"]  # or the first run would pay


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


@contextmanager
def network():
    """The names of the hub's namespace, which has a bridge, and then of the workers'."""
    hub, *others = names = [f"weakly-{os.getpid()}-{i}" for i in range(WORKERS + 1)]
    with ExitStack() as stack:
        for name in names:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
        ip(f"-n {hub} link add hub up type bridge")
        ip(f"-n {hub} address add {HUB}/24 dev hub")
        for i, name in enumerate(others, 2):
            ip(f"-n {hub} link add to{i} up master hub type veth peer name eth0 netns {name}")
            ip(f"-n {name} address add 10.0.0.{i}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")
        yield names


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def apart(namespace, folder, command, **settings):
    """`ip netns exec` gives a process its own mounts, so only it sees `folder` as empty."""
    script = 'mount -t tmpfs none "$0" && cd "$0" && exec "$@"'
    command = ["ip", "netns", "exec", namespace, "sh", "-c", script, folder, *command]
    return running(command, env=os.environ | {"TMPDIR": str(folder)} | settings)


def is_serving():
    with suppress(OSError), urlopen(f"http://{STORE}/minio/health/cluster", timeout=5):
        return True


def n_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def measured(folder, client, line, meanwhile):
    """Seconds, and the number of Dask tasks."""
    start, before = time.perf_counter(), n_tasks(client)
    with running([sys.executable, "-m", "weakly", *line.split()], cwd=folder) as command:
        while command.poll() is None:
            if meanwhile:
                meanwhile(n_tasks(client) - before)
            time.sleep(0.05)
    assert command.returncode == 0
    return time.perf_counter() - start, n_tasks(client) - before


def kill_at_work(client, name, process, after, tasks):
    """So that Dask must repeat a task, and make again the blocks that the worker held."""
    if tasks > after and process.poll() is None and any(client.processing([name]).values()):
        process.kill()


def compare(folder, stack, hub, others, n_rows, suffix):
    import polars as pl
    import s3fs
    from distributed import Client

    scale.FILE_ROWS = 50_000
    scale.simulate(folder, n_rows, suffix)
    minio = [os.environ.get("MINIO_SERVER", "minio"), "server", "--quiet", "-S", "certs", "store"]
    server = stack.enter_context(running([*minio, "--address", STORE], cwd=folder))
    scheduler = [*DASK, "scheduler", "--host", HUB, "--no-dashboard", *PRELOAD]
    stack.enter_context(apart(hub, folder, scheduler, AWS_SECRET_ACCESS_KEY="it needs none"))
    workers = {}
    for name in others:
        flags = f"--name {name} --nthreads 1 --no-nanny --no-dashboard"
        command = [*DASK, "worker", SCHEDULER, *flags.split(), *PRELOAD]
        workers[name] = stack.enter_context(apart(name, folder, command))
    while not is_serving():
        assert server.poll() is None
        time.sleep(0.1)
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir("bucket")
    store.put(str(folder / "data"), "bucket/data", recursive=True)
    client = stack.enter_context(Client(SCHEDULER, timeout=60))
    client.wait_for_workers(WORKERS, timeout=60)
    assert not any(client.run(os.path.exists, folder / "data").values())

    def run(place, name, flags="", in_fit=None, in_predict=None):
        data, model, out = (place + each for each in ("data", f"{name}.weakly", name))
        fit = f"fit {data} --rules rules.toml --features text -o {model} {flags}"
        predict = f"predict {model} {data} -o {out} {flags}"
        costs = measured(folder, client, fit, in_fit), measured(folder, client, predict, in_predict)
        if place:
            store.get(out, str(folder / name), recursive=True)
        return costs, pl.read_parquet(folder / name)

    on_cluster = f"--scheduler {SCHEDULER}"
    local, whole = run("", "disk"), run("s3://bucket/", "whole", on_cluster)
    kills = [
        partial(kill_at_work, client, name, workers[name], tasks / 2)
        for name, (_, tasks) in zip(others, whole[0], strict=False)
    ]
    runs = {
        "One process, disk": local,
        "One process, S3": run("s3://bucket/", "s3"),
        "3 workers, S3": whole,
        "The same, one killed in each step": run("s3://bucket/", "killed", on_cluster, *kills),
    }
    assert [each.poll() for each in workers.values()] == [-9, -9, None], (
        "no worker was caught at work"
    )
    assert list(runs.values())[-1][1].equals(whole[1]), "losing a worker changed the result"
    print(f"| {n_rows:,} rows | fit, s | predict, s | Largest difference in probability |")
    print("| --- | ---: | ---: | ---: |")
    for name, ((fit, predict), out) in runs.items():
        assert out["text"].equals(local[1]["text"])
        difference = (out["p_1"] - local[1]["p_1"]).abs().max()
        print(f"| {name} | {fit[0]:.1f} | {predict[0]:.1f} | {difference:.2g} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--namespaces", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.namespaces:
        hub, *others = options.namespaces
        with TemporaryDirectory() as folder, ExitStack() as stack:
            compare(Path(folder), stack, hub, others, options.rows, options.format)
        return
    kept = ("PATH", "PYTHONPATH", "MINIO_SERVER")  # so no proxy, and none of the user's credentials
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment |= dict.fromkeys(["MINIO_ROOT_USER", "AWS_ACCESS_KEY_ID"], "benchmark")
    environment |= dict.fromkeys(["MINIO_ROOT_PASSWORD", "AWS_SECRET_ACCESS_KEY"], token_hex())
    environment |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "WEAKLY_CACHE"], "off")
    environment |= dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    environment |= dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "1")
    environment |= {
        "AWS_ENDPOINT_URL": f"http://{STORE}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "DASK_LOGGING__DISTRIBUTED": "critical",
    }
    with network() as names:
        again = ["ip", "netns", "exec", names[0], sys.executable, *sys.argv, "--namespaces", *names]
        with subprocess.Popen(again, env=environment) as inside:
            sys.exit(inside.wait())


if __name__ == "__main__":
    main()
