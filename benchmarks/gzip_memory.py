"""Peak memory of `weakly predict` as a gzip file grows.

    python benchmarks/gzip_memory.py [--megabytes 100 1000] [--formats csv jsonl]

The sizes are unpacked. Each row is a ticket of the example, with an id and a quoted note of several
lines that brings it to about 1 kB. The model reads the ticket, and every column is written again.
Each run is a process of its own, whose processor time and peak resident memory are given.
"""

import argparse
import gzip
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
NOTE = 'Hello,\nthe customer called again, and said "thank you".\n' * 16


def simulate(path, megabytes, suffix):
    import polars as pl

    rows = pl.read_csv(EXAMPLES / "tickets.csv").with_columns(note=pl.lit(NOTE))
    text = (rows.write_csv() if suffix == "csv" else rows.write_ndjson()).encode()
    header = text[: text.index(b"\n") + 1] if suffix == "csv" else b""
    copies = round(megabytes * 1e6 / len(text))
    # gzip files that are joined unpack as one.
    Path(path).write_bytes(gzip.compress(header) + gzip.compress(text[len(header) :]) * copies)
    print(copies * rows.height)


def measured(*arguments):
    """Processor seconds and peak megabytes. This process stays small: a child starts from it."""
    command = [sys.executable, "-m", "weakly", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 977)
    return usage.ru_utime + usage.ru_stime, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--formats", nargs="+", choices=["csv", "jsonl"], default=["csv", "jsonl"])
    options = parser.parse_args()
    print("| Format | Unpacked, MB | Rows | CPU, s | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with TemporaryDirectory() as folder:
        model, data, output = (f"{folder}/{name}" for name in ("model", "in.gz", "out.parquet"))
        measured("fit", EXAMPLES / "tickets.csv", "--rules", EXAMPLES / "tickets.toml", "-o", model)
        for suffix in options.formats:
            for size in options.megabytes:
                script = f"from gzip_memory import *; simulate({data!r}, {size}, {suffix!r})"
                here = Path(__file__).parent
                n_rows = int(subprocess.check_output([sys.executable, "-c", script], cwd=here))
                figures = size, n_rows, *measured("predict", model, data, "-o", output)
                print(f"| {suffix}.gz |", " | ".join(f"{x:,.0f}" for x in figures), "|", flush=True)


if __name__ == "__main__":
    main()
