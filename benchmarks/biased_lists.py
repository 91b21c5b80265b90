"""Lists of positives whose chance of being known depends on a column.

    python benchmarks/biased_lists.py DATA [--draws 3]

The column is each set's most telling one, by its AUC, of the numbers with over ten values. A
positive is "high" if it lies above the positives' median there. The last two lists depend on a
random column of three regions. F1 and the true recall are measured on the test rows.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table
from protocols import sets
from sklearn.metrics import recall_score, roc_auc_score

LISTS = {  # a positive's chance of being known, where it is marked and where it is not
    "0.5 if high, else 0.1": ("high", 0.5, 0.1),
    "0.3 for all": ("high", 0.3, 0.3),
    "0.1 if high, else 0.5": ("high", 0.1, 0.5),
    "0.04 in one region, else 0.4": ("region", 0.04, 0.4),
    "0 in one region, else 0.4": ("region", 0.0, 0.4),
}


def most_telling(task):
    numbers = task.train.select(task.features).select(pl.selectors.numeric())
    aucs = {
        each.name: abs(roc_auc_score(task.train["label"], each.fill_null(each.median())) - 0.5)
        for each in numbers
        if each.n_unique() > 10
    }
    return max(aucs, key=aucs.get, default=None)


def listed(task, seed, kind, if_marked, if_not):
    """The task with such a list, and the column on which it depends."""
    random, positive = np.random.default_rng(seed), task.train["label"].to_numpy() == 1
    luck, column = random.random(len(positive)), most_telling(task)
    marked = task.train[column] > task.train[column].filter(positive).median()
    if kind == "region":
        train, test = (
            each.with_columns(region=random.choice(["north", "south", "west"], len(each)))
            for each in (task.train, task.test)
        )
        task, column = replace(task, train=train, test=test), "region"
        marked = train["region"] == "west"
    return task.knowing(positives=positive & (luck < np.where(marked, if_marked, if_not))), column


def measured(task):
    model, share = task.fit(), task.train["label"].mean()
    recall = recall_score(task.test["label"], model.predict(task.test.select(task.features)))
    low, high = model.prior_interval_
    errors = abs(model.prior_ - share), abs(model.estimates_["recall"] - recall)
    return [task.score(model), 100 * errors[0], 100 * (low <= share <= high), 100 * errors[1]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds positives/")
    parser.add_argument("--draws", type=int, default=3, help="of each list")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tasks = [task for task in sets(arguments.data, "positives") if most_telling(task)]
    print(", ".join(f"{task.name}: {most_telling(task)}" for task in tasks), end="\n\n")
    rows = []
    for name, chances in LISTS.items():
        lists = [listed(task, seed, *chances) for task in tasks for seed in range(arguments.draws)]
        plain = np.mean([measured(task) for task, _ in lists], axis=0)
        told = np.mean([measured(task.knowing({"listed_by": [by]})) for task, by in lists], axis=0)
        rows.append([name, *(f"{a:.1f} → {b:.1f}" for a, b in zip(plain, told, strict=True))])
    figures = ["F1", "Error in the share", "Its interval covers, %", "Error in the recall"]
    print_table(["Chance of being known", *figures], rows)
