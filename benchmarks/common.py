"""What the benchmarks share: the data sets, the metrics and Markdown tables."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import weakly as wk

PEERS = Path(__file__).parent.parent / "build" / "peers.json"  # written by peers.py
NOT_FEATURES = ("label", "gold_100", "known_50")


class RulesSet(NamedTuple):
    name: str
    metric: str  # "accuracy", "f1" (of class 1) or "macro_f1"
    n_classes: int
    train: pl.DataFrame
    test: pl.DataFrame | None  # only sets with features have one

    @property
    def matrix(self) -> np.ndarray:
        """The votes on the training rows, in Snorkel's form."""
        return self.train.select("^lf_.*$").to_numpy().astype(int)

    @property
    def votes(self) -> wk.Votes:
        return wk.Votes.from_matrix(self.train.select("^lf_.*$"), range(self.n_classes))

    @property
    def truth(self) -> np.ndarray:
        return self.train["label"].to_numpy()

    @property
    def features(self) -> list[str]:
        columns = self.train.columns
        return [name for name in columns if name not in NOT_FEATURES and name[:3] != "lf_"]


def load_rules_set(folder: Path) -> RulesSet:
    meta = json.loads((folder / "meta.json").read_text())
    train, test = folder / "train.parquet", folder / "test.parquet"
    tables = pl.read_parquet(train), pl.read_parquet(test) if test.exists() else None
    return RulesSet(folder.name, meta["metric"], meta["n_classes"], *tables)


def rules_sets(data: Path) -> list[RulesSet]:
    return [load_rules_set(folder) for folder in sorted((Path(data) / "rules").iterdir())]


class VoteTask(NamedTuple):
    name: str
    metric: str
    votes: wk.Votes
    truth: np.ndarray  # −1 on rows that are not scored

    def judge(self, labeller):
        """The score and the Brier score."""
        scored = self.truth >= 0
        truth, proba = self.truth[scored], labeller(self.votes)[scored]
        return score(self.metric, truth, proba), brier(truth, proba)


def rule_tasks(data):
    for found in rules_sets(data):
        votes = found.votes
        yield VoteTask(found.name, found.metric, votes, np.where(votes.covered, found.truth, -1))


def crowd_tasks(data):
    for folder in sorted((data / "crowds").iterdir()):
        votes = wk.Votes.from_long(pl.read_parquet(folder / "votes.parquet"), voter="worker")
        truth = dict(pl.read_parquet(folder / "truth.parquet").iter_rows())
        yield VoteTask(
            folder.name, "accuracy", votes, np.array([truth.get(i, -1) for i in votes.items])
        )


def peer_scores(table: str, *peers: str) -> dict[str, dict[str, float]]:
    """By peer and set, of those that peers.py has scored."""
    found = json.loads(PEERS.read_text()).get(table, {}) if PEERS.exists() else {}
    return {peer: found[peer] for peer in peers if peer in found}


def best_on_others(scores: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each set, the row of `scores` (choices × sets) that is best on the other sets.

    Twins, such as sms and sms_llm, share their texts. So they are left out together.
    """
    sources = np.array([name.removesuffix("_llm").removesuffix("_skewed") for name in names])
    return (scores @ (sources[:, None] != sources)).argmax(axis=0)


def score(metric: str, truth: np.ndarray, proba: np.ndarray) -> float:
    """In points, from rows × classes. A tie for the top class is shared among the tied ones."""
    top = proba >= proba.max(axis=1, keepdims=True) - 1e-9
    confusion = np.eye(proba.shape[1])[truth].T @ (top / top.sum(axis=1, keepdims=True))
    f1 = 2 * confusion.diagonal() / np.maximum(confusion.sum(axis=0) + confusion.sum(axis=1), 1e-12)
    scores = {"accuracy": confusion.trace() / len(truth), "f1": f1[1], "macro_f1": f1.mean()}
    return 100 * float(scores[metric])


def score_labels(metric: str, truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> float:
    """`score`, from one predicted class a row."""
    return score(metric, truth, np.eye(n_classes)[np.asarray(predicted, dtype=int)])


def brier(truth: np.ndarray, proba: np.ndarray) -> float:
    """The squared error, summed over classes and averaged over rows."""
    return float(np.square(proba - np.eye(proba.shape[1])[truth]).sum(axis=1).mean())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence], digits: int = 1, mean: bool = False
) -> None:
    """Print Markdown. With `mean`, a last row averages every column but the first."""
    rows = [list(row) for row in rows]
    if mean:
        columns = list(zip(*rows, strict=True))[1:]
        rows.append(["**mean**", *(f"**{np.nanmean(column):.{digits}f}**" for column in columns)])
    for row in [header, ["---", *["---:"] * (len(header) - 1)], *rows]:
        cells = [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("|", " | ".join(cells), "|")
    print(flush=True)
