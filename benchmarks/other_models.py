"""Whether the defaults for cosines suit other embedding models.

    python benchmarks/other_models.py DATA [MODEL ...]

A model's spread is the range of its cosines, from unrelated texts up to 1, as a part of the default
model's. It scales `similar_to`'s default and the descriptions' logits. Each is measured with it,
and with the default model's constants. Each figure is a mean over the topics sets, cut to 1,000
training and 500 test rows. A rule has its class's description as its example, and the figures are
the shares of its own class and of other rows on which it votes. Macro F1 is as in similar_to.py.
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

MODELS = ["all-MiniLM-L6-v2", "intfloat/e5-small-v2"]


def scores(task, embedder):
    described = task.knowing({"rules": task.rules(False, True), "embeddings": embedder})
    shares = []
    for code, texts in task.rules(False, True).descriptions.items():
        rule = {"name": "similar", "label": code, "similar_to": texts}
        rules = wk.Rules([rule], range(task.k), column="text").using(embedder)
        voted, is_own = rules.apply(task.train).covered, task.train["label"].to_numpy() == code
        if is_own.any():
            shares.append([voted[is_own].mean(), voted[~is_own].mean()])
    return *100 * np.mean(shares, axis=0), *measure(task, embedder, [None]), described.score()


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
        unscaled = [replace(embedder, follows_settings=False)] * (embedder.spread < 1)
        for each in (*unscaled, embedder):
            means = np.mean([scores(task, each) for task in tasks], axis=0)
            rows.append([name, f"{each.spread:.2f}", *means])
    print_table(
        ["Model", "Spread", "Votes on its class", "On others", "F1", "F1 from descriptions"], rows
    )


if __name__ == "__main__":
    main()
