"""The time of a whole fit, of a refit, and at many classes.

    python benchmarks/fit_speed.py DATA

The peer is one supervised fit, on all true labels, of scikit-learn's word 1–2-gram TF-IDF and
`LogisticRegression(C=10, max_iter=300)`. Like weakly, it drops terms seen once (`min_df=2`). It
runs on one thread and on all, and the faster counts; weakly keeps its default. Times are the least
of three runs.

The rows with many classes are simulated: twelve words from 200,000, of which three lean to the
row's class, with two keywords a class. Each such fit runs in its own process, for its peak memory.
"""

import argparse
import resource
import subprocess
import sys
import time
import warnings

import numpy as np
import polars as pl
from common import print_table
from protocols import sets
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import weakly as wk


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def whole_fit(task):
    texts, rules, truth = task.train[["text"]], task.rules(), task.train["label"].to_numpy()

    def peer(threads):
        model = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(C=10, max_iter=300)
        )
        with threadpool_limits(threads):
            return min(seconds(lambda: model.fit(texts["text"], truth)) for _ in range(3))

    ours = min(seconds(lambda: wk.WeakClassifier(task.rules()).fit(texts)) for _ in range(3))
    theirs = peer(1), peer(None)
    return [task.name, len(rules.classes), ours, *theirs, min(theirs) / ours]


def refits(task):
    """A whole fit and a refit, after a rule is added, and after one more label joins 100."""
    texts, rules, labels = task.train[["text"]], task.rules(), task.labels()
    fewer = wk.Rules(rules.definitions[:-1], rules.classes, column="text")
    one_less = labels.clone().scatter(labels.is_not_null().arg_true()[0], None)
    row = [task.name]
    for before, after in ((fewer, None), (rules, None)), ((rules, one_less), (rules, labels)):
        cold, warm = [], []
        for _ in range(3):
            cold.append(seconds(lambda a=after: wk.WeakClassifier(task.rules()).fit(texts, a[1])))
            model = wk.WeakClassifier(before[0], warm_start=True).fit(texts, before[1])
            model.set_params(rules=after[0])
            warm.append(seconds(lambda m=model, a=after: m.fit(texts, a[1])))
        row += [min(cold), min(warm), min(cold) / min(warm)]
    return row


def many_classes(k, n_rows=30_000):
    random = np.random.default_rng(0)
    words = pl.Series(["".join(w) for w in random.choice(list("etaoinshrdlucmfw"), (200_000, 6))])

    def rows(n):
        truth = random.integers(k, size=n)
        lean = np.where(random.random((3, n)) < 0.1, random.integers(k, size=(3, n)), truth)
        leaning = lean * 100 + (100 * random.random((3, n)) ** 2.5).astype(int)
        common = 20_000 + (180_000 ** random.random((9, n))).astype(int) - 1
        text = pl.concat_str([words.gather(each) for each in (*leaning, *common)], separator=" ")
        return pl.select(text=text), truth

    rules = [
        {"name": f"{c} {i}", "label": c, "keywords": [words[100 * c + i]]}
        for c in range(k)
        for i in range(2)
    ]
    model = wk.WeakClassifier(wk.Rules(rules, range(k), column="text"))
    (train, _), (test, truth) = rows(n_rows), rows(5000)
    took = seconds(lambda: model.fit(train))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 977)
    print(took, megabytes, 100 * (model.predict(test) == truth).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of benchmark data")
    parser.add_argument("--classes", type=int, help="only fit the simulated rows, with so many")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.classes:
        return many_classes(options.classes)
    rows = []
    for k in 25, 50, 100:  # first, as a child's peak memory starts from this process's
        command = [sys.executable, __file__, options.data, "--classes", str(k)]
        rows.append([k, *map(float, subprocess.check_output(command).split())])
    print_table(["Classes, 30,000 rows", "Seconds", "Peak MB", "Accuracy"], rows)
    tasks = [
        t for t in sets(options.data, "topics") if t.name in ("agnews", "newsgroups", "banking")
    ]
    header = [
        "From keywords",
        "Classes",
        "weakly, s",
        "scikit-learn: one thread, s",
        "all, s",
        "Times as fast",
    ]
    print_table(header, map(whole_fit, tasks), digits=2)
    header = [
        "Refit",
        "Whole, s",
        "After a rule, s",
        "Times",
        "Whole, s",
        "After a label, s",
        "Times",
    ]
    print_table(header, map(refits, tasks), digits=2)


if __name__ == "__main__":
    main()
