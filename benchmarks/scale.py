"""Time and peak memory of the command on tables of text that need not fit in memory.

    python benchmarks/scale.py [--rows 1000000 10000000] [--format parquet] [--positives]

The rows are simulated and all differ: twelve words from 200,000, of which three lean to the row's
class. Twenty keyword rules cover about half of them. `--scheduler` runs it on a cluster.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

FILE_ROWS, WORDS, LEANING = 1_000_000, 200_000, 500


def simulate(folder, n_rows, suffix):
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    words = pl.Series(["".join(w) for w in random.choice(list("etaoinshrdlucmfw"), (WORDS, 6))])
    (folder / "data").mkdir()
    for start in range(0, n_rows, FILE_ROWS):
        n = min(FILE_ROWS, n_rows - start)
        truth = random.random(n) < 0.3
        lean = truth ^ (random.random((3, n)) < 0.1)
        leaning = lean * LEANING + (LEANING * random.random((3, n)) ** 2.5).astype(int)
        common = 2 * LEANING + ((WORDS - 2 * LEANING) ** random.random((9, n))).astype(int) - 1
        text = pl.concat_str([words.gather(each) for each in (*leaning, *common)], separator=" ")
        known = truth & (random.random(n) < 0.1)
        frame = pl.select(text=text, truth=pl.Series(truth * 1), known=pl.Series(known))
        getattr(frame, f"write_{suffix}")(folder / f"data/{start:012d}.{suffix}")
    rules = [
        f'[[rule]]\nname = "{c}_{i}"\nlabel = {c}\nkeywords = ["{words[c * LEANING + i]}"]'
        for c in (0, 1)
        for i in range(10)
    ]
    (folder / "rules.toml").write_text('column = "text"\n' + "\n".join(rules))


def accuracy(folder):
    import polars as pl

    right = pl.col("predicted") == pl.col("truth").cast(int)
    print(pl.scan_parquet(folder / "out").select(100 * right.mean()).collect().item())


def measured(folder, *arguments):
    """Seconds and peak megabytes. This process stays small, as a child's peak starts from it."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "weakly", *arguments]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 977)


def apart(call):
    script = f"from pathlib import PosixPath; from scale import *; {call}"
    here = Path(__file__).parent
    return subprocess.run(
        [sys.executable, "-c", script], cwd=here, stdout=subprocess.PIPE, check=True
    ).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--positives", action="store_true", help="learn from known positives")
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    options = parser.parse_args()
    source = ["--known", "known"] if options.positives else ["--rules", "rules.toml"]
    cluster = ["--scheduler", options.scheduler] if options.scheduler else []
    print("| Rows | fit, s | fit, peak MB | predict, s | predict, peak MB | Accuracy |")
    print("| ---: | ---: | ---: | ---: | ---: | ---: |")
    for n_rows in options.rows:
        with TemporaryDirectory() as name:
            folder = Path(name)
            apart(f"simulate({folder!r}, {n_rows}, {options.format!r})")
            fit = measured(
                folder, "fit", "data", *source, "--features", "text", "-o", "model", *cluster
            )
            predict = measured(folder, "predict", "model", "data", "-o", "out", *cluster)
            figures = " | ".join(f"{each:,.0f}" for each in (n_rows, *fit, *predict))
            print(f"| {figures} | {float(apart(f'accuracy({folder!r})')):.1f} |", flush=True)


if __name__ == "__main__":
    main()
