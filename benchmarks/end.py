"""The whole classifier, from each mix of rules, descriptions, known positives and true labels.

    python benchmarks/end.py DATA [--only rules|topics|embeddings]

The peers' figures, and those from true labels alone, are read from DATA/peers.json.
"""

import argparse
import json
import warnings
from pathlib import Path

from common import print_table
from protocols import end_tasks, topic_tasks


def table(title, columns, peers=None):
    """One column for each list of tasks, and for each peer. The lists hold the same sets."""
    scores = {name: [task.score() for task in tasks] for name, tasks in columns.items()}
    names = [task.name for task in next(iter(columns.values()))]
    scores |= {label: [found[name] for name in names] for label, found in (peers or {}).items()}
    print_table([title, *scores], zip(names, *scores.values(), strict=True), mean=True)


def published(data, kind, **labels):
    figures = json.loads((data / "peers.json").read_text())[kind]
    return {
        label: {name: found[key.removeprefix("_")] for name, found in figures.items()}
        for key, label in labels.items()
    }


def rules(data):
    tasks = end_tasks(data)
    peers = published(
        data,
        "end",
        majority="majority",
        snorkel="Snorkel",
        hyperlm="hyperlm",
        _100_labels="100 labels alone",
        all_labels="all labels",
    )
    table("Set", {name: tasks.pop(name) for name in ("rules", "+ 100 labels")}, peers)
    table("Two classes", tasks)


def topics(data):
    peers = {"majority": "majority", "nearest_description": "nearest description"}
    table("Set", topic_tasks(data), published(data, "topics", **peers, all_labels="all labels"))


def embeddings(data):
    voted = end_tasks(data)["rules"] + topic_tasks(data)["keywords"]
    texts = [task for task in voted if "text" in task.train.columns]
    embedded = [task.knowing({"embeddings": True}) for task in texts]
    table("Set", {"words": texts, "words and embeddings": embedded})


if __name__ == "__main__":
    parts = {each.__name__: each for each in (rules, topics, embeddings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in [options.only] if options.only else parts:
        parts[name](options.data)
