"""Does anything true ever make the classifier worse?

    python benchmarks/more_information.py DATA

Each step scores a fit on the test rows before and after something true is added to it.
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
from common import print_table
from protocols import end_tasks, sets, topic_tasks, votes_for_class_one


def some(mask, n):
    """A mask of `n` of these rows, drawn at random."""
    drawn = np.random.default_rng(0).choice(np.flatnonzero(mask), n, replace=False)
    return np.isin(np.arange(len(mask)), drawn)


def to_rules(task, model):
    truth, first = task.train["label"].to_numpy(), np.arange(len(task.train))
    top_two = np.sort(model.predict_proba(task.train.select(task.features)), axis=1)[:, -2:]
    doubtful = np.isin(first, np.argsort(np.diff(top_two)[:, 0])[:100])
    yield "Rules gain 10 random labels", task.knowing(y=task.labels(some(first >= 0, 10)))
    yield "Rules gain 100 random labels", task.knowing(y=task.labels())
    yield "Rules gain the 100 most doubtful labels", task.knowing(answers=task.labels(doubtful))
    yield "Rules gain the class balance", task.with_true_balance()
    if task.k == 2:
        for name, code in ("positives", 1), ("negatives", 0):
            known = some(truth == code, 50)
            yield f"Rules gain 50 known {name}", task.knowing(**{name: known})


def to_one_class(task, model):
    """The narrowest precise rule for the other class, and the balance then asked for."""
    cells, truth = task.matrix() == 0, task.train["label"].to_numpy()
    sizes = cells.sum(axis=0)
    usable = np.flatnonzero((sizes >= 15) & ((truth == 0) @ cells.astype(int) > 0.8 * sizes))
    if len(usable):
        narrow = np.where(cells[:, usable[sizes[usable].argmin()]], 0, -1)
        after = task.voting(np.column_stack([task.arguments["votes"].to_matrix(), narrow]))
        yield "Rules for one class gain a narrow one for the other", after
        yield "… and the class balance", after.with_true_balance()


def to_positives(task, model):
    truth, first = task.train["label"].to_numpy(), np.arange(len(task.train))
    negatives = some(truth == 0, 30)
    yield "Positives gain 30 known negatives", task.knowing(negatives=negatives)
    yield "Positives gain 100 random labels", task.knowing(y=task.labels(first < 100))
    yield "Positives gain their share", task.knowing({"prior": truth.mean()})


def starts(data):
    voted = end_tasks(data)["rules"]
    for task in voted + topic_tasks(data)["keywords"]:
        yield task, to_rules
    for task in (each for each in voted if each.k == 2):
        yield task.voting(votes_for_class_one(task)), to_one_class
    for task in sets(data, "positives"):
        yield task.knowing(positives=task.train["known_100"]), to_positives


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of benchmark data")
    warnings.simplefilter("ignore")
    gains = defaultdict(dict)
    for task, steps in starts(parser.parse_args().data):
        before = task.score(model := task.fit())
        for step, after in steps(task, model):
            gains[step][task.name] = after.score() - before
    rows = []
    for step, by_set in gains.items():
        found, worst = np.array(list(by_set.values())), min(by_set, key=by_set.get)
        rows.append([step, len(found), found.mean(), (found < -4).sum(), by_set[worst], worst])
    print_table(["Step", "Sets", "Mean gain", "Lose over 4", "Least gain", "On"], rows)


if __name__ == "__main__":
    main()
