"""Are changes that matter named, and is all else quiet? python benchmarks/drift.py DATA

Each set is fitted on at most 3,000 rows: from known positives, stored votes or keywords. Its other
rows are the new ones. An alarm is any warning on the fitted table, on all the new rows, on 1,000 of
them repeated ten times, or on a random batch. Then one change at a time is made to up to 3,000 new
rows. It moves "many" predictions if some class truly gains or loses a fifth of its size and ten
rows, and "few" if none does a twentieth. It is "named" if a warning names the column, and "warned"
of if there is any warning. The first 300 of those rows are tried too. Last come CPU times of
`predict`.
"""

import argparse
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from common import load_rules_set, print_table
from protocols import sets

import weakly as wk
from weakly.base.errors import collected_warnings

ROWS, SMALL, SIZES, COLUMNS = 3_000, 300, (30, 100, 1000), 16
YES_OR_NO = ["letter", "magic"]  # also fitted on whether each number is above its median
WITH_VOTES = ["census", "mushroom", "trec", "youtube"]
TOPICS = ["agnews_skewed", "assistant", "emotion"]


def from_positives(rows, X):
    return wk.WeakClassifier().fit(X, positives=rows["known_50pct"].cast(bool))


def fits(data):
    """Each set's name, model, fitted rows and new rows."""

    def split(name, table, features, fit):
        table = table.sample(fraction=1, shuffle=True, seed=0)
        size = min(ROWS, len(table) // 2)
        fitted, new = table[:size], table[size:].select(features)
        return name, fit(fitted, fitted.select(features)), fitted.select(features), new

    for folder in sorted((data / "positives").iterdir()):
        table = pl.read_parquet(folder / "train.parquet")
        features = table.select(pl.exclude("label", "^known_.*$")).columns
        yield split(folder.name, table, features, from_positives)
        if folder.name in YES_OR_NO:
            answers = (
                pl.when(pl.col(x) > pl.col(x).median())
                .then(pl.lit("yes"))
                .otherwise(pl.lit("no"))
                .alias(x)
                for x in features
            )
            yield split(
                f"{folder.name}, yes or no", table.with_columns(answers), features, from_positives
            )
    for each in (load_rules_set(data / "rules" / name) for name in WITH_VOTES):
        yield split(
            each.name,
            each.train,
            each.features,
            lambda rows, X, each=each: wk.WeakClassifier().fit(
                X, votes=each._replace(train=rows).votes
            ),
        )
    for task in sets(data, "topics"):
        if task.name in TOPICS:
            model = wk.WeakClassifier(task.rules())
            yield split(task.name, task.train, ["text"], lambda _, X, model=model: model.fit(X))


def checked(model, frame):
    """The predictions and the warnings."""
    with collected_warnings() as messages:
        predicted = model.predict(frame)
    return predicted, " ".join(messages)


def injected(model, new, random):
    """Each change's kind, its column and the expressions that make it."""
    names = random.permutation(list(model.columns_))[:COLUMNS].tolist()
    for name in names:
        column, how = pl.col(name), model.columns_[name]
        yield "blanks", name, [pl.when(pl.int_range(pl.len()) % 3 > 0).then(column).alias(name)]
        levels = new[name].drop_nulls().value_counts().sort("count", name, descending=True)
        common = levels.filter(pl.col("count") >= 0.02 * len(new))[name].to_list()
        if how == "category" and common:
            yield "rename", name, [column.replace(common[-1], "renamed")]
        if 1 < len(common) <= len(levels) <= 64:
            kind = (
                "swap values"
                if levels["count"][0] > 1.5 * levels["count"][1]
                else "swap even values"
            )
            yield kind, name, [column.replace(common[:2], common[1::-1])]
        if how == "number" and len(levels) > 12:
            yield "units × 100", name, [column * 100.0]
            yield "units × 1.6", name, [column * 1.6]
        if how == "text":
            yield "rename", name, [column.str.replace_all(r"(\w+)", "x${1}")]
        alike = [x for x in names if x > name and new[x].dtype == new[name].dtype]
        if alike:
            yield "swap columns", name, [pl.col(alike[0]).alias(name), column.alias(alike[0])]


def moved(before, after):
    """Which side of the two bounds the change is on, or None between them."""
    classes = np.union1d(before, after)
    before, after = before[:, None] == classes, after[:, None] == classes
    rows = (before != after).sum(axis=0)
    parts = rows / np.maximum(before.sum(axis=0), after.sum(axis=0))
    return (
        "many" if ((parts >= 0.2) & (rows >= 10)).any() else "few" if parts.max() < 0.05 else None
    )


def milliseconds(model, frame):
    times = []
    for _ in range(3 if len(frame) > 10_000 else 9):
        start = time.process_time()
        model.predict(frame)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def wide():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(22_000, 500)))
    fitted = table[:2_000]
    y = fitted["column_0"] + fitted["column_1"] > 0
    return "500 columns", wk.WeakClassifier(linear=True).fit(fitted, y), table[2_000:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--batches", type=int, default=30, help="of each size")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    random, alarms, caught, timed = np.random.default_rng(0), [], defaultdict(list), []
    for name, model, fitted, new in fits(arguments.data):
        repeated = new[:1000].sample(10_000, with_replacement=True, seed=0)
        tables = [[fitted], [new], [repeated]] + [
            [new.sample(min(n, len(new) // 2), seed=seed) for seed in range(arguments.batches)]
            for n in SIZES
        ]
        alarms.append([name, *(sum(bool(checked(model, x)[1]) for x in each) for each in tables)])
        new = new[:ROWS]
        before = checked(model, new)[0]
        for kind, column, change in injected(model, new, random):
            spoilt = new.with_columns(change)
            after, said = checked(model, spoilt)
            both = said, checked(model, spoilt[:SMALL])[1]
            caught[kind, moved(before, after)].append(
                [x for each in both for x in (repr(column) in each, bool(each))]
            )
        if name in ("adult", "sms"):
            timed.append((name, model, new.sample(100_000, with_replacement=True, seed=0)))
    batches = (f"{arguments.batches} batches of {n:,}" for n in SIZES)
    total = ["**all**", *np.sum([row[1:] for row in alarms], axis=0)]
    print_table(["Alarms", "fitted table", "new rows", "repeated", *batches], [*alarms, total])

    rows = []
    for kind in sorted({kind for kind, _ in caught}):
        many, few = (np.reshape(caught[kind, each], (-1, 4)) for each in ("many", "few"))
        rows.append([kind, *map(int, (len(many), *many.sum(0), len(few), *few.sum(0)[1::2]))])
    total = ["**all**", *np.sum([row[1:] for row in rows], axis=0)]
    header = ["Change", "moves many", "named", "warned", f"named in {SMALL}", f"warned in {SMALL}"]
    print_table([*header, "moves few", "warned", f"warned in {SMALL}"], [*rows, total])

    rows = [
        [name, *(milliseconds(model, new[:n]) for n in (100, 1000, 100_000))]
        for name, model, new in [*timed, wide()]
    ]
    print_table(["`predict`, CPU ms", "100 rows", "1,000", "100,000 (wide: 20,000)"], rows)


if __name__ == "__main__":
    main()
