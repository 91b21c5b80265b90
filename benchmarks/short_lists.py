"""Ranking from a short list: 15 to 60 known positives, in a table of which 2% are positive.

    python benchmarks/short_lists.py DATA [--draws 2]

The figure is average precision, in points: on the test rows, weighted to hold 2% positives, and on
the table's rows that are not known. The peer is scikit-learn's balanced extra trees, which learn
the known rows against all others. It keeps the leaf size with the best mean, which favours it.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from common import print_table
from peers import encoded
from protocols import sets
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import average_precision_score

RARE = 0.02
LENGTHS = 15, 30, 60
LEAVES = 2, 5, 10, 20


def short_list(task, n_known, seed):
    """The set with its positives thinned, of which `n_known`, or at most two thirds, are known."""
    random, truth = np.random.default_rng([n_known, seed]), task.train["label"].to_numpy()
    positives, others = random.permutation(np.flatnonzero(truth == 1)), np.flatnonzero(truth != 1)
    positives = positives[: round(len(others) * RARE / (1 - RARE))]
    kept = np.union1d(positives, others)
    known = np.isin(kept, positives[: min(n_known, len(positives) * 2 // 3)])
    return replace(task, train=task.train[kept]).knowing(positives=known)


def average_precisions(task, on_test, on_table):
    truth, unlisted = task.test["label"].to_numpy(), ~task.arguments["positives"]
    weight = np.where(truth, RARE / truth.mean(), (1 - RARE) / (1 - truth.mean()))
    hidden = task.train["label"].to_numpy()[unlisted]
    return (
        100 * average_precision_score(truth, on_test, sample_weight=weight),
        100 * average_precision_score(hidden, on_table[unlisted]),
    )


def ours(task):
    model = task.fit()
    on_test = model.predict_proba(task.test.select(task.features))[:, 1]
    return average_precisions(task, on_test, model.unlabeled_proba_)


def extra_trees(task):
    """At each leaf size. They draw no bootstrap samples, so "balanced_subsample" is the same."""
    X, X_test = encoded(task)
    for leaf in LEAVES:
        model = ExtraTreesClassifier(
            300, min_samples_leaf=leaf, class_weight="balanced", random_state=0
        ).fit(X, task.arguments["positives"])
        yield average_precisions(task, *(model.predict_proba(each)[:, 1] for each in (X_test, X)))


def compare(whole_sets, draws: int) -> None:
    kinds = list(product(LENGTHS, range(draws)))
    tasks = [[short_list(task, *kind) for kind in kinds] for task in whole_sets]
    own = np.array([[ours(task) for task in each] for each in tasks])  # sets × kinds × figures
    peer = np.array([[list(extra_trees(task)) for task in each] for each in tasks])
    best = peer.mean(axis=(0, 1, 3)).argmax()
    peer = peer[:, :, best]
    both = np.stack([own, peer], axis=-1).mean(axis=1).reshape(len(tasks), -1)
    rows = [[task.name, *row] for task, row in zip(whole_sets, both, strict=True)]
    print_table(["Set", "Test rows", "extra trees", "Table", "extra trees"], rows, mean=True)
    on_test, on_table = (own >= peer).sum(axis=(0, 1))
    print(
        f"Of {len(tasks) * len(kinds)} fits, we rank no worse in {on_test} on the test rows and in "
        f"{on_table} on the table. The peer has min_samples_leaf={LEAVES[best]}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds positives/")
    parser.add_argument("--draws", type=int, default=2, help="lists of each length")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    compare(list(sets(arguments.data, "positives")), arguments.draws)
