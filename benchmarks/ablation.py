"""Does each stage and constant of the classifier pay, on sets that had no say in choosing it?

    python benchmarks/ablation.py DATA [--only TABLE]

Each row removes one stage or changes one constant. For the last row, each set is scored under the
row that suits the other sets best, less any twin. The design itself was made with all sets in view.
"""

import argparse
import warnings
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import best_on_others, print_table
from more_information import some
from protocols import end_tasks, positive_tasks, topic_tasks

from weakly.base import constants
from weakly.positives import blend, members
from weakly.training.stages import centroids, propagation


def changed(**values):
    return {
        f"{name} = {value}": patch.object(constants, name, value)
        for name, tried in values.items()
        for value in tried
    }


def without_member(member):
    def kept(*arguments):
        return [each for each in members.members_for(*arguments) if each[0] is not member]

    return patch.object(blend, "members_for", kept)


def no_scores(*arguments):
    return centroids.centroid_scores(*arguments).times(0)


def with_negatives(tasks):
    for task in (each for each in tasks if each.k == 2):
        yield task.knowing(negatives=some(task.train["label"].to_numpy() == 0, 50))


def tables(data):
    end, topics = end_tasks(data), topic_tasks(data)
    of_votes = {
        "no centroids": patch.object(propagation, "centroid_scores", no_scores),
        **changed(ROUNDS=[1, 8], VARIANCE_FLOOR=[1], PSEUDO_COUNT=[1], DECISION_POWER=[0, 0.5]),
    }
    of_descriptions = changed(
        ROUNDS=[1], DESCRIPTION_TEMPERATURE=[0.12], SHARE_POWER=[1, 2], KEYWORD_WEIGHT=[0]
    )
    of_labels = changed(SPREADS=[(), (4,)], SCALE_SD=[0], DECISION_POWER=[0])
    beside_rules = changed(EARLIER_ROWS=[0], SLOPE_SD=[10])
    of_lists = {"no trees": without_member(members.trees)}
    of_lists |= {"no extra trees": without_member(members.forest), **changed(AUC_NOISE=[0.5])}
    return {
        "rules": (end["rules"], of_votes),
        "one class's votes": (end["class 1's votes only"], changed(DECISION_POWER=[0])),
        "keywords": (topics["keywords"], of_votes),
        "descriptions": (topics["both"], of_descriptions),
        "labels": (end["+ 100 labels"], of_labels),
        "rules and positives": (end["+ 50 positives"], beside_rules),
        "rules and negatives": (
            list(with_negatives(end["rules"] + topics["keywords"])),
            beside_rules,
        ),
        "positives": (positive_tasks(data)["known_20pct"], of_lists),
    }


def ablate(title, tasks, changes):
    results = {}
    for name, change in {"default": nullcontext(), **changes}.items():
        with change:
            results[name] = [task.score() for task in tasks]
    scores = np.array(list(results.values()))
    best = best_on_others(scores, [task.name for task in tasks])
    results["chosen on the other sets"] = scores[best, range(len(tasks))]
    print_table([title, "Mean"], [[name, np.mean(found)] for name, found in results.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of benchmark data")
    parser.add_argument("--only", help="the title of one table")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for title, (tasks, changes) in tables(options.data).items():
        if options.only in (None, title):
            ablate(title, tasks, changes)
