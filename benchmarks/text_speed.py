"""The cost of text features: fitting and encoding in bulk, and predicting one row.

    python benchmarks/text_speed.py ../shared/data

All figures are CPU time, the best of five runs. The peer is scikit-learn's TF-IDF of words and
pairs, and for one row its pipeline with logistic regression. weakly also encodes signs, stems and
the shapes of numbers. Both models learn from the first 1,000 true labels, and predict each of 200
test rows on its own.
"""

import sys
import time
import timeit
import warnings
from pathlib import Path

import polars as pl
from common import print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import weakly as wk
from weakly.features import TableEncoder


def milliseconds(function):
    return 1000 * min(timeit.repeat(function, timer=time.process_time, number=1, repeat=5))


def measured(folder):
    train = pl.read_parquet(folder / "train.parquet")
    table, texts, y = train.select("text"), train["text"].to_list(), train["label"][:1000]
    new = pl.read_parquet(folder / "test.parquet")["text"][:200].to_list()
    vectorizer, encoder = TfidfVectorizer(ngram_range=(1, 2), min_df=2), TableEncoder()
    bulk = [
        milliseconds(lambda: vectorizer.fit_transform(texts)),
        milliseconds(lambda: encoder.fit_transform(table)),
    ]
    peer = make_pipeline(vectorizer, LogisticRegression()).fit(texts[:1000], y)
    model = wk.WeakClassifier().fit(table[:1000], y)
    return [
        folder.name,
        *(f"{each:.0f}" for each in bulk),
        milliseconds(lambda: [peer.predict_proba([text]) for text in new]) / len(new),
        milliseconds(lambda: [model.predict_proba({"text": [text]}) for text in new]) / len(new),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    topics = Path(sys.argv[1]) / "topics"
    header = [
        "3,000 texts: scikit-learn, ms",
        "weakly, ms",
        "One row: scikit-learn, ms",
        "weakly, ms",
    ]
    rows = [measured(topics / name) for name in ("agnews", "newsgroups", "banking")]
    print_table(["Set", *header], rows, digits=2)
