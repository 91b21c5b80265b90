"""The whole classifier, from each mix of rules, known positives and true labels.

    python benchmarks/end.py DATA [--no-peers]
    python benchmarks/end.py DATA --leave-out

Peers' labels go into logistic regression on TF-IDF, or on scaled and one-hot columns.
hyperlm's figures, and those from true labels alone, are read from DATA/peers.json.
`--leave-out` checks the constants: each set is scored with the values that suit the others best.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import labels
import numpy as np
import polars as pl
from common import print_table, rules_sets, score_labels
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import weakly as wk
from weakly.training import student, teacher

ALTERNATIVES = [
    (teacher, "DRAFT_C", (0.5, 5)),
    (student, "FINAL_C", (1, 10)),
    (teacher, "FINAL_POWER", (1.5, 6)),
    (teacher, "VOTES_POWER", (0.5, 2)),
]


def sources(task):
    """Each protocol's arguments to `fit`."""
    gold = task.train.select(pl.when("gold_100").then("label")).to_series()
    found = {"rules": {"votes": task.votes}, "+ 100 labels": {"votes": task.votes, "y": gold}}
    if task.n_classes == 2:
        ones = np.where(task.matrix == 1, 1, -1)
        found["+ 50 positives"] = {"votes": task.votes, "positives": task.train["known_50"]}
        found["class 1's votes only"] = {"votes": wk.Votes.from_matrix(ones[:, ones.max(0) == 1])}
    return found


def judged(task, predicted):
    return score_labels(task.metric, task.test["label"].to_numpy(), predicted, task.n_classes)


def ours(task, arguments):
    start = time.perf_counter()
    model = wk.WeakClassifier().fit(task.train[task.features], **arguments)
    seconds = time.perf_counter() - start
    return judged(task, model.predict(task.test[task.features])), seconds


def peer(task, labeller):
    train, votes = task.train[task.features], task.votes
    texts = [name for name in task.features if train[name].dtype == pl.String]
    if texts == ["text"]:
        encoders = [(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), "text")]
    else:
        numbers = [name for name in task.features if name not in texts]
        encoders = [(StandardScaler(), numbers), (OneHotEncoder(handle_unknown="ignore"), texts)]
    encoder = make_column_transformer(*encoders).fit(train)
    soft = labeller(votes)[votes.covered]
    model = wk.SoftLogisticRegression(C=10, tol=1e-4)
    model.fit(encoder.transform(train)[votes.covered], soft / soft.sum(axis=1, keepdims=True))
    return judged(task, model.predict(encoder.transform(task.test[task.features])))


def compare(data, tasks, peers):
    published = json.loads((data / "peers.json").read_text())["end"]
    results = {t.name: {name: ours(t, given) for name, given in sources(t).items()} for t in tasks}
    rows = [
        [
            task.name,
            *(results[task.name][name][0] for name in ("rules", "+ 100 labels")),
            *(peer(task, labeller) for labeller in peers.values()),
            *(published[task.name][name] for name in ("hyperlm", "100_labels", "all_labels")),
        ]
        for task in tasks
    ]
    header = ["weakly", "+ 100 labels", *peers, "hyperlm", "100 labels alone", "all labels"]
    print_table(["end", *header], rows, mean=True)
    names = ["rules", "+ 50 positives", "class 1's votes only"]
    binary = {name: found for name, found in results.items() if names[1] in found}
    rows = [[name, *(found[each][0] for each in names)] for name, found in binary.items()]
    print_table(["end, two classes", *names], rows, mean=True)
    slowest = max(seconds for found in results.values() for _, seconds in found.values())
    print(f"The slowest fit took {slowest:.1f} s.")


def leave_out(tasks):
    def scores():
        return [ours(task, {"votes": task.votes})[0] for task in tasks]

    results = {"default": scores()}
    for module, name, values in ALTERNATIVES:
        for value in values:
            with patch.object(module, name, value):
                results[f"{name} = {value}"] = scores()
    table = np.array(list(results.values()))
    held_out = table[(table.sum(axis=1, keepdims=True) - table).argmax(axis=0), range(len(tasks))]
    rows = [[name, float(np.mean(found))] for name, found in results.items()]
    print_table(["Setting", "Mean"], [*rows, ["chosen on the other sets", float(held_out.mean())]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--no-peers", action="store_true", help="leave Snorkel and crowd-kit out")
    parser.add_argument("--leave-out", action="store_true", help="check the constants")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tasks = [task for task in rules_sets(options.data) if task.test is not None]
    peers = {"majority": labels.majority}
    if not options.no_peers:
        peers |= {"Snorkel": labels.snorkel, "crowd-kit": labels.crowd_kit}
    leave_out(tasks) if options.leave_out else compare(options.data, tasks, peers)


if __name__ == "__main__":
    main()
