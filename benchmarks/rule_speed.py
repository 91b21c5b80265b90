"""How fast rules are applied, beside Snorkel, and how that grows.

    python benchmarks/rule_speed.py DATA [--no-peers]

The rules are the sms set's patterns. The rows are its messages, each with its own serial number.
"""

import argparse
import re
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table

import weakly as wk
from weakly.rules.memory import remembered


def messages(data, n_rows):
    texts = pl.read_parquet(data / "rules/sms/train.parquet")["text"]
    repeated = texts.gather(np.arange(n_rows) % len(texts)).to_frame()
    return repeated.select(text=pl.format("{} n{}", "text", pl.int_range(n_rows)))


def timed(work, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def ours(patterns, table):
    rules = wk.Rules(patterns, column="text")

    def afresh():
        remembered.clear()
        return rules.apply(table)

    return timed(afresh, 5)


def snorkel(patterns, table):
    from snorkel.labeling import LabelingFunction, PandasLFApplier

    def vote(row, search, label):
        return label if search(row.text) else -1

    functions = [
        LabelingFunction(
            p["name"], vote, {"search": re.compile(p["pattern"]).search, "label": p["label"]}
        )
        for p in patterns
    ]
    frame = table.to_pandas()
    seconds, matrix = timed(lambda: PandasLFApplier(functions).apply(frame, progress_bar=False), 1)
    as_they_are = wk.Rules(functions, [0, 1]).apply(table.head(500))
    assert np.array_equal(as_they_are.to_matrix(), matrix[:500])
    return seconds, matrix


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--no-peers", action="store_true", help="leave Snorkel out")
    options = parser.parse_args()
    patterns = pl.read_csv(options.data / "rules/sms/patterns.csv").to_dicts()
    table = messages(options.data, 20_000)
    base, votes = ours(patterns, table)
    # Each copy ends in its own optional suffix, so no two patterns are the same.
    tenfold = [
        p | {"name": f"{p['name']}_{i}", "pattern": f"{p['pattern']}(?:#{i})?"}
        for i in range(10)
        for p in patterns
    ]
    results = {
        "73 patterns, 20,000 rows": base,
        "Ten times the rows": ours(patterns, messages(options.data, 200_000))[0],
        "Ten times the patterns": ours(tenfold, table)[0],
    }
    if not options.no_peers:
        results["Snorkel, identical votes"], matrix = snorkel(patterns, table)
        assert np.array_equal(votes.to_matrix(), matrix)
    rows = [[name, f"{seconds:.3f}", seconds / base] for name, seconds in results.items()]
    print_table(["Applying rules", "Seconds", "Against the first"], rows)


if __name__ == "__main__":
    main()
