"""How far the printed figures are from the next period's truth, with and without `time_column`.

    python benchmarks/periods.py ../shared/data

Each table has six periods. The fit gets five, and the sixth gives the truth. It knows 30% of the
positives or, on odd seeds, the labels of 15% of the rows. The real sets have no time, so their rows
are shuffled, sorted by a column, or ordered so that kinds of positives come and go.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import weakly as wk

SEEDS, ROWS, KINDS = 4, 4800, 8
KEYS = "recall", "precision"


def simulated(seed, turn=0.0, shares=(0.2, 0.2)):
    """The direction in which positives lie turns by so many degrees over the six periods."""
    random, time = np.random.default_rng(seed), np.arange(ROWS) / ROWS
    truth = random.random(ROWS) < np.geomspace(*shares, ROWS)
    X, angle = random.normal(size=(ROWS, 4)), np.radians(turn) * time
    X[:, :2] += 2.5 * truth[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return pl.DataFrame(X), truth


def shuffled(folder, seed, order=None):
    table = pl.read_parquet(folder / "train.parquet")
    table = table.sample(min(ROWS, table.height), shuffle=True, seed=seed)
    table = table.sort(order, maintain_order=True) if order else table
    return table.drop("label", "^known_.*$"), table["label"].to_numpy() == 1


def by_kind(folder, seed):
    """The positives are clustered, and each cluster has its season."""
    (table, truth), random = shuffled(folder, seed), np.random.default_rng(seed)
    X = scale(table.select(pl.selectors.numeric()).to_numpy()[truth])
    kind = random.permutation(KINDS)[KMeans(KINDS, random_state=seed).fit_predict(X)]
    rows, places = np.arange(len(truth)), np.flatnonzero(truth)
    rows[places] = places[np.argsort(kind + random.normal(0, 0.5, len(kind)))]
    return table[rows], truth


def measure(table, truth, seed):
    """For each figure: by random folds, by later rows, and true. The rows are in order of time."""
    n = len(truth) * 5 // 6
    lot, past = np.random.default_rng(seed + 100).random(n), truth[:n]
    labels = np.where(lot < 0.15, past, np.nan)
    given = {"y": labels} if seed % 2 else {"positives": past & (lot < 0.3)}
    model = wk.WeakClassifier(time_column="when")
    model.fit(table[:n].with_columns(when=np.arange(n)), **given)
    time, called = model.summary()["time"], model.predict(table[n:]) == 1
    hits = np.sum(called & truth[n:])
    true = {"recall": hits / truth[n:].sum(), "precision": hits / max(called.sum(), 1)}
    printed = [e["per_class"][1] if seed % 2 else e for e in (time["random_folds"], time["later"])]
    figures = [[each[key] or 0 for each in (*printed, true)] for key in KEYS]
    return figures, bool(time["far_below"] or time["last_far_below"])


def row(name, results):
    figures, is_told = map(np.array, zip(*results, strict=True))
    errors = np.abs(figures[..., :2] - figures[..., 2:]).mean(axis=0)
    return [name, *100 * figures.mean(axis=0)[0], *100 * errors.ravel(), f"{is_told.mean():.0%}"]


def main(data):
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    sets = Path(data) / "positives"
    steady = {"simulated": simulated} | {
        name: partial(shuffled, sets / name) for name in ("adult", "magic", "spambase")
    }
    changing = {
        "turns by 90°": partial(simulated, turn=90),
        "turns by 270°": partial(simulated, turn=270),
        "share from 40% to 3%": partial(simulated, shares=(0.4, 0.03)),
        "adult, by age": partial(shuffled, sets / "adult", order="age"),
    } | {
        f"{name}, by kind": partial(by_kind, sets / name)
        for name in ("letter", "magic", "spambase")
    }
    rows = []
    for group, tasks in ("all steady", steady), ("all changing", changing):
        found = {name: [measure(*make(s), s) for s in range(SEEDS)] for name, make in tasks.items()}
        found[group] = [each for results in found.values() for each in results]
        rows += [row(*each) for each in found.items()]
    errors = [f"{key} error: {how}" for key in KEYS for how in ("folds", "time")]
    header = ["table", "recall: folds", "time", "true", *errors, "says far worse"]
    print_table(header, rows, digits=1)


if __name__ == "__main__":
    main(sys.argv[1])
