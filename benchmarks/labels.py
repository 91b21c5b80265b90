"""The label models beside their peers, on rules and on crowds.

    python benchmarks/labels.py DATA [--no-peers]
    python benchmarks/labels.py DATA --leave-out

Snorkel and crowd-kit run here. hyperlm's figures are read from DATA/peers.json.
`--leave-out` checks LabelModel's constants: each set is scored with values chosen on the others.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from common import brier, print_table, rules_sets, score

import weakly as wk

CANDIDATES = {
    "tally.PRECISION": [0.8, 0.85, 0.9, 0.95],
    "tally.PRECISION_SHARE": [0.1, 0.2, 0.3, 0.5],
    "dependence.PRESUMED": [0.65, 0.7, 0.75, 0.8, 0.85],
    "trust.MISFIT_ALLOWED": [0.01, 0.03, 0.1],
    "trust.ANCHOR": [0.5, 0.75, 1.0],
    "pairs.RARELY": [0.0, 0.1, 0.2],
    "independent.PRIOR_VOTES": [1.0, 2.0, 4.0],
    "independent.CONFUSION_VOTES": [0.4, 0.8, 1.6],
    "independent.CONFUSION_SHARE": [0.0, 0.1, 0.3],
}


class Task(NamedTuple):
    name: str
    metric: str
    votes: wk.Votes
    truth: np.ndarray  # −1 on rows that are not scored

    def judge(self, labeller):
        """The score and the Brier score."""
        scored = self.truth >= 0
        truth, proba = self.truth[scored], labeller(self.votes)[scored]
        return score(self.metric, truth, proba), brier(truth, proba)


def rule_tasks(data):
    for found in rules_sets(data):
        votes = found.votes
        yield Task(found.name, found.metric, votes, np.where(votes.covered, found.truth, -1))


def crowd_tasks(data):
    for folder in sorted((data / "crowds").iterdir()):
        votes = wk.Votes.from_long(pl.read_parquet(folder / "votes.parquet"), voter="worker")
        truth = dict(pl.read_parquet(folder / "truth.parquet").iter_rows())
        yield Task(
            folder.name, "accuracy", votes, np.array([truth.get(i, -1) for i in votes.items])
        )


def ours(votes):
    return wk.LabelModel().fit(votes).predict_proba(votes)


def majority(votes):
    return wk.MajorityVote().fit(votes).predict_proba(votes)


def snorkel(votes):
    from snorkel.labeling.model import LabelModel

    model, matrix = LabelModel(cardinality=len(votes.classes), verbose=False), votes.to_matrix()
    model.fit(matrix, seed=0, progress_bar=False)
    return model.predict_proba(matrix)


def crowd_kit(votes):
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    matrix = votes.to_matrix()
    rows, rules = np.nonzero(matrix >= 0)
    long = pd.DataFrame({"task": rows, "worker": rules, "label": matrix[rows, rules]})
    proba = DawidSkene(n_iter=100).fit_predict_proba(long)
    return proba.reindex(index=range(len(votes)), columns=votes.classes).fillna(0).to_numpy()


def compare(data, rules, crowds, labellers):
    published = json.loads((data / "peers.json").read_text())
    results = {
        task.name: [task.judge(labeller) for labeller in labellers.values()]
        for task in [*rules, *crowds]
    }
    for table, tasks, figure in [("labels", rules, 0), ("brier", rules, 1), ("crowds", crowds, 0)]:
        rows = [
            [name, *(result[figure] for result in results[name]), published[table][name]["hyperlm"]]
            for name, *_ in tasks
        ]
        print_table([table, *labellers, "hyperlm"], rows, digits=3 if figure else 2, mean=True)


def leave_out(rules, crowds):
    """Vary one constant at a time, and score each set with the value that is best on the rest."""
    tasks, n = [*rules, *crowds], len(rules)
    rows, everything = [], []

    def held_out(results):  # settings × sets × (score, Brier score)
        scores = results[..., 0]
        best = (scores.sum(axis=1, keepdims=True) - scores).argmax(axis=0)
        kept = results[best, np.arange(len(tasks))]
        return [kept[:n, 0].mean(), f"{kept[:n, 1].mean():.3f}", kept[n:, 0].mean()]

    for name, values in CANDIDATES.items():
        results = []
        for value in values:
            with patch(f"weakly.labels.{name}", value):
                results.append([task.judge(ours) for task in tasks])
        everything += results
        means = np.array(results)[:, :n, 0].mean(axis=1)
        spread = f"{means.min():.2f} to {means.max():.2f}"
        rows.append([f"`{name}`", str(values), spread, *held_out(np.array(results))])
    rows.append(["any one of these", "", "", *held_out(np.array(everything))])
    header = ["Constant", "Values", "labels, over the values", "labels, held out"]
    print_table([*header, "brier, held out", "crowds, held out"], rows, digits=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--no-peers", action="store_true", help="leave Snorkel and crowd-kit out")
    parser.add_argument("--leave-out", action="store_true", help="check the constants instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)  # crowd-kit's, about pandas
    rules, crowds = list(rule_tasks(options.data)), list(crowd_tasks(options.data))
    if options.leave_out:
        return leave_out(rules, crowds)
    peers = {} if options.no_peers else {"Snorkel": snorkel, "crowd-kit": crowd_kit}
    compare(options.data, rules, crowds, {"LabelModel": ours, "majority": majority} | peers)


if __name__ == "__main__":
    main()
