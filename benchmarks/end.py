"""The whole classifier, from each mix of rules, descriptions, known positives and true labels.

    python benchmarks/end.py DATA [--only rules|topics|embeddings]

The peers' columns, and those from true labels alone, appear once peers.py has run.
"""

import argparse
import warnings
from pathlib import Path

from common import peer_scores, print_table
from protocols import end_tasks, topic_tasks

import weakly as wk


def table(title, columns, peers=None):
    """One column for each list of tasks, and for each peer. The lists hold the same sets."""
    scores = {name: [task.score() for task in tasks] for name, tasks in columns.items()}
    names = [task.name for task in next(iter(columns.values()))]
    scores |= {label: [found[name] for name in names] for label, found in (peers or {}).items()}
    print_table([title, *scores], zip(names, *scores.values(), strict=True), mean=True)


def rules(data):
    tasks = end_tasks(data)
    by_majority = [task.knowing({"label_model": wk.MajorityVote()}) for task in tasks["rules"]]
    ours = {"rules": tasks.pop("rules"), "with MajorityVote": by_majority}
    ours["+ 100 labels"] = tasks.pop("+ 100 labels")
    peers = "majority", "Snorkel", "crowd-kit", "hyperlm", "100 labels alone", "all labels"
    table("Set", ours, peer_scores("end", *peers))
    table("Two classes", tasks)


def topics(data):
    peers = peer_scores("topics", "majority", "nearest description", "all labels")
    table("Set", topic_tasks(data), peers)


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
