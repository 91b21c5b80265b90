"""The label models beside their peers, on rules and on crowds.

    python benchmarks/labels.py DATA

Each model is fitted on all rows with no true label, and scored on the rows with a vote. The peers'
columns appear once peers.py has run.

The last two tables change one thing in `LabelModel` at a time: they remove a stage, or vary a
constant. "Left out" scores each set with the choice that is best on the other sets, less any twin.
A tie goes to the default. "Simulated" is the accuracy on independent rules for one class each, some
good and some no better than chance.
"""

import argparse
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import VoteTask, best_on_others, crowd_tasks, peer_scores, print_table, rule_tasks

import weakly as wk
from weakly.labels import constants
from weakly.labels.default.weighted_vote import WeightedVote

STAGES = {  # and the constants that turn each off, if any do
    "grouping rules that repeat each other": {"EXAMINED": 2},
    "the test of independence": {"LACK_OF_FIT_ALLOWED": -1},
    "EM for voters that fail the test": {"VOTER_WEIGHT": 0},
    "its shrinkage toward the weighted vote": {"VOTER_WEIGHT": 1},
    "a false rate for each class": {"CONFUSION_SHARE": 1e6},
    "measuring precision by conflicts": {"PRECISION_WEIGHT": 1},
    "discounting a class's usual votes": None,
    "the fading of that discount": {"CONFLICT_LIMIT": 1e9},
}
OTHER_VALUES = {
    "PRECISION": [0.8, 0.95],
    "PRECISION_WEIGHT": [0.1, 0.5],
    "PSEUDO_CONFLICTS": [1, 100],
    "CONFLICT_LIMIT": [1.5, 3],
    "TESTABLE_VOTES": [1, 100],
    "LACK_OF_FIT_ALLOWED": [0.02, 0.15],
    "VOTER_WEIGHT": [0.5, 0.85],
    "FEW_CLASSES": [0, 0.9],
    "PSEUDO_VOTES": [1, 4],
    "CONFUSION_VOTES": [0.4, 1.6],
    "CONFUSION_SHARE": [0, 0.3],
    "CORRELATED": [0.65, 0.85],
}


def simulated_task():
    random = np.random.default_rng(0)
    truth, label = random.integers(2, size=10_000), np.arange(8) % 2
    rate = np.where(truth[:, None] == label, 0.3, [0.01, 0.02, 0.05, 0.05, 0.1, 0.15, 0.3, 0.3])
    votes = wk.Votes.from_matrix(np.where(random.random(rate.shape) < rate, label, -1))
    return VoteTask("simulated", "accuracy", votes, np.where(votes.covered, truth, -1))


def ours(votes):
    return wk.LabelModel().fit(votes).predict_proba(votes)


def majority(votes):
    return wk.MajorityVote().fit(votes).predict_proba(votes)


def compare(rules, crowds):
    results = {task.name: (task.judge(ours), task.judge(majority)) for task in [*rules, *crowds]}
    for table, tasks, figure in [("labels", rules, 0), ("brier", rules, 1), ("crowds", crowds, 0)]:
        peers = peer_scores(table, "Snorkel", "crowd-kit", "hyperlm")
        rows = [
            [name, *(each[figure] for each in results[name]), *(p[name] for p in peers.values())]
            for name, *_ in tasks
        ]
        header = [table, "LabelModel", "majority", *peers]
        print_table(header, rows, digits=3 if figure else 2, mean=True)


def without_discount():
    real = WeightedVote.of

    def of(*arguments):
        vote = real(*arguments)
        return vote._replace(scorer=vote.scorer.shifted(-vote.scorer.intercept))

    return patch.object(WeightedVote, "of", of)


def leave_out(rules, crowds):
    tasks, n = [*rules, *crowds, simulated_task()], len(rules)
    baseline = np.array([task.judge(majority)[0] for task in rules])

    def judged(change):  # sets × (score, Brier score)
        with change:
            return np.array([task.judge(ours) for task in tasks])

    def figures(result):
        scores, briers = result[:n].T
        worst = (scores - baseline).min()
        return [scores.mean(), worst, f"{briers.mean():.3f}", result[n : n + len(crowds), 0].mean()]

    def left_out(results):
        results = np.array([default, *results])[:, :-1]
        best = best_on_others(results[..., 0], [task.name for task in tasks[:-1]])
        return figures(results[best, np.arange(len(best))])

    header, default = ["labels", "worst against majority", "brier", "crowds"], judged(nullcontext())
    removed = {
        stage: judged(patch.multiple(constants, **values) if values else without_discount())
        for stage, values in STAGES.items()
    }
    rows = [[name, *figures(r), r[-1, 0]] for name, r in ({"nothing": default} | removed).items()]
    print_table(["Stage removed", *header, "simulated"], rows, digits=2)

    varied = {
        name: [judged(patch.object(constants, name, value)) for value in values]
        for name, values in OTHER_VALUES.items()
    }
    rows = [
        [f"`{name}`: {getattr(constants, name)}, or {OTHER_VALUES[name]}", *left_out(results)]
        for name, results in varied.items()
    ]
    everything = [*removed.values(), *chain(*varied.values())]
    rows.append(["**any one stage or constant**", *left_out(everything)])
    print_table(["Chosen with each set left out", *header], rows, digits=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    options = parser.parse_args()
    rules, crowds = list(rule_tasks(options.data)), list(crowd_tasks(options.data))
    compare(rules, crowds)
    leave_out(rules, crowds)


if __name__ == "__main__":
    main()
