"""The time of small jobs, in which the cost of each column, rule or import counts.

    python benchmarks/latency.py DATA [--beside FOLDER] [--only wide|rules|command]

`--beside` names the `src` folder of another release, which then takes turns with this one:

    git archive COMMIT src | tar -x -C old
    pip install --no-deps --target old/src clevercsv chardet     # which only 0.1.0 needs
    python benchmarks/latency.py DATA --beside old/src

Times are the least of several runs. Each job has a process of its own.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import time
import warnings
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import print_table

import weakly as wk

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def least(work, repeats=5):
    seconds = []
    for turn in range(repeats):
        start = time.perf_counter()
        work(turn)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def wide(data, folder):
    """Columns of fractions, which a frame has ready and a CSV file does not."""
    random, found = np.random.default_rng(0), {}
    for width in 500, 5000:
        table = pl.DataFrame({f"c{i}": random.normal(size=400) for i in range(width)})
        y = (table["c0"] + table["c2"] + random.normal(size=400) > 0)[100:].to_numpy()
        model = wk.WeakClassifier(linear=True).fit(table[100:], y)
        (frame := table[:100]).write_csv(path := folder / "wide.csv")
        for name, X in ("frame", frame), ("CSV file", path):
            seconds = least(lambda _, m=model, X=X: m.predict(X), 5 if width < 1000 else 2)
            found[f"`predict` on a {name}, 100 rows × {width:,} columns"] = seconds
    return found


def rules(data, folder):
    """The sms set's messages, each with a serial number so that no vote can be remembered."""
    texts = pl.read_parquet(data / "rules/sms/train.parquet")["text"]
    repeated = texts.gather(np.arange(20_000) % len(texts)).to_frame()
    tables = [
        repeated.select(text=pl.format("{} n{}", "text", pl.int_range(20_000) + turn))
        for turn in range(5)
    ]
    sms = pl.read_csv(data / "rules/sms/patterns.csv").select("label", "pattern").to_dicts()
    words = texts.str.extract_all("[a-z]{4,}").explode().drop_nulls().value_counts()
    words = words.sort("count", "text", descending=True)["text"].to_list()
    shapes = r"\b{}\b.*\b{}\b", r"(?i)({}|{})\w*\s\d+", r"( |^)({}|{})[^\w]", "{}[^.]*{}"
    sets = {
        "73 patterns": sms,
        "730 patterns: those, each with ten endings": [
            each | {"pattern": f"{each['pattern']}(?:#{i})?"} for i, each in product(range(10), sms)
        ],
        "730 patterns, each with two words of its own": [
            {"label": i % 2, "pattern": shapes[i % 4].format(*words[2 * i : 2 * i + 2])}
            for i in range(730)
        ],
        "3,000 conditions": [
            {"label": i % 2, "when": f"c{i % 20} > {i / 1000} AND c{i % 7} < 0"}
            for i in range(3000)
        ],
    }
    numbers = np.random.default_rng(0).normal(size=(5, 20_000, 20))
    numbers = [pl.DataFrame(each, [f"c{i}" for i in range(20)]) for each in numbers]
    found = {}
    for name, definitions in sets.items():
        named = [each | {"name": f"r{i}"} for i, each in enumerate(definitions)]
        X = numbers if "when" in named[0] else tables
        made = wk.Rules(named, [0, 1], column="text")
        n_votes = (made.apply(X[0][1:]).to_matrix() >= 0).sum()  # equal in releases that agree
        found[f"{name} ({n_votes:,} votes)"] = least(lambda turn, r=made, X=X: r.apply(X[turn]))
    return found


def command(data, folder):
    def run(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)

    compileall.compile_dir(Path(wk.__file__).parent, quiet=1)  # as an installer does
    table, rules = EXAMPLES / "breast_cancer.csv", EXAMPLES / "breast_cancer.toml"
    run("-m", "weakly", "fit", table, "--rules", rules, "-o", "model")
    return {
        "`weakly predict` on the breast cancer example": least(
            lambda turn: run("-m", "weakly", "predict", "model", table, "-o", f"{turn}.csv")
        ),
        "Python, only importing `sklearn.base`": least(lambda _: run("-c", "import sklearn.base")),
    }


def main():
    jobs = {each.__name__: each for each in (wide, rules, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--beside", type=Path, help="the `src` folder of another release")
    parser.add_argument("--only", choices=jobs)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        warnings.simplefilter("ignore")
        with TemporaryDirectory() as folder:
            return print(json.dumps(jobs[options.only](options.data, Path(folder))))
    releases = {"Seconds": os.environ}
    if options.beside:
        releases["The other release"] = os.environ | {"PYTHONPATH": str(options.beside.resolve())}
    rows = []
    for job in [options.only] if options.only else jobs:
        child = [sys.executable, __file__, options.data, "--only", job, "--child"]
        found = [json.loads(subprocess.check_output(child, env=e)) for e in releases.values()]
        rows += [[name, *(each.get(name, "differs") for each in found)] for name in found[0]]
    print_table(["Work", *releases], rows, digits=3)


if __name__ == "__main__":
    main()
