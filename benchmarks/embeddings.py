"""Texts embedded a second by all-MiniLM-L6-v2, against sentence-transformers on the same cores.

    python benchmarks/embeddings.py ../shared/data [--peer PYTHON] [--cpu-time]

`--peer` is a Python that has sentence-transformers, if this one does not. Both sides run the model
in full precision at their defaults, on the first texts of three topic sets, which all fit in one
window. Each loads its model and embeds a few other texts before the clock starts. weakly starts
from an empty cache, and its time includes filling that. `--cpu-time` is for a busy machine.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import print_table

from weakly.embeddings import load_embedder

ROWS = {"banking": 1500, "agnews": 500, "newsgroups": 250}
WARM_UP = ["A first text.", "And then a second, which is somewhat longer."]
PEER = """
import json, sys, time
from sentence_transformers import SentenceTransformer
clock, warm_up, sets = json.load(sys.stdin)
clock = getattr(time, clock)
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model.encode(warm_up)
for texts in sets:
    start = clock()
    vectors = model.encode(texts)
    print(json.dumps([clock() - start, vectors.tolist()]))
"""


def timed(embedder, texts, clock):
    start = clock()
    vectors = embedder(texts)
    return clock() - start, vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--cpu-time", action="store_true")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    sets = [
        pl.read_parquet(options.data / "topics" / name / "train.parquet")["text"][:n].to_list()
        for name, n in ROWS.items()
    ]
    request = json.dumps([clock.__name__, WARM_UP, sets]).encode()
    peer = subprocess.check_output([options.peer, "-c", PEER], input=request).splitlines()
    rows = []
    with TemporaryDirectory() as os.environ["WEAKLY_CACHE"]:
        embedder = load_embedder()
        embedder(WARM_UP)
        for name, texts, line in zip(ROWS, sets, peer, strict=True):
            theirs, expected = json.loads(line)
            ours, vectors = timed(embedder, texts, clock)
            cached, _ = timed(embedder, texts, clock)
            rates = [f"{len(texts) / seconds:,.0f}" for seconds in (theirs, ours, cached)]
            rows.append([name, *rates, theirs / ours, f"{np.abs(vectors - expected).max():.0e}"])
    header = ["Set", "sentence-transformers", "weakly", "From the cache", "Times as fast"]
    print_table([*header, "Largest difference"], rows)


if __name__ == "__main__":
    main()
