"""The classifier's tasks: each data set, with each mix of what a user might know."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from common import score_labels

import weakly as wk


@dataclass(frozen=True)
class Task:
    name: str
    meta: dict
    train: pl.DataFrame
    test: pl.DataFrame
    settings: dict = field(default_factory=dict)
    arguments: dict = field(default_factory=dict)

    @property
    def k(self):
        return self.meta["n_classes"]

    @property
    def features(self):
        return pl.exclude("label", "^(lf|known|gold)_.*$")

    def knowing(self, settings=(), **arguments):
        """The same task, with more settings and arguments for the fit."""
        more = {"settings": self.settings | dict(settings), "arguments": self.arguments | arguments}
        return replace(self, **more)

    def fit(self):
        model = wk.WeakClassifier(**self.settings)
        return model.fit(self.train.select(self.features), **self.arguments)

    def score(self, model=None):
        predicted = (model or self.fit()).predict(self.test.select(self.features))
        return score_labels(self.meta["metric"], self.test["label"].to_numpy(), predicted, self.k)

    def labels(self, mask=None):
        """The true labels of the rows that the protocol allows."""
        mask = self.train["gold_100"] if mask is None else pl.Series(mask)
        return self.train["label"].set(~mask, None)

    def rules(self, keywords=True, descriptions=False):
        """For a set of topics: one rule a keyword, the descriptions, or both."""
        classes = list(enumerate(self.meta["classes"]))
        rules = [
            {"name": f"{code} {word}", "label": code, "keywords": [word]}
            for code, each in classes
            for word in each["keywords"] * keywords
        ]
        described = {code: each["description"] for code, each in classes if each.get("description")}
        rest = next((code for code, _ in classes if code not in described), None)
        more = {"descriptions": described, "otherwise": rest} if descriptions else {}
        return wk.Rules(rules, range(self.k), column="text", **more)

    def matrix(self):
        """The votes on the training rows, in Snorkel's form."""
        if "classes" in self.meta:
            return self.rules().apply(self.train).to_matrix()
        return self.train.select("^lf_.*$").to_numpy().astype(int)

    def voting(self, matrix=None):
        matrix = self.matrix() if matrix is None else matrix
        return self.knowing(votes=wk.Votes.from_matrix(matrix, range(self.k)))

    def with_true_balance(self):
        counts = np.bincount(self.train["label"], minlength=self.k) + 1
        return self.knowing({"label_model": wk.LabelModel(class_balance=counts / counts.sum())})


def sets(data: Path, kind: str) -> Iterator[Task]:
    """The sets of "rules", "topics" or "positives" that have test rows."""
    for test in sorted(Path(data).glob(f"{kind}/*/test.parquet")):
        folder = test.parent
        meta = json.loads((folder / "meta.json").read_text())
        yield Task(folder.name, meta, *map(pl.read_parquet, (folder / "train.parquet", test)))


def votes_for_class_one(task):
    ones = np.where(task.matrix() == 1, 1, -1)
    return ones[:, ones.max(axis=0) == 1]


def end_tasks(data):
    voted = [task.voting() for task in sets(data, "rules")]
    binary = [task for task in voted if task.k == 2]
    return {
        "rules": voted,
        "+ 100 labels": [task.knowing(y=task.labels()) for task in voted],
        "+ 50 positives": [task.knowing(positives=task.train["known_50"]) for task in binary],
        "class 1's votes only": [task.voting(votes_for_class_one(task)) for task in binary],
    }


def topic_tasks(data):
    topics = list(sets(data, "topics"))
    both = [task.knowing({"rules": task.rules(descriptions=True)}) for task in topics]
    return {
        "keywords": [task.knowing({"rules": task.rules()}) for task in topics],
        "descriptions": [task.knowing({"rules": task.rules(False, True)}) for task in topics],
        "both": both,
        "both + 100 labels": [task.knowing(y=task.labels()) for task in both],
    }


def positive_tasks(data):
    return {
        draw: [task.knowing(positives=task.train[draw]) for task in sets(data, "positives")]
        for draw in ("known_100", "known_20pct", "known_50pct")
    }
