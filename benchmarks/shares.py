"""Does the fit find the class shares of an uneven table, or say that it doesn't know them?

    python benchmarks/shares.py DATA

Rows are dropped from each set until one class is rare (4%), dominant (85%) or absent. A set of
topics also has its first class alone described, at 4% beside `otherwise`, and an empty `otherwise`.
The score is macro F1 on the fitted rows, over the classes that have rows, `otherwise` aside.
Answers come in three rounds of ten suggested rows. The error is half the summed differences between
estimated and true shares, and "covered" is the part of the true shares inside their intervals.
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table
from protocols import Task, sets
from sklearn.metrics import f1_score

import weakly as wk

EXAMPLES = Path(__file__).parent.parent / "examples"
MOST_ROWS, MOST_CLASSES = 4000, 31  # more would only make this slow
SCORES = ["majority", "no label", "30 random labels", "30 answers", "the true shares"]
FIGURES = ["error", "after answers", "covered", "after answers", "confidence less accuracy"]


def at_share(is_class, share):
    """A mask of as many rows as can stay, if those of a class are to be this share of them."""
    n = min(is_class.sum() / share, (~is_class).sum() / (1 - share))
    inside, outside = is_class.cumsum() <= share * n, (~is_class).cumsum() <= (1 - share) * n
    return np.where(is_class, inside, outside)


def shapes(task):
    truth = task.train["label"].to_numpy()
    sizes = np.bincount(truth, minlength=task.k)
    yield "a rare class", at_share(truth == 1, 0.04)
    yield "a dominant class", at_share(truth == sizes.argmax(), 0.85)
    if task.k > 2:
        yield "an absent class", truth != 1


def with_otherwise(task, described):
    """The same topics, of which some are described and the others are one more class."""
    classes = [task.meta["classes"][code] for code in described] + [{"keywords": []}]
    codes = pl.col("label").replace_strict(described, range(len(described)), default=len(described))
    meta = task.meta | {"classes": classes, "n_classes": len(classes)}
    return replace(task, meta=meta, train=task.train.with_columns(codes))


def cancer():
    table = pl.read_csv(EXAMPLES / "breast_cancer.csv")
    votes = wk.Rules.from_toml(EXAMPLES / "breast_cancer.toml").apply(table).to_matrix()
    label = (pl.col("Class") == "malignant").cast(int).alias("label")
    train = table.with_columns(label, **{f"lf_{at}": each for at, each in enumerate(votes.T)})
    return Task("cancer", {"n_classes": 2}, train.drop("Class", "Id", strict=False), train)


def thresholds():
    """Each of five columns is higher for most positives, and has a rule at either end."""
    random = np.random.default_rng(0)
    truth = random.integers(2, size=2 * MOST_ROWS)
    X = random.normal(size=(len(truth), 5)) + 2.5 * truth[:, None] * (random.random(5) + 0.2)
    votes = np.select([X > 2.5, X < -0.5], [1, 0], -1)
    train = pl.DataFrame(X).with_columns(label=truth, **{f"lf_{j}": votes[:, j] for j in range(5)})
    return Task("thresholds", {"n_classes": 2}, train, train)


def tasks(data):
    """Each one's kind of table, its shape, and the task."""
    for task in [cancer(), thresholds(), *sets(data, "rules")]:
        kind = (
            "Rules on text" if "text" in task.train.columns else "Rules on numbers and categories"
        )
        for shape, kept in shapes(task):
            yield kind, shape, replace(task, train=task.train.filter(kept).head(MOST_ROWS)).voting()
    for task in sets(data, "topics"):
        if task.name.endswith("_skewed") or task.k > MOST_CLASSES:
            continue
        found = [(shape, task, kept) for shape, kept in shapes(task)]
        truth = task.train["label"].to_numpy()
        found += [("one class sought", with_otherwise(task, [0]), at_share(truth == 0, 0.04))]
        if all(each.get("description") for each in task.meta["classes"]):
            found += [
                ("an empty `otherwise`", with_otherwise(task, list(range(task.k))), truth >= 0)
            ]
        for shape, each, kept in found:
            each = replace(each, train=each.train.filter(kept))
            rules = each.rules(descriptions=True)
            yield "Descriptions and keywords", shape, each.knowing({"rules": rules})


def measure(task):
    table, truth = task.train.select(task.features), task.train["label"].to_numpy()
    shares = np.bincount(truth, minlength=task.k) / len(truth)
    rules = task.settings.get("rules")
    scored = [code for code in np.unique(truth) if rules is None or code != rules.otherwise]

    def score(predicted):
        return 100 * f1_score(truth, np.asarray(predicted, int), labels=scored, average="macro")

    def of_shares(model):
        low, high = model.class_balance_interval_.T
        is_inside = (low - 1 / len(truth) <= shares) & (shares <= high + 1 / len(truth))
        return 50 * np.abs(model.class_balance_ - shares).sum(), 100 * is_inside.mean()

    guessed = asked = task.fit()
    answers = {}
    for _ in range(3):
        rows = wk.suggest_rows(asked, table, 10)["rows"]
        answers |= {row["index"]: int(truth[row["index"]]) for row in rows}
        asked = task.knowing(answers=answers).fit()
    drawn = np.random.default_rng(0).permutation(len(truth)) < 30
    labelled, told = task.knowing(y=task.labels(drawn)).fit(), task.with_true_balance().fit()

    votes = task.arguments["votes"] if rules is None else rules.apply(table)
    majority = wk.MajorityVote().fit(votes).predict(votes)
    scores = [score(model.predict(table)) for model in (guessed, labelled, asked, told)]
    errors, covered = zip(of_shares(guessed), of_shares(asked), strict=True)
    proba = guessed.predict_proba(table)
    excess = 100 * (proba.max(axis=1) - (proba.argmax(axis=1) == truth)).mean()
    return [score(majority), *scores, *errors, *covered, excess]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of benchmark data")
    warnings.simplefilter("ignore")
    groups = defaultdict(list)
    for kind, shape, task in tasks(parser.parse_args().data):
        groups[f"{kind}: {shape}"].append(measure(task))
    groups["**All**"] = [found for group in groups.values() for found in group]
    means = {name: np.mean(group, axis=0) for name, group in groups.items()}
    rows = [[name, len(groups[name]), *each[: len(SCORES)]] for name, each in means.items()]
    print_table(["Score", "Tasks", *SCORES], rows)
    print_table(
        ["Shares", *FIGURES], [[name, *each[len(SCORES) :]] for name, each in means.items()]
    )


if __name__ == "__main__":
    main()
