"""Several labels a row: the mean of micro and macro F1 on test, and the time of a fit.

    python benchmarks/multilabel.py DATA [--times | --ablation]

Each class has its description and one rule of its keywords. "100 labels" are the rows of
`gold_100`. "A third of the tags" keeps each true tag with that chance, as known positives.

Beside the sets of DATA/multilabel there are two made-up kinds. A "joined" set has 2,000 rows of one
to three texts of a topic set. A "1 in 5" set keeps only every fifth class of another, so that many
rows have none.

--times gives the least of three fits from descriptions and keywords, with the embeddings cached.
The single-label fit has the same rules, and with labels each row's first.

--ablation changes one constant at a time, with no labels. "Left out" scores each set with the value
that is best on the sets of other texts.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from common import best_on_others, print_table
from sklearn.metrics import f1_score

import weakly as wk
from weakly.base import constants

JOINED = "agnews", "assistant", "emotion", "newsgroups", "stackoverflow"
CHANGES = [  # with descriptions or not, a constant, and its other values
    (True, "RIVAL_REACH", (2.0, 100.0)),
    (True, "RIVAL_SHARPNESS", (0.0, 1.0)),
    (True, "CENTROID_SLOPE", (1.5, 2.5)),
    (True, "RIVAL_VOTE_GAIN", (1.0, 3.0)),
    (True, "VOTE_GAIN", (2.0, 4.0)),
    (True, "LEAST_CUT", (0.1, 0.3)),
    (False, "TRIGGER_VALUE", (0.0, 1.0)),
    (False, "MISSED_IF_BARE", (0.5, 2.5)),
    (False, "MISSED_IF_TAGGED", (0.1, 1.0)),
]


class Task(NamedTuple):
    name: str
    classes: list[dict]  # sorted by name
    train: pl.DataFrame
    test: pl.DataFrame

    @property
    def names(self):
        return [each["name"] for each in self.classes]

    def truth(self, table):
        return np.array([[name in row for name in self.names] for row in table["labels"].to_list()])

    def labels(self, n=100):
        gold = self.train["gold_100"].to_numpy()
        return np.where((gold & (gold.cumsum() <= n))[:, None], self.truth(self.train), np.nan)

    def rules(self, described=True):
        voted = [{"name": n, "label": n, "keywords": c["keywords"]} for n, c in self._named()]
        descriptions = {name: each["description"] for name, each in self._named() if described}
        return wk.Rules(voted, self.names, column="text", descriptions=descriptions)

    def _named(self):
        return zip(self.names, self.classes, strict=True)

    def fit(self, rules, y=None, positives=None, **settings):
        model = wk.WeakMultiLabelClassifier(rules, classes=self.names, **settings)
        return model.fit(self.train.select("text"), y, positives=positives)

    def score(self, predicted):
        truth = self.truth(self.test)
        kinds = "micro", "macro"
        return 50 * sum(f1_score(truth, predicted, average=k, zero_division=0) for k in kinds)

    def of(self, *arguments, **settings):
        return self.score(self.fit(*arguments, **settings).predict(self.test))

    def keywords(self):
        return self.score(self.rules().apply(self.test).to_matrix() >= 0)


def task_of(name, classes, *tables):
    described = [each for each in classes if each.get("description")]
    classes = sorted(described, key=lambda each: each["name"])
    return Task(name, classes, *tables)


def opened(folder):
    tables = (pl.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    return json.loads((folder / "meta.json").read_text())["classes"], *tables


def real_tasks(data):
    return [task_of(each.name, *opened(each)) for each in sorted((data / "multilabel").iterdir())]


def joined(folder):
    (classes, *tables), random = opened(folder), np.random.default_rng(0)

    def rows(table, n):
        texts, names = table["text"].to_list(), [classes[code]["name"] for code in table["label"]]
        picks = [
            random.choice(len(texts), k) for k in random.choice([1, 2, 3], n, p=[0.4, 0.4, 0.2])
        ]
        made = [(" ".join(texts[i] for i in p), sorted({names[i] for i in p})) for p in picks]
        table = pl.DataFrame(made, ["text", "labels"], orient="row")
        return table.with_columns(gold_100=pl.int_range(n) < 100)

    return task_of(f"{folder.name}, joined", classes, *map(rows, tables, (2000, 800)))


def other_tasks(data):
    made = [joined(data / "topics" / name) for name in JOINED]
    sparse = [
        task._replace(name=f"{task.name}, 1 in {step}", classes=task.classes[start::step])
        for task in (*real_tasks(data), made[-1])
        for start, step in ((0, 5), (3, 7))
    ]
    return [*made, *sparse]


def scores(task):
    truth, rules = task.truth(task.train), task.rules()
    tags = truth & (np.random.default_rng(0).random(truth.shape) < 1 / 3)
    shares = dict(zip(task.names, truth.mean(axis=0), strict=True))
    return {
        "The keywords themselves": task.keywords(),
        "Keywords, with no embeddings": task.of(task.rules(described=False)),
        "Descriptions and keywords": task.of(rules),
        "… and 30 labels": task.of(rules, task.labels(30)),
        "… and 100 labels": task.of(rules, task.labels()),
        "… and the true shares": task.of(rules, class_balance=shares),
        "… and a third of the tags": task.of(rules, positives=tags),
        "A third of the tags alone": task.of(None, positives=tags, embeddings=True),
        "… taken for complete labels": task.of(None, tags, embeddings=True),
        "100 labels alone": task.of(None, task.labels(), embeddings=True),
        "All labels": task.of(rules, truth),
    }


def print_scores(real, others):
    found = [scores(task) for task in (*real, *others)]
    rows = {how: np.array([each[how] for each in found]) for how in found[0]}
    print_table(
        ["", *(task.name for task in real), "mean", f"{len(others)} made-up sets"],
        (
            [how, *r[: len(real)], r[: len(real)].mean(), r[len(real) :].mean()]
            for how, r in rows.items()
        ),
    )
    print_table(
        ["", *rows],
        ([t.name, *f.values()] for t, f in zip(others, found[len(real) :], strict=True)),
    )


def print_shares(tasks):
    rows = []
    for n in 0, 30, 100:
        models = [task.fit(task.rules(), task.labels(n) if n else None) for task in tasks]
        true = np.concatenate([task.truth(task.train).mean(axis=0) for task in tasks])
        error = np.abs(np.concatenate([each.class_balance_ for each in models]) - true)
        low, high = np.concatenate([each.class_balance_interval_ for each in models]).T
        is_inside = (low <= true) & (true <= high)
        rows.append([n, *(100 * each.mean() for each in (error, is_inside, high - low))])
    print_table(["Labels", "Error in a share", "Inside its interval", "Width"], rows)


def print_times(task):
    X, rules, y = task.train.select("text"), task.rules(), task.labels()
    first = [task.names[row.argmax()] if (row == 1).any() else None for row in y]

    def seconds(model, y):
        start = time.perf_counter()
        model(rules).fit(X, y)
        return time.perf_counter() - start

    rows = []
    for name, ys in ("No labels", (None, None)), ("100 labels", (first, y)):
        models = wk.WeakClassifier, wk.WeakMultiLabelClassifier
        one, several = np.min([[*map(seconds, models, ys)] for _ in range(3)], axis=0)
        rows.append([name, one, several, several / one])
    print_table([f"{len(task.names)} classes", "One label, s", "Several, s", "Ratio"], rows, 2)


def print_ablation(tasks):
    def run(described):
        return [task.of(task.rules(described)) for task in tasks]

    defaults, rows = {each: run(each) for each in (True, False)}, []
    texts = [task.name.split(",")[0].replace("emotion", "feelings") for task in tasks]
    keywords = np.array([task.keywords() for task in tasks])
    for described, name, values in CHANGES:
        found = [defaults[described]]
        for value in values:
            with patch.object(constants, name, value):
                found.append(run(described))
        found = np.array(found)
        left_out = found[best_on_others(found, texts), np.arange(len(tasks))].mean()
        cells = zip((getattr(constants, name), *values), found, strict=True)
        said = (f"{v:g}: {row.mean():.1f} ({(row - keywords).min():+.1f})" for v, row in cells)
        rows.append([f"`{name}`", *said, left_out])
    print_table(["Value: mean (least lead on the keywords)", "Default", "", "", "Left out"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--times", action="store_true")
    parser.add_argument("--ablation", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    real, others = real_tasks(given.data), other_tasks(given.data)
    if given.ablation:
        print_ablation([*real, *others])
    elif given.times:
        print_times(max(real, key=lambda task: len(task.names)))
    else:
        print_scores(real, others)
        print_shares([*real, *others])
