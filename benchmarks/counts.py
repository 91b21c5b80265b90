"""Counts and decisions on new tables: python benchmarks/counts.py DATA [--only PART] [--draws N]

Each set of positives/ is fitted with a fifth of its positives and 300 random labels, in each of a
few draws, or with only what --given names. A "thinned" table is its test rows, with either class
cut to a third.

counts: The share of positives in thinned tables: the mean error, how often the 95% interval holds
    it, and that interval's width. Beside them are the errors of two plain ways to count.
filtered: The same in the test rows above and below the median of each of the first numeric
    columns, where the assumption of a count fails.
audit: The same with 100 random labels of the thinned table, 10 times, alone and with the model.
segments: Each segment of 30 rows or more. "Months" are the thinned tables under one header, named
    by a text column. "A feature" is each of the first columns with few values, in the test rows.
    "Bands" are the quartiles of each of the first numeric columns, in a column that is no feature.
decisions: `min_precision=0.7` on thinned tables: as chosen on the fit's rows, and on that table.
    Then the hits among its top 20, and among its top tenth.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from common import print_table

import weakly as wk
from weakly.base.metrics import exact_interval

LABELS, AUDIT, WANTED = 300, 100, 0.7
JUDGED = ["error", "covered", "width"]


class Task(NamedTuple):
    name: str
    model: wk.WeakClassifier
    test: pl.DataFrame
    thinned: list[pl.DataFrame]  # with fewer negatives, and with fewer positives


def fit(folder: Path, given: str, seed: int) -> wk.WeakClassifier:
    train = pl.read_parquet(folder / "train.parquet")
    is_labelled = np.random.default_rng(seed).permutation(len(train)) < LABELS
    y = np.where(is_labelled, train["label"].to_numpy().astype(object), None)
    return wk.WeakClassifier().fit(
        train.select(pl.exclude("label", "^known_.*$")),
        None if given == "list" else y,
        positives=None if given == "labels" else train["known_20pct"],
    )


def tasks(data: Path, given: str, draws: int) -> Iterator[Task]:
    for folder in sorted((data / "positives").iterdir()):
        test = pl.read_parquet(folder / "test.parquet")
        for seed in range(draws):
            is_kept = np.random.default_rng(seed).random(len(test)) < 1 / 3
            thinned = [test.filter((test["label"].to_numpy() != code) | is_kept) for code in (0, 1)]
            yield Task(folder.name, fit(folder, given, seed), test, thinned)


def judged(value: float, interval: list[float], truth: float) -> list[float]:
    low, high = interval
    return [abs(value - truth), low - 1e-9 <= truth <= high + 1e-9, high - low]


def of_count(found: dict, table: pl.DataFrame) -> list[float]:
    positive = found["classes"][1]
    return judged(positive["share"], positive["interval"], table["label"].mean())


def show(header: list[str], results: list[tuple[str, list[float]]], mean: bool = True) -> None:
    """The mean of the results that share a name."""
    names = dict.fromkeys(name for name, _ in results)
    means = (np.mean([row for key, row in results if key == name], axis=0) for name in names)
    print_table(header, ([name, *row] for name, row in zip(names, means, strict=True)), 3, mean)


def counts(all_tasks: list[Task]) -> None:
    results = []
    for name, model, _, thinned in all_tasks:
        for table in thinned:
            plain = np.array([model.predict_proba(table)[:, 1].mean(), model.predict(table).mean()])
            errors = np.abs(plain - table["label"].mean())
            results.append((name, [*of_count(wk.count(model, table), table), *errors]))
    show(["no labels", *JUDGED, "mean probability, error", "predictions, error"], results)


def filtered(all_tasks: list[Task]) -> None:
    results = []
    for name, model, test, _ in all_tasks:
        numbers = test.select(model.columns_.keys()).select(pl.selectors.numeric())
        for column in [each for each in numbers if each.n_unique() > 20][:4]:
            is_high = column > column.median()
            for table in test.filter(is_high), test.filter(~is_high):
                found = wk.count(model, table)
                is_guess = found["classes"][1]["kind"] == "guess"
                results.append((name, [*of_count(found, table), is_guess]))
    show(["filtered", *JUDGED, "called a guess"], results)


def audit(all_tasks: list[Task]) -> None:
    results, random = [], np.random.default_rng(0)
    for name, model, _, thinned in all_tasks:
        for table in 10 * thinned:
            truth, is_drawn = table["label"].to_numpy(), random.permutation(len(table)) < AUDIT
            found = wk.count(model, table, np.where(is_drawn, truth.astype(object), None))
            hits = truth[is_drawn].sum()
            alone = judged(hits / AUDIT, exact_interval(hits, AUDIT), truth.mean())
            results.append((name, [*alone, *of_count(found, table)]))
    header = ["alone: error", *JUDGED[1:], "with the model: error", *JUDGED[1:]]
    show([f"{AUDIT} labels", *header], results)


def segmented(task: Task) -> Iterator[tuple[str, pl.DataFrame, str]]:
    """The kind of segment, a table, and its column to count by."""
    test, months = task.test, zip(task.thinned, ("may", "june"), strict=True)
    yield "months", pl.concat(each.with_columns(by=pl.lit(name)) for each, name in months), "by"
    features = [test[name] for name in task.model.columns_]
    for column in [each for each in features if each.n_unique() <= 20][:4]:
        yield "a feature", test, column.name
    numbers = [each for each in features if each.dtype.is_numeric() and each.n_unique() > 20]
    for column in numbers[:4]:
        bands = (4 * (column.rank("min") - 1) // len(test)).cast(pl.String)
        yield "bands", test.with_columns(by=bands), "by"


def segments(all_tasks: list[Task]) -> None:
    results = []
    for task in all_tasks:
        for kind, table, by in segmented(task):
            parts = table.sort(by, nulls_last=True).partition_by(by)
            for found, part in zip(
                wk.count(task.model, table, by=by)["segments"], parts, strict=True
            ):
                if len(part) >= 30:
                    apart = wk.count(task.model, part)["classes"][1]["share"]
                    plain = np.array([task.model.predict_proba(part)[:, 1].mean(), apart])
                    errors = np.abs(plain - part["label"].mean())
                    results.append((kind, [*of_count(found, part), *errors]))
    header = ["segments", *JUDGED, "mean probability, error", "as a table of its own, error"]
    show(header, results, mean=False)


def promise(model: wk.WeakClassifier, table: pl.DataFrame, chosen_on: pl.DataFrame | None) -> list:
    """The precision that is promised and delivered, and whether the interval holds it."""
    try:
        strict = model.with_decision(chosen_on, min_precision=WANTED)
    except wk.WeaklyError:
        return [np.nan] * 4
    said, delivered = strict.decision_, table["label"].filter(strict.predict(table) == 1).mean()
    delivered = np.nan if delivered is None else delivered
    error, is_covered, _ = judged(said["precision"], said["precision_interval"], delivered)
    return [said["precision"], delivered, error, is_covered]


def decisions(all_tasks: list[Task]) -> None:
    promises, hits = {}, []
    for _, model, test, thinned in all_tasks:
        kinds = "share risen", "share fallen", "share as fitted"
        for kind, table in zip(kinds, [*thinned, test], strict=True):
            for way, chosen_on in ("the fit's rows", None), ("the table", table):
                promises.setdefault(f"{kind}, on {way}", []).append(
                    promise(model, table, chosen_on)
                )
            for size, top in ("20", 20), ("tenth", len(table) // 10):
                said = wk.expected_hits(model, table, top=top)
                truth = model.predict_table(table, top=top)["label"].mean()
                expected, ends = said["hits"] / top, np.divide(said["hits_interval"], top)
                hits.append(
                    (f"{kind}, top {size}", [expected, truth, *judged(expected, ends, truth)])
                )
    rows = [
        [kind, f"{np.isnan(found)[:, 0].sum()} of {len(found)}", *np.nanmean(found, axis=0)]
        for kind, found in promises.items()
    ]
    print_table(["precision", "refused", "promised", "delivered", *JUDGED[:2]], rows, 3)
    show(["hits, as a share of the list", "expected", "delivered", *JUDGED], hits, mean=False)


PARTS = {each.__name__: each for each in (counts, filtered, audit, segments, decisions)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--given", choices=["both", "labels", "list"], default="both")
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    all_tasks = list(tasks(arguments.data, arguments.given, arguments.draws))
    for name in [arguments.only] if arguments.only else PARTS:
        PARTS[name](all_tasks)


if __name__ == "__main__":
    main()
