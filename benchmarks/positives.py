"""Learning from positives alone, beside pulearn if it is installed. Prints Markdown.

python benchmarks/positives.py DATA [--runs 200]
"""

import argparse
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import weakly as wk
from weakly.features import TableEncoder

DRAWS = ("known_100", "known_20pct", "known_50pct")


def lee_liu_cv(train, known, test):
    """Each rival takes encoded rows, and returns its predictions and its share of positives."""
    return wk.LeeLiuClassifierCV().fit(train, known).predict(test), None


def elkan_noto(train, known, test):
    from pulearn import ElkanotoPuClassifier

    train, test = dense(train, test)
    model = ElkanotoPuClassifier(LogisticRegression(max_iter=1000), 0.2, random_state=0)
    model.fit(train, known.astype(int))
    return model.predict(test) > 0, min(known.mean() / model.c, 1)


def bagging(train, known, test):
    from pulearn import BaggingPuClassifier

    train, test = dense(train, test)
    model = BaggingPuClassifier(n_estimators=50, max_samples=int(known.sum()), random_state=0)
    return model.fit(train, known.astype(int)).predict(test) > 0, None


def em(train, known, test):
    from pulearn import ScarEMPriorEstimator

    return None, ScarEMPriorEstimator().estimate(dense(train, test)[0], known.astype(int)).pi


def dense(train, test):
    if not sparse.issparse(train):
        return train, test
    svd = TruncatedSVD(100, random_state=0).fit(train)
    return svd.transform(train), svd.transform(test)


def real_tasks(data: Path) -> None:
    rivals = {"LeeLiuClassifierCV": lee_liu_cv}
    if find_spec("pulearn"):
        rivals |= {"pulearn Elkan–Noto": elkan_noto, "pulearn bagging": bagging, "pulearn EM": em}
    f1s, errors, details = {}, {}, []
    for folder in sorted((data / "positives").iterdir()):
        train, test = (pl.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
        table, share = train.drop("label", *DRAWS), train["label"].mean()
        encoder = TableEncoder().fit(table)
        encoded, encoded_test = encoder.transform(table), encoder.transform(test)
        for draw in DRAWS:
            task, known = f"{folder.name}, {draw}", train[draw].to_numpy()
            start, cpu_start = time.perf_counter(), time.process_time()
            model = wk.PUClassifier().fit(table, known)
            seconds = time.perf_counter() - start, time.process_time() - cpu_start
            results = {"PUClassifier": (model.predict(test), model.prior_)}
            results |= {name: fit(encoded, known, encoded_test) for name, fit in rivals.items()}
            f1s[task] = {
                name: 100 * f1_score(test["label"], predicted)
                for name, (predicted, _) in results.items()
                if predicted is not None
            }
            errors[task] = {
                name: abs(prior - share)
                for name, (_, prior) in results.items()
                if prior is not None
            }
            interval = "{:.2f}–{:.2f}".format(*model.prior_interval_)
            details.append([task, share, model.prior_, interval, model.estimates_["f1"], *seconds])

    for title, table, digits in ("F1 on test", f1s, 1), ("Error in the share", errors, 3):
        print(f"### {title}\n")
        rows = [[task, *cells.values()] for task, cells in table.items()]
        print_table(["task", *next(iter(table.values()))], rows, digits, mean=True)
    print("### What PUClassifier reports, and its time to fit\n")
    header = [
        "task",
        "true share",
        "estimate",
        "interval",
        "estimated F1",
        "seconds",
        "CPU seconds",
    ]
    print_table(header, details, digits=2)


def simulated(n_known: int, seed: int, n_rows: int = 5000):
    """Rows, known flags and the true share, which is drawn between 0.15 and 0.5.

    The classes are Gaussians in five dimensions, 2.5 to 4 standard deviations apart. They overlap,
    but the far side of the positives is nearly pure, so the share is identifiable.
    """
    random = np.random.default_rng([n_known, seed])
    positive = random.random(n_rows) < random.uniform(0.15, 0.5)
    X = random.normal(size=(n_rows, 5)) + positive[:, None] * random.uniform(2.5, 4) / np.sqrt(5)
    listed = random.choice(np.flatnonzero(positive), n_known, replace=False)
    return X, np.isin(np.arange(n_rows), listed), positive.mean()


def coverage(runs: int) -> None:
    rows = []
    for n_known in 50, 500:
        results = []
        for seed in range(runs):
            X, known, share = simulated(n_known, seed)
            model = wk.PUClassifier().fit(X, known)
            low, high = model.prior_interval_
            results.append([low <= share <= high, high - low, abs(model.prior_ - share)])
        rows.append([n_known, runs, *np.mean(results, axis=0)])
    print("### The 95% interval for the share, on simulated data\n")
    print_table(["known positives", "runs", "covered", "mean width", "mean error"], rows, digits=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds positives/")
    parser.add_argument("--runs", type=int, default=200, help="simulations of each size; 0: none")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    real_tasks(arguments.data)
    if arguments.runs:
        coverage(arguments.runs)
