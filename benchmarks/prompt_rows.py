"""Whether the rows that a prompt asks about teach more than as many random rows.

    python benchmarks/prompt_rows.py DATA

No language model is called: the true labels of the chosen rows stand for its replies. Logistic
regression learns from them, on word TF-IDF and on the default embeddings. The figures are macro F1
on each topics set's test rows; those for random rows are means of three draws.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table, score_labels
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from weakly.embeddings import load_embedder
from weakly.rules.llm.row_choice import RowPool, cells_for_prompt

BUDGETS = (100, 500)


def chosen_rows(texts, budget):
    cells = cells_for_prompt([texts])
    row_of = {text: row for row, text in enumerate(cells.to_series())}
    return [row_of[text] for text in RowPool.of(cells, budget).choose(budget).to_series()]


def measure(folder, embed):
    train, test = (pl.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    truth, random = train["label"].to_numpy(), np.random.default_rng(0)
    words = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(train["text"]).transform
    ordered, figures = chosen_rows(train["text"], max(BUDGETS)), []
    for encode in (words, embed):
        X, X_test = encode(train["text"]), encode(test["text"])

        def f1(rows, X=X, X_test=X_test):
            model = LogisticRegression(C=10, class_weight="balanced", tol=1e-3)
            predicted = model.fit(X[rows], truth[rows]).predict(X_test)
            return score_labels("macro_f1", test["label"].to_numpy(), predicted, truth.max() + 1)

        for budget in BUDGETS:
            draws = [random.choice(len(truth), budget, replace=False) for _ in range(3)]
            figures += [np.mean([f1(rows) for rows in draws]), f1(ordered[:budget])]
    return [folder.name, *figures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    folders, embed = sorted((parser.parse_args().data / "topics").iterdir()), load_embedder()
    header = [
        f"{features}, {budget} {rows}"
        for features in ("words", "embeddings")
        for budget in BUDGETS
        for rows in ("random", "chosen")
    ]
    print_table(["Set", *header], [measure(folder, embed) for folder in folders], mean=True)


if __name__ == "__main__":
    main()
