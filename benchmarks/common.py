"""What the benchmarks share: the data sets, the metrics and Markdown tables."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import weakly as wk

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
        rows.append(["**mean**", *(f"**{np.mean(column):.{digits}f}**" for column in columns)])
    for row in [header, ["---", *["---:"] * (len(header) - 1)], *rows]:
        cells = [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("|", " | ".join(cells), "|")
    print(flush=True)
