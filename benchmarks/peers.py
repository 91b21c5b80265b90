"""Score the peers, each at its best ordinary settings.

    python benchmarks/peers.py DATA [--only labels|end|topics|positives]

It needs snorkel, hyperlm, crowd-kit and pulearn. Each peer runs at all the settings listed here,
and keeps the one with the best mean in each table. That choice sees the test labels, which favours
the peer. The scores go to build/peers.json, from which the other benchmarks take them.
"""

import argparse
import json
import logging
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
from common import PEERS, brier, crowd_tasks, print_table, rule_tasks, score, score_labels
from protocols import sets
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from weakly.embeddings import load_embedder

# Label models: from a matrix of votes, in which every row has one, to rows × k probabilities.


def majority(matrix, k):
    counts = (matrix[:, :, None] == np.arange(k)).sum(axis=1)
    return counts / counts.sum(axis=1, keepdims=True)


def snorkel(matrix, k, unvoted=0, **settings):
    """It learns the rules' coverage, so it is fitted with the `unvoted` rows too."""
    from snorkel.labeling.model import LabelModel

    model = LabelModel(cardinality=k, verbose=False)
    whole = np.pad(matrix, [(0, unvoted), (0, 0)], constant_values=-1)
    model.fit(whole, seed=0, progress_bar=False, **settings)
    return model.predict_proba(matrix)


def hyperlm(matrix, k):
    import torch
    from hyperlm import HyperLabelModel

    in_checkpoint = [np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType]
    in_checkpoint.append((np._core.multiarray.scalar, "numpy.core.multiarray.scalar"))
    with torch.serialization.safe_globals(in_checkpoint):
        found = HyperLabelModel().infer(matrix, return_probs=True)
    proba = np.zeros((len(matrix), k))  # it knows only the classes up to the highest vote
    proba[:, : found.shape[1]] = found
    return proba / proba.sum(axis=1, keepdims=True)


def crowd_kit(matrix, k, method):
    from crowdkit import aggregation

    rows, voters = np.nonzero(matrix >= 0)
    votes = pd.DataFrame({"task": rows, "worker": voters, "label": matrix[rows, voters]})
    proba = getattr(aggregation, method)().fit_predict_proba(votes)
    return proba.reindex(index=range(len(matrix)), columns=range(k)).fillna(0).to_numpy()


def labellers(matrix, k):
    """Each peer, its settings, and its probabilities on the rows with a vote."""
    voted = matrix[matrix.max(axis=1) >= 0]
    fit_snorkel = partial(snorkel, voted, k, len(matrix) - len(voted))
    yield "majority", "none", majority(voted, k)
    yield "Snorkel", "defaults", fit_snorkel()
    yield "Snorkel", "500 epochs", fit_snorkel(n_epochs=500)
    yield "Snorkel", "Adam", fit_snorkel(optimizer="adam")
    yield "hyperlm", "none", hyperlm(voted, k)
    for method in "DawidSkene", "OneCoinDawidSkene":
        yield "crowd-kit", method, crowd_kit(voted, k, method)


# End models.


def encoded(task):
    """The training and test rows: TF-IDF of words and pairs, or scaled and one-hot columns."""
    train, test = task.train.select(task.features), task.test.select(task.features)
    if "text" in train.columns:
        encoder = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
        return encoder.fit_transform(train["text"]), encoder.transform(test["text"])
    encoder = make_column_transformer(
        (StandardScaler(), train.select(cs.numeric()).columns),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit_transform(train), encoder.transform(test)


def tested(task, predicted):
    return score_labels(task.meta["metric"], task.test["label"].to_numpy(), predicted, task.k)


def logistic_scores(task, X, X_test, labels):
    """By settings, the score of a logistic regression on true labels or on probabilities."""
    targets = {"": np.eye(task.k)[labels]} if labels.ndim == 1 else {"soft labels, ": labels}
    if labels.ndim == 2:
        top = labels >= labels.max(axis=1, keepdims=True) - 1e-9
        targets["likeliest classes, "] = top / top.sum(axis=1, keepdims=True)
    for (kind, target), C, weight in product(targets.items(), (1, 10), (None, "balanced")):
        rows, codes = np.nonzero(target > 1e-3)
        model = LogisticRegression(C=C, class_weight=weight, max_iter=300)
        model = model if len(set(codes)) > 1 else DummyClassifier()
        model.fit(X[rows], codes, sample_weight=target[rows, codes])
        yield f"{kind}C={C}{', balanced' if weight else ''}", tested(task, model.predict(X_test))


def supervised(name, task, X, X_test, mask=None):
    rows = np.arange(task.train.height) if mask is None else np.flatnonzero(task.train[mask])
    for settings, found in logistic_scores(
        task, X[rows], X_test, task.train["label"][rows].to_numpy()
    ):
        yield name, settings, found


# Each part yields a table, a set, a peer, its settings and its score.


def labels(data):
    for table, tasks in ("labels", rule_tasks(data)), ("crowds", crowd_tasks(data)):
        for name, metric, votes, truth in tasks:
            truth = truth[votes.covered]
            for peer, settings, proba in labellers(votes.to_matrix(), len(votes.classes)):
                judged = truth[truth >= 0], proba[truth >= 0]
                yield table, name, peer, settings, score(metric, *judged)
                if table == "labels":
                    yield "brier", name, peer, settings, brier(*judged)


def end(data):
    for task in sets(data, "rules"):
        (X, X_test), matrix = encoded(task), task.matrix()
        for peer, settings, proba in labellers(matrix, task.k):
            for more, found in logistic_scores(task, X[matrix.max(axis=1) >= 0], X_test, proba):
                yield "end", task.name, peer, f"{settings}; {more}".removeprefix("none; "), found
        for name, mask in ("100 labels alone", "gold_100"), ("all labels", None):
            yield from (
                ("end", task.name, *each) for each in supervised(name, task, X, X_test, mask)
            )


def topics(data):
    embed = load_embedder()
    for task in sets(data, "topics"):
        (X, X_test), matrix = encoded(task), task.matrix()
        voted = matrix.max(axis=1) >= 0
        for settings, found in logistic_scores(
            task, X[voted], X_test, majority(matrix[voted], task.k)
        ):
            yield "topics", task.name, "majority", settings, found
        vectors, test_vectors = embed(task.train["text"]), embed(task.test["text"])
        for with_keywords, centred in product((False, True), repeat=2):
            texts = [
                " ".join(
                    [each.get("description") or each["name"], *each["keywords"] * with_keywords]
                )
                for each in task.meta["classes"]
            ]
            cosines = (test_vectors - centred * vectors.mean(axis=0)) @ embed(texts).T
            settings = "descriptions" + " and keywords" * with_keywords + ", centred" * centred
            yield (
                "topics",
                task.name,
                "nearest description",
                settings,
                tested(task, cosines.argmax(1)),
            )
        both = (sparse.hstack(each, "csr") for each in ((X, vectors), (X_test, test_vectors)))
        for features, pair in ("embeddings", (vectors, test_vectors)), ("words too", both):
            for peer, settings, found in supervised("all labels", task, *pair):
                yield "topics", task.name, peer, f"{features}, {settings}", found


def positives(data):
    from pulearn import BaggingPuClassifier, ElkanotoPuClassifier

    for task in sets(data, "positives"):
        plain = narrow = encoded(task)
        if sparse.issparse(plain[0]):  # for trees, and for what takes no sparse matrix
            svd = make_pipeline(TruncatedSVD(100, random_state=0), StandardScaler()).fit(plain[0])
            narrow = [svd.transform(each) for each in plain]
        line, trees = (
            LogisticRegression(max_iter=300),
            HistGradientBoostingClassifier(random_state=0),
        )
        forest = RandomForestClassifier(min_samples_leaf=5, random_state=0)

        def f1(model, features, y, task=task):
            return tested(task, model.fit(features[0], y).predict(features[1]) > 0)

        truth = task.train["label"].to_numpy()
        ceilings = dict(logistic_scores(task, *plain, truth), trees=f1(trees, narrow, truth))
        for draw in task.train.select(pl.col("^known_.*$")):
            name, known = f"{task.name}/{draw.name}", draw.to_numpy().astype(int)
            bagging = partial(
                BaggingPuClassifier, n_estimators=50, max_samples=int(known.sum()), random_state=0
            )
            elkan_noto = partial(ElkanotoPuClassifier, hold_out_ratio=0.2, random_state=0)
            balanced = partial(LogisticRegression, class_weight="balanced", max_iter=300)
            for peer, settings, model, features in [
                ("pulearn bagging", "50 trees", bagging(), narrow),
                ("pulearn bagging", "50 logistic regressions", bagging(line), narrow),
                ("pulearn Elkan–Noto", "logistic regression", elkan_noto(line), narrow),
                ("pulearn Elkan–Noto", "random forest", elkan_noto(forest), narrow),
                ("pulearn Elkan–Noto", "boosted trees", elkan_noto(trees), narrow),
                *(("Lee–Liu", f"C={C}", balanced(C=C), plain) for C in (0.1, 1, 10)),
            ]:
                yield "positives", name, peer, settings, f1(model, features, known)
            yield from (("positives", name, "all labels", *each) for each in ceilings.items())


def main():
    parts = {each.__name__: each for each in (labels, end, topics, positives)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for part in [options.only] if options.only else parts:
        tried = defaultdict(lambda: defaultdict(dict))
        for table, name, peer, settings, found in parts[part](options.data):
            tried[table, peer][settings][name] = found
        saved, rows = json.loads(PEERS.read_text()) if PEERS.exists() else {}, []
        for (table, peer), by_settings in sorted(tried.items()):
            means = {key: np.mean(list(each.values())) for key, each in by_settings.items()}
            best = (min if table == "brier" else max)(means, key=means.get)
            saved.setdefault(table, {})[peer] = by_settings[best]
            rows.append([table, peer, len(means), best, means[best]])
        print_table(["Table", "Peer", "Settings tried", "The best", "Mean"], rows, digits=3)
        PEERS.parent.mkdir(exist_ok=True)
        PEERS.write_text(json.dumps(saved))


if __name__ == "__main__":
    main()
