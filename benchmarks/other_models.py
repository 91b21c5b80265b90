"""Whether the defaults for cosines suit other embedding models.

    python benchmarks/other_models.py DATA [MODEL ...]

A model's spread is the range of its cosines, from unrelated texts up to 1, as a part of the default
model's. It scales `similar_to`'s default and the descriptions' logits. Each is measured with it,
and with the default model's constants. The figures are macro F1, as a mean over the topics sets,
each cut to 1,000 training and 500 test rows. `similar_to` is scored as in similar_to.py.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import print_table
from protocols import sets
from similar_to import measure

import weakly as wk
from weakly.embeddings import load_embedder

MODELS = ["intfloat/e5-small-v2"]


def scores(task, embedder):
    described = task.knowing({"rules": task.rules(False, True), "embeddings": embedder})
    return *measure(task, embedder, [None]), described.score()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("models", nargs="*", default=MODELS, help="names or folders")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    tasks = [
        replace(t, train=t.train[:1000], test=t.test[:500]) for t in sets(arguments.data, "topics")
    ]
    rows = []
    for name in arguments.models:
        embedder = load_embedder(name)
        for each in (replace(embedder, follows_settings=False), embedder):  # the first has spread 1
            means = np.mean([scores(task, each) for task in tasks], axis=0)
            rows.append([name, f"{each.spread:.2f}", *means])
    print_table(["Model", "Spread", "`similar_to`", "Descriptions"], rows)


if __name__ == "__main__":
    main()
