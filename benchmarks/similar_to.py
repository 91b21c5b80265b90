"""The default `min_similarity`, checked by leaving sets out.

    python benchmarks/similar_to.py DATA

Each class of a topics set gets one rule: similar to its description, or else to three of its
training rows. The default label model weighs the votes, and a linear model learns its classes from
the embeddings of the rows with a vote. The figures are macro F1 on the test rows, as a mean of the
two kinds of rule, for each least cosine. "Left out" uses the one that is best on the other sets,
less any twin.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from common import best_on_others, print_table, score_labels
from protocols import sets
from sklearn.linear_model import RidgeClassifier

import weakly as wk
from weakly.embeddings import load_embedder

LEAST_COSINES = (0.1, 0.2, 0.3, 0.4)


def measure(task, embed, least_cosines=LEAST_COSINES):
    train, test, classes = task.train, task.test, task.meta["classes"]
    described = {
        c: each["description"] for c, each in enumerate(classes) if each.get("description")
    }
    examples = {c: train.filter(label=c)["text"].head(3).to_list() for c in described}
    otherwise = next((c for c in range(len(classes)) if c not in described), None)
    X, X_test = embed(train["text"]), embed(test["text"])

    def f1(texts, least):
        rules = [
            wk.rule(name=str(c), label=c, similar_to=each, min_similarity=least)
            for c, each in texts.items()
        ]
        rules = wk.Rules(rules, range(len(classes)), column="text", otherwise=otherwise)
        votes = rules.using(embed).apply(train)
        rows = votes.covered | (otherwise is not None)
        labels = wk.LabelModel().fit(votes).predict(votes)
        predicted = (
            RidgeClassifier(class_weight="balanced").fit(X[rows], labels[rows]).predict(X_test)
        )
        return score_labels("macro_f1", test["label"].to_numpy(), predicted, len(classes))

    return [np.mean([f1(described, least), f1(examples, least)]) for least in least_cosines]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    tasks, embed = list(sets(parser.parse_args().data, "topics")), load_embedder()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    figures = np.array([measure(task, embed) for task in tasks])
    names = [task.name for task in tasks]
    best = best_on_others(figures.T, names)
    rows = [[name, *own, own[at]] for name, own, at in zip(names, figures, best, strict=True)]
    print_table(["Set", *map(str, LEAST_COSINES), "Left out"], rows, mean=True)


if __name__ == "__main__":
    main()
