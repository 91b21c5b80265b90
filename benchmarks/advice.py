"""How far the advice can be trusted: python benchmarks/advice.py DATA [--only PART] [--all]

opinions: The rank correlation of each rule's estimated precision in the report with its true one,
    over the rules with ten votes or more. A set of topics has one rule for each keyword.
rules: Each set keeps its two widest rules a class, and gains the top ten suggested ones, unread.
    A suggestion is backwards if another class is commoner on its rows than its own.
fixes: With its rules, each set gains 300 random labels, 30 of which are changed to another class.
    The figure is the share of those 30 among the first 45 of `suggest fixes`, over two draws.
rows: With its rules, each set gains the true labels of 100 rows: suggested, or random in 5 draws.

Without --all, each part runs on a few small sets.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from common import load_rules_set, print_table, score_labels
from scipy.stats import spearmanr

import weakly as wk
from weakly.advice.data import EvaluationData
from weakly.advice.explain.rule_table import rule_table


class Task(NamedTuple):
    metric: str
    n_classes: int
    rules: list[dict]
    features: list[str]
    train: pl.DataFrame
    test: pl.DataFrame

    @property
    def truth(self) -> np.ndarray:
        return self.train["label"].to_numpy()

    @property
    def table(self) -> pl.DataFrame:
        return self.train.drop("label")

    def votes(self, rules: list[dict]) -> wk.Votes:
        return wk.Rules(rules, range(self.n_classes)).apply(self.table)

    def fit(self, rules: list[dict] | None = None, **given) -> wk.WeakClassifier:
        rules = wk.Rules(rules or self.rules, range(self.n_classes))
        return wk.WeakClassifier(rules, features=self.features).fit(self.table, **given)

    def score(self, model: wk.WeakClassifier) -> float:
        truth = self.test["label"].to_numpy()
        return score_labels(self.metric, truth, model.predict(self.test), self.n_classes)

    def labels(self, rows: np.ndarray, classes: np.ndarray) -> list:
        return list(map(dict(zip(rows, classes.tolist(), strict=True)).get, range(len(self.train))))


def load(data: Path, name: str) -> Task:
    if (data / "rules" / name).is_dir():
        each = load_rules_set(data / "rules" / name)
        rules = [{"name": lf, "votes_in": lf, "abstain": -1} for lf in each.votes.names]
        return Task(each.metric, each.n_classes, rules, each.features, each.train, each.test)
    meta = json.loads((data / "topics" / name / "meta.json").read_text())
    rules = [
        {"name": f"{code} {word}", "column": "text", "keywords": [word], "label": code}
        for code, each in enumerate(meta["classes"])
        for word in each["keywords"]
    ]
    tables = (pl.read_parquet(data / "topics" / name / f"{s}.parquet") for s in ("train", "test"))
    return Task(meta["metric"], meta["n_classes"], rules, ["text"], *tables)


def opinions(task: Task) -> list[float]:
    model, measured = task.fit(), task.votes(task.rules).summary(task.truth)
    kept = (measured["coverage"] * len(task.train) >= 10).to_numpy()
    shown = [row["estimated_precision"] for row in rule_table(EvaluationData(model, task.table))]
    truth = measured["precision"].to_numpy()[kept]
    estimates = np.array(shown, float)[kept]
    return [float(spearmanr(estimates, truth).statistic), float(np.abs(estimates - truth).mean())]


def rules(task: Task) -> list[float]:
    cells = task.votes(task.rules).to_matrix()
    widest, label = np.argsort(-(cells >= 0).sum(axis=0), kind="stable"), cells.max(axis=0)
    kept = [task.rules[j] for c in range(task.n_classes) for j in widest[label[widest] == c][:2]]
    model = task.fit(kept)
    suggestions = wk.suggest_rules(model, task.table, 10)["rules"]
    if not (added := [each["rule"] for each in suggestions]):
        return [task.score(model)] * 2 + [np.nan, np.nan, 0.0]
    hits = task.votes(added).to_matrix() >= 0
    counts = hits.T @ np.eye(task.n_classes)[task.truth]
    right = counts[np.arange(len(added)), [rule["label"] for rule in added]]
    return [
        task.score(model),
        task.score(task.fit(kept + added)),
        100 * np.mean([each["estimated_precision"] for each in suggestions]),
        100 * np.mean(right / counts.sum(axis=1)),
        float(np.sum(right < counts.max(axis=1))),
    ]


def fixes(task: Task) -> list[float]:
    found = []
    for seed in range(2):
        random = np.random.default_rng(seed)
        rows = random.choice(len(task.train), 300, replace=False)
        given = task.truth[rows].astype(int)
        given[:30] = (given[:30] + random.integers(1, task.n_classes, 30)) % task.n_classes
        listed = wk.suggest_fixes(task.fit(y=task.labels(rows, given)), task.table, 45)["rows"]
        found.append(np.isin(rows[:30], [each["index"] for each in listed]).mean())
    return [100 * float(np.mean(found))]


def rows(task: Task) -> list[float]:
    model, scores = task.fit(), []
    picked = [row["index"] for row in wk.suggest_rows(model, task.table, 100)["rows"]]
    suggested = task.score(task.fit(answers={row: int(task.truth[row]) for row in picked}))
    for seed in range(5):
        drawn = np.random.default_rng(seed).choice(len(task.train), 100, replace=False)
        scores.append(task.score(task.fit(y=task.labels(drawn, task.truth[drawn]))))
    return [task.score(model), float(np.mean(scores)), suggested, suggested - np.mean(scores)]


PARTS = {  # the function, its columns, and the sets that it runs on by default
    "opinions": (
        opinions,
        ["rank correlation", "mean error"],
        ["youtube", "sms", "trec", "agnews", "newsgroups"],
    ),
    "rules": (
        rules,
        ["two rules a class", "ten more", "their estimated precision", "true", "backwards"],
        ["youtube", "sms", "trec"],
    ),
    "fixes": (fixes, ["wrong labels found"], ["youtube", "sms", "agnews"]),
    "rows": (
        rows,
        ["no labels", "100 random", "100 suggested", "lead"],
        ["youtube", "sms", "trec"],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds rules/ and topics/")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--all", action="store_true", help="every set that has features")
    parser.add_argument("--sets", nargs="+", help="these sets")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    tests = (arguments.data.glob(f"{kind}/*/test.parquet") for kind in ("rules", "topics"))
    every = [path.parent.name for paths in tests for path in sorted(paths)]

    for name in [arguments.only] if arguments.only else PARTS:
        measure, header, few = PARTS[name]
        sets = arguments.sets or (every if arguments.all else few)
        table = [[each, *measure(load(arguments.data, each))] for each in sets]
        print_table([name, *header], table, digits=2 if name == "opinions" else 1, mean=True)


if __name__ == "__main__":
    main()
