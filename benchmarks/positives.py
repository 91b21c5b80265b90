"""Learning from positives alone.

    python benchmarks/positives.py DATA [--runs 100]

The peers' columns appear once peers.py has run. Estimates are those that the fit reports, and
true figures are measured on the test rows. Each is a mean over three draws of known positives.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from common import peer_scores, print_table
from protocols import positive_tasks
from sklearn.metrics import precision_score, recall_score

import weakly as wk

PEERS = "pulearn bagging", "pulearn Elkan–Noto", "Lee–Liu", "all labels"


def measured(task, draw, peers):
    model, truth = task.fit(), task.test["label"]
    called, share = model.predict(task.test.select(task.features)), task.train["label"].mean()
    low, high = model.prior_interval_
    return [
        task.score(model),
        *(found[f"{task.name}/{draw}"] for found in peers.values()),
        100 * abs(model.prior_ - share),
        100 * (low <= share <= high),
        100 * model.estimates_["recall"],
        100 * recall_score(truth, called),
        100 * model.estimates_["precision"],
        100 * precision_score(truth, called),
    ]


def real_tasks(data: Path) -> None:
    peers, draws = peer_scores("positives", *PEERS), positive_tasks(data)
    figures = [[measured(t, draw, peers) for t in draws[draw]] for draw in draws]
    names = [task.name for task in draws["known_100"]]
    header = ["Set", "F1", *peers, "Error in the share", "Interval covers, %"]
    header += ["Recall, estimated", "true", "Precision, estimated", "true"]
    rows = [[name, *row] for name, row in zip(names, np.mean(figures, axis=0), strict=True)]
    print_table(header, rows, mean=True)


def simulated(n_known: int, seed: int, n_rows: int = 5000):
    """Rows, known flags and the true share, which is drawn between 0.15 and 0.5.

    The classes are Gaussians in five dimensions, 2.5 to 4 standard deviations apart. They overlap,
    but the far side of the positives is nearly pure, so the share is identifiable.
    """
    random = np.random.default_rng([n_known, seed])
    positive = random.random(n_rows) < random.uniform(0.15, 0.5)
    X = random.normal(size=(n_rows, 5)) + positive[:, None] * random.uniform(2.5, 4) / np.sqrt(5)
    listed = random.choice(np.flatnonzero(positive), n_known, replace=False)
    return X, np.isin(np.arange(n_rows), listed), positive.mean()


def coverage(runs: int) -> None:
    rows = []
    for n_known in 50, 500:
        results = []
        for seed in range(runs):
            X, known, share = simulated(n_known, seed)
            model = wk.PUClassifier().fit(X, known)
            low, high = model.prior_interval_
            results.append([low <= share <= high, high - low, abs(model.prior_ - share)])
        rows.append([n_known, runs, *np.mean(results, axis=0)])
    print_table(["known positives", "runs", "covered", "mean width", "mean error"], rows, digits=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds positives/")
    parser.add_argument("--runs", type=int, default=100, help="simulations of each size; 0: none")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    real_tasks(arguments.data)
    if arguments.runs:
        coverage(arguments.runs)
