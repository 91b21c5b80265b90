"""A fast model against the same fit without `fast`.

    python benchmarks/fast.py ../shared/data [--only topics|others|speed|million]

- topics: macro F1 on test, and the agreement that the fit prints beside the one found there.
- others: the sets with text among the votes, the positives and those with several labels a row.
- speed: rows a second of `predict` on the test texts, with the cache off: the best of three runs.
  The fast model gets each text a hundred times, to be long enough to time.
- million: `weakly fit --fast` and `weakly predict`, from an empty cache, on a million short texts.
  Each joins words from the start, the middle and the end of three question titles of one class.
"""

import argparse
import json
import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import multilabel
import numpy as np
import polars as pl
import tomlkit
from common import print_table, score_labels
from latency import least
from protocols import sets, topic_tasks
from scale import apart, measured

FAST = {"fast": True}


def print_topics(data):
    for source, tasks in topic_tasks(data).items():
        rows = []
        for task in tasks:
            full, fast = (task.knowing(each).fit() for each in ({"embeddings": True}, FAST))
            agree = np.mean(full.predict(task.test) == fast.predict(task.test))
            printed = fast.summary()["teacher"]["agreement"]
            rows.append([task.name, *map(task.score, (full, fast)), 100 * printed, 100 * agree])
        print_table([source, "Embedded", "Fast", "Agreement, printed", "On test"], rows, mean=True)


def print_others(data):
    choices = {}, {"embeddings": True}, FAST
    voted = [task.voting() for task in sets(data, "rules") if "text" in task.train]
    listed = [
        task.knowing(positives=task.train["known_100"])
        for task in sets(data, "positives")
        if "text" in task.train
    ]
    for source, tasks in ("votes", voted), ("100 positives", listed):
        rows = ([t.name, *(t.knowing(each).score() for each in choices)] for t in tasks)
        print_table([source, "Words", "Embedded", "Fast"], rows, mean=True)
    rows = (
        [
            task.name,
            *(task.of(task.rules(), y, fast=fast) for y in labels for fast in (False, True)),
        ]
        for task in multilabel.real_tasks(data)
        for labels in [(None, task.labels())]
    )
    header = ["several labels", "Embedded", "Fast", "With 100 labels", "Fast"]
    print_table(header, rows, mean=True)


def rate(model, table):
    return len(table) / least(lambda _: model.predict(table), 3)


def print_speed(data):
    rows = []
    for task in topic_tasks(data)["descriptions"]:
        full, fast, test = task.fit(), task.knowing(FAST).fit(), task.test.select("text")
        with patch.dict(os.environ, WEAKLY_CACHE="off"):
            slow, quick = rate(full, test), rate(fast, pl.concat([test] * 100))
        rows.append([task.name, f"{slow:,.0f}", f"{quick:,.0f}", quick / slow])
    print_table(["Rows a second", "Embedded", "Fast", "Times as fast"], rows, digits=0)


def write_million(data, folder):
    task = next(each for each in sets(data, "topics") if each.name == "stackoverflow")
    random, parts = np.random.default_rng(0), []
    for _, same in task.train.group_by("label", maintain_order=True):
        words = same["text"].str.split(" ")
        a, b, c = (words.gather(random.integers(len(same), size=400 * len(same))) for _ in "abc")
        thirds = a.list.head(4), b.list.slice(2, 3), c.list.tail(3)
        texts = pl.select(text=pl.concat_list(thirds).list.join(" ")).unique(maintain_order=True)
        parts.append(texts)
    pl.concat(parts).sample(1_000_000, seed=0, shuffle=True).write_csv(folder / "titles.csv")
    task.test.select("text").write_csv(folder / "test.csv")
    described = {each["name"]: each["description"] for each in task.meta["classes"]}
    (folder / "rules.toml").write_text(tomlkit.dumps({"descriptions": described}))


def print_million(data):
    with TemporaryDirectory() as name, patch.dict(os.environ, WEAKLY_CACHE=f"{name}/cache"):
        folder = Path(name)
        apart(f"import fast; fast.write_million({data.resolve()!r}, {folder!r})")
        fit = measured(folder, "fit", "titles.csv", "--rules", "rules.toml", "--fast", "-o", "m")
        predict = measured(folder, "predict", "m", "titles.csv", "-o", "out.csv")
        print_table(["A million texts", "Seconds", "MB"], [["fit", *fit], ["predict", *predict]], 0)
        measured(folder, "predict", "m", "test.csv", "-o", "out.csv")
        source = data / "topics" / "stackoverflow"
        names = [each["name"] for each in json.loads((source / "meta.json").read_text())["classes"]]
        predicted = [*map(names.index, pl.read_csv(folder / "out.csv")["predicted"])]
        truth = pl.read_parquet(source / "test.parquet")["label"].to_numpy()
        score = score_labels("macro_f1", truth, predicted, len(names))
        size = (folder / "m").stat().st_size / 1e6
        print(f"Macro F1 on the real test titles: {score:.1f}. The model file has {size:.1f} MB.\n")


def main():
    parts = {  # the million first, as a child's peak memory starts from its parent's
        "million": print_million,
        "topics": print_topics,
        "others": print_others,
        "speed": print_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
