"""What taking the advice unseen does to the test score: python benchmarks/advice.py DATA

Rules: each set keeps two rules a class, and then gains the top ten suggested ones.
Rows: with all its rules, each set gains the true labels of 100 rows, suggested or random.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from common import RulesSet, print_table, rules_sets, score_labels

import weakly as wk

CUT_SETS = ("youtube", "sms", "trec")
CUTS = ("first", "widest", "random")  # which two rules of a class are kept


def fit(data: RulesSet, rules: list[dict], **given) -> wk.WeakClassifier:
    model = wk.WeakClassifier(wk.Rules(rules, range(data.n_classes)), features=data.features)
    return model.fit(data.train.drop("label"), **given)


def scored(data: RulesSet, model: wk.WeakClassifier) -> float:
    truth = data.test["label"].to_numpy()
    return score_labels(data.metric, truth, model.predict(data.test), data.n_classes)


def all_rules(data: RulesSet) -> list[dict]:
    return [{"name": name, "votes_in": name, "abstain": -1} for name in data.votes.names]


def two_a_class(data: RulesSet, cut: str) -> list[dict]:
    rules, label = all_rules(data), data.matrix.max(axis=0)
    order = {
        "first": np.arange(len(rules)),
        "widest": np.argsort(-(data.matrix >= 0).sum(axis=0), kind="stable"),
        "random": np.random.default_rng(0).permutation(len(rules)),
    }[cut]
    return [rules[j] for c in range(data.n_classes) for j in order[label[order] == c][:2]]


def with_suggested_rules(data: RulesSet, cut: str) -> list[float]:
    rules = two_a_class(data, cut)
    model = fit(data, rules)
    suggested = wk.suggest_rules(model, data.train.drop("label"), 10)["rules"]
    before = scored(data, model)
    after = scored(data, fit(data, rules + [each["rule"] for each in suggested]))
    return [before, after, after - before]


def with_labels(data: RulesSet, draws: int) -> list[float]:
    rules, truth = all_rules(data), data.truth.tolist()
    model = fit(data, rules)
    picked = [row["index"] for row in wk.suggest_rows(model, data.train.drop("label"), 100)["rows"]]
    suggested = scored(data, fit(data, rules, answers={row: truth[row] for row in picked}))
    gold, random = data.train["gold_100"].to_numpy().astype(bool), []
    for seed in range(draws):  # the protocol's own random rows, and then other draws
        mask = np.random.default_rng(seed).permutation(gold) if seed else gold
        y = [label if is_drawn else None for label, is_drawn in zip(truth, mask, strict=True)]
        random.append(scored(data, fit(data, rules, y=y)))
    return [scored(data, model), random[0], float(np.mean(random)), suggested]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds rules/")
    parser.add_argument("--only", choices=["rules", "rows"])
    parser.add_argument("--draws", type=int, default=3, help="of 100 random rows")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    sets = {each.name: each for each in rules_sets(arguments.data) if each.test is not None}

    for cut in CUTS if arguments.only != "rows" else ():
        rows = [[name, *with_suggested_rules(sets[name], cut)] for name in CUT_SETS]
        print_table(["set", f"two rules a class ({cut})", "ten more", "gain"], rows, mean=True)
    if arguments.only != "rules":
        header = ["set", "no labels", "100 random", f"mean of {arguments.draws} draws"]
        rows = [[name, *with_labels(each, arguments.draws)] for name, each in sets.items()]
        print_table([*header, "100 suggested"], rows, mean=True)


if __name__ == "__main__":
    main()
