"""`LabelModel` on votes with probabilities, beside the best possible and two simpler ways.

    python benchmarks/probabilities.py

A simulated voter sees the class through Gaussian noise, and reports its posterior with the logits
multiplied by a sharpness: above 1, it is overconfident. "Best" is Bayes' rule with the true
parameters. Each figure is the accuracy on 5,000 rows, averaged over three seeds.

The second table has real voters, which are not independent: a naive Bayes, a logistic regression, a
forest and a tree, each trained on 150 rows and a quarter of the columns of scikit-learn's data.
"""

from typing import NamedTuple

import numpy as np
from common import brier, print_table
from scipy.special import expit, logit, softmax
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import weakly as wk

ROWS, SEEDS = 5000, range(3)


class Voter(NamedTuple):
    signal: float
    sharpness: float = 1
    coverage: float = 1
    about: int | None = None  # the class of which it says yes or no


class Case(NamedTuple):
    voters: list[Voter]
    balance: tuple[float, ...] = (1 / 3,) * 3
    rules: tuple[float, ...] = ()  # the accuracy of each plain rule; they vote on half of the rows
    decimals: int | None = None


GOOD, RASH = Voter(1.5), Voter(0.4, sharpness=20)
FOUR = [GOOD, Voter(1.2), Voter(1.0), RASH]
CASES = {
    "four voters, one overconfident and poor": Case(FOUR),
    "… two classes": Case(FOUR, (0.5, 0.5)),
    "… ten classes": Case(FOUR, (0.1,) * 10),
    "… classes of 80%, 15% and 5%": Case(FOUR, (0.8, 0.15, 0.05)),
    "… each abstains on half of the rows": Case([v._replace(coverage=0.5) for v in FOUR]),
    "… rounded to two decimals": Case(FOUR, decimals=2),
    "one voter": Case([GOOD]),
    "two voters, the poor one overconfident": Case([GOOD, RASH]),
    "two voters, the good one overconfident": Case([Voter(1.5, 5), Voter(0.5)]),
    "an overconfident voter and two plain rules": Case([Voter(1, 6)], rules=(0.85, 0.7)),
    "a yes/no voter for each class": Case(
        [Voter(2, about=0), Voter(2, 4, about=1), Voter(1, 8, about=2)]
    ),
}


def simulate(case, seed):
    """The votes, the true classes, and the best possible scores."""
    random, k = np.random.default_rng(seed), len(case.balance)
    truth, eye, prior = random.choice(k, ROWS, p=case.balance), np.eye(k), np.log(case.balance)
    best, voters = np.tile(prior, (ROWS, 1)), {}
    for number, (signal, sharpness, coverage, about) in enumerate(case.voters):
        evidence = signal * (signal * (eye[truth] - 0.5) + random.normal(size=(ROWS, k)))
        if about is None:
            proba = softmax(sharpness * (evidence + prior), axis=1)
        else:
            odds = sharpness * (evidence[:, [about]] + logit(case.balance[about]))
            proba = np.where(eye[about], expit(odds), expit(-odds) / (k - 1))
            evidence *= eye[about]
        votes = random.random((ROWS, 1)) < coverage
        best += votes * evidence
        proba = proba if case.decimals is None else proba.round(case.decimals)
        voters[f"voter_{number}"] = np.where(votes, proba, np.nan)
    parts = [wk.Votes.from_probabilities(voters, range(k))]
    for number, accuracy in enumerate(case.rules):
        said = (truth + (random.random(ROWS) > accuracy) * random.integers(1, k, ROWS)) % k
        votes = random.random((ROWS, 1)) < 0.5
        best += votes * eye[said] * (logit(accuracy) + np.log(k - 1))
        cells = np.where(votes, said[:, None], -1)
        parts.append(wk.Votes.from_matrix(cells, range(k), names=[f"rule_{number}"]))
    return wk.Votes.join(parts), truth, best


def trained(load, seed):
    random, (X, y) = np.random.default_rng(seed), load(return_X_y=True)
    X, rows = scale(X), random.permutation(len(y))
    models = [
        GaussianNB(),
        LogisticRegression(),
        RandomForestClassifier(50, random_state=seed),
        DecisionTreeClassifier(random_state=seed),
    ]
    voters = {}
    for model, columns in zip(models, np.array_split(random.permutation(X.T), 4), strict=True):
        model.fit(columns.T[rows[:150]], y[rows[:150]])
        voters[type(model).__name__] = model.predict_proba(columns.T[rows[150:]])
    return wk.Votes.from_probabilities(voters, np.unique(y)), y[rows[150:]]


def answers(votes):
    likeliest = wk.Votes(votes.matrix, votes.schema)
    ways = (wk.LabelModel(), votes), (wk.LabelModel(), likeliest), (wk.MajorityVote(), votes)
    return [model.fit(given).predict_proba(given) for model, given in ways]


def accuracy(truth, scores):
    return 100 * (scores.argmax(axis=1) == truth).mean()


def main():
    ways, rows = ["LabelModel", "its likeliest classes only", "averaging"], []
    for name, case in CASES.items():
        draws = (simulate(case, seed) for seed in SEEDS)
        scores = [[accuracy(y, p) for p in [best, *answers(votes)]] for votes, y, best in draws]
        best, ours, *others = np.mean(scores, axis=0)
        rows.append([name, best, ours, *others, best - ours])
    print_table(["Simulated voters", "best", *ways, "short of the best"], rows)

    rows = []
    for name, load in {
        "digits": datasets.load_digits,
        "cancer": datasets.load_breast_cancer,
    }.items():
        draws = (trained(load, seed) for seed in SEEDS)
        scores = [[(accuracy(y, p), brier(y, p)) for p in answers(votes)] for votes, y in draws]
        rows.append([name, *(f"{a:.1f} ({b:.3f})" for a, b in np.mean(scores, axis=0))])
    print_table(["Trained voters: accuracy (Brier)", *ways], rows)


if __name__ == "__main__":
    main()
